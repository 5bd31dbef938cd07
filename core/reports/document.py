"""A document of headings, paragraphs, pictures and tables, which can be saved for Word or as one HTML file."""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from fieldwalker.common.language import language
from fieldwalker.core.reports.page import filled

SUFFIXES = (".docx", ".html", ".htm")


class Heading(NamedTuple):
    """Level 1 begins a part, and level 2 an entry."""

    text: str
    level: int = 1
    starts_page: bool = False


class Paragraph(NamedTuple):
    """Plain text."""

    text: str


class Picture(NamedTuple):
    """A JPEG as wide as the text. The `description` is for those who cannot see it."""

    jpeg: bytes
    description: str

    @property
    def uri(self) -> str:
        """As a data URI."""
        return "data:image/jpeg;base64," + base64.b64encode(self.jpeg).decode()


class Grid(NamedTuple):
    """Rows of text in columns of these relative `widths`. Without a header, each row's first cell names it."""

    rows: Sequence[Sequence[str]]
    widths: Sequence[float]
    header: Sequence[str] = ()


Block = Heading | Paragraph | Picture | Grid


class Document(NamedTuple):
    """The `notice` stands out on every page. All text stays text."""

    title: str
    notice: str
    blocks: Sequence[Block]

    def save(self, path: Path) -> None:
        """Write it in the format that the suffix names."""
        if path.suffix.lower() == ".docx":
            from fieldwalker.core.reports.word import save_for_word

            save_for_word(self, path)
        else:
            blocks = [(type(block).__name__, block) for block in self.blocks]
            page = filled(Path(__file__).with_name("document.html"), document=self, blocks=blocks, language=language())
            path.write_text(page, encoding="utf-8")
