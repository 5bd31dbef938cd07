"""Round numbers for axes and scale bars."""

from __future__ import annotations

import math


def round_length(most: float) -> float:
    """The greatest of 1, 2, 5, 10, 20 and so on that is no more than `most`.

    >>> round_length(730), round_length(0.19)
    (500.0, 0.1)
    """
    power = 10.0 ** math.floor(math.log10(most))
    return max(factor * power for factor in (1, 2, 5) if factor * power <= most * (1 + 1e-9))


def axis_ticks(low: float, high: float, max_steps: int) -> list[float]:
    """Round values in a range, with at most `max_steps` steps between its ends.

    >>> axis_ticks(0, 3.5, 4), axis_ticks(-23, 23, 6)
    ([0, 1, 2, 3], [-20, -10, 0, 10, 20])
    """
    min_step = (high - low) / max(max_steps, 2)
    power = 10 ** math.floor(math.log10(min_step))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= min_step)
    ticks = (round(index * step, 6) for index in range(math.ceil(low / step), math.floor(high / step) + 1))
    return [int(each) if each == int(each) else each for each in ticks]
