"""An episode that is stepped from Python: in evaluation, in play and behind the adapters."""

from collections.abc import Collection

import numpy as np

from normpot.core import action_masks, plugins
from normpot.core.actions import checked_actions
from normpot.core.environment import Array, Environment, Restriction, State, Transition
from normpot.core.errors import InputError
from normpot.core.policy import Actor
from normpot.evaluation.acme_team import as_team


class LiveEpisode:
    """An episode in progress. `seen` has the focal players' latest observations, and their REWARD.

    Args:
      env: where it is played.
      state: the episode's first state.
      actor: it follows the episode, and can `propose` the focal players' actions.
      shown: the observations that the actor gets; None for all.
    """

    def __init__(
        self,
        env: Environment,
        state: State,
        actor: Actor = None,
        shown: Collection[str] | None = None,
    ) -> None:
        self.env, self.state, self.frame, self.over = env, state, 0, False
        self.team, self._shown = None if actor is None else as_team(actor), shown
        self._spec, self._length = env.spec, int(env.episode_length)
        self._look(Transition(np.zeros(self._spec.num_focal)))
        if self.team:
            self.team.begin(self._seen_by_team)

    def _look(self, transition: Transition) -> None:
        self.transition = transition
        self.seen = self._seen_by_team = {
            **self.env.observe(self.state),
            "REWARD": transition.reward,
        }
        if self._shown is not None:
            names = *self._shown, *action_masks.only(self.seen), "REWARD"
            self._seen_by_team = {name: self.seen[name] for name in names}

    def propose(self) -> Array:
        """Returns the actor's actions for the focal players."""
        assert self.team
        actions = self.team.act(self._seen_by_team)
        if not self.team.code:
            return actions
        try:
            return checked_actions(actions, self._spec.num_focal, self._spec.num_actions)
        except InputError as error:
            raise plugins.fault(self.team.code, str(error)) from None

    def step(self, actions: Array, restrict: Restriction | None = None) -> Transition:
        """Plays a frame. `restrict` may replace any player's action."""
        if restrict:
            self.state, transition = self.env.step_restricted(self.state, actions, restrict)
        else:
            self.state, transition = self.env.step(self.state, actions)
        self._look(transition)
        self.frame += 1
        self.over = transition.is_last or self.frame == self._length
        if self.team:
            self.team.learn(self._seen_by_team, self.over)
        return self.transition
