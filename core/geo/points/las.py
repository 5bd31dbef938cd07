"""LAS, LAZ and COPC files."""

import io
import re
import struct
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any, NamedTuple

import laspy
import lazrs
import numpy as np
import rasterio
from PIL import Image, TiffImagePlugin, TiffTags
from pyproj import CRS
from pyproj.exceptions import CRSError
from rasterio.errors import NotGeoreferencedWarning

from fieldwalker.common.language import tr
from fieldwalker.common.units import HEIGHT_UNITS
from fieldwalker.core.arrays import Array, kernel
from fieldwalker.core.feedback import progress
from fieldwalker.core.geo.addresses import open_bytes, unreadable
from fieldwalker.core.geo.crs import parse_crs

# A whole number of the usual chunks of 50,000 for each of 2, 4 or 8 cores.
_POINTS_AT_ONCE = 800_000
_NOISE = (7, 18)
# From format 6 on, these can be unpacked without the times, colours and intensities.
_NEEDED = laspy.DecompressionSelection.base().decompress_z().decompress_classification().decompress_flags()
# The numbers of a header's records, which for the first three are those of GeoTIFF's tags.
_KEYS, _KEY_NUMBERS, _KEY_TEXTS, _WKT = 34735, 34736, 34737, 2112
_VERTICAL_UNIT_KEY, _UNITS_BY_CODE = 4099, {9001: "metres", 9002: "feet", 9003: "us-feet"}


class LasHeader(NamedTuple):
    """`height_unit` is in metres, or None if the file states none. `box` is west, south, east and north."""

    crs: CRS | None
    height_unit: float | None
    box: Array


@contextmanager
def _open_las(address: str) -> Iterator[Any]:
    with open_bytes(address) as file:
        try:
            with laspy.open(file, closefd=False, decompression_selection=_NEEDED) as reader:
                yield reader
        except (laspy.LaspyException, lazrs.LazrsError, ValueError, struct.error, OverflowError) as error:
            raise unreadable(address, error) from error


def read_las_header(address: str) -> LasHeader:
    """What a file says of itself."""
    with _open_las(address) as reader:
        header = reader.header
        records = [each for each in (*header.vlrs, *(header.evlrs or ())) if each.user_id == "LASF_Projection"]
        stored = {each.record_id: bytes(each.record_data_bytes()) for each in records}
        crs, unit = _of_wkt(stored.get(_WKT, b"").decode(errors="replace").strip("\0 \n"))
        if crs is None and _KEYS in stored:
            crs, unit = _of_keys(stored[_KEYS], stored.get(_KEY_NUMBERS, b""), stored.get(_KEY_TEXTS, b""))
    return LasHeader(crs, unit, np.concatenate([header.mins[:2], header.maxs[:2]]))


@lru_cache(maxsize=32)
def _of_wkt(text: str) -> tuple[CRS | None, float | None]:
    """The horizontal CRS, and the unit of heights."""
    with suppress(CRSError):
        crs = CRS(text)
        return crs.to_2d(), next(
            (axis.unit_conversion_factor for axis in crs.axis_info if axis.direction == "up"), None
        )
    # Some scanners' software writes a compound CRS whose brackets do not match, round parts that are sound.
    parts = re.search(r"(PROJCS\s*\[.*?\])\s*,\s*VERT_CS.*UNIT\s*\[[^,]*,\s*([\d.]+)", text, re.DOTALL)
    return (_of_wkt(_up_to_closing_bracket(parts[1]))[0], float(parts[2])) if parts else (None, None)


def _up_to_closing_bracket(text: str) -> str:
    depths = np.cumsum([(letter == "[") - (letter == "]") for letter in text])
    return next((text[: place + 1] for place in np.flatnonzero(depths == 0) if text[place] == "]"), text)


@lru_cache(maxsize=32)
def _of_keys(keys: bytes, numbers: bytes, texts: bytes) -> tuple[CRS | None, float | None]:
    """GDAL reads the keys from a TIFF of one cell, since laspy knows neither a county's grid nor a unit's override."""
    entries = np.frombuffer(keys, "<u2").reshape(-1, 4)[1:]
    entries = entries[entries[:, 0] > 0]
    tags: Any = TiffImagePlugin.ImageFileDirectory_v2()
    for tag, kind, values in (
        (_KEYS, TiffTags.SHORT, (1, 1, 0, len(entries), *entries.ravel().tolist())),
        (_KEY_NUMBERS, TiffTags.DOUBLE, tuple(np.frombuffer(numbers, "<f8").tolist())),
        (_KEY_TEXTS, TiffTags.ASCII, texts.replace(b"\0", b"|")),
    ):
        if values:
            tags.tagtype[tag], tags[tag] = kind, values
    Image.new("L", (1, 1)).save(tiff := io.BytesIO(), "TIFF", tiffinfo=tags)
    with (
        warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
        rasterio.Env(GTIFF_REPORT_COMPD_CS="YES"),
        rasterio.MemoryFile(tiff.getvalue()) as memory,
        memory.open() as dataset,
    ):
        crs, unit = _of_wkt(dataset.crs.to_wkt() if dataset.crs else "")
    stated = _UNITS_BY_CODE.get(dict(entries[:, [0, 3]].tolist()).get(_VERTICAL_UNIT_KEY, 0))
    return crs and parse_crs(crs.to_wkt()), HEIGHT_UNITS[stated] if stated else unit


def las_points(address: str, classes: Collection[int]) -> Iterator[Array]:
    """Rows of x, y and height, a part of the file at a time. Withheld points and noise are left out."""
    is_chosen = np.isin(np.arange(256), list(set(classes) - set(_NOISE)))
    with _open_las(address) as reader:
        header, done = reader.header, 0
        # The byte of the class, its bits, and the bit for withheld in byte 15.
        places = (16, 255, 4) if header.point_format.id >= 6 else (15, 31, 128)
        for points in reader.chunk_iterator(_POINTS_AT_ONCE):
            records = points.array.view(np.uint8).reshape(len(points), -1)
            yield _chosen(records, is_chosen, places, header.scales, header.offsets)
            done += len(points)
            progress(done / header.point_count)
        if done < header.point_count:
            raise unreadable(address, tr("the file is incomplete"))


@kernel
def _chosen(records: Array, is_chosen: Array, places: tuple[int, int, int], scales: Array, offsets: Array) -> Array:
    class_byte, class_bits, withheld_bit = places
    points, count = np.empty((len(records), 3)), 0
    for row in range(len(records)):
        if is_chosen[records[row, class_byte] & class_bits] and not records[row, 15] & withheld_bit:
            for axis in range(3):
                stored = np.int64(0)
                for place in range(4):
                    stored |= np.int64(records[row, 4 * axis + place]) << 8 * place
                points[count, axis] = np.int32(stored) * scales[axis] + offsets[axis]
            count += 1
    return points[:count]
