"""One frame of a matrix game: games that are due are paid, players move and collect, beams start
new games, and resources come back. Shapes: P players, K resources.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from normpot.engines.grid import avatars, chance, sprites
from normpot.engines.grid.blueprint import Blueprint, NotOnJaxError, part
from normpot.engines.grid.chance import Purpose
from normpot.engines.grid.draws import Draws
from normpot.engines.grid.kernels import lookup, set_at, stored
from normpot.engines.grid.movement import in_turn, of_one
from normpot.engines.grid.spawning import Respawner
from normpot.engines.grid.state import WALL, Arrays, Controls, Shots, State
from normpot.engines.grid.twin import PLAYER, Twin

BEAM, _ZAPPER = "interact", "GameInteractionZapper"
THERE, RESOURCE_SHIFT = 2, 2  # A cell has a bit for its kind of resource, there or not.
RESOURCE = 7 << RESOURCE_SHIFT
READY, PLAYING, _FIRST_SYMBOL = 4, 8, 16  # Symbols.
_GAMES = ("prisoners_dilemma", "stag_hunt", "chicken", "bach_or_stravinsky")
_GAMES_OF_THREE = ("pure_coordination", "rationalizable_coordination", "running_with_scissors")


def _as_words(values: np.ndarray) -> np.ndarray:
    """Returns 64-bit floats as uint32[..., 2], in which form they can enter a compiled program."""
    return np.ascontiguousarray(values, np.float64)[..., None].view(np.uint32)


def _totals(held: jax.Array) -> jax.Array:
    return jnp.broadcast_to(jnp.maximum(held.sum(axis=1, keepdims=True), 1), held.shape)


class MatrixTwin(Twin):
    """Of its own state, `due` counts the frames until a player's game is paid, and is -1 without
    one. `cap` is what it wears: 0 nothing, 1 ready, or 2 plus its payoff's `color`.
    """

    STOCK = (
        *(
            f"{game}_in_the_matrix__{kind}"
            for game in (*_GAMES, *_GAMES_OF_THREE)
            for kind in ("arena", "repeated")
        ),
        "running_with_scissors_in_the_matrix__one_shot",
    )
    CONSTANTS = (
        *Twin.CONSTANTS,
        *avatars.constants(_ZAPPER, "beamRadius", "framesTillRespawn", "freezeOnInteraction"),
        *("TheMatrix.matrix", "TheMatrix.columnPlayerMatrix"),
        "TheMatrix.resultIndicatorColorIntervals",
        *("Resource.regenerationRate", "Resource.regenerationDelay", "Destroyable.initialHealth"),
        "InteractionTaste.zeroDefaultInteractionReward",  # It is idle while nobody has a taste.
    )
    NUMBERS = (*Twin.NUMBERS, "respawner", "matrices", "color_edges", "freeze", "growth", "delay")
    SHOWN = ("cap", "inventory", "due", "payoff")
    GROWN = THERE
    COUNTED = ("collected", "destroyed", "interacted")

    def read_settings(self, blueprint: Blueprint) -> None:
        game, constant = part(blueprint.scene, "TheMatrix") or {}, blueprint.constant
        rows = np.array(game["matrix"], float)
        self.matrices = _as_words(np.stack([rows, game.get("columnPlayerMatrix", rows.T)]))
        self.kinds_of_resource = count = constant(f"{_ZAPPER}.numResources")
        self.color_edges = _as_words(np.array(game["resultIndicatorColorIntervals"])[1:, 0])
        if len(rows) != count or len(self.color_edges) > 4:
            raise NotOnJaxError("a matrix of another size, or with over five colours")
        self.ties_are_drawn = game.get("randomTieBreaking", False)
        roles = self.each_avatar("DyadicRole")
        self.rows = np.array([role["rowPlayer"] for role in roles]) if roles[0] else None
        self.beams[BEAM] = avatars.beam_of(blueprint, _ZAPPER)
        self.respawner = Respawner.of(blueprint, _ZAPPER)
        self.freeze = blueprint.whole(f"{_ZAPPER}.freezeOnInteraction", 0, 10**6)
        self.is_one_shot = constant(f"{_ZAPPER}.endEpisodeOnFirstInteraction")
        self.refills = part(blueprint.avatars[0], "SpawnResourcesWhenAllPlayersZapped") is not None
        self.growth = chance.fixed_threshold(constant("Resource.regenerationRate"))
        self.delay = blueprint.whole("Resource.regenerationDelay", 1, 10_000)
        self.health = blueprint.whole("Destroyable.initialHealth", 1, 100)
        resources = (f"resource {kind}" for kind in range(count))
        self.channels = ("player", "wall", "ready", "playing", *resources)
        self.body = self.per_player(fill=PLAYER)
        if self.rows is not None:
            self.body += self.rows << len(self.channels)
            self.channels += ("row player",)
        self.own = {
            "gone_for": self.per_cell(),
            "damage": self.per_cell(dtype=np.int8),
            "inventory": self.per_player(count, fill=1),
            "due": self.per_player(fill=-1),
            "payoff": self.per_player(dtype=np.float32),
            **dict.fromkeys(("color", "cap", "finished"), self.per_player()),
        }

    @classmethod
    def codes(cls, blueprint: Blueprint) -> dict[str, int]:
        kinds = {f"resource_class{kind + 1}": 1 << RESOURCE_SHIFT + kind for kind in range(3)}
        there = {name: bit | THERE for name, bit in kinds.items()}
        return {"wall": WALL} | there | {f"{name}_wait": bit for name, bit in kinds.items()}

    def _growth(self, state: State, draws: Draws) -> jax.Array:
        """Nothing comes back under a player. With nobody on the map, everything may."""
        cell = state.avatars.cell
        grows = (state.own["gone_for"] >= self.delay) & (draws.for_cells() < self.growth)
        if self.refills:
            grows |= stored((cell == self.geometry.outside).all())
        grows &= (state.board & RESOURCE != 0) & (state.board & THERE == 0)
        return draws.outcome("growth", set_at(stored(grows * THERE), cell, 0))

    def _collected(self, underfoot: jax.Array) -> jax.Array:
        bits = underfoot[:, None] >> RESOURCE_SHIFT + np.arange(self.kinds_of_resource) & 1
        return bits * (underfoot[:, None] & THERE != 0)

    def _challenges(self, hit: jax.Array, order: jax.Array) -> jax.Array:
        """Takes whom the beams hit, [cells, P]. Returns bool[P, P]: whom each takes on.

        A player who is hit, or who hits, is busy for the rest of the frame, even without a game.
        The rays at the left come first, then those at the right, and then the one ahead.
        """
        seats, right = np.arange(self.num_players), np.array(self.beams[BEAM].offsets)[:, :1]
        nobody = 100 * len(seats)
        keys = np.where(right < 0, -right, np.where(right > 0, 10 + right, 20)) * len(seats) + seats

        def meet(so_far: tuple[jax.Array, ...], who: jax.Array) -> tuple[jax.Array, ...]:
            busy, target = so_far
            met = stored(of_one(who, hit))[:, None] == seats
            first = stored(jnp.where(met & ~busy, keys, nobody).min())
            finds = who & (first < nobody)
            return busy | met.any(axis=0) | finds, jnp.where(finds & ~busy, first, target)

        first = jnp.zeros(len(seats), bool), jnp.full(len(seats), -1)
        _, target = in_turn((hit >= 0).any(axis=0), order, meet, first)
        return (target[:, None] % len(seats) == seats) & (target[:, None] >= 0)

    def _payoffs(self, row: jax.Array, column: jax.Array) -> tuple[jax.Array, ...]:
        """Takes inventories. Returns payoffs and colours [P, 2], and the sign of the row's lead.

        It rounds as Lua does, in 64 bits and in its order, since ties and colours turn on that.
        """
        with jax.enable_x64(True):
            matrices, edges = (
                jax.lax.bitcast_convert_type(words, jnp.float64)
                for words in (self.matrices, self.color_edges)
            )
            # XLA would multiply by the reciprocal of a divisor that is broadcast.
            p, q = (
                stored(held.astype(jnp.float64) / stored(_totals(held)).astype(jnp.float64))[
                    :, None
                ]
                for held in (row, column)
            )
            terms = sum(jnp.unstack(stored(p[..., None] * matrices), axis=2))
            paid = jnp.asarray(sum(jnp.unstack(stored(terms * q), axis=2)))
            color = (paid[..., None] >= edges).sum(axis=2, dtype=jnp.int32)
            lead = jnp.sign(paid[:, 0] - paid[:, 1])
            return paid.astype(jnp.float32), color, lead.astype(jnp.int32)

    def _games(
        self, challenges: jax.Array, inventory: jax.Array, draws: Draws
    ) -> tuple[dict[str, jax.Array], jax.Array, jax.Array]:
        """Returns the new games' facts, each player's colour, and who wins as the row player."""
        is_row = challenges.any(axis=1) if self.rows is None else self.rows
        games = stored((challenges | challenges.T) & (is_row[:, None] != is_row))
        plays, theirs = games.any(axis=1), stored((games[:, :, None] * inventory).sum(axis=1))
        row, column = (
            jnp.where(is_row[:, None], *pair) for pair in ((inventory, theirs), (theirs, inventory))
        )
        paid, color, lead = self._payoffs(row, column)
        wins_tie = plays & is_row & (lead == 0)
        if self.ties_are_drawn:
            heads = draws.numbers(Purpose.SCENE, self.num_players) & 1 > 0
            wins_tie = draws.outcome("tie", wins_tie & heads)
        facts = {
            "interacted": games,
            "played": plays[:, None] * inventory / inventory.sum(axis=1, keepdims=True),
            "payoff": plays * jnp.where(is_row, paid[:, 0], paid[:, 1]),
        }
        return (
            facts,
            jnp.where(is_row, color[:, 0], color[:, 1]),
            wins_tie | plays & is_row & (lead > 0),
        )

    def play(self, state: State, controls: Controls, draws: Draws) -> tuple[State, dict[str, Any]]:
        board, own, beam, outside = state.board, state.own, self.beams[BEAM], self.geometry.outside
        present, due = state.avatars.cell < outside, own["due"]
        free, settles = present & (due < 0), due == 0
        inventory = jnp.where(settles[:, None], 1, own["inventory"])
        cap = jnp.where(due > 0, 2 + own["color"], inventory.max(axis=1) > 1)

        moved, _ = avatars.move(
            self.geometry, board, state.avatars, controls, draws.order("move"), free
        )
        underfoot = lookup(board, moved.cell)
        inventory = stored(inventory + self._collected(underfoot))

        # A resource that was just collected still stands in the way of beams.
        fired, cooldown = beam.fires(state.shots[BEAM].cooldown, free, controls["interact"] > 0)
        aim, order = avatars.Aim.of(self.geometry, beam, board, moved), draws.order(BEAM)
        resources = aim.ground & THERE != 0
        reached, broke, damage = beam.wear_down(
            aim.places, aim.solid, resources, fired, order, own["damage"], self.health
        )
        drawn = jnp.where(reached & ~aim.solid & (broke | ~resources), aim.places, outside)
        ready = stored(free & (inventory.max(axis=1) > 1))
        challenges = self._challenges(stored(jnp.where(reached, aim.there, -1)), order)
        facts, color, wins = self._games(challenges & ready & ready[:, None], inventory, draws)

        # A row player who wins gives up its inventory at once, and all others when they are paid.
        growth = self._growth(state, draws)
        late = self._collected(underfoot & ~THERE | lookup(growth, moved.cell))
        inventory = jnp.where(wins[:, None], 1, inventory) + late
        board = stored(board | growth)
        is_gone = (board & RESOURCE != 0) & (board & THERE == 0)
        emptied = jnp.concatenate([moved.cell[None], jnp.where(broke, aim.places, outside + 1)])
        board = set_at(board, emptied, jnp.concatenate([underfoot[None], aim.ground]) & ~THERE)
        plays, waits = facts["interacted"].any(axis=1), due > 0
        after = state._replace(
            board=board,
            avatars=self.respawner.exchange(moved, settles, draws),
            shots={BEAM: Shots(cooldown, drawn)},
            own={
                "gone_for": jnp.minimum(own["gone_for"] + 1, self.delay) * is_gone,
                "damage": damage,
                "inventory": inventory,
                "due": jnp.where(plays, self.freeze, jnp.maximum(due - 1, -1)),
                "payoff": facts["payoff"] + own["payoff"] * waits,
                "color": color * plays + own["color"] * waits,
                "cap": cap,
                "finished": own["finished"] | settles & self.is_one_shot,
            },
        )
        return after, facts | {
            "reward": own["payoff"] * settles,
            "frozen": plays | waits,
            "excused": plays | waits | (after.avatars.cell == outside),
            "collected": self._collected(underfoot) + late,
            "destroyed": broke.sum(axis=0),
            "inventory": inventory,
        }

    def is_last(self, state: State) -> jax.Array | bool:
        return state.own["finished"].any() if self.is_one_shot else False

    def symbols(self, board: jax.Array) -> jax.Array:
        resources = (board & RESOURCE) * (_FIRST_SYMBOL >> RESOURCE_SHIFT)
        return (board & WALL) << 1 | jnp.where(board & THERE != 0, resources, 0)

    def worn(self, state: State) -> tuple[jax.Array, jax.Array]:
        cap = state.own["cap"]
        return state.avatars.cell, self.body + READY * (cap == 1) + PLAYING * (cap > 1)

    def layers(self, state: State) -> list[sprites.Layer]:
        names = "Ready", *(f"ResultIndicatorColor{color}" for color in range(1, 6))
        return [self.worn_layer(state, names, state.own["cap"]), *super().layers(state)]

    def observations(self, state: State) -> Arrays:
        inventory = state.own["inventory"].astype(jnp.float32)
        return {"INVENTORY": inventory, "READY_TO_SHOOT": self.readiness(state, BEAM)}

    def totals(self, state: State) -> jax.Array:
        """Also what the games in progress will pay, and how many players are on the map."""
        present = (state.avatars.cell < self.geometry.outside).sum()
        return jnp.append(super().totals(state), jnp.stack([state.own["payoff"].sum(), present]))
