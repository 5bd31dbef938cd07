"""Faint objects.

**These objects are simulated,** in arable ground and in Sologne's forest, on which neither model was trained. The
shares lost are of those that were found in the clean DEM. One set of cemeteries holds copies of real Laboreiro mounds,
9 to 20 m wide and 0.3 to 1.7 m high. The errors on both sets were studied.
"""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import shapely
from scipy.ndimage import map_coordinates, minimum_filter

import fieldwalker as fw
from fieldwalker.benchmarks.detector_accuracy import MODELS, finds_in
from fieldwalker.benchmarks.harness import own_copy, print_table, read_heights, write_heights
from fieldwalker.core.arrays import Array, Booleans
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.vectors import Features, read_features
from fieldwalker.core.simulation.placement import keep_apart
from fieldwalker.test.data_folder import FIRST_DETECTOR
from fieldwalker.test.harness import run

# The kind, its class, and its lowest and highest height or depth in metres.
FAINT = (
    ("mound", "mound", 0.3, 0.5),
    ("pit", "pit", 0.45, 0.7),
    ("ring_ditch", "ring", 0.15, 0.3),
    ("hearth", "hearth", 0.15, 0.3),
)
COUNT, CEMETERIES, GRAVES, REACH, CUT = 200, 14, 18, 75, 30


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


# The heights to add at complex offsets from a mound's middle, in its radii, for a radius of 1.
Profile = Callable[[Array, np.random.Generator], Array]


def _low_dome(offsets: Array, rng: np.random.Generator) -> Array:
    """A shape that training never shows."""
    return np.asarray(rng.uniform(0.05, 0.12) * np.cos(np.minimum(abs(offsets), 1) * np.pi / 2) ** 1.5)


def _real_mounds(folder: Path) -> Profile:
    """Turned copies of the clearest Laboreiro mounds, each without the plane of its surroundings."""
    dem = own_copy("laboreiro-mounds", folder) / "dtm.vrt"
    heights, grid = read_heights(dem)
    clear, mounds = fw.detect(dem, model=FIRST_DETECTOR, threshold=0.85, classes=["mound"]), []
    y, x = np.indices((2 * CUT, 2 * CUT)) - CUT + 0.5
    terms = np.dstack([np.ones_like(x), x, y])
    for (col, row), diameter in zip(grid.map_to_pixels(clear.centres).astype(int), clear["diameter"], strict=True):
        around, distance = Window(row, col, 0, 0).grown(CUT).cut_from(heights), np.hypot(x, y) / diameter * 2
        is_foot = (distance > 1.2) & (distance < 1.7) & np.isfinite(around)
        relief = np.nan_to_num(around - terms @ np.linalg.lstsq(terms[is_foot], around[is_foot])[0])
        relief *= ((1.5 - distance) / 0.4).clip(0, 1)
        mounds.append((relief / relief.max(), diameter / 2))

    def profile(offsets: Array, rng: np.random.Generator) -> Array:
        relief, radius = mounds[rng.integers(len(mounds))]
        cells = offsets * radius * np.exp(2j * np.pi * rng.random()) + (CUT - 0.5) * (1 + 1j)
        return np.asarray(rng.uniform(0.07, 0.17) * map_coordinates(relief, [cells.imag, cells.real], order=1))

    return profile


def _add_cemetery(heights: Array, middle: Array, profile: Profile, least: float, rng: np.random.Generator) -> Array:
    """Mounds that nearly touch, with radii from `least` to 5.5 m more. Returns their places."""
    radii, spots = rng.uniform(least, least + 5.5, GRAVES), rng.normal(0, (32, 20), (300, 2)).clip(-55, 55)
    spots = spots[keep_apart(spots, 0.85 * radii)]
    offsets = np.moveaxis(np.mgrid[-REACH:REACH, -REACH:REACH], 0, -1)
    around = heights[middle[0] - REACH : middle[0] + REACH, middle[1] - REACH : middle[1] + REACH]
    for spot, radius in zip(spots, radii, strict=False):
        around += radius * profile((offsets - spot) @ (1j, 1) / radius, rng)
    return np.asarray(middle + spots)


def _cemetery_rows(folder: Path) -> Iterator[tuple[object, ...]]:
    ground, grid = read_heights(own_copy("sologne-hearths", folder) / "relief.tif")
    apart = 2 * REACH + 20
    has_room = minimum_filter(np.isfinite(ground), 2 * REACH + 2, mode="constant")[::apart, ::apart]
    for words, profile, least in (("low domes", _low_dome, 3.5), ("real shapes", _real_mounds(folder), 4.5)):
        heights, rng = ground.copy(), np.random.default_rng(0)
        middles = rng.permutation(np.argwhere(has_room) * apart)[:CEMETERIES]
        places = np.concatenate([_add_cemetery(heights, middle, profile, least, rng) for middle in middles])
        labels = Features(np.asarray(shapely.points(grid.cells_to_map(*places.T))), {}, grid.crs)
        dem = write_heights(folder / "cemeteries.tif", heights, grid)
        found = (_are_found(folder, dem, model, "mound", labels).sum() for model in MODELS.values())
        yield f"{len(labels)} crowded mounds in rough forest, {words}: found", *found


def main(folder: Path) -> None:
    """The shares lost are of those that were found in the clean DEM."""
    header = (f"Of {COUNT}: found; lost to steps of 0.1 m, and to 3 cm of noise", *MODELS)
    print_table(header, [*_faint_rows(folder), *_cemetery_rows(folder)])
