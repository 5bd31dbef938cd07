"""What one pass over the factors tells: a random sample of the area, and how each factor is to be classed."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array, Booleans, kernel
from fieldwalker.core.feedback import log
from fieldwalker.core.geo.band_label import BandLabel
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.hashing import splitmix64
from fieldwalker.core.sites.breaks import MOST_CLASSES, Breaks, breaks_of, categories, compass
from fieldwalker.core.sites.stack import FactorStack, category_values, distinct_names, valid_values
from fieldwalker.core.terrain.water import water_levels

SAMPLE_SIZE = 100_000
_LARGEST_EXACT = 2**24
# Water covers at least this share of the area.
_MIN_WATER = 0.02
_NO_CELLS = np.empty((2, 0), dtype=np.int64)


class AreaSample(NamedTuple):
    """A sample, in random order, of the `cell_count` cells that are valid in every factor.

    `values` has a row per factor, and `cells` the rows and columns. Of all valid cells, `spans` are each factor's least
    and greatest value, and `distinct` its values if they are few whole numbers. `site_values` are at the sites' cells.
    """

    cell_count: int
    values: Array
    cells: Array
    spans: list[tuple[float, float]]
    distinct: list[Array | None]
    site_values: Array


class _Reservoir(NamedTuple):
    """Cells with a random key each. Those with the lowest keys are the sample, in whatever order they come."""

    keys: Array
    cells: Array
    values: Array

    def merged(self, other: "_Reservoir") -> "_Reservoir":
        both = _Reservoir(*(np.concatenate(pair, axis=-1) for pair in zip(self, other, strict=True)))
        kept = np.argsort(both.keys, kind="stable")[:SAMPLE_SIZE]
        return _Reservoir(*(each.take(kept, axis=-1) for each in both))


def sample_area(stack: FactorStack, seed: int, site_cells: Array = _NO_CELLS) -> AreaSample:
    """Read everything once. The sample depends on the cells' places on the map, not on tiles or margins."""
    count = len(stack.bands)
    # The first cell's row and column, counted from the origin of the map.
    top, left = np.floor(np.negative(stack.grid.map_to_cells(np.zeros(2))) + 0.25).astype(np.int64)
    site_values = np.full((count, site_cells.shape[1]), np.nan, dtype=np.float32)
    reservoir = _Reservoir(np.empty(0, dtype=np.uint64), _NO_CELLS, site_values[:, :0])

    def work(window: Window, values: Array, valid: Booleans) -> tuple[_Reservoir, Array, list[Array | None]]:
        corner = np.array([[window.top], [window.left]])
        inside = window.holds(*site_cells)
        rows, cols = site_cells[:, inside] - corner
        site_values[:, inside] = np.where(valid[rows, cols], values[:, rows, cols], np.nan)
        keys = _hashes(window.top + top, window.left + left, window.rows, window.cols, seed)
        so_far = reservoir.keys
        rows, cols = np.nonzero(valid & (keys < so_far[-1]) if len(so_far) == SAMPLE_SIZE else valid)
        drawn = _Reservoir(keys[rows, cols], np.stack([rows, cols]) + corner, values[:, rows, cols])
        counted = valid_values(values, valid)
        return drawn, counted, [category_values(each) for each in counted]

    cell_count = 0
    low, high = np.full(count, np.inf), np.full(count, -np.inf)
    distinct: list[Array | None] = [np.empty(0)] * count
    for drawn, counted, seen in stack.map(work):
        reservoir = reservoir.merged(drawn)
        cell_count += counted.shape[1]
        low = np.minimum(low, counted.min(axis=1, initial=np.inf))
        high = np.maximum(high, counted.max(axis=1, initial=-np.inf))
        distinct = [
            None if old is None or new is None else category_values(np.concatenate([old, new]))
            for old, new in zip(distinct, seen, strict=True)
        ]
    if not cell_count:
        raise FieldwalkerError(
            tr("No cell has a value in every factor and lies in the area. Check that they overlap, and their CRS.")
        )
    spans = list(zip(low.tolist(), high.tolist(), strict=True))
    return AreaSample(cell_count, reservoir.values, reservoir.cells, spans, distinct, site_values)


