"""Whether a contrast has settled: what changed between a quarter of its budget and the whole.

The learning rate falls to zero over a run, so every curve ends flat. Only whole runs of two budgets
can show that more training would no longer matter.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from normpot.core.measures import COUNTING_TRANSFERS, MONEY_METRICS
from normpot.studies.design import quantities
from normpot.studies.design.budgets import FEWEST_SEEDS, Question
from normpot.studies.design.settings import Cell
from normpot.studies.results import activity, failed_learners
from normpot.studies.results.runs import finished
from normpot.studies.results.stored import CONDUCT, EFFECT, LEVEL
from normpot.studies.running.records import Record, curve_of, evaluation_of
from normpot.studies.statistics import changes, pairing, verdicts

Records = Mapping[str, Record]
_ROUNDING = 1e-6  # As a share of a metric's size.
_OF_THE_EFFECT = 0.5  # The share of a clear effect by which it may still change.
# Offences that are dying out shrink by a large share at every budget, long after they have ceased
# to matter. So they may fall by this many for each player and frame, and for each unit of reward.
_OFFENCES, _OF_PLAYER_FRAMES, _OF_THE_REWARD = ("offences", "accusations"), 0.01, 0.1


class _Runs:
    """A cell's finished runs, as they were scored where they train."""

    def __init__(self, cell: Cell, records: Records) -> None:
        self.cell, self.records = cell, finished(cell, records)
        engine = cell.engine if cell.experiment.policy else cell.experiment.engine
        self._final = {
            seed: evaluation_of(cell, one, engine)["metrics"] for seed, one in self.records.items()
        }
        self._curves = [curve_of(cell, one) for one in self.records.values()]

    def values(self, metric: str) -> np.ndarray:
        """Returns each planned seed's final value, or NaN if it has none."""
        return np.array([self._final.get(seed, {}).get(metric) for seed in self.cell.seeds], float)

    def along_the_curve(self, metric: str, place: int) -> float | None:
        """Returns the median at a point of the curves, if they start before training."""
        points = (curve[place] for curve in self._curves if curve and not curve[0]["steps"])
        return changes.median(np.array([one.get(metric) for one in points], float).tolist())

    @property
    def few_offences(self) -> float:
        """A number of offences that is small beside both an episode and the group's reward."""
        config = self.cell.config
        frames, reward = (
            changes.median(self.values(name).tolist()) for name in ("frames", "collective_return")
        )
        player_frames = config.num_seats * (frames or config.episode_timesteps)
        return min(_OF_PLAYER_FRAMES * player_frames, _OF_THE_REWARD * max(reward or 0, 0))

    @property
    def steps_taken(self) -> float:
        return max((curve[-1]["steps"] for curve in self._curves if curve), default=0)


def _conduct(question: Question) -> list[str]:
    """Returns the metrics that say what players do: the world's, and the institutions' records.

    Sums of money follow from those, and some metrics differ from seed to seed by nature.
    """
    measures = question.world.measures
    by_nature = (name for names in measures.layout.by_seed.values() for name in names)
    others = {question.metric, *MONEY_METRICS, *COUNTING_TRANSFERS, *by_nature}
    return [name for name in measures.metrics if name not in others]


def _with_the_mean(row: dict[str, Any], each: np.ndarray) -> dict[str, Any]:
    """Takes each seed's change. A few that jump to another outcome move only the mean."""
    if row["status"] == changes.WITHIN and abs(np.nanmean(each)) > row["margin"]:
        return row | {"status": changes.UNCLEAR}
    return row


