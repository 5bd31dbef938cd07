"""What a network is shown: one to three relief pictures of a DEM, or a ready-made image, as bytes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.ranges import check_choice
from fieldwalker.core.arrays import Array, kernel
from fieldwalker.core.feedback import log
from fieldwalker.core.geo.dem import Dem, open_dem, open_image
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.geo.sources import RasterInput
from fieldwalker.core.geo.tiling import Tile
from fieldwalker.core.relief.curvature import bulge
from fieldwalker.core.relief.dominance import local_dominance
from fieldwalker.core.relief.horizon import openness, sky_view_factor
from fieldwalker.core.relief.local_relief import msrm, slrm
from fieldwalker.core.relief.picture import Picture
from fieldwalker.core.relief.render import dry_run
from fieldwalker.core.relief.shading import hillshade, slope

# Stored tiles and models name these, so what a name draws, and its stretch, must never change.
RELIEF: dict[str, Callable[[Patch], Picture]] = {
    "fine_bulge": partial(bulge, sigma=0.9, knee=0.02),
    "medium_bulge": partial(bulge, sigma=2.2, knee=0.04),
    "broad_bulge": partial(bulge, sigma=5.0, knee=0.07),
    "local_dominance": local_dominance,
    "msrm": msrm,
    "slrm": slrm,
    "slope": slope,
    "hillshade": hillshade,
    "sky_view_factor": sky_view_factor,
    "positive_openness": openness,
    "negative_openness": partial(openness, sign="negative"),
}
BULGES = ("fine_bulge", "medium_bulge", "broad_bulge")
IMAGE = "image"

# A DEM this many times coarser than a model's cells no longer shows what the model knows.
_MOST_ENLARGEMENT = 2.6


@dataclass(frozen=True)
class Channels:
    """Names from RELIEF, or IMAGE once for each band. `cell` is in metres, or None for an image's own cells.

    With `per_tile`, each tile is stretched from its own least to its greatest value.
    """

    names: tuple[str, ...]
    cell: float | None
    per_tile: bool = False
    image_range: tuple[float, float] = (0, 255)

    def __post_init__(self) -> None:
        if not 1 <= len(self.names) <= 3 or (IMAGE in self.names and len(set(self.names)) > 1):
            raise FieldwalkerError(
                tr("CHANNELS is '{}'. Choose one to three, or {} alone.").format(", ".join(self.names), IMAGE)
            )
        for name in self.names:
            check_choice("CHANNELS", name, [*RELIEF, IMAGE])

    @classmethod
    def from_header(cls, fields: dict[str, Any]) -> Self:
        """As a file stores it."""
        low, high = map(float, fields["image_range"])
        cell = None if fields["cell"] is None else float(fields["cell"])
        if not (low < high and (fields["names"][0] == IMAGE if cell is None else 0.005 <= cell <= 1000)):
            raise ValueError(fields)
        return cls(tuple(fields["names"]), cell, bool(fields["per_tile"]), (low, high))

    def __str__(self) -> str:
        """In words."""
        cells = tr(" in cells of {:g} m").format(self.cell) if self.cell else ""
        stretch = tr(" from {:g} to {:g}").format(*self.image_range) if self.is_image else ""
        return f"{', '.join(self.names)}{cells}" + (tr(", stretched per tile") if self.per_tile else stretch)

    @property
    def is_image(self) -> bool:
        """Whether the input is a picture, not a DEM."""
        return IMAGE in self.names

    @property
    def margin(self) -> int:
        """How many cells beyond a window its pictures depend on."""
        return 0 if self.is_image else 1 + max(dry_run(RELIEF[name], self.cell or 1)[1] for name in self.names)

    @cached_property
    def blank(self) -> Array:
        """The value, on the scale of bytes, that stands in for nodata: that of level ground, or an image's black."""
        if self.is_image:
            return np.zeros(len(self.names), dtype=np.float32)
        return np.array([each[1, 1] for each in self.draw(Patch.of(np.zeros((3, 3)), self.cell or 1))]).round()

    @property
    def levels(self) -> Array:
        """The bytes that a network reads as 0."""
        return np.full(len(self.names), 128.0) if self.per_tile else self.blank.clip(0, 255)

    def draw(self, patch: Patch) -> list[Array]:
        """Relief pictures on the scale of bytes, but not clipped, and NaN on nodata."""
        pictures = (RELIEF[name](patch) for name in self.names)
        return [_on_byte_scale(picture.values, *picture.on_screen) for picture in pictures]

    def to_bytes(self, pictures: Sequence[Array]) -> Array:
        """One tile, as it is stored and shown to a network."""
        tile = np.empty((len(pictures), *pictures[0].shape), dtype=np.uint8)
        for values, blank, band in zip(pictures, self.blank, tile, strict=True):
            if self.per_tile and np.isfinite(values).any():
                low, high = np.nanmin(values), np.nanmax(values) + np.float32(1e-3)
                values, blank = _on_byte_scale(values, low, high), (blank - low) * 255 / (high - low)
            _round_into(band, np.ascontiguousarray(values), np.float32(blank))
        return tile


