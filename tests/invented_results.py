"""Real study files and the real analysis, over invented runs: results of any design, at no cost."""

import contextlib
import json
import pathlib
import tempfile

import numpy as np

import normpot
from normpot.core import registry
from normpot.core.config import WorldConfig
from normpot.core.parameters import Parameters
from normpot.core.world import JaxRules, Rules, World
from normpot.studies import study
from normpot.studies.design import quantities
from normpot.studies.results import analysis
from normpot.studies.running.records import evaluations_of

ARMS = {
    "normative_harvest": ("enable_treatment_condition = true", ""),
    "grid_trust": ('agent = "trust"', 'agent = "baseline"'),
    "mars_colony": ('policy = "learning"', 'policy = "no_learning"'),
    "survival": ("", 'channel = "muted"'),
    "plain": ("fine.amount = 2", ""),
}


class Fine(Parameters):
    amount: float = 1.0


class PlainConfig(WorldConfig):
    num_players: int = 2
    fine: Fine = Fine()
    ladder: tuple[int, ...] = (1, 2)
    peace: bool = True  # A metric has this name too.
    motto: str = "share"


@contextlib.contextmanager
def plain_world(**parts):
    """Registers a user's world on JAX alone, which is never played, and then forgets it."""
    rules = Rules(config=PlainConfig, jax=JaxRules(environment=None))
    normpot.register("plain")(World(summary="Plain.", rules=rules, **parts))
    try:
        yield
    finally:
        registry.remove_plugin(__name__)


def at_the_limits(world):
    """Seeds lie at the ends of a metric's range, where their t interval goes far beyond it."""

    def value(arm, seed, metric, point):
        quantity = quantities.of(world.measures, metric)
        return float(np.clip(5 if seed % 3 else -5, quantity.least, quantity.most))

    return value


def runs(world, metric, value=None, seeds=3, settings="", arms=None, sweeps="", failed=()):
    """Returns a study, its records and its failures.

    `value(arm, seed, metric, point)` has None for the end.
    """
    first, second = arms or ARMS[world]
    text = (
        f'world = "{world}"\nseeds = {seeds}\ncurve_points = 4\n{settings}\n'
        f"[arms.one]\n{first}\n[arms.two]\n{second}\n"
        f'[primary]\na = "one"\nb = "two"\nmetric = "{metric}"\n{sweeps}'
    )
    with tempfile.TemporaryDirectory() as folder:
        (path := pathlib.Path(folder) / "study.toml").write_text(text)
        loaded = study.load(str(path))
    world, records, failures = loaded.world, {}, {}
    value = value or at_the_limits(world)
    at_the_end = [
        m for m in world.measures.study_metrics if not quantities.is_from_curves(world.measures, m)
    ]
    for cell in [*loaded.cells.values(), *loaded.shorter_cells]:  # So they have settled.
        for seed in cell.seeds:
            run = cell.experiment.run_name(seed)
            if (cell.name, seed) in failed:
                failures[run, "run"] = "it diverged"
                continue
            curve = [
                {"steps": mark} | {m: value(cell.name, seed, m, at) for m in world.metrics}
                for at, mark in enumerate(cell.experiment.curve_steps)
            ]
            record = records.setdefault(run, {"curve": curve, "evaluations": {}})
            for evaluation in evaluations_of(cell):
                final = {m: value(cell.name, seed, m, None) for m in at_the_end}
                record["evaluations"].setdefault(
                    evaluation.name, {"metrics": final, "episodes": [], "players": []}
                )
    return loaded, records, failures


def of(*args, **kwargs):
    """Returns the results and the manifest of those `runs`."""
    loaded, records, failures = runs(*args, **kwargs)
    manifest = {
        "command": "normpot study study.toml --out again",
        "text": loaded.text,
        "defaults": loaded.world.config().as_dict(),
        "extended": False,
        "versions": [{"normpot": "0"}],
    }
    return json.loads(json.dumps([analysis.analyse(loaded, records, failures), manifest]))
