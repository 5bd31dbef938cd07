"""A fixed network that describes the shape of the ground. It runs without PyTorch."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from fieldwalker.core.arrays import Array
from fieldwalker.core.detection.channels import BULGES, Channels
from fieldwalker.core.detection.detector import BUNDLED
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.geo.tiling import Tile
from fieldwalker.core.learning.model_file import read_model, write_model
from fieldwalker.core.networks.onnx_graph import loaded_graph
from fieldwalker.core.networks.outlines import network_input

BUNDLED_SHAPES = BUNDLED.with_name("shapes.fwmodel")
# In cells: the sides of an image are multiples of STEP, and features lie on a grid of STRIDE. A view is VIEW wide.
STEP, STRIDE, VIEW = 16, 4, 64
# Early features depend on no cell that lies farther away.
EARLY_REACH = 32
FEATURES = 96

_KIND = "shape network"
# The channels are measured in cells, so other cells show a larger or a smaller object at the size that it knows.
_CHANNELS = Channels(BULGES, 1.0)
_VIEWS_AT_ONCE = 8


def image_of(dem: Dem, window: Window) -> Array:
    """What the network is shown of a window."""
    tile = Tile.read(dem, window, _CHANNELS.margin)
    pictures = _CHANNELS.to_bytes(_CHANNELS.draw(Patch(tile.values_of, window, dem.grid.window, dem.cell)))
    return network_input(pictures, _CHANNELS.levels)


@dataclass(frozen=True)
class ShapeNetwork:
    """Two ONNX graphs. The `early` one is cheap enough to sweep the ground, and the `deep` one judges single places."""

    early: bytes
    deep: bytes

    @classmethod
    def bundled(cls) -> Self:
        """The one that ships with the plugin."""
        return cls.of(read_model(BUNDLED_SHAPES, _KIND)[1])

    @classmethod
    def of(cls, arrays: Mapping[str, Array]) -> Self:
        """From its `arrays`."""
        return cls(arrays["early"].tobytes(), arrays["deep"].tobytes())

    def arrays(self) -> dict[str, Array]:
        """As a model file holds it."""
        return {"early": np.frombuffer(self.early, np.uint8), "deep": np.frombuffer(self.deep, np.uint8)}

    def save(self, path: Path) -> None:
        """Write it alone."""
        write_model(path, _KIND, {}, self.arrays(), version=2)

    def early_features(self, images: Array) -> Array:
        """By image, feature, and row and column of the grid."""
        return _joined(*loaded_graph(self.early).run(np.ascontiguousarray(images)))

    def sweep(self, image: Array, weights: Array) -> Array:
        """The weighted sum of the early features at each step of the grid."""
        fine, coarse = (each[0] for each in loaded_graph(self.early).run(image[None]))
        return np.asarray(
            np.tensordot(weights[: len(fine)], fine, 1) + _doubled(np.tensordot(weights[len(fine) :], coarse, 1))
        )

    def from_all_sides(self, views: Array, *, is_deep: bool) -> Array:
        """The features of square images, each as the mean over its eight turned and mirrored copies."""
        graph, means = loaded_graph(self.deep if is_deep else self.early), []
        for start in range(0, len(views), _VIEWS_AT_ONCE):
            some, totals = views[start : start + _VIEWS_AT_ONCE], [0, 0]
            for turns, is_mirrored in np.ndindex(4, 2):
                turned = np.rot90(some[..., ::-1] if is_mirrored else some, turns, (2, 3))
                for scale, features in enumerate(graph.run(np.ascontiguousarray(turned))):
                    back = np.rot90(features, -turns, (2, 3))
                    totals[scale] += back[..., ::-1] if is_mirrored else back
            means.append(_joined(*totals) / 8)
        return np.concatenate(means) if means else np.empty((0, FEATURES, VIEW // STRIDE, VIEW // STRIDE), np.float32)

    def describe(self, views: Array, *, is_deep: bool = True) -> Array:
        """A row of features for the middle of each view."""
        middle = slice(VIEW // STRIDE // 2 - 1, VIEW // STRIDE // 2 + 1)
        return np.asarray(self.from_all_sides(views, is_deep=is_deep)[..., middle, middle].mean(axis=(2, 3)))


def view_at(dem: Dem, pixel: Array, side: int = VIEW) -> Array:
    """The image of a square round a place, which is rounded to a corner of the cells."""
    left, top = (np.round(pixel).astype(int) - side // 2).tolist()
    return image_of(dem, Window(top, left, side, side))


def _joined(fine: Any, coarse: Any) -> Array:
    return np.concatenate([fine, _doubled(coarse)], axis=1)


def _doubled(grid: Array) -> Array:
    """Interpolated to twice the rows and columns."""
    for _ in range(2):
        padded = np.concatenate([grid[..., :1], grid, grid[..., -1:]], axis=-1)
        halves = [0.75 * grid + 0.25 * padded[..., :-2], 0.75 * grid + 0.25 * padded[..., 2:]]
        grid = np.stack(halves, axis=-1).reshape(*grid.shape[:-1], -1).swapaxes(-1, -2)
    return grid
