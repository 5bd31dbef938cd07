"""Qt 6, as in QGIS 4."""

import sys

from PyQt6 import QtCore, QtNetwork

sys.modules[f"{__name__}.QtCore"] = QtCore
sys.modules[f"{__name__}.QtNetwork"] = QtNetwork
