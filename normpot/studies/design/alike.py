"""Gives the cells that a study compares players of the same kind.

Each function takes the cells as the study gives them, and returns the specs that must change.
"""

import itertools
from collections.abc import Collection, Iterable, Mapping

from normpot.core import governance
from normpot.core.world import World
from normpot.evaluation import governed, policies
from normpot.studies.design import ranges
from normpot.studies.design.cells import CellSpec
from normpot.studies.design.settings import Cell

_OF_SEATS = "seats", "roles", "num_focal", "ego_index"  # They decide who is treated alike.


def _parts_its_learners(world: World, spec: CellSpec, cell: Cell) -> bool:
    """Returns whether the cell's learners are split for being unlike, or a tuning may do that."""
    choices = (
        spec.fixed({key: value}).cell(cell.name, world)
        for key, one in ranges.space_of(spec.values).items()
        if key.rpartition(".")[2] in _OF_SEATS
        for value in one.extremes[1:]
    )
    experiments = (one.experiment for one in itertools.chain([cell], choices))
    return any(
        one.has_a_network_each and one.config.treats_focal_players_differently
        for one in experiments
    )


def split_alike(
    world: World,
    specs: Mapping[str, CellSpec],
    cells: Mapping[str, Cell],
    compared: Iterable[Collection[str]],
) -> dict[str, CellSpec]:
    """Returns the specs that must change so that compared cells are split in the same way.

    Players whom an institution or their roles treat differently get a network each. If the other
    cell of a contrast kept one shared network, the contrast would measure that change too.

    Args:
      world: the study's world.
      specs: what the study gives for each cell. One that sets `shared_weights` is left alone.
      cells: the cells made from those specs.
      compared: groups of cells' names, one for each contrast and each sweep.

    Returns:
      By cell name, each changed spec, with `shared_weights` set to false.
    """
    split = {name for name, cell in cells.items() if _parts_its_learners(world, specs[name], cell)}
    groups = [{name for name in group if not cells[name].experiment.policy} for group in compared]
    while reached := set().union(*(group for group in groups if group & split)) - split:
        split |= reached
    return {
        name: spec.changed({"shared_weights": False})
        for name, spec in specs.items()
        if name in split
        and "shared_weights" not in spec.values
        and cells[name].experiment.agent_record.algorithm
        and len(cells[name].experiment.config.focal_players) > 1
    }


def _asked_for(world: World, cell: Cell) -> set[str]:
    """Returns the observations that the cell's scripts name, in focal seats or the background."""
    config = cell.experiment.config
    names = {cell.experiment.policy, *(member.name for member in config.seating.background)}
    scripts = (policies.script(world.name, config, one) for one in world.policies if one in names)
    return {name for script in scripts for name in script.observations or ()}


def with_zeros_for_scripts(
    world: World, specs: Mapping[str, CellSpec], cells: Mapping[str, Cell]
) -> dict[str, CellSpec]:
    """Returns the specs that must change so that one script can play with and without institutions.

    Args:
      world: the study's world.
      specs: what the study gives for each cell.
      cells: the cells made from those specs.

    Returns:
      By cell name, each spec whose scripts name an observation that only other cells' institutions
      give. It gets zeros for that observation, as a network does.
    """
    own = {name: governed.observations(world, one.experiment.config) for name, one in cells.items()}
    shapes = {name: shape for given in own.values() for name, shape in given.items()}
    changed = {}
    for name, cell in cells.items() if shapes else ():
        if missing := sorted(_asked_for(world, cell) & shapes.keys() - own[name].keys()):
            blanks = cell.experiment.config.governance.blank_observations
            blanks += tuple((one, shapes[one]) for one in missing)
            changed[name] = specs[name].changed(governance.Governance((), blanks).as_dict())
    return changed
