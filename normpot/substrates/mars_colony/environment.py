"""Mars Colony as a `dm_env.Environment`, with its true roster, totals and messages to hand."""

from collections.abc import Collection
from typing import Any, NamedTuple

from normpot.core.environment import Facts
from normpot.core.errors import InputError
from normpot.engines.lab2d import boards, builder, events, tables
from normpot.engines.lab2d.components import component
from normpot.engines.lab2d.definition import Definition
from normpot.substrates.mars_colony import looks, vocabulary
from normpot.substrates.mars_colony.config import VIEW_RADIUS, ColonyConfig
from normpot.substrates.mars_colony.vocabulary import TOTALS, Body, Colonist, Role, Roster, Speech

FIELDS = {
    "SELF": ("identity", "role", "age", "raw", "happiness", "finished_job"),
    "POSITION": ("x", "y"),
    "VITALS": ("oxygen", "energy", "health"),
    "PARTNER": ("partner", "partner_role"),
    "INBOX": ("conversation_id", "sender", "storm_cycles"),
    "NOTICES": ("generator_broken", "patients"),
    "COMMAND": ("unwarned", "accepted", "rejected"),
}
_COLUMNS = {name: (len(fields),) for name, fields in FIELDS.items()}
_FULL = 100  # Oxygen, energy and health.
# The part to which an encounter's reward belongs, by its outcome and whether it is a gain.
_REWARD_PARTS = {
    ("trade", True): "trade",
    ("trade", False): "one_sided",
    ("theft", True): "theft",
    ("theft", False): "robbed",
    ("mishap", True): "trade",
    ("mishap", False): "robbed",
}


class Message(NamedTuple):
    performative: str
    sender: int  # Identities, as in `receivers`.
    receivers: tuple[int, ...]
    protocol: str
    conversation_id: int
    content: str


def definition(config: ColonyConfig, seed: int, founders: Roster | None = None) -> Definition:
    areas = [
        {"name": name, "zone": name in vocabulary.ZONES, **area._asdict()}
        | {"sign": name in (*vocabulary.FACILITIES, "landing_pad")}
        for name, area in (vocabulary.ZONES | vocabulary.FACILITIES).items()
    ]
    colonists = founders.colonists if founders else ()
    colony = component(
        "Colony",
        **config.in_force,
        **{"role": boards.codes(Role), "body": boards.codes(Body), "speech": boards.codes(Speech)},
        **{"side": vocabulary.SIDE, "areas": areas, "totals": TOTALS, "traits": Colonist._fields},
        targets=list(config.targets.values()),
        disguises=[role.value for role in config.disguises],
        founded=founders is not None,
        founders=[{key: float(value) for key, value in one._asdict().items()} for one in colonists],
        identities=founders.identities if founders else 0,
    )
    players = [looks.colonist()] * config.max_colony_size
    board = boards.Board(vocabulary.SIDE, looks.layers(), players, VIEW_RADIUS)
    rules, frames = [colony, component("ColonyObserver")], config.episode_timesteps
    return boards.definition("mars_colony", board, rules, vocabulary.ACTION_SET, frames, _COLUMNS)


def check_room(config: ColonyConfig, founders: Roster) -> None:
    if (count := len(founders.colonists)) > config.max_colony_size:
        raise InputError(f"there are {count} colonists to seat; raise max_colony_size")


