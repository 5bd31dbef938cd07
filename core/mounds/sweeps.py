"""Two experiments of the paper, repeated on the user's data."""

from dataclasses import replace
from itertools import product

import numpy as np

from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import stage
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.tiling import Tile, map_tiles
from fieldwalker.core.geo.vectors import Features
from fieldwalker.core.mounds.validation import Plan, TrainingSet, cross_validate
from fieldwalker.core.reports.page import Table
from fieldwalker.core.survey.matching import pairs_by_distance
from fieldwalker.core.terrain.peaks import peaks

SWEEPS = ("training_size", "peak_window")
_SIZES = (2000, 1000, 500, 100)
_SHARES = (0.5, 0.75, 1.0)
_WINDOWS = range(3, 26, 2)
_PAPERS_CELL = 5.0


def training_size_table(data: TrainingSet, plan: Plan, folds: int, distance: float) -> Table:
    """The paper's Table 1, but on held-out regions."""
    rows, cases = [], list(product(_SIZES, _SHARES))
    for index, (size, share) in enumerate(cases):
        each = Plan(replace(plan.recipe, hypercube_rows=size, forced_share=share), plan.seed)
        with stage(index / len(cases), (index + 0.8) / len(cases)):
            result = cross_validate(data, each, folds, distance).evaluation
        with stage((index + 0.8) / len(cases), (index + 1) / len(cases)):
            error = data.grow(True, each).grown.out_of_bag_error
        counts = (result.hits, result.correct_rejections, result.false_alarms, result.labels - result.hits)
        rates = (result.recall.value, result.curve().average_precision)
        figures = [str(count) for count in counts] + [f"{rate:.2f}" for rate in rates]
        rows.append((str(size), f"{share:.0%}", f"{error:.1%}", *figures))
    return Table(
        tr("Training size against share of mounds"),
        (tr("Rows"), tr("Mounds always included"), tr("Out-of-bag error"), "TP", "TN", "FP", "FN", tr("Recall"), "AP"),
        rows,
        tr(
            "For each row, the forest learns from a Latin hypercube of so many candidates, with all variables. "
            "Compare the rows by their average precision (AP)."
        ),
    )


def peak_window_table(dem: Dem, labels: Features, distance: float) -> Table:
    """How many peaks, and how many labels with one, each window leaves."""
    coarse = dem.coarsened(_PAPERS_CELL)

    def examine(tile: Tile) -> list[tuple[int, Array]]:
        found = []
        for window in _WINDOWS:
            rows, cols = peaks(tile.values, window // 2)
            places = tile.cells_to_map(rows, cols)[tile.owns(rows, cols)]
            points = Features.of_points(places, coarse.grid.crs).to_crs(labels.crs)
            found.append((len(points), pairs_by_distance(points, labels, distance).labels))
        return found

    rows = []
    tiles = list(map_tiles(coarse, examine, _WINDOWS[-1] // 2 + 1))
    for index, window in enumerate(_WINDOWS):
        counts, met = zip(*(tile[index] for tile in tiles), strict=True)
        kept = len(np.unique(np.concatenate(met)))
        rows.append((f"{window} × {window}", str(sum(counts)), kept, f"{1 - kept / len(labels):.0%}"))
    return Table(
        tr("Peak windows"),
        (
            tr("Window, in cells of {:.2g} m").format(coarse.cell),
            tr("Peaks"),
            tr("Known mounds with a peak"),
            tr("Known mounds without a peak"),
        ),
        rows,
        tr(
            "For the method of Niculiță (2020), take the widest window that loses no more known mounds. It leaves "
            "the fewest peaks."
        ),
    )
