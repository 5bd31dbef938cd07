"""Write docs/benchmarks.md from the last run of each benchmark. Its title and method are its module's docstring."""

import ast
import os
import platform
import re
import sys
from collections.abc import Iterator
from pathlib import Path

_HERE = Path(__file__).absolute().parent
PAGE, _RESULTS = _HERE.parent / "docs" / "benchmarks.md", _HERE.parent / "docs" / "results"
_ON_THE_PAGE = ("detector_accuracy", "whole_job", "point_clouds", "relief_speed", "peers", "mound_speed", "interfaces")
_LINKED = {
    "Detectors": ("faint_objects", "poor_dems", "teaching", "reordering", "fine_tuning", "yolo_speed"),
    "Size and memory": ("region", "relief_memory", "mound_memory", "simulation_speed"),
    "Mounds": ("mound_accuracy", "mound_variables", "terrain_speed"),
    "Site prediction": ("site_models", "site_factors"),
    "The papers' networks": ("kiln_accuracy", "mask_rcnn_speed", "galicia", "land_mask"),
}
BENCHMARKS = (*_ON_THE_PAGE, *(name for group in _LINKED.values() for name in group))
_FIGURES = "<!-- Figures -->\n"
_OPENING = """# Benchmarks

`make bench` writes this page from its runs, and `make bench ONLY=peers` repeats one. Unless a table says otherwise,
times are seconds from file to file, through `processing.run` in QGIS 3.44 with the engine warm. Peers run in the same
call. The machine is shared, so times vary by up to 40% between runs. [Data](data.md) gives the sources."""


def _described(name: str) -> tuple[str, str]:
    """A benchmark's title and method."""
    docstring = ast.get_docstring(ast.parse((_HERE / f"{name}.py").read_bytes())) or ""
    title, _, method = docstring.partition("\n\n")
    return title.removesuffix("."), method


def _machine() -> str:
    info = Path("/proc/cpuinfo").read_text() if platform.system() == "Linux" else ""
    model = re.search(r"model name\s*: (.*)", info)
    vectors = "" if not info else " with AVX-512" if "avx512f" in info else " without AVX-512"
    return f"{platform.system()}, {os.cpu_count()} cores of {model[1] if model else platform.processor()}{vectors}"


def last_figures(name: str) -> str:
    """What a benchmark printed when it last ran."""
    return (_RESULTS / f"{name}.md").read_text(encoding="utf-8").partition(_FIGURES)[2]


def _result(name: str, figures: str) -> str:
    title, method = _described(name)
    return f"# {title}\n\n{method}\n\n{_FIGURES}{figures}"


def record(name: str, printed: str) -> None:
    """Keep what a run printed, and bring the page up to date."""
    figures = f"`ONLY={name}`, on {_machine()}.\n\n{printed.strip()}\n"
    (_RESULTS / f"{name}.md").write_text(_result(name, figures), encoding="utf-8")
    write_all()


def _paragraphs() -> Iterator[str]:
    yield _OPENING
    for name in _ON_THE_PAGE:
        title, method = _described(name)
        yield f"## {title}\n\n{method}\n{last_figures(name).strip()}"
    yield "## More"
    links = {name: f"[{_described(name)[0]}](results/{name}.md)" for name in BENCHMARKS}
    yield "\n".join(f"- {group}: {'; '.join(map(links.__getitem__, names))}" for group, names in _LINKED.items())


def files() -> dict[Path, str]:
    """The text of the page and of each result."""
    results = {_RESULTS / f"{name}.md": _result(name, last_figures(name)) for name in BENCHMARKS}
    return {PAGE: "\n\n".join(_paragraphs()) + "\n", **results}


def write_all() -> None:
    """Rewrite them, as after a change to a method's words."""
    for path, text in files().items():
        path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    if "--check" not in sys.argv:
        write_all()
    elif stale := [path.name for path, text in files().items() if path.read_text(encoding="utf-8") != text]:
        sys.exit(f"{', '.join(stale)} must follow the benchmarks' runs and docstrings. Run `make docs`.")
