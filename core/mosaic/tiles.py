"""From the files of a delivery to tiles that GDAL can read quickly."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path, PurePath

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.staging import WriteError, is_database
from fieldwalker.core.feedback import log, progress, stage
from fieldwalker.core.geo.addresses import stamp_of, suffix_of
from fieldwalker.core.geo.datasets import RASTER_SUFFIXES, is_raster, open_dataset, text_rasters
from fieldwalker.core.geo.deliveries import Delivery
from fieldwalker.core.geo.points.gridding import Gridding, write_dem
from fieldwalker.core.geo.points.text import TEXT_SUFFIXES, is_grid_with_header, text_points
from fieldwalker.core.geo.suitability import stated_content
from fieldwalker.core.geo.text_grids import copy_path, write_grid
from fieldwalker.core.mosaic.headers import TileHeader, read_headers
from fieldwalker.core.parallel import in_threads

# Heights are read from so many tiles. The others are checked when the mosaic is read.
_MOST_SAMPLED = 500
# Scattered points with more m² each than this are a list of sites or of tiles, not terrain.
_MOST_AREA_PER_POINT = 100


def read_tiles(delivery: Delivery, copies: Path) -> list[TileHeader]:
    """The headers of the usable files. Text is converted into the folder `copies`."""
    rasters = raster_files(delivery)
    # A gzipped file can only be read from its start, like text.
    texts = text_files(delivery) + [path for path in rasters if path.lower().endswith(".gz")]
    rasters = [path for path in rasters if not path.lower().endswith(".gz")]
    share = len(texts) / max(len(texts) + len(rasters) / 100, 1)
    with stage(0, share):
        origins = {path: path for path in rasters} | _converted(texts, delivery, copies)
    paths, tiles = sorted(origins, key=origins.__getitem__), []
    sampled = set(paths[:: len(paths) // _MOST_SAMPLED + 1])
    batches = in_threads(lambda start: read_headers(paths[start : start + 32], sampled), range(0, len(paths), 32))
    for done, (path, header) in enumerate(zip(paths, chain.from_iterable(batches), strict=True)):
        if not isinstance(header, str):
            tiles.append(header._replace(origin=origins[path]))
        # Most GeoPackages beside tiles are their index, or a survey.
        elif not (is_database(path) and not _has_raster_table(path)):
            delivery.refused[origins[path]] = header
        progress(share + (1 - share) * done / len(paths))
    return tiles


def has_delivered_tiles(delivery: Delivery) -> bool:
    """Whether the folder has a DEM tile that Fieldwalker did not write."""
    for path in raster_files(delivery):
        with suppress(FieldwalkerError), open_dataset(path) as dataset:
            if dataset.count and not stated_content(dataset) and dataset.dtypes[0] != "uint8":
                return True
    for path in text_files(replace(delivery, refused={})):
        with suppress(FieldwalkerError):
            if is_grid_with_header(path) or _is_dense(path):
                return True
    return False


def _has_raster_table(path: str) -> bool:
    with closing(sqlite3.connect(f"{Path(path).as_uri()}?immutable=1", uri=True)) as database, suppress(sqlite3.Error):
        return bool(database.execute("SELECT 1 FROM gpkg_tile_matrix_set").fetchone())
    return False


def raster_files(delivery: Delivery) -> list[str]:
    """The files that are named as rasters. A pattern that ends in an unusual suffix makes that a raster's."""
    unusual = {PurePath(delivery.pattern).suffix} - TEXT_SUFFIXES - {"", ".gz", ".adf"}
    # A VRT among the tiles is an earlier mosaic of them.
    files = delivery.with_suffix((RASTER_SUFFIXES | unusual | {".adf"}) - {".vrt"})
    return [path for path in files if is_raster(path) or suffix_of(path) in unusual]


def text_files(delivery: Delivery) -> list[str]:
    """The files that hold heights as text."""
    files = []
    for path in delivery.with_suffix(TEXT_SUFFIXES):
        try:
            files += text_rasters([path])
        except FieldwalkerError as error:
            delivery.refused[path] = str(error)
    return files


def _converted(texts: Sequence[str], delivery: Delivery, copies: Path) -> dict[str, str]:
    """The origin of each copy. All files of irregular points make one copy, so that it has no seams."""

    def convert(path: str) -> Path | str | None:
        try:
            copy = copy_path(copies, path)
            if write_grid(path, copy):
                return copy
            return None if _is_dense(path) else tr("Its points are not on a grid, and are too far apart to be terrain.")
        except WriteError:
            raise
        except FieldwalkerError as error:
            return str(error)

    origins, irregular = {}, []
    for done, (path, outcome) in enumerate(zip(texts, in_threads(convert, texts), strict=True), start=1):
        if isinstance(outcome, Path):
            origins[str(outcome)] = path
        elif outcome:
            delivery.refused[path] = outcome
        else:
            irregular.append(path)
        progress(done / len(texts) * (0.5 if irregular else 1))
    if irregular:
        log.info(
            tr("Some files of points ({:,}) are not on a regular grid, so they are triangulated.").format(
                len(irregular)
            )
        )
        copy = copy_path(copies, irregular[0], *map(stamp_of, irregular))
        if not copy.exists():
            with stage(0.5, 1):
                write_dem(irregular, Gridding(keeps_unit=True), copy, copy.with_stem(f"{copy.stem}_density"))
        origins[str(copy)] = irregular[0]
    if origins:
        log.info(tr("Text files are kept as GeoTIFFs in {}. The mosaic needs that folder.").format(copies))
    delivery.used.update(texts)
    return origins


def _is_dense(path: str) -> bool:
    """By the squares of 100 m that its first points meet, since those may be scattered over a whole tile."""
    points = next(text_points(path), np.empty((0, 3)))
    squares = len(np.unique(points[:, :2] // 100, axis=0))
    return len(points) > 2 and min(squares * 100**2, np.ptp(points[:, :2], axis=0).prod()) < _MOST_AREA_PER_POINT * len(
        points
    )
