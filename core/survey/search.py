"""The one driver that turns any detector into a tiled, masked, resumable and ranked search."""

import io
import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import shapely

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array, Booleans
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.exclusion import Exclusion
from fieldwalker.core.geo.journal import Journal, open_journal
from fieldwalker.core.geo.masks import Mask, PolygonMask, RasterMask
from fieldwalker.core.geo.spool import load_features, save_features
from fieldwalker.core.geo.tiling import Tile, map_tiles
from fieldwalker.core.geo.vectors import Features
from fieldwalker.core.survey.detections import Detections, with_record
from fieldwalker.core.survey.footprint import Seen, footprint, seen_in
from fieldwalker.core.survey.merging import with_ids
from fieldwalker.core.survey.record import Searched

# Heights in coarser steps than this, in metres, and a larger share of ground without any, are worth a remark.
_FINE_STEP = 0.07
_MOST_UNSEEN = 0.01


class Tiling(NamedTuple):
    """The side of the tiles, the lattice that they start on, and the heights that they need around them, in cells."""

    size: int | None
    lattice: int
    halo: int


class Examined(NamedTuple):
    """What a detector found in one tile, on its working grid. `counts` and `peaks` tell how it got there."""

    features: Features
    counts: Mapping[str, int] = {}
    peaks: Array = np.empty((0, 2))


class TileDetector:
    """What a search needs of a detector. It works on `dem`, and finds objects up to `widest` cells across."""

    dem: Dem
    widest: float
    classes: list[str]

    def tiling(self, size: int | None) -> Tiling:
        """Tiles of about the size that the user asks for, if any."""
        raise NotImplementedError

    def examine(self, tile: Tile, wanted: Booleans) -> Examined:
        """Find the objects that are anchored in a tile. Those on cells that are not `wanted` may be left out."""
        raise NotImplementedError

    def fingerprint(self) -> object:
        """All else that its results depend on, for resuming. None if they depend on more than can be checked."""
        raise NotImplementedError

    def at_threshold(self, threshold: float) -> "TileDetector":
        """The same detector with another minimum score, if it scores."""
        raise NotImplementedError

    def precedence(self, rows: Features) -> Array | float:
        """Where detections overlap, a row with 1 stays before one with 0, whatever their scores."""
        return 0

    def other_inputs(self, tile: Tile) -> list[Array]:
        """What it reads for a tile besides the heights."""
        return []


