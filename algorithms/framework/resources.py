"""The plugin's files."""

from pathlib import Path

from qgis.PyQt.QtCore import QUrl
from qgis.PyQt.QtGui import QIcon

PLUGIN_FOLDER = Path(__file__).absolute().parents[2]


def plugin_icon() -> QIcon:
    """The icon of the provider and its algorithms."""
    return QIcon(str(PLUGIN_FOLDER / "resources" / "icon.svg"))


def manual_page(name: str) -> str:
    """The address of a page of the manual, which the ZIP holds and `make manual` builds."""
    return str(QUrl.fromLocalFile(str(PLUGIN_FOLDER / "manual" / f"{name}.html")).toString())
