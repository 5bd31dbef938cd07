"""Parameters that are plain values. Their defaults, ranges and choices come from the core."""

from __future__ import annotations

from typing import Any

from qgis.core import (
    Qgis,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterCrs,
    QgsProcessingParameterDateTime,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterField,
    QgsProcessingParameterMatrix,
    QgsProcessingParameterNumber,
    QgsProcessingParameters,
    QgsProcessingParameterString,
    QgsVariantUtils,
)

from ...common.language import tr
from .parameter import Parameter, Run, own_widget
from .signatures import Argument
from .transformations import input_crs


class _Numeric(Parameter):
    """`if_empty` is what the dialog shows while an optional number is empty."""

    decimals = 0

    def __init__(self, name: str, label: str, *, if_empty: str = "", **details: Any) -> None:
        super().__init__(name, label, **details)
        self._if_empty = if_empty or tr("Automatic")

    def _completed(self, definition: QgsProcessingParameterNumber, argument: Argument) -> QgsProcessingParameterNumber:
        if argument.limits:
            definition.setMinimum(argument.limits[0])
            definition.setMaximum(argument.limits[1])
        if argument.is_optional:
            definition.setMetadata(own_widget("OptionalNumber", if_empty=self._if_empty, decimals=self.decimals))
        else:
            definition.setMetadata({"widget_wrapper": {"decimals": self.decimals}})
        return definition


class Number(_Numeric):
    """A real number."""

    def __init__(self, name: str, label: str, *, decimals: int = 2, **details: Any) -> None:
        super().__init__(name, label, **details)
        self.decimals = decimals

    def definition(self, argument: Argument) -> QgsProcessingParameterDefinition:
        kind = Qgis.ProcessingNumberParameterType.Double
        return self._completed(QgsProcessingParameterNumber(self.name, self.label, kind, argument.default), argument)

    def value(self, run: Run) -> Any:
        return run.get("Double", self.name)


class Metres(Number):
    """A length on the ground, whatever the CRS."""

    def definition(self, argument: Argument) -> QgsProcessingParameterDefinition:
        definition = super().definition(argument)
        definition.setDescription(tr("{} (m)").format(self.label))
        definition.setMinimum(max(definition.minimum(), 0))
        return definition


class Integer(_Numeric):
    """A whole number from 0."""

    def definition(self, argument: Argument) -> QgsProcessingParameterDefinition:
        kind = Qgis.ProcessingNumberParameterType.Integer
        definition = QgsProcessingParameterNumber(
            self.name, self.label, kind, argument.default, minValue=0, maxValue=2**31 - 1
        )
        return self._completed(definition, argument)

    def value(self, run: Run) -> Any:
        return run.get("Int", self.name)


class Seed(Integer):
    """The seed of all that is random."""

    def __init__(self, *, advanced: bool = True) -> None:
        super().__init__("SEED", tr("Random seed"), help=tr("The same seed gives the same result."), advanced=advanced)


class Flag(Parameter):
    """Yes or no."""

    def definition(self, argument: Argument) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterBoolean(self.name, self.label, argument.default)

    def value(self, run: Run) -> Any:
        return run.get("Boolean", self.name)


class Text(Parameter):
    """Free text."""

    def definition(self, argument: Argument) -> QgsProcessingParameterDefinition:
        default = argument.default
        text = ", ".join(map(str, default)) if isinstance(default, (list, tuple)) else default
        return QgsProcessingParameterString(self.name, self.label, text)

    def value(self, run: Run) -> Any:
        value = run.values[self.name]
        return "; ".join(map(str, value)) if isinstance(value, (list, tuple)) else run.get("String", self.name)


class Date(Parameter):
    """A day."""

    def definition(self, argument: Argument) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterDateTime(self.name, self.label, Qgis.ProcessingDateTimeParameterDataType.Date)

    def value(self, run: Run) -> Any:
        definition = run.algorithm.parameterDefinition(self.name)
        return QgsProcessingParameters.parameterAsDate(definition, run.values, run.context).toString("yyyy-MM-dd")


class Crs(Parameter):
    """A coordinate reference system."""

    def definition(self, argument: Argument) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterCrs(self.name, self.label)

    def value(self, run: Run) -> Any:
        return input_crs(run, run.get("Crs", self.name))


class Table(Parameter):
    """Rows under some headers. A script may give a list of rows, or all cells in one list as QGIS does."""

    def __init__(self, name: str, label: str, headers: list[str], **details: Any) -> None:
        super().__init__(name, label, **details)
        self.headers = headers

    def definition(self, argument: Argument) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterMatrix(self.name, self.label, numberRows=1, headers=self.headers)

    def value(self, run: Run) -> Any:
        given, width = run.values[self.name], len(self.headers)
        if isinstance(given, (list, tuple)) and all(isinstance(row, (list, tuple)) for row in given):
            return given
        cells = [None if QgsVariantUtils.isNull(cell) else cell for cell in run.get("Matrix", self.name)]
        rows = [cells[start : start + width] for start in range(0, len(cells), width)]
        return list(filter(any, rows))


class Scheduler(Text):
    """The address of a Dask cluster."""

    def __init__(self) -> None:
        help = tr("Such as tcp://host:8786, to work on several machines. They must see the inputs at the same paths.")
        super().__init__("SCHEDULER", tr("Dask scheduler"), help=help, advanced=True)


class Field(Parameter):
    """A field of the layer parameter `layer`."""

    def __init__(self, name: str, label: str, layer: str, **details: Any) -> None:
        super().__init__(name, label, **details)
        self.layer = layer

    def definition(self, argument: Argument) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterField(self.name, self.label, argument.default, self.layer)

    def value(self, run: Run) -> Any:
        return run.get("String", self.name)


class ShowCoordinates(Flag):
    """Whether a report may give places away."""

    def __init__(self, label: str, *, advanced: bool = False) -> None:
        help = tr("Looters read reports too, so everything that could locate a site is left out unless you tick this.")
        super().__init__("SHOW_COORDINATES", label, help=help, advanced=advanced)
