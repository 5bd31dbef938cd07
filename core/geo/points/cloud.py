"""Many files of points as one cloud of ground points, in one CRS and with heights in metres."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path, PurePath

import numpy as np
from pyproj import CRS

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.formats import CLOUD_SUFFIXES
from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import listening, log, stage
from fieldwalker.core.geo.addresses import stamp_of, suffix_of
from fieldwalker.core.geo.crs import convert_points, keeps_distances, local_crs, metres_per_unit
from fieldwalker.core.geo.hashing import checksum_of
from fieldwalker.core.geo.journal import Journal
from fieldwalker.core.geo.points.las import LasHeader, las_points, read_las_header
from fieldwalker.core.geo.points.store import PointStore, Spread, box_round, grown
from fieldwalker.core.geo.points.text import crs_beside, text_points

GROUND = (2,)
# So many files, spread over the list, are read first, to learn how dense the points are.
_SAMPLED_FILES = 8
# In metres. A header's box beyond the first is taken for a mistake, and points beyond the others are refused.
_WIDEST_HEADER, _WIDEST_FILE, _WIDEST_CLOUD = 20_000, 200_000, 2_000_000
# In map units. Some programs round the box in a header.
_HEADER_TOLERANCE = 0.011


class WrongHeaderError(Exception):
    """A file's points lie beyond the box in its header, so the boxes of the unread files cannot be trusted."""


