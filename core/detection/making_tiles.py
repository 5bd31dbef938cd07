"""From a DEM or an image with labels, or from a folder with YOLO labels, to a file of training tiles."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.names import plain_name
from fieldwalker.common.ranges import check_choice
from fieldwalker.common.staging import AnyPath
from fieldwalker.core.detection.channels import BULGES, IMAGE, RELIEF, Channels, imagery_of, open_bands
from fieldwalker.core.detection.cutting import TileSettings, tiles_of_raster
from fieldwalker.core.detection.detector import LOOK_ALIKE_CLASS
from fieldwalker.core.detection.marked_objects import LabelReader
from fieldwalker.core.detection.tile_set import TILE_SIZES, TRAINING, NewTiles, open_tile_sets
from fieldwalker.core.detection.yolo_labels import read_yolo_folder, tiles_of_pictures, write_yolo_zip
from fieldwalker.core.feedback import log, stage
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.masks import open_mask
from fieldwalker.core.geo.outputs import Outputs
from fieldwalker.core.geo.sources import AreaInput, RasterInput, VectorInput
from fieldwalker.core.geo.tiling import map_tiles
from fieldwalker.core.parameters import OneOf, Preset, Range, Seed, checked
from fieldwalker.core.results import Result

# The bundled detector's cell, which also suits most earthworks; and the coarsest DEM that is brought to it.
_USUAL_CELL = 1.0
_COARSEST_FOR_USUAL = 2.1


@checked
def make_training_tiles(
    dem: RasterInput | None = None,
    labels: VectorInput | None = None,
    *,
    output: AnyPath,
    yolo_output: AnyPath | None = None,
    yolo_folder: AnyPath | None = None,
    preset: Preset = "default",
    channels: Sequence[Annotated[str, OneOf(RELIEF, [IMAGE])]] | None = None,
    class_field: str | None = None,
    class_name: str | None = None,
    radius: Annotated[float, Range(0.1, 1000)] = 8.0,
    radius_field: str | None = None,
    negatives: VectorInput | None = None,
    negatives_as: Literal["background", "class"] = "background",
    mask: AreaInput | None = None,
    cell_size: Annotated[float, Range(0.05, 100)] | None = None,
    tile_size: Annotated[int, Range(TILE_SIZES[0], TILE_SIZES[-1])] = 256,
    min_label_area: Annotated[float, Range(0, 1e7)] = 0.0,
    empty_share: Annotated[float, Range(0, 100)] | None = None,
    validation_share: Annotated[float, Range(0, 0.4)] = 0.1,
    test_share: Annotated[float, Range(0, 0.4)] = 0.1,
    black: Annotated[float, Range(-1e12, 1e12)] | None = None,
    white: Annotated[float, Range(-1e12, 1e12)] | None = None,
    seed: Seed = 1,
) -> Result:
    """Cut labelled ground into tiles for training a detector.

    The tiles overlap by half, and are split by region into training, validation and test. Whatever has no label is
    taught as background.

    Args:
        dem: A terrain model or, with the channel `image`, a ready-made picture. None with `yolo_folder`.
        labels: Outlines or points of the objects, or a reviewed layer of detections.
        output: The file of tiles.
        yolo_output: A ZIP of the same tiles as pictures with YOLO labels, or None.
        yolo_folder: Pictures with YOLO labels, to read instead of `dem` and `labels`.
        preset: With `paper`, each tile is stretched on its own.
        channels: One to three. None means the three bulges, or local dominance with `paper`.
        class_field, class_name: The field that holds each label's class, or one class for all. If both are None, a
            field called class is used.
        radius, radius_field: The radius in metres of the objects that points mark, or the field that holds it.
        negatives, negatives_as: Known false positives, and how they are taught. As a class, they are never reported.
        mask: The area to use, as polygons or a raster. None means all of it.
        cell_size: In metres. None means 1 m, or the input's own for a picture or a DEM coarser than 2 m.
        tile_size: In cells, a multiple of 64.
        min_label_area: Tiles with fewer labelled square metres are left out.
        empty_share: Tiles without labels for each one with. None means 0.3, or none with `paper`.
        validation_share, test_share: The shares of the labels that are held out.
        black, white: A picture's stretch. None means 0 and 255 for bytes, or else nearly its whole range.
        seed: It decides the split and the empty tiles.

    Returns:
        The figure `tile_count`.

    Example:
        fw.make_training_tiles("dem.tif", "labels.gpkg", output="mounds.fwtiles", tile_size=64)
    """
    check_choice("TILE_SIZE", str(tile_size), list(map(str, TILE_SIZES)))
    if (dem is None) == (yolo_folder is None) or bool(dem) != bool(labels or negatives):
        raise FieldwalkerError(tr("Set INPUT together with LABELS or NEGATIVES, or else set only YOLO_FOLDER."))
    is_paper = preset == "paper"
    if empty_share is None:
        empty_share = 0 if is_paper else 0.3
    shares = (validation_share, test_share)
    settings = TileSettings(
        size=tile_size, min_label_area=min_label_area, empty_share=empty_share, shares=shares, seed=seed
    )
    usual_names = ["local_dominance"] if is_paper else BULGES
    wanted = Channels((IMAGE,) if yolo_folder else tuple(channels or usual_names), cell=None, per_tile=is_paper)
    class_name = class_name and plain_name(class_name)
    pictures, listed_classes = read_yolo_folder(Path(yolo_folder)) if yolo_folder else ([], [])

    with (
        open_bands(dem or pictures[0].path, wanted.is_image) as bands,
        Outputs(bands[0], labels, negatives, mask, [each.path for each in pictures]) as outputs,
    ):
        draft, yolo_draft = outputs.file(output), outputs.file(yolo_output)
        cell = None if yolo_folder else cell_size or _usual_cell(bands[0], wanted.is_image)
        shown = _fitted(wanted, bands, cell, black, white)
        if yolo_folder:
            return _write(tiles_of_pictures(pictures, listed_classes, class_name, shown, settings), draft, yolo_draft)
        imagery = imagery_of(bands, shown)
        with open_mask(mask, imagery.dem.grid) as in_mask:
            reader = LabelReader(imagery.dem, in_mask, radius, radius_field, class_field, class_name)
            objects = reader.read(labels, negatives, LOOK_ALIKE_CLASS if negatives_as == "class" else "")
            return _write(tiles_of_raster(imagery, objects, settings), draft, yolo_draft)


def _write(tiles: NewTiles, path: Path, yolo_path: Path | None) -> Result:
    with stage(0, 0.9):
        counts = tiles.save(path)
    with open_tile_sets([path]) as (written,):
        if not counts[TRAINING] or (tiles.classes and not written.label_count(TRAINING)):
            raise FieldwalkerError(tr("No training tile has enough of the examples in it. Lower MIN_LABEL_AREA."))
        if yolo_path:
            write_yolo_zip(yolo_path, written)
    log.info(tr("Tiles of {}, with the classes: {}.").format(tiles.channels, ", ".join(tiles.classes) or tr("none")))
    log.info(tr("{:,} tiles for training, {:,} for validation and {:,} for the test.").format(*counts))
    return Result(tile_count=sum(counts))


def _usual_cell(raster: Dem, is_image: bool) -> float | None:
    if is_image and raster.crs is None:
        return None
    return _USUAL_CELL if raster.cell <= _COARSEST_FOR_USUAL and not is_image else float(f"{raster.cell:.3g}")


def _fitted(
    wanted: Channels, bands: list[Dem], cell: float | None, black: float | None, white: float | None
) -> Channels:
    """The channels with their cell size and, for an image, its number of bands and its stretch."""
    if not wanted.is_image:
        return Channels(wanted.names, cell, wanted.per_tile)
    image, low, high = bands[0], 0.0, 255.0
    if None in (black, white) and image.band.dataset.dtypes[0] != "uint8":
        step = max(1, max(image.grid.rows, image.grid.cols) // 2000)
        with stage(0, 0):
            sample = np.concatenate(list(map_tiles(image, lambda tile: tile.values[::step, ::step].flatten(), 0)))
        low, high = (float(f"{value:.4g}") for value in np.nanquantile(sample, [0.001, 0.999]))
    low = low if black is None else black
    high = high if white is None else white
    if not low < high:
        raise FieldwalkerError(
            tr("{} would be stretched from {:g} to {:g}. Set BLACK below WHITE.").format(image.name, low, high)
        )
    return Channels((IMAGE,) * len(bands), cell, wanted.per_tile, (low, high))
