"""From a DEM or an image with labels, or from a folder with YOLO labels, to a set of training tiles."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Literal

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.names import plain_name
from fieldwalker.common.overwriting import protect_inputs
from fieldwalker.common.ranges import check_choice
from fieldwalker.common.staging import AnyPath, staged, staged_if_given
from fieldwalker.core.arrays import Array
from fieldwalker.core.detection.channels import BULGES, IMAGE, Channels, imagery_of, open_bands
from fieldwalker.core.detection.cutting import BACKGROUND, Sheet, deal_sides
from fieldwalker.core.detection.detector import LOOK_ALIKE_CLASS
from fieldwalker.core.detection.marked_objects import UNNAMED, Marking
from fieldwalker.core.detection.picture_tiles import picture_sides, tiles_of_pictures
from fieldwalker.core.detection.tile_set import TILE_SIZES, open_tile_sets, write_tile_set
from fieldwalker.core.detection.yolo_labels import LabelledPicture, read_yolo_folder, write_yolo_zip
from fieldwalker.core.feedback import log, stage
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.masks import open_mask
from fieldwalker.core.geo.sources import AreaInput, RasterInput, VectorInput, paths_of
from fieldwalker.core.geo.tiling import map_tiles
from fieldwalker.core.learning.folds import spatial_groups
from fieldwalker.core.networks.outlines import Example, centres_of
from fieldwalker.core.parameters import Preset, Range, Seed, checked
from fieldwalker.core.results import Result

_MOST_CLASSES, _REGIONS = 100, 30
# The bundled detector's cell, which also suits most earthworks; and the coarsest DEM that is brought to it.
_USUAL_CELL, _COARSEST_FOR_USUAL = 1.0, 2.1


@checked
def make_training_tiles(
    dem: RasterInput | None = None,
    labels: VectorInput | None = None,
    *,
    output: AnyPath,
    yolo_output: AnyPath | None = None,
    yolo_folder: AnyPath | None = None,
    preset: Preset = "default",
    channels: Sequence[
        Literal[
            "fine_bulge",
            "medium_bulge",
            "broad_bulge",
            "local_dominance",
            "msrm",
            "slrm",
            "slope",
            "hillshade",
            "sky_view_factor",
            "positive_openness",
            "negative_openness",
            "image",
        ]
    ]
    | None = None,
    class_field: str | None = None,
    class_name: str | None = None,
    radius: Annotated[float, Range(0.1, 1000)] = 8.0,
    radius_field: str | None = None,
    negatives: VectorInput | None = None,
    negatives_as: Literal["background", "class"] = "background",
    mask: AreaInput | None = None,
    cell_size: Annotated[float, Range(0.05, 100)] | None = None,
    tile_size: int = 256,
    min_label_area: Annotated[float, Range(0, 1e7)] = 0.0,
    empty_share: Annotated[float, Range(0, 100)] | None = None,
    validation_share: Annotated[float, Range(0, 0.4)] = 0.1,
    test_share: Annotated[float, Range(0, 0.4)] = 0.1,
    black: float | None = None,
    white: float | None = None,
    seed: Seed = 1,
) -> Result:
    """Write tiles that overlap by half, split by region into training, validation and test.

    `negatives` are known false positives. `empty_share` adds so many tiles without labels for each one with.
    With the channel `image`, `dem` is a ready-made picture, stretched from `black` to `white`.
    """
    check_choice("TILE_SIZE", str(tile_size), list(map(str, TILE_SIZES)))
    is_paper = preset == "paper"
    empty_share = (0 if is_paper else 0.3) if empty_share is None else empty_share
    if (dem is None) == (yolo_folder is None) or bool(dem) != bool(labels or negatives):
        raise FieldwalkerError(tr("Give INPUT with LABELS or NEGATIVES, or else give YOLO_FOLDER alone."))
    names = (IMAGE,) if yolo_folder else tuple(channels or (("local_dominance",) if is_paper else BULGES))
    is_image = Channels(names, None).is_image
    class_name = class_name and plain_name(class_name)
    rng, shares = np.random.default_rng(seed), (validation_share, test_share)

    def cut(sheet: Sheet) -> Iterator[tuple[int, Example]]:
        _check_sizes(sheet, tile_size)
        return sheet.tiles(tile_size, min_label_area / sheet.imagery.dem.cell**2, empty_share, rng)

    with ExitStack() as stack:
        pictures, classes = read_yolo_folder(Path(yolo_folder)) if yolo_folder else ([], [])
        bands = stack.enter_context(open_bands(dem or pictures[0].path, is_image))
        ground = bands[0]
        read = [*ground.band.files, *paths_of(labels, negatives, mask), *(each.path for each in pictures)]
        protect_inputs(read, [output, yolo_output])
        draft, yolo_draft = stack.enter_context(staged(output)), stack.enter_context(staged_if_given(yolo_output))
        cell = None if yolo_folder else cell_size or _usual_cell(ground, is_image)
        stretch = _image_range(ground, black, white) if is_image else (0, 255)
        shown = Channels(names[:1] * len(bands) if is_image else names, cell, is_paper, stretch)
        if yolo_folder:
            pictures, classes = _named(pictures, classes, class_name)
            tiles = tiles_of_pictures(pictures, picture_sides(pictures, shares, rng), shown, cut)
        else:
            imagery = imagery_of(bands, shown)
            in_mask = stack.enter_context(open_mask(mask, imagery.dem.grid))
            marking = Marking(imagery.dem, in_mask, radius)
            outlines, marks = marking.objects(labels, radius_field, class_field, class_name)
            wrong = marking.false_positives(labels, negatives)
            marks += [LOOK_ALIKE_CLASS if negatives_as == "class" else ""] * len(wrong)
            outlines, checked = np.concatenate([outlines, wrong]), marking.without_doubts(labels)
            if not marks:
                raise FieldwalkerError(tr("No find has been accepted or rejected yet. Review some first."))
            classes = _class_list(marks)
            numbers = np.array([classes.index(mark) if mark else BACKGROUND for mark in marks])
            weights = numbers != BACKGROUND
            tiles = cut(Sheet(imagery, outlines, numbers, _object_sides(outlines, weights, shares, rng, seed), checked))
        with stage(0, 0.9):
            counts = write_tile_set(draft, shown, classes, tile_size, tiles)
        with open_tile_sets([draft]) as (written,):
            if not counts[0] or (classes and not written.labels_on(0)):
                raise FieldwalkerError(tr("No training tile has enough labelled ground. Lower MIN_LABEL_AREA."))
            if yolo_draft:
                write_yolo_zip(yolo_draft, written)
    log.info(tr("Tiles of {}, with the classes: {}.").format(shown, ", ".join(classes) or tr("none")))
    log.info(tr("{:,} tiles for training, {:,} for validation and {:,} for the test.").format(*counts))
    return Result(tile_count=int(counts.sum()))


def _usual_cell(ground: Dem, is_image: bool) -> float | None:
    if is_image and ground.crs is None:
        return None
    return _USUAL_CELL if ground.cell <= _COARSEST_FOR_USUAL and not is_image else float(f"{ground.cell:.3g}")


def _image_range(image: Dem, black: float | None, white: float | None) -> tuple[float, float]:
    low, high = 0.0, 255.0
    if None in (black, white) and image.band.dataset.dtypes[0] != "uint8":
        step = max(1, max(image.grid.rows, image.grid.cols) // 2000)
        with stage(0, 0):
            sample = np.concatenate(list(map_tiles(image, lambda tile: tile.values[::step, ::step].flatten(), 0)))
        low, high = (float(f"{value:.4g}") for value in np.nanquantile(sample, [0.001, 0.999]))
    low, high = low if black is None else black, high if white is None else white
    if not low < high:
        raise FieldwalkerError(
            tr("{} would be stretched from {:g} to {:g}. Set BLACK below WHITE.").format(image.name, low, high)
        )
    return low, high


def _class_list(marks: list[str]) -> list[str]:
    classes = sorted(set(marks) - {""})
    if len(classes) > _MOST_CLASSES:
        raise FieldwalkerError(
            tr(
                "The labels have {:,} classes, and the limit is {}. Choose another CLASS_FIELD, or set CLASS_NAME."
            ).format(len(classes), _MOST_CLASSES)
        )
    return classes


def _check_sizes(sheet: Sheet, tile_size: int) -> None:
    widths, dem = np.ptp(sheet.outlines[sheet.classes != BACKGROUND], axis=1).max(axis=1), sheet.imagery.dem
    if len(widths) and widths.max() > 0.75 * tile_size:
        raise FieldwalkerError(
            tr(
                "A label on {} is {:,.0f} cells wide, too much for tiles of {}. Raise CELL_SIZE or "
                "TILE_SIZE, or leave that label out."
            ).format(dem.name, widths.max(), tile_size)
        )
    if len(widths) and np.median(widths) < 2.5:
        raise FieldwalkerError(
            tr(
                "Cells of {:.3g} m are too coarse for labels {:.2g} m wide. Lower CELL_SIZE, or use a finer DEM."
            ).format(dem.cell, np.median(widths) * dem.cell)
        )


def _object_sides(
    outlines: Array, weights: Array, shares: tuple[float, float], rng: np.random.Generator, seed: int
) -> Array:
    groups = spatial_groups(centres_of(outlines), _REGIONS, seed) if len(outlines) > 3 else np.zeros(len(outlines), int)
    return np.asarray(deal_sides(np.bincount(groups, weights), shares, rng)[groups])


def _named(
    pictures: list[LabelledPicture], listed: list[str], class_name: str | None
) -> tuple[list[LabelledPicture], list[str]]:
    """Number the classes by their names."""
    count = 1 + max(int(picture.classes.max(initial=0)) for picture in pictures)
    if listed and count > len(listed) and not class_name:
        raise FieldwalkerError(
            tr("A label has class {}, but the list of classes names only {}. Mend it.").format(count - 1, len(listed))
        )
    marks = (
        [class_name] * count
        if class_name
        else listed or ([f"class {n}" for n in range(count)] if count > 1 else [UNNAMED])
    )
    classes = _class_list(marks)
    numbers = np.array([classes.index(mark) for mark in marks])
    return [picture._replace(classes=numbers[picture.classes]) for picture in pictures], classes
