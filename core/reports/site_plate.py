"""One site as a picture: its relief with a scale bar and north, beside its two profiles.

It is drawn with Pillow, since Matplotlib takes ten times as long, and a gazetteer has hundreds.
"""

import io
import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import shapely
from matplotlib import get_data_path
from PIL import Image, ImageDraw, ImageFont

from fieldwalker.common.language import tr
from fieldwalker.common.ticks import axis_ticks, round_length
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.relief.shading import hillshade, slope
from fieldwalker.core.reports.charts import BLUE, ORANGE, RED
from fieldwalker.core.survey.profiles import axis_lines, axis_profiles

_WIDTH, _SIDE = 1240, 440
_PLOT_LEFT, _PLOT_TOP, _PLOT_RIGHT, _PLOT_BOTTOM = 545, 40, 1215, 370
# The picture is so many times as wide as the site, and at least so many metres. Profiles are shorter.
_WIDTHS_SHOWN, _MIN_METRES, _PROFILE_LENGTH = 2.6, 30, 1.9
_ENDS = ((("A", "B"), BLUE), (("C", "D"), ORANGE))


@cache
def _font() -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(
        Path(get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"), 19, layout_engine=ImageFont.Layout.BASIC
    )


def site_plate(dem: Dem, shape: shapely.Geometry) -> bytes | None:
    """A JPEG of a polygon on the working grid's map, or None if there are no heights. It shows no altitude."""
    corners = dem.grid.map_to_pixels(np.reshape(shape.bounds, (2, 2)))
    metres = max(_WIDTHS_SHOWN * np.ptp(corners, axis=0).max() * dem.cell, _MIN_METRES)
    dem = dem.coarsened(metres / _SIDE)
    row, col = dem.grid.cells_under(np.reshape(shape.bounds, (2, 2)).mean(axis=0))
    window = Window(int(row), int(col), 1, 1).grown(math.ceil(metres / dem.cell / 2))
    heights = dem.read(window)
    if not np.isfinite(heights).any():
        return None

    def on_plate(pixels: Array) -> list[float]:
        return list(((pixels - window.origin) * _SIDE / window.cols).ravel())

    relief = _relief(heights, dem.cell)
    draw = ImageDraw.Draw(relief)
    for ring in shapely.get_rings(shapely.get_parts(shape)):
        draw.line(on_plate(dem.grid.map_to_pixels(shapely.get_coordinates(ring))), RED, 2, joint="curve")
    (lines,) = axis_lines(dem, np.array([shape]), _PROFILE_LENGTH)
    for ends, (letters, colour) in zip(lines[np.isfinite(lines).all(axis=(1, 2))], _ENDS, strict=False):
        for end, other, letter in zip(ends, ends[::-1], letters, strict=True):
            draw.line(on_plate(np.array([end, 0.88 * end + 0.12 * other])), colour, 3)
            outward = (end - other) / (np.hypot(*(end - other)) + 1e-9)
            _write(draw, np.add(on_plate(end), 15 * outward).tolist(), letter, "mm")
    _scale_and_north(draw, window.cols * dem.cell)
    plate = Image.new("RGB", (_WIDTH, _SIDE), "white")
    plate.paste(relief)
    _plot(ImageDraw.Draw(plate), axis_profiles(dem, shape, _PROFILE_LENGTH))
    plate.save(file := io.BytesIO(), "jpeg", quality=85)
    return file.getvalue()


def _relief(heights: Array, cell: float) -> Image.Image:
    """Shading and slope of the ground, less its general tilt, each stretched to suit this one site."""
    rows, cols = np.indices(heights.shape)
    has_height = np.isfinite(heights)
    terms = np.stack([np.ones(heights.shape), rows, cols], axis=-1)
    patch = Patch.of(heights - terms @ np.linalg.lstsq(terms[has_height], heights[has_height])[0], cell)
    shade, steepness = hillshade(patch).values, slope(patch).values
    dark, light = np.nanquantile(shade, [0.002, 0.998])
    lit = 0.5 + (shade - (dark + light) / 2) / max(light - dark, 0.08)
    grey = 0.65 * lit + 0.35 * (1 - steepness / max(np.nanquantile(steepness, 0.998), 3))
    small = Image.fromarray((255 * np.nan_to_num(grey.clip(0, 1), nan=1)).astype(np.uint8))
    return small.resize((_SIDE, _SIDE), Image.Resampling.BICUBIC).convert("RGB")


def _write(draw: ImageDraw.ImageDraw, place: Sequence[float], text: str, anchor: str, halo: int = 2) -> None:
    draw.text((place[0], place[1]), text, "black", _font(), anchor, stroke_width=halo, stroke_fill="white")


def _scale_and_north(draw: ImageDraw.ImageDraw, metres_across: float) -> None:
    metres = round_length(metres_across / 3)
    right = 14 + metres / metres_across * _SIDE
    draw.rectangle((14, _SIDE - 21, right, _SIDE - 13), "black", "white")
    _write(draw, (14, _SIDE - 27), f"{metres:g} m", "ls")
    draw.polygon([(_SIDE - 24, 10), (_SIDE - 33, 40), (_SIDE - 24, 33), (_SIDE - 15, 40)], "black", "white")
    _write(draw, (_SIDE - 24, 44), tr("N"), "mt")


def _plot(draw: ImageDraw.ImageDraw, profiles: Sequence[tuple[Array, Array]]) -> None:
    """Metres above the lowest point against metres from the middle."""
    heights = np.concatenate([each for _, each in profiles])
    if not np.isfinite(heights).any():
        return
    low, reach = np.nanmin(heights), max(max(along[-1] for along, _ in profiles), 1)
    span = max(1.08 * (np.nanmax(heights) - low), 0.3)
    across, up = (_PLOT_RIGHT - _PLOT_LEFT) / (2 * reach), (_PLOT_BOTTOM - _PLOT_TOP) / span
    for tick in axis_ticks(0, span, 5):
        y = _PLOT_BOTTOM - tick * up
        draw.line((_PLOT_LEFT, y, _PLOT_RIGHT, y), "#dddddd")
        _write(draw, (_PLOT_LEFT - 8, y), f"{tick:g} m", "rm", halo=0)
    for tick in axis_ticks(-reach, reach, 8):
        x = _PLOT_LEFT + (tick + reach) * across
        draw.line((x, _PLOT_TOP, x, _PLOT_BOTTOM), "#dddddd")
        _write(draw, (x, _PLOT_BOTTOM + 10), f"{tick:g} m", "mt", halo=0)
    draw.line((_PLOT_LEFT, _PLOT_TOP, _PLOT_LEFT, _PLOT_BOTTOM, _PLOT_RIGHT, _PLOT_BOTTOM), "black")
    for index, ((along, values), (letters, colour)) in enumerate(zip(profiles, _ENDS, strict=True)):
        points = np.column_stack([_PLOT_LEFT + (along + reach) * across, _PLOT_BOTTOM - (values - low) * up])
        for run in np.ma.clump_unmasked(np.ma.masked_invalid(values)):  # type: ignore[no-untyped-call]
            draw.line(points[run].ravel().tolist(), colour, 3)
        left = _PLOT_LEFT + 130 * index
        draw.line((left, 16, left + 30, 16), colour, 3)
        _write(draw, (left + 38, 16), "–".join(letters), "lm", halo=0)
    _write(draw, (_PLOT_RIGHT, 16), tr("Heights exaggerated {:.2g} times").format(up / across), "rm", halo=0)
