"""From a folder to a mosaic, naming the tiles that are left out."""

import os
from fnmatch import fnmatchcase
from itertools import chain, count
from pathlib import Path

from fieldwalker.common.contents import NOT_HEIGHTS
from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.staging import AnyPath, staged
from fieldwalker.core.feedback import log, progress
from fieldwalker.core.geo.datasets import RASTER_SUFFIXES, rasters_in_zip
from fieldwalker.core.geo.outputs import Outputs
from fieldwalker.core.mosaic.fitting import (
    Mosaic,
    common_grid,
    commonest_kind,
    refuse_mixed_units,
    refuse_two_products,
    with_zero_fill,
)
from fieldwalker.core.mosaic.headers import TileHeader, read_headers, short_name
from fieldwalker.core.mosaic.vrt import as_vrt
from fieldwalker.core.parallel import in_threads
from fieldwalker.core.parameters import checked
from fieldwalker.core.results import Result

_MOST_TILES = 200_000
# Heights are read from so many tiles. The others are checked when the mosaic is read.
_MOST_SAMPLED = 500


@checked
def mosaic_tiles(folder: AnyPath, output: AnyPath, *, pattern: str = "*", check_dem: bool = True) -> Result:
    """Join a folder of DEM tiles into one virtual raster, without copying them.

    The commonest CRS, cell size and unit decide. The log names each tile that is left out, and why.

    Args:
        folder: The folder of tiles. Its subfolders and ZIP files are searched too.
        output: The VRT to write.
        pattern: The names of the files to take, such as `*dtm*`.
        check_dem: Whether to refuse tiles that seem to be in another unit, and to see through collars of zeros.

    Returns:
        The figures `tile_count` and `skipped_count`.

    Example:
        fw.mosaic_tiles("tiles", "region.vrt", pattern="*.tif")
    """
    if Path(output).suffix.lower() != ".vrt":
        raise FieldwalkerError(tr("A mosaic is a VRT, but the output is {}. End its name in .vrt.").format(output))
    with Outputs() as outputs:
        draft = outputs.file(output)
        mosaic = gather_mosaic(Path(folder).resolve(), pattern, check_dem)
        draft.write_text(as_vrt(mosaic, home=draft.parents[1].resolve()), encoding="utf-8")
    tiles, grid = len(mosaic.tiles), mosaic.grid
    log.info(tr("{:,} tiles make a mosaic of {:,} by {:,} cells.").format(tiles, grid.cols, grid.rows))
    return Result(tile_count=tiles, skipped_count=len(mosaic.refused))


def mosaic_beside(file: Path, folder: AnyPath, pattern: str, check_dem: bool) -> Path:
    """A mosaic of a folder that is named after a file. An earlier one is used if it is the same, and never replaced."""
    text = as_vrt(gather_mosaic(Path(folder).resolve(), pattern, check_dem), home=file.parent.resolve())
    names = (file.with_name(f"{file.stem}_dem{f'_{number}' if number > 1 else ''}.vrt") for number in count(1))
    path = next(each for each in names if not each.exists() or each.read_text("utf-8", "replace") == text)
    if not path.exists():
        with staged(path) as draft:
            draft.write_text(text, encoding="utf-8")
    return path


def gather_mosaic(folder: Path, pattern: str, check_dem: bool) -> Mosaic:
    """The tiles in a folder that fit together. Refuse if there are none, or if it is unclear which are meant."""
    refused: dict[str, str] = {}
    tiles = _read_tiles(_tile_paths(folder, pattern.strip().lower(), refused), refused)
    usual, tiles = commonest_kind(tiles, refused) if tiles else (None, [])
    for path, cause in sorted(refused.items()):
        log.warning(tr("{} is left out. {}").format(short_name(path, folder), cause))
    if usual is None:
        message = tr("{} holds no usable DEM tile named {}. Check the folder, PATTERN and the log.")
        raise FieldwalkerError(message.format(folder, pattern))
    if check_dem and usual.content not in NOT_HEIGHTS:
        refuse_mixed_units(tiles, folder)
        tiles = with_zero_fill(tiles)
    refuse_two_products(tiles, folder)
    return Mosaic(common_grid(usual, tiles), usual, tiles, refused)


def _read_tiles(paths: list[str], refused: dict[str, str]) -> list[TileHeader]:
    """The headers of the usable files. The others are added to `refused`."""
    tiles, sampled = [], set(paths[:: len(paths) // _MOST_SAMPLED + 1])
    batches = in_threads(lambda start: read_headers(paths[start : start + 32], sampled), range(0, len(paths), 32))
    for done, (path, header) in enumerate(zip(paths, chain.from_iterable(batches), strict=True)):
        if isinstance(header, str):
            refused[path] = header
        else:
            tiles.append(header)
        progress(0.9 * done / len(paths))
    return tiles


def _tile_paths(folder: Path, pattern: str, refused: dict[str, str]) -> list[str]:
    if not folder.is_dir():
        raise FieldwalkerError(tr("{} is not a folder. If it is a ZIP, unpack it first.").format(folder))
    paths, seen = list[str](), set[str]()
    for parent, folders, names in os.walk(
        folder, onerror=lambda error: refused.update({error.filename: str(error.strerror)}), followlinks=True
    ):
        # A link may lead back to a folder that has been searched.
        if os.path.realpath(parent) in seen:
            folders.clear()
            continue
        seen.add(os.path.realpath(parent))
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        for path in (os.path.join(parent, name) for name in names if not name.startswith(".")):
            try:
                paths += rasters_in_zip(path) if path.lower().endswith(".zip") else [path]
            except FieldwalkerError as error:
                refused[path] = str(error)
    paths = [path for path in paths if _is_tile(short_name(path, folder).lower(), pattern)]
    if len(paths) > _MOST_TILES:
        raise FieldwalkerError(
            tr("{} holds {:,} tiles, and the limit is {:,}. Choose a part.").format(folder, len(paths), _MOST_TILES)
        )
    return sorted(paths)


def _is_tile(path: str, pattern: str) -> bool:
    """Whether a raster's name or path matches. A pattern that ends in an unusual suffix makes that a raster's."""
    # A VRT among the tiles is an earlier mosaic of them.
    is_raster = Path(path).suffix in (RASTER_SUFFIXES | {Path(pattern).suffix}) - {".vrt", ""}
    return is_raster and (fnmatchcase(Path(path).name, pattern) or fnmatchcase(path, pattern))