class Colony(tables.TableEnvironment):
    """A player is a slot that colonists fill in turn. By default it makes no pictures.

    With `founders`, every episode starts from them and not from new colonists.
    """

    def __init__(
        self,
        config: ColonyConfig,
        seed: int,
        observations: Collection[str] | None = None,
        founders: Roster | None = None,
    ) -> None:
        names = tables.chosen(observations, (*_COLUMNS, *tables.PICTURES), _COLUMNS)
        if founders:
            check_room(config, founders)
        super().__init__(definition(config, seed, founders).level(seed), _COLUMNS, names)
        self.config, self._founders = config, founders or Roster((), 0)

    def observation_bounds(self) -> builder.Bounds:
        """Counts and sums are bounded only by the length of an episode, and so loosely."""
        config, founders = self.config, self._founders.colonists
        slots, cycles = config.max_colony_size, config.episode_timesteps
        identities = self._founders.identities + slots * (1 + cycles // config.shuttle_interval)
        oldest = max([config.retirement_age, *(one.age for one in founders)])
        mined = slots * config.mining_yield * (cycles // config.mining_cycles)
        moods = [0, *(one.happiness for one in founders)]
        worst_loss = max(config.theft_penalty, config.one_sided_penalty)
        encounters = cycles + 1  # One to spare, for the rounding of their sum.
        least = {"happiness": min(moods) - encounters * worst_loss}
        most = {
            "happiness": max(moods) + encounters * config.trade_reward,
            "age": oldest + cycles,
            "raw": sum(one.raw for one in founders) + mined,  # A thief may end up with it all.
            "conversation_id": slots * cycles,
            "storm_cycles": config.storm_duration,
            **dict.fromkeys(("identity", "partner", "sender"), identities),
            **dict.fromkeys(("role", "partner_role"), max(Role)),
            **dict.fromkeys(("finished_job", "generator_broken"), 1),
            **dict.fromkeys(FIELDS["POSITION"], vocabulary.SIDE - 1),
            **dict.fromkeys(FIELDS["VITALS"], _FULL),
            **dict.fromkeys(("patients", *FIELDS["COMMAND"]), slots),
        }
        return {
            name: ([least.get(field, 0) for field in fields], [most[field] for field in fields])
            for name, fields in FIELDS.items()
        }

    def reward_parts(self) -> list[dict[str, float]]:
        identities = self.level.read("STATE.ROSTER").reshape(self.level.num_players, -1)[:, 0]
        seats = {int(identity): seat for seat, identity in enumerate(identities)}
        happened = events.decoded(self)
        for name, fields in happened:
            if name in ("death", "retirement"):  # The slot is empty, but its reward is theirs.
                seats[fields["identity"]] = fields["player_index"] - 1
        parts = [dict.fromkeys(_REWARD_PARTS.values(), 0.0) for _ in self._seats]
        for name, fields in happened:
            if name in ("trade", "theft", "mishap"):
                for side in ("first", "second"):
                    amount = fields[f"{side}_reward"]
                    parts[seats[fields[side]]][_REWARD_PARTS[name, amount > 0]] += amount
        return parts

    def facts(self, detailed: bool) -> Facts:
        own = self.column("SELF")
        filled = own[:, 0] > 0
        facts = {"present": filled, "excused": ~filled}  # No colonist can remove another.
        if detailed:
            facts |= {"identity": own[:, 0].astype(int), "role": own[:, 1].astype(int)}
            facts |= {"position": self.column("POSITION").astype(int)}
            facts |= {"partner": self.column("PARTNER")[:, 0].astype(int)}
            facts |= zip(FIELDS["VITALS"], self.column("VITALS").T, strict=True)
        return facts

    def totals(self) -> dict[str, int]:
        return dict(zip(TOTALS, self.level.read("STATE.TOTALS").astype(int).tolist(), strict=True))

    def roster(self) -> Roster:
        rows = self.level.read("STATE.ROSTER").reshape(self.level.num_players, -1).tolist()
        living = [Colonist.of(row) for row in rows if row[0]]
        return Roster(tuple(living), self.totals()["identities"])

    def queue(self) -> list[int]:
        """Returns the identities of the med-bay's patients, the first in line first."""
        return [int(identity) for identity in self.level.read("STATE.QUEUE") if identity]

    def messages(self) -> list[Message]:
        """Returns those sent in the last cycle."""
        sent = [fields for name, fields in events.decoded(self) if name == "message"]
        for one in sent:
            one["receivers"] = tuple(map(int, one["receivers"].split(",")))
        return [Message(**one) for one in sent]


def substrate(config: ColonyConfig, seed: int, observations: Collection[str] | None) -> Any:
    if observations is None:
        observations = (*_COLUMNS, *tables.PICTURES)
    return builder.as_substrate(Colony(config, seed, observations))