def _on_byte_scale(values: Array, black: float, white: float) -> Array:
    shifted = np.asarray(values - np.float32(black))
    shifted *= np.float32(255 / (white - black))
    return shifted


@kernel
def _round_into(band: Array, values: Array, blank: np.float32) -> None:
    for row in range(len(band)):
        for col in range(band.shape[1]):
            value = values[row, col] if values[row, col] == values[row, col] else blank
            band[row, col] = np.uint8(min(max(value, np.float32(0)), np.float32(255)) + np.float32(0.5))


@dataclass(frozen=True)
class Imagery:
    """A DEM, or the bands of an image, on the cells of some channels."""

    channels: Channels
    bands: list[Dem]

    @property
    def dem(self) -> Dem:
        """What is tiled."""
        return self.bands[0]

    def pictures(self, tile: Tile, window: Window) -> list[Array]:
        """Each channel of a window in or near a tile, as `Channels.draw` gives them."""
        if not self.channels.is_image:
            return self.channels.draw(Patch(tile.values_of, window, self.dem.grid.window, self.dem.cell))
        values = [tile.values_of(window), *(band.read(window) for band in self.bands[1:])]
        return [_on_byte_scale(each, *self.channels.image_range) for each in values]


@contextmanager
def open_bands(raster: RasterInput, is_image: bool) -> Iterator[list[Dem]]:
    """A DEM alone, or the bands of an image."""
    with ExitStack() as stack:
        yield (
            stack.enter_context(open_image(raster))
            if is_image
            else [stack.enter_context(open_dem(raster, for_earthworks=True))]
        )


def imagery_of(bands: list[Dem], channels: Channels) -> Imagery:
    """Bring bands to the channels' cells and number. A grey image may be saved in colour, and the other way round."""
    first, count = bands[0], len(channels.names)
    if channels.is_image:
        bands = (bands * count)[:count]
    if channels.cell is None or (channels.is_image and first.crs is None):
        return Imagery(channels, bands)
    if first.cell > _MOST_ENLARGEMENT * channels.cell:
        raise FieldwalkerError(
            tr(
                "The cells of {} are {:.3g} m wide, too coarse for a detector that works in cells of {:g} m. "
                "Use a DEM of {:.2g} m or finer, or train a model on this one."
            ).format(first.name, first.cell, channels.cell, _MOST_ENLARGEMENT * channels.cell)
        )
    resampled = [band.resampled(channels.cell) for band in bands]
    if resampled[0] is not first:
        log.info(tr("{} is resampled from cells of {:.3g} m to {:g} m.").format(first.name, first.cell, channels.cell))
    return Imagery(channels, resampled)
