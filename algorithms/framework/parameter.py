"""What every declared parameter can do, and the run that it takes part in."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Callable

from qgis import utils
from qgis.core import (
    Qgis,
    QgsApplication,
    QgsCoordinateReferenceSystem,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingParameterDefinition,
    QgsVariantUtils,
)
from qgis.PyQt.QtCore import QThread

from .signatures import Argument


def is_on_desktop() -> bool:
    """Whether this is the main thread of QGIS's desktop application."""
    return utils.iface is not None and QThread.currentThread() == QgsApplication.instance().thread()


def is_empty(value: Any) -> bool:
    """Whether a parameter's value stands for none."""
    return value is None or QgsVariantUtils.isNull(value) or (isinstance(value, str) and not value)


def own_widget(name: str, **arguments: Any) -> dict[str, Any]:
    """The metadata that has dialogs use a class of ui/dialog_widgets.py. The plugin's folder may have any name."""
    return {"widget_wrapper": {"class": f"{__name__.partition('.')[0]}.ui.dialog_widgets.{name}", **arguments}}


@dataclass
class Run:
    """One execution. Parameters note here what it reads and writes, and how its results are delivered."""

    algorithm: QgsProcessingAlgorithm
    values: dict[str, Any]
    context: QgsProcessingContext
    feedback: QgsProcessingFeedback
    scratch: Path
    map_crs: QgsCoordinateReferenceSystem
    # Receives the CRS of each temporary result, by the layer's id.
    temporary_systems: dict[str, str]
    # The inputs' files, and the addresses of those that are layers.
    inputs: list[str] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    # The CRS of the inputs, and the rasters that were given as paths, whose CRS QGIS has not read.
    systems: list[QgsCoordinateReferenceSystem] = field(default_factory=list)
    unopened: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    deliveries: dict[str, Callable[[], Any]] = field(default_factory=dict)
    result: dict[str, Any] = field(default_factory=dict)

    def is_set(self, name: str) -> bool:
        """Whether the user gave a value. QGIS reads an unset number as 0."""
        return not is_empty(self.values.get(name))

    def get(self, kind: str, name: str) -> Any:
        """The parameter's value through `parameterAs<kind>`."""
        return getattr(self.algorithm, f"parameterAs{kind}")(self.values, name, self.context)


class Parameter:
    """A Processing parameter and the core function's argument for it, by default its name in lower case.

    It is optional if that argument defaults to None, unless it is `required`. `suggest` gives what a
    dialog on the desktop starts with, where that is not the default.
    """

    def __init__(
        self,
        name: str,
        label: str,
        *,
        help: str,
        argument: str = "",
        advanced: bool = False,
        required: bool = False,
        suggest: Callable[[], Any] = lambda: None,
    ) -> None:
        self.required, self._suggest = required, suggest
        self.name, self.label, self.help, self.advanced = name, label, help, advanced
        self.argument = argument or name.lower()

    def definition(self, argument: Argument) -> QgsProcessingParameterDefinition:
        """The QGIS object, without help and flags."""
        raise NotImplementedError

    def value(self, run: Run) -> Any:
        """The argument as a plain value for the engine. Only called if the parameter is set."""
        raise NotImplementedError

    def written(self, value: Any, context: QgsProcessingContext) -> Any:
        """The vector destination that a value stands for, if the run will write to one. For the main thread."""
        return None

    def definitions(self, argument: Argument) -> list[QgsProcessingParameterDefinition]:
        """All that it adds to the dialog."""
        definition = self.definition(argument)
        definition.setHelp(self.help)
        if is_on_desktop() and (suggestion := self._suggest()):
            definition.setGuiDefaultValueOverride(suggestion)
        if argument.is_optional and not self.required:
            definition.setFlags(definition.flags() | Qgis.ProcessingParameterFlag.Optional)
        if self.advanced:
            definition.setFlags(definition.flags() | Qgis.ProcessingParameterFlag.Advanced)
        return [definition]
