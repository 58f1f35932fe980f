"""Institutions for Melting Pot, and what they do to learning agents."""

import importlib
from typing import TYPE_CHECKING

from normpot import worlds as worlds  # Importing them registers them.
from normpot.core import data_files as _data_files  # noqa: F401 (It must see a plug-in's first read.)
from normpot.core import lazy as _lazy
from normpot.core import registry as _registry
from normpot.core.agents import LearnerConfig
from normpot.core.config import WorldConfig
from normpot.core.environment import Transition
from normpot.core.errors import InputError, PluginError, SettingWarning
from normpot.core.facts import Fact
from normpot.core.institution import Effects, Institution, Rule, Spec, View
from normpot.core.measures import Layout, Measures, Metric
from normpot.core.parameters import Parameters, parameter
from normpot.core.plugins import load as load_plugin
from normpot.core.version import VERSION as __version__
from normpot.core.world import JaxRules, Players, Rules, World
from normpot.engines.lab2d.configs import build_from_config, get_config
from normpot.evaluation import evaluate, trace
from normpot.evaluation.registration import metric, register, rule
from normpot.interop import gymnasium_ids as _gymnasium_ids
from normpot.interop.builders import build, build_jax, build_scenario, load_actor
from normpot.metrics.events import around

if TYPE_CHECKING:
    from normpot.agents.algorithm import Algorithm, Decision, Memory, Trajectory
    from normpot.agents.base import Learner
    from normpot.agents.jax_policy import JaxPolicy
    from normpot.agents.trust.config import GridTrustConfig as GridTrustConfig
    from normpot.agents.trust.linear import GridTrustAgent as GridTrustAgent
    from normpot.api import audit, design, load_study, plan_study, run_study
    from normpot.core.registry import WORLDS
    from normpot.engines.lab2d.own_levels import lua_rules
    from normpot.engines.pure.environment import JaxEnvironment
    from normpot.institutions.library import Enforcement
    from normpot.interop.gymnasium_env import gymnasium_env as gymnasium_env
    from normpot.interop.pettingzoo_env import pettingzoo_env as pettingzoo_env
    from normpot.interop.policies import load_policy as load_policy
    from normpot.interop.single_agent import single_agent_env as single_agent_env
    from normpot.studies.statistics.verdicts import compare
    from normpot.substrates.grid_trust.array_env import GridTrustEnv as GridTrustEnv
    from normpot.training.run import Run
    from normpot.training.single_run import make_learner, train

__all__ = [
    "WORLDS",
    "Algorithm",
    "Decision",
    "Effects",
    "Enforcement",
    "Fact",
    "InputError",
    "Institution",
    "JaxEnvironment",
    "JaxPolicy",
    "JaxRules",
    "Layout",
    "Learner",
    "LearnerConfig",
    "Measures",
    "Memory",
    "Metric",
    "Parameters",
    "Players",
    "PluginError",
    "Rule",
    "Rules",
    "Run",
    "SettingWarning",
    "Spec",
    "Trajectory",
    "Transition",
    "View",
    "World",
    "WorldConfig",
    "__version__",
    "around",
    "audit",
    "build",
    "build_from_config",
    "build_jax",
    "build_scenario",
    "compare",
    "design",
    "evaluate",
    "get_config",
    "load_actor",
    "load_plugin",
    "load_study",
    "lua_rules",
    "make_learner",
    "metric",
    "parameter",
    "plan_study",
    "register",
    "rule",
    "run_study",
    "trace",
    "train",
]
# By their modules, which are slow to import or need an extra.
_ON_FIRST_USE = {
    **dict.fromkeys(("Algorithm", "Decision", "Memory", "Trajectory"), "agents.algorithm"),
    "Enforcement": "institutions.library",
    "GridTrustAgent": "agents.trust.linear",
    "GridTrustConfig": "agents.trust.config",
    "GridTrustEnv": "substrates.grid_trust.array_env",
    "JaxEnvironment": "engines.pure.environment",
    "JaxPolicy": "agents.jax_policy",
    "Learner": "agents.base",
    "Run": "training.run",
    "compare": "studies.statistics.verdicts",
    "gymnasium_env": "interop.gymnasium_env",
    "load_policy": "interop.policies",
    "lua_rules": "engines.lab2d.own_levels",
    "pettingzoo_env": "interop.pettingzoo_env",
    **dict.fromkeys(("audit", "design", "load_study", "plan_study", "run_study"), "api"),
    "single_agent_env": "interop.single_agent",
    **dict.fromkeys(("make_learner", "train"), "training.single_run"),
}

_gymnasium_ids.register_with_gymnasium()


def __dir__() -> list[str]:
    return sorted([*globals(), *_ON_FIRST_USE, "WORLDS"])


def __getattr__(name: str) -> object:
    if name == "WORLDS":
        _registry.world_names()  # Installed plug-ins are loaded when a world is first looked for.
        return _registry.WORLDS
    if name not in _ON_FIRST_USE:
        return _lazy.submodule(__name__, name)
    return getattr(importlib.import_module(f"normpot.{_ON_FIRST_USE[name]}"), name)