@dataclass
class Search:
    """One search. Use it in a `with` block that also writes the results: if that fails, the next run goes on from here.

    `settings` go into its record. Only objects that `mask` keeps and `exclusion` allows are found.
    `scheduler` is the address of a Dask cluster.
    """

    detector: TileDetector
    settings: dict[str, Any]
    model_digest: bytes = b""
    mask: Mask = field(default_factory=Mask)
    exclusion: Exclusion | None = None
    tile_size: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        self._tiling = self.detector.tiling(self.tile_size)
        self._seen: list[Seen] = []
        self._journal: Journal | None = None
        self._closing = ExitStack()

    def __enter__(self) -> "Search":
        """Open the journal of finished tiles."""
        if (own := self.detector.fingerprint()) is not None:
            limits = self.mask.fingerprint(), self.exclusion and self.exclusion.fingerprint()
            job = open_journal(self.detector.dem.band.fingerprint(), own, self.model_digest, limits, self._tiling)
            self._journal = self._closing.enter_context(job)
        return self

    def __exit__(self, *error: Any) -> None:
        """Close the journal, and delete it unless something failed."""
        self._closing.__exit__(*error)

    def detections(self) -> Detections:
        """Search, and give all that was found, best first and in the DEM's CRS."""
        # Overlaps are settled before the mask, so that it cannot bring out the weaker half of an object on its edge.
        parts = [_parsed(each.features) for each in self._near_the_mask()]
        searched = self.searched()
        found = Detections.ranked(with_record(Features.joined(parts), searched), [searched], self.detector.precedence)
        return with_ids(found[self.mask.keeps(found.shapes)].renumbered().to_crs(self.detector.dem.crs))

    def tiles(self) -> Iterator[Examined]:
        """Search, and give each tile's results as they come, for more of them than fit in memory.

        The features are ready to be written: in the DEM's CRS, with geometries that may be WKB.
        """
        dem = self.detector.dem
        for each in self._near_the_mask():
            if self.mask.is_everything and dem.grid.crs == dem.crs:
                yield each
            else:
                rows = _parsed(each.features)
                yield each._replace(features=rows[self.mask.keeps(rows.shapes)].to_crs(dem.crs))

    def searched(self) -> Searched:
        """The record of the finished search, with the ground that it saw."""
        dem, shape = self.detector.dem, footprint(self._seen, self.detector.dem)
        km2 = sum(each.cells for each in self._seen) * dem.cell**2 / 1e6
        if isinstance(self.mask, PolygonMask):
            shape = shapely.intersection(shape, shapely.union_all(self.mask.shapes))
        if self.exclusion:
            allowed = self.exclusion.taken_from(shape)
            shape, km2 = allowed, km2 * allowed.area / shape.area
        # Those of the bundled detector go without saying.
        classes = None if self.settings.get("model", "bundled") == "bundled" else self.detector.classes
        return Searched.of(dem, self.settings, km2, shape, classes)

    def remarks(self) -> list[str]:
        """What a reader must know of the ground that the finished search could not see well."""
        dem, remarks = self.detector.dem, []
        cells, seen = dem.grid.rows * dem.grid.cols, sum(each.cells for each in self._seen)
        rim = 2 * (dem.grid.rows + dem.grid.cols)
        # A grid that was resampled to another CRS has empty corners of its own.
        if self.mask.is_everything and dem.grid.crs == dem.crs and seen < (1 - _MOST_UNSEEN) * cells - rim:
            text = tr("{:.0%} of the DEM's rectangle has no heights. That ground was not searched.")
            remarks.append(text.format(1 - seen / cells))
        return [*remarks, *remarks_on_heights(dem)]

    def _near_the_mask(self) -> Iterator[Examined]:
        # The work is sent to other machines, so it must not refer to `self` and its open journal.
        detector, mask, exclusion, dem = self.detector, self.mask, self.exclusion, self.detector.dem
        near_mask = mask.surroundings(detector.widest)

        def examine(tile: Tile) -> bytes:
            has_height = np.isfinite(tile.values[tile.own])
            is_inside = has_height & mask(tile.window)
            found = detector.examine(tile, is_inside if near_mask is mask else has_height & near_mask(tile.window))
            if exclusion:
                found = found._replace(features=found.features[exclusion.allows(found.features.shapes)])
            # Polygons are taken off the outline at the end, exactly.
            seen = seen_in(has_height if isinstance(mask, PolygonMask) else is_inside, tile.window, tile.grid)
            return _packed(found, seen._replace(cells=int(np.count_nonzero(is_inside))))

        def other_inputs(tile: Tile) -> list[Array]:
            masks = [mask(tile.window)] if isinstance(mask, RasterMask) else []
            return [*masks, *detector.other_inputs(tile)]

        results = map_tiles(
            dem,
            examine,
            self._tiling.halo,
            self._tiling.size,
            lattice=self._tiling.lattice,
            wanted=None if mask.is_everything else lambda window: bool(near_mask(window).any()),
            scheduler=self.scheduler,
            journal=self._journal,
            other_inputs=other_inputs,
        )
        self._seen = []
        for result in results:
            found, seen = _unpacked(result, dem)
            self._seen.append(seen)
            yield found
        if not any(each.cells for each in self._seen):
            raise FieldwalkerError(
                tr("MASK covers no cell of {} that has data. Check that layer and its CRS.").format(dem.name)
            )


def remarks_on_heights(dem: Dem) -> list[str]:
    """What a reader must know of the quality of a DEM's heights."""
    text = tr("The heights come in steps of {:g} m, so low earthworks are more often missed.")
    return [text.format(dem.height_step)] if dem.height_step > _FINE_STEP else []


def _packed(found: Examined, seen: Seen) -> bytes:
    file = io.BytesIO()
    file.write(json.dumps([found.counts, seen]).encode() + b"\n")
    np.save(file, found.peaks)
    save_features(file, found.features)
    return file.getvalue()


def _unpacked(result: bytes, dem: Dem) -> tuple[Examined, Seen]:
    file = io.BytesIO(result)
    counts, seen = json.loads(file.readline())
    peaks = np.load(file)
    return Examined(load_features(file, dem.grid.crs), counts, peaks), Seen(*seen)


def _parsed(rows: Features) -> Features:
    return replace(rows, shapes=shapely.from_wkb(rows.shapes))
