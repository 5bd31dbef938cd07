"""GDAL's virtual raster format, for tiles that fit together."""

from collections.abc import Iterator
from html import escape
from pathlib import Path

import numpy as np
import shapely

from fieldwalker.common.contents import CONTENT_TAG
from fieldwalker.common.units import USUAL_FILLS
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.crs import wkt_of
from fieldwalker.core.geo.grid import Grid, Window
from fieldwalker.core.geo.heights import unit_name
from fieldwalker.core.mosaic.headers import TileHeader, heights_in
from fieldwalker.core.parallel import in_threads

_SAMPLED_TILES = 16


def common_grid(usual: TileHeader, tiles: list[TileHeader]) -> Grid:
    """On the cells of the usual tile, so that those like it are copied exactly."""
    places = _edges_on(usual.grid, np.concatenate([tile.grid.corners for tile in tiles]))
    (top, left), (bottom, right) = np.floor(places.min(axis=1)).tolist(), np.ceil(places.max(axis=1)).tolist()
    return usual.grid.clipped(Window(int(top), int(left), int(bottom - top), int(right - left)))


def _edges_on(grid: Grid, corners: Array) -> Array:
    """Rows and columns from the grid's outer corner, without the noise of text headers."""
    return np.asarray(np.round(np.add(grid.map_to_cells(corners), 0.5), 2))


def as_vrt(grid: Grid, usual: TileHeader, tiles: list[TileHeader], home: Path) -> str:
    """The text of a mosaic that will lie in the folder `home`."""
    scale, offset, unit, _ = usual.encoding
    # Later sources win, so those with a collar come first, and those that are copied exactly last.
    texts = (_source(tile, grid, home) for tile in tiles)
    sources = [(not tile.has_zero_fill, '"nearest"' in text, text) for tile, text in zip(tiles, texts, strict=True)]
    lines = [
        f'<VRTDataset rasterXSize="{grid.cols}" rasterYSize="{grid.rows}">',
        f"<SRS>{escape(wkt_of(grid.crs) or '')}</SRS>",
        f"<GeoTransform>{', '.join(str(float(each)) for each in grid.transform.to_gdal())}</GeoTransform>",
        f'<Metadata><MDI key="{CONTENT_TAG}">{escape(usual.content)}</MDI></Metadata>',
        '<VRTRasterBand dataType="Float32" band="1"><NoDataValue>-9999</NoDataValue>',
        f"<Scale>{scale}</Scale><Offset>{offset}</Offset><UnitType>{unit_name(unit) if unit else ''}</UnitType>",
        *_statistics(tiles),
        *(source for *_, source in sorted(sources, key=lambda each: each[:2])),
        "</VRTRasterBand></VRTDataset>\n",
    ]
    return "\n".join(lines)


def _statistics(tiles: list[TileHeader]) -> Iterator[str]:
    """From a few tiles. Without them QGIS would read every tile before it showed the layer."""
    sample = tiles[:: len(tiles) // _SAMPLED_TILES + 1]
    heights = np.array(
        list(in_threads(lambda tile: heights_in(tile, shapely.Polygon(tile.grid.corners).bounds), sample))
    )
    stored = (heights[np.isfinite(heights)] - tiles[0].encoding.offset) / tiles[0].encoding.scale
    if len(stored):
        figures = {"MINIMUM": stored.min(), "MAXIMUM": stored.max(), "MEAN": stored.mean(), "STDDEV": stored.std()}
        items = (f'<MDI key="STATISTICS_{name}">{value}</MDI>' for name, value in figures.items())
        yield f'<Metadata><MDI key="STATISTICS_APPROXIMATE">YES</MDI>{"".join(items)}</Metadata>'


def _source(tile: TileHeader, grid: Grid, home: Path) -> str:
    (top, _, bottom, _), (left, right, _, _) = _edges_on(grid, tile.grid.corners).tolist()
    rows, cols = tile.grid.rows, tile.grid.cols
    is_same_size = abs(right - left - cols) < 0.5
    is_copied = is_same_size and top % 1 == left % 1 == 0
    resampling = "nearest" if is_copied else "bilinear" if is_same_size else "average"
    # A mosaic above its tiles can be moved along with them.
    is_relative = Path(tile.path).is_relative_to(home)
    name = Path(tile.path).relative_to(home).as_posix() if is_relative else tile.path
    # A source has one such value. Those that the reader knows as fill need no mention.
    is_known = tile.fill is None or tile.fill != tile.fill or tile.fill in USUAL_FILLS or abs(tile.fill) > 1e30
    fill = 0.0 if tile.has_zero_fill and is_known else tile.fill
    clear = "" if fill is None else f"<NODATA>{fill!r}</NODATA>"
    return (
        f'<ComplexSource resampling="{resampling}">'
        f'<SourceFilename relativeToVRT="{is_relative:d}">{escape(name)}</SourceFilename><SourceBand>1</SourceBand>'
        f'<SrcRect xOff="0" yOff="0" xSize="{cols}" ySize="{rows}"/>'
        f'<DstRect xOff="{left}" yOff="{top}" xSize="{right - left}" ySize="{bottom - top}"/>'
        f"{'<UseMaskBand>true</UseMaskBand>' if tile.has_mask else clear}</ComplexSource>"
    )
