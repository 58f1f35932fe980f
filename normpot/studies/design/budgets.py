"""A contrast's cells at other training budgets, which show whether its result has settled."""

import dataclasses
import functools
from collections.abc import Collection, Mapping
from fractions import Fraction
from typing import Any, Self

from normpot.core.errors import InputError
from normpot.core.parameters import Parameters, parameter
from normpot.core.world import World
from normpot.studies.design import cells, quantities
from normpot.studies.design.cells import CellSpec
from normpot.studies.design.settings import Cell
from normpot.training.settings import MAX_STEPS

FACTOR = 4  # Between two budgets that are compared.
FEWEST_SEEDS = 5  # With fewer, a median has no 90% interval.
_MOST_SEEDS, _USUAL_PILOTS = 24, 8
_PILOTS_APART = 2_000_000  # From an arm's own seeds. Those of its tuning lie halfway.


@dataclasses.dataclass(frozen=True)
class BudgetSettings(Parameters):
    """What a study may set, for all its arms together, about whether its results have settled."""

    max_steps: int | None = parameter(None, "The budget rises up to this.", 1, MAX_STEPS)
    pilot_seeds: int | None = parameter(None, "Of each arm, at other budgets.", 0, 1000)
    level_margin: float = parameter(0.15, "The change that an arm's level may still show.", 0, 1)
    conduct_margin: float = parameter(0.4, "The same for every other metric.", 0, 1)

    def check_together(self) -> None:
        seeds = self.pilot_seeds
        if seeds is not None and seeds < FEWEST_SEEDS and (seeds or self.max_steps):
            raise InputError(
                f"pilot_seeds must be at least {FEWEST_SEEDS}, or 0 in a study without max_steps"
            )
        if not (self.level_margin and self.conduct_margin):
            raise InputError("level_margin and conduct_margin must be above 0")

    def shorter_seeds(self, seeds: int) -> int:
        """Returns how many of an arm's seeds also train at a quarter of the budget.

        By default that is four in five, which adds a fifth to the arm's training.
        """
        usual = min(max(seeds * 4 // 5, FEWEST_SEEDS), _MOST_SEEDS)
        count = min(seeds, usual if self.pilot_seeds is None else self.pilot_seeds)
        return count if count >= FEWEST_SEEDS else 0


def has_a_budget(cell: Cell) -> bool:
    """Returns whether its players train, and in episodes whose length is not the budget itself."""
    experiment = cell.experiment
    return not (experiment.policy or "episode_timesteps" in experiment.learner.BUDGET)


def scaled(spec: CellSpec, cell: Cell, share: Fraction) -> CellSpec:
    """Returns the spec of a cell with `share` times its budget."""
    steps, learner = int(cell.experiment.steps * share), cell.experiment.learner
    return spec.changed({"steps": steps}, without=learner.BUDGET)


@dataclasses.dataclass(frozen=True)
class Question:
    """One arm or the two of a contrast, with the metric whose final value is asked for.

    Attributes:
      specs: of these cells, and of any arms whose players they need.
      margin: the least difference between the arms that would matter, if the study gives one.
      own: the names of the cells whose budgets change together. None stands for all that train.
      share: the budget of its `cells`, as a multiple of that in the `specs`.
    """

    world: World
    specs: Mapping[str, CellSpec]
    cells: tuple[Cell, ...]
    metric: str
    settings: BudgetSettings
    margin: float | None = None
    own: Collection[str] | None = None
    share: Fraction = Fraction(1)

    @property
    def applies(self) -> bool:
        """Whether it can settle. The speed of learning cannot, nor can players that never train."""
        is_final = not quantities.is_from_curves(self.world.measures, self.metric)
        return is_final and any(map(self.steps_of, self.cells))

    @property
    def steps(self) -> int:
        """The longest budget of its arms."""
        return max(map(self.steps_of, self.cells))

    def steps_of(self, cell: Cell) -> int:
        """Returns a cell's budget. A script has that of the arms whose players it meets, or 0."""
        if has_a_budget(cell):
            return cell.experiment.steps
        others = cell.experiment.members if self.own is None else ()
        return max((one.experiment.steps for one in others if one.experiment), default=0)

    @property
    def ladder(self) -> list[Fraction]:
        """The budgets up to `max_steps`, as multiples of its own."""
        most = max(Fraction(self.settings.max_steps or 0, self.steps), Fraction(1))
        shares = [Fraction(1)]
        while shares[-1] < most:
            shares.append(min(shares[-1] * FACTOR, most))
        return shares

    def at(self, share: Fraction, **changes: Any) -> Self:
        """Returns it with `share` times its budget, and with these run settings changed."""

        def change(spec: CellSpec, cell: Cell) -> CellSpec:
            if has_a_budget(cell) and (self.own is None or cell.name in self.own):
                return scaled(spec, cell, self.share * share).changed(changes)
            return spec

        new = cells.built(self.world, self.specs, [cell.name for cell in self.cells], change)
        rebuilt = (
            dataclasses.replace(new[old.name], seeds=old.seeds, engine=old.engine)
            for old in self.cells
        )
        return dataclasses.replace(self, cells=tuple(rebuilt), share=self.share * share)

    def briefly(self, share: Fraction, count: int | None = None, apart: int = 0) -> Self:
        """Returns it at another budget, without curves and scored where it trains.

        Args:
          share: that budget, as a multiple of its own.
          count: the number of seeds, if not its own.
          apart: how far its first seeds lie from its own.
        """

        def moved(cell: Cell) -> Cell:
            first = (cell.seeds.start + apart) % 2**31 if apart else cell.seeds.start
            seeds = range(first, first + (count or len(cell.seeds)))
            engine = cell.engine if cell.experiment.policy else cell.experiment.engine
            return dataclasses.replace(cell, seeds=seeds, engine=engine)

        other = self.at(share, curve_points=1)
        return dataclasses.replace(other, cells=tuple(map(moved, other.cells)))

    def pilots(self, share: Fraction) -> Self:
        """Returns it at another budget, on seeds that no verdict rests on."""
        return self.briefly(share, self.settings.pilot_seeds or _USUAL_PILOTS, _PILOTS_APART)

    def at_a_quarter(self, count: int | None = None) -> Self | None:
        """Returns it at a quarter of its budget, or None if its learners cannot train so little."""
        try:
            return self.briefly(Fraction(1, FACTOR), count)
        except InputError:
            return None

    @functools.cached_property
    def shorter(self) -> Self | None:
        """Its first seeds at a quarter of the budget, unless those could show nothing."""
        count = self.settings.shorter_seeds(min(len(cell.seeds) for cell in self.cells))
        return self.at_a_quarter(count) if self.applies and count else None

    @property
    def shorter_cells(self) -> tuple[Cell, ...]:
        return self.shorter.cells if self.shorter else ()
