"""The cells of a composite under the training polygons."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.names import plain_name
from fieldwalker.core.arrays import Array, Booleans
from fieldwalker.core.feedback import log
from fieldwalker.core.geo.band import Band
from fieldwalker.core.geo.masks import Rasterizer, read_polygons
from fieldwalker.core.geo.sources import VectorInput
from fieldwalker.core.geo.tiling import Tile, map_tiles
from fieldwalker.core.geo.vectors import value_names

_MOST_PER_KIND = 12_000


class Samples(NamedTuple):
    """`table` has each cell's bands, and `polygon` its polygon's number. The others have an item per polygon."""

    table: Array
    polygon: Array
    values: Array
    is_suitable: Booleans

    @property
    def truth(self) -> Booleans:
        """Which cells lie in a suitable polygon."""
        return np.asarray(self.is_suitable[self.polygon])


def image_of(tile: Tile, bands: list[Band]) -> Array:
    """All bands in the window of a tile of the first."""
    return np.stack([tile.values, *(band.read(tile.window) for band in bands[1:])])


def listed_values(given: Sequence[str | float], known: set[str], field: str) -> set[str]:
    """The known values that are given. A text that is not one itself may list some, with semicolons or commas.

    >>> sorted(listed_values([1, "2.0, Forest"], {"1", "2", "3", "forest"}, "cover"))
    ['1', '2', 'forest']
    """
    parts = []
    for text in map(str, given):
        parts += [text] if plain_name(text) in known else text.split(";" if ";" in text else ",")
    listed = {plain_name(part.strip().strip("'\"")) for part in parts} - {""}
    listed = {value if value in known else value.removesuffix(".0") for value in listed}
    if not listed or listed - known:
        raise FieldwalkerError(
            tr(
                "SUITABLE is '{}', but the values of '{}' are: {}. List some of those, with semicolons between them."
            ).format("; ".join(map(str, given)), field, "; ".join(sorted(known)[:30]))
        )
    return listed


def sample_polygons(
    bands: list[Band], training: VectorInput, field: str, suitable: Sequence[str | float], seed: int
) -> Samples:
    """The cells under the polygons. Where a kind of ground has too many, its largest polygons are thinned first."""
    shapes, columns = read_polygons(training, bands[0].grid, [field])
    values = np.array(value_names(columns[field]), dtype=object)
    if unnamed := int(np.sum(values == "")):
        log.warning(tr("Some polygons ({}) have no value in '{}' and are left out.").format(unnamed, field))
    shapes, values = shapes[values != ""], values[values != ""]
    is_suitable = np.isin(values, list(listed_values(suitable, set(values), field)))
    rasterizer = Rasterizer(shapes, bands[0].grid, np.arange(1, len(shapes) + 1, dtype=np.int32))

    def sample(tile: Tile) -> tuple[Array, Array]:
        polygon = rasterizer.read(tile.window) - 1
        table = image_of(tile, bands)[:, polygon >= 0].T
        is_whole = np.isfinite(table).all(axis=1)
        return _thinned(table[is_whole], polygon[polygon >= 0][is_whole], _MOST_PER_KIND, seed)

    parts = [(np.empty((0, len(bands)), dtype=np.float32), np.empty(0, dtype=np.int32))]
    parts += map_tiles(bands[0], sample, 0, 1024, wanted=rasterizer.reaches)
    table, polygon = map(np.concatenate, zip(*parts, strict=True))
    if missed := len(shapes) - len(np.unique(polygon)):
        log.warning(tr("{} of {} polygons contain no cell with data and are left out.").format(missed, len(shapes)))
    truth = is_suitable[polygon]
    if not truth.any():
        message = tr("No suitable polygon lies on cells of {} that have data. Check SUITABLE and the layer's CRS.")
        raise FieldwalkerError(message.format(bands[0].name))
    if truth.all():
        message = tr(
            "No unsuitable polygon lies on cells of {} that have data. Draw some on roofs, rock or water, or "
            "choose fewer values in SUITABLE."
        )
        raise FieldwalkerError(message.format(bands[0].name))
    kinds = [_thinned(table[own], polygon[own], _MOST_PER_KIND, seed) for own in (truth, ~truth)]
    table, polygon = map(np.concatenate, zip(*kinds, strict=True))
    return Samples(table, polygon, values, is_suitable)


def _thinned(table: Array, polygon: Array, most: int, seed: int) -> tuple[Array, Array]:
    """A random cell of each polygon in turn, until there are `most`."""
    order = np.lexsort((np.random.default_rng(seed).random(len(polygon)), polygon))
    turn = np.arange(len(order)) - np.searchsorted(polygon[order], polygon[order])
    kept = order[np.argsort(turn, kind="stable")[:most]]
    return table[kept], polygon[kept]
