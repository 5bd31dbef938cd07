"""Parameters that a dialog shows as lists. Users read labels there, while scripts and models hold fixed words."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from qgis.core import QgsProcessingParameterDefinition, QgsProcessingParameterEnum

from ...common.language import tr
from .parameter import Parameter, Run, own_widget
from .signatures import Argument
from .values import Text


class Choice(Parameter):
    """One of some fixed words. `words` has the label of each, but for `auto`. `if_empty` is that of no choice."""

    _widget = "List"

    def __init__(self, name: str, label: str, words: Mapping[str, str], *, if_empty: str = "", **details: Any) -> None:
        super().__init__(name, label, **details)
        self._words, self._if_empty = {"auto": tr("Automatic"), **words}, if_empty or tr("Automatic")

    def definition(self, argument: Argument) -> QgsProcessingParameterDefinition:
        definition = QgsProcessingParameterEnum(
            self.name, self.label, list(argument.choices), defaultValue=argument.default, usesStaticStrings=True
        )
        labels = [self._words[each] for each in argument.choices]
        definition.setMetadata(own_widget(self._widget, labels=labels, if_empty=self._if_empty))
        return definition

    def value(self, run: Run) -> Any:
        # Not parameterAsEnumString, which turns a wrong word into the default without saying so.
        return run.get("String", self.name)


class Choices(Choice):
    """Several of some fixed words."""

    _widget = "Ticks"

    def __init__(self, name: str, label: str, words: Mapping[str, str], *, if_empty: str = "", **details: Any) -> None:
        super().__init__(name, label, words, if_empty=if_empty or tr("None"), **details)

    def definition(self, argument: Argument) -> QgsProcessingParameterDefinition:
        definition = super().definition(argument)
        definition.setAllowMultiple(True)
        return definition

    def value(self, run: Run) -> Any:
        value = run.values[self.name]
        words = value if isinstance(value, (list, tuple)) else run.get("String", self.name).split(",")
        return [str(word).strip() for word in words]


class Device(Choice):
    """Where a network runs."""

    def __init__(self, help: str) -> None:
        words = {
            "cpu": tr("Processor (CPU)"),
            "cuda": tr("NVIDIA graphics card (CUDA)"),
            "mps": tr("Apple graphics (MPS)"),
        }
        super().__init__("DEVICE", tr("Device"), words, help=help, advanced=True)


class Ticked(Text):
    """Words that depend on the other inputs. The function `offers` of ui/offers.py lists them for ticking."""

    def __init__(self, name: str, label: str, offers: str, *, if_empty: str, **details: Any) -> None:
        super().__init__(name, label, **details)
        self._metadata = own_widget("Ticks", offered_by=offers, if_empty=if_empty)

    def definition(self, argument: Argument) -> QgsProcessingParameterDefinition:
        definition = super().definition(argument)
        definition.setMetadata(self._metadata)
        return definition


class Offered(Text):
    """Text for which the dialog offers a list. Scripts may pass any other."""

    def __init__(self, name: str, label: str, offers: Iterable[str], **details: Any) -> None:
        super().__init__(name, label, **details)
        self.offers = list(offers)

    def definition(self, argument: Argument) -> QgsProcessingParameterDefinition:
        definition = super().definition(argument)
        definition.setMetadata({"widget_wrapper": {"value_hints": self.offers}})
        return definition
