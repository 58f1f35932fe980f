"""What a stock substrate measures, beside the group metrics."""

import functools
from collections.abc import Collection

from etils import epy

from normpot.core.facts import COMMON
from normpot.core.measures import Layout, Measures, Scorer
from normpot.metrics import levels
from normpot.metrics.readings import measure, terms
from normpot.substrates.stock.config import StockConfig

with epy.lazy_imports():
    from normpot.substrates.stock import facts
    from normpot.substrates.stock import levels as stock_levels


def of_level(
    level: str | None, reward_parameters: tuple[str, ...] = (), without: Collection[str] = ()
) -> Measures:
    """Returns the measures of one of Melting Pot's levels, less the metrics named in `without`."""
    own = {k: v for k, v in levels.LEVELS.get(level or "", {}).items() if k not in without}
    readings, conduct = levels.COMMON | own, list(own)[:1]

    kept = dict.fromkeys(fact for one in readings.values() if not one.terms for fact in one.reads)
    return Measures(
        metrics={name: reading.metric for name, reading in readings.items()},
        layout=Layout(
            headline=("collective_return", "net_return", "equality", *conduct, "focal_return"),
            curves=("collective_return", *conduct, "equality", "sustainability", "peace"),
            sweep_columns=("net_return", "equality", *conduct),
            for_each_player=tuple(name for name, one in readings.items() if one.for_each_player),
        ),
        reward_parameters=reward_parameters,
        scorer=Scorer(
            functools.partial(measure, readings),
            tuple(kept),
            terms=functools.partial(terms, readings),
        ),
        seats_may_be_empty=False,
    )


def of(config: StockConfig, reward_parameters: tuple[str, ...] = ()) -> Measures:
    """Returns those of its level's that this substrate has the facts for. It needs Melting Pot."""
    level, table = facts.level_of(config), COMMON | facts.of(config)
    readings = levels.LEVELS.get(level or "", {})
    without = [name for name, one in readings.items() if not table.keys() >= set(one.reads)]
    if level == "the_matrix" and table["played"].kinds != stock_levels.DILEMMA:
        without.append("cooperation_share")
    return of_level(level, reward_parameters, without)
