"""Scenes with one file for each band, as catalogues give them."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.geo.band import open_band
from fieldwalker.core.geo.sources import RasterSource
from fieldwalker.core.landcover.geotiff_scenes import cloud_mask_file, reflectance_of
from fieldwalker.core.landcover.items import Item
from fieldwalker.core.landcover.scene import BANDS, COMMON_NAMES, SentinelScene, date_in

_BAND = re.compile(
    rf"(?<![a-z\d])(?:b0?(8a|\d\d?)|({'|'.join(COMMON_NAMES.values())}))(?:_(\d0)m)?(?![a-z\d])", re.IGNORECASE
)
_BY_COMMON_NAME = {name: band for band, name in COMMON_NAMES.items()}


class BandFiles(NamedTuple):
    """The file of each band, and of SCL. `name` has the scene's date, if that is known."""

    name: str
    files: Mapping[str, Path]
    item: Item | None = None

    def read(self, offset: float | None) -> SentinelScene:
        """The scene, with the offset that its files or its item state. `offset` is for an item that states none."""
        if missing := [band for band in BANDS if band not in self.files]:
            message = tr("The scene {} has no file for {}. Download those bands too.")
            raise FieldwalkerError(message.format(self.name, ", ".join(missing)))
        bands, is_settled, grids = [], False, []
        for path in (self.files[band] for band in BANDS):
            with open_band(RasterSource(str(path))) as opened:
                band, is_own_settled = reflectance_of(opened, path, 1)
            bands.append(band)
            grids.append(opened.grid)
            is_settled |= is_own_settled
        if grids[0].crs is None:
            raise FieldwalkerError(tr("{} has no CRS, so it cannot be placed. Save it with one.").format(self.name))
        masks = [cloud_mask_file(self.files["SCL"])] if "SCL" in self.files else []
        level = re.search(r"L(1C|2A)", self.name)
        scene = SentinelScene(
            self.name,
            grids[0],
            bands,
            masks,
            level=level[1] if level else "",
            files=list(map(str, self.files.values())),
            is_offset_unknown=not is_settled,
        )
        return self.item.with_offset(scene, offset) if self.item and not is_settled else scene


def is_named_as_band(path: Path) -> bool:
    """Whether a file's name is that of one band or of SCL.

    >>> [is_named_as_band(Path(name)) for name in ("B8A.tif", "T33UVR_20230601_B02_10m.jp2", "S2B_scene.tif")]
    [True, True, False]
    """
    return path.suffix.lower() in (".tif", ".tiff", ".jp2") and path.name[0] != "." and bool(_BAND.search(path.stem))


def scenes_of(paths: Iterable[Path]) -> list[BandFiles]:
    """Files of one folder whose names differ only in the band are one scene. A lone file is none."""
    groups: dict[tuple[Path, str], dict[str, Path]] = defaultdict(dict)
    # Of several copies of a band, the finest sorts first.
    for path in sorted(paths):
        *_, found = _BAND.finditer(path.stem)
        band = f"B{found[1].upper()}" if found[1] else _BY_COMMON_NAME[found[2].lower()]
        folder = path.parent.parent if re.fullmatch(r"R\d0m", path.parent.name) else path.parent
        groups[folder, (path.stem[: found.start()] + path.stem[found.end() :]).strip("_-. ")].setdefault(band, path)
    scenes = []
    for (folder, rest), files in groups.items():
        if len(files.keys() - {"SCL"}) > 1:
            item = _item_in(folder) if sum(other == folder for other, _ in groups) == 1 else None
            name = item.name if item else rest if date_in(rest) else f"{folder.name} {rest}".strip()
            scenes.append(BandFiles(name, files, item))
    return scenes


def _item_in(folder: Path) -> Item | None:
    for path in sorted(folder.glob("*.json")):
        with suppress(ValueError, TypeError):
            fields = json.loads(path.read_bytes())
            if {"stac_version", "id", "properties", "assets"} <= set(fields):
                return Item(fields)
    return None
