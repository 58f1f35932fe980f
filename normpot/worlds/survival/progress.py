"""The folder of `normpot train survival`: a checkpoint for each phase, and the way to resume.

The weights of a lesson are written first, under a name of their own, and `memory.json` last. That
file names the lesson, so a kill at any point leaves a pair that belongs together.
"""

import contextlib
import csv
import dataclasses
import json
import os
import pathlib
from typing import Any

from normpot.agents import checkpoints
from normpot.agents.base import Learner
from normpot.agents.brain import config, long_term, policy
from normpot.core import archives, files
from normpot.core.errors import InputError
from normpot.core.experiment import Experiment
from normpot.core.registry import get_world
from normpot.training import loop
from normpot.training.run import Run
from normpot.training.single_run import TrainingFolder
from normpot.worlds.survival.learner import BrainLearner

FORMAT_VERSION = 1
_PHASE_FOLDERS = tuple(f"phase-{number + 1}" for number in range(len(config.PHASES)))
_FOLDERS = (*_PHASE_FOLDERS, "latest", "tensorboard")


def _read_memories(path: pathlib.Path, experiment: Experiment) -> tuple[int, list[dict[str, Any]]]:
    """Returns the steps at which they were saved, and each player's."""
    if path.stat().st_size > archives.MAX_BYTES:
        raise InputError(f"{path} is larger than the limit for memories, 1 GB")
    settings: Any = experiment.learner
    try:
        content = json.loads(path.read_bytes())
        if content["format_version"] <= FORMAT_VERSION:
            steps, memories = long_term.count(content["steps"]), list(content["agents"])
            policy.check_memories(memories, settings)
            saved = checkpoints.load(path.parent / "latest" / str(steps))
            if content["format_version"] < 1 or len(memories) != saved.training["memories"]:
                raise ValueError("it does not go with the weights")
            return steps, memories
    except archives.DAMAGE as error:
        raise InputError(
            f"{path} is damaged ({error}); restore it, or move it away to train from the start"
        ) from None
    raise InputError(f"{path} was written by a newer normpot; upgrade to read it")


class Progress(TrainingFolder):
    """Making one reads and checks the folder, and writes nothing."""

    def __init__(self, run: Run, folder: pathlib.Path) -> None:
        super().__init__(run, folder)
        experiment = run.experiment
        self._memory, self._saved = folder / "memory.json", None
        self._steps = 0
        self.begun = (first := folder / "phase-1").exists() or self._memory.exists()
        if self._memory.exists():
            self._steps, memories = _read_memories(self._memory, experiment)
            stages = self._load(folder / "latest" / str(self._steps)).stages
            self._saved = [*stages[:-1], stages[-1]._replace(memories=memories)]
        elif self.begun:
            self._load(first)
        # Those under `latest` that this training wrote. It removes no others.
        self._lessons = {
            path.parent
            for path in folder.glob(f"latest/*/{checkpoints.FILE_NAME}")
            if self._wrote(path, steps=path.parent.name)
        }

    def _wrote(self, path: pathlib.Path, steps: str | None = None) -> bool:
        """Says whether it is a checkpoint of this training and, if given, of these `steps`."""
        try:
            saved = checkpoints.load(path)
            world = type(self.run.experiment.config).of(saved.config)
            settings = type(self.run.experiment.learner).of(saved.training["settings"])
        except InputError:
            return False
        return (
            (world, settings) == (self.run.experiment.config, self.run.experiment.learner)
            and saved.training.get("seed") == self.run.seed
            and steps in (None, str(saved.training.get("steps")))
        )

    def _wrote_log(self, path: pathlib.Path) -> bool:
        if not path.is_file():
            return False
        with path.open(errors="replace") as file:
            header = file.readline()
        columns = {"steps", "phase", *get_world(self.run.experiment.world).metrics}
        return not header or {"steps", "phase"} <= set(header.strip().split(",")) <= columns

    def foreign_files(self) -> list[str]:
        """Names what training would replace or write into, although it did not write it."""
        folder = self.path
        if not self.begun:
            names = checkpoints.FILE_NAME, "log.csv", self._memory.name, *_FOLDERS
            return [name for name in names if os.path.lexists(folder / name)]
        lessons_ahead = [
            path
            for path in folder.glob("latest/*")
            if path.name.isdecimal() and self._steps <= int(path.name) <= self.run.experiment.steps
        ]
        folders = [*(folder / name for name in _FOLDERS), *lessons_ahead]
        found = [path for path in folders if os.path.lexists(path) and not path.is_dir()]
        for holder in (folder, *(folder / name for name in _PHASE_FOLDERS), *lessons_ahead):
            if os.path.lexists(path := holder / checkpoints.FILE_NAME) and not self._wrote(path):
                found.append(path)
        if os.path.lexists(log := folder / "log.csv") and not self._wrote_log(log):
            found.append(log)
        return [str(path.relative_to(folder)) for path in found]

    def _load(self, folder: pathlib.Path) -> policy.TrainedBrain:
        saved = checkpoints.load(folder)
        if saved.training.get("run") != self.run.name:
            raise InputError(
                f"{self.path} holds a training with another seed, budget or settings; "
                "repeat those to resume it, or choose another folder"
            )
        assert isinstance(saved.policy, policy.TrainedBrain)
        return saved.policy

    def _write(
        self, brain: policy.TrainedBrain, steps: int, folder: pathlib.Path, **notes: int
    ) -> None:
        saved = loop.checkpoint(self.run, brain, steps)
        saved.training.update(notes, run=self.run.name)
        checkpoints.save(saved, folder)

    def trim_log(self) -> None:
        """Drops the rows of a lesson that was not saved, since it will be taken again."""
        if (log := self.path / "log.csv").exists() and (lines := log.read_text().splitlines()):
            steps = (row["steps"] or "" for row in csv.DictReader(lines))
            saved = sum(one.isdigit() and int(one) <= self._steps for one in steps)
            files.write_atomically(log, "".join(f"{line}\r\n" for line in lines[: 1 + saved]))

    def on_start(self, learner: Learner) -> None:
        """Resumes from the latest lesson, or saves the untrained brain."""
        assert isinstance(learner, BrainLearner)
        if self._saved:
            learner.stages, learner.steps = self._saved, self._steps
        else:
            self.on_update(learner)

    def on_update(self, learner: Learner) -> None:
        """Saves the lesson that has just ended."""
        assert isinstance(learner, BrainLearner)
        brain, steps = learner.policy(), learner.steps
        for phase, end in enumerate(learner.ends, start=1):
            if end == steps:
                stages = brain.stages[:phase]
                self._write(
                    dataclasses.replace(brain, stages=stages), end, self.path / f"phase-{phase}"
                )
        *earlier, last = brain.stages
        latest = self.path / "latest" / str(steps)
        weights_alone = dataclasses.replace(brain, stages=(*earlier, last._replace(memories=[])))
        self._write(weights_alone, steps, latest, memories=len(last.memories))
        content = {"format_version": FORMAT_VERSION, "steps": steps, "agents": last.memories}
        files.write_atomically(self._memory, json.dumps(content, allow_nan=False))
        for older in self._lessons - {latest}:
            (older / checkpoints.FILE_NAME).unlink(missing_ok=True)
            with contextlib.suppress(OSError):  # It stays if somebody has put a file in it.
                older.rmdir()
        self._lessons = {latest}
