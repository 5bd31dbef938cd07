"""ESA's SAFE products of Level 1C and 2A, as folders or as zips."""

import re
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from defusedxml import ElementTree

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Geometries
from fieldwalker.core.geo.band import open_band
from fieldwalker.core.geo.sources import RasterSource
from fieldwalker.core.landcover.scene import ALL_BANDS, BANDS, SPECIAL_VALUES, CloudMask, Reflectance, SentinelScene

METADATA = re.compile(r"(?:^|/)MTD_MSIL(1C|2A)\.xml$")


def read_safe(path: Path) -> SentinelScene:
    """Find a product's bands, its offsets and its clouds: SCL at Level 2A, and else the layers that QA60 is made of."""
    try:
        if path.is_dir():
            members = [each.relative_to(path).as_posix() for each in path.rglob("*")]
            return _scene(path, str(path), members, lambda member: (path / member).read_bytes())
        with zipfile.ZipFile(path) as archive:
            return _scene(path, f"/vsizip/{{{path.absolute()}}}", archive.namelist(), archive.read)
    except (OSError, zipfile.BadZipFile, ElementTree.ParseError, ValueError, KeyError, StopIteration) as error:
        raise FieldwalkerError(
            tr("{} is damaged or incomplete ({}). Download it again.").format(path.name, error)
        ) from error


def _scene(path: Path, root: str, members: list[str], read: Callable[[str], bytes]) -> SentinelScene:
    members = sorted(member for member in members if "__MACOSX" not in member and "/._" not in member)

    def find(pattern: str) -> str | None:
        # Of Level 2A's copies, that in R10m sorts first.
        return next((member for member in members if re.search(pattern, member)), None)

    def source(member: str, **details: Any) -> RasterSource:
        return RasterSource(f"{root}/{member}", name=path.name, **details)

    products = [member for member in members if METADATA.search(member)]
    if len(products) != 1:
        raise FieldwalkerError(
            tr(
                "{} contains {} Sentinel-2 products of Level 1C or 2A, not one. Give each product's SAFE folder "
                "or ZIP file as you downloaded it."
            ).format(path.name, len(products))
        )
    level, metadata = products[0][-6:-4], ElementTree.fromstring(read(products[0]))
    values = ("QUANTIFICATION_VALUE", "BOA_QUANTIFICATION_VALUE", "L2A_BOA_QUANTIFICATION_VALUE")
    divisor = float(next(each.text for each in _elements(metadata, *values)))
    offsets = {
        ALL_BANDS[int(each.attrib["band_id"]) % len(ALL_BANDS)]: float(each.text)
        for each in _elements(metadata, "RADIO_ADD_OFFSET", "BOA_ADD_OFFSET")
    }
    bands = []
    for name in BANDS:
        if not (member := find(rf"IMG_DATA/.*_B{name[1:]:0>2}(_\d0m)?\.(jp2|tiff?)$")):
            raise FieldwalkerError(
                tr("{} lacks the band {}. Download the whole product again.").format(path.name, name)
            )
        bands.append(Reflectance(source(member, nodata=SPECIAL_VALUES), offsets.get(name, 0), divisor))

    masks, shapes = [], None
    if member := find(r"_SCL_\d0m\.(jp2|tiff?)$"):
        masks = [CloudMask(source(member), "scl")]
    elif member := find(r"MSK_CLASSI_B00\.(jp2|tiff?)$"):
        # Its bands are opaque cloud, cirrus and snow.
        masks = [CloudMask(source(member, band=band), "flag") for band in (1, 2)]
    elif member := find(r"MSK_CLOUDS_B00\.gml$"):
        shapes = _cloud_shapes(ElementTree.fromstring(read(member)))
    cover = float(next((each.text for each in _elements(metadata, "Cloud_Coverage_Assessment")), 0))
    with open_band(bands[0].source) as first:
        return SentinelScene(
            path.name, first.grid, bands, masks, shapes, cloud_cover=cover, level=level, files=[str(path)]
        )


def _elements(tree: Any, *names: str) -> list[Any]:
    return [each for each in tree.iter() if each.tag.rpartition("}")[2] in names]


def _cloud_shapes(mask: Any) -> Geometries:
    polygons = []
    for polygon in _elements(mask, "Polygon"):
        shell, *holes = (
            np.array(ring.text.split(), dtype=float).reshape(-1, int(ring.get("srsDimension", 2)))[:, :2]
            for ring in _elements(polygon, "posList")
        )
        polygons.append(shapely.Polygon(shell, holes).buffer(0))
    return np.array(polygons, dtype=object)
