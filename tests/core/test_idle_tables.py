"""Every parameter is thought about, and what the tables call idle changes nothing in play."""

import contextlib

import numpy as np
import pytest

import normpot
from normpot.agents import training
from normpot.core import idle
from normpot.core.agents import Training
from normpot.core.registry import get_agent, get_world
from normpot.studies.settings import Cell, RunSettings

# These can act whatever the others are. A new parameter goes here, or into its class's IDLE.
ALWAYS_ACTIVE = {
    "HarvestConfig": """episode_timesteps normative_gate resample_permitted_color num_players
        ego_index ascii_map""",
    "CommonsConfig": """episode_timesteps grid_size num_agents resource_per_tile cluster_count
        cluster_radius""",
    "ColonyConfig": """episode_timesteps harsh num_engineers num_medics num_scavengers
        num_commanders num_parasites max_colony_size enable_retirement energy_model health_loss
        refill_rate storm_probability oxygen_generator_break_probability trade_range
        trade_cooldown trade_reward trade_noise""",
    "WildsConfig": """episode_timesteps num_agents ascii_map num_flows regrowth start_hunger
        hunger_rate healing_rate stumble_probability hearing_radius survival_reward food_reward
        damage_cost signals ambush_probability""",
    "PPOConfig": "num_worlds rollout_length learning_rate hidden_size",
    "GridTrustConfig": "episodes epsilon",
    "LifeConfig": "",
    "BrainConfig": """reflective_interval save_interval voice_share credit_ticks learning_rate
        hidden_size""",
}
ALWAYS_ACTIVE["IntegratedConfig"] = ALWAYS_ACTIVE["BrainConfig"].replace("credit_ticks", "")
WORLDS = [
    get_world(name) for name in ("normative_harvest", "grid_trust", "mars_colony", "survival")
]
CLASSES = {world.config for world in WORLDS}
CLASSES |= {get_agent(world, name).config for world in WORLDS for name in world.agents}


@pytest.mark.parametrize("kind", sorted(CLASSES, key=repr), ids=lambda kind: kind.__name__)
def test_every_parameter_is_in_a_table_or_declared_always_active(kind):
    in_table = {name for row in kind.IDLE for name in row.names}
    active = ALWAYS_ACTIVE[kind.__name__].split()
    assert sorted([*in_table, *active]) == sorted(kind.names())


def test_every_run_setting_has_been_thought_about():
    """The first six are idle in some arms; see test_idle_warnings.py."""
    thought_about = """agent policy steps training_engine curve_points curve_episodes
        seeds first_seed evaluation_engine evaluation_episodes continue_from"""
    assert sorted(RunSettings.names()) == sorted(thought_about.split())


def own_agent(observation):
    return 1


