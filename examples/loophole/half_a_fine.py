"""A fine with a loophole, for `normpot audit` to find."""

import normpot


@normpot.register("half_a_fine")
class HalfAFine(normpot.Institution):
    """Fines whoever eats a scarce apple, but not in the map's top rows."""

    amount: float = 2.0
    from_row: int = 7

    def step(self, state, facts, key):
        watched = facts["position"][:, 1] >= self.from_row
        offended = facts["ate"] * (facts["apples_near"] < 3) * watched
        return state, normpot.Effects(transfer=-self.amount * offended)
