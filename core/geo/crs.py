"""Units, and coordinate systems in which distances are true."""

import re
from functools import lru_cache

import numpy as np
import shapely
from pyproj import CRS
from pyproj.database import query_crs_info
from pyproj.enums import PJType
from pyproj.exceptions import CRSError, ProjError

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.datums import chosen_operations, follow, gives_up_on_network, steps_between

LONGITUDE_LATITUDE = CRS.from_epsg(4326)

# National grids stay well within this; Web Mercator leaves it a few degrees from the equator.
_SCALE_TOLERANCE = 0.01
_FAR_FROM_THE_REST = 1e6


class _LocalCrs(CRS):
    """A site grid, with the name of the layer that has it, for messages."""

    layer = ""


@lru_cache(maxsize=32)
def parse_crs(text: str | None) -> CRS | None:
    """The CRS that a code or WKT names, or None for no text."""
    try:
        crs = CRS.from_user_input(text) if text else None
    except CRSError as error:
        raise FieldwalkerError(
            tr("The CRS cannot be read ({}). Assign a valid one to the layer.").format(error)
        ) from error
    if crs and crs.is_engineering:
        return _national_grid(crs) or crs
    return crs


def _national_grid(local: CRS) -> CRS | None:
    """GDAL makes a local CRS of a national one whose keys it cannot read, but keeps its name."""

    def letters(name: str) -> str:
        return "".join(filter(str.isalnum, re.sub(r" v1\b", "", name).lower()))

    for known in query_crs_info("EPSG", PJType.PROJECTED_CRS):
        if letters(known.name) == letters(local.name):
            crs = CRS.from_epsg(known.code)
            return crs if np.isclose(metres_per_unit(crs), metres_per_unit(local)) else None
    return None


def layer_crs(text: str | None, layer: str) -> CRS | None:
    """`parse_crs` for the CRS of a named layer."""
    crs = parse_crs(text)
    if crs is None or not crs.is_engineering:
        return crs
    local = _LocalCrs(crs.srs)
    local.layer = layer
    return local


def wkt_of(crs: CRS | None) -> str | None:
    """The text under which a CRS is written to a file."""
    if crs is None:
        return None
    if crs.is_projected and metres_per_unit(crs) != 1 and crs.to_epsg() is None:
        # Given no code, GDAL would file UTM in feet under the code of UTM in metres.
        return CRS.from_json_dict({"id": {"authority": "NONE", "code": 100_000}} | crs.to_json_dict()).to_wkt()
    return crs.to_wkt()


def is_on_earth(crs: CRS | None) -> bool:
    """Whether coordinates can be converted to longitude and latitude, unlike those of a site grid."""
    return crs is not None and (crs.is_geographic or crs.is_projected)


def metres_per_unit(crs: CRS | None) -> float:
    """The length of one horizontal unit. Degrees and a missing CRS give 1."""
    return 1.0 if crs is None or crs.is_geographic else float(crs.axis_info[0].unit_conversion_factor)


def _same_place(source: CRS | None, target: CRS | None) -> bool:
    if source is None or target is None or source is target or source == target:
        return True
    # Formats spell one site grid in different ways.
    is_local = not (is_on_earth(source) or is_on_earth(target))
    return is_local and (source.name, metres_per_unit(source)) == (target.name, metres_per_unit(target))


def convert_points(points: Array, source: CRS | None, target: CRS | None, *, as_chosen: bool = True) -> Array:
    """Points (x and y along the last axis) in another CRS. Without a CRS they stay as they are.

    Without `as_chosen`, the project's choice of transformations is ignored, as it must be for what is stored.
    """
    if source is None or target is None or _same_place(source, target):
        return points
    try:
        steps = steps_between(source.srs, target.srs, chosen_operations() if as_chosen else ())
    except ProjError as error:
        raise _no_conversion(source, target) from error
    converted = follow(steps, points)
    if not np.isfinite(converted).all() and gives_up_on_network(steps, points):
        return convert_points(points, source, target, as_chosen=as_chosen)
    return converted


def _no_conversion(source: CRS, target: CRS) -> FieldwalkerError:
    for local, other in ((source, target), (target, source)):
        if isinstance(local, _LocalCrs):
            return FieldwalkerError(
                tr(
                    "{} has the local CRS '{}', which does not say where on Earth it lies. So it cannot be "
                    "combined with a layer in {}. Assign its true CRS, or give both layers the same."
                ).format(local.layer, local.name, other.name)
            )
    return FieldwalkerError(
        tr("There is no conversion from {} to {}. Check the layers' CRS.").format(source.name, target.name)
    )


