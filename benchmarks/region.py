"""Whole regions.

From a folder of Deflate GeoTIFFs of 1 km² at 1 m (real farmland, mirrored) to a GeoPackage, with the bundled
detector. The mirroring makes round shapes of its own, so the detections say nothing of false alarms.
"""

import os
import warnings
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import rasterio

from fieldwalker.benchmarks.harness import engine_peak_megabytes, mirrored_terrain, print_table, seconds
from fieldwalker.engine.pool import stop_engines
from fieldwalker.test.harness import run

SIDE = 1000


def tile_folder(folder: Path, rows: int, cols: int) -> Path:
    """Tiles of 1 km² as agencies deliver them. Four mirror images of real terrain repeat, placed by world files."""
    (tiles := folder / f"{rows} by {cols}").mkdir()
    with rasterio.open(mirrored_terrain(folder / "a.tif", "terrain-open/slovenia_farmland_1m.tif", SIDE, 1)) as real:
        heights, crs, west, north = real.read(1), real.crs, real.bounds.left, real.bounds.top
    layout = {"compress": "deflate", "predictor": 3, "tiled": True, "nodata": -9999}
    for down, across in product((0, 1), repeat=2):
        path = folder / f"{down}{across}.tif"
        with (
            warnings.catch_warnings(action="ignore"),
            rasterio.open(path, "w", "GTiff", SIDE, SIDE, 1, crs, None, np.float32, **layout) as tile,
        ):
            tile.write(heights[:: 1 - 2 * down, :: 1 - 2 * across], 1)
    for row, col in product(range(rows), range(cols)):
        os.link(folder / f"{row % 2}{col % 2}.tif", tiles / f"{row}_{col}.tif")
        (tiles / f"{row}_{col}.tfw").write_text(f"1\n0\n0\n-1\n{west + SIDE * col + 0.5}\n{north - SIDE * row - 0.5}\n")
    return tiles


def _rows(folder: Path) -> Iterator[tuple[object, ...]]:
    mosaic, result = folder / "region.vrt", dict[str, float]()
    for rows, cols in ((10, 10), (25, 40), (50, 50)):
        tiles = tile_folder(folder, rows, cols)
        stop_engines()
        joining = seconds(lambda tiles=tiles: run("mosaictiles", FOLDER=tiles, OUTPUT=mosaic), repeats=1)  # type: ignore[misc]
        run("detectfeatures", INPUT=tiles / "0_0.tif", OUTPUT=folder / "a.gpkg")
        took = seconds(lambda: result.update(run("detectfeatures", INPUT=mosaic, OUTPUT=folder / "a.gpkg")), repeats=1)
        km2, finds = result["SEARCHED_KM2"], result["DETECTION_COUNT"]
        yield f"{km2:,.0f}", f"{joining:.1f}", f"{took:.1f}", f"{took / km2:.4f}", f"{finds:,}", engine_peak_megabytes()


def main(folder: Path) -> None:
    """Each size has a new engine, which is cold for the mosaic and warm for the search."""
    print_table(
        ("km², and tiles", "Mosaic, s", "Search, s", "s per km²", "Detections", "Engine's peak, MB"), _rows(folder)
    )
