"""Write docs/python.md from the docstrings and signatures of the public names, and the stubs that editors read."""

import inspect
import re
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import fieldwalker as fw
from fieldwalker.core import core_function
from fieldwalker.core.interface import RETURN_DETECTIONS, RETURN_RASTERS
from fieldwalker.core.parameters import Rule, rules_of
from fieldwalker.core.relief.catalogue import VISUALISATIONS
from fieldwalker.core.relief.render import render

ROOT = Path(__file__).absolute().parents[1]
PAGE = ROOT / "docs" / "python.md"

_OPENING = """# Python reference

[Scripting](scripting.md#python-without-qgis) says what all functions accept and return. `make docs` writes this page
from the code, and the tests run its examples in order. They start with a generated `dem.tif`, its mounds in
`labels.gpkg`, a folder `tiles`, a Sentinel-2 `scene.tif`, and land cover in `cover.gpkg`.

```python
import rasterio

import fieldwalker as fw

with rasterio.open("dem.tif") as dataset:
    heights = dataset.read(1, masked=True)
```"""
_STUB_OPENING = """# Written by `make docs`, so that editors know the names that load on first use.
# ruff: noqa
# fmt: off
from typing import Any, Literal"""
_CELL_SIZE = "For an array without coordinates, the width of its cells in metres."
_OPTIONAL_OUTPUT = "If None, the raster is returned."


def _sections(thing: Any) -> dict[str, str]:
    """A docstring's parts by their headings. The first has none. Doctests are left out."""
    text = (inspect.getdoc(thing) or "").partition("\n>>>")[0]
    first, *rest = re.split(r"^(Args|Returns|Example):\n", text, flags=re.MULTILINE)
    return {"": first.strip()} | {
        name: textwrap.dedent(body).strip() for name, body in zip(rest[::2], rest[1::2], strict=True)
    }


def _rows(function: Callable[..., Any], public: Callable[..., Any], skipped: tuple[str, ...] = ()) -> Iterator[str]:
    """A row for each entry under Args. It raises if a parameter has no entry."""
    rules, parameters = rules_of(function), inspect.signature(public).parameters
    entries = re.findall(r"^([\w, ]+): (.*(?:\n .*)*)", _sections(function)["Args"], flags=re.MULTILINE)
    if undescribed := set(rules) ^ {name for names, _ in entries for name in names.split(", ")}:
        raise ValueError(f"The docstring and the signature of {function.__name__} differ in {undescribed}.")
    for listed, text in entries:
        names = listed.split(", ")
        if names[0] in skipped:
            continue
        if names == ["output"] and (public.__name__ in RETURN_RASTERS or function is render):
            text += f" {_OPTIONAL_OUTPUT}"
        lines = [(f"`{name}`", _default(parameters[name]), _allowed(rules[name])) for name in names]
        cells = ["<br>".join(column) if any(column) else "" for column in zip(*lines, strict=True)]
        yield f"| {' | '.join(cells)} | {' '.join(text.split())} |"
    if "cell_size" in parameters and "cell_size" not in rules and "patch" not in rules:
        yield f"| `cell_size` | `None` |  | {_CELL_SIZE} |"


def _default(parameter: inspect.Parameter) -> str:
    return "required" if parameter.default is parameter.empty else f"`{parameter.default!r}`"


def _allowed(rule: Rule) -> str:
    return "{:,.15g} to {:,.15g}".format(*rule.limits) if rule.limits else ", ".join(rule.choices)


def _table(rows: Iterator[str]) -> str:
    return "\n".join(["| Argument | Default | Allowed | Meaning |", "|---|---|---|---|", *rows])


def _entry(name: str, function: Callable[..., Any], public: Callable[..., Any]) -> Iterator[str]:
    sections = _sections(function)
    positional = [key for key, each in inspect.signature(public).parameters.items() if each.kind < each.KEYWORD_ONLY]
    yield f"### `fw.{name}({', '.join(positional)}, ...)`"
    yield sections[""]
    yield _table(_rows(function, public, skipped=("patch",)))
    yield f"**Returns:** {sections['Returns']}"
    yield f"```python\n{sections['Example']}\n```"


def _paragraphs() -> Iterator[str]:
    yield _OPENING
    yield "## Relief"
    yield "Every visualisation takes these arguments besides its own. Without `output`, it returns its values."
    yield _table(_rows(render, fw.relief.slope, skipped=("visualisation", "settings")))
    for name, function in VISUALISATIONS.items():
        yield from _entry(f"relief.{name}", function, getattr(fw.relief, name))
    yield "## Functions"
    for name, path in fw.FUNCTIONS.items():
        yield from _entry(name, core_function(path), getattr(fw, name))
    yield "## Types and progress"
    for name in fw.OTHERS:
        yield f"### `fw.{name}`"
        yield _sections(getattr(fw, name))[""]
        if name == "Detections":
            members = {
                each: getattr(fw.Detections, each) for each in ("to_file", "to_geodataframe", "of", "searched_km2")
            }
            yield "\n".join(f"- `{each}`: {_sections(member)['']}" for each, member in members.items())


def _stub_type(rule: Rule) -> str:
    """Only plain values have a type. A raster or a layer may be of many kinds, some from optional packages."""
    if rule.choices and not rule.is_list:
        return f"Literal{list(rule.choices)}"
    return rule.types[0].__name__ if rule.types in ((bool,), (int,), (float,), (str,)) and not rule.is_list else "Any"


def _stub_function(public: Callable[..., Any], rules: dict[str, Rule], returned: str) -> str:
    lines = []
    for name, parameter in inspect.signature(public).parameters.items():
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in lines:
            lines.append("*")
        kind = _stub_type(rules[name]) if name in rules else "float"
        if parameter.default is None and kind != "Any":
            kind += " | None"
        lines.append(f"{name}: {kind}" + ("" if parameter.default is parameter.empty else f" = {parameter.default!r}"))
    summary = _sections(public)[""].splitlines()[0]
    return f'def {public.__name__}({", ".join(lines)}) -> {returned}:\n    """{summary}"""'


def _package_stub() -> Iterator[str]:
    yield "from . import relief as relief"
    yield from (f"from .{module} import {name} as {name}" for name, module in fw.OTHERS.items())
    yield "FUNCTIONS: dict[str, str]\nOTHERS: dict[str, str]\ndef classFactory(iface: Any) -> Any: ..."
    for name, path in fw.FUNCTIONS.items():
        function = core_function(path)
        returned = inspect.signature(function).return_annotation.__name__
        if name in RETURN_DETECTIONS | RETURN_RASTERS:
            returned = "Detections" if name in RETURN_DETECTIONS else "Any"
        yield _stub_function(getattr(fw, name), rules_of(function), returned)


def _relief_stub() -> Iterator[str]:
    for name, function in VISUALISATIONS.items():
        yield _stub_function(getattr(fw.relief, name), rules_of(render) | rules_of(function), "Any")


def files() -> dict[Path, str]:
    """The text of each file."""
    return {
        PAGE: "\n\n".join(_paragraphs()) + "\n",
        ROOT / "__init__.pyi": "\n".join([_STUB_OPENING, *_package_stub()]) + "\n",
        ROOT / "relief.pyi": "\n".join([_STUB_OPENING, *_relief_stub()]) + "\n",
    }


if __name__ == "__main__":
    for target, content in files().items():
        target.write_text(content, encoding="utf-8")