class _Budgets:
    """The runs of a question's arms at two budgets."""

    def __init__(self, shorter: Question, longer: Question, records: Records) -> None:
        self._question, self._count = longer, len(shorter.cells[0].seeds)
        self.before, self.after = (
            [_Runs(cell, records) for cell in one.cells] for one in (shorter, longer)
        )
        self.trained = [k for k, cell in enumerate(longer.cells) if longer.steps_of(cell)]

    def _paired(self, place: int, metric: str) -> tuple[np.ndarray, np.ndarray]:
        return self.before[place].values(metric), self.after[place].values(metric)[: self._count]

    def _size(self, metric: str) -> float:
        """Returns a metric's largest median in any arm: before training, or at either budget."""
        return max(self._trained_size(metric), *map(abs, self._untrained(metric)))

    def _trained_size(self, metric: str) -> float:
        runs = self.before + self.after
        return max(abs(changes.median(one.values(metric).tolist()) or 0) for one in runs)

    def _untrained(self, metric: str) -> list[float]:
        return [one.along_the_curve(metric, 0) or 0 for one in self.after]

    def margin(self, metric: str) -> float:
        """Returns how much a metric may still change.

        What dies out in training is measured against its start. But untrained players may lose many
        times what trained ones earn, and a share of such a loss would hide any change.
        """
        settings, trained = self._question.settings, self._trained_size(metric)
        if metric != self._question.metric:
            return settings.conduct_margin * max(trained, *self._untrained(metric))
        widest = settings.level_margin * self._size(metric)
        return max(settings.level_margin * trained, min(widest, self._question.margin or 0))

    def of_arm(self, place: int) -> list[dict[str, Any]]:
        """Returns the changes in an arm's level and in its conduct."""
        rows, steps = [], self._question.steps_of(cell := self.after[place].cell)
        for metric in (self._question.metric, *_conduct(self._question)):
            before, after = self._paired(place, metric)
            kind = LEVEL if metric == self._question.metric else CONDUCT
            if kind == CONDUCT:  # A rate has no value without cases, which some count will show.
                has_cases = ~np.isnan(before - after)
                before, after = before[has_cases], after[has_cases]
                if len(before) < min(FEWEST_SEEDS, self._count):
                    continue
            is_offence = kind == CONDUCT and metric.endswith(_OFFENCES)
            fall = self.after[place].few_offences if is_offence else 0
            about = {"kind": kind, "arm": cell.name, "metric": metric, "steps": steps}
            row: dict[str, Any] = about | changes.judged(before, after, self.margin(metric), fall)
            # What is small beside random play or the other arm may still be leaving a plateau.
            growth = self._question.settings.conduct_margin * abs(row["after"] or 0)
            # A tuning's few seeds give no interval, so there every seed must have grown.
            least = np.min(after - before) if self._count < FEWEST_SEEDS else row["low"] or 0
            if least > max(growth, _ROUNDING * self._size(metric)):
                row |= {"status": changes.CHANGING, "margin": min(growth, row["margin"])}
            rows.append(_with_the_mean(row, after - before) if kind == LEVEL else row)
        return rows

    def of_effect(self) -> dict[str, Any]:
        """Returns the change in the difference between the arms.

        A clear effect may change by half of itself, however small it is beside the arms' levels.
        """
        metric, (a, b) = self._question.metric, self.after
        before, after = np.subtract(self._paired(0, metric), self._paired(1, metric))
        count = min(len(a.cell.seeds), len(b.cell.seeds))
        effects = (a.values(metric)[:count] - b.values(metric)[:count]).tolist()
        low, high = changes.interval_of_median(effects)
        least = self._question.margin or (0 if low > 0 or high < 0 else self.margin(metric))
        margin = max(least, _OF_THE_EFFECT * abs(changes.median(effects) or 0))
        about = {"kind": EFFECT, "arm": None, "metric": metric, "steps": self._question.steps}
        return _with_the_mean(about | changes.judged(before, after, margin), after - before)

    def _has_moved(self, runs: _Runs) -> bool:
        """Returns whether training has changed anything by the levels' margin, or may have."""
        # The margin is set by both arms, so it can hide all that the poorer one has learnt.
        if failed_learners.beat_random_group(runs.records.values()):
            return True
        source = quantities.source(self._question.world.measures, self._question.metric)
        ends = {
            metric: (runs.along_the_curve(metric, 0), runs.along_the_curve(metric, -1))
            for metric in (source, *_conduct(self._question))
        }
        moved = [
            abs(last - first) > self._question.settings.level_margin * self._size(metric)
            for metric, (first, last) in ends.items()
            if first is not None and last is not None
        ]
        return any(moved) or not moved

    def _failed(self) -> dict[str, str]:
        """Returns the arms whose learners failed under an institution that sets them apart."""
        if len(self.after) < 2:
            return {}
        runs = {one.cell.name: one.records.values() for one in self.after}
        reasons = {name: failed_learners.reason(records) for name, records in runs.items()}
        source = quantities.source(self._question.world.measures, self._question.metric)
        a, b = (one.cell for one in self.after)
        return failed_learners.untested(a, b, failed_learners.in_comparison(reasons, runs, source))

    def why_no_evidence(self) -> str | None:
        """Returns why equal results at the two budgets would show nothing, as a clause."""
        for place in self.trained:
            before, after = self.before[place], self.after[place]
            cell = after.cell
            if cell.experiment.policy:  # It only plays among learners, and has no curve of theirs.
                continue
            if before.records and 2 * before.steps_taken > after.steps_taken:
                return "the budget is so few updates that a quarter of it is hardly shorter"
            if labels := activity.rare_in_training(cell, after.records.values()):
                return f"the learners in {cell.name} hardly met {' and '.join(labels)}"
            if not (cell.experiment.start or self._has_moved(after)):
                return f"the players in {cell.name} still play as they did before training"
        return next((f"the learners in {name} {why}" for name, why in self._failed().items()), None)


