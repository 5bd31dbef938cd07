"""GDAL's virtual raster format, for tiles that fit together."""

import math
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import shapely

from fieldwalker.common.contents import CONTENT_TAG
from fieldwalker.common.units import USUAL_FILLS
from fieldwalker.core.geo.crs import wkt_of
from fieldwalker.core.geo.grid import Grid
from fieldwalker.core.geo.heights import unit_name
from fieldwalker.core.mosaic.fitting import Mosaic
from fieldwalker.core.mosaic.headers import TileHeader, heights_in
from fieldwalker.core.parallel import in_threads

_SAMPLED_TILES = 16


class _Source(NamedTuple):
    """A tile with its left, top, right and bottom in the mosaic's pixels, and how GDAL brings it there."""

    tile: TileHeader
    edges: tuple[float, float, float, float]
    resampling: str

    @classmethod
    def of(cls, tile: TileHeader, grid: Grid) -> Self:
        # Rounding removes the noise of text headers.
        (left, top), _, (right, bottom), _ = grid.map_to_pixels(tile.grid.corners).round(2).tolist()
        if abs(right - left - tile.grid.cols) >= 0.5:
            resampling = "average"
        else:
            resampling = "bilinear" if top % 1 or left % 1 else "nearest"
        return cls(tile, (left, top, right, bottom), resampling)


def as_vrt(mosaic: Mosaic, home: Path) -> str:
    """The text of a mosaic that will lie in the folder `home`."""
    grid, usual = mosaic.grid, mosaic.usual
    scale, offset, unit, _ = usual.encoding
    sources = [_Source.of(tile, grid) for tile in mosaic.tiles]
    # Later sources win, so within a rank those with a collar come first, and those that are copied exactly last.
    sources.sort(key=lambda source: (source.tile.rank, not source.tile.has_zero_fill, source.resampling == "nearest"))
    lines = [
        f'<VRTDataset rasterXSize="{grid.cols}" rasterYSize="{grid.rows}">',
        f"<SRS>{escape(wkt_of(grid.crs) or '')}</SRS>",
        f"<GeoTransform>{', '.join(str(float(each)) for each in grid.transform.to_gdal())}</GeoTransform>",
        f'<Metadata><MDI key="{CONTENT_TAG}">{escape(usual.content)}</MDI></Metadata>',
        '<VRTRasterBand dataType="Float32" band="1"><NoDataValue>-9999</NoDataValue>',
        f"<Scale>{scale}</Scale><Offset>{offset}</Offset><UnitType>{unit_name(unit) if unit else ''}</UnitType>",
        *_statistics(mosaic),
        *(_source_text(source, usual, home) for source in sources),
        "</VRTRasterBand></VRTDataset>\n",
    ]
    return "\n".join(lines)


def _statistics(mosaic: Mosaic) -> Iterator[str]:
    """The band's statistics, from a few tiles. Without them QGIS would read every tile before it showed the layer."""
    _, usual, tiles = mosaic
    sample = tiles[:: len(tiles) // _SAMPLED_TILES + 1]
    heights = np.array(
        list(in_threads(lambda tile: heights_in(tile, shapely.Polygon(tile.grid.corners).bounds) * tile.unit, sample))
    )
    stored = (heights[np.isfinite(heights)] / usual.unit - usual.encoding.offset) / usual.encoding.scale
    if len(stored):
        figures = {"MINIMUM": stored.min(), "MAXIMUM": stored.max(), "MEAN": stored.mean(), "STDDEV": stored.std()}
        items = (f'<MDI key="STATISTICS_{name}">{value}</MDI>' for name, value in figures.items())
        yield f'<Metadata><MDI key="STATISTICS_APPROXIMATE">YES</MDI>{"".join(items)}</Metadata>'


def _source_text(source: _Source, usual: TileHeader, home: Path) -> str:
    tile, (left, top, right, bottom), resampling = source
    # A mosaic above its tiles can be moved along with them.
    is_relative = Path(tile.path).is_relative_to(home)
    name = Path(tile.path).relative_to(home).as_posix() if is_relative else tile.path
    # A source has only one nodata value. Zero can take the place of one that the reader knows as fill anyway.
    is_known = tile.fill is None or np.isnan(tile.fill) or tile.fill in USUAL_FILLS or abs(tile.fill) > 1e30
    fill = 0.0 if tile.has_zero_fill and is_known else tile.fill
    clear = "" if fill is None else f"<NODATA>{fill!r}</NODATA>"
    return (
        f'<ComplexSource resampling="{resampling}">'
        f'<SourceFilename relativeToVRT="{is_relative:d}">{escape(name)}</SourceFilename><SourceBand>1</SourceBand>'
        f'<SrcRect xOff="0" yOff="0" xSize="{tile.grid.cols}" ySize="{tile.grid.rows}"/>'
        f'<DstRect xOff="{left}" yOff="{top}" xSize="{right - left}" ySize="{bottom - top}"/>'
        f"{'<UseMaskBand>true</UseMaskBand>' if tile.has_mask else clear}"
        f"{_recoding(tile, usual)}</ComplexSource>"
    )


def _recoding(tile: TileHeader, usual: TileHeader) -> str:
    """What makes GDAL bring a tile's stored values to the unit and the scale of the usual ones."""
    # The two kinds of foot are not told apart.
    factor = 1.0 if math.isclose(tile.unit, usual.unit, rel_tol=1e-5) else tile.unit / usual.unit
    ratio = tile.encoding.scale * factor / usual.encoding.scale
    offset = (tile.encoding.offset * factor - usual.encoding.offset) / usual.encoding.scale
    return "" if (ratio, offset) == (1, 0) else f"<ScaleOffset>{offset}</ScaleOffset><ScaleRatio>{ratio}</ScaleRatio>"
