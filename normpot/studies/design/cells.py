"""Makes cells from their values, and ties them to the arms whose trained players they need."""

import dataclasses
import functools
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple, Self

from normpot.core.errors import InputError, brief, unknown, within
from normpot.core.experiment import Experiment, overrides_with_each
from normpot.core.governance import PADDING
from normpot.core.population import ARM, Member
from normpot.core.world import World
from normpot.studies.design import ranges
from normpot.studies.design.reading import as_table
from normpot.studies.design.settings import Cell, check_start
from normpot.training.experiments import keeping_inputs

_SHIFTED = re.compile(r"(.+?)\s*\+\s*(\d{1,6})")


class CellSpec(NamedTuple):
    """A cell as the study gives it."""

    arm: str
    place: str  # In the file, for an error.
    values: Mapping[str, Any]  # With dotted keys. Some may be ranges.
    arms: Mapping[str, str]  # The cell that each arm's name stands for here.

    def changed(self, changes: Mapping[str, Any], without: Collection[str] = ()) -> Self:
        kept = {key: value for key, value in self.values.items() if key not in without}
        return self._replace(values={**kept, **changes})

    def fixed(self, settings: Mapping[str, Any]) -> Self:
        return self._replace(values=ranges.fixed(self.values, settings))

    def cell(self, name: str, world: World) -> Cell:
        """Checks the values. Other arms are still only names in it."""
        values = ranges.fixed(self.values, {})
        if isinstance(start := values.get("continue_from"), str) and start in self.arms:
            values["continue_from"] = ARM + start
        # An agent that learns as it plays is followed through that life, not tested in a second.
        agent, changes = values.get("agent", world.agents[0]), values.pop("evaluate", {})
        if world.measures.within_episode and agent in list(world.policies):
            values["policy"] = values.get("policy") or agent
        with within(self.place):
            cell = Cell.of(name, world, values)
            with within("evaluate"):
                return cell.tried_with(changes) if as_table(changes) else cell


@dataclasses.dataclass
class _Links:
    cell: Callable[[str], Cell]
    specs: Mapping[str, CellSpec]
    experiments: dict[str, Experiment] = dataclasses.field(default_factory=dict)

    def member(self, name: str, needing: tuple[str, ...], member: Member) -> Member:
        """The k-th run of a cell meets the k-th run of the arm, or with `+N` a later one."""
        if member.checkpoint or not member.is_arm:  # A checkpoint brings another study's arms.
            return member
        arms, arm, later = self.specs[name].arms, member.name.removeprefix(ARM).strip(), 0
        if arm not in arms and (shifted := _SHIFTED.fullmatch(arm)):
            arm, later = shifted[1], int(shifted[2])
        if arm not in arms:
            raise unknown("arm", arm, arms)
        other = self.cell(arms[arm])
        if other.experiment.policy:
            raise InputError(f"{brief(arm)} trains nothing; name its policy in place of the arm")
        shift = other.seeds.start - self.cell(name).seeds.start + later
        return Member(
            member.name, experiment=self.experiment(other.name, needing), seed_shift=shift
        )

    def experiment(self, name: str, needing: tuple[str, ...] = ()) -> Experiment:
        """`needing` are the cells whose training waits for this one's."""
        if name in needing:
            chain = " needs ".join(map(brief, (*needing[needing.index(name) :], name)))
            raise InputError(f"{chain}, so none of them can be trained first")
        if name not in self.experiments:
            link = functools.partial(self.member, name, (*needing, name))
            experiment = self.cell(name).experiment.with_each(link)
            if experiment.start and (before := experiment.start.experiment):
                config = keeping_inputs(
                    experiment.world, experiment.config, before.config.governance
                )
                learner = experiment.learner
                if before.has_a_network_each and len(config.focal_players) > 1:
                    learner = learner.with_a_network_each(self.cell(name).given)
                experiment = dataclasses.replace(experiment, config=config, learner=learner)
            self.experiments[name] = experiment
        return self.experiments[name]


def built(
    world: World,
    specs: Mapping[str, CellSpec],
    names: Collection[str],
    change: Callable[[CellSpec, Cell], CellSpec] | None = None,
) -> dict[str, Cell]:
    """Makes cells, with an experiment in each member that is written `arm:NAME`.

    Args:
      world: the study's world.
      specs: of those cells, and of any whose players they need.
      names: the cells to make.
      change: takes the spec and the cell of each that is needed, and returns the spec to use.

    Returns:
      The cells by their names.
    """

    @functools.cache
    def unlinked(name: str) -> Cell:
        cell = specs[name].cell(name, world)
        return change(specs[name], cell).cell(name, world) if change else cell

    links, found = _Links(unlinked, specs), {}
    for name, cell in [(name, links.cell(name)) for name in names]:
        with within(f"arm {brief(name)}"):
            experiment = links.experiment(name)
            check_start(experiment)
            if (
                cell.eval_overrides
                and experiment.config.governance != cell.experiment.config.governance
            ):
                changes = {k: v for k, v in cell.eval_overrides if k not in PADDING}
                kept = dataclasses.replace(
                    cell.experiment,
                    config=cell.experiment.config.under(experiment.config.governance),
                )
                cell = dataclasses.replace(cell, experiment=kept).tried_with(changes)
            eval_overrides = overrides_with_each(
                cell.eval_overrides, functools.partial(links.member, name, ())
            )
        found[name] = dataclasses.replace(
            cell, experiment=experiment, eval_overrides=eval_overrides
        )
    return found
