"""The styles of resources/styles, with their legends in the user's language."""

import html
import re
from pathlib import Path

from .language import tr

STYLES_FOLDER = Path(__file__).absolute().parents[1] / "resources" / "styles"
LEGEND_ENTRY = re.compile(r'(?<= label=")[^"]+')


def translated_style(name: str) -> str:
    """The text of `<name>.qml`."""
    text = (STYLES_FOLDER / f"{name}.qml").read_text("utf-8")
    return LEGEND_ENTRY.sub(lambda entry: html.escape(tr(entry[0])), text)
