"""The paper's 26 statistics of a layer within each segment."""

import numpy as np

from fieldwalker.core.arrays import Array, kernel

_SHORT_RUN = 200
_PERCENTS = np.arange(5, 100, 5)
_STATISTICS = ("min", "max", "range", "sum", "mean", "var", "stddev", *(f"p{percent:02}" for percent in _PERCENTS))


def statistic_names(layer: str) -> tuple[str, ...]:
    """The columns that `segment_statistics` gives for a layer."""
    return tuple(f"{layer}_{statistic}" for statistic in _STATISTICS)


def segment_statistics(layer: str, values: Array, starts: Array) -> dict[str, Array]:
    """Statistics of each run of float32 `values` between `starts`. NaN is skipped, and an empty run gives 0.

    >>> columns = segment_statistics("z", np.float32([4, 1, np.nan, 7]), np.array([0, 3, 4]))
    >>> columns["z_range"].tolist(), columns["z_p50"].tolist()
    ([3.0, 0.0], [2.5, 7.0])
    """
    return dict(zip(statistic_names(layer), _statistics(values, starts, _PERCENTS / 100).T, strict=True))


@kernel
def _statistics(values: Array, starts: Array, shares: Array) -> Array:
    table = np.zeros((len(starts) - 1, 7 + len(shares)))
    ordered = np.empty(np.diff(starts).max() if len(table) else 0)
    for run in range(len(table)):
        count = _sort_into(ordered, values[starts[run] : starts[run + 1]])
        if not count:
            continue
        low, high, total, squares = ordered[0], ordered[count - 1], ordered[:count].sum(), 0.0
        for value in ordered[:count]:
            squares += (value - total / count) ** 2
        for column, value in enumerate(
            (low, high, high - low, total, total / count, squares / count, np.sqrt(squares / count))
        ):
            table[run, column] = value
        for column, share in enumerate(shares):
            below = int(share * (count - 1))
            rise = ordered[min(below + 1, count - 1)] - ordered[below]
            table[run, 7 + column] = ordered[below] + (share * (count - 1) - below) * rise
    return table


@kernel
def _sort_into(ordered: Array, values: Array) -> int:
    """Put the values that are not NaN in order, and return their number."""
    count = 0
    for value in values:
        if np.isfinite(value):
            # Most runs are short, and for those an insertion without branches is fastest.
            carried = np.float64(value)
            for place in range(count if len(values) <= _SHORT_RUN else 0):
                here = ordered[place]
                ordered[place] = here if here < carried else carried
                carried = here if here > carried else carried
            ordered[count] = carried
            count += 1
    if len(values) > _SHORT_RUN:
        ordered[:count].sort()
    return count
