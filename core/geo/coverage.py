"""Which parts of a sparse raster are stored at all, found without reading cells."""

import math
import os
from pathlib import Path

import numpy as np
from defusedxml import ElementTree
from rasterio.io import DatasetReader

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.geo.grid import Window


class Coverage:
    """The sources of a virtual mosaic, or the written blocks of a GeoTIFF."""

    def __init__(self, dataset: DatasetReader, band: int) -> None:
        self._dataset, self._band = dataset, band
        self.sources: list[str] = []
        edges = []
        for text in dataset.tags(band, ns="vrt_sources").values() if dataset.driver == "VRT" else ():
            source = ElementTree.fromstring(text)
            self.sources.append(_existing_path(source, dataset.name))
            edges.append(_edges(source, dataset))
        self._edges = np.array(edges, dtype=np.int64).reshape(-1, 4)
        self.widest = int(np.max(self._edges[:, 3] - self._edges[:, 1], initial=0))

    def parts(self, window: Window) -> list[Window]:
        """The parts of `window` that may hold data; none if it is surely empty."""
        if len(self._edges):
            return [tile.overlap(window) for tile in self.tiles(window)]
        if self._dataset.driver == "GTiff" and not self._has_block(window):
            return []
        return [window]

    def tiles(self, window: Window) -> dict[Window, str]:
        """The place and the path of each source of a mosaic that `window` meets."""
        top, left, bottom, right = self._edges.T
        met = np.flatnonzero(
            (top < window.bottom) & (bottom > window.top) & (left < window.right) & (right > window.left)
        )
        return {
            Window(t, e, b - t, r - e): self.sources[index]
            for index, (t, e, b, r) in zip(met.tolist(), self._edges[met].tolist(), strict=True)
        }

    def _has_block(self, window: Window) -> bool:
        if self._dataset.nodatavals[self._band - 1] is None:
            return True  # Unwritten blocks are then zeros, and zero is ground.
        rows, cols = self._dataset.block_shapes[self._band - 1]
        return any(
            self._dataset.get_tag_item(f"BLOCK_OFFSET_{col}_{row}", "TIFF", bidx=self._band)
            for row in range(window.top // rows, (window.bottom - 1) // rows + 1)
            for col in range(window.left // cols, (window.right - 1) // cols + 1)
        )


def _existing_path(source: "ElementTree.Element", mosaic: str) -> str:
    name = source.find("SourceFilename")
    path = str(name.text)
    if name.get("relativeToVRT") == "1":
        path = os.path.join(os.path.dirname(os.path.realpath(mosaic) if os.path.exists(mosaic) else mosaic), path)
    is_plain_file = not path.startswith("/vsi") and ":" not in path[2:]
    if is_plain_file and not os.path.exists(path):
        raise FieldwalkerError(
            tr("{} refers to {}, which is missing. Restore that file or rebuild the mosaic.").format(
                Path(mosaic).name, path
            )
        )
    return path


def _edges(source: "ElementTree.Element", dataset: DatasetReader) -> tuple[int, int, int, int]:
    place = source.find("DstRect")
    if place is None:
        return 0, 0, dataset.height, dataset.width
    left, top, cols, rows = (float(place.get(key)) for key in ("xOff", "yOff", "xSize", "ySize"))
    return tuple(math.floor(edge + 0.5) for edge in (top, left, top + rows, left + cols))  # type: ignore[return-value]
