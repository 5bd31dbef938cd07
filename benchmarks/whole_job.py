"""A whole assessment.

Real lowland. The panel is timed from a key's press until it is painted, while the map redraws.
"""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import shapely

from fieldwalker.benchmarks.harness import own_copy, print_table, read_heights, seconds
from fieldwalker.core.geo.vector_output import write_features
from fieldwalker.core.geo.vectors import Features
from fieldwalker.test.harness import run


def _scattered(dem: Path, count: int, path: Path, radius: float = 0) -> Path:
    """Unsure detections, or points, at random places with heights."""
    (heights, grid), rng = read_heights(dem), np.random.default_rng(count)
    cells = np.unravel_index(rng.choice(np.flatnonzero(np.isfinite(heights)), count), heights.shape)
    points = np.asarray(shapely.points(grid.cells_to_map(*cells)))
    columns = {"score": rng.random(count), "class": np.full(count, "mound", dtype=object)}
    if count < 10_000:
        columns["verdict"] = np.full(count, "unsure", dtype=object)
    shapes = shapely.buffer(points, radius, quad_segs=12) if radius else points
    write_features(path, [Features(shapes, columns, grid.crs)], shapes[0].geom_type)
    return path


def _steps(dem: Path, folder: Path) -> Iterator[tuple[str, float]]:
    points, sites = _scattered(dem, 500, folder / "points.gpkg"), _scattered(dem, 500, folder / "sites.gpkg", 8)
    survey = {"OUTPUT": folder / "survey.gpkg", "RELIEF": folder / "relief.tif", "REPORT": folder / "report.html"}
    steps = {
        "*Detect features* alone": ("detectfeatures", {"OUTPUT": folder / "found.gpkg"}),
        "Survey, with relief and report": ("survey", survey),
        "The same with a register of 500 entries": ("survey", survey | {"REGISTER": points}),
        "Gazetteer of 500 entries for Word": ("gazetteer", {"DETECTIONS": sites, "OUTPUT": folder / "g.docx"}),
        "The same as HTML": ("gazetteer", {"DETECTIONS": sites, "OUTPUT": folder / "g.html"}),
        "For Word, from 500 points to fit": ("gazetteer", {"DETECTIONS": points, "OUTPUT": folder / "g.docx"}),
        "Field package of 500 sites": ("fieldpackage", {"DETECTIONS": sites, "OUTPUT": folder / "field"}),
    }
    for label, (name, values) in steps.items():
        yield label, seconds(partial(run, name, INPUT=dem, **values), repeats=1)


def main(folder: Path) -> None:
    """The engine is warm. The panel needs a QGIS with windows, and so a process of its own."""
    dem = sorted(own_copy("terrain-lowland", folder).glob("*.tif"))[0]
    searched = run("survey", INPUT=dem, OUTPUT=folder / "first.gpkg", RELIEF=folder / "first.tif")["SEARCHED_KM2"]
    print_table((f"{searched:.0f} km² at 1 m", "s"), _steps(dem, folder))
    many = _scattered(dem, 100_000, folder / "many.gpkg", 8)
    print(subprocess.check_output([sys.executable, "-m", "fieldwalker.benchmarks.panel_keys", many, dem], text=True))
