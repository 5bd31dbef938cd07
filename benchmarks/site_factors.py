"""Streams and walking time beside GRASS.

4,000 cells square at 5 m (real terrain, mirrored). GRASS GIS 8.2 is timed on rasters already in its database, without
its start-up. `r.walk` uses another cost function, over the same eight neighbours.
"""

import shlex
import shutil
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import rasterio
import shapely

from fieldwalker.benchmarks.harness import (
    engine_peak_megabytes,
    mirrored_terrain,
    print_table,
    seconds,
)
from fieldwalker.core.geo.vector_output import write_features
from fieldwalker.core.geo.vectors import Features
from fieldwalker.engine.pool import stop_engines
from fieldwalker.test.harness import run
from fieldwalker.test.saga import system_environment

TERRAINS = {"forest": "terrain-open/quebec_forest_1m.tif", "plain": "terrain-test/nl_arable_plain_1m.tif"}


def _grass(*arguments: object) -> None:
    subprocess.run(["grass", *map(str, arguments)], env=system_environment(), check=True, capture_output=True)


def _speed(folder: Path) -> Iterator[tuple[object, ...]]:
    for name, source in TERRAINS.items():
        dem, lines, cells = (
            mirrored_terrain(folder / f"{name}.tif", source, 4000, 5),
            folder / f"{name}.gpkg",
            folder / f"{name}_cells.tif",
        )
        run("extractstreams", INPUT=dem, MIN_AREA=0.5, OUTPUT=lines, RASTER=cells)
        streams = seconds(partial(run, "extractstreams", INPUT=dem, MIN_AREA=0.5, OUTPUT=folder / "again.gpkg"))
        walking = seconds(partial(run, "walkingtime", INPUT=dem, TARGETS=lines, OUTPUT=folder / "hours.tif"))
        _grass("-c", dem, "-e", folder / name)

        def module(command: str, mapset: Path = folder / name / "PERMANENT") -> float:
            return seconds(partial(_grass, mapset, "--exec", *shlex.split(command)), 1)

        # GRASS is timed on rasters already in its database, with all the memory that it wants.
        for preparation in (
            f"r.in.gdal {dem} output=dem",
            f"r.in.gdal {cells} output=start",
            "r.null start setnull=0",
            "r.mapcalc 'none = 0'",
        ):
            module(preparation)
        start_up = module("g.version")
        watershed = module("r.watershed -s elevation=dem threshold=20000 stream=streams") - start_up
        walk = module("r.walk elevation=dem friction=none start_raster=start output=hours memory=4000") - start_up
        yield name, "extractstreams, r.watershed -s", streams, watershed, f"{watershed / streams:.1f}"
        yield name, "walkingtime, r.walk", walking, walk, f"{walk / walking:.1f}"


def _memory(folder: Path) -> Iterator[tuple[object, ...]]:
    dem, lines, factors = (
        mirrored_terrain(folder / "large.tif", TERRAINS["forest"], 10_000, 5),
        folder / "lines.gpkg",
        folder / "factors.tif",
    )
    with rasterio.open(dem) as dataset:
        places = np.random.default_rng(1).uniform(dataset.bounds[:2], dataset.bounds[2:], (500, 2))
    jobs: dict[str, dict[str, object]] = {
        "extractstreams": {"INPUT": dem, "MIN_AREA": 0.5, "OUTPUT": lines},
        "walkingtime": {"INPUT": dem, "TARGETS": lines, "OUTPUT": folder / "hours.tif"},
        "sitefactors": {"INPUT": dem, "PRESET": "paper", "OUTPUT": factors},
        "susceptibility": {
            "FACTORS": [str(factors), str(folder / "hours.tif")],
            "SITES": folder / "sites.gpkg",
            "METHOD": "entropy",
            **{key: folder / name for key, name in (("OUTPUT", "i.tif"), ("CLASSES", "c.tif"), ("REPORT", "r.html"))},
        },
    }
    write_features(folder / "sites.gpkg", [Features(np.asarray(shapely.points(places)))], "Point")
    for name, values in jobs.items():
        stop_engines()
        yield name, round(seconds(partial(run, name, **values), 1)), engine_peak_megabytes()


def main(folder: Path) -> None:
    """Speed on 4,000 cells square, file to file; memory on 10,000 square, with six factors."""
    if shutil.which("grass"):
        print_table(("Terrain", "Job", "Ours, s", "GRASS, s", "Times faster"), _speed(folder))
    else:
        print("GRASS GIS is not installed, so the speeds are left out.\n")
    print_table(("Algorithm", "Seconds", "Engine's peak, MB"), _memory(folder))
