"""Decides which runs train together, and whether on a GPU or on the cores.

It goes by the runs and the hardware alone, and never by a timing, so that a study repeats exactly.
"""

import collections
import functools
import math
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from normpot.core import traced
from normpot.core.accelerators import Accelerator
from normpot.core.experiment import Experiment
from normpot.core.keys import fingerprint
from normpot.core.registry import get_world
from normpot.evaluation import governed
from normpot.studies.running import costs
from normpot.training.run import Run

# Every run of a batch steps all its kinds of institutions, and each kind adds to the compilation.
MOST_KINDS = 8
_MOST_WORKERS_PER_GPU = 3
_BYTES_PER_WORKER = 8 * 2**30  # A GPU gets another worker for each such part of its memory.


class Hardware(NamedTuple):
    """What a study has to work with."""

    cores: int
    gpus: tuple[Accelerator, ...] = ()
    shares_gpus: bool = True  # Several workers take turns on each, and so compile side by side.

    def workers_on(self, gpu: int) -> int:
        """Returns the number of workers among which a GPU's memory is divided."""
        fit = self.gpus[gpu].memory // _BYTES_PER_WORKER if self.shares_gpus else 1
        return max(1, min(fit, _MOST_WORKERS_PER_GPU))

    @property
    def bytes_for_a_batch(self) -> int:
        return min(gpu.memory // self.workers_on(k) for k, gpu in enumerate(self.gpus))


class Batch(NamedTuple):
    runs: list[Run]
    gpu: int | None = None  # The number of the one that trains it; None for a core.


def _mixes(experiment: Experiment) -> bool:
    """Returns whether it can train beside runs with other institutions."""
    return experiment.can_batch and not experiment.config.seats_background


def _without_institutions(experiment: Experiment) -> dict[str, object]:
    """Returns what is compiled in, apart from the institutions."""
    config = experiment.config
    fixed = config.ungoverned.fixed_at_compilation | config.seating.values()
    if config.seats_background:  # Its seats are traced.
        fixed.pop("ego_index", None)
    learner = experiment.learner.as_dict() | traced.shapes(experiment.learner)
    described = experiment.describe() | {"config": fixed, "learner": learner}
    for name in ("steps", "curve_points", "curve_episodes", "continue_from"):
        described.pop(name, None)
    return described | {"stage": experiment.stage}


def shape(experiment: Experiment) -> str:
    """Returns a name that experiments share if each alone compiles to the same program."""
    return fingerprint(
        [_without_institutions(experiment), experiment.config.governance.compiled_in()]
    )


class _Needs(NamedTuple):
    """What decides whether an experiment can join a batch."""

    program: Hashable  # It must be equal for all.
    institutions: str  # Their kind.
    observations: dict[str, tuple[int, ...]]  # Those that they add. One name needs one shape.


def _needs(experiment: Experiment) -> _Needs:
    world, config = get_world(experiment.world), experiment.config
    if not _mixes(experiment):
        return _Needs(shape(experiment), "", {})
    seen = governed.observations(world, config)
    network = sorted(seen.items()), len(governed.extra_actions(world, config))
    own = _without_institutions(experiment) | {"plugins": None}  # Each brings its own code.
    program = fingerprint([own, None if experiment.agent_record.resizes else network])
    return _Needs(program, fingerprint(config.governance.compiled_in()), seen)


class _Group:
    """Runs that one program can train."""

    def __init__(self) -> None:
        self.runs: list[Run] = []
        self._kinds: set[str] = set()
        self._observations: dict[str, tuple[int, ...]] = {}

    def admits(self, needs: _Needs) -> bool:
        agrees = all(self._observations.get(k, own) == own for k, own in needs.observations.items())
        return agrees and len(self._kinds | {needs.institutions}) <= MOST_KINDS

    def add(self, run: Run, needs: _Needs) -> None:
        self.runs.append(run)
        self._kinds.add(needs.institutions)
        self._observations |= needs.observations


def _groups(runs: Iterable[Run]) -> list[list[Run]]:
    """Returns the runs that can share a program, each with the longest first."""
    needs_of = functools.cache(_needs)
    by_program: dict[Hashable, list[_Group]] = collections.defaultdict(list)
    for run in runs:
        needs = needs_of(run.experiment)
        groups = by_program[needs.program]
        if not (group := next((one for one in groups if one.admits(needs)), None)):
            groups.append(group := _Group())
        group.add(run, needs)
    return [
        sorted(group.runs, key=lambda run: -run.steps)
        for groups in by_program.values()
        for group in groups
    ]


def _divided(runs: Sequence[Run], parts: int) -> list[list[Run]]:
    """Returns up to so many batches, of one size but for the last."""
    size = math.ceil(len(runs) / parts)
    return [list(runs[start : start + size]) for start in range(0, len(runs), size)]


def batches(runs: Iterable[Run], hardware: Hardware, size: int | None = None) -> list[list[Run]]:
    """Puts runs into batches.

    Args:
      runs: all that a study trains, so that the batches stay the same when it resumes.
      hardware: without a GPU each run trains alone, which is faster on a core.
      size: the most runs in a batch, if the user has set that.

    Returns:
      The batches. By default they are as large as a GPU's memory allows, but no GPU is left idle.
    """
    if not hardware.gpus and (size or 1) == 1:
        return [[run] for run in runs]
    groups, formed = _groups(runs), []
    work = [sum(run.steps for run in one) * one[0].experiment.can_batch for one in groups]
    for group, own in zip(groups, work, strict=True):
        if not own:
            formed += [[run] for run in group]
        elif size:
            formed += [group[start : start + size] for start in range(0, len(group), size)]
        else:
            fit = max(hardware.bytes_for_a_batch // costs.bytes_of_a_run(group[0].experiment), 1)
            gpus = max(round(len(hardware.gpus) * own / sum(work)), 1)
            formed += _divided(group, gpus * math.ceil(len(group) / fit / gpus))
    return formed


def seconds_on_cores(runs: Sequence[Run], cores: int) -> float:
    """Returns roughly how long these runs take one by one on so many cores, with compilations."""
    each = [costs.training_on_a_core(run.experiment) for run in runs]
    programs = len({shape(one) for one in {run.experiment for run in runs}})
    compiling = costs.compiling(runs[0].experiment) * math.ceil(programs / cores)
    return compiling + max(sum(each) / cores, max(each))


def placed(
    formed: Sequence[Sequence[Run]], hardware: Hardware, size: int | None = None
) -> list[Batch]:
    """Sends each batch to the GPU with the least to do, or to the cores if it ends sooner there.

    Args:
      formed: what `batches` returned, without the runs that are done.
      hardware: where they can go.
      size: as in `batches`. If the user has set it, every batch that can go to a GPU does.

    Returns:
      The batches. One that goes to the cores by default is taken apart into its runs.
    """
    on_gpus, on_cores = [0.0] * len(hardware.gpus), 0.0
    found: list[Batch] = []
    for runs in formed:
        if not (hardware.gpus and runs[0].experiment.trains_on_jax):
            found.append(Batch(list(runs)))
            continue
        gpu, seconds = (
            on_gpus.index(min(on_gpus)),
            costs.training_on_a_gpu([r.experiment for r in runs]),
        )
        on_gpu = on_gpus[gpu] + costs.COMPILING_FOR_A_GPU + seconds
        if size or on_gpu < on_cores + seconds_on_cores(runs, hardware.cores):
            found.append(Batch(list(runs), gpu))
            on_gpus[gpu] += seconds
        else:
            found += [Batch([run]) for run in runs]
            on_cores += (
                sum(costs.training_on_a_core(run.experiment) for run in runs) / hardware.cores
            )
    return found
