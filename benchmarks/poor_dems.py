"""Poor DEMs.

The bundled detector on the Laboreiro DEM, spoilt in several ways. Voids lie where noise is lowest, as it is or
smoothed over 1 m (small patches) or 2 m (large ones). Bridging cannot restore what a wide void hid.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter

from fieldwalker.benchmarks.detector_accuracy import finds_in, on_laboreiro
from fieldwalker.benchmarks.harness import own_copy, print_table, read_heights, write_heights
from fieldwalker.core.arrays import Array
from fieldwalker.core.detection.detector import BUNDLED, Detector


def _versions(heights: Array) -> Iterator[tuple[str, Array]]:
    yield "As delivered", heights
    yield "Zeros for nodata", np.nan_to_num(heights)
    for step in (0.1, 0.2, 0.25):
        yield f"Steps of {step} m", np.round(heights / step) * step
    noise = np.random.default_rng(0).standard_normal(heights.shape, dtype=np.float32)
    for name, sigma in (("single cells", 0), ("small patches", 1), ("large patches", 2)):
        field = gaussian_filter(noise, sigma)
        for share in (0.2, 0.4):
            yield (
                f"{share:.0%} voids, in {name}",
                np.where(field < np.quantile(field[::7, ::7], share), np.nan, heights),
            )


def _rows(folder: Path) -> Iterator[tuple[object, ...]]:
    laboreiro, threshold = own_copy("laboreiro-mounds", folder), Detector.load(BUNDLED).threshold
    heights, grid = read_heights(laboreiro / "dtm.vrt")
    for name, version in _versions(heights):
        finds, km2 = finds_in(folder, write_heights(folder / "poor.tif", version, grid), THRESHOLD=threshold)
        result = on_laboreiro(finds, laboreiro, threshold)
        yield name, result.hits, result.false_alarms, km2


def main(folder: Path) -> None:
    """Voids lie where noise, smoothed over 0, 1 or 2 m, is lowest."""
    print_table(("DEM", "Hits of 40", "False mounds", "Searched, km²"), _rows(folder))
