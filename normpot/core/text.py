"""Numbers and tables as people read them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any


def number(value: float | None, signed: bool = False) -> str:
    if value is None:
        return "–"
    size = abs(value)
    if size == math.ulp(0):  # An interval's end, where zero itself is left out.
        return ">0" if value > 0 else "<0"
    places = 0 if size >= 1000 or not size else 1 if size >= 10 else 2 if size >= 1 else 3
    if 1e-6 <= size < 0.001:  # Three places would hide it. Anything smaller is rounding error.
        places = 1 - math.floor(math.log10(size))
    return f"{value + 0.0:{'+' if signed and value else ''},.{places}f}"


def counted(count: int, thing: str) -> str:
    return f"1 {thing}" if count == 1 else f"{count:,} {thing}s"


def listed(things: Sequence[str], last: str = "and") -> str:
    """Joins words as in "a, b and c"."""
    return f" {last} ".join(filter(None, (", ".join(things[:-1]), things[-1])))


def interval(row: Mapping[str, Any], centre: str = "mean") -> str:
    """Writes an estimate or a difference with its bounds."""
    text = number(row[centre], signed=centre != "mean")
    return text if row["low"] is None else f"{text} [{number(row['low'])}, {number(row['high'])}]"


def table(rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """Aligns the first `left` columns to the left and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if place < left else cell.rjust(width)
            for place, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    )


def folded_table(rows: Sequence[Sequence[str]], width: int) -> str:
    """Columns that would pass `width` go in a table below, which repeats the first column."""

    def part(columns: Sequence[int]) -> str:
        return table([[row[column] for column in (0, *columns)] for row in rows])

    parts: list[list[int]] = []
    for column in range(1, len(rows[0])):
        if parts and max(map(len, part([*parts[-1], column]).splitlines())) <= width:
            parts[-1].append(column)
        else:
            parts.append([column])
    return "\n\n".join(map(part, parts))
