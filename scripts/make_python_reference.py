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
from fieldwalker.core.parameters import rules_of
from fieldwalker.core.relief.render import VISUALISATIONS, render

ROOT = Path(__file__).absolute().parents[1]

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
        defaults = [parameters[name].default for name in names]
        shown = ["required" if each is inspect.Parameter.empty else f"`{each!r}`" for each in defaults]
        allowed = [", ".join(rules[name].choices) for name in names]
        allowed += ["{:,.15g} to {:,.15g}".format(*limits) for name in names if (limits := rules[name].limits)]
        if names == ["output"] and (public.__name__ in RETURN_RASTERS or function is render):
            text += f" {_OPTIONAL_OUTPUT}"
        cells = (
            ", ".join(f"`{name}`" for name in names),
            ", ".join(shown),
            "; ".join(filter(None, dict.fromkeys(allowed))),
        )
        yield f"| {' | '.join(cells)} | {' '.join(text.split())} |"
    if "cell_size" in parameters and "cell_size" not in rules and "patch" not in rules:
        yield f"| `cell_size` | `None` | | {_CELL_SIZE} |"


def _table(rows: Iterator[str]) -> str:
    return "\n".join(["| Argument | Default | Allowed | Meaning |", "|---|---|---|---|", *rows])


def _entry(name: str, function: Callable[..., Any], public: Callable[..., Any]) -> Iterator[str]:
    sections = _sections(function)
    positional = [key for key, each in inspect.signature(public).parameters.items() if each.kind < each.KEYWORD_ONLY]
    yield f"### `fw.{name}({', '.join(positional)}, ...)`"
    yield sections[""]
    yield _table(_rows(function, public, skipped=("patch",)))
    if "Returns" in sections:
        yield f"**Returns:** {sections['Returns']}"
    yield f"```python\n{sections['Example']}\n```"


def _paragraphs() -> Iterator[str]:
    yield _OPENING
    yield "## Relief"
    yield "Every visualisation takes these besides its own."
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


def _stub() -> str:
    lines = [
        "from collections.abc import Callable",
        "from typing import Any",
        "from . import relief as relief",
        *(f"from .{module} import {name} as {name}" for name, module in fw.OTHERS.items()),
    ]
    for name, path in fw.FUNCTIONS.items():
        module, _, own = path.rpartition(".")
        if name in RETURN_DETECTIONS:
            lines.append(f"{name}: Callable[..., Detections]")
        else:
            lines += [f"from .core.{module} import {own} as _{name}", f"{name} = _{name}"]
    lines += ["FUNCTIONS: dict[str, str]", "OTHERS: dict[str, str]", "classFactory: Callable[[Any], Any]"]
    return "\n".join(lines)


def files() -> dict[Path, str]:
    """The text of each file."""
    note = (
        "# Written by `make docs`, so that editors know the names that load on first use.\n# ruff: noqa\n# fmt: off\n"
    )
    relief = ["from collections.abc import Callable", "from typing import Any"]
    relief += [f"{name}: Callable[..., Any]" for name in VISUALISATIONS]
    return {
        ROOT / "docs" / "python.md": "\n\n".join(_paragraphs()) + "\n",
        ROOT / "__init__.pyi": note + _stub() + "\n",
        ROOT / "relief.pyi": note + "\n".join(relief) + "\n",
    }


if __name__ == "__main__":
    for target, content in files().items():
        target.write_text(content, encoding="utf-8")
