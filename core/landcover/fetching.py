"""The clearest scenes of a catalogue, of which only the part in an extent is downloaded."""

import datetime
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import rasterio
import shapely
from rasterio.errors import RasterioError
from requests.utils import get_environ_proxies, select_proxy

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import log, progress, stage
from fieldwalker.core.geo.crs import LONGITUDE_LATITUDE, convert_points, parse_crs
from fieldwalker.core.geo.grid import Grid, Window
from fieldwalker.core.landcover import catalogue
from fieldwalker.core.landcover.band_files import BandFiles
from fieldwalker.core.landcover.items import Item
from fieldwalker.core.landcover.scene import BANDS, SCL_UNCLEAR, SentinelScene
from fieldwalker.core.parallel import in_threads

# The clouds over the extent itself are looked at on so many times as many dates as are wanted.
_SHORTLIST = 3
# They mostly wait for the server.
_CONNECTIONS = 8
_BLOCK = 1024


@dataclass(frozen=True)
class Download:
    """Fetches the files of a catalogue into `folder`. `outline` is the extent's border, in degrees."""

    source: catalogue.Catalogue
    outline: Array
    folder: Path

    def clearest_scenes(
        self, days: tuple[datetime.date, datetime.date], most_dates: int, max_cloud: float, offset: float | None
    ) -> list[SentinelScene]:
        """For each square of Sentinel's grid, the scenes of the dates with the most clear cells in the extent."""
        area = shapely.MultiPoint(self.outline).convex_hull
        with stage(0, 0.05):
            items = self.source.search(area.bounds, *days)
        shares = {item.name: _covered_share(item, area) for item in items if item.cloud_cover <= max_cloud}
        if not shares:
            message = tr("All {} scenes have more than {:g}% cloud. Raise MAX_CLOUD.")
            raise FieldwalkerError(message.format(len(items), max_cloud))
        # A scene that is said to be all cloud may still be clear over a small extent.
        shortlist = _best_dates(
            items, lambda item: shares.get(item.name, 0) * (101 - item.cloud_cover), _SHORTLIST * most_dates
        )
        with stage(0.05, 0.3):
            masks = self._fetch_all(shortlist, ["SCL"], "clouds")
        clear_cells = {name: _clear_cells(files["SCL"]) for name, files in masks.items()}
        chosen = _best_dates(shortlist, lambda item: clear_cells.get(item.name, 0), most_dates)
        if not chosen:
            message = tr("None of the {} scenes is clear over the extent. Choose a longer period with FROM and TO.")
            raise FieldwalkerError(message.format(len(items)))
        dates = ", ".join(sorted({str(datetime.date.fromisoformat(item.date)) for item in chosen}))
        log.info(tr("Scenes found in {}: {}. The clearest are from {}.").format(self.source.name, len(items), dates))
        with stage(0.3, 1):
            bands = self._fetch_all(chosen, BANDS, "bands")
        # The coarser cells of SCL may just reach the extent where those of a band do not.
        chosen = [item for item in chosen if len(bands[item.name]) == len(BANDS)]
        return [BandFiles(item.name, masks[item.name] | bands[item.name], item).read(offset) for item in chosen]

    def _fetch_all(self, items: Sequence[Item], bands: Sequence[str], label: str) -> dict[str, dict[str, Path]]:
        """The files of each item. One that turns out to lie beside the extent has none."""
        jobs = [
            (item.name, band, item.address_of(band), self.folder / f"{label}_{number}_{band}.tif")
            for number, item in enumerate(items)
            for band in bands
        ]
        files: dict[str, dict[str, Path]] = defaultdict(dict)
        outcomes = in_threads(lambda job: self._fetch(*job[2:]), jobs, _CONNECTIONS)
        for done, ((name, band, _, path), is_there) in enumerate(zip(jobs, outcomes, strict=True), start=1):
            if is_there:
                files[name][band] = path
            progress(done / len(jobs))
        return files

    def _fetch(self, address: str, path: Path, tries: int = catalogue.TRIES) -> bool:
        # GDAL remembers for good that an address failed. What follows the # makes it a new one, and is not sent.
        remote = f"/vsicurl/{self.source.with_access(address)}#{uuid.uuid4().hex}"
        try:
            return self._copy_window(remote, path)
        except RasterioError as error:
            if tries == 1:
                cause = str(error.__cause__ or error).replace(remote, Path(urlsplit(address).path).name)
                message = tr("Cannot download {} ({}). Try again later, or choose other dates or another catalogue.")
                raise FieldwalkerError(message.format(address, cause.rstrip("."))) from error
        time.sleep(catalogue.FIRST_PAUSE * 2 ** (catalogue.TRIES - tries))
        return self._fetch(address, path, tries - 1)

    def _copy_window(self, remote: str, path: Path) -> bool:
        """Copy the stored values as they are. Only the item says how to read them, lest an offset count twice."""
        settings: dict[str, object] = {
            "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",
            "GDAL_HTTP_CONNECTTIMEOUT": catalogue.TIMEOUT,
            "GDAL_HTTP_LOW_SPEED_TIME": catalogue.TIMEOUT,
            "GDAL_HTTP_LOW_SPEED_LIMIT": 1,
        }
        # GDAL alone would miss a proxy in the system's settings, which the search has used.
        address = remote.removeprefix("/vsicurl/")
        if proxy := select_proxy(address, get_environ_proxies(address)):
            settings["GDAL_HTTP_PROXY"] = proxy
        # With any driver, a file from the web could be a VRT that names files on this computer.
        driver = "JP2OpenJPEG" if urlsplit(remote).path.lower().endswith(".jp2") else "GTiff"
        with rasterio.Env(**settings), rasterio.open(remote, driver=driver) as dataset:
            whole = Grid(parse_crs(dataset.crs and dataset.crs.to_wkt()), dataset.transform, *dataset.shape)
            cells = whole.map_to_cells(convert_points(self.outline, LONGITUDE_LATITUDE, whole.crs))
            window = Window.around(*cells, margin=1).overlap(whole.window)
            if window.is_empty:
                return False
            profile = {"dtype": dataset.dtypes[0], "crs": dataset.crs, "transform": whole.clipped(window).transform}
            with rasterio.open(path, "w", "GTiff", window.cols, window.rows, 1, tiled=True, **profile) as copy:
                # Strips of the file's own blocks, so that none is fetched twice.
                for top in range(window.top // _BLOCK * _BLOCK, window.bottom, _BLOCK):
                    strip = window._replace(top=top, rows=_BLOCK).overlap(window)
                    values = dataset.read(1, window=rasterio.windows.Window.from_slices(*strip.inside(whole.window)))
                    copy.write(values, 1, window=rasterio.windows.Window.from_slices(*strip.inside(window)))
        return True


def _covered_share(item: Item, area: shapely.Geometry) -> float:
    if not item.fields.get("geometry"):
        return 1.0
    footprint = shapely.make_valid(shapely.geometry.shape(item.fields["geometry"]))
    return float(footprint.intersection(area).area / area.area)


def _clear_cells(path: Path) -> int:
    with rasterio.open(path) as dataset:
        return int(np.count_nonzero(~np.isin(dataset.read(1), (0, *SCL_UNCLEAR))))


def _best_dates(items: Iterable[Item], worth: Callable[[Item], float], count: int) -> list[Item]:
    """In each square of the grid, the items of the best dates. Those of no worth are left out."""
    squares: dict[str, dict[str, list[Item]]] = defaultdict(lambda: defaultdict(list))
    for item in sorted(items, key=lambda item: item.name):
        if worth(item) > 0:
            squares[item.tile][item.date].append(item)
    ranked = (sorted(dates.values(), key=lambda same: -max(map(worth, same))) for dates in squares.values())
    return [item for dates in ranked for same in dates[:count] for item in same]
