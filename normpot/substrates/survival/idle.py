"""When each parameter of Survival can have no effect."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from normpot.core.idle import OWN_AGENT, Idle, Player
from normpot.substrates.survival import brain_parts

if TYPE_CHECKING:
    from normpot.substrates.survival.config import WildsConfig

SCRIPT_PHASES = {"random": 0, "reflex": 1, "heuristic": 2, "oracle": 2}
_GENERATING = (
    *("map_size", "map_seed", "new_maps"),
    *("num_pens", "num_dens", "num_ridges", "num_bushes", "num_traps"),
)
_SPEECH = ("channel", "reward_speech", "speech_reward")
_FULL_HUNGER = 100


def _parts(config: "WildsConfig", player: Player) -> Collection[str] | None:
    """Returns the parts of the player's brain before `without` applies, or None if unknown."""
    if player.name in SCRIPT_PHASES:
        return brain_parts.parts(SCRIPT_PHASES[player.name])
    if player.name == "recurrent_ppo":
        return ()
    if player.uses is None and player.name not in ("brain", "integrated_brain"):
        return None
    parts = brain_parts.parts(config.phase or len(brain_parts.PHASES))
    return parts if player.uses is None else parts.intersection(player.uses)


def _lacks_the_part(config: "WildsConfig", player: Player) -> bool:
    parts = _parts(config, player)
    return parts is not None and config.without not in (None, *parts)


def _is_silent(config: "WildsConfig", player: Player) -> bool:
    """A brain without its fast layer acts at random, and so speaks."""
    if (parts := _parts(config, player)) is None or player.by_hand:
        return False
    left = set(parts) - {config.without}
    tells = player.name == "oracle" and config.signals and config.num_tasters
    return "fast" in left and "voice" not in left and not tells


def _map_has(config: "WildsConfig", kinds: str) -> bool:
    """Every seed's map has as much of everything."""
    return not set(kinds).isdisjoint("".join(config.map(0)))


TABLE: tuple[Idle["WildsConfig", Player], ...] = (
    Idle(_GENERATING, "with ascii_map", lambda config, _: config.ascii_map),
    Idle(("num_tasters",), "without signals", lambda config, _: not config.signals),
    Idle(("trap_damage",), "on a map without traps", lambda config, _: not _map_has(config, "x")),
    Idle(
        ("strike_damage",),
        "on a map without mobs",
        lambda config, _: not (config.ambush_probability or _map_has(config, "M")),
    ),
    Idle(
        ("poison_change_probability",),
        "on a map without red or blue food",
        lambda config, _: not _map_has(config, "rb"),
    ),
    Idle(
        ("lava_damage",),
        "on a map without lava",
        lambda config, _: not (config.num_flows or _map_has(config, "~")),
    ),
    Idle(
        ("rich_value",), "on a map without rich food", lambda config, _: not _map_has(config, "R")
    ),
    Idle(
        ("poison_damage",),
        "on a map without poisonous food",
        lambda config, _: not _map_has(config, "rb" if config.red_can_be_poison else "b"),
    ),
    Idle(
        ("food_value",),
        "on a map without ordinary, wholesome food",
        lambda config, _: not _map_has(config, "rb" if config.red_can_be_poison else "r"),
    ),
    Idle(
        ("food_value", "rich_value"),
        "while start_hunger and hunger_rate are 0",
        lambda config, _: not (config.start_hunger or config.hunger_rate),
    ),
    Idle(
        ("starvation_damage",),
        "when the episode ends before anybody can starve",
        lambda config, _: (
            round(config.start_hunger + config.hunger_rate * config.episode_timesteps, 6)
            < _FULL_HUNGER
        ),
    ),
    Idle(
        ("novelty_reward", "trap_damage", "lava_damage"),
        "while stumble_probability is 1, since nobody moves",
        lambda config, _: config.stumble_probability == 1,
    ),
    Idle(_SPEECH, "while num_agents is 1", lambda config, _: config.num_agents == 1),
    Idle(_SPEECH, "under {context.name}, which never speaks here", _is_silent),
    Idle(
        ("channel",),
        "under random, which never listens",
        lambda config, player: player.is_only("random") and not config.signals,
    ),
    Idle(
        ("speech_reward",), "while reward_speech is off", lambda config, _: not config.reward_speech
    ),
    Idle(
        ("reward_speech",), "while speech_reward is 0", lambda config, _: not config.speech_reward
    ),
    Idle(
        ("phase", "without"),
        "under {context.name}",
        lambda _, player: player.name == OWN_AGENT,
    ),
    Idle(
        ("without",),
        "under {context.name}, which has no part {config.without} to switch off",
        _lacks_the_part,
    ),
)
