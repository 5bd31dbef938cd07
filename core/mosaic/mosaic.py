"""From a folder to a mosaic, naming the tiles that are left out."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import numpy as np

from fieldwalker.common.contents import NOT_HEIGHTS
from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.formats import CLOUD_SUFFIXES, point_cloud_as_dem
from fieldwalker.common.language import tr
from fieldwalker.common.staging import AnyPath, staged
from fieldwalker.core.feedback import log, stage
from fieldwalker.core.geo.deliveries import COPIES, Delivery
from fieldwalker.core.geo.outputs import Outputs
from fieldwalker.core.mosaic.fitting import Mosaic, grid_over, orientation_of, refuse_mixed_units, usable_tiles
from fieldwalker.core.mosaic.headers import TileHeader
from fieldwalker.core.mosaic.overlaps import ranked, with_zero_fill
from fieldwalker.core.mosaic.reprojection import reprojected
from fieldwalker.core.mosaic.tiles import read_tiles
from fieldwalker.core.mosaic.vrt import as_vrt
from fieldwalker.core.parameters import checked
from fieldwalker.core.results import Result


@checked
def mosaic_tiles(folder: AnyPath, output: AnyPath, *, pattern: str = "*", check_dem: bool = True) -> Result:
    """Join a folder of DEM tiles into one virtual raster.

    The commonest CRS, cell size and unit decide. The log names each tile that is left out, and why. Only text files
    and tiles in another CRS are copied, into the folder `fieldwalker-tiles` beside the output.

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
        delivery, home = Delivery.in_folder(Path(folder), pattern), draft.parents[1].resolve()
        mosaic = _gather(delivery, home, check_dem)
        draft.write_text(as_vrt(mosaic, home), encoding="utf-8")
    tiles, grid = len(delivery.used - set(delivery.refused)), mosaic.grid
    log.info(tr("{:,} tiles make a mosaic of {:,} by {:,} cells.").format(tiles, grid.cols, grid.rows))
    return Result(tile_count=tiles, skipped_count=len(delivery.refused))


def mosaic_beside(file: Path, delivery: Delivery, check_dem: bool) -> Path:
    """A mosaic that is named after a file. An earlier one is used if it is the same, and never replaced."""
    home = file.parent.resolve()
    text = as_vrt(_gather(delivery, home, check_dem), home)
    path = next(
        each for each in dem_names(file, ".vrt") if not each.exists() or each.read_text("utf-8", "replace") == text
    )
    if not path.exists():
        with staged(path) as draft:
            draft.write_text(text, encoding="utf-8")
    return path


def dem_names(file: Path, suffix: str) -> Iterator[Path]:
    """Names for a DEM beside a file, without end."""
    return (file.with_name(f"{file.stem}_dem{f'_{number}' if number > 1 else ''}{suffix}") for number in count(1))


def _gather(delivery: Delivery, home: Path, check_dem: bool) -> Mosaic:
    """The tiles that fit together. Refuse if there are none, or if it is unclear which are meant."""
    with stage(0, 0.8):
        tiles = read_tiles(delivery, home / COPIES)
    delivery.used.update(tile.origin for tile in tiles)
    usual, tiles = usable_tiles(tiles, delivery.refused) if tiles else (None, [])
    passed_over = delivery.log_unused()
    if usual is None:
        if delivery.with_suffix(CLOUD_SUFFIXES):
            raise point_cloud_as_dem(str(delivery.folder))
        message = tr("{} contains no usable DEM tile named {}. Check the folder, PATTERN and the log.")
        raise FieldwalkerError(f"{message.format(delivery.folder, delivery.pattern)} {passed_over}".strip())
    is_checked = check_dem and usual.content not in NOT_HEIGHTS
    if is_checked:
        refuse_mixed_units(tiles, delivery.folder)

    def joined(lead: TileHeader, tiles: list[TileHeader]) -> Mosaic:
        tiles = ranked(with_zero_fill(tiles) if is_checked else tiles, delivery.folder)
        return Mosaic(grid_over(np.concatenate([tile.grid.corners for tile in tiles]), lead.grid), lead, tiles)

    groups = defaultdict(list)
    for tile in tiles:
        groups[orientation_of(tile)].append(tile)
    fitting, copied = groups.pop(orientation_of(usual)), []
    for others in groups.values():
        message = tr(
            "Some tiles ({:,}), such as {}, have another CRS or order of rows. Converted copies are kept in {}."
        )
        log.info(message.format(len(others), delivery.name_of(others[0].origin), home / COPIES))
        with stage(0.8, 1):
            copied.append(reprojected(joined(min(others, key=lambda tile: tile.cell), others), usual, home / COPIES))
    # Later tiles win, and the delivered ones are exact.
    return joined(usual, copied + fitting)