def impossible_points(points: Array, crs: CRS | None) -> Array:
    """Which points name no place on Earth, as when a decimal point has been lost."""
    if crs is None or not is_on_earth(crs) or not len(points):
        return np.zeros(len(points), dtype=bool)
    if crs.is_geographic:
        degrees = np.abs(points) * np.degrees(crs.axis_info[0].unit_conversion_factor)
        return np.asarray((degrees > (360, 90.001)).any(axis=1))
    impossible = np.abs(points - np.median(points, axis=0)).max(axis=1) * metres_per_unit(crs) > _FAR_FROM_THE_REST
    if impossible.any():
        far = points[impossible]
        back = convert_points(convert_points(far, crs, crs.geodetic_crs), crs.geodetic_crs, crs)
        impossible[impossible] = ~(np.abs(back - far).max(axis=1) < 100)
    return np.asarray(impossible)


def convert_shapes(shapes: Array, source: CRS | None, target: CRS | None) -> Array:
    """Geometries in another CRS."""
    if _same_place(source, target):
        return shapes
    return np.asarray(shapely.transform(shapes, lambda points: convert_points(points, source, target)))


def local_crs(crs: CRS, points: Array) -> CRS:
    """A transverse Mercator in metres, centred on the points and on the datum of `crs`."""
    from pyproj.crs import ProjectedCRS
    from pyproj.crs.coordinate_operation import TransverseMercatorConversion

    longitude, latitude = convert_points(np.median(points, axis=0, keepdims=True), crs, LONGITUDE_LATITUDE)[0]
    if not (abs(latitude) <= 90 and abs(longitude) <= 360):
        x, y = np.median(points, axis=0)
        raise FieldwalkerError(
            tr("Coordinates around {:.6g}, {:.6g} are impossible in {}. Assign the layer's true CRS.").format(
                x, y, crs.name
            )
        )
    conversion = TransverseMercatorConversion(round(latitude, 1), round(longitude, 1))
    return CRS(ProjectedCRS(conversion, name="Local metres", geodetic_crs=crs.to_2d().geodetic_crs).to_wkt())


def keeps_distances(crs: CRS | None, points: Array) -> bool:
    """Whether map distances around the points are ground distances, in the map's own unit."""
    if crs is None or not is_on_earth(crs):
        return True
    if crs.is_geographic:
        return False
    step = 100 / metres_per_unit(crs)
    starts = np.concatenate([points, points])
    ends = starts + np.repeat([[step, 0], [0, step]], len(points), axis=0)
    start, end = (convert_points(side, crs, LONGITUDE_LATITUDE).T for side in (starts, ends))
    ground = LONGITUDE_LATITUDE.get_geod().inv(*start, *end)[2]  # type: ignore[union-attr]
    return bool(np.all(np.abs(np.asarray(ground) / 100 - 1) < _SCALE_TOLERANCE))


def metric_crs(crs: CRS | None, shapes: Array) -> CRS | None:
    """`crs` itself if it measures the geometries in true metres, or else a local one that does."""
    if crs is None or not len(shapes):
        return crs
    # Quantiles, so that a stray row does not move the middle.
    bounds = shapely.bounds(shapes)
    corners = np.array(
        [np.quantile(bounds[:, :2], 0.1, 0, method="higher"), np.quantile(bounds[:, 2:], 0.9, 0, method="lower")]
    )
    if not is_on_earth(crs) or (metres_per_unit(crs) == 1 and keeps_distances(crs, corners)):
        return crs
    return local_crs(crs, corners)


def describe_place(points: Array, crs: CRS | None) -> str:
    """Roughly where the points are, for an error message.

    >>> describe_place(np.array([[35.5, -33.6]]), LONGITUDE_LATITUDE)
    '35.50 E, 33.60 S'
    """
    middle = np.median(points, axis=0, keepdims=True)
    if is_on_earth(crs):
        x, y = convert_points(middle, crs, LONGITUDE_LATITUDE)[0]
        if abs(y) <= 90:
            return f"{abs(x):.2f} {'E' if x >= 0 else 'W'}, {abs(y):.2f} {'N' if y >= 0 else 'S'}"
    return f"x {middle[0, 0]:.6g}, y {middle[0, 1]:.6g}"
