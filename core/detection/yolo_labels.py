"""Pictures with YOLO's text labels: a line per object, of its class and of its box in shares of the picture."""

import io
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml
from PIL import Image

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.names import plain_name
from fieldwalker.core.arrays import Array
from fieldwalker.core.detection.channels import Channels, imagery_of, open_bands
from fieldwalker.core.detection.cutting import LabelledRaster, TileSettings, assign_splits, numbered_classes
from fieldwalker.core.detection.marked_objects import UNNAMED
from fieldwalker.core.detection.tile_set import MAX_CLASSES, TEST, TRAINING, VALIDATION, NewTiles, TileSet
from fieldwalker.core.feedback import log, stage
from fieldwalker.core.geo.crs import convert_points
from fieldwalker.core.learning.folds import numbered
from fieldwalker.core.networks.outlines import VERTICES, Example, boxes_of, ellipses, respaced

_PICTURES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp"}
_NAME_FILES = ("classes.txt", "obj.names", "classes.names")
_FOLDERS = {TRAINING: "train", VALIDATION: "val", TEST: "test"}
_SPLIT_OF_FOLDER = {name: split for split, name in _FOLDERS.items()} | {"valid": VALIDATION}
_MAX_BYTES = 16 * 2**20


class LabelledPicture(NamedTuple):
    """Outlines are in shares of the picture. `split` is set if it lies in a folder called train, val or test."""

    path: Path
    outlines: Array
    classes: Array
    split: int | None

    @property
    def sheet(self) -> str:
        """Its name before the first dot. Pictures of one map sheet stay in one split."""
        return self.path.name.split(".")[0]


def read_yolo_folder(folder: Path) -> tuple[list[LabelledPicture], list[str]]:
    """All pictures under a folder, and the names of the classes if a file lists them."""
    if not folder.is_dir():
        raise FieldwalkerError(tr("{} is not a folder. If it is a ZIP, unpack it first.").format(folder))
    files = sorted(
        path
        for path in folder.rglob("*")
        if not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
    )
    by_name = {str(path).lower(): path for path in files}
    pictures, unlabelled = [], 0
    for path in (path for path in files if path.suffix.lower() in _PICTURES):
        parts = [part.lower() for part in path.relative_to(folder).parts[:-1]]
        beside = path.with_suffix(".txt")
        apart = folder.joinpath(*("labels" if part == "images" else part for part in parts), beside.name)
        labels = by_name.get(str(beside).lower()) or by_name.get(str(apart).lower())
        unlabelled += labels is None
        split = next((_SPLIT_OF_FOLDER[part] for part in parts if part in _SPLIT_OF_FOLDER), None)
        outlines, classes = parse_labels(_text_of(labels) if labels else "", labels or path)
        pictures.append(LabelledPicture(path, outlines, classes, split))
    if not any(len(picture.classes) for picture in pictures):
        raise FieldwalkerError(
            tr(
                "{} contains pictures ({}), but no YOLO label. Put a .txt file of the same name beside each "
                "picture, or in a folder called 'labels' beside one called 'images'."
            ).format(folder, len(pictures))
        )
    if unlabelled:
        log.warning(
            tr("{} of {} pictures have no label file, so they count as empty.").format(unlabelled, len(pictures))
        )
    return pictures, list(map(plain_name, _listed_classes(files)))


def _listed_classes(files: list[Path]) -> list[str]:
    """The names in Darknet's list, or else in Ultralytics' YAML file, where they are a list or a numbered table."""
    for path in (path for path in files if path.name.lower() in _NAME_FILES):
        return [line for line in _text_of(path).splitlines() if line.strip()]
    for path in (path for path in files if path.suffix.lower() in (".yaml", ".yml")):
        try:
            # This loader makes nothing but texts, so a class called "no" stays a word.
            settings = yaml.BaseLoader(_text_of(path)).get_single_data()
            names = settings.get("names") if isinstance(settings, dict) else None
            if isinstance(names, dict):
                numbered_names = {int(number): name for number, name in names.items()}
                count = min(max(numbered_names) + 1, MAX_CLASSES)
                names = [numbered_names.get(number, f"class {number}") for number in range(count)]
        except (yaml.YAMLError, ValueError) as error:
            raise FieldwalkerError(
                tr("The classes in {} cannot be read ({}). Correct the file.").format(path.name, error)
            ) from error
        if isinstance(names, list):
            return [name for name in names if isinstance(name, str)]
    return []


def _text_of(path: Path) -> str:
    if path.stat().st_size > _MAX_BYTES:
        raise FieldwalkerError(tr("{} is larger than 16 MB, so it is not a file of YOLO labels.").format(path.name))
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeError as error:
        raise FieldwalkerError(tr("{} is not UTF-8 text. Save it again as UTF-8.").format(path.name)) from error