def possible_water(stack: FactorStack, sample: AreaSample) -> Iterator[tuple[int, float, float]]:
    """Each factor that may be heights, with each common level and its share. A highest value is a limit, not a lake."""
    for index, (label, values) in enumerate(zip(stack.labels, sample.values, strict=True)):
        if label.classes or label.classing in ("categorical", "compass") or label.unit in ("h", "degrees", "km2"):
            continue
        for level in water_levels(values).tolist():
            share = float(np.mean(values == level))
            if share >= _MIN_WATER and level < sample.spans[index][1]:
                yield index, level, share


@kernel
def _hashes(top: int, left: int, rows: int, cols: int, seed: int) -> Array:
    """SplitMix64 of each cell's place."""
    hashes, start = np.empty((rows, cols), dtype=np.uint64), np.uint64(seed) * np.uint64(0xD1B54A32D192ED03)
    for row in range(rows):
        for col in range(cols):
            place = np.uint64(((top + row) << 32) + left + col)
            hashes[row, col] = splitmix64((place + start) * np.uint64(0x9E3779B97F4A7C15))
    return hashes


@dataclass(frozen=True)
class Factor:
    """How a factor is classed. A continuous one's breaks are learned from a sample; the others' are `fixed`.

    One of categories has their ascending `values`, and any `class_names` by value.
    """

    name: str
    unit: str
    is_named_after_file: bool
    method: str
    class_count: int
    span: tuple[float, float]
    fixed: Breaks | None
    values: Array | None
    class_names: Mapping[int, str]

    def breaks(self, sample: Array, *, is_whole_area: bool, shift: float = 1.0) -> Breaks:
        """Its breaks, from a sample of the whole area or of a part. Nothing is learned from outside that part."""
        span = self.span if is_whole_area else None
        return self.fixed or breaks_of(sample, self.method, self.class_count, span, shift)


def factors_of(stack: FactorStack, sample: AreaSample, class_count: int) -> list[Factor]:
    """Settle how each band is classed, and log it."""
    factors = []
    for index, (name, label) in enumerate(zip(distinct_names(stack.labels), stack.labels, strict=True)):
        factor = Factor(
            name=name,
            unit=label.unit,
            is_named_after_file=label.is_named_after_file,
            method=label.classing or "quantile",
            class_count=class_count,
            span=sample.spans[index],
            fixed=_fixed_breaks(label, sample.distinct[index]),
            values=sample.distinct[index] if label.classing in ("categorical", "ordered") else None,
            class_names=label.classes,
        )
        if factor.fixed:
            log.info(tr("Factor {}, {}: {} fixed classes.").format(index + 1, factor.name, len(factor.fixed.labels)))
        else:
            log.info(
                tr("Factor {}, {}: continuous values, classified by the method '{}'.").format(
                    index + 1, factor.name, factor.method
                )
            )
        factors.append(factor)
    return factors


def _fixed_breaks(label: BandLabel, distinct: Array | None) -> Breaks | None:
    if label.classing == "compass":
        return compass()
    if label.classing not in ("categorical", "ordered"):
        return None
    if distinct is None:
        raise FieldwalkerError(
            tr(
                "{} does not contain categories: it has fractions, or more than {} values. Choose another method."
            ).format(label.name, MOST_CLASSES)
        )
    if np.abs(distinct).max() >= _LARGEST_EXACT:
        raise FieldwalkerError(
            tr("{} has class numbers over 16 million, which cannot be told apart. Number them from 1.").format(
                label.name
            )
        )
    return categories(distinct.astype(np.float64), label.classes, is_ordered=label.classing == "ordered")
