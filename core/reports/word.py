"""A document as a Word file. It uses named styles throughout, so that it takes on those of a report it is put into."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.image.image import Image
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.oxml.shape import CT_Inline
from docx.parts.image import ImagePart
from docx.shared import Cm, Emu, Pt

from fieldwalker.common.language import language
from fieldwalker.common.site_words import printable
from fieldwalker.core.feedback import progress
from fieldwalker.core.reports.document import Document, Grid, Heading, Paragraph, Picture

_TEXT_WIDTH = Cm(16.6)


def save_for_word(document: Document, path: Path) -> None:
    """Write it on A4 pages."""
    file = _WordFile(document)
    for number, block in enumerate(document.blocks):
        match block:
            case Heading(text, level, starts_page):
                file.paragraph(text, f"Heading {level}").paragraph_format.page_break_before = starts_page or None
            case Paragraph(text):
                file.paragraph(text, "Normal")
            case Picture():
                file.picture(block, number + 1)
            case Grid():
                file.grid(block)
        progress(number / len(document.blocks))
    file.word.save(str(path))


class _WordFile:
    """Styles are set by id, and pictures added as parts: python-docx would search all the others for each new one."""

    def __init__(self, document: Document) -> None:
        self.word: Any = docx.Document()
        properties, section = self.word.core_properties, self.word.sections[0]
        properties.title, properties.author, properties.comments = printable(document.title)[:255], "", ""
        properties.created = properties.modified = datetime.now(UTC)
        section.page_width, section.page_height = Cm(21), Cm(29.7)
        section.left_margin = section.right_margin = section.top_margin = section.bottom_margin = Cm(2.2)
        self._add_styles()
        self._style_ids = {style.name: style.style_id for style in self.word.styles}
        footer = section.footer.paragraphs[0]
        footer.text = f"{document.notice}  ·  "
        footer._p.append(OxmlElement("w:fldSimple", {qn("w:instr"): "PAGE"}))
        self.paragraph(document.title, "Title")
        self.paragraph(document.notice, "Notice")

    def _add_styles(self) -> None:
        styles = self.word.styles
        styles["Normal"].font.name, styles["Normal"].font.size = "Calibri", Pt(10.5)
        styles["Normal"].paragraph_format.space_after, styles["Footer"].font.size = Pt(6), Pt(8)
        for each in styles.element.iter(qn("w:lang")):
            each.set(qn("w:val"), language())
        for name, base in (("Notice", "Normal"), ("Figure", "Normal"), ("Cell", "Normal"), ("Cell Name", "Cell")):
            styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH).base_style = styles[base]
        styles["Notice"].font.bold = styles["Cell Name"].font.bold = True
        styles["Figure"].paragraph_format.keep_with_next = True
        styles["Figure"].paragraph_format.space_after, styles["Cell"].paragraph_format.space_after = Pt(2), Pt(1)
        styles["Cell"].font.size, styles["Cell"].paragraph_format.line_spacing = Pt(9), 1

    def paragraph(self, text: str, style: str) -> Any:
        return self._fill(self.word.add_paragraph(), text, style)

    def _fill(self, paragraph: Any, text: str, style: str) -> Any:
        paragraph._p.style = self._style_ids[style]
        paragraph.add_run(printable(text))
        return paragraph

    def picture(self, picture: Picture, number: int) -> None:
        image = Image.from_blob(picture.jpeg)
        part = ImagePart.from_image(image, PackURI(f"/word/media/image{number}.jpg"))
        link = self.word.part.rels.add_relationship(RELATIONSHIP_TYPE.IMAGE, part, f"rIdPicture{number}").rId
        height = Emu(_TEXT_WIDTH * image.px_height // image.px_width)
        inline = CT_Inline.new_pic_inline(number, link, f"image{number}.jpg", _TEXT_WIDTH, height)
        inline.attrib.update(dict.fromkeys(("distT", "distB", "distL", "distR"), "0"))
        inline.docPr.set("descr", printable(picture.description))
        self.paragraph("", "Figure").add_run()._r.add_drawing(inline)

    def grid(self, grid: Grid) -> None:
        rows = [grid.header, *grid.rows] if grid.header else grid.rows
        table = self.word._body.add_table(len(rows), len(grid.widths), _TEXT_WIDTH)
        table._tbl.tblStyle_val, table.autofit = self._style_ids["Table Grid"], False
        widths = [Emu(round(_TEXT_WIDTH * each / sum(grid.widths))) for each in grid.widths]
        for column, width in zip(table.columns, widths, strict=True):
            column.width = width
        for index, (row, texts) in enumerate(zip(table.rows, rows, strict=True)):
            is_header = bool(grid.header) and index == 0
            if is_header:
                row._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))
            for place, (cell, text, width) in enumerate(zip(row.cells, texts, widths, strict=True)):
                cell.width, is_name = width, is_header or (not grid.header and place == 0)
                paragraph = self._fill(cell.paragraphs[0], text, "Cell Name" if is_name else "Cell")
                # An entry's facts stay on one page with its picture.
                if not grid.header and index < len(rows) - 1:
                    paragraph.paragraph_format.keep_with_next = True
