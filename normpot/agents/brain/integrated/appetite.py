"""What a brain would eat just now. Here its memories, the words it heard and its hunger meet.

The fast layer and the planner both go by it.
"""

from normpot.agents.brain.integrated.state import IntegratedState, meal_tag, word_tag

_SCEPTICISM = 3  # Meals after a word at which it is half believed.
_REASSURANCE = 0.5  # A good meal counts for less than a bad one.
_DEMANDED, _DESPERATION = 0.9, 0.7  # The trust that a sated brain asks for, and hunger's discount.


def trust(state: IntegratedState, food: int) -> float:
    """Returns how likely it thinks this food is to do it good, from 0 to 1.

    It starts from the success rate of such meals, or 1 if it has had none. Each word in short-term
    memory shifts that as meals after that speaker's word have differed from the rest. A recent
    meal of the same food pulls towards its own outcome. A taster simply knows.
    """
    if poisonous := state.sees.internal.poisonous:
        return float(food != poisonous)
    usual = state.ltm.record("danger_tags", meal_tag(food))
    chance = 1 - usual.confidence * (1 - usual.success_rate)
    for speaker, word in state.stm.words.items():
        after = state.ltm.record("vocal_meanings", word_tag(speaker, word.what, food))
        chance += after.n / (after.n + _SCEPTICISM) * (after.success_rate - usual.success_rate)
    if meal := state.stm.meals.get(food):
        pull = state.stm.freshness(meal) * (_REASSURANCE if meal.what else 1)
        chance += pull * (meal.what - chance)
    return min(max(chance, 0), 1)


def appetite(state: IntegratedState, food: int) -> float:
    """Returns more than 0 if the food is worth the risk. A hungry brain risks more."""
    return trust(state, food) - _DEMANDED + _DESPERATION * state.internal_state.hunger
