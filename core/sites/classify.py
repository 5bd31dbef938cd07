"""Classed factor rasters, from a raster or from polygons."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.names import plain_name
from fieldwalker.common.overwriting import protect_inputs
from fieldwalker.common.staging import AnyPath, staged
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import log, stage
from fieldwalker.core.geo.band import open_band
from fieldwalker.core.geo.band_label import BandLabel
from fieldwalker.core.geo.geotiff import BYTE_NODATA, write_geotiff
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.masks import Rasterizer, read_polygons
from fieldwalker.core.geo.sources import RasterInput, VectorInput, paths_of, raster_source, vector_source
from fieldwalker.core.geo.tiling import Tile, map_tiles
from fieldwalker.core.parameters import (
    OneOf,
    Range,
    checked,
)
from fieldwalker.core.results import Result
from fieldwalker.core.sites.census import take_census
from fieldwalker.core.sites.classing import METHODS, MOST_CLASSES, Classing, between
from fieldwalker.core.sites.factor import factors_of
from fieldwalker.core.sites.stack import Stack, open_stack


@checked
def classify_factor(
    raster: RasterInput,
    output: AnyPath,
    *,
    method: Annotated[str, OneOf(["auto"], METHODS)] = "auto",
    class_count: Annotated[int, Range(2, MOST_CLASSES)] = 10,
    breaks: str | None = None,
    log_shift: Annotated[float, Range(1e-6, 1e6)] = 1.0,
) -> Result:
    """Write class numbers from 1, with labels. `auto` takes any `breaks`, or classes as `susceptibility` would."""
    if breaks and method not in ("auto", "breaks"):
        raise FieldwalkerError(
            tr("BREAKS is set, but METHOD is '{}'. Choose the method 'breaks', or clear BREAKS.").format(method)
        )
    given = between(parse_breaks(breaks or "")) if breaks or method == "breaks" else None
    with open_stack([raster_source(raster)], guess_categories=method == "auto" and not given) as stack:
        protect_inputs(stack.files, [output])
        if given is None:
            chosen = stack if method == "auto" else replace(stack, labels=[replace(stack.labels[0], classing=method)])
            with stage(0, 0.5):
                census = take_census(chosen, 1, *np.empty((2, 0), dtype=np.int64))
            given = factors_of(chosen, census, class_count)[0].classing(census.sample[0], whole=True, shift=log_shift)
        with staged(output) as draft, stage(0.5, 1):
            label = write_classes(stack, given, stack.labels[0].name, draft)
    log.info(tr("{} classes: {}").format(len(given.labels), "; ".join(given.labels)))
    return Result(legends={"output": label.legend(is_ordered=given.is_ordered)})


def write_classes(stack: Stack, classing: Classing, name: str, path: Path) -> BandLabel:
    """Write the classes of a stack's one factor."""
    label = BandLabel(
        name, classes=dict(enumerate(classing.labels, start=1)), classing="ordered" if classing.is_ordered else ""
    )

    def block(window: Window, values: Array, valid: Array) -> tuple[Window, Array]:
        return window, np.where(valid, classing(values[0]) + 1, np.uint8(BYTE_NODATA))

    write_geotiff(path, stack.grid, stack.map(block), [label])
    return label


def parse_breaks(text: str) -> Array:
    """Ascending numbers, separated by semicolons, spaces or commas.

    >>> parse_breaks("2; 5.5; 10").tolist(), parse_breaks("1,5,9").tolist()
    ([2.0, 5.5, 10.0], [1.0, 5.0, 9.0])
    """
    advice = tr("Write ascending numbers with decimal points, separated by semicolons: 2.5; 5; 10")
    tight_commas = len(re.findall(r"\d,\d", text))
    if tight_commas and (re.search(r"[;\s]", text.strip()) or (text.count(",") == 1 and "." not in text)):
        raise FieldwalkerError(
            tr("In BREAKS '{}', a comma may be a decimal sign or a separator. {}").format(text, advice)
        )
    try:
        numbers = np.array([float(part) for part in re.split(r"[;,\s]+", text) if part])
    except ValueError as error:
        raise FieldwalkerError(tr("BREAKS '{}' holds something that is no number. {}").format(text, advice)) from error
    if not (0 < len(numbers) < MOST_CLASSES and np.isfinite(numbers).all() and np.all(np.diff(numbers) > 0)):
        raise FieldwalkerError(tr("BREAKS is '{}'. {}").format(text, advice))
    return numbers


@checked
def rasterize_factor(polygons: VectorInput, field: str, grid: RasterInput, output: AnyPath) -> Result:
    """Write a class for each value of `field`, on the grid of another raster and where that one has values."""
    with open_band(raster_source(grid)) as band:
        protect_inputs([*band.files, *paths_of(polygons)], [output])
        shapes, columns = read_polygons(polygons, band.grid, [field])
        # One name in several spellings is one class, under the first of them.
        spellings: dict[str, str] = {}
        values = [
            spellings.setdefault(plain_name(value), value.strip()) if isinstance(value, str) else value
            for value in columns[field].tolist()
        ]
        known = np.array([value is not None and value != "" and value == value for value in values])
        names, codes = np.unique(np.array(values, dtype=object)[known], return_inverse=True)
        if not 0 < len(names) <= MOST_CLASSES:
            raise FieldwalkerError(
                tr("The field '{}' has {} different values. Choose one with 1 to {}.").format(
                    field, len(names), MOST_CLASSES
                )
            )
        if not known.all():
            log.warning(tr("{} polygon(s) have no value in '{}' and are left out.").format(np.sum(~known), field))
        rasterizer = Rasterizer(shapes[known], band.grid, codes + 1)

        def block(tile: Tile) -> tuple[Window, Array]:
            cells = rasterizer.read(tile.window) * np.isfinite(tile.values)
            return tile.window, np.where(cells > 0, cells, np.uint8(BYTE_NODATA))

        label = BandLabel(
            field,
            classes={
                code: f"{name:.12g}" if isinstance(name, float) else str(name)
                for code, name in enumerate(names, start=1)
            },
        )
        with staged(output) as draft:
            blocks = map_tiles(band, block, halo=0)
            write_geotiff(
                draft,
                band.grid,
                _unless_empty(
                    blocks,
                    tr("No polygon of {} covers a cell of {}. Check their CRS.").format(
                        vector_source(polygons), band.name
                    ),
                ),
                [label],
            )
    return Result(legends={"output": label.legend(is_ordered=False)})


def _unless_empty(blocks: Iterator[tuple[Window, Array]], message: str) -> Iterator[tuple[Window, Array]]:
    is_empty = True
    for window, cells in blocks:
        is_empty &= bool(np.all(cells == BYTE_NODATA))
        yield window, cells
    if is_empty:
        raise FieldwalkerError(message)
