"""Finds one layout in which the clusters fit, with a bounded search."""

import functools

_MOST_TRIES = 100_000


@functools.lru_cache(maxsize=256)
def find(grid_size: int, count: int, spacing: int) -> tuple[tuple[int, int], ...]:
    """Returns `count` centres off the border and `spacing` or more apart, or () if it finds none.

    A set of cells is an integer with a bit for each.
    """
    side, tries = grid_size - 2, 0

    @functools.lru_cache(maxsize=4096)
    def too_near(cell: int) -> int:
        """Only from the cell's own row on, since cells are tried in order."""
        (y, x), cells = divmod(cell, side), 0
        for row in range(y, min(y + spacing, side)):
            reach = spacing - 1 - (row - y)
            left, right = max(x - reach, 0), min(x + reach, side - 1)
            cells |= (1 << right - left + 1) - 1 << row * side + left
        return cells

    def placed(free: int, left: int) -> list[int] | None:
        nonlocal tries
        if not left:
            return []
        while free.bit_count() >= left and tries < _MOST_TRIES:
            tries += 1
            cell = (free & -free).bit_length() - 1
            if (rest := placed(free & ~too_near(cell), left - 1)) is not None:
                return [cell, *rest]
            free &= free - 1
        return None

    cells = placed((1 << side * side) - 1, count) or []
    return tuple((cell % side + 1, cell // side + 1) for cell in cells)
