"""The three ways to build Normative Harvest, and the task that learners train on."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from normpot.errors import InputError, unknown
from normpot.substrates import builder, door
from normpot.substrates.normative_harvest import WORLD, prefabs
from normpot.substrates.normative_harvest.config import ADVICE, HarvestConfig

if TYPE_CHECKING:
    from normpot.jax_engine.environment import HarvestTask, JaxHarvest

_SIGNAL = "PERMITTED_COLOR"
_FROM_JAX = ("SYMBOLIC", *(ADVICE + name for name in WORLD.policies))


def _chosen(
    config: HarvestConfig, wanted: Collection[str] | None, offered: tuple[str, ...]
) -> tuple[str, ...]:
    """Returns the observations to make: those `wanted`, or else those `offered` unasked."""
    if config.enable_treatment_condition:
        offered += (_SIGNAL,)
    if wanted is None:
        return offered
    names = (wanted,) if isinstance(wanted, str) else tuple(wanted)
    for name in names:
        if name == _SIGNAL and name not in offered:
            raise InputError(f"{_SIGNAL} exists only with enable_treatment_condition=true")
        if name not in (*offered, *_FROM_JAX):
            raise unknown("observation", name, dict.fromkeys((*offered, *_FROM_JAX)))
    return names


def substrate(config: HarvestConfig, seed: int, observations: Collection[str] | None) -> Any:
    names = _chosen(config, observations, ("RGB", "READY_TO_SHOOT", "WORLD.RGB"))
    if not set(names) & set(_FROM_JAX):
        return builder.substrate(prefabs.level(config, seed), names)
    door.require()
    from normpot.substrates.normative_harvest.scenario import HarvestScenario

    return builder.as_substrate(HarvestScenario(config.without_residents(()), seed, names))


def scenario(
    config: HarvestConfig, seed: int, observations: Collection[str] | None, **options: Any
) -> Any:
    names = _chosen(config, observations, ("RGB", "SYMBOLIC", "READY_TO_SHOOT"))
    door.require()
    from normpot.substrates.normative_harvest.scenario import HarvestScenario

    return HarvestScenario(config, seed, names, **options)


def _checked_view(view: str) -> str:
    if view not in ("SYMBOLIC", "RGB"):
        raise unknown("view", view, ("SYMBOLIC", "RGB"))
    if view == "RGB":
        door.require()
    return view


def jax_environment(config: HarvestConfig, view: str) -> "JaxHarvest":
    from normpot.jax_engine.environment import JaxHarvest

    return JaxHarvest(config, _checked_view(view))


def task(config: HarvestConfig, view: str) -> "HarvestTask":
    from normpot.jax_engine.environment import HarvestTask

    return HarvestTask.of(config, _checked_view(view))
