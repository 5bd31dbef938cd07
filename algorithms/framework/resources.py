"""The plugin's files and translations."""

from pathlib import Path

from qgis.PyQt.QtCore import QCoreApplication
from qgis.PyQt.QtGui import QIcon

PLUGIN_FOLDER = Path(__file__).absolute().parents[2]


def tr(text: str) -> str:
    """The text in the user's language."""
    return str(QCoreApplication.translate("Fieldwalker", text))


def plugin_icon() -> QIcon:
    """The icon of the provider and its algorithms."""
    return QIcon(str(PLUGIN_FOLDER / "resources" / "icon.svg"))