def parse_labels(text: str, path: Path) -> tuple[Array, Array]:
    """Outlines and classes. A box becomes the ellipse in it; a longer line is a polygon.

    >>> outlines, classes = parse_labels("2 0.5 0.5 0.5 0.25", Path("a.txt"))
    >>> boxes_of(outlines).tolist(), classes.tolist()
    ([[0.25, 0.375, 0.75, 0.625]], [2])
    """
    outlines, classes = [], []
    for number, line in enumerate(text.splitlines(), start=1):
        if not line.strip():
            continue
        try:
            kind, *shares = map(float, line.split())
            # A detector's own labels end in its confidence.
            has_confidence = len(shares) % 2 and 0 <= shares[-1] <= 1
            pairs = np.reshape(shares[:-1] if has_confidence else shares, (-1, 2))
            is_sound = kind in range(MAX_CLASSES) and len(pairs) >= 2 and np.all((pairs > -0.05) & (pairs < 1.05))
            is_sound = is_sound and np.all((pairs[1] if len(pairs) == 2 else np.ptp(pairs, axis=0)) > 0)
        except ValueError:
            is_sound = False
        if not is_sound:
            raise FieldwalkerError(
                tr(
                    "Line {} of {} is {!r}. A YOLO label is a class number, then x, y, width and height from 0 "
                    "to 1, with decimal points and spaces between them, in UTF-8 text."
                ).format(number, path.name, line[:60])
            )
        is_box = len(pairs) == 2
        outlines.append(ellipses(pairs[:1], pairs[1:])[0] if is_box else respaced(np.vstack([pairs, pairs[:1]])))
        classes.append(int(kind))
    return np.reshape(outlines, (-1, VERTICES, 2)), np.array(classes, dtype=np.int64)


def tiles_of_pictures(
    pictures: list[LabelledPicture],
    listed: list[str],
    class_name: str | None,
    channels: Channels,
    settings: TileSettings,
) -> NewTiles:
    """The tiles of pictures, split by folder or else by map sheet. `class_name` replaces the `listed` classes."""
    classes, numbers = numbered_classes(_class_names(pictures, listed, class_name))
    rng = np.random.default_rng(settings.seed)
    if len({picture.split for picture in pictures} - {None}) > 1:
        splits = [picture.split or TRAINING for picture in pictures]
    else:
        sheets = numbered(np.array([picture.sheet for picture in pictures]))
        labels_per_sheet = np.bincount(sheets, [len(picture.classes) for picture in pictures])
        splits = assign_splits(labels_per_sheet, settings.shares, rng)[sheets].tolist()

    def cut(picture: LabelledPicture, split: int) -> Iterator[tuple[int, Example]]:
        with open_bands(picture.path, is_image=True) as bands:
            stored, working = bands[0].band.grid, bands[0].grid
            on_map = stored.pixels_to_map(picture.outlines * (stored.cols, stored.rows))
            outlines = working.map_to_pixels(convert_points(on_map, stored.crs, working.crs))
            imagery, own_splits = imagery_of(bands, channels), np.full(len(outlines), split)
            raster = LabelledRaster(imagery, outlines, numbers[picture.classes], own_splits, split_if_empty=split)
            yield from raster.tiles(settings, rng)

    def cut_all() -> Iterator[tuple[int, Example]]:
        for index, picture in enumerate(pictures):
            with stage(index / len(pictures), (index + 1) / len(pictures)):
                yield from cut(picture, splits[index])

    return NewTiles(channels, classes, settings.size, cut_all())


def _class_names(pictures: list[LabelledPicture], listed: list[str], class_name: str | None) -> list[str]:
    """A name for each class number that the labels may use."""
    count = 1 + max(int(picture.classes.max(initial=0)) for picture in pictures)
    if class_name:
        return [class_name] * count
    if not listed:
        return [f"class {number}" for number in range(count)] if count > 1 else [UNNAMED]
    if count > len(listed):
        raise FieldwalkerError(
            tr("A label has class {}, but the list of classes names only {}. Correct the label or the list.").format(
                count - 1, len(listed)
            )
        )
    return listed


def write_yolo_zip(path: Path, tiles: TileSet) -> None:
    """Write tiles as images/<split>/<number>.png with labels/<split>/<number>.txt, and classes.txt."""
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("classes.txt", "".join(f"{' '.join(name.split())}\n" for name in tiles.classes))
        for index, split in enumerate(tiles.splits):
            image, outlines, classes, _ = tiles.tile(index)
            buffer = io.BytesIO()
            pixels = image[0] if len(image) == 1 else np.moveaxis(image[np.arange(3) % len(image)], 0, -1)
            Image.fromarray(pixels).save(buffer, "PNG", compress_level=1)
            archive.writestr(f"images/{_FOLDERS[split]}/{index:06}.png", buffer.getvalue())
            low, high = np.split(boxes_of(outlines).clip(0, tiles.size) / tiles.size, 2, axis=1)
            rows = zip(classes, np.hstack([(low + high) / 2, high - low]), strict=True)
            lines = (f"{kind} {' '.join(f'{share:.6f}' for share in box)}\n" for kind, box in rows)
            archive.writestr(f"labels/{_FOLDERS[split]}/{index:06}.txt", "".join(lines))
