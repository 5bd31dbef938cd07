"""Small made-up inputs, written without the code under test."""

import re
import sqlite3
import sys
from contextlib import closing

import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
from affine import Affine
from hypothesis import strategies as st
from platformdirs import user_cache_path

from new_shapes import plant

UTM = "EPSG:32633"
WEST, NORTH = 500_000, 5_540_000
METRE_GRID = Affine(1, 0, WEST, 0, -1, NORTH)
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=4,
)
with_links = pytest.mark.skipif(sys.platform == "win32", reason="Windows keeps symbolic links for administrators")

# East and south of the corner, radius and height, in metres.
MOUNDS = [(60.0, 70.0, 8, 1.0), (128.0, 128.0, 12, 1.5), (190.0, 60.0, 10, 0.8), (80.0, 190.0, 7, 1.2)]


def ground(east, south):
    """A tilted hill with four mounds of the profile (1 - r²)², whose volume is a third of their cylinder's."""
    heights = 200 + 0.08 * east - 0.05 * south - 1e-4 * ((east - 128) ** 2 + (south - 128) ** 2)
    for x, y, radius, height in MOUNDS:
        heights = heights + height * np.clip(1 - ((east - x) ** 2 + (south - y) ** 2) / radius**2, 0, None) ** 2
    return heights


def mound_field(side=256):
    south, east = np.indices((side, side)) + 0.5
    return ground(east, south).astype(np.float32)


def mound_centres():
    return np.array([(WEST + x, NORTH - y) for x, y, _, _ in MOUNDS])


def write_raster(path, values, transform=METRE_GRID, crs=UTM, driver="GTiff", bands=None, **profile):
    values = values.reshape(-1, *values.shape[-2:])
    count, height, width = values.shape
    with rasterio.open(path, "w", driver, width, height, count, crs, transform, values.dtype, **profile) as dataset:
        dataset.write(values)
        for name, value in (bands or {}).items():
            setattr(dataset, name, value)
    return path


def write_vector(path, shapes, crs=UTM, layer=None, **columns):
    values = [np.array(each, dtype=object if isinstance(each[0], str) else None) for each in columns.values()]
    wkb = shapely.to_wkb(np.array(shapes, dtype=object))
    pyogrio.raw.write(str(path), wkb, values, list(columns), layer=layer, crs=crs, geometry_type="Unknown")
    return path


def read_vector(path, layer=None):
    """Geometries and a dict of columns."""
    meta, _, wkb, values = pyogrio.raw.read(str(path), layer)
    return shapely.from_wkb(wkb), dict(zip(meta["fields"], values, strict=True))


def centres(shapes):
    return shapely.get_coordinates(shapely.centroid(shapes))


def in_order(path):
    """A layer sorted by place."""
    shapes, columns = read_vector(path)
    order = np.lexsort(centres(shapes).round(2).T)
    return shapes[order], {name: column[order] for name, column in columns.items()}


def files_in(folder):
    return sorted(path.name for path in folder.iterdir())


def read_raster(path, nan_for_nodata=False):
    """One band as rows and columns, or several as bands of them."""
    with rasterio.open(path) as dataset:
        values = dataset.read(masked=True).astype("f4").filled(np.nan) if nan_for_nodata else dataset.read()
    return values[0] if len(values) == 1 else values


def same_layers(first, second):
    """Whether two layers have features, and the very same ones in the same order."""
    (shapes, columns), (other_shapes, others) = read_vector(first), read_vector(second)
    np.testing.assert_equal(columns, others)
    return len(shapes) > 0 and bool((shapes == other_shapes).all())


def rough_field(side=256, seed=0):
    """The mound field with a survey's noise, in whole centimetres."""
    return (mound_field(side) + np.random.default_rng(seed).normal(0, 0.02, (side, side))).round(2).astype("f4")


def box_at(west, east, south=256, north=0):
    """A rectangle, in metres east and south of the corner."""
    return shapely.box(WEST + west, NORTH - south, WEST + east, NORTH - north)


def text_of(report):
    """A report without its pictures."""
    return re.sub(r'src="data:[^"]+"', "", report.read_text("utf-8"))


def move_user_folders(monkeypatch, folder):
    """Put the user's cache and data into a folder, on any system. Returns the folder of unfinished searches."""
    for name in ("XDG_CACHE_HOME", "XDG_DATA_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
        monkeypatch.setenv(name, str(folder))
    return user_cache_path("fieldwalker", appauthor=False) / "unfinished"


def execute(path, *statements):
    """Change a GeoPackage's fields as another program would. Its triggers name functions that they do not call."""
    with closing(sqlite3.connect(path)) as connection, connection:
        for name in ("ST_IsEmpty", "ST_MinX", "ST_MinY", "ST_MaxX", "ST_MaxY"):
            connection.create_function(name, 1, lambda _: 0)
        for statement in statements:
            connection.execute(statement)


def planted(path, name, count, seed, cell=1.0, length=0, side=384):
    """A DEM with the four usual mounds, and the shapes' places."""
    heights = rough_field(side, seed)
    pixels = plant(heights[:, side // 3 :], name, count, seed, cell, length) + np.array([side // 3, 0])
    return write_raster(path, heights, Affine(cell, 0, WEST, 0, -cell, NORTH)), shapely.points(
        (WEST, NORTH) + pixels * (cell, -cell)
    )
