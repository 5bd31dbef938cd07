"""A user's own blend: rows of a table, or a file of the Relief Visualization Toolbox's blender."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.ranges import check_choice, check_range
from fieldwalker.core.geo.hashing import checksum_of
from fieldwalker.core.relief.blending import MODES, Layer, Ramp, blended
from fieldwalker.core.relief.catalogue import PICTURES, named_picture
from fieldwalker.core.relief.picture import Draw
from fieldwalker.core.relief.rendering import Canvas

_MOST_LAYERS, _MOST_BYTES = 20, 2**20
_RVT_NAMES = {
    "slope_gradient": "slope",
    "multiple_directions_hillshade": "multi_hillshade",
    "simple_local_relief_model": "slrm",
    "multi_scale_relief_model": "msrm",
    "openness_positive": "openness",
    "openness_negative": "negative_openness",
    "multi_scale_topographic_position": "mstp",
}


class _Limit(NamedTuple):
    """One end of a stretch: a value, or the percentage of cells beyond it."""

    number: float
    is_cut: bool


class _Row(NamedTuple):
    """One layer as it was given. A limit that is None is the picture's usual one."""

    picture: str
    least: _Limit | None
    most: _Limit | None
    mode: str
    opacity: float
    ramp: Ramp | None

    @classmethod
    def of(cls, cells: Sequence[Any]) -> Self:
        given = [None if str(each).strip().lower() in ("", "none", "null") else each for each in cells]
        picture, least, most, mode, opacity, ramp, start, end = [*given, *[None] * 8][:8]
        picture, mode = _RVT_NAMES.get(_word(picture), _word(picture)), _word(mode or "normal")
        check_choice(tr("A layer's picture"), picture, PICTURES)
        check_choice(tr("A layer's blend mode"), mode, MODES)
        percent = 100 if opacity is None else _number(opacity)
        check_range(tr("A layer's opacity"), percent, 0, 100)
        limits = [None if each is None else _Limit(_number(each), "%" in str(each)) for each in (least, most)]
        for limit in filter(lambda limit: limit.is_cut, filter(None, limits)):
            check_range(tr("A layer's percentage"), limit.number, 0, 99)
        part = [usual if each is None else _number(each) for each, usual in ((start, 0.0), (end, 1.0))]
        return cls(picture, limits[0], limits[1], mode, percent / 100, ramp and Ramp(str(ramp).strip(), *part))

    def on(self, canvas: Canvas, draw: Draw) -> Layer:
        sample, limits = canvas.prepare(draw), (self.least, self.most)
        ends = sorted(sample.on_screen)
        if any(each and each.is_cut for each in limits):
            low, high = (each.number if each and each.is_cut else 0 for each in limits)
            cut = canvas.percentiles(draw, low, 100 - high)
            ends = [cut[side] if each else ends[side] for side, each in enumerate(limits)]
        least, most = (each.number if each and not each.is_cut else end for each, end in zip(limits, ends, strict=True))
        if not least < most:
            message = tr("The layer {} would be stretched from {:g} to {:g}. Give a minimum below its maximum.")
            raise FieldwalkerError(message.format(self.picture, least, most))
        black, white = (least, most) if sample.black < sample.white else (most, least)
        return Layer(draw, black, white, self.mode, self.opacity, self.ramp)


def _word(text: object) -> str:
    return "_".join(re.findall(r"[^\W_]+", str(text).lower()))


def _number(text: object) -> float:
    try:
        number = float(str(text).strip(" %").replace(",", ".").replace("−", "-"))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise FieldwalkerError(tr("A layer has '{}' where a number is needed. Correct it.").format(text))
    return number


class Recipe(NamedTuple):
    """Layers from the top down."""

    rows: list[_Row]

    @classmethod
    def of_rows(cls, rows: Sequence[Any]) -> Self:
        """Rows without a picture are skipped. A bare name is a row."""
        cells = [[row] if isinstance(row, str) else list(row) for row in rows]
        used = [row for row in cells if row and _word(row[0]) not in ("", "none", "null")]
        if not 0 < len(used) <= _MOST_LAYERS:
            raise FieldwalkerError(tr("The blend has {} layers. Give 1 to {}.").format(len(used), _MOST_LAYERS))
        return cls(list(map(_Row.of, used)))

    @classmethod
    def read(cls, path: Path, name: str | None) -> Self:
        """A file with one combination, or the named one of several."""
        try:
            with path.open("rb") as file:
                whole = json.loads(file.read(_MOST_BYTES))
            listed = [each["combination"] for each in whole.get("combinations", [whole])]
            by_name = {str(each.get("name", "")): each for each in listed}
            if name or len(by_name) > 1:
                check_choice("COMBINATION", (name or "").strip(), by_name)
            return cls.of_rows(list(map(_rvt_row, (by_name[name.strip()] if name else listed[0])["layers"])))
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            message = tr("{} cannot be read as a file of RVT's blender ({}). Choose one that its blender saved.")
            raise FieldwalkerError(message.format(path.name, error)) from error

    def on(self, canvas: Canvas, shared: Mapping[str, Any]) -> Draw:
        """The blend, with the percentiles of this canvas."""
        layers = [row.on(canvas, named_picture(row.picture, shared)) for row in self.rows]
        sentences = [tr("Number of layers in the blend: {}. They follow from the top down.").format(len(layers))]
        settings = []
        for number, layer in enumerate(layers, start=1):
            sample = canvas.prepare(layer.draw)
            sentences += [f"({number}) {sample.caption}", _in_words(layer, number == len(layers))]
            settings.append((sample.name, *layer[1:]))
        name = f"blend_{checksum_of(settings):08x}"
        return partial(blended, layers=layers, name=name, caption=" ".join(sentences))


def _rvt_row(layer: Mapping[str, Any]) -> list[Any]:
    unit = "%" if str(layer.get("norm")).lower().startswith("perc") else ""
    limits = [None if layer.get(end) is None else f"{layer[end]}{unit}" for end in ("min", "max")]
    others = ("blend_mode", "opacity", "colormap", "min_colormap_cut", "max_colormap_cut")
    return [layer["visualization_method"], *limits, *map(layer.get, others)]


def _in_words(layer: Layer, is_bottom: bool) -> str:
    modes = {
        "normal": tr("normal"),
        "multiply": tr("multiply"),
        "screen": tr("screen"),
        "overlay": tr("overlay"),
        "soft_light": tr("soft light"),
        "luminosity": tr("luminosity"),
    }
    sentences = [tr("Black is {:.4g} and white is {:.4g}.").format(layer.black, layer.white)]
    if layer.ramp:
        sentences = [
            tr("The colours of {} run from {:.4g} to {:.4g}.").format(layer.ramp.name, layer.black, layer.white)
        ]
    if not is_bottom:
        sentences.append(tr("Blend mode: {}, with an opacity of {:.0%}.").format(modes[layer.mode], layer.opacity))
    return " ".join(sentences)
