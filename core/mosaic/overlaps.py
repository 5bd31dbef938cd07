"""Which tile counts where two show the same ground."""

import re
from contextlib import closing
from pathlib import Path

import numpy as np
import shapely

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import log
from fieldwalker.core.geo.addresses import short_name
from fieldwalker.core.geo.suitability import has_trees
from fieldwalker.core.mosaic.headers import TileHeader, has_zero_collar, heights_in, traits_of
from fieldwalker.core.parallel import in_threads

# Two surveys of one terrain agree to a metre nearly everywhere, unless it was dug in between.
_METRES_APART, _SHARE_APART, _MOST_SHARE_DUG = 1.0, 0.02, 0.5
# What agencies call a surface model.
_SURFACE = re.compile(r"(?<![a-z])(b?dom|n?dsm|mns|mds|dmp|dmo|nmpt|chm|surface)(?![a-z])")
_MOST_NAMED = 10


def with_zero_fill(tiles: list[TileHeader]) -> list[TileHeader]:
    """The tiles, with a mark on those whose collar of zeros would hide a neighbour."""
    outlines = shapely.polygons([tile.grid.corners for tile in tiles])
    inner = shapely.buffer(outlines, [-0.4 * abs(tile.steps[0]) for tile in tiles], quad_segs=1)
    first, second = shapely.STRtree(inner).query(inner, "intersects")
    overlapping = [tiles[index] for index in np.unique(first[first != second])]
    collared = {
        tile.path for tile, has in zip(overlapping, in_threads(has_zero_collar, overlapping), strict=True) if has
    }
    return [tile._replace(has_zero_fill=tile.path in collared) for tile in tiles]


def ranked(tiles: list[TileHeader], folder: Path) -> list[TileHeader]:
    """The tiles, with a higher rank for the later of two surveys or, if their names give no year, for the lower.

    Refuse two products, such as the terrain and surface models of one delivery.
    """
    names = [short_name(tile.origin, folder) for tile in tiles]
    outlines = shapely.polygons([tile.grid.corners for tile in tiles])
    pairs = shapely.STRtree(outlines).query(shapely.centroid(outlines), "within").T
    pairs = np.unique(np.sort(pairs[pairs[:, 0] != pairs[:, 1]]), axis=0).tolist()

    def higher_of(pair: list[int]) -> int | None:
        """The tile that lies higher where they differ, or None if they agree."""
        box = shapely.intersection_all(outlines[pair]).bounds
        first, second = (heights_in(tiles[index], box) * tiles[index].unit for index in pair)
        apart: Array = (second - first)[np.isfinite(second - first)]
        differences = apart[np.abs(apart) > _METRES_APART]
        if len(differences) <= _SHARE_APART * len(apart):
            return None
        lower, higher = pair if np.median(differences) > 0 else pair[::-1]
        if len(differences) > _MOST_SHARE_DUG * len(apart) or _is_surface(tiles[higher], names[higher], names[lower]):
            raise _two_products(names[lower], names[higher])
        return higher

    with closing(in_threads(higher_of, pairs)) as results:
        highers = list(results)
    surpassed, tiles = set(highers), list(tiles)
    for index in {index for pair in pairs for index in pair}:
        tiles[index] = tiles[index]._replace(rank=(_years_in(names[index]), index not in surpassed))
    ordered = [sorted(pair, key=lambda index: tiles[index].rank) for pair in pairs]
    decided = [
        (first, last)
        for (first, last), higher in zip(ordered, highers, strict=True)
        if higher is not None or tiles[first].rank[0] != tiles[last].rank[0]
    ]
    for first, last in decided[:_MOST_NAMED]:
        if tiles[first].rank[0] != tiles[last].rank[0]:
            message = tr("{0} and {1} show the same ground. {1} is used, because its name has the later year.")
        else:
            message = tr(
                "{0} and {1} differ on the same ground. {1} is used, because its heights are lower. To use the "
                "other, set PATTERN."
            )
        log.warning(message.format(names[first], names[last]))
    if len(decided) > _MOST_NAMED:
        log.warning(tr("The same was done for more pairs of tiles ({:,}).").format(len(decided) - _MOST_NAMED))
    return tiles


def _years_in(name: str) -> tuple[str, ...]:
    """All that may be a year or a date, latest first. Coordinates that look like one are the same for both tiles.

    >>> _years_in("2012/dtm_370_2006_20200131.tif")
    ('20200131', '2012', '2006')
    """
    return tuple(sorted(re.findall(r"(?<!\d)(?:19[89]|20[0-4])\d(?:[01]\d[0-3]\d)?(?!\d)", name), reverse=True))


def _is_surface(tile: TileHeader, name: str, other_name: str) -> bool:
    is_named_so = _SURFACE.search(name.lower()) and not _SURFACE.search(other_name.lower())
    return bool(is_named_so or ((traits := traits_of(tile)) and has_trees(traits, is_tile=True)))


def _two_products(lower: str, higher: str) -> FieldwalkerError:
    words = [word for word in re.findall(r"[^\W_]+", lower.lower()) if word not in higher.lower()]
    return FieldwalkerError(
        tr(
            "{} and {} give different heights for the same ground. Set PATTERN, such as {}, to pick the "
            "terrain models, or move the other files away."
        ).format(lower, higher, f"*{words[0]}*" if words else lower)
    )
