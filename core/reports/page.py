"""A report: the finding in a sentence, then figures, tables, settings and the method's source."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from fieldwalker.common.language import NAMING, language, tr
from fieldwalker.common.site_words import printable


class Figure(NamedTuple):
    """A picture as a data URI, with a line on how to read it."""

    title: str
    image: str
    caption: str


class Table(NamedTuple):
    """Rows of text or numbers under a header, with a line on how to read them."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    caption: str = ""


def names_if(is_shown: bool, names: Mapping[str, object]) -> dict[str, object]:
    """Settings that name the user's layers or files. A name can give a place away, so it is shown only on request."""
    return (
        dict(names)
        if is_shown
        else {tr("Names of layers and files"): tr("left out; to show them, tick SHOW_COORDINATES")}
    )


@dataclass(frozen=True)
class Report:
    """All text is escaped, so names from users' layers stay text. Settings that are None are left out."""

    title: str
    finding: str
    remarks: Sequence[str]
    figures: Sequence[Figure]
    tables: Sequence[Table]
    settings: Mapping[str, object]
    citation: str = ""

    def save(self, path: Path) -> None:
        """Write one HTML file that needs no other."""
        words = {"language": language(), "settings": tr("Settings"), "credit": tr("Made with Fieldwalker.")}
        page = filled(Path(__file__).with_name("page.html"), report=self, words=words, labels=NAMING.get().labels)
        path.write_text(page, encoding="utf-8")


def filled(template: Path, **values: object) -> str:
    """A template of HTML or XML with its values, all of them escaped."""
    templates = Environment(loader=FileSystemLoader(template.parent), autoescape=True, undefined=StrictUndefined)
    return printable(templates.get_template(template.name).render(**values))
