"""Scenes as multi-band GeoTIFFs, and cloud masks as files of their own."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from rasterio.errors import RasterioError

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import log
from fieldwalker.core.geo.addresses import unreadable
from fieldwalker.core.geo.band import Band, open_band
from fieldwalker.core.geo.sources import RasterSource
from fieldwalker.core.landcover.scene import (
    ALL_BANDS,
    BANDS,
    SPECIAL_VALUES,
    USUAL_DIVISOR,
    CloudMask,
    Reflectance,
    SentinelScene,
)

MASK_NAME = re.compile(r"cloud|(?<![a-z])(scl|qa60|clm)(?![a-z])", re.IGNORECASE)
# What unnamed bands are, by their number. Level 2A lacks B10, and sen2r also leaves out B8A.
_LACKING = {13: (), 12: ("B10",), 11: ("B10", "B8A"), 10: ("B1", "B9", "B10")}


def cloud_mask_file(path: Path) -> CloudMask:
    """The cloud mask in a file. The name of the file or of its band tells its kind."""
    source = RasterSource(str(path), use_declared_nodata=False, name=path.name)
    with open_band(source) as band:
        return CloudMask(source, _mask_kind(f"{path.stem} {band.dataset.descriptions[0]}") or "flag")


def _mask_kind(name: str) -> str | None:
    found = re.search(r"(?<![a-z])(scl|qa60)(?![a-z])", name.lower())
    return found[1] if found else None


def band_count(path: Path) -> int:
    """How many bands a raster has."""
    with open_band(RasterSource(str(path))) as band:
        return int(band.dataset.count)


def read_geotiff_scene(path: Path) -> SentinelScene:
    """Find a GeoTIFF's bands and its own cloud masks. An offset that it does not state is left unknown."""
    with open_band(RasterSource(str(path))) as first:
        if first.grid.crs is None:
            raise FieldwalkerError(tr("{} has no CRS, so it cannot be placed. Save it with one.").format(path.name))
        described = [text or "" for text in first.dataset.descriptions]
        numbers = _band_numbers(described, path)
        bands, is_settled = zip(*(reflectance_of(first, path, numbers[name]) for name in BANDS), strict=True)
        masks = [
            CloudMask(RasterSource(str(path), number, use_declared_nodata=False, name=path.name), kind)
            for number, text in enumerate(described, start=1)
            if (kind := _mask_kind(text))
        ]
        scene = SentinelScene(
            path.name, first.grid, list(bands), masks, files=first.files, is_offset_unknown=not any(is_settled)
        )
        if scene.is_offset_unknown and "B10" in numbers and len(cirrus := _stored_sample(first, numbers["B10"])):
            return replace(scene, cirrus=float(np.quantile(cirrus, 0.02)))
        return scene


def _band_numbers(described: list[str], path: Path) -> dict[str, int]:
    found = (re.search(r"(?<![A-Z\d])B0?(8A|\d\d?)(?![A-Z\d])", text.upper()) for text in described)
    numbers = {f"B{name[1]}": number for number, name in enumerate(found, start=1) if name}
    if not numbers and len(described) in _LACKING:
        order = [name for name in ALL_BANDS if name not in _LACKING[len(described)]]
        log.info(tr("The bands of {} have no names, and are taken as {}.").format(path.name, ", ".join(order)))
        numbers = {name: number for number, name in enumerate(order, start=1)}
    if "B8A" not in numbers and "B8" in numbers:
        log.warning(tr("{} has no band B8A, so B8 is used instead. It covers the same wavelengths.").format(path.name))
        numbers["B8A"] = numbers["B8"]
    if missing := [name for name in BANDS if name not in numbers]:
        raise FieldwalkerError(
            tr(
                "The number of bands in {} is {}, and it lacks {}. Give a Sentinel-2 scene with bands named B2 to "
                "B12, or with 10 to 13 bands in their usual order."
            ).format(path.name, len(described), ", ".join(missing))
        )
    return numbers


def reflectance_of(first: Band, path: Path, number: int) -> tuple[Reflectance, bool]:
    """The band, and whether the file settles its offset."""
    dataset, source = first.dataset, RasterSource(str(path), number, nodata=SPECIAL_VALUES, name=path.name)
    # The reader itself applies a band's own scale and offset.
    is_scaled, is_shifted = dataset.scales[number - 1] != 1, dataset.offsets[number - 1] != 0
    if not is_scaled and np.issubdtype(dataset.dtypes[number - 1], np.floating):
        sample = _stored_sample(first, number)
        if len(sample) and np.median(sample) < 2:
            return Reflectance(source, 0, 1), True
    tags = dataset.tags() | dataset.tags(number)
    stated = next((float(tags[key]) for key in ("BOA_ADD_OFFSET", "RADIO_ADD_OFFSET") if key in tags), None)
    offset = 0 if is_shifted or stated is None else stated * dataset.scales[number - 1]
    return Reflectance(source, offset, 1 if is_scaled else USUAL_DIVISOR), is_shifted or stated is not None


def _stored_sample(first: Band, number: int) -> Array:
    try:
        sample = first.dataset.read(number, out_shape=(64, 64), masked=True).filled(0)
    except RasterioError as error:
        raise unreadable(first.dataset.name, error.__cause__ or error) from error
    return np.asarray(sample[sample > 0])
