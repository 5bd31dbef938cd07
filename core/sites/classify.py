"""From a raster or from polygons to a file of named classes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.names import plain_name
from fieldwalker.common.staging import AnyPath
from fieldwalker.core.arrays import Array, Booleans
from fieldwalker.core.feedback import log, stage
from fieldwalker.core.geo.band import Band, open_band
from fieldwalker.core.geo.band_label import BandLabel
from fieldwalker.core.geo.geotiff import BYTE_NODATA, write_geotiff
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.masks import Rasterizer, read_polygons
from fieldwalker.core.geo.outputs import Outputs
from fieldwalker.core.geo.sources import RasterInput, VectorInput, raster_source, vector_source
from fieldwalker.core.geo.tiling import Tile, map_tiles
from fieldwalker.core.parameters import OneOf, Range, checked
from fieldwalker.core.results import Result
from fieldwalker.core.sites.breaks import BREAK_METHODS, MOST_CLASSES, Breaks, between
from fieldwalker.core.sites.sampling import factors_of, sample_area
from fieldwalker.core.sites.stack import FactorStack, open_stack


@checked
def classify_factor(
    raster: RasterInput,
    output: AnyPath,
    *,
    method: Annotated[str, OneOf(["auto"], BREAK_METHODS)] = "auto",
    class_count: Annotated[int, Range(2, MOST_CLASSES)] = 10,
    breaks: Sequence[float] | str | None = None,
    log_shift: Annotated[float, Range(1e-6, 1e6)] = 1.0,
) -> Result:
    """Put a raster's values into named classes, numbered from 1.

    Args:
        raster: Any raster.
        output: The GeoTIFF to write.
        method: How the breaks are chosen. `auto` takes any `breaks`, or else classes as `map_susceptibility` would.
            For `compass`, values are degrees from north, and negative on flats.
        class_count: The number of classes for `quantile`, `equal`, `jenks` and `log-jenks`.
        breaks: The ascending upper limits of the classes, as a list or as text. If None, `method` chooses them.
        log_shift: For `log-jenks`, which classes ln(value - least value + `log_shift`).

    Returns:
        Without `output`, the classes as an array. With it, a `Result` without figures.

    Example:
        fw.classify_factor("dem.tif", "height_classes.tif", method="jenks", class_count=5)
    """
    text = "; ".join(map(str, breaks or ()))
    if text and method not in ("auto", "breaks"):
        raise FieldwalkerError(
            tr(
                "BREAKS is set, but METHOD is '{}'. Choose your own class limits as the method (breaks), or clear them."
            ).format(method)
        )
    chosen = between(parse_breaks(text)) if text or method == "breaks" else None
    is_guessed = method == "auto" and not text
    with open_stack([raster_source(raster)], guess_categories=is_guessed) as stack, Outputs(stack) as outputs:
        draft = outputs.file(output)
        with stage(0, 0.5):
            chosen = chosen or _learn_breaks(stack, method, class_count, log_shift)
        with stage(0.5, 1):
            label = write_classes(draft, stack, chosen, stack.labels[0].name)
    log.info(tr("{} classes: {}").format(len(chosen.labels), "; ".join(chosen.labels)))
    return Result(legends={"output": label.legend(is_ordered=chosen.is_ordered)})


def _learn_breaks(stack: FactorStack, method: str, class_count: int, log_shift: float) -> Breaks:
    if method != "auto":
        stack = replace(stack, labels=[replace(stack.labels[0], classing=method)])
    sample = sample_area(stack, seed=1)
    (factor,) = factors_of(stack, sample, class_count)
    return factor.breaks(sample.values[0], is_whole_area=True, shift=log_shift)


def write_classes(path: Path, stack: FactorStack, breaks: Breaks, name: str) -> BandLabel:
    """Write the classes of a stack's one factor."""
    classes = dict(enumerate(breaks.labels, start=1))
    label = BandLabel(name, classes=classes, classing="ordered" if breaks.is_ordered else "")

    def block(window: Window, values: Array, valid: Booleans) -> tuple[Window, Array]:
        return window, np.where(valid, breaks(values[0]) + 1, np.uint8(BYTE_NODATA))

    write_geotiff(path, stack.grid, stack.map(block), [label])
    return label