def at_budget(question: Question, records: Records, is_pilot: bool) -> dict[str, Any]:
    """Returns one entry of a contrast's `by_budget`: its arms' values, and their difference."""
    arms: list[dict[int, float]] = []
    found: dict[str, Any] = {"steps": question.steps, "pilot": is_pilot}
    for side, cell in zip("ab", question.cells, strict=False):
        values = zip(cell.seeds, _Runs(cell, records).values(question.metric).tolist(), strict=True)
        arms.append(own := {seed: value for seed, value in values if not math.isnan(value)})
        found |= {side: changes.median(list(own.values()))}
        found |= {f"seeds_{side}": [own.get(seed) for seed in cell.seeds]}
    if len(arms) < 2:
        return found
    largest = max((abs(value) for own in arms for value in own.values()), default=0)
    same_seeds = question.cells[0].seeds == question.cells[1].seeds
    a, b = map(pairing.Arm, arms)
    one = pairing.comparison(a, b, same_seeds, largest * verdicts.ROUNDING_IN_32_BITS)
    (tested,) = verdicts.together([one])
    is_bounded = math.isfinite(tested["high"] - tested["low"])
    ends = {end: tested[end] if is_bounded else None for end in ("low", "high")}
    return found | {key: tested[key] for key in ("typical_difference", "difference")} | ends


def judged(shorter: Question | None, longer: Question, records: Records) -> dict[str, Any]:
    """Returns whether a question's answer has settled.

    Args:
      shorter: the question at a quarter of its budget, on its first seeds, if that was run.
      longer: the question itself.
      records: those of all their runs.

    Returns:
      `settled`, which is true only if every one of the `changes` is shown to be within its margin.
      If those cannot show it, `not_checked` says why.
    """
    if not shorter:
        has_seeds = longer.settings.shorter_seeds(min(len(cell.seeds) for cell in longer.cells))
        why = "its learners cannot train for a quarter of the budget"
        if not has_seeds:
            why = f"that takes {FEWEST_SEEDS} seeds of each arm at a quarter of the budget"
        return {"settled": False, "changes": [], "not_checked": why}
    both = _Budgets(shorter, longer, records)
    rows = [row for place in both.trained for row in both.of_arm(place)]
    rows += [both.of_effect()] if len(longer.cells) > 1 else []
    found = {"settled": all(row["status"] == changes.WITHIN for row in rows), "changes": rows}
    is_changing = any(row["status"] == changes.CHANGING for row in rows)
    if not is_changing and (flaw := both.why_no_evidence()):
        found |= {"settled": False, "not_checked": flaw}
    return found


def of_contrast(question: Question, records: Records) -> dict[str, Any]:
    """Returns what a contrast in `results.json` says about its budget."""
    if not question.applies:
        return {"settled": None, "by_budget": []}
    budgets = [at_budget(one, records, False) for one in (question.shorter, question) if one]
    return judged(question.shorter, question, records) | {
        "steps": question.steps,
        "by_budget": budgets,
    }


def looks_settled(shorter: Question | None, longer: Question, records: Records) -> bool:
    """Returns whether every median change is within its margin, for a tuning's few seeds."""
    if not shorter:
        return False
    found = judged(shorter, longer, records)
    sizes = ((row["change"], row["margin"]) for row in found["changes"])
    return "not_checked" not in found and all(
        change is not None and abs(change) <= margin for change, margin in sizes
    )
