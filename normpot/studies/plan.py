"""What a study would run, and roughly how long that would take."""

import math
import pathlib

from normpot import text
from normpot.registry import get_world
from normpot.studies import cautions, jobs, runner
from normpot.studies.folder import StudyFolder
from normpot.studies.study import Study

_COMPILE_SECONDS = 25  # For each shape, in each worker.
_SLOWDOWN = {"ppo": 1, "recurrent_ppo": 1.7, "conv_ppo": 8}
_MOST_ROWS = 200


def _seconds(job: jobs.Job) -> float:
    recipe = job.recipe
    config, world = recipe.config, get_world(recipe.world)
    frame = {engine: config.seconds_per_frame(engine) for engine in world.engines}
    played = [*job.evaluations, (recipe.engine, recipe.curve_episodes * recipe.curve_points)]
    total = sum(2 * count * config.episode_timesteps * frame[engine] for engine, count in played)
    if recipe.policy:
        return total
    learning = (
        6e-6 * _SLOWDOWN.get(recipe.agent, 1) * recipe.learner.epochs * len(config.focal_players)
    )
    return total + recipe.steps * (frame[recipe.engine] + learning)


def describe(study: Study, out: pathlib.Path | None, workers: int | None) -> str:
    folder = StudyFolder(out) if out else None
    if folder:
        folder.check(study)
    left = [job for (job,) in runner.pending(study, folder, batch_size=1)]
    workers = max(1, min(runner.layout(workers, None)[0], len(left)))
    shapes = {jobs.shape(recipe) for recipe in {job.recipe for job in left}}
    seconds = sum(map(_seconds, left)) / workers + _COMPILE_SECONDS * len(shapes)

    rows = [["arm", "player", "seeds", "steps", "evaluated on"]]
    for cell in list(study.cells.values())[:_MOST_ROWS]:
        recipe = cell.recipe
        player, steps = (
            (recipe.policy, "–") if recipe.policy else (recipe.agent, f"{recipe.steps:,}")
        )
        rows.append([cell.name, player, f"{cell.seeds[0]} to {cell.seeds[-1]}", steps, cell.engine])
    a, b, metric = study.primary
    lines = [study.title, "", text.table(rows, left=2)]
    if len(study.cells) > _MOST_ROWS:
        lines.append(f"... and {len(study.cells) - _MOST_ROWS:,} more")
    lines += [
        "",
        f"Primary contrast: {metric}, {a} minus {b}. Secondary contrasts: {len(study.secondary)}.",
        f"{len(jobs.of_cells(study.cells.values())):,} distinct runs, {len(left):,} still to do.",
        f"Estimated time: about {math.ceil(seconds / 60):,} min on {workers} CPU core(s), "
        "give or take a factor of two.",
        *(f"Warning: {caution}" for caution in cautions.about(study)),
    ]
    return "\n".join(lines)
