"""Ties cells to the arms whose trained players they continue from, train among or meet."""

import dataclasses
import functools
import re
from collections.abc import Mapping

from normpot.core.errors import InputError, brief, unknown
from normpot.core.experiment import Experiment, overrides_with_each
from normpot.core.governance import BLANK_OBSERVATIONS, EXTRA_ACTIONS
from normpot.core.population import ARM, Member
from normpot.studies.design.reading import within
from normpot.studies.design.settings import Cell, check_start, keeping_inputs

_SHIFTED = re.compile(r"(.+?)\s*\+\s*(\d{1,6})")


@dataclasses.dataclass
class _Links:
    cells: Mapping[str, Cell]
    # For each cell, the cell that an arm's name stands for there.
    arms_seen_from: Mapping[str, Mapping[str, str]]
    experiments: dict[str, Experiment] = dataclasses.field(default_factory=dict)

    def member(self, name: str, needing: tuple[str, ...], member: Member) -> Member:
        """The k-th run of a cell meets the k-th run of the arm, or with `+N` a later one."""
        if member.checkpoint or not member.is_arm:  # A checkpoint brings another study's arms.
            return member
        arms, arm, later = self.arms_seen_from[name], member.name.removeprefix(ARM).strip(), 0
        if arm not in arms and (shifted := _SHIFTED.fullmatch(arm)):
            arm, later = shifted[1], int(shifted[2])
        if arm not in arms:
            raise unknown("arm", arm, arms)
        other = self.cells[arms[arm]]
        if other.experiment.policy:
            raise InputError(f"{brief(arm)} trains nothing; name its policy in place of the arm")
        shift = other.seeds.start - self.cells[name].seeds.start + later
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
            experiment = self.cells[name].experiment.with_each(link)
            if experiment.start and (before := experiment.start.experiment):
                config = keeping_inputs(
                    experiment.world, experiment.config, before.config.governance
                )
                experiment = dataclasses.replace(experiment, config=config)
            self.experiments[name] = experiment
        return self.experiments[name]


def linked(
    cells: Mapping[str, Cell], arms_seen_from: Mapping[str, Mapping[str, str]]
) -> dict[str, Cell]:
    """Returns the cells with an experiment in each member that is written `arm:NAME`."""
    links, found = _Links(cells, arms_seen_from), {}
    for name, cell in cells.items():
        with within(f"arm {brief(name)}"):
            experiment = links.experiment(name)
            check_start(experiment)
            if (
                cell.eval_overrides
                and experiment.config.governance != cell.experiment.config.governance
            ):
                changes = {
                    k: v
                    for k, v in cell.eval_overrides
                    if k not in (BLANK_OBSERVATIONS, EXTRA_ACTIONS)
                }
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
