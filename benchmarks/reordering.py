"""A list that reorders itself.

Laboreiro and all of `terrain-test` are searched as one DEM, and the labels give the verdicts. The mounds lie
together, so this favours a list that learns from neighbours. It was also developed on these.
"""

import math
import time
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from affine import Affine

import fieldwalker as fw
from fieldwalker.benchmarks.harness import DATA, print_table, read_heights, write_heights
from fieldwalker.common.verdicts import ACCEPTED, REJECTED
from fieldwalker.core.detection.teaching.ranking import better_order
from fieldwalker.core.geo.grid import Grid
from fieldwalker.core.geo.vectors import read_features

_LABOREIRO = DATA / "laboreiro-mounds"
_GAP = 500


def _one_dem(folder: Path) -> Path:
    """The other grounds are laid in a row to the south of Laboreiro."""
    (tiles := folder / "grounds").mkdir()
    heights, first = read_heights(_LABOREIRO / "dtm.vrt")
    write_heights(tiles / "laboreiro.tif", heights, first)
    corner = first.transform @ Affine.translation(0, first.rows + _GAP)
    for path in sorted((DATA / "terrain-test").glob("*.tif")):
        heights, grid = read_heights(path)
        write_heights(tiles / path.name, heights, Grid(first.crs, corner, grid.rows, grid.cols))
        corner @= Affine.translation(grid.cols + _GAP, 0)
    fw.mosaic_tiles(tiles, folder / "grounds.vrt", check_dem=False)
    return folder / "grounds.vrt"


def _review(dem: Path, found: Any) -> list[object]:
    """As in the panel, the next row is on screen before the order changes."""
    mounds = shapely.multipoints(read_features(_LABOREIRO / "mounds.gpkg").centres)
    is_real = shapely.distance(shapely.centroid(found.shapes), mounds) < 10
    needed = math.ceil(0.9 * is_real.sum())
    rows = [(x, y, score, "") for (x, y), score in zip(found.centres.tolist(), found["score"].tolist(), strict=True)]
    queue, judged, times = list(range(len(rows))), list[int](), list[float]()
    while is_real[judged].sum() < needed:
        judged.append(row := queue.pop(0))
        rows[row] = (*rows[row][:3], ACCEPTED if is_real[row] else REJECTED)
        start = time.perf_counter()
        order = better_order(dem, found.crs.to_wkt(), rows).order
        times.append(time.perf_counter() - start)
        queue[1:] = [each for each in order if each != queue[0]]
    by_score = int(np.searchsorted(np.cumsum(is_real), needed)) + 1
    return [len(rows), int(is_real.sum()), by_score, len(judged), times[0], max(times[1:])]


def main(folder: Path) -> None:
    """A verdict is right if it agrees with the labels, within 10 m."""
    dem = _one_dem(folder)
    cases: dict[str, Any] = {"default": {}, "mounds only": {"classes": "mound"}, "threshold 0.1": {"threshold": 0.1}}
    print_table(
        ("Search", "Detections", "Mounds", "By score", "Reordered", "First order, s", "Slowest later one, s"),
        ([name, *_review(dem, fw.detect(dem, **options))] for name, options in cases.items()),
    )
