"""Whether a contrast rests on money that an institution made out of nothing."""

from collections.abc import Mapping
from typing import Any

from normpot.core import text
from normpot.core.measures import COUNTING_TRANSFERS
from normpot.studies.design import quantities
from normpot.studies.study import Study


def minting(study: Study, arms: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """Returns a caution for each contrast that minting could win, from the results' `arms`."""
    found = []
    for a, b, metric in (study.primary, *study.secondary):
        if quantities.source(study.world.measures, metric) not in COUNTING_TRANSFERS:
            continue
        account = "minted_auc" if quantities.is_area(study.world.measures, metric) else "minted"
        for arm in (a, b):
            if minted := arms[arm].get(account, {}).get("mean"):
                found.append(
                    f"{arm} mints {text.number(minted)} in an episode, and {metric} counts it, so "
                    "a contrast could be won by minting alone. collective_return leaves it out."
                )
    return list(dict.fromkeys(found))