class Cloud:
    """Reads each file when it is first needed, and keeps its ground points in `folder` until it is released.

    `crs` is for files that state none. `height_unit`, in metres, overrides what they state. What is learned of a file
    goes into the `journal`, so that a later run need not read it for that again.
    """

    def __init__(
        self,
        files: Sequence[str],
        folder: Path,
        *,
        classes: Collection[int] = GROUND,
        crs: CRS | None = None,
        height_unit: float | None = None,
        journal: Journal | None = None,
    ) -> None:
        self.files, self._folder, self._classes, self._journal = files, folder, classes, journal
        headers = [_header_of(path) for path in files]
        stated = Counter(header.crs.srs for header in headers if header.crs)
        usual = next((each.crs for each in headers if each.crs and each.crs.srs == stated.most_common(1)[0][0]), crs)
        self._systems = [header.crs or crs or usual for header in headers]
        self.height_units = [
            height_unit or header.height_unit or metres_per_unit(system)
            for header, system in zip(headers, self._systems, strict=True)
        ]
        self.crs = usual and _measurable(usual, files, headers, self._systems)
        self.unit = metres_per_unit(self.crs)
        self.boxes = np.array([self._converted(header.box, index) for index, header in enumerate(headers)])
        settings = f"{sorted(classes)} {self.crs and self.crs.srs}"
        self.stamps = [
            f"{stamp_of(path)} {settings} {system and system.srs} {unit}"
            for path, system, unit in zip(files, self._systems, self.height_units, strict=True)
        ]
        self._stores: dict[int, PointStore] = {}
        self._spreads: dict[int, Spread] = {}

    def _converted(self, box: Array, index: int) -> Array:
        lattice = np.stack(np.meshgrid(*np.linspace(box[:2], box[2:], 5).T), axis=-1).reshape(-1, 2)
        corners = convert_points(lattice, self._systems[index], self.crs)
        return box_round(np.tile(corners, 2))

    def measure(self, *, trusts_headers: bool = True) -> float:
        """Find the true box of a few files and of those without a usable one. Return the ground points per m²."""
        spans = (self.boxes[:, 2:] - self.boxes[:, :2]).max(axis=1) * self.unit
        is_trusted = (spans > 0.1) & (spans < _WIDEST_HEADER) & trusts_headers
        sample = np.linspace(0, len(self.files) - 1, _SAMPLED_FILES).round().astype(int).tolist()
        first = sorted({*sample, *np.flatnonzero(~is_trusted).tolist()})
        for done, index in enumerate(first):
            with stage(done / len(first), (done + 1) / len(first)):
                self._learn(index)
        # The sample may have met only water.
        for index in range(len(self.files)):
            if any(each.points for each in self._spreads.values()):
                break
            self._learn(index)
        self._refuse_unusable()
        spreads = [each for index, each in self._spreads.items() if index in sample and each.points]
        spreads = spreads or list(self._spreads.values())
        return sum(each.points for each in spreads) / max(sum(each.area for each in spreads) * self.unit**2, 1.0)

    def _learn(self, index: int) -> None:
        key, checksum = (checksum_of(self.files[index]),), checksum_of([self.stamps[index]])
        if index in self._spreads:
            spread = self._spreads[index]
        elif self._journal and self._journal.checksum(key) == checksum:
            figures = np.frombuffer(self._journal.result(key))
            spread = Spread(figures[:4], int(figures[4]), float(figures[5]))
        else:
            spread = self._read(index)
            if self._journal:
                self._journal.note(key, checksum, np.array([*spread.box, spread.points, spread.area]).tobytes())
        self._spreads[index], self.boxes[index] = spread, spread.box

    def _refuse_unusable(self) -> None:
        if not any(each.points for each in self._spreads.values()):
            raise FieldwalkerError(
                tr(
                    "No point has the class {}, so the ground is unknown. Classify the ground first, for example "
                    "with PDAL's filters.smrf or with CloudCompare's CSF filter. If the ground has another class, "
                    "choose that in 'DEM from point clouds' (CLASSES)."
                ).format(", ".join(map(str, sorted(self._classes))))
            )
        spans = (self.boxes[:, 2:] - self.boxes[:, :2]).max(axis=1) * self.unit
        if np.nanmax(spans) > _WIDEST_FILE:
            message = tr("The points of {} lie up to {:,.0f} km apart. Delete those with wrong coordinates.")
            raise FieldwalkerError(message.format(self.name_of(int(np.nanargmax(spans))), np.nanmax(spans) / 1000))
        distances = np.abs(self.boxes - np.nanmedian(self.boxes, axis=0)).max(axis=1) * self.unit
        if np.nanmax(distances) > _WIDEST_CLOUD / 2:
            message = tr("{} lies far from the other files. Move it away, or check its CRS.")
            raise FieldwalkerError(message.format(self.name_of(int(np.nanargmax(distances)))))

    def name_of(self, index: int) -> str:
        """A file's name in messages."""
        return PurePath(self.files[index]).name

    def _read(self, index: int) -> Spread:
        self._stores[index] = PointStore(self._folder / f"{index}.points", self._ground_points(index))
        self._spreads[index] = self._stores[index].spread()
        if not self._spreads[index].points and len(self.files) > 1:
            log.warning(tr("{} has no ground points.").format(self.name_of(index)))
        return self._spreads[index]

    def _ground_points(self, index: int) -> Iterator[Array]:
        path, system = self.files[index], self._systems[index]
        is_las, is_elsewhere = suffix_of(path) in CLOUD_SUFFIXES, system is not self.crs
        for points in (las_points if is_las else text_points)(path, self._classes):
            if not is_las:
                points = points[np.isfinite(points[:, 2])]
            if is_elsewhere and len(points):
                points[:, :2] = convert_points(points[:, :2], system, self.crs)
            points[:, 2] *= self.height_units[index]
            yield points

    def near(self, box: Array, indices: Sequence[int]) -> Array:
        """All the ground points that some files have in a box, and some round it. Raises WrongHeaderError."""
        for index in indices:
            if index not in self._stores:
                with listening(lambda fraction: None):
                    own = self._read(index).box
                stated = grown(self.boxes[index], _HEADER_TOLERANCE)
                if np.any(own[:2] < stated[:2]) or np.any(own[2:] > stated[2:]):
                    raise WrongHeaderError
        return np.concatenate([self._stores[index].near(box) for index in indices])

    def release(self, index: int) -> None:
        """Delete what is kept of a file."""
        if index in self._stores:
            self._stores.pop(index).delete()


def _header_of(path: str) -> LasHeader:
    header = read_las_header(path) if suffix_of(path) in CLOUD_SUFFIXES else LasHeader(None, None, np.zeros(4))
    return header._replace(crs=header.crs or crs_beside(path), box=np.nan_to_num(header.box).clip(-1e9, 1e9))


def _measurable(usual: CRS, files: Sequence[str], headers: list[LasHeader], systems: list[CRS | None]) -> CRS:
    """The usual CRS, or else one in true metres, as triangles need."""
    index = systems.index(usual) if usual in systems else 0
    corners = headers[index].box.reshape(2, 2)
    if suffix_of(files[index]) not in CLOUD_SUFFIXES:
        corners = next(text_points(files[index]))[:2, :2]
    return usual if not len(corners) or keeps_distances(usual, corners) else local_crs(usual, corners)
