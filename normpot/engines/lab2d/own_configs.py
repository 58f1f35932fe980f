"""A Melting Pot config of a user's, edited or their own, in the place of a substrate's name."""

import hashlib
from typing import Any, Self

from etils import epy

from normpot.core.errors import InputError
from normpot.engines.lab2d import meltingpot_import

with epy.lazy_imports():
    import cloudpickle

_NEEDED = (
    "lab2d_settings_builder",
    "action_set",
    "individual_observation_names",
    "global_observation_names",
    "valid_roles",
    "default_player_roles",
)


def is_config(value: object) -> bool:
    return type(value).__module__.startswith("ml_collections") or hasattr(value, _NEEDED[0])


class OwnSubstrate(str):
    """A name that carries its config as it was when it was given, also to another process.

    The config is in memory only. No file that normpot stores holds one.
    """

    _frozen: bytes

    @classmethod
    def of(cls, config: Any) -> Self:
        if missing := [key for key in _NEEDED if key not in config]:
            raise InputError(f"the config has no {missing[0]}; start from normpot.get_config(NAME)")
        if "world" in config:
            raise InputError(f"this config is normpot's own; give its name, {config['world']}")
        frozen = cloudpickle.dumps(config)
        name = cls(f"own_config_{hashlib.sha256(frozen).hexdigest()[:12]}")
        name._frozen = frozen
        return name

    def config(self) -> Any:
        meltingpot_import.load("meltingpot")  # Or else loading the config would import TensorFlow.
        return cloudpickle.loads(self._frozen)
