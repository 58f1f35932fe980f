"""Shows on standard error how far a study's training and its evaluations have come."""

import sys

import tqdm


class Progress:
    """One bar: of the runs while any is training, with the evaluations beside it; then of those."""

    def __init__(self, runs: int, evaluations: int) -> None:
        self._evaluations, self._evaluated = evaluations, 0
        self._shares: dict[str, float] = {}  # Of each task of training, by its name.
        self._runs_left = runs
        self._bar = _bar(runs, "runs") if runs else _bar(evaluations, "evaluations")

    def advance(self, task: str, runs: int, share: float) -> None:
        """Notes that a task with so many runs has done this `share` of its training."""
        if self._runs_left and share > (before := self._shares.get(task, 0)):
            self._shares[task] = share
            self._bar.update(min((share - before) * runs, self._bar.total - self._bar.n))

    def start_again(self, task: str, runs: int, error: str) -> None:
        """Notes that a batch has failed as a whole, and will be trained in two halves."""
        self._bar.update(-self._shares.pop(task, 0) * runs)
        self._bar.write(
            f"A batch of {runs} runs failed ({error}), so it is split in two.", sys.stderr
        )

    def count(self, runs: int = 0, evaluations: int = 0) -> None:
        """Notes that so many more runs and evaluations are done with, or have failed."""
        self._runs_left, self._evaluated = self._runs_left - runs, self._evaluated + evaluations
        if self._runs_left:
            self._bar.set_postfix_str(f"{self._evaluated} evaluated", refresh=False)
        elif not runs:
            self._bar.update(evaluations)
        else:
            self._bar.update(self._bar.total - self._bar.n)
            if self._evaluated < self._evaluations:
                self._bar.close()
                self._bar = _bar(self._evaluations, "evaluations", self._evaluated)

    def close(self) -> None:
        self._bar.close()


def _bar(total: int, unit: str, done: int = 0) -> tqdm.tqdm:
    look = "{l_bar}{bar}| {n:.1f}/{total} " + unit + " [{elapsed}<{remaining}{postfix}]"
    pause = 0.5 if sys.stderr.isatty() else 20
    return tqdm.tqdm(total=total, initial=done, bar_format=look, mininterval=pause, smoothing=0)
