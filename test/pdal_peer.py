"""PDAL, which comes with QGIS, as an oracle and a peer."""

import json
import subprocess
from collections.abc import Sequence
from pathlib import Path

import rasterio


def pdal_terrain(files: Sequence[Path], like: Path, output: Path) -> None:
    """Triangulate the ground points onto the grid of a raster."""
    with rasterio.open(like) as dataset:
        grid = {"resolution": dataset.res[0], "origin_x": dataset.bounds.left, "origin_y": dataset.bounds.bottom}
        grid |= {"width": dataset.width, "height": dataset.height}
    stages = [
        *map(str, files),
        {"type": "filters.range", "limits": "Classification[2:2]"},
        {"type": "filters.merge"},
        {"type": "filters.delaunay"},
        {"type": "filters.faceraster", **grid},
        {"type": "writers.raster", "filename": str(output), "data_type": "float32", "nodata": -9999},
    ]
    subprocess.run(["pdal", "pipeline", "--stdin"], input=json.dumps(stages), text=True, check=True)