def parse_breaks(text: str) -> Array:
    """Ascending numbers, separated by semicolons, spaces or commas.

    >>> parse_breaks("2; 5.5; 10").tolist(), parse_breaks("1,5,9").tolist()
    ([2.0, 5.5, 10.0], [1.0, 5.0, 9.0])
    """
    advice = tr("Write ascending numbers with decimal points, separated by semicolons: 2.5; 5; 10")
    has_other_separators = bool(re.search(r"[;\s]", text.strip()))
    may_be_one_number = text.count(",") == 1 and "." not in text
    if re.search(r"\d,\d", text) and (has_other_separators or may_be_one_number):
        raise FieldwalkerError(
            tr("In BREAKS '{}', a comma may be a decimal sign or a separator. {}").format(text, advice)
        )
    try:
        numbers = np.array([float(part) for part in re.split(r"[;,\s]+", text) if part])
    except ValueError as error:
        raise FieldwalkerError(
            tr("BREAKS '{}' contains something that is not a number. {}").format(text, advice)
        ) from error
    if not (0 < len(numbers) < MOST_CLASSES and np.isfinite(numbers).all() and np.all(np.diff(numbers) > 0)):
        raise FieldwalkerError(tr("BREAKS is '{}'. {}").format(text, advice))
    return numbers


@checked
def rasterize_factor(polygons: VectorInput, field: str, grid: RasterInput, output: AnyPath) -> Result:
    """Turn polygons, such as a map of soils, into a factor with a named class for each value of a field.

    Args:
        polygons: A layer of polygons. Where they overlap, the later one counts.
        field: The field that holds the classes, of which there may be 254.
        grid: The raster whose cells the result gets. Where that is nodata, the result is too.
        output: The GeoTIFF to write.

    Returns:
        A `Result` without figures.

    Example:
        fw.rasterize_factor("cover.gpkg", "cover", "dem.tif", "cover_classes.tif")
    """
    with open_band(raster_source(grid)) as band, Outputs(band, polygons) as outputs:
        draft = outputs.file(output)
        shapes, columns = read_polygons(polygons, band.grid, [field])
        has_value, numbers, names = _number_classes(columns[field], field)
        label = BandLabel(field, classes=dict(enumerate(names, start=1)))
        rasterizer = Rasterizer(shapes[has_value], band.grid, numbers)
        write_geotiff(draft, band.grid, _rasterized(rasterizer, band, polygons), [label])
    return Result(legends={"output": label.legend(is_ordered=False)})


def _number_classes(column: Array, field: str) -> tuple[Booleans, Array, list[str]]:
    """Which rows have a value, their class numbers from 1, and the names of the classes."""
    # One name in several spellings is one class, under the first of them.
    spellings: dict[str, str] = {}
    values = [
        spellings.setdefault(plain_name(value), value.strip()) if isinstance(value, str) else value
        for value in column.tolist()
    ]
    has_value = np.array([value is not None and value != "" and value == value for value in values])
    names, numbers = np.unique(np.array(values, dtype=object)[has_value], return_inverse=True)
    if not 0 < len(names) <= MOST_CLASSES:
        raise FieldwalkerError(
            tr("The field '{}' has {} different values. Choose one with 1 to {}.").format(
                field, len(names), MOST_CLASSES
            )
        )
    if not has_value.all():
        log.warning(tr("Some polygons ({}) have no value in '{}' and are left out.").format(np.sum(~has_value), field))
    return has_value, numbers + 1, [f"{name:.12g}" if isinstance(name, float) else str(name) for name in names]


def _rasterized(rasterizer: Rasterizer, band: Band, polygons: VectorInput) -> Iterator[tuple[Window, Array]]:
    def block(tile: Tile) -> tuple[Window, Array]:
        cells = rasterizer.read(tile.window) * np.isfinite(tile.values)
        return tile.window, np.where(cells > 0, cells, np.uint8(BYTE_NODATA))

    is_empty = True
    for window, cells in map_tiles(band, block, halo=0):
        is_empty &= bool(np.all(cells == BYTE_NODATA))
        yield window, cells
    if is_empty:
        raise FieldwalkerError(
            tr("No polygon of {} covers a cell of {}. Check their CRS.").format(vector_source(polygons), band.name)
        )
