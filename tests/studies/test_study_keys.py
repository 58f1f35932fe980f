"""A run's key survives new options, notices changed behaviour, and stays as it was released."""

import dataclasses
import json
import pathlib

import pytest

from normpot.agents.config import PPOConfig
from normpot.core.key_baseline import BASELINE, listed_classes
from normpot.core.parameters import parameter
from normpot.core.registry import WORLDS, get_agent
from normpot.studies import study
from normpot.studies.design.settings import Cell
from normpot.training.experiments import make_experiment

RELEASED = json.loads((pathlib.Path(__file__).parents[1] / "stored" / "keys-1.json").read_text())
OURS = ("normative_harvest", "grid_trust", "mars_colony", "survival")
OURS += ("commons_harvest__open", "clean_up", "coins")
MUSHROOMS = "externality_mushrooms__dense"
PAIRS = [(world, agent) for world in OURS for agent in WORLDS[world].agents]


def experiment_of(world, agent):
    return make_experiment(world, {"agent": agent})


def extended(settings, name, kind, default, high):
    """The same settings in a later release, whose class has this field and default."""
    field = (name, kind, parameter(default, "", 0, high))
    later = dataclasses.make_dataclass("Later", [field], bases=(type(settings),), frozen=True)
    return later(**{key: value for key, value in settings.as_dict().items() if key != name})


@pytest.mark.parametrize("preset", RELEASED)
def test_released_presets_keep_their_keys_but_for_revisions(preset, monkeypatch):
    monkeypatch.setitem(BASELINE, "revisions", {})
    cells = study.load(preset).cells
    assert {name: cell.experiment.key for name, cell in cells.items()} == RELEASED[preset]


@pytest.mark.parametrize(
    ("world", "settings", "is_revised"),
    [
        ("normative_harvest", {"resample_permitted_color": True}, False),
        ("normative_harvest", {"rule_change_interval": 100}, True),
        ("commons_harvest__open", {"episode_timesteps": 1000}, False),
        (MUSHROOMS, {"episode_timesteps": 9, "policy": "greedy"}, False),
        (MUSHROOMS, {"episode_timesteps": 9, "policy": "cooperative"}, True),
        (MUSHROOMS, {"episode_timesteps": 9, "num_focal": 1, "background": "cooperative"}, True),
        ("commons_harvest__open", {"episode_timesteps": 1000, "agent": "pqn"}, True),
        ("commons_harvest__open", {"episode_timesteps": 1000, "institutions": "fine"}, True),
        ("grid_trust", {"institutions": "fine", "fine.rule": "nothing"}, False),
        ("grid_trust", {"institutions": "inequity_aversion", "policy": "noop"}, True),
        ("commons_harvest__open", {}, True),
        ("grid_trust", {"institutions": "fine", "fine.rule": "nothing", "fine.detection": 0}, True),
        (
            "commons_harvest__open",
            {"episode_timesteps": 9, "institutions": "fine,fine", "fine_2.detection": 0},
            True,
        ),
    ],
)
def test_a_revision_reaches_only_the_runs_that_differ(world, settings, is_revised, monkeypatch):
    today = make_experiment(world, settings).key
    monkeypatch.setitem(BASELINE, "revisions", {})
    assert (make_experiment(world, settings).key != today) == is_revised


@pytest.mark.parametrize(("world", "agent"), PAIRS)
@pytest.mark.parametrize("part", ["config", "learner"])
def test_a_new_option_changes_a_key_only_when_it_is_used(world, agent, part):
    experiment = experiment_of(world, agent)
    later = extended(getattr(experiment, part), "novelty", float, 0.0, 1)
    assert dataclasses.replace(experiment, **{part: later}).key == experiment.key
    used = dataclasses.replace(later, novelty=0.5)
    assert dataclasses.replace(experiment, **{part: used}).key != experiment.key


@pytest.mark.parametrize("world", OURS)
def test_a_changed_default_changes_the_key_and_the_old_value_keeps_it(world):
    experiment = experiment_of(world, WORLDS[world].agents[0])
    later = extended(experiment.config, "episode_timesteps", int, 77, 10**6)
    assert later.changes() == {}
    assert dataclasses.replace(experiment, config=later).key != experiment.key
    pinned = dataclasses.replace(later, episode_timesteps=experiment.config.episode_timesteps)
    assert dataclasses.replace(experiment, config=pinned).key == experiment.key


def test_a_new_option_whose_default_is_new_behaviour_changes_the_key(monkeypatch):
    experiment = experiment_of("normative_harvest", "ppo")
    before = experiment.key
    monkeypatch.setitem(BASELINE["learners"]["PPOConfig"], "novelty", 0.0)
    later = extended(PPOConfig(), "novelty", float, 0.5, 1)
    assert dataclasses.replace(experiment, learner=later).key != before


@pytest.mark.parametrize("name", ["normative_harvest", "PPOConfig"])
def test_a_revision_changes_only_the_keys_that_it_concerns(monkeypatch, name):
    pairs = ("normative_harvest", "ppo"), ("grid_trust", "trust")
    before = [experiment_of(*pair).key for pair in pairs]
    monkeypatch.setitem(BASELINE["revisions"], name, 2)
    same = [experiment_of(*pair).key == key for pair, key in zip(pairs, before, strict=True)]
    assert same == [False, True]


def test_a_revision_of_an_institution_changes_only_the_keys_of_runs_under_it(monkeypatch):
    def found():
        world = WORLDS["commons_harvest__open"]
        cells = (Cell.of("", world, {"institutions": [one]}) for one in ("tax", "fine"))
        return [cell.experiment.key for cell in cells]

    before = found()
    monkeypatch.setitem(BASELINE["revisions"], "tax", 2)
    assert [old == new for old, new in zip(before, found(), strict=True)] == [False, True]


@pytest.mark.parametrize(("world", "agent"), PAIRS)
def test_every_setting_is_in_the_baseline(world, agent):
    """Otherwise a later change of its default would go unnoticed."""
    learner = get_agent(WORLDS[world], agent).config
    listed, *_ = listed_classes(learner(), "learners")
    assert set(learner.names()) == set(BASELINE["learners"][listed.__name__])
    assert set(WORLDS[world].config.names()) == set(BASELINE["worlds"][world])
