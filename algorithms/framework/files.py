"""Inputs that are files or folders, not layers."""

from __future__ import annotations

import os
from typing import Any

from qgis.core import (
    Qgis,
    QgsMapLayer,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterFile,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingUtils,
    QgsProperty,
)

from .parameter import Parameter, Run
from .signatures import Argument

MODEL_FILTER = "Fieldwalker models (*.fwmodel);;All files (*.*)"
TILES_FILTER = "Fieldwalker training tiles (*.fwtiles);;All files (*.*)"


def _noted(run: Run, path: str) -> str:
    path = os.path.abspath(path)
    run.inputs.append(path)
    return path


class File(Parameter):
    """One file."""

    def __init__(self, name: str, label: str, file_filter: str, **details: Any) -> None:
        super().__init__(name, label, **details)
        self.file_filter = file_filter

    def definition(self, argument: Argument) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterFile(self.name, self.label, fileFilter=self.file_filter)

    def value(self, run: Run) -> Any:
        return _noted(run, run.get("File", self.name))


class ModelFile(File):
    """A trained model."""

    def __init__(self, name: str, label: str, **details: Any) -> None:
        super().__init__(name, label, MODEL_FILTER, **details)


class Folder(Parameter):
    """One folder."""

    def definition(self, argument: Argument) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterFile(self.name, self.label, Qgis.ProcessingFileParameterBehavior.Folder)

    def value(self, run: Run) -> Any:
        return _noted(run, run.get("File", self.name))


class Files(Parameter):
    """One file or folder, or several. A layer stands for its file."""

    def definition(self, argument: Argument) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterMultipleLayers(self.name, self.label, Qgis.ProcessingSourceType.File)

    def value(self, run: Run) -> Any:
        return [_noted(run, path) for path in self._paths(run, run.values[self.name])]

    def _paths(self, run: Run, value: Any) -> list[str]:
        if isinstance(value, (list, tuple)):
            return [path for each in value for path in self._paths(run, each)]
        if isinstance(value, QgsProperty):
            return self._paths(run, value.value(run.context.expressionContext())[0])
        layer = value if isinstance(value, QgsMapLayer) else None
        layer = layer or QgsProcessingUtils.mapLayerFromString(str(value), run.context, False)
        return [layer.source().split("|")[0] if layer else str(value)]
