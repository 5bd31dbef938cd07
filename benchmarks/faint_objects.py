"""Faint objects.

**These objects are simulated,** in arable ground and in Sologne's forest, on which neither model was trained. The
shares lost are of those that were found in the clean DEM.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import shapely
from scipy.ndimage import minimum_filter

from fieldwalker.benchmarks.detector_accuracy import MODELS, finds_in
from fieldwalker.benchmarks.harness import own_copy, print_table, read_heights, write_heights
from fieldwalker.core.arrays import Array, Booleans
from fieldwalker.core.geo.vectors import Features, read_features
from fieldwalker.core.simulation.placement import keep_apart
from fieldwalker.test.harness import run

# The kind, its class, and its lowest and highest height or depth in metres.
FAINT = (
    ("mound", "mound", 0.3, 0.5),
    ("pit", "pit", 0.45, 0.7),
    ("ring_ditch", "ring", 0.15, 0.3),
    ("hearth", "hearth", 0.15, 0.3),
)
COUNT, CEMETERIES, GRAVES, REACH = 200, 14, 18, 75


def _are_found(folder: Path, dem: Path, model: Path, name: str, labels: Features) -> Booleans:
    detections = finds_in(folder, dem, MODEL=model, THRESHOLD=None, CLASSES=name)[0]
    return np.asarray((np.linalg.norm(labels.centres[:, None] - detections.centres, axis=2) < 4).any(axis=1))


def _faint_rows(folder: Path) -> Iterator[tuple[object, ...]]:
    ground = own_copy("terrain-test", folder) / "nl_arable_plain_1m.tif"
    for kind, name, lowest, highest in FAINT:
        sizes = {"MIN_HEIGHT": lowest, "MAX_HEIGHT": highest, "COUNT": COUNT, "KIND": kind}
        planted = run("simulatefeatures", INPUT=ground, OUTPUT=folder / "a.tif", LABELS=folder / "a.gpkg", **sizes)
        (heights, grid), labels = read_heights(Path(planted["OUTPUT"])), read_features(planted["LABELS"])
        noise = np.random.default_rng(0).normal(0, 0.03, heights.shape)
        versions = (heights, heights.round(1), heights + noise)
        dems = [write_heights(folder / f"{index}.tif", each, grid) for index, each in enumerate(versions)]
        cells = []
        for model in MODELS.values():
            clean, *spoilt = (_are_found(folder, dem, model, name, labels) for dem in dems)
            cells.append(f"{clean.sum()}; " + ", ".join(f"{np.mean(~each[clean]):.0%}" for each in spoilt))
        yield f"{name}, {lowest} to {highest} m", *cells


def _add_cemetery(heights: Array, middle: Array, rng: np.random.Generator) -> Array:
    """Mounds 7 to 18 m wide and 0.2 to 1.1 m high, in a shape that training never shows. Returns their places."""
    radii, spots = rng.uniform(3.5, 9, GRAVES), rng.normal(0, (32, 20), (300, 2)).clip(-55, 55)
    spots = spots[keep_apart(spots, 0.85 * radii)]
    offsets = np.moveaxis(np.mgrid[-REACH:REACH, -REACH:REACH], 0, -1)
    around = heights[middle[0] - REACH : middle[0] + REACH, middle[1] - REACH : middle[1] + REACH]
    for spot, radius in zip(spots, radii, strict=False):
        distance = np.linalg.norm(offsets - spot, axis=-1) / radius
        around += radius * rng.uniform(0.05, 0.12) * np.cos(np.minimum(distance, 1) * np.pi / 2) ** 1.5
    return np.asarray(middle + spots)


def _cemetery_row(folder: Path) -> tuple[object, ...]:
    heights, grid = read_heights(own_copy("sologne-hearths", folder) / "relief.tif")
    rng, apart = np.random.default_rng(0), 2 * REACH + 20
    has_room = minimum_filter(np.isfinite(heights), 2 * REACH + 2, mode="constant")[::apart, ::apart]
    middles = rng.permutation(np.argwhere(has_room) * apart)[:CEMETERIES]
    places = np.concatenate([_add_cemetery(heights, middle, rng) for middle in middles])
    labels = Features(np.asarray(shapely.points(grid.cells_to_map(*places.T))), {}, grid.crs)
    dem = write_heights(folder / "cemeteries.tif", heights, grid)
    found = (_are_found(folder, dem, model, "mound", labels).sum() for model in MODELS.values())
    return f"{len(labels)} crowded mounds in rough forest: found", *found


def main(folder: Path) -> None:
    """The shares lost are of those that were found in the clean DEM."""
    header = (f"Of {COUNT}: found; lost to steps of 0.1 m, and to 3 cm of noise", *MODELS)
    print_table(header, [*_faint_rows(folder), _cemetery_row(folder)])
