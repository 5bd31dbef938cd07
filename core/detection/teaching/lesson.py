"""One taught class, and how it is found: a sweep points at places, and each is then judged from all sides."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter
from scipy.special import expit, logit

from fieldwalker.core.arrays import Array
from fieldwalker.core.detection.teaching.linear import Line
from fieldwalker.core.detection.teaching.shape_network import (
    EARLY_REACH,
    STEP,
    STRIDE,
    ShapeNetwork,
    image_of,
    view_at,
)
from fieldwalker.core.detection.teaching.template import Template
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.grid import Window

# The ground is swept in blocks that are fixed to the map. Each gives only its best few places, to save time,
# but sites may crowd, so it also gives all that come this near to the mean example.
BLOCK, _PLACES_PER_BLOCK, _STRONG = 128, 4, 0.7
# Below this, the first detector counts as having seen nothing.
FIRST_FLOOR = 0.1

_PEAK_WINDOW = 5
_JUDGED_AT_ONCE = 32


@dataclass(frozen=True, kw_only=True)
class Judge:
    """Logits for views: a `line` on their deep features, plus `template_weight` times their match with a template."""

    line: Line
    template: Template
    template_weight: float

    def __call__(self, network: ShapeNetwork, views: Array) -> tuple[Array, Array]:
        """Each view's logit, and the x and y of its object from its middle."""
        logits = (
            self.line(network.describe(views)) if self.line.weights.any() else np.full(len(views), self.line.constant)
        )
        if not self.template_weight:
            return logits, np.zeros((len(views), 2))
        correlations, shifts, _ = self.template.match(views)
        return logits + self.template_weight * correlations, shifts


@dataclass(frozen=True, kw_only=True)
class Lesson:
    """A class `diameter` metres across, which is seen in cells of `cell` metres.

    Places where `sweep` reaches `gate` are judged. If the first detector has this class too, its logit counts by
    `first_weight`. A blend of `middle` scores 0.5.
    """

    name: str
    cell: float
    diameter: float
    sweep: Line
    gate: float
    judge: Judge
    first_weight: float
    middle: float

    def judged(self, network: ShapeNetwork, dem: Dem, pixels: Array, first_scores: Array) -> tuple[Array, Array]:
        """The scores of some places, and the pixels where their objects lie."""
        scores, places = np.empty(len(pixels)), pixels.round()
        for start in range(0, len(pixels), _JUDGED_AT_ONCE):
            some = slice(start, start + _JUDGED_AT_ONCE)
            logits, shifts = self.judge(network, np.array([view_at(dem, each) for each in places[some]]))
            scores[some] = expit(blended(logits, first_scores[some], self.first_weight) - self.middle)
            places[some] += shifts
        return scores.round(5), places


def blended(logits: Array, first_scores: Array, first_weight: float) -> Array:
    """The judge's logits with those of the first detector."""
    first = logit(np.where(first_scores < FIRST_FLOOR, FIRST_FLOOR / 2, first_scores.clip(0, 0.995)))
    return np.asarray((1 - first_weight) * logits + first_weight * first)


def in_blocks(window: Window, dem: Dem) -> Window:
    """The whole blocks that a window touches."""
    first_row, first_col = dem.grid.anchor
    above, before = (window.top + first_row) % BLOCK, (window.left + first_col) % BLOCK
    rows, cols = (-(-length // BLOCK) * BLOCK for length in (window.rows + above, window.cols + before))
    return Window(window.top - above, window.left - before, rows, cols)


def swept(network: ShapeNetwork, sweep: Line, dem: Dem, blocks: Window) -> tuple[Array, Array]:
    """The best peaks of a sweep in some whole blocks, as pixels and values."""
    margin = EARLY_REACH + STEP
    values = network.sweep(image_of(dem, blocks.grown(margin)), sweep.weights.astype(np.float32)) + sweep.constant
    # Level ground and nodata have the same value everywhere, and no peak.
    is_peak = (values == maximum_filter(values, _PEAK_WINDOW)) & (values > np.roll(values, 1, axis=0) + 1e-5)
    rim = margin // STRIDE
    rows, cols = np.add(np.nonzero(is_peak[rim:-rim, rim:-rim]), rim)
    block_of = (rows - rim) * STRIDE // BLOCK * blocks.cols + (cols - rim) * STRIDE // BLOCK
    order = np.lexsort((-values[rows, cols], block_of))
    ranks = np.arange(len(order)) - np.searchsorted(block_of[order], block_of[order])
    order = order[(ranks < _PLACES_PER_BLOCK) | (values[rows, cols][order] >= _STRONG)]
    rows, cols = rows[order], cols[order]
    here = values[rows, cols]
    across = _summit(values[rows, cols - 1], here, values[rows, cols + 1])
    down = _summit(values[rows - 1, cols], here, values[rows + 1, cols])
    steps = np.column_stack([cols + across, rows + down])
    return (steps + 0.5) * STRIDE + blocks.grown(margin).origin, here


def _summit(before: Array, here: Array, after: Array) -> Array:
    """How far from the middle one a parabola through three values is highest."""
    return np.asarray((after - before) / np.maximum(2 * (2 * here - before - after), 1e-9)).round(2)
