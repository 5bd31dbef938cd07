"""Factor rasters on one grid."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from rasterio.enums import ColorInterp

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.staging import AnyPath
from fieldwalker.common.terrain_words import unnamed_factor
from fieldwalker.core.arrays import Array, Booleans
from fieldwalker.core.feedback import stage
from fieldwalker.core.geo.band import Band, open_band
from fieldwalker.core.geo.band_label import BandLabel
from fieldwalker.core.geo.grid import Grid, Window
from fieldwalker.core.geo.masks import Mask, open_mask
from fieldwalker.core.geo.sources import AreaInput, RasterInput, RasterSource, paths_of, raster_source
from fieldwalker.core.geo.surfaces import Surface, aligned
from fieldwalker.core.geo.tiling import Tile, map_tiles
from fieldwalker.core.sites.breaks import MOST_CLASSES

_Result = TypeVar("_Result")

_MOST_FACTORS = 60
# An unlabelled raster of so few whole numbers is taken for categories.
_MOST_GUESSED_CATEGORIES = 30


@dataclass(frozen=True)
class FactorStack:
    """All factors on the first one's grid. Values are arrays with a row per factor.

    `left_out` holds pairs of a factor's index and a value of it, such as a lake's level, whose cells do not count.
    """

    bands: list[Band]
    labels: list[BandLabel]
    surfaces: list[Surface]
    mask: Mask
    files: list[AnyPath]
    left_out: Sequence[tuple[int, float]] = ()

    @property
    def grid(self) -> Grid:
        """The grid of the first factor."""
        return self.bands[0].grid

    def map(self, function: Callable[[Window, Array, Booleans], _Result]) -> Iterator[_Result]:
        """Yield `function` of each tile's window, its values, and which cells are valid in all factors and the mask."""

        def work(tile: Tile) -> _Result:
            values = np.stack([tile.values, *(surface.read(tile.window) for surface in self.surfaces[1:])])
            valid = np.isfinite(values).all(axis=0) & self.mask(tile.window)
            for factor, value in self.left_out:
                valid &= values[factor] != value
            return function(tile.window, values, valid)

        return map_tiles(self.bands[0], work, halo=0, size=512)


def valid_values(values: Array, valid: Booleans) -> Array:
    """A tile's valid cells, with a row per factor."""
    return values.reshape(len(values), -1).compress(valid.ravel(), axis=1)


def distinct_names(labels: Sequence[BandLabel]) -> list[str]:
    """The names of some bands, numbered where they repeat."""
    names = [label.name for label in labels]
    return [
        f"{name} ({names[:index].count(name) + 1})" if name in names[:index] else name
        for index, name in enumerate(names)
    ]


def category_values(values: Array) -> Array | None:
    """The distinct values, if they are whole numbers and few enough to be classes."""
    # A look at the first values saves sorting a continuous factor.
    if np.any(values[:1000] % 1):
        return None
    distinct = np.unique(values)
    return distinct if len(distinct) <= MOST_CLASSES and not np.any(distinct % 1) else None


@contextmanager
def open_stack(
    factors: Sequence[RasterInput],
    mask: AreaInput | None = None,
    *,
    guess_categories: bool = True,
    choose: Callable[[Sequence[BandLabel]], list[int]] | None = None,
) -> Iterator[FactorStack]:
    """Open factors: every band of a bare path, or the one band of a RasterSource. `choose` picks among them."""
    if not factors:
        raise FieldwalkerError(tr("FACTORS is empty. Choose at least one raster."))
    with ExitStack() as opened:
        bands = []
        for factor in factors:
            source = raster_source(factor)
            bands.append(opened.enter_context(open_band(source)))
            if not isinstance(factor, RasterSource):
                others = bands[-1].dataset.indexes[1 : _MOST_FACTORS + 1]
                bands += [opened.enter_context(open_band(replace(source, band=index))) for index in others]
        if len(bands) > _MOST_FACTORS:
            raise FieldwalkerError(
                tr("The rasters have more than {} bands in all. Choose fewer factors.").format(_MOST_FACTORS)
            )
        labels = [_label(band, guess_categories) for band in bands]
        files = [*(path for band in bands for path in band.files), *paths_of(mask)]
        if choose:
            chosen = sorted(choose(labels))
            bands, labels = [bands[each] for each in chosen], [labels[each] for each in chosen]
        grid = bands[0].grid
        surfaces = [
            aligned(band, grid, nearest=bool(label.classes or label.classing in ("compass", "categorical")))
            for band, label in zip(bands, labels, strict=True)
        ]
        yield FactorStack(bands, labels, surfaces, opened.enter_context(open_mask(mask, grid)), files)


def _label(band: Band, guess_categories: bool) -> BandLabel:
    label = BandLabel.read(band.dataset, band.index)
    name = label.name or unnamed_factor(band.name, band.dataset.name, band.index, band.dataset.count)
    label = replace(label, name=name, is_named_after_file=not label.name)
    if label.classes or (guess_categories and not label.classing and _looks_categorical(band)):
        return replace(label, classing=label.classing or "categorical")
    return label


def _looks_categorical(band: Band) -> bool:
    # Settled before aligning, since categories must not be interpolated. A continuous factor fails at once.
    has_palette = band.dataset.colorinterp[band.index - 1] == ColorInterp.palette
    most = MOST_CLASSES if has_palette else _MOST_GUESSED_CATEGORIES
    seen: set[float] = set()
    with stage(0, 0):
        for values in map_tiles(band, lambda tile: category_values(tile.values[np.isfinite(tile.values)]), 0, size=256):
            if values is None:
                return False
            seen.update(values.tolist())
            if len(seen) > most:
                return False
    return True
