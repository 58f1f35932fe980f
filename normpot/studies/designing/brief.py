"""Turns what a user asks of a design into its two studies: the search, and the confirmation."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from normpot.core import catalogue, governance
from normpot.core.errors import InputError, within
from normpot.core.institution import Institution
from normpot.core.parameters import Field, flattened
from normpot.core.registry import get_world
from normpot.core.world import MAXIMIZE
from normpot.institutions.library import Enforcement, Planner
from normpot.studies import study as study_file
from normpot.studies.design import directions, expansion, ranges, tuning
from normpot.studies.design.budgets import BudgetSettings
from normpot.studies.study import Study
from normpot.training import experiments

DESIGNED, NONE, COMMON = "designed", "no institution", "common reward"
CONSTANT = "best constant"  # A planner's rival.
STEPS = 500_000
_WIDTH = 8  # A number is searched from its default over this to its default times this.
_WIDEST = 1e6


def _bounds(given: Institution, field: Field) -> tuple[float, float]:
    """A list of values for another institution's number, as in a vote, has that one's bounds."""
    for key, values in given.settable().items():
        if values is getattr(given, field.name, None) and (target := governance.field_of(key)):
            return target.bounds
    return field.bounds


def _usual_ranges(given: Institution) -> dict[str, dict[str, Any]]:
    """Returns a range for each of its lists or tables, or else for each of its own numbers."""
    kind = type(given)
    common = (Enforcement if issubclass(kind, Enforcement) else Institution).names()
    left_out = {*common, *kind.STATIC, *given.idle_parameters()}
    own = [field for field in kind.fields() if field.name not in left_out]
    found: dict[str, dict[str, Any]] = {}
    for field in [one for one in own if one.has_entries] or own:
        low, high = _bounds(given, field)
        is_wide, low, high = high - low >= _WIDEST / 2, max(low, -_WIDEST), min(high, _WIDEST)
        if field.has_entries and is_wide and kind.spreads is Institution.spreads:
            defaults = field.default.values() if field.is_table else field.default
            reach = _WIDTH * (max(map(abs, defaults), default=0) or 1)
            low, high = max(low, -reach), min(high, reach)
        if field.has_entries or (field.kind is float and not is_wide):
            found[field.name] = {"low": low, "high": high}
        elif field.kind in (int, float) and field.default > 0:
            ends = max(field.default / _WIDTH, low), min(field.default * _WIDTH, high)
            whole = (max(round(end), 1) for end in ends) if field.kind is int else ends
            found[field.name] = dict(zip(("low", "high"), whole, strict=True)) | {"log": True}
    return found


def _for_toml(value: Any) -> Any:
    return "none" if value is None else value.tolist() if hasattr(value, "tolist") else value


@dataclasses.dataclass(frozen=True)
class Brief:
    """What is to be designed.

    Attributes:
      kept: the names of the institutions that every arm has.
      settings: the world's, the learner's and the institutions', by their dotted keys. Those of the
        designed institution may be ranges.
      guide: the metric that ranks the search's candidates, if that is not the objective.
    """

    world: str
    institution: str
    objective: str
    steps: int
    kept: tuple[str, ...]
    settings: Mapping[str, Any]
    guide: str | None = None

    @classmethod
    def of(
        cls,
        world: str,
        institution: object,
        objective: str,
        steps: int | None,
        config: Mapping[str, Any],
        guide: str | None = None,
    ) -> "Brief":
        """Takes the arguments of `normpot.design`."""
        settings = experiments.dotted(config)
        kept = settings.pop(governance.KEY, ())
        (name,) = (own := experiments.dotted({governance.KEY: [institution]})).pop(governance.KEY)
        label = governance.labels([*kept, name])[-1]
        changed = institution.changes() if isinstance(institution, Institution) else {}
        own = {f"{label}.{key}": value for key, value in changed.items()}
        steps = STEPS if steps is None else steps
        return cls(get_world(world).name, name, objective, steps, kept, own | settings, guide)

    @property
    def label(self) -> str:
        """The designed institution's name among the others."""
        return governance.labels([*self.kept, self.institution])[-1]

    def _as_given(self) -> Institution:
        """Returns the designed institution with its fixed settings, apart from its tables."""
        kind, prefix = catalogue.institution(self.institution), f"{self.label}."
        own = {k.removeprefix(prefix): v for k, v in self.settings.items() if k.startswith(prefix)}
        names = (field.name for field in kind.fields() if not field.is_table)
        with within(self.label):
            return kind.of({name: own[name] for name in names if name in own})

    def _document(
        self, designed: Mapping[str, Any], shared: Mapping[str, Any], with_rival: bool = False
    ) -> dict[str, Any]:
        """A planner brings along the institutions that it sets, and may get a rival."""
        planner = given if isinstance(given := self._as_given(), Planner) else None
        needed = dict.fromkeys(key.partition(".")[0] for key in planner.sets) if planner else {}
        brought = (name for name in needed if name not in governance.labels(self.kept))
        names = [*self.kept, *brought, self.institution]
        arms = {
            DESIGNED: {governance.KEY: names, **designed},
            NONE: {governance.KEY: list(self.kept)},
            COMMON: {
                governance.KEY: [*self.kept, *["tax"] * ("tax" not in self.kept)],
                "tax.rate": 1,
            },
        }
        if planner and with_rival:
            each = zip(planner.sets, planner.least, planner.most, strict=True)
            constants = {key: {"low": least, "high": most} for key, least, most in each}
            own = planner.changes() | {"weights": constants}
            arms[CONSTANT] = {governance.KEY: names, self.label: own}
        rivals = (arm for arm in (CONSTANT, COMMON) if arm in arms)
        return {
            "title": f"Does the designed {self.institution} help in {self.world}?",
            "world": self.world,
            "steps": self.steps,
            **{key: shared[key] for key in BudgetSettings.names() if key in shared},
            "primary": {"a": DESIGNED, "b": NONE, "metric": self.objective},
            "contrasts": [{"a": DESIGNED, "b": arm, "metric": self.objective} for arm in rivals],
            "set": {k: v for k, v in shared.items() if k not in BudgetSettings.names()},
            "arms": arms,
        }

    def _sorted(self) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        """Returns the settings of the search, of the designed institution, and of all arms."""
        parts: dict[str, dict[str, Any]] = {tuning.KEY: {}, self.label: {}, "": {}}
        for key, value in self.settings.items():
            head, _, rest = key.partition(".")
            part = head if rest and head in parts else ""
            parts[part][rest if part == tuning.KEY else key] = _for_toml(value)
        return parts[tuning.KEY], parts[self.label], parts[""]

    def search(self) -> Study:
        """Returns the study whose tuning is the search. Its own seeds are never run."""
        tune, own, shared = self._sorted()
        known = expansion.setting_names(get_world(self.world))
        for key in (key for key in shared if ranges.setting_of(key, known)):
            raise InputError(f"{key} is part of a range, but only {self.label} is searched; fix it")
        if "metric" in tune:
            raise InputError("tune.metric is the objective, or else the guide; give that instead")
        if self.guide is not None:
            direction = directions.known(get_world(self.world), self.guide) or MAXIMIZE
            tune |= {"metric": self.guide, "direction": direction}
        if not any(ranges.setting_of(key, known) for key in own):
            usual = _usual_ranges(self._as_given())
            free = {name: one for name, one in usual.items() if f"{self.label}.{name}" not in own}
            if not free:
                raise InputError(
                    f"{self.institution} has no number left to search; give one a range, as with "
                    f"--set {self.label}.NAME.low=1 --set {self.label}.NAME.high=8"
                )
            own |= flattened({self.label: free})
        shared = {key: value for key, value in shared.items() if key not in BudgetSettings.names()}
        document = self._document(own, shared) | ({tuning.KEY: tune} if tune else {})
        return study_file.of_document("design", document, None)

    def direction(self, search: Study) -> str:
        """Takes its `search`, and returns whether the objective is to be maximized or minimized."""
        unguided = dataclasses.replace(self, guide=None).search() if self.guide else search
        assert unguided.tuning
        return unguided.tuning.goals[self.objective]

    def confirmation(self, found: Mapping[str, Any], engine: str) -> Study:
        """Returns the study of the settings `found`. By default it is scored on this engine."""
        tune, own, shared = self._sorted()
        known = expansion.setting_names(get_world(self.world))
        fixed = {key: value for key, value in own.items() if not ranges.setting_of(key, known)}
        designed: dict[str, Any] = {}
        for key, value in ({**found} | fixed).items():  # As a table, which is easier to read.
            if isinstance(value, dict) and (field := governance.field_of(key)):
                value = {k: v for k, v in value.items() if v or k in field.default}
            if value != {}:
                designed.setdefault(self.label, {})[key.partition(".")[2]] = value
        shared = {"evaluation_engine": engine} | shared
        alone = study_file.of_document("design", self._document(designed, shared), None)
        rule = alone.cells[DESIGNED].config.governance.labelled[self.label]
        # A planner that reads nothing is a constant itself, and so needs none as a rival.
        if not (isinstance(rule, Planner) and rule.readings):
            return alone
        document = self._document(designed, shared, with_rival=True)
        if "direction" in tune:
            document[tuning.KEY] = {"direction": tune["direction"]}
        return study_file.of_document("design", document, None)
