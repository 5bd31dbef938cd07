"""The ground of `helpers.ground`, stored in all the ways that users bring. Each function returns a path."""

import zipfile

import numpy as np
import rasterio.shutil
from affine import Affine
from pyproj import Transformer

from helpers import METRE_GRID, NORTH, UTM, WEST, ground, mound_field, write_raster

US_FOOT = 1200 / 3937
UTM_IN_FEET = "+proj=utm +zone=33 +datum=WGS84 +units=us-ft"


def _sampled(folder, crs, transform, shape, per_metre=1.0):
    rows, cols = np.indices(shape) + 0.5
    a, b, c, d, e, f = transform[:6]
    x, y = Transformer.from_crs(crs, UTM, always_xy=True).transform(a * cols + b * rows + c, d * cols + e * rows + f)
    return write_raster(folder / "dem.tif", (ground(x - WEST, NORTH - y) * per_metre).astype("f4"), transform, crs)


def _from_corner(folder, crs, width, height, shape, **details):
    x, y = Transformer.from_crs(UTM, crs, always_xy=True).transform(WEST, NORTH)
    return _sampled(folder, crs, Affine(width, 0, x, 0, -height, y), shape, **details)


def _with_voids(fill, dtype="f4", per_metre=1):
    heights = mound_field() * per_metre
    heights[:9] = heights[:, -7:] = heights[150:170, 180:230] = fill
    return (heights if dtype[0] == "f" else heights.round()).astype(dtype)


def _converted(folder, name, driver):
    rasterio.shutil.copy(write_raster(folder / "plain.tif", mound_field()), folder / name, driver=driver)
    return folder / name


def mosaic(folder, sources, side=256, nodata=""):
    """A Float32 VRT of (file name, top, left, rows, cols)."""
    parts = "".join(
        f'<SimpleSource><SourceFilename relativeToVRT="1">{name}</SourceFilename><SourceBand>1</SourceBand>'
        f'<SrcRect xOff="0" yOff="0" xSize="{cols}" ySize="{rows}"/>'
        f'<DstRect xOff="{left}" yOff="{top}" xSize="{cols}" ySize="{rows}"/></SimpleSource>'
        for name, top, left, rows, cols in sources
    )
    (folder / "dem.vrt").write_text(
        f'<VRTDataset rasterXSize="{side}" rasterYSize="{side}"><SRS>{UTM}</SRS>'
        f"<GeoTransform>{WEST},1,0,{NORTH},0,-1</GeoTransform>"
        f'<VRTRasterBand dataType="Float32" band="1">{nodata}{parts}</VRTRasterBand></VRTDataset>'
    )
    return folder / "dem.vrt"


def four_files(folder):
    """The second mound lies on their common corner, and the mosaic has a gap but declares no nodata."""
    corners = [(top, left) for top in (0, 128) for left in (0, 128)]
    for top, left in corners:
        write_raster(folder / f"{top}_{left}.tif", mound_field()[top : top + 128, left : left + 128])
    return mosaic(folder, [(f"{top}_{left}.tif", top, left, 128, 128) for top, left in corners], side=300)


def integer_nodata_behind_float_vrt(folder):
    write_raster(folder / "tile.tif", _with_voids(32767, "i2", 100), nodata=32767)
    return mosaic(folder, [("tile.tif", 0, 0, 256, 256)], nodata="<UnitType>cm</UnitType>")


def zipped(folder):
    with zipfile.ZipFile(folder / "dem.zip", "w") as archive:
        archive.write(write_raster(folder / "plain.tif", mound_field()), "tiles/plain.tif")
        archive.writestr("readme.txt", "terms of use")
    return folder / "dem.zip"


def scale_and_offset(folder):
    stored = ((mound_field() - 200) * 1000).round().astype("i2")
    return write_raster(folder / "dem.tif", stored, bands={"scales": [0.001], "offsets": [200]})