# For each world: a small and busy setting, and a value for each parameter that differs from it.
BUSY = {
    "normative_harvest": {
        **{"num_players": 4, "ascii_map": "PP1P2\nP3PP1\n2PP3P\nPP1PP", "episode_timesteps": 60},
        **{"startup_grey_grace": 3, "immunity_cooldown": 5},
    },
    "grid_trust": {"grid_size": 4, "cluster_count": 1, "episode_timesteps": 60},
    "mars_colony": {
        **{f"num_{role}s": 2 for role in ("engineer", "medic", "scavenger", "commander")},
        **{"num_parasites": 2, "max_colony_size": 11, "episode_timesteps": 150, "harsh": True},
        **{"oxygen_rate": 0.03, "storm_probability": 0.1, "retirement_age": 120},
    },
    "survival": {
        **{"ascii_map": "r.b.R x.~.r .M.b. r.x.. b..r.", "num_flows": 0, "num_agents": 2},
        **{"episode_timesteps": 40, "hunger_rate": 3},
    },
}
OTHER = {
    "normative_harvest": {
        **{"alpha_value": 2, "alpha_in_reward": False, "beta_value": 2, "c_value": 2},
        **{"mis_zap_cost_beta_enabled": False, "sanction_cost_c_enabled": False},
        **{"sanction_penalty": 3, "immunity_cooldown": 30, "enforcement": 0.3},
        **{"startup_grey_grace": 20, "permitted_color_index": 3, "rule_change_interval": 60},
        **{"signal_reliability": 0, "altar_coords": (1, 1), "num_focal": 2},
        "enable_treatment_condition": True,
        **{"excluded_color_index": 2, "observe_permitted_color": False},
    },
    "grid_trust": {
        **{"num_resource_tiles": 3, "window_size": 1, "harvest_threshold": 0, "regrowth": 0.5},
        **{"cooldown_steps": 3, "rich_observation": True},
    },
    "mars_colony": {
        **dict.fromkeys(("move_energy", "rest_energy", "work_energy", "trade_energy"), 2),
        **dict.fromkeys(("repair_energy", "heal_energy", "mine_energy", "job_energy"), 50),
        **dict.fromkeys(("wasteland_oxygen_factor", "storm_oxygen_factor", "storm_energy"), 9),
        **dict.fromkeys(("theft_penalty", "theft_energy", "one_sided_penalty", "heal_rate"), 1.5),
        **dict.fromkeys(("storm_duration", "repair_cycles", "mining_cycles", "mining_yield"), 3),
        **dict.fromkeys(("alpha", "epsilon", "mission_probability", "parasite_honesty"), 0.9),
        **dict.fromkeys(("repair_in_trades", "enable_supply_shuttle", "enable_death"), False),
        **{"oxygen_model": "zone", "oxygen_rate": 1, "parasite_disguise": "medic", "patience": 2},
        **{"shuttle_interval": 40, "retirement_age": 30, "staggered_ages": False},
        "parasite_lying": 1,
    },
    "survival": {
        **dict.fromkeys(("num_pens", "num_dens", "num_ridges", "num_bushes", "num_traps"), 1),
        **dict.fromkeys(("trap_damage", "strike_damage", "lava_damage", "poison_damage"), 60),
        **dict.fromkeys(("rich_value", "food_value", "starvation_damage"), 7),
        **{"map_size": 15, "map_seed": 4, "num_tasters": 2, "novelty_reward": 1, "phase": 3},
        **{"channel": "muted", "reward_speech": False, "speech_reward": 1, "without": "planner"},
        **{"new_maps": True, "poison_change_probability": 0.5},
    },
}
# A world, a policy, and settings that make a row of its table hold.
SITUATIONS = [
    *(
        ("normative_harvest", policy, settings)
        for policy, settings in [
            ("random", {"normative_gate": False}),
            ("random", {"num_players": 1, "resample_permitted_color": True}),
            ("random", {"num_focal": 4, "alpha_in_reward": False, "beta_value": 0, "c_value": 0}),
            ("random", {"alpha_value": 0, "mis_zap_cost_beta_enabled": False, "enforcement": 0}),
            ("random", {"sanction_cost_c_enabled": False, "enable_treatment_condition": True}),
            ("follower", {"enable_treatment_condition": True}),
            ("random", {"enable_treatment_condition": True, "observe_permitted_color": False}),
            ("resident", {"ego_index": None}),
        ]
    ),
    *(
        ("grid_trust", policy, settings)
        for policy, settings in [
            ("noop", {}),
            ("sustainable", {}),
            ("random", {"resource_per_tile": 2}),
            ("random", {"harvest_threshold": 0}),
            ("random", {"num_agents": 2, "window_size": 1, "regrowth": 0.5}),
        ]
    ),
    *(
        ("mars_colony", policy, settings)
        for policy, settings in [
            ("learning", {"oxygen_rate": 0, "storm_probability": 0, "enable_retirement": False}),
            ("learning", {"oxygen_model": "generator", "oxygen_generator_break_probability": 0}),
            ("learning", {"energy_model": "per_action", "num_engineers": 0, "num_medics": 0}),
            ("learning", {"energy_model": "per_action", "num_scavengers": 0, "num_parasites": 0}),
            ("learning", {"energy_model": "action", "parasite_honesty": 1, "health_loss": 0}),
            ("no_learning", {"mission_probability": 0, "enable_supply_shuttle": False}),
            ("random", {"enable_death": False, "enable_retirement": False}),
            ("a checkpoint", {}),
        ]
    ),
    *(
        ("survival", policy, settings)
        for policy, settings in [
            ("heuristic", {"ascii_map": "rr.r r..r .r.. r.r.", "hunger_rate": 1}),
            ("heuristic", {"ascii_map": "bb.b b..b .bR. b.b."}),
            ("heuristic", {"ascii_map": "RR.R R..R .R.. R.R."}),
            ("oracle", {"start_hunger": 0, "hunger_rate": 0}),
            ("random", {"stumble_probability": 1, "reward_speech": False}),
            ("random", {"num_agents": 1}),
            ("reflex", {"speech_reward": 0}),
            ("an agent of your own", {}),
        ]
    ),
]


def rows_that_hold(world, policy, settings):
    """Yields each row of the table that holds, with the changes that it says do nothing."""
    kind, player = get_world(world).config, idle.Player(policy)
    for row in kind.IDLE:
        changes = {name: OTHER[world][name] for name in row.names}
        with contextlib.suppress(normpot.InputError):
            if row.holds(kind.of(BUSY[world] | settings | changes), player):
                yield row, changes


def test_the_situations_cover_every_row_of_every_world():
    covered = {row for situation in SITUATIONS for row, _ in rows_that_hold(*situation)}
    assert [row.reason for world in WORLDS for row in world.config.IDLE if row not in covered] == []


