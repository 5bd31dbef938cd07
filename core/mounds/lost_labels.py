"""At which step labels were lost, before the forest saw them."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping

from fieldwalker.common.language import tr, trn
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.tiling import Tile
from fieldwalker.core.geo.vectors import Features
from fieldwalker.core.mounds.method import Candidates, Method
from fieldwalker.core.parallel import in_threads
from fieldwalker.core.survey.matching import pairs_by_distance

_OWN_CANDIDATE = tr("a candidate of its own")
_IN_LAYER = tr("still in the layer, after the area and your filters")


def count_lost_labels(
    labels: Features, lost: Array, method: Method, dem: Dem | None, distance: float
) -> dict[str, int]:
    """For each step in order, how many of the labels `lost` (indices) it lost.

    The search is repeated around each label. Off the DEM, all that is known is that it has no candidate.
    """
    if dem is None:
        return {_OWN_CANDIDATE: len(lost)}

    def examine(window: Window) -> Candidates:
        return method.examine(Tile.read(dem, window, method.halo(dem.cell)))

    def first_failed_step(index: int, found: Candidates) -> str:
        if method.pair_up(found.features.to_crs(labels.crs), labels, distance)[0][index] >= 0:
            return _IN_LAYER
        for step, places in zip(method.steps, found.peaks_by_step, strict=True):
            left = Features.of_points(places, dem.grid.crs).to_crs(labels.crs)
            if not len(pairs_by_distance(left, labels[index : index + 1], distance).detections):
                return step
        return _OWN_CANDIDATE

    margin = math.ceil((distance + method.largest_diameter) / dem.cell)
    rows, cols = dem.grid.map_to_cells(labels.to_crs(dem.grid.crs).centres)
    traced = lost[dem.covers(labels[lost].centres, labels.crs)]
    windows = [Window.around(rows[index], cols[index], margin) for index in traced]
    failures = Counter(map(first_failed_step, traced, in_threads(examine, windows)))
    failures[_OWN_CANDIDATE] += len(lost) - len(traced)
    return {step: failures[step] for step in (*method.steps, _OWN_CANDIDATE, _IN_LAYER)}


def losses_in_words(lost: Mapping[str, int], method: Method) -> Iterator[str]:
    """A sentence for each step that lost any."""
    for step, count in lost.items():
        sentences = dict(zip(method.steps, method.losses(count), strict=True))
        sentences[_OWN_CANDIDATE] = trn(
            "{} known mound has no candidate of its own.", "{} known mounds have no candidate of their own.", count
        )
        sentences[_IN_LAYER] = trn(
            "{} known mound has a candidate that is not in the layer.",
            "{} known mounds have candidates that are not in the layer.",
            count,
        )
        if count:
            yield sentences[step].format(count)
