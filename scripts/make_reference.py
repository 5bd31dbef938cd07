"""Write the list of tools, and a page for each, from the declarations."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from qgis.core import Qgis

from fieldwalker.algorithms.framework.resources import PLUGIN_FOLDER
from fieldwalker.algorithms.provider import ALGORITHMS

_DOCS = PLUGIN_FOLDER / "docs"
# The page that says more, by tool or else by group.
_TOPICS = {
    **dict.fromkeys(("survey", "results"), "survey"),
    **dict.fromkeys(("comparewithregister", "measurefeatures"), "register"),
    **dict.fromkeys(("findsimilar", "teachdetector"), "teaching"),
    **dict.fromkeys(("sites", "terrain"), "sites"),
    **dict.fromkeys(("training", "filterdetections"), "training"),
    **{each: each for each in ("relief", "mounds", "landcover")},
    "detectfeatures": "detector",
    "scoredetections": "scoring",
    "mosaictiles": "regions",
    "terrainfrompoints": "points",
    "terrainvariables": "terrain",
    "setup": "installing",
    "samplelandscape": "first_hour",
}


def _escaped(text: str) -> str:
    return text.replace("*", r"\*")


def _row(definition: Any) -> str:
    widget, default = definition.metadata().get("widget_wrapper", {}), definition.defaultValue()
    labels = dict(zip(definition.options(), widget["labels"], strict=True)) if "labels" in widget else {}
    if default in (None, ""):
        is_optional = definition.flags() & Qgis.ProcessingParameterFlag.Optional
        shown = widget.get("if_empty", "Optional") if is_optional else "Required"
    elif isinstance(default, bool):
        shown = "Ticked" if default else "Not ticked"
    elif labels:
        shown = ", ".join(labels[each] for each in (default if isinstance(default, list) else [default]))
    else:
        shown = f"{default:g}" if isinstance(default, float) else _escaped(str(default))
    choices = f" Choices: {'; '.join(f'{label} `{word}`' for word, label in labels.items())}." if labels else ""
    return f"| {definition.description()} | {_escaped(definition.help())}{choices} | {shown} | `{definition.name()}` |"


def _section_of(definition: Any) -> str:
    if definition.isDestination():
        return "Results"
    return "Advanced parameters" if definition.flags() & Qgis.ProcessingParameterFlag.Advanced else "Parameters"


def _page(algorithm: Any) -> Iterator[str]:
    algorithm.initAlgorithm()
    yield f"# {algorithm.displayName()}\n"
    yield algorithm.shortHelpString().replace("\n", "\n\n")
    topic = _DOCS / f"{_TOPICS.get(algorithm.name()) or _TOPICS[algorithm.groupId()]}.md"
    title = topic.read_text("utf-8").partition("\n")[0].removeprefix("# ")
    yield f"\nRead more in [{title}](../{topic.name})."
    for section in ("Parameters", "Advanced parameters", "Results"):
        if rows := [_row(each) for each in algorithm.parameterDefinitions() if _section_of(each) == section]:
            yield f"\n## {section}\n\n| In the dialog | Meaning | Default | In scripts |\n|---|---|---|---|"
            yield from rows
    yield f"\n## In scripts\n\nIts id is `fieldwalker:{algorithm.name()}`."
    if numbers := algorithm.numbers():
        yield "\n| It also returns | Name |\n|---|---|"
        yield from (f"| {label} | `{name}` |" for name, label in numbers.items())


def _list(algorithms: list[Any]) -> Iterator[str]:
    yield "# Tools\n\nThey are in QGIS's Processing toolbox, under *Fieldwalker*."
    for group, members in groupby(algorithms, lambda each: each.group()):
        yield f"\n## {group}\n"
        yield from (f"- [{each.displayName()}](tools/{each.name()}.md) `{each.name()}`" for each in members)


def files() -> dict[Path, str]:
    """The text of each page."""
    algorithms = [declared() for declared in ALGORITHMS]
    pages = {_DOCS / "tools" / f"{each.name()}.md": _page(each) for each in algorithms}
    pages[_DOCS / "algorithms.md"] = _list(algorithms)
    return {path: "\n".join(lines) + "\n" for path, lines in pages.items()}


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text, encoding="utf-8")
