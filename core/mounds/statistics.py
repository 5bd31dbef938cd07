"""The paper's 26 statistics of a layer within each segment."""

import numpy as np

from fieldwalker.core.arrays import Array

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
    runs = len(starts) - 1
    valid = np.isfinite(values)
    run_of, values = np.repeat(np.arange(runs), np.diff(starts))[valid], values[valid]
    # The spare 0 at the end stands in for empty runs.
    ordered = np.append(_sorted_within(run_of, values), 0).astype(np.float64)
    counts = np.bincount(run_of, minlength=runs)
    first = np.where(counts > 0, np.cumsum(counts) - counts, len(values))
    last = first + np.maximum(counts - 1, 0)
    total = np.bincount(run_of, ordered[:-1], runs)
    mean = total / np.maximum(counts, 1)
    variance = np.bincount(run_of, (ordered[:-1] - mean[run_of]) ** 2, runs) / np.maximum(counts, 1)
    whole, fraction = np.divmod(np.outer(_PERCENTS / 100, last - first), 1)
    below = first + whole.astype(np.int64)
    percentiles = ordered[below] + fraction * (ordered[np.minimum(below + 1, last)] - ordered[below])
    low, high = ordered[first], ordered[last]
    columns = (low, high, high - low, total, mean, variance, np.sqrt(variance), *percentiles)
    return dict(zip(statistic_names(layer), columns, strict=True))


def _sorted_within(run_of: Array, values: Array) -> Array:
    # One plain sort of integers is six times as fast as `np.lexsort`.
    order = np.argsort(values)
    keys = np.sort((run_of[order] << 32) | np.arange(len(values)))
    return np.asarray(values[order[keys & 0xFFFFFFFF]])
