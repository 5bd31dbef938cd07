"""Keys that act by one letter."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Callable

from qgis.PyQt.QtCore import QEvent, QObject, Qt
from qgis.PyQt.QtWidgets import QAbstractSpinBox, QApplication, QComboBox, QLineEdit, QWidget


class LetterKeys(QObject):
    """They work wherever in a widget the focus is, except in a box for text."""

    def __init__(self, parent: QWidget, actions: Mapping[int, Callable[[], object]]) -> None:
        super().__init__(parent)
        self._actions = actions
        for widget in parent.findChildren(QWidget):
            is_typed_in = isinstance(widget, QComboBox) and widget.isEditable()
            if not (is_typed_in or isinstance(widget, (QLineEdit, QAbstractSpinBox))):
                widget.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        # Claiming the key first keeps it from QGIS's own one-key shortcuts.
        is_key = event.type() in (QEvent.Type.ShortcutOverride, QEvent.Type.KeyPress)
        if not is_key or event.key() not in self._actions or event.modifiers() & ~Qt.KeyboardModifier.ShiftModifier:
            return False
        # A box for text passes on what it does not take, and an open list takes letters to search by.
        if isinstance(QApplication.focusWidget(), QAbstractSpinBox) or QApplication.activePopupWidget():
            return False
        event.accept()
        if event.type() == QEvent.Type.KeyPress and not event.isAutoRepeat():
            self._actions[event.key()]()
        return True
