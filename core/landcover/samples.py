"""The cells of a composite under the training polygons."""

from typing import NamedTuple

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.names import plain_name
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import log
from fieldwalker.core.geo.band import Band
from fieldwalker.core.geo.masks import Rasterizer, read_polygons
from fieldwalker.core.geo.sources import VectorInput
from fieldwalker.core.geo.tiling import Tile, map_tiles
from fieldwalker.core.geo.vectors import value_names

_MOST_PER_CLASS = 12_000


class Samples(NamedTuple):
    """A row per cell, with the number of its polygon. The other arrays have a row per polygon."""

    table: Array
    polygon: Array
    values: Array
    is_suitable: Array


def listed_values(text: str, known: set[str], field: str) -> set[str]:
    """The values that a text lists, with semicolons or commas between them.

    >>> sorted(listed_values("2.0, Forest", {"1", "2", "forest"}, "cover"))
    ['2', 'forest']
    """
    parts = [text] if plain_name(text) in known else text.split(";" if ";" in text else ",")
    listed = {plain_name(part.strip().strip("'\"")) for part in parts} - {""}
    listed = {value if value in known else value.removesuffix(".0") for value in listed}
    if not listed or listed - known:
        raise FieldwalkerError(
            tr(
                "SUITABLE is '{}', but the values of '{}' are: {}. List some of those, with semicolons between them."
            ).format(text, field, "; ".join(sorted(known)[:30]))
        )
    return listed


def sample_polygons(bands: list[Band], training: VectorInput, field: str, suitable: str, seed: int) -> Samples:
    """Where a class has too many cells, its largest polygons are thinned first."""
    shapes, columns = read_polygons(training, bands[0].grid, [field])
    values = np.array(value_names(columns[field]), dtype=object)
    if unnamed := int(np.sum(values == "")):
        log.warning(tr("{} polygon(s) have no value in '{}' and are left out.").format(unnamed, field))
    shapes, values = shapes[values != ""], values[values != ""]
    is_suitable = np.isin(values, list(listed_values(suitable, set(values), field)))
    rasterizer = Rasterizer(shapes, bands[0].grid, np.arange(1, len(shapes) + 1, dtype=np.int32))

    def sample(tile: Tile) -> tuple[Array, Array]:
        polygon = rasterizer.read(tile.window) - 1
        table = np.stack([band.read(tile.window)[polygon >= 0] for band in bands], axis=1)
        is_whole = np.isfinite(table).all(axis=1)
        return _thinned(table[is_whole], polygon[polygon >= 0][is_whole], _MOST_PER_CLASS, seed)

    parts = [(np.empty((0, len(bands)), dtype=np.float32), np.empty(0, dtype=np.int32))]
    parts += map_tiles(bands[0], sample, 0, 1024, wanted=rasterizer.reaches)
    table, polygon = map(np.concatenate, zip(*parts, strict=True))
    if missed := len(shapes) - len(np.unique(polygon)):
        log.warning(tr("{} of {} polygons hold no cell with data and are left out.").format(missed, len(shapes)))
    classes = []
    for wanted, name in ((True, "suitable"), (False, "other")):
        own = is_suitable[polygon] == wanted
        if not own.any():
            raise FieldwalkerError(
                tr(
                    "No polygon of {} ground lies on cells of {} that have data. Draw some of both kinds, and "
                    "check SUITABLE and the layer's CRS."
                ).format(name, bands[0].name)
            )
        classes.append(_thinned(table[own], polygon[own], _MOST_PER_CLASS, seed))
    table, polygon = map(np.concatenate, zip(*classes, strict=True))
    return Samples(table, polygon, values, is_suitable)


def _thinned(table: Array, polygon: Array, most: int, seed: int) -> tuple[Array, Array]:
    """A random cell of each polygon in turn, until there are `most`."""
    order = np.lexsort((np.random.default_rng(seed).random(len(polygon)), polygon))
    turn = np.arange(len(order)) - np.searchsorted(polygon[order], polygon[order])
    kept = order[np.argsort(turn, kind="stable")[:most]]
    return table[kept], polygon[kept]
