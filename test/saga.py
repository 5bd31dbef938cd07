"""SAGA GIS as the paper runs it: the oracle of the tests and the peer of the benchmarks."""

import os
import shutil
import subprocess
from pathlib import Path

import rasterio.shutil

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

_WOOD = "-SLOPE slop.sgrd -PROFC proc.sgrd -PLANC plac.sgrd -LONGC logc.sgrd -CROSC croc.sgrd"
_WOOD += " -MINIC minc.sgrd -MAXIC maxc.sgrd"
_CURVATURES = "-C_LOCAL clo.sgrd -C_UP cup.sgrd -C_UP_LOCAL clu.sgrd -C_DOWN cdo.sgrd -C_DOWN_LOCAL cdl.sgrd"

# By the layers that each makes.
LAYER_COMMANDS = {
    "ioc": CANDIDATE_COMMANDS[6],
    "conv_r": CANDIDATE_COMMANDS[1],
    "nego": "ta_lighting 5 -DEM dem.sgrd -POS poso.sgrd -NEG nego.sgrd -RADIUS 100 -METHOD 0 -DLEVEL 3 -NDIRS 8",
    "slop,proc,plac,logc,croc,minc,maxc": f"ta_morphometry 23 -DEM dem.sgrd {_WOOD} -SIZE 2 -CONSTRAIN 1",
    "rare": "ta_morphometry 6 -DEM dem.sgrd -AREA rare.sgrd",
    "wind": "ta_morphometry 27 -DEM dem.sgrd -EXPOSITION wind.sgrd -MAXDIST 0.1 -STEP 15 -ACCEL 1.5",
    "tpi": "ta_morphometry 28 -DEM dem.sgrd -TPI tpi.sgrd -SCALE_MIN 1 -SCALE_MAX 8 -SCALE_NUM 8",
    "vld": "ta_morphometry 14 -DEM dem.sgrd -HU vld.sgrd",
    "mpi": "ta_morphometry 7 -DEM dem.sgrd -PROTECTION mpi.sgrd -RADIUS 100",
    "tri": "ta_morphometry 16 -DEM dem.sgrd -TRI tri.sgrd -MODE 1 -RADIUS 2",
    "vrm": "ta_morphometry 17 -DEM dem.sgrd -VRM vrm.sgrd -MODE 1 -RADIUS 2",
    "txt": "ta_morphometry 20 -DEM dem.sgrd -TEXTURE txt.sgrd -EPSILON 0 -SCALE 2 -METHOD 1",
    "clo,cup,clu,cdo,cdl": f"ta_morphometry 26 -DEM dem.sgrd {_CURVATURES}",
    "flo": "ta_hydrology 1 -ELEVATION dem.sgrd -FLOW flo.sgrd -FLOW_UNIT 0 -METHOD 3",
    "fpl": "ta_hydrology 6 -ELEVATION dem.sgrd -LENGTH fpl.sgrd -METHOD 1",
    "spl": "ta_hydrology 7 -DEM dem.sgrd -LENGTH spl.sgrd",
    "cbl": "ta_hydrology 10 -DEM dem.sgrd -BALANCE cbl.sgrd -METHOD 1",
    "twi": "ta_hydrology 15 -DEM dem.sgrd -TWI twi.sgrd",
}


def system_environment() -> dict[str, str]:
    """The variables for a program from the system's packages, which has its own GDAL and Python."""
    variables = {key: value for key, value in os.environ.items() if not key.startswith(("GDAL_", "PROJ_D", "PYTHON"))}
    folders = [folder for folder in variables["PATH"].split(os.pathsep) if ".conda" not in folder]
    return variables | {"PATH": os.pathsep.join(folders)}


def convert_for_saga(dem: Path, folder: Path) -> None:
    """Write the `dem.sgrd` that the commands read."""
    rasterio.shutil.copy(dem, folder / "dem.sdat", driver="SAGA")


def run_saga(commands: tuple[str, ...], folder: Path, cores: int) -> None:
    """Run commands in a folder. They go into one script, since SAGA takes over a second to start."""
    (folder / "commands.txt").write_text("".join(f"{command}\n" for command in commands))
    arguments = ["saga_cmd", "-f=q", f"-c={cores}", "commands.txt"]
    subprocess.run(arguments, cwd=folder, env=system_environment(), check=True, capture_output=True)
