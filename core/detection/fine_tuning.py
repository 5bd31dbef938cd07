"""Training on from a model: replay of simulated scenes so that it forgets nothing, and what it gained and lost."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fieldwalker.core.arrays import Array
from fieldwalker.core.detection.channels import Channels
from fieldwalker.core.detection.detector import LOOK_ALIKE_CLASS, Detector
from fieldwalker.core.feedback import progress
from fieldwalker.core.geo.grid import Window, cells_to_pixels
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.networks.evaluation import evaluate
from fieldwalker.core.networks.outlines import VERTICES, Example, Predictions, Predictor, centres_of, respaced
from fieldwalker.core.parallel import in_threads
from fieldwalker.core.simulation.scenes import CLASSES, SIDE, Scene, scene


def can_replay(start: Detector | None) -> bool:
    """Whether a model is the bundled detector or comes from it, so that simulated scenes show what it knows."""
    if start is None or start.channels.is_image or start.channels.per_tile or start.channels.cell != 1:
        return False
    return start.classes[: len(CLASSES)] == list(CLASSES)


def scene_tiles(scene: Scene, image: Array, size: int) -> list[Example]:
    """Cut a scene's image into tiles, leaving out those that are mostly nodata."""
    rings = np.reshape([respaced(ring) for ring in scene.outlines], (-1, VERTICES, 2))
    outlines = cells_to_pixels(rows=rings[..., 1], cols=rings[..., 0]).astype(np.float32)
    whole, tiles = Window(0, 0, SIDE, SIDE), []
    for window in whole.split(size):
        if window.rows == window.cols == size and np.isfinite(scene.heights[window.inside(whole)]).mean() > 0.35:
            own = window.holds_pixels(centres_of(outlines))
            origin = np.array(window.origin, dtype=np.float32)
            tiles.append(Example(image[:, *window.inside(whole)].copy(), outlines[own] - origin, scene.classes[own]))
    return tiles


def relief_tiles(seed: Sequence[int], channels: Channels, size: int) -> list[Example]:
    """The tiles of one simulated scene, in relief channels."""
    made = scene(seed)
    tiles = scene_tiles(made, channels.to_bytes(channels.draw(Patch.of(made.heights, 1.0))), min(size, SIDE))
    if size > SIDE and tiles:
        # A tile that is larger than a scene is level beyond it.
        image = np.tile(channels.levels.astype(np.uint8)[:, None, None], (1, size, size))
        image[:, :SIDE, :SIDE] = tiles[0].image
        return [tiles[0]._replace(image=image)]
    return tiles


def simulated_tiles(channels: Channels, size: int, seed: tuple[int, int], scenes: int) -> list[Example]:
    """Up to four tiles from each of so many scenes."""
    tiles = list[Example]()
    for done, own in enumerate(in_threads(lambda index: relief_tiles((*seed, index), channels, size), range(scenes))):
        tiles += own[:4]
        progress(done / scenes)
    return tiles


class Change(NamedTuple):
    """The objects of one class in the tiles of a source, with the hits and false alarms before and after training."""

    name: str
    source: str
    objects: int
    hits_before: int
    hits_after: int
    false_alarms_before: int
    false_alarms_after: int


class Comparison(NamedTuple):
    """A starting model and the one that was trained from it, each with its predictor."""

    before: Detector
    predict_before: Predictor
    after: Detector
    predict_after: Predictor

    def changes(self, tiles: Sequence[Example], source: str) -> list[Change]:
        """A row for each class that the tiles hold or that either model sees there. Their classes are `after`'s."""
        if not len(tiles):
            return []
        classes = self.after.classes
        hits_before, false_before = self._outcomes(self.before, self.predict_before, tiles)
        hits_after, false_after = self._outcomes(self.after, self.predict_after, tiles)
        objects = np.bincount(np.concatenate([tile.classes for tile in tiles]), minlength=len(classes)).tolist()
        rows = zip(classes, objects, hits_before, hits_after, false_before, false_after, strict=False)
        return [Change(name, source, *counts) for name, *counts in rows if any(counts) and name != LOOK_ALIKE_CLASS]

    def _outcomes(self, model: Detector, predict: Predictor, tiles: Sequence[Example]) -> tuple[list[int], list[int]]:
        """The hits and the false alarms for each of `after`'s classes, followed by those of any other class."""
        classes = self.after.classes
        numbers = np.array([classes.index(name) if name in classes else len(classes) for name in model.classes])

        def renumbered(images: Array, min_score: float) -> list[Predictions]:
            return [each._replace(classes=numbers[each.classes]) for each in predict(images, min_score)]

        result = evaluate(renumbered, tiles, model.channels.levels, model.threshold)
        predicted = Predictions.joined(result.predictions).classes
        hits = np.bincount(predicted[result.objects.is_hit], minlength=len(classes))
        false_alarms = np.bincount(predicted[result.objects.is_false_alarm], minlength=len(classes))
        return hits.tolist(), false_alarms.tolist()
