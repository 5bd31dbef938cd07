"""SAGA GIS as the paper runs it: the oracle of the tests and the peer of the benchmarks."""

import shlex
import shutil
import subprocess
from pathlib import Path

import rasterio.shutil

from fieldwalker.benchmarks.harness import system_environment

HAS_SAGA = shutil.which("saga_cmd") is not None

_CONVEXITY = "ta_morphometry 21 -DEM dem.sgrd -KERNEL 1 -TYPE 0 -EPSILON 0 -SCALE 2"
_PERCENTS = ";".join(map(str, range(5, 100, 5)))

CANDIDATE_COMMANDS = (
    f"{_CONVEXITY} -CONVEXITY conv_c.sgrd -METHOD 0 -DW_WEIGHTING 0",
    f"{_CONVEXITY} -CONVEXITY conv_r.sgrd -METHOD 1",
    "imagery_segmentation 0 -GRID conv_c.sgrd -SEGMENTS segc.sgrd -SEEDS seeds.shp -OUTPUT 1 -DOWN 1 -EDGE 0",
    "imagery_segmentation 0 -GRID conv_r.sgrd -SEGMENTS seg.sgrd -SEEDS seedsr.shp -OUTPUT 1 -DOWN 1 -EDGE 0",
    "shapes_grid 6 -GRID seg.sgrd -POLYGONS seg.shp -CLASS_ALL 1 -SPLIT 1",
    "shapes_polygons 7 -SHAPES seg.shp -INDEX idx.shp -GYROS 1 -FERET 1 -FERET_DIRS 18",
    "ta_morphometry 2 -ELEVATION dem.sgrd -CONVERGENCE ioc.sgrd -RADIUS 5 -SLOPE 1 -DIFFERENCE 0 -DW_WEIGHTING 0",
    "shapes_grid 2 -GRIDS dem.sgrd;ioc.sgrd -POLYGONS idx.shp -RESULT stats.shp -METHOD 0 -COUNT 0 "
    f"-QUANTILES {_PERCENTS}",
)


def convert_for_saga(dem: Path, folder: Path) -> None:
    """Write the `dem.sgrd` that the commands read."""
    rasterio.shutil.copy(dem, folder / "dem.sdat", driver="SAGA")


def run_saga(commands: tuple[str, ...], folder: Path, cores: int) -> None:
    """Run commands in a folder."""
    for command in commands:
        arguments = ["saga_cmd", "-f=q", f"-c={cores}", *shlex.split(command)]
        subprocess.run(arguments, cwd=folder, env=system_environment(), check=True, capture_output=True)
