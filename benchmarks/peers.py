"""Beside other tools.

12 km² of real lowland. Each cell says how many times as long the tool takes. All write tiled Deflate GeoTIFFs, but
for WhiteboxTools 2.4, which writes uncompressed ones. "Copy" is the share of our time that only reading and writing
the DEM takes.
"""

import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import rasterio
import rasterio.shutil
import xarray as xr
import xrspatial

from fieldwalker.benchmarks.harness import lowland, print_table, read_heights, seconds, write_heights
from fieldwalker.core.geo.grid import Grid
from fieldwalker.test.harness import run

_WHITEBOX = Path(__file__).resolve().parents[1] / ".conda" / "whitebox" / "bin" / "whitebox_tools"
_LIKE_OURS = {"tiled": "YES", "compress": "DEFLATE", "zlevel": "1", "predictor": "3", "num_threads": "ALL_CPUS"}


class _Job(NamedTuple):
    """Our algorithm and its settings, and the same job in each tool that has it."""

    algorithm: str
    settings: dict[str, Any]
    whitebox: list[str]
    gdal: str = ""
    xrspatial: Callable[[xr.DataArray], xr.DataArray] | None = None


def _deviations(least: int, most: int, step: int) -> str:
    return (
        f"MaxElevationDeviation --out_mag=a.tif --out_scale=b.tif --min_scale={least} --max_scale={most} --step={step}"
    )


def _local_relief(heights: xr.DataArray) -> xr.DataArray:
    mean: xr.DataArray = xrspatial.convolution.convolution_2d(heights, np.full((41, 41), 1 / 41**2))
    return heights - mean


_JOBS = {
    "Hillshade": _Job("hillshade", {}, [], xrspatial=xrspatial.hillshade),
    "Hillshade in whole numbers": _Job("hillshade", {"EIGHT_BIT": True}, ["Hillshade -o=a.tif"], "hillshade"),
    "Slope": _Job("slope", {}, ["Slope -o=a.tif"], "slope", xrspatial.slope),
    "Local relief": _Job("slrm", {}, ["DiffFromMeanElev -o=a.tif --filterx=41 --filtery=41"], xrspatial=_local_relief),
    "Profile curvature": _Job("terrainvariables", {"VARIABLES": ["proc"]}, ["ProfileCurvature -o=a.tif"]),
    "MSTP": _Job("mstp", {}, [_deviations(3, 21, 2), _deviations(23, 203, 18), _deviations(223, 2023, 180)]),
    "Flow accumulation": _Job(
        "terrainvariables",
        {"VARIABLES": ["flo"]},
        ["FlowAccumulationFullWorkflow --out_dem=a.tif --out_pntr=b.tif --out_accum=c.tif"],
    ),
}


def _whitebox(commands: list[str], dem: Path) -> None:
    for tool, *options in map(str.split, commands):
        command = [str(_WHITEBOX), f"-r={tool}", f"--wd={dem.parent}", f"-i={dem.name}", "--compress_rasters=false"]
        subprocess.run([*command, *options], check=True, capture_output=True)


def _gdal(mode: str, dem: Path) -> None:
    options = _LIKE_OURS | ({"predictor": "2"} if mode == "hillshade" else {})
    command = ["gdaldem", mode, "-q", "-alg", "ZevenbergenThorne", "-compute_edges", str(dem), str(dem.with_stem("a"))]
    subprocess.run([*command, *(part for pair in options.items() for part in ("-co", "=".join(pair)))], check=True)


def _xrspatial(function: Callable[[xr.DataArray], xr.DataArray], dem: Path) -> None:
    with rasterio.open(dem, num_threads="ALL_CPUS") as source:
        heights, profile = xr.DataArray(source.read(1), dims=("y", "x"), attrs={"res": source.res}), source.profile
    with rasterio.open(dem.with_stem("a"), "w", **{**profile, **_LIKE_OURS}) as target:
        target.write(function(heights).to_numpy().astype(np.float32), 1)


def _rows(dem: Path) -> Iterator[list[object]]:
    output = dem.with_stem("ours")
    copying = seconds(partial(run, "invertdem", INPUT=dem, OUTPUT=output))
    for label, job in _JOBS.items():
        ours = seconds(partial(run, job.algorithm, INPUT=dem, OUTPUT=output, **job.settings))
        peers = [
            partial(_xrspatial, job.xrspatial, dem) if job.xrspatial else None,
            partial(_whitebox, job.whitebox, dem) if job.whitebox else None,
            partial(_gdal, job.gdal, dem) if job.gdal else None,
        ]
        # The first call may compile. A slow one is not repeated.
        times = [peer and (first if (first := seconds(peer, 1)) > 8 else seconds(peer)) for peer in peers]
        share = "" if job.settings.get("EIGHT_BIT") else f"{min(copying / ours, 1):.0%}"
        yield [label, ours, share, *(f"{time / ours:.1f}" if time else "" for time in times)]


def _strips_against_tiles(dem: Path) -> float:
    heights, grid = read_heights(dem)
    wide = np.hstack([np.roll(heights, 400 * step, axis=0) for step in range(10)])[:3000]
    tiled = write_heights(dem.with_stem("tiled"), wide, Grid(grid.crs, grid.transform, *wide.shape))
    rasterio.shutil.copy(tiled, dem.with_stem("strips"), **_LIKE_OURS | {"tiled": "NO"})
    draw = partial(run, "hillshade", EIGHT_BIT=True, OUTPUT=dem.with_stem("ours"))
    return seconds(partial(draw, INPUT=dem.with_stem("strips"))) / seconds(partial(draw, INPUT=tiled))


def main(folder: Path) -> None:
    """Print the table, and what a file in strips costs."""
    dem = lowland(folder / "dem.tif", 4000, 3000)
    print_table(("", "Fieldwalker", "Copy", "xarray-spatial 0.5", "WhiteboxTools", "`gdaldem`"), _rows(dem))
    print(f"A GeoTIFF 30,000 cells wide takes {_strips_against_tiles(dem):.1f} times as long in strips as in tiles.")