@pytest.mark.slow
@pytest.mark.parametrize(("world", "policy", "settings"), SITUATIONS)
def test_an_idle_parameter_changes_no_metric(world, policy, settings, tmp_path, normpot_cli):
    rows, settings = list(rows_that_hold(world, policy, settings)), BUSY[world] | settings
    if policy == idle.CHECKPOINT:
        words = (f"--set={name}={value}" for name, value in settings.items())
        assert normpot_cli("train", world, "--out", tmp_path, *words)[0] == 0
    player = {idle.CHECKPOINT: tmp_path, idle.OWN_AGENT: own_agent}.get(policy, policy)
    before = normpot.evaluate(world, player, 1, **settings).metrics
    for row, changes in rows:
        after = normpot.evaluate(world, player, 1, **settings | changes)
        changed = [name for name in before if before[name] != after.metrics[name]]
        assert [name for name in changed if not name.startswith(row.except_to)] == [], row.reason
        for name in changes:
            assert any(line.startswith(f"{name} does nothing") for line in after.cautions)


TINY_GRID = {"grid_size": 4, "cluster_count": 1, "num_agents": 1, "episode_timesteps": 10}
TINY_PPO = TINY_GRID | {"agent": "ppo", "steps": 40, "num_worlds": 2, "hidden_size": 4}
TINY_BRAIN = BUSY["survival"] | {"agent": "brain", "steps": 60, "curve_points": 1, "hidden_size": 4}
OTHER_LEARNING = {
    **dict.fromkeys(("discount", "gae_lambda", "clip_epsilon", "entropy_cost", "gamma"), 0.05),
    **dict.fromkeys(("barrier_cost", "value_cost", "max_gradient_norm", "lr", "death_cost"), 3),
    **dict.fromkeys(("epochs", "minibatches", "log_interval", "long_term_capacity"), 1),
    **{"shared_weights": True, "max_steps": 3, "planning_interval": 2, "planner_threshold": 900},
    **{"reflex_threshold": 1, "bootstrap": False, "confidence": 0, "voice_interval": 2},
    **{"forgetting": 0.5, "credit_ticks": 2},
}
TRAININGS = [
    ("grid_trust", TINY_PPO | {"learning_rate": 0}),
    ("grid_trust", TINY_PPO | {"discount": 0, "rollout_length": 1, "epochs": 1, "minibatches": 1}),
    ("grid_trust", TINY_GRID | {"agent": "trust", "episodes": 9, "lr": 0}),
    ("grid_trust", TINY_GRID | {"agent": "trust", "episodes": 9, "epsilon": 1}),
    ("grid_trust", TINY_GRID | {"agent": "always_brake", "episodes": 9}),
    ("mars_colony", BUSY["mars_colony"]),
    ("survival", TINY_BRAIN | {"without": "planner", "learning_rate": 0, "discount": 0}),
    ("survival", TINY_BRAIN | {"without": "reflex"}),
    ("survival", TINY_BRAIN | {"without": "long_term"}),
    ("survival", TINY_BRAIN | {"agent": "integrated_brain", "without": "short_term"}),
    ("survival", TINY_BRAIN | {"agent": "integrated_brain", "without": "reflective"}),
    ("survival", TINY_BRAIN | {"agent": "integrated_brain", "without": "voice", "num_agents": 1}),
]


def learner_rows(world, values):
    recipe = Cell.of("", get_world(world), values).recipe
    context = Training(recipe.config, values, in_study=True, agent=recipe.agent)
    return [row for row in recipe.learner.IDLE if row.holds(recipe.learner, context)]


def test_the_trainings_cover_every_row_of_every_learner():
    covered = {row for one in TRAININGS for row in learner_rows(*one)}
    learners = CLASSES - {world.config for world in WORLDS}
    assert [row.reason for kind in learners for row in kind.IDLE if row not in covered] == []


def trained(world, values):
    """Returns the policy's arrays or, for a learner that is scored as it learns, its episodes."""
    recipe = Cell.of("", get_world(world), values).recipe
    with contextlib.closing(training.make_learner([(recipe, 0)])) as learner:
        while learner.steps < recipe.steps:
            learner.step()
        if recipe.learns_online:
            point = learner.curve_point()
            return {name: point[name] for name in ("harvest", "destroyed", "remaining")}
        return learner.policy().stored()[1]


@pytest.mark.slow
@pytest.mark.parametrize(("world", "values"), TRAININGS)
def test_an_idle_setting_changes_no_training(world, values):
    names = {name for row in learner_rows(world, values) for name in row.names}
    changes = {name: OTHER_LEARNING[name] for name in names}
    np.testing.assert_equal(trained(world, values | changes), trained(world, values))
