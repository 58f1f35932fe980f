"""What Commons Harvest, Clean Up and Coins measure, beside the group metrics."""

from normpot.worlds.stock.measures import of_level

_PAID = ("apple_reward", "zap_penalty", "zap_reward")

COMMONS = of_level("commons_harvest", _PAID)
CLEAN_UP = of_level("clean_up", _PAID)
COINS = of_level(
    "coins", ("own_coin_reward", "other_coin_reward", "own_coin_gift", "other_coin_harm")
)
