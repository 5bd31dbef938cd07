"""A neural detector as one that a search can drive."""

from collections.abc import Iterable, Sequence

import numpy as np
import shapely

from fieldwalker.core.arrays import Array, Booleans
from fieldwalker.core.detection.channels import imagery_of
from fieldwalker.core.detection.detector import LOOK_ALIKE_CLASS, Detector
from fieldwalker.core.detection.scanning import Batch, Scanner
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.tiling import Tile
from fieldwalker.core.geo.vectors import (
    Features,
    polygons_of_rings,
)
from fieldwalker.core.networks.outlines import boxes_of
from fieldwalker.core.survey.measurement import FROM_HEIGHTS, fitted_to_flanks, measure, share_seen
from fieldwalker.core.survey.search import Examined, TileDetector, Tiling

LEAST_SHARE_SEEN = 0.5
# Of left, top, right and bottom.
_CORNERS_OF_A_BOX = [[0, 1], [0, 3], [2, 3], [2, 1]]


class NetworkDetector(TileDetector):
    """`bands` are a DEM, or those of a picture. Only the `wanted` classes are reported; without any, all are."""

    def __init__(self, model: Detector, bands: list[Dem], threshold: float, wanted: Sequence[str], device: str) -> None:
        self.model, self.imagery = model, imagery_of(bands, model.channels)
        self.dem, self.widest = self.imagery.dem, model.widest
        self.classes = [name for name in dict.fromkeys(model.classes) if name != LOOK_ALIKE_CLASS]
        self.scanner = Scanner(model, device, self.imagery, threshold)
        self._wanted = [number for number, name in enumerate(model.classes) if name in (wanted or self.classes)]
        self._names = wanted
        self._fingerprint = (float(threshold), self._wanted, device)

    def tiling(self, size: int | None) -> Tiling:
        """Tiles whose detections do not depend on their size."""
        return self.scanner.tiling(size)

    def fingerprint(self) -> object:
        """The settings. The search adds the model's file."""
        return self._fingerprint

    def at_threshold(self, threshold: float) -> "NetworkDetector":
        """The same detector with another minimum score."""
        return NetworkDetector(self.model, self.imagery.bands, threshold, self._names, self.scanner.device)

    def other_inputs(self, tile: Tile) -> list[Array]:
        """The other bands of a picture."""
        return [band.read(tile.padded) for band in self.imagery.bands[1:]]

    def picture(self, window: Window) -> Array:
        """What the network sees of a window, in grey from 0 to 1."""
        return np.asarray(np.mean(self.imagery.pictures(Tile.read(self.dem, window, 0), window), axis=0) / 255)

    def examine(self, tile: Tile, wanted: Booleans) -> Examined:
        """Run the network on a tile's wanted ground."""
        return Examined(self.detections_in(tile, self.scanner.batches(tile, wanted)))

    def detections_in(self, tile: Tile, batches: Iterable[Batch]) -> Features:
        """Run the network, and fit its boxes to the DEM. A picture has no heights, so there they stay boxes."""
        found, is_image = self.scanner.scan(batches if self._wanted else []), self.model.channels.is_image
        found = found.pick(np.isin(found.classes, self._wanted))
        found = found.pick(share_seen(found.outlines, tile) > LEAST_SHARE_SEEN)
        outlines = found.outlines
        if self.model.draws_boxes and not is_image:
            outlines = fitted_to_flanks(outlines, tile)
        sizes = measure(outlines, tile)
        if is_image:
            sizes |= {name: np.full(len(outlines), np.nan) for name in FROM_HEIGHTS}
        if self.model.draws_boxes and is_image:
            outlines = boxes_of(outlines)[:, _CORNERS_OF_A_BOX]
        names = [self.model.classes[number] for number in found.classes]
        return as_detections(outlines, found.scores, names, sizes, tile)


def as_detections(outlines: Array, scores: Array, classes: list[str], sizes: dict[str, Array], tile: Tile) -> Features:
    """Outlines in pixels as rows on the tile's map."""
    shapes = polygons_of_rings(tile.grid.pixels_to_map(outlines))
    columns = {"score": scores.round(5), "class": np.array(classes, dtype=object), **sizes}
    return Features(shapes, columns, tile.grid.crs)[shapely.area(shapes) > 0]
