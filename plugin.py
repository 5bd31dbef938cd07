"""The plugin that QGIS loads."""

from __future__ import annotations

from qgis.core import QgsApplication

from .algorithms.provider import FieldwalkerProvider
from .engine.pool import stop_engines


class FieldwalkerPlugin:
    """Adds the Processing provider, and ends the engines when it is unloaded."""

    def __init__(self) -> None:
        self._provider: FieldwalkerProvider | None = None

    def initProcessing(self) -> None:
        """Called alone by qgis_process."""
        if self._provider is None:
            self._provider = FieldwalkerProvider()
            QgsApplication.processingRegistry().addProvider(self._provider)

    def initGui(self) -> None:
        """Called by the desktop application."""
        self.initProcessing()

    def unload(self) -> None:
        """Called when the plugin is switched off, upgraded, or QGIS ends."""
        stop_engines()
        if self._provider is not None:
            QgsApplication.processingRegistry().removeProvider(self._provider)
            self._provider = None
