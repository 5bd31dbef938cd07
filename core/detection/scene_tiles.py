"""Simulated scenes as training tiles, for the bundled detector and for rehearsal when it is fine-tuned."""

from collections.abc import Sequence

import numpy as np

from fieldwalker.core.arrays import Array
from fieldwalker.core.detection.channels import Channels
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.networks.outlines import VERTICES, Example, centres_of, respaced
from fieldwalker.core.simulation.scenes import SIDE, Scene, scene


def scene_tiles(scene: Scene, image: Array, size: int) -> list[Example]:
    """Cut a scene's image into tiles, leaving out those that are mostly nodata."""
    outlines = np.reshape([respaced(ring) + 0.5 for ring in scene.outlines], (-1, VERTICES, 2)).astype(np.float32)
    whole, tiles = Window(0, 0, SIDE, SIDE), []
    for window in whole.split(size):
        if window.rows == window.cols == size and np.isfinite(scene.heights[window.inside(whole)]).mean() > 0.35:
            own = window.holds(*centres_of(outlines).T[::-1])
            corner = np.array([window.left, window.top], dtype=np.float32)
            tiles.append(Example(image[:, *window.inside(whole)].copy(), outlines[own] - corner, scene.classes[own]))
    return tiles


def relief_tiles(seed: Sequence[int], channels: Channels, size: int, terrains: Sequence[Array] = ()) -> list[Example]:
    """The tiles of one scene, in relief channels."""
    made = scene(seed, terrains)
    tiles = scene_tiles(made, channels.to_bytes(channels.draw(Patch.of(made.heights, 1.0))), min(size, SIDE))
    if size <= SIDE:
        return tiles
    # A tile that is larger than a scene is level beyond it.
    level = np.broadcast_to(channels.levels.astype(np.uint8)[:, None, None], (len(channels.names), size, size))
    images = [level.copy() for _ in tiles]
    for image, tile in zip(images, tiles, strict=True):
        image[:, :SIDE, :SIDE] = tile.image
    return [tile._replace(image=image) for tile, image in zip(tiles, images, strict=True)]
