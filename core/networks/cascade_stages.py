"""How the cascade's two networks are run: the scout proposes places, and the judge scores a view of each.

A step of the scout's grid and a row of the judge's both hold x, y, width, height, then logits.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from fieldwalker.core.arrays import Array, kernel
from fieldwalker.core.networks.architectures import COARSEST_STRIDE, Cascade
from fieldwalker.core.networks.onnx_graph import loaded_graph
from fieldwalker.core.networks.outlines import Predictions, Predictors, Turn, centres_of
from fieldwalker.core.networks.yolo_grid import merged_predictions

# Cells per step of the scout's grid, and per unit of the judge's x and y.
SCOUT_STRIDE, JUDGE_UNIT = 8, 4
# Widths and heights are logarithms of their ratio to this many cells.
USUAL_SIZE = 14.0
# A view holds a square of so many cells, and one of as many that lie CONTEXT_STEP apart.
VIEW, CONTEXT_STEP = 48, 3
# These do not follow the threshold, so that no score depends on it.
MIN_SCOUT_SCORE, MIN_SCORE_FOR_MORE_VIEWS = 0.05, 0.1

# So much of the scout's logit is added to the judge's. They err in different ways.
_SCOUT_WEIGHT = 0.5
_MAX_PER_IMAGE, _VIEWS_AT_ONCE = 20_000, 32
_MORE_TURNS = [Turn(across=True, down=True), Turn(across=True, transposed=True), Turn(down=True, transposed=True)]


def encoded(centres: Array, sizes: Array, origins: Array, unit: float) -> Array:
    """Boxes as a network gives them for these origins."""
    return np.concatenate([(centres - origins) / unit, np.log(sizes.clip(1) / USUAL_SIZE)], axis=-1)


def _decoded(values: Array, origins: Array, unit: float) -> Array:
    """Rows of x, y, width, height, score and class."""
    values = values.astype(np.float64)
    centres, sizes = origins + values[:, :2].clip(-3, 3) * unit, USUAL_SIZE * np.exp(values[:, 2:4].clip(-2, 3))
    return np.column_stack([centres, sizes, expit(values[:, 4:].max(axis=1)), values[:, 4:].argmax(axis=1)])


def candidates_in(grid: Array, min_score: float) -> list[Predictions]:
    """The objects that score `min_score` or more in each of the scout's grids. Rival boxes are merged."""
    logits = grid[:, 4]
    places = np.flatnonzero(logits > logit(min_score))
    places = places[np.argsort(-logits.flat[places], kind="stable")[: _MAX_PER_IMAGE * len(grid)]]
    image, row, col = np.unravel_index(places, logits.shape)
    rows = _decoded(grid[image, :, row, col], (np.column_stack([col, row]) + 0.5) * SCOUT_STRIDE, SCOUT_STRIDE)
    return merged_predictions(np.column_stack([rows, image]), len(grid))


def views_of(image: Array, corners: Array, level: float = 0) -> Array:
    """For each corner of cells, as x and y: the image's channels close up, then the same with more context."""
    views = np.full((len(corners), 2 * len(image), VIEW, VIEW), level, image.dtype)
    _fill_views(views, image, corners.astype(np.int64))
    return views


@kernel
def _fill_views(views: Array, image: Array, corners: Array) -> None:
    channels, rows, cols = image.shape
    for index, (x, y) in enumerate(corners):
        for band in range(2 * channels):
            step = 1 if band < channels else CONTEXT_STEP
            start, source, view = step // 2 - step * VIEW // 2, image[band % channels], views[index, band]
            for i in range(VIEW):
                row = y + start + i * step
                for j in range(VIEW if 0 <= row < rows else 0):
                    col = x + start + j * step
                    if 0 <= col < cols:
                        view[i, j] = source[row, col]


class Stages(NamedTuple):
    """The two networks as functions of arrays, whichever library runs them."""

    scout: Callable[[Array], Array]
    judge: Callable[[Array], Array]

    def predict(self, images: Array, min_score: float) -> list[Predictions]:
        """The objects that score `min_score` or more in each image, each seen from one side."""
        judged = map(partial(self.judged, may_turn=False), images, self.candidates(images))
        return [each.pick(each.scores >= min_score) for each in judged]

    def predictors(self) -> Predictors:
        """The stages apart, so that a search has only those candidates judged that it would report."""
        return Predictors(lambda images, _: self.candidates(images), self.judged)

    def candidates(self, images: Array) -> list[Predictions]:
        """The places in each image that are worth judging."""
        return candidates_in(self.scout(images), MIN_SCOUT_SCORE)

    def judged(self, image: Array, candidates: Predictions, may_turn: bool) -> Predictions:
        """What the judge makes of an image's candidates. Likely ones are centred anew and seen from more sides."""
        if not len(candidates.scores):
            return candidates
        corners = centres_of(candidates.outlines).round()
        lifts = _SCOUT_WEIGHT * logit(candidates.scores.clip(max=0.999))[:, None]
        values = self._judgements(image, corners, [Turn()])
        values[:, 4:] += lifts
        rows = _decoded(values, corners, JUDGE_UNIT)
        is_likely = rows[:, 4] >= MIN_SCORE_FOR_MORE_VIEWS
        if may_turn and is_likely.any():
            centred = rows[is_likely, :2].round()
            more = self._judgements(image, centred, _MORE_TURNS)
            # The first view was off centre, so it counts for the score but not for the box.
            more[:, 4:] += lifts[is_likely]
            more[:, 4:] += (values[is_likely, 4:] - more[:, 4:]) / (1 + len(_MORE_TURNS))
            rows[is_likely] = _decoded(more, centred, JUDGE_UNIT)
        return merged_predictions(np.column_stack([rows, np.zeros(len(rows))]), 1)[0]

    def _judgements(self, image: Array, corners: Array, turns: Sequence[Turn]) -> Array:
        """The judge's row for each corner, as the mean over these turns."""
        parts, at_once = [], _VIEWS_AT_ONCE // len(turns)
        for some in np.split(corners, range(at_once, len(corners), at_once)):
            views = views_of(image, some)
            by_turn = np.split(self.judge(np.concatenate([turn.of_images(views) for turn in turns])), len(turns))
            for turn, values in zip(turns, by_turn, strict=True):
                values[:, :4] = turn.reversed().of_boxes(values[:, :4])
            parts.append(np.mean(by_turn, axis=0))
        return np.concatenate(parts)


def blank_inputs(channels: int) -> tuple[Array, Array]:
    """The smallest batch of images, and of views."""
    image = np.zeros((channels, COARSEST_STRIDE, COARSEST_STRIDE), np.float32)
    return image[None], views_of(image, np.zeros((1, 2)))


def exported_stages(architecture: Cascade, exported: bytes) -> Stages:
    """Stages that need no PyTorch. One graph holds both networks, so the one that is not wanted gets a blank."""
    graph, (no_images, no_views) = loaded_graph(exported), blank_inputs(architecture.channels)
    if graph.run(no_images, no_views)[1].shape[1] != 4 + architecture.classes:
        raise ValueError(architecture)
    return Stages(lambda images: graph.run(images, no_views)[0], lambda views: graph.run(no_images, views)[1])