def nan_holes(folder):
    heights = _with_voids(np.nan)
    heights[np.random.default_rng(0).random(heights.shape) < 0.01] = np.nan
    return write_raster(folder / "dem.tif", heights)


def mask_band(folder):
    path = write_raster(folder / "dem.tif", _with_voids(0))
    with rasterio.open(path, "r+") as dataset:
        dataset.write_mask(_with_voids(0) != 0)
    return path


def _plain(values, **details):
    return lambda folder: write_raster(folder / "dem.tif", values, **details)


VARIANTS = {
    "degrees": lambda folder: _from_corner(folder, "EPSG:4326", 1e-5, 1e-5, (230, 357)),
    "web mercator": lambda folder: _from_corner(folder, "EPSG:3857", 1.5, 1.5, (266, 266)),
    "feet": lambda folder: _from_corner(folder, UTM_IN_FEET, 3, 3, (280, 280), per_metre=1 / US_FOOT),
    "oblong cells": lambda folder: _from_corner(folder, UTM, 0.8, 1.3, (197, 320)),
    "barely unequal cells": lambda folder: _from_corner(folder, UTM, 0.9992, 0.9988, (256, 256)),
    "fine cells": lambda folder: _from_corner(folder, UTM, 0.4, 0.4, (640, 640)),
    "rotated": lambda folder: _sampled(folder, UTM, Affine(0.995, 0.1, WEST - 20, 0.1, -0.995, NORTH), (280, 280)),
    "south-up": _plain(mound_field()[::-1], transform=Affine(1, 0, WEST, 0, 1, NORTH - 256)),
    "centimetres by band unit": _plain(_with_voids(-1, "i2", 100), nodata=-1, bands={"units": ["cm"]}),
    "feet by vertical CRS": _plain(mound_field() / np.float32(US_FOOT), crs=f"{UTM}+6360"),
    "no CRS": _plain(mound_field(), crs=None, transform=METRE_GRID),
    "float64 with nodata": _plain(_with_voids(-1234.5678, "f8"), nodata=-1234.5678),
    **{f"fill {fill}": _plain(_with_voids(fill)) for fill in (-9999, -32767, -32768, -99999, 3.4e38, -3.4e38)},
    "asc": lambda folder: _converted(folder, "dem.asc", "AAIGrid"),
    "xyz": lambda folder: _converted(folder, "dem.xyz", "XYZ"),
    "cog": lambda folder: _converted(folder, "dem.tif", "COG"),
    **{
        make.__name__: make
        for make in (four_files, integer_nodata_behind_float_vrt, zipped, scale_and_offset, nan_holes, mask_band)
    },
}


def truncated(folder):
    path = write_raster(folder / "cut.tif", mound_field(), compress="deflate", tiled=True, blockxsize=64, blockysize=64)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    return path


def truncated_text(folder):
    path = VARIANTS["asc"](folder)
    path.write_bytes(path.read_bytes()[:100_000])
    return path


# Unusable rasters, by what the error must say.
BAD = {
    "cut.tif": truncated,
    "dem.asc": truncated_text,
    "gone.tif, which is missing": lambda folder: mosaic(folder, [("gone.tif", 0, 0, 9, 9)]),
    "Cannot read .*absent.tif": lambda folder: folder / "absent.tif",
    "colour picture": lambda folder: write_raster(folder / "photo.tif", np.ones((3, 9, 9), "u1")),
    "Every cell of void.tif is nodata": lambda folder: write_raster(folder / "void.tif", np.full((9, 9), -9999, "f4")),
    "are degrees": lambda folder: write_raster(
        folder / "a.tif", mound_field(), Affine(3e-4, 0, 15, 0, -3e-4, 50), None
    ),
    "impossible in WGS 84": lambda folder: write_raster(folder / "a.tif", mound_field(), crs="EPSG:4326"),
    "set HEIGHT_UNIT": lambda folder: write_raster(folder / "a.tif", mound_field(), bands={"units": ["K"]}),
}
