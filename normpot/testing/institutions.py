"""Checks a user's institution as a study would before it trains."""

from typing import Any

from normpot.core import governance, plugins
from normpot.core.experiment import Experiment
from normpot.core.institution import Institution
from normpot.core.registry import get_world
from normpot.evaluation import episodes, policies, purity
from normpot.evaluation.engines import choose_engine

_FRAMES = 300


def check_institution(
    institution: str | Institution | type[Institution] | list[Any],
    world: str = "commons_harvest__open",
    **config: Any,
) -> None:
    """Checks an institution as a study would, and raises `InputError` at its first fault.

    It looks for a missing fact, a wrong shape, an impure method and a clash of names, and for NaN
    in an episode of the world's default script.

    Args:
      institution: a name, a class, an object, or a list of them that apply together.
      world: the name of the world to try it in.
      **config: that world's parameters.
    """
    record = get_world(world)
    parameters = record.config.of(
        {"episode_timesteps": _FRAMES, governance.KEY: institution} | config
    )
    engine = choose_engine(record, parameters, None, "jax")
    with plugins.blaming():
        purity.check(Experiment(record.name, parameters), engine)
        script = policies.script(record.name, parameters, record.players.default_script)
        for recorder, _ in episodes.recorded(record, parameters, script, 0, 1, engine):
            recorder.result()
