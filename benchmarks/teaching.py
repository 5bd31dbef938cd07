"""Teaching.

Through the Python library. Sologne's patches are split in two. Each half teaches a new class, which is sought in the
other. Figures are means over both halves and three draws. Many discs there have no label, and count as false. **The
shapes are planted,** in farmland, a suburb and dunes of `terrain-test`; no training scene holds them. The method was
developed on both sets.
"""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from scipy.ndimage import label

import fieldwalker as fw
from fieldwalker.benchmarks.harness import DATA, print_table, read_heights, seconds, write_heights
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.vectors import Features, read_features
from fieldwalker.test.new_shapes import SHAPES, plant

_DRAWS = 3
_LEAST_SCORE = 0.001
_OF_SHAPES = ("nl_arable_plain_1m", "nl_suburb_1m", "nl_dunes_forest_1m")


def _taught(dem: Path, labels: Features, model: Path) -> Path:
    fw.teach_detector(dem, labels, model, class_name="new")
    return model


def _fine_tuned(dem: Path, labels: Features, model: Path) -> None:
    tiles = model.with_suffix(".fwtiles")
    fw.make_training_tiles(dem, labels, output=tiles, class_name="new")
    fw.train_detector([tiles], model.with_stem("tuned"), fine_tune=True)


def _found(dem: Path, model: Path) -> Any:
    return fw.detect(dem, model=model, classes="new", threshold=_LEAST_SCORE)


def _figures(found: Any, truth: Features) -> list[float]:
    """AP, and recall and precision at the model's own threshold."""
    usual = fw.score(found, truth, threshold=0.5)
    return [fw.score(found, truth).ap, usual.recall, usual.precision]


def _sologne_halves(folder: Path) -> list[tuple[Path, Features]]:
    """The patches are dealt out by their number of hearths."""
    heights, grid = read_heights(DATA / "sologne-hearths" / "relief.tif")
    hearths, patches = read_features(DATA / "sologne-hearths" / "hearths.gpkg"), label(np.isfinite(heights))[0]
    patch_of = patches[grid.cells_under(hearths.centres)]
    order = np.argsort(-np.bincount(patch_of), kind="stable")
    is_first = np.isin(np.arange(len(order)) % 4, (0, 3))
    return [
        (
            write_heights(folder / f"half{index}.tif", np.where(np.isin(patches, own), heights, np.nan), grid),
            hearths[np.isin(patch_of, own)],
        )
        for index, own in enumerate((order[is_first], order[~is_first]))
    ]


def _reviewed(dem: Path, model: Path, examples: Features, truth: Features, count: int) -> Features:
    """The examples, and verdicts by the labels on the best detections of a model."""
    found = _found(dem, model)
    found = found[shapely.distance(shapely.centroid(found.shapes), shapely.multipoints(examples.shapes)) > 10][:count]
    is_real = shapely.distance(shapely.centroid(found.shapes), shapely.multipoints(truth.shapes)) <= 10
    verdicts = np.array(["accepted"] * len(examples) + list(np.where(is_real, "accepted", "rejected")), dtype=object)
    return Features(np.concatenate([examples.shapes, found.shapes]), {"verdict": verdicts}, truth.crs)


def _hearths(halves: list[tuple[Path, Features]], model: Path) -> Iterator[list[object]]:
    results: dict[str, list[list[float]]] = {"5 examples": [], "5 and 100 verdicts": [], "all of the half": []}
    few, reviewed, whole = results.values()
    for (dem, labels), (other, truth) in (halves, halves[::-1]):
        for draw in range(_DRAWS):
            examples = labels[np.random.default_rng(draw).permutation(len(labels))[:5]]
            few.append(_figures(_found(other, _taught(dem, examples, model)), truth))
            reviewed.append(
                _figures(_found(other, _taught(dem, _reviewed(dem, model, examples, labels, 100), model)), truth)
            )
        whole.append(_figures(_found(other, _taught(dem, labels, model)), truth))
    return ([f"Sologne hearths, {name}", *np.mean(each, axis=0).tolist()] for name, each in results.items())


def _shapes(folder: Path, model: Path) -> Iterator[list[object]]:
    """Each draw has another ground. Its west has 6 examples and 6 without a label, and its east 20 to find."""
    for name in SHAPES:
        figures = []
        for draw, ground in enumerate(_OF_SHAPES):
            heights, grid = read_heights(DATA / "terrain-test" / f"{ground}.tif")
            sides = []
            for side, count in enumerate((12, 20)):
                window = Window(0, side * grid.cols // 2, min(grid.rows, 1500), min(grid.cols // 2, 1200))
                part, own = window.cut_from(heights), grid.clipped(window)
                places = own.pixels_to_map(plant(part, name, count, seed=2 * draw + side))
                sides.append(
                    (write_heights(folder / f"side{side}.tif", part, own), Features.of_points(places, grid.crs))
                )
            (dem, labels), (other, truth) = sides
            figures.append(_figures(_found(other, _taught(dem, labels[:6], model)), truth))
        yield [f"Planted {name}, {SHAPES[name][1]} m, 6 examples", *np.mean(figures, axis=0).tolist()]


def _times(dem: Path, labels: Features, model: Path) -> Iterator[list[object]]:
    verdicts = _reviewed(dem, _taught(dem, labels[:5], model), labels[:5], labels, 195)
    taught, tuned = (seconds(partial(each, dem, verdicts, model), repeats=1) for each in (_taught, _fine_tuned))
    yield ["Teaching from 200 verdicts", taught]
    yield ["Fine-tuning on the same", f"{tuned:.0f}, or {tuned / taught:.0f} times as long"]
    for name, ground in (("Sologne", dem), ("farmland", DATA / "terrain-test" / f"{_OF_SHAPES[0]}.tif")):
        bundled, taught = (seconds(partial(fw.detect, ground, model=each)) for each in (None, model))
        yield [f"Search of {name}", f"{taught:.2f}, or {taught / bundled:.1f} times the bundled detector's"]


def main(folder: Path) -> None:
    """Means over the draws, and over both halves."""
    halves, model = _sologne_halves(folder), folder / "taught.fwmodel"
    print_table(("", "AP", "Recall", "Precision"), chain(_hearths(halves, model), _shapes(folder, model)))
    print_table(("", "s"), _times(*halves[0], model))
