"""How the cascade's grids stand for objects. Each step of a grid has: x, y, width, height, then a logit per class."""

import numpy as np
from scipy.special import expit, logit

from fieldwalker.core.arrays import Array
from fieldwalker.core.networks.architectures import COARSEST_STRIDE, SCOUT_STEP, Cascade
from fieldwalker.core.networks.onnx_graph import loaded_graph
from fieldwalker.core.networks.outlines import Predictions
from fieldwalker.core.networks.yolo_grid import merged_predictions

# Cells per step of the main network's grid and of the scout's.
MAIN_STRIDE, SCOUT_STRIDE = 4, 8
# Widths and heights are logarithms of their ratio to this many cells.
USUAL_SIZE = 14.0
_MAX_PER_IMAGE = 20_000


def decode(grid: Array, stride: int, min_score: float) -> list[Predictions]:
    """The objects that score `min_score` or more in each image, as ellipses. Rival boxes are merged."""
    best = grid[:, 4:].max(axis=1)
    places = np.flatnonzero(best > logit(max(min_score, 1e-3)))
    places = places[np.argsort(-best.flat[places], kind="stable")[: _MAX_PER_IMAGE * len(grid)]]
    image, row, col = np.unravel_index(places, best.shape)
    values = grid[image, :, row, col].astype(np.float64)
    centres = (np.stack([col, row], axis=1) + 0.5 + values[:, :2].clip(-3, 3)) * stride
    sizes = USUAL_SIZE * np.exp(values[:, 2:4].clip(-2, 3))
    rows = np.column_stack([centres, sizes, expit(values[:, 4:].max(axis=1)), values[:, 4:].argmax(axis=1), image])
    return merged_predictions(rows, len(grid))


class CascadeRuntime:
    """An exported cascade. Its graph holds both networks, so the one that is not wanted gets a tiny blank image."""

    def __init__(self, architecture: Cascade, graph: bytes) -> None:
        self._graph = loaded_graph(graph)
        self._blank = np.zeros((1, architecture.channels, COARSEST_STRIDE, COARSEST_STRIDE), np.float32)
        self._coarse_blank = self._blank[..., ::SCOUT_STEP, ::SCOUT_STEP].copy()
        if self._graph.run(self._blank, self._coarse_blank)[0].shape[1] != 4 + architecture.classes:
            raise ValueError(architecture)

    def predict(self, images: Array, min_score: float) -> list[Predictions]:
        """The objects that score `min_score` or more in each image."""
        return decode(self._graph.run(images, self._coarse_blank)[0], MAIN_STRIDE, min_score)

    def scout(self, coarse_images: Array, min_score: float) -> list[Predictions]:
        """The scout's candidates, in pixels of the full images."""
        return decode(self._graph.run(self._blank, coarse_images)[1], SCOUT_STRIDE, min_score)
