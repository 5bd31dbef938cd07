"""Pictures with YOLO's text labels: a line per object, of its class and of its box in shares of the picture."""

import io
import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.names import plain_name
from fieldwalker.core.arrays import Array
from fieldwalker.core.detection.tile_set import SIDES, TileSet
from fieldwalker.core.feedback import log
from fieldwalker.core.networks.outlines import VERTICES, boxes_of, ellipses, respaced

_PICTURES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp"}
_NAME_FILES = ("classes.txt", "obj.names", "classes.names")
_SIDE_FOLDERS = {"train": 0, "val": 1, "valid": 1, "test": 2}
_MOST_BYTES, _MOST_CLASSES = 16 * 2**20, 100


class LabelledPicture(NamedTuple):
    """Outlines are in shares of the picture. `side` is set if it lies in a folder called train, val or test."""

    path: Path
    outlines: Array
    classes: Array
    side: int | None

    @property
    def sheet(self) -> str:
        """Its name before the first dot. Pictures of one map sheet stay on one side of the split."""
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
    pictures, bare = [], 0
    for path in (path for path in files if path.suffix.lower() in _PICTURES):
        parts = [part.lower() for part in path.relative_to(folder).parts[:-1]]
        beside = path.with_suffix(".txt")
        apart = folder.joinpath(*("labels" if part == "images" else part for part in parts), beside.name)
        labels = by_name.get(str(beside).lower()) or by_name.get(str(apart).lower())
        bare += labels is None
        side = next((_SIDE_FOLDERS[part] for part in parts if part in _SIDE_FOLDERS), None)
        pictures.append(LabelledPicture(path, *parse_labels(_text_of(labels) if labels else "", labels or path), side))
    if not any(len(picture.classes) for picture in pictures):
        raise FieldwalkerError(
            tr(
                "{} holds {} picture(s) and no YOLO label. Put a .txt file of the same name beside each "
                "picture, or in a folder called labels beside one called images."
            ).format(folder, len(pictures))
        )
    if bare:
        log.warning(
            tr("{} of {} pictures have no label file, and count as showing nothing.").format(bare, len(pictures))
        )
    names = next((_text_of(path) for path in files if path.name.lower() in _NAME_FILES), "")
    return pictures, [plain_name(line) for line in names.splitlines() if line.strip()]


def _text_of(path: Path) -> str:
    if path.stat().st_size > _MOST_BYTES:
        raise FieldwalkerError(tr("{} is larger than 16 MB, which no file of YOLO labels is.").format(path.name))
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
            pairs = np.reshape(shares, (-1, 2))
            is_sound = kind in range(_MOST_CLASSES) and len(pairs) >= 2 and np.all((pairs > -0.05) & (pairs < 1.05))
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
        outlines.append(
            ellipses(pairs[:1], pairs[1:])[0] if len(pairs) == 2 else respaced(np.vstack([pairs, pairs[:1]]))
        )
        classes.append(int(kind))
    return np.reshape(outlines, (-1, VERTICES, 2)), np.array(classes, dtype=np.int64)


def write_yolo_zip(path: Path, tiles: TileSet) -> None:
    """Write tiles as images/<side>/<number>.png with labels/<side>/<number>.txt, and classes.txt."""
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("classes.txt", "".join(f"{' '.join(name.split())}\n" for name in tiles.classes))
        for index, side in enumerate(tiles.sides):
            image, outlines, classes = tiles.tile(index)
            buffer = io.BytesIO()
            pixels = image[0] if len(image) == 1 else np.moveaxis(image[np.arange(3) % len(image)], 0, -1)
            Image.fromarray(pixels).save(buffer, "PNG", compress_level=1)
            archive.writestr(f"images/{SIDES[side]}/{index:06}.png", buffer.getvalue())
            low, high = np.split(boxes_of(outlines).clip(0, tiles.size) / tiles.size, 2, axis=1)
            rows = zip(classes, np.hstack([(low + high) / 2, high - low]), strict=True)
            lines = (f"{kind} {' '.join(f'{share:.6f}' for share in box)}\n" for kind, box in rows)
            archive.writestr(f"labels/{SIDES[side]}/{index:06}.txt", "".join(lines))
