"""The file of training tiles: a zip of `tiles.json`, the labels and one array per tile. It holds no coordinates."""

import io
import json
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.names import plain_name
from fieldwalker.common.staging import AnyPath
from fieldwalker.core.detection.channels import Channels
from fieldwalker.core.learning.archive import get_array, put_array, put_header
from fieldwalker.core.networks.outlines import VERTICES, Example

FORMAT_VERSION = 1
TRAINING, VALIDATION, TEST = SPLITS = range(3)
MAX_CLASSES = 100
TILE_SIZES = range(64, 1025, 64)
_HEADER = "tiles.json"
_MAX_MEMBER_BYTES = 2**30


class NewTiles(NamedTuple):
    """Tiles, each with its split. They are cut as they are read, so they can be read once."""

    channels: Channels
    classes: Sequence[str]
    size: int
    tiles: Iterable[tuple[int, Example]]

    def save(self, file: Path | io.BytesIO) -> list[int]:
        """Write them, and return how many each split has."""
        splits, outlines, classes = [], [np.empty((0, VERTICES, 2))], [np.empty(0)]
        with zipfile.ZipFile(file, "w") as archive:
            header = {"channels": asdict(self.channels), "classes": list(self.classes), "tile_size": self.size}
            put_header(archive, _HEADER, {"format": FORMAT_VERSION} | header)
            for index, (split, tile) in enumerate(self.tiles):
                put_array(archive, f"images/{index}", tile.image, level=1)
                splits.append(split)
                outlines.append(tile.outlines)
                classes.append(tile.classes)
            put_array(archive, "sides", np.array(splits, dtype=np.int64))
            put_array(archive, "starts", np.cumsum([len(each) for each in classes]))
            put_array(archive, "outlines", np.concatenate(outlines).astype(np.float32))
            put_array(archive, "classes", np.concatenate(classes).astype(np.int64))
        return [splits.count(split) for split in SPLITS]

    def in_memory(self) -> "TileSet":
        """A set that can be trained on without a file."""
        buffer = io.BytesIO()
        self.save(buffer)
        return TileSet(zipfile.ZipFile(buffer), name="")


class TileSet:
    """An open file. Images are read when they are asked for."""

    def __init__(self, archive: zipfile.ZipFile, name: str) -> None:
        self._archive, self.name = archive, name
        if max(member.file_size for member in archive.infolist()) > _MAX_MEMBER_BYTES:
            raise _damaged(name)
        header = json.loads(archive.read(_HEADER))
        if header["format"] > FORMAT_VERSION:
            raise FieldwalkerError(
                tr("{} has tile format {}, and this Fieldwalker reads up to {}. Update the plugin.").format(
                    name, header["format"], FORMAT_VERSION
                )
            )
        self.channels, self.size = Channels.from_header(header["channels"]), int(header["tile_size"])
        self.classes = [plain_name(str(each)) for each in header["classes"]]
        self.splits, self._starts, self.outlines, self._class_numbers = (
            get_array(archive, each) for each in ("sides", "starts", "outlines", "classes")
        )
        if not (
            self.size in TILE_SIZES
            and self._starts.shape == (len(self.splits) + 1,)
            and self._starts.dtype == self._class_numbers.dtype == np.int64
            and self.outlines.shape == (len(self._class_numbers), VERTICES, 2)
            and np.isfinite(self.outlines).all()
            and np.isin(self._class_numbers, range(len(self.classes))).all()
        ):
            raise _damaged(name)

    @property
    def fingerprint(self) -> int:
        """A checksum of all its content."""
        return zlib.crc32(np.array([member.CRC for member in self._archive.infolist()]).tobytes())

    def label_count(self, split: int) -> int:
        """How many labels the tiles of a split hold between them."""
        return int(np.diff(self._starts)[self.splits == split].sum())

    def tile(self, index: int) -> Example:
        """Read the tile with this number."""
        try:
            image = get_array(self._archive, f"images/{index}")
        except Exception as error:  # Zip and NumPy each have many ways to reject bytes.
            raise _damaged(self.name) from error
        if image.shape != (len(self.channels.names), self.size, self.size) or image.dtype != np.uint8:
            raise _damaged(self.name)
        own = np.s_[self._starts[index] : self._starts[index + 1]]
        return Example(image, self.outlines[own], self._class_numbers[own])


def _damaged(name: str) -> FieldwalkerError:
    return FieldwalkerError(tr("{} is damaged or is not a set of training tiles. Make the tiles again.").format(name))


@contextmanager
def open_tile_sets(paths: Sequence[AnyPath]) -> Iterator[list[TileSet]]:
    """Open sets that can be trained on together."""
    if not paths:
        raise FieldwalkerError(tr("TILES is empty. Choose a file from 'Make training tiles'."))
    with ExitStack() as stack:
        sets = []
        for path in map(Path, paths):
            if not path.is_file():
                raise FieldwalkerError(tr("The tile set {} does not exist. Check its path.").format(path))
            try:
                sets.append(TileSet(stack.enter_context(zipfile.ZipFile(path)), path.name))
            except FieldwalkerError:
                raise
            except Exception as error:
                raise _damaged(path.name) from error
        first = sets[0]
        for other in sets:
            if (other.channels, other.size) != (first.channels, first.size):
                raise FieldwalkerError(
                    tr(
                        "{} has tiles of {} cells with {}, but {} has tiles of {} cells with {}. Make both with "
                        "the same settings."
                    ).format(first.name, first.size, first.channels, other.name, other.size, other.channels)
                )
        yield sets


class Split(Sequence[Example]):
    """The tiles of one split of several sets, with their classes numbered as in `classes`, followed by `extra`."""

    def __init__(
        self, sets: Sequence[TileSet], split: int, classes: list[str], repeats: int = 1, extra: Sequence[Example] = ()
    ) -> None:
        once = [(each, index) for each in sets for index in np.flatnonzero(each.splits == split).tolist()]
        self._tiles, self._classes, self._extra = once * repeats, classes, extra

    def __len__(self) -> int:
        return len(self._tiles) + len(self._extra)

    def __getitem__(self, index: Any) -> Any:
        if index >= len(self._tiles):
            return self._extra[index - len(self._tiles)]
        tiles, own = self._tiles[index]
        tile = tiles.tile(own)
        numbers = [self._classes.index(tiles.classes[each]) for each in tile.classes]
        return tile._replace(classes=np.array(numbers, np.int64))
