"""Parameters that are plain values. The core checks their ranges."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from qgis.core import (
    Qgis,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterEnum,
    QgsProcessingParameterField,
    QgsProcessingParameterFile,
    QgsProcessingParameterNumber,
    QgsProcessingParameterString,
)

from .parameter import Parameter, Run
from .resources import tr

MODEL_FILTER = "Fieldwalker models (*.fwmodel);;All files (*.*)"


class Number(Parameter):
    """A real number."""

    def definition(self, default: Any) -> QgsProcessingParameterDefinition:
        definition = QgsProcessingParameterNumber(
            self.name, self.label, Qgis.ProcessingNumberParameterType.Double, default
        )
        definition.setMetadata({"widget_wrapper": {"decimals": 3}})
        return definition

    def value(self, run: Run) -> Any:
        return run.get("Double", self.name)


class Metres(Number):
    """A length on the ground, whatever the CRS."""

    def definition(self, default: Any) -> QgsProcessingParameterDefinition:
        definition = super().definition(default)
        definition.setDescription(tr("{} (m)").format(self.label))
        definition.setMinimum(0)
        return definition


class Integer(Parameter):
    """A whole number from 0."""

    def definition(self, default: Any) -> QgsProcessingParameterDefinition:
        kind = Qgis.ProcessingNumberParameterType.Integer
        return QgsProcessingParameterNumber(self.name, self.label, kind, default, minValue=0, maxValue=2**31 - 1)

    def value(self, run: Run) -> Any:
        return run.get("Int", self.name)


class Seed(Integer):
    """The seed of all that is random."""

    def __init__(self, *, advanced: bool = True) -> None:
        super().__init__("SEED", tr("Random seed"), help=tr("The same seed gives the same result."), advanced=advanced)


class Flag(Parameter):
    """Yes or no."""

    def definition(self, default: Any) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterBoolean(self.name, self.label, default)

    def value(self, run: Run) -> Any:
        return run.get("Boolean", self.name)


class Text(Parameter):
    """Free text."""

    def definition(self, default: Any) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterString(self.name, self.label, default)

    def value(self, run: Run) -> Any:
        value = run.values[self.name]
        return "; ".join(map(str, value)) if isinstance(value, (list, tuple)) else run.get("String", self.name)


class Choice(Parameter):
    """One of some fixed words, which scripts pass as they are."""

    def __init__(self, name: str, label: str, choices: Sequence[str], **details: Any) -> None:
        super().__init__(name, label, **details)
        self.choices = list(choices)

    def definition(self, default: Any) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterEnum(
            self.name, self.label, self.choices, defaultValue=default, usesStaticStrings=True
        )

    def value(self, run: Run) -> Any:
        # Not parameterAsEnumString, which turns a wrong word into the default without saying so.
        return run.get("String", self.name)


class Field(Parameter):
    """A field of the layer parameter `layer`."""

    def __init__(self, name: str, label: str, layer: str, **details: Any) -> None:
        super().__init__(name, label, **details)
        self.layer = layer

    def definition(self, default: Any) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterField(self.name, self.label, default, self.layer)

    def value(self, run: Run) -> Any:
        return run.get("String", self.name)


class ModelFile(Parameter):
    """A trained model."""

    def definition(self, default: Any) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterFile(self.name, self.label, fileFilter=MODEL_FILTER)

    def value(self, run: Run) -> Any:
        path = os.path.abspath(run.get("File", self.name))
        run.inputs.append((path, None))
        return path
