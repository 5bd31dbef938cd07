"""From classified point clouds to a DEM."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.formats import CLOUD_SUFFIXES
from fieldwalker.common.language import tr
from fieldwalker.common.legend import Legend
from fieldwalker.common.staging import AnyPath
from fieldwalker.common.units import HEIGHT_UNITS
from fieldwalker.core.geo.addresses import members_of, suffix_of
from fieldwalker.core.geo.crs import parse_crs
from fieldwalker.core.geo.deliveries import Delivery
from fieldwalker.core.geo.points.cloud import GROUND
from fieldwalker.core.geo.points.gridding import Gridding, write_dem
from fieldwalker.core.geo.points.text import TEXT_SUFFIXES, holds_points
from fieldwalker.core.parameters import OneOf, Range, checked
from fieldwalker.core.results import Result


@checked
def terrain_from_points(
    points: Sequence[AnyPath] | None = None,
    output: AnyPath | None = None,
    density: AnyPath | None = None,
    *,
    folder: AnyPath | None = None,
    pattern: str = "*",
    cell_size: Annotated[float, Range(0.05, 100)] | None = None,
    classes: Sequence[int] = GROUND,
    max_gap: Annotated[float, Range(0.5, 1000)] | None = None,
    crs: str | None = None,
    height_unit: Annotated[str, OneOf(["auto"], HEIGHT_UNITS)] = "auto",
    extent: Sequence[Any] | None = None,
) -> Result:
    """Make one seamless DEM from classified point clouds, by triangulating their ground points.

    Args:
        points: LAS, LAZ, COPC or XYZ files, or ZIP files or folders of them.
        output: The GeoTIFF of heights in metres to write.
        density: A GeoTIFF for the ground points per m² in each cell. A survey of the DEM uses it. None writes none.
        folder, pattern: A folder of such files, and the names of those to take from it. Text files are taken only
            if it holds no LAS or LAZ.
        cell_size: The width of a cell in metres. If None, about the distance between ground points.
        classes: The classes of the ground points. Withheld points and noise (7 and 18) are always left out.
        max_gap: Ground without points stays nodata if it is wider than this, in metres. If None, 20 m or 8 times
            the distance between ground points, whichever is more.
        crs: The CRS of files that state none, such as `EPSG:25832`.
        height_unit: With auto, that of each file's header, or else the horizontal unit.
        extent: West, south, east, north and optionally their CRS. None takes all that the files cover.

    Returns:
        The figures `file_count`, `point_count` (of ground points), `points_per_m2` and `cell_size_used`.

    Example:
        fw.terrain_from_points("points.laz", "ground.tif", density="density.tif")
    """
    if not output:
        raise FieldwalkerError(tr("{} is not set. Give it a value.").format("OUTPUT"))
    if not classes or not all(each in range(256) for each in classes):
        message = tr("CLASSES is '{}'. Give the numbers of the classes, such as 2, 8.")
        raise FieldwalkerError(message.format(", ".join(map(str, classes))))
    given = [*(points or ()), *([folder] if folder else ())]
    files = list(dict.fromkeys(file for path in given for file in _point_files(Path(path), pattern)))
    if not files:
        raise FieldwalkerError(tr("Set FOLDER or POINTS."))
    settings = Gridding(cell_size, max_gap, tuple(classes), parse_crs(crs), HEIGHT_UNITS.get(height_unit), extent)
    made = write_dem(files, settings, output, density)
    return Result(
        file_count=len(files),
        point_count=made.point_count,
        points_per_m2=made.density,
        cell_size_used=made.cell_size,
        legends={"density": Legend(0, 2 * made.density)},
    )


def _point_files(path: Path, pattern: str) -> list[str]:
    if not path.exists():
        raise FieldwalkerError(tr("{} does not exist. Check its path.").format(path))
    if path.is_dir():
        delivery = Delivery.in_folder(path, pattern)
    elif path.suffix.lower() == ".zip":
        delivery = Delivery(path.absolute(), "*", members_of(str(path)))
    elif suffix_of(path.name) in CLOUD_SUFFIXES | TEXT_SUFFIXES:
        return [str(path.resolve())]
    else:
        raise FieldwalkerError(tr("{} is not a LAS, LAZ or XYZ file. Choose a point cloud.").format(path.name))
    files = delivery.with_suffix(CLOUD_SUFFIXES) or list(filter(holds_points, delivery.with_suffix(TEXT_SUFFIXES)))
    others = delivery.use_whole(files)
    if not files:
        message = tr("{} contains no LAS, LAZ or XYZ file named {}.").format(path, pattern)
        raise FieldwalkerError(f"{message} {others}".strip())
    return files
