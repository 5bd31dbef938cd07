"""The widgets that dialogs use where QGIS's own would show fixed words, free text or only "Not set".

Parameters name them in their metadata. QGIS's registry of widgets cannot be used: it loses their Python halves.
"""

from __future__ import annotations

import re
from typing import Any

from processing.gui.wrappers import WidgetWrapper
from qgis.core import Qgis
from qgis.gui import QgsCheckableComboBox, QgsDoubleSpinBox, QgsGui
from qgis.PyQt.QtCore import QSignalBlocker, Qt
from qgis.PyQt.QtWidgets import QComboBox, QWidget

from ..algorithms.framework.parameter import is_empty
from . import offers
from .review_widgets import narrow

_LARGEST_NUMBER = 1e9


def _fixed_words(definition: Any) -> dict[str, str]:
    """The label of each, if the parameter has any."""
    labels = definition.metadata()["widget_wrapper"].get("labels")
    return dict(zip(definition.options(), labels)) if labels else {}


def _is_optional(definition: Any) -> bool:
    return bool(definition.flags() & Qgis.ProcessingParameterFlag.Optional)


def _for_a_model(definition: Any, dialog: Any) -> Any:
    """QGIS's own widget, which can also take a value from the model, with labels in its list."""
    registry, words = QgsGui.processingGuiRegistry(), _fixed_words(definition)
    widget = registry.createModelerParameterWidget(dialog.model, dialog.childId, definition, dialog.context)
    widget.setDialog(dialog)
    for box in widget.findChildren(QComboBox):
        for word, label in words.items():
            box.setItemText(box.findData(word), label)
    return widget


class _Wrapper(WidgetWrapper):
    def __new__(cls, definition: Any, dialog: Any, *_: object, **details: object) -> Any:
        return _for_a_model(definition, dialog) if hasattr(dialog, "childId") else super().__new__(cls)

    def _announce(self, *_: object) -> None:
        self.widgetValueHasChanged.emit(self)


class List(_Wrapper):
    """For one fixed word."""

    def createWidget(self, if_empty: str, **_: object) -> QWidget:
        box, definition = narrow(QComboBox()), self.parameterDefinition()
        if _is_optional(definition):
            box.addItem(if_empty, "")
        for word, label in _fixed_words(definition).items():
            box.addItem(label, word)
        box.currentIndexChanged.connect(self._announce)
        return box

    def setValue(self, value: Any) -> None:
        word = self.parameterDefinition().defaultValue() if is_empty(value) else value
        self.widget.setCurrentIndex(self.widget.findData("" if is_empty(word) else word))

    def value(self) -> Any:
        return self.widget.currentData() or None


class Ticks(_Wrapper):
    """For several fixed words, or for a text that lists some of the words that a function of `offers` gives."""

    def createWidget(self, if_empty: str, offered_by: str = "", **_: object) -> QWidget:
        self._offer = getattr(offers, offered_by) if offered_by else None
        self._given: list[str] = []
        self._others: dict[str, Any] = {}
        self._asked: set[str] = set()
        self.widget: Any = narrow(QgsCheckableComboBox())
        self.widget.setDefaultText(if_empty)
        self.widget.checkedItemsChanged.connect(self._announce)
        self._fill([])
        return self.widget

    def postInitialize(self, wrappers: list[Any]) -> None:
        if self._offer:
            self._others = {each.parameterDefinition().name(): each for each in wrappers if each is not self}
            for each in self._others.values():
                each.widgetValueHasChanged.connect(self._follow)
            self._fill(self._ticked())

    def setValue(self, value: Any) -> None:
        if not isinstance(value, (list, tuple)):
            text = "" if is_empty(value) else str(value)
            value = [text] if text in self._offered() else re.split(";" if ";" in text else ",", text)
        self._given = [word for each in value if (word := str(each).strip())]
        self._fill(self._given)

    def value(self) -> Any:
        ticked = "; ".join(self._ticked()) if self._offer else self._ticked()
        # None would stand for the default. QGIS refuses an empty value, and names the parameter.
        return (ticked or None) if _is_optional(self.parameterDefinition()) else ticked

    def _ticked(self) -> list[str]:
        # The order of channels matters, so one that was given is kept.
        ticked = list(self.widget.checkedItemsData())
        return self._given if set(ticked) == set(self._given) else ticked

    def _offered(self) -> dict[str, str]:
        return dict(self._offer(self._value_of)) if self._offer else _fixed_words(self.parameterDefinition())

    def _value_of(self, name: str) -> Any:
        self._asked.add(name)
        return self._others[name].parameterValue() if name in self._others else None

    def _follow(self, changed: Any) -> None:
        # An offer may read a whole layer, so only the inputs that it depends on renew it.
        if changed.parameterDefinition().name() in self._asked:
            self._fill(self._ticked())

    def _fill(self, ticked: list[str]) -> None:
        """A ticked word stays even if it is not offered, so that no setting changes unseen."""
        box, offered = self.widget, self._offered()
        with QSignalBlocker(box):
            box.clear()
            for word, label in (offered | {each: each for each in ticked if each not in offered}).items():
                box.addItemWithCheckState(label, Qt.CheckState.Unchecked, word)
            for word in ticked:
                box.setItemCheckState(box.findData(word), Qt.CheckState.Checked)
            box.setEditText(box.separator().join(box.checkedItems()) or box.defaultText())


class OptionalNumber(_Wrapper):
    """Its lowest position, one step under the range, stands for no value."""

    def createWidget(self, if_empty: str, decimals: int) -> QWidget:
        box, definition = QgsDoubleSpinBox(), self.parameterDefinition()
        low, high = max(definition.minimum(), -_LARGEST_NUMBER), min(definition.maximum(), _LARGEST_NUMBER)
        box.setDecimals(decimals)
        box.setRange(low - 10**-decimals, high)
        box.setSingleStep(0.05 if decimals and high <= 1 else 1)
        box.setClearValue(box.minimum(), if_empty)
        box.clear()
        box.valueChanged.connect(self._announce)
        return box

    def setValue(self, value: Any) -> None:
        self.widget.setValue(self.widget.minimum() if is_empty(value) else float(value))

    def value(self) -> Any:
        number = self.widget.value()
        if number == self.widget.minimum():
            return None
        return number if self.widget.decimals() else int(number)
