"""Two fixed networks that describe the shape of the ground. They run without PyTorch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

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
from fieldwalker.core.networks.outlines import TURNS, Turn, network_input

BUNDLED_SHAPES = BUNDLED.with_name("shapes.fwmodel")
# In cells: the sides of an image are multiples of STEP, and features lie on a grid of STRIDE. A view is VIEW wide.
STEP, STRIDE, VIEW = 32, 4, 64
# The judging network tells faint earthworks apart better without their surroundings.
CLOSE_VIEW = 32
FEATURES = 96
Sides = Sequence[Turn]
# Those that differ most come first.
ALL_SIDES = sorted(TURNS, key=lambda turn: (turn.across != turn.down, turn.transposed))

_KIND = "shape network"
# The channels are measured in cells, so other cells show a larger or a smaller object at the size that they know.
_CHANNELS = Channels(BULGES, 1.0)
_CELLS_AT_ONCE = 2**16


def image_of(dem: Dem, window: Window) -> Array:
    """What the networks are shown of a window."""
    tile = Tile.read(dem, window, _CHANNELS.margin)
    pictures = _CHANNELS.to_bytes(_CHANNELS.draw(Patch(tile.values_of, window, dem.grid.window, dem.cell)))
    return network_input(pictures, _CHANNELS.levels)


def view_at(dem: Dem, pixel: Array, side: int = VIEW) -> Array:
    """The image of a square round a place, which is rounded to a corner of the cells."""
    left, top = (np.round(pixel).astype(int) - side // 2).tolist()
    return image_of(dem, Window(top, left, side, side))


class Inner(NamedTuple):
    """A network's features by image, feature, row and column: at STRIDE, and at twice that."""

    fine: Array
    coarse: Array

    def joined(self) -> Array:
        """All FEATURES on the finer grid."""
        return np.concatenate([self.fine, _doubled(self.coarse)], axis=1)

    def in_the_middle(self) -> Array:
        """A row of FEATURES for the middle of each image."""
        starts = [each.shape[-1] // 2 - 1 for each in self]
        middles = [each[..., start : start + 2, start : start + 2] for each, start in zip(self, starts, strict=True)]
        return np.concatenate([each.mean(axis=(2, 3)) for each in middles], axis=1)

    def weighted(self, index: int, weights: Array) -> Array:
        """The weighted sum of one image's features at each step of the finer grid."""
        first, second = np.split(weights.astype(np.float32), [self.fine.shape[1]])
        return np.asarray(
            np.tensordot(first, self.fine[index], 1) + _doubled(np.tensordot(second, self.coarse[index], 1))
        )


@dataclass(frozen=True)
class ShapeNetwork:
    """Two ONNX graphs whose last two outputs are `Inner`.

    `sweeping` is a slim YOLO, which passes over all the ground. `judging` sees single places.
    """

    sweeping: bytes
    judging: bytes

    @classmethod
    def bundled(cls) -> Self:
        """The one that ships with the plugin."""
        return cls.of(read_model(BUNDLED_SHAPES, _KIND)[1])

    @classmethod
    def of(cls, arrays: Mapping[str, Array]) -> Self:
        """From its `arrays`."""
        return cls(arrays["sweeping"].tobytes(), arrays["judging"].tobytes())

    def arrays(self) -> dict[str, Array]:
        """As a model file holds it."""
        return {"sweeping": np.frombuffer(self.sweeping, np.uint8), "judging": np.frombuffer(self.judging, np.uint8)}

    def save(self, path: Path) -> None:
        """Write it alone."""
        write_model(path, _KIND, {}, self.arrays(), version=2)

    def sweep(self, images: Array) -> Inner:
        """The sweeping network's features."""
        return Inner(*loaded_graph(self.sweeping).run(np.ascontiguousarray(images))[-2:])

    def describe(self, views: Array, sides: Sides = ALL_SIDES) -> Array:
        """For the middle of each view, the FEATURES of the sweeping network and then those of the judging one."""
        if not len(views):
            return np.empty((0, 2 * FEATURES), np.float32)
        swept = from_sides(self.sweeping, views, sides).in_the_middle()
        return np.concatenate([swept, self.close_features(views, sides)], axis=1)

    def close_features(self, views: Array, sides: Sides) -> Array:
        """The judging network's FEATURES for the middle of each of some views."""
        close = slice((VIEW - CLOSE_VIEW) // 2, (VIEW + CLOSE_VIEW) // 2)
        return from_sides(self.judging, views[..., close, close], sides).in_the_middle()


def from_sides(graph: bytes, views: Array, sides: Sides = ALL_SIDES) -> Inner:
    """The features of some square images, each as the mean over its turned and mirrored copies."""
    at_once, parts = _CELLS_AT_ONCE // views.shape[-1] ** 2, []
    for start in range(0, len(views), at_once):
        some, totals = views[start : start + at_once], list[Any]([0, 0])
        for turn in sides:
            turned = np.ascontiguousarray(turn.of_images(some))
            for scale, features in enumerate(loaded_graph(graph).run(turned)[-2:]):
                totals[scale] += turn.reversed().of_images(features)
        parts.append(totals)
    return Inner(*(np.concatenate(each) / len(sides) for each in zip(*parts, strict=True)))


def _doubled(grid: Array) -> Array:
    """Interpolated to twice the rows and columns."""
    for _ in range(2):
        padded = np.concatenate([grid[..., :1], grid, grid[..., -1:]], axis=-1)
        halves = [0.75 * grid + 0.25 * padded[..., :-2], 0.75 * grid + 0.25 * padded[..., 2:]]
        grid = np.stack(halves, axis=-1).reshape(*grid.shape[:-1], -1).swapaxes(-1, -2)
    return grid
