"""What a network is shown: one to three relief pictures of a DEM, or a ready-made image, as bytes."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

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
from fieldwalker.core.relief.shading import hillshade, slope


class ReliefChannel(NamedTuple):
    """An array function with all its settings, and the values that become the bytes 0 and 255.

    It reads heights no farther from a cell than `reach` metres and `more_cells`.
    """

    draw: Callable[..., Any]
    black: float
    white: float
    reach: float = 0
    more_cells: int = 1


_HORIZON: dict[str, Any] = {"radius": 10.0, "directions": 16, "noise_removal": "none"}
# Stored tiles and models name these, so their numbers must never change. They owe nothing to the dialogs' defaults.
RELIEF = {
    "fine_bulge": ReliefChannel(partial(bulge, sigma=0.9, knee=0.02), -4.5, 4.5, more_cells=4),
    "medium_bulge": ReliefChannel(partial(bulge, sigma=2.2, knee=0.04), -4.5, 4.5, more_cells=8),
    "broad_bulge": ReliefChannel(partial(bulge, sigma=5.0, knee=0.07), -4.5, 4.5, more_cells=16),
    "local_dominance": ReliefChannel(
        partial(local_dominance, min_radius=10.0, max_radius=20.0, observer_height=1.7), 0.5, 1.8, reach=20
    ),
    "msrm": ReliefChannel(partial(msrm, min_size=1.0, max_size=19.0, scaling=2.0), -0.5, 0.5, reach=19, more_cells=2),
    "slrm": ReliefChannel(partial(slrm, radius=20.0), -2, 2, reach=20),
    "slope": ReliefChannel(partial(slope, unit="degrees"), 51, 0),
    "hillshade": ReliefChannel(partial(hillshade, azimuth=315.0, elevation=35.0, directions=1), 0, 1),
    "sky_view_factor": ReliefChannel(partial(sky_view_factor, anisotropy="none", **_HORIZON), 0.6375, 1, reach=10),
    "positive_openness": ReliefChannel(partial(openness, sign="positive", **_HORIZON), 60, 95, reach=10),
    "negative_openness": ReliefChannel(partial(openness, sign="negative", **_HORIZON), 95, 60, reach=10),
}
BULGES = ("fine_bulge", "medium_bulge", "broad_bulge")
IMAGE = "image"

# A DEM this many times coarser than a model's cells no longer shows what the model knows.
_MAX_ENLARGEMENT = 2.6


@dataclass(frozen=True)
class Channels:
    """Names from RELIEF, or IMAGE once for each band. `cell` is in metres, or None for an image's own cells.

    With `per_tile`, each tile is stretched from its own minimum to its maximum value.
    """

    names: tuple[str, ...]
    cell: float | None
    per_tile: bool = False
    image_range: tuple[float, float] = (0, 255)

    def __post_init__(self) -> None:
        if not 1 <= len(self.names) <= 3 or (IMAGE in self.names and len(set(self.names)) > 1):
            raise FieldwalkerError(
                tr("CHANNELS is '{}'. Choose one to three channels, or only '{}'.").format(", ".join(self.names), IMAGE)
            )
        for name in self.names:
            check_choice("CHANNELS", name, [*RELIEF, IMAGE])

    @classmethod
    def from_header(cls, fields: dict[str, Any]) -> Self:
        """The channels that a file describes. A ValueError means that they make no sense."""
        low, high = map(float, fields["image_range"])
        cell = None if fields["cell"] is None else float(fields["cell"])
        has_sound_cell = fields["names"][0] == IMAGE if cell is None else 0.005 <= cell <= 1000
        if not (low < high and has_sound_cell):
            raise ValueError(fields)
        return cls(tuple(fields["names"]), cell, bool(fields["per_tile"]), (low, high))

    def __str__(self) -> str:
        """Their names for a message, with the cell size and the stretch in brackets."""
        details = [tr("cells of {:g} m").format(self.cell)] if self.cell else []
        if self.per_tile:
            details.append(tr("stretched per tile"))
        elif self.is_image:
            details.append(tr("stretched from {:g} to {:g}").format(*self.image_range))
        return f"{', '.join(self.names)} ({'; '.join(details)})"

    @property
    def is_image(self) -> bool:
        """Whether the input is a picture, not a DEM."""
        return IMAGE in self.names

    @property
    def margin(self) -> int:
        """How many cells beyond a window its pictures depend on."""
        if self.is_image:
            return 0
        channels = [RELIEF[name] for name in self.names]
        return 1 + max(math.ceil(each.reach / (self.cell or 1)) + each.more_cells for each in channels)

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
        channels = [RELIEF[name] for name in self.names]
        return [_on_byte_scale(each.draw(patch).values, each.black, each.white) for each in channels]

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
        """The DEM, or the image's first band."""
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
    if is_image:
        with open_image(raster) as bands:
            yield bands
    else:
        with open_dem(raster, for_earthworks=True) as dem:
            yield [dem]


def imagery_of(bands: list[Dem], channels: Channels) -> Imagery:
    """Bring bands to the channels' cells and number. A grey image may be saved in colour, and the other way round."""
    first, count = bands[0], len(channels.names)
    if channels.is_image:
        bands = (bands * count)[:count]
    if channels.cell is None or (channels.is_image and first.crs is None):
        return Imagery(channels, bands)
    if first.cell > _MAX_ENLARGEMENT * channels.cell:
        raise FieldwalkerError(
            tr(
                "The cells of {} are {:.3g} m wide, too coarse for a detector that works in cells of {:g} m. "
                "Use a DEM of {:.2g} m or finer, or train a model on this one."
            ).format(first.name, first.cell, channels.cell, _MAX_ENLARGEMENT * channels.cell)
        )
    resampled = [band.resampled(channels.cell) for band in bands]
    if resampled[0] is not first:
        log.info(tr("{} is resampled from cells of {:.3g} m to {:g} m.").format(first.name, first.cell, channels.cell))
    return Imagery(channels, resampled)
