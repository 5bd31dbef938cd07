"""Destinations. Nothing is opened for writing until the engine has succeeded."""

from __future__ import annotations

import os
from typing import Any, ClassVar

from qgis.core import (
    QgsMapLayer,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterFolderDestination,
    QgsProcessingParameterRasterDestination,
)

from ...common.language import tr
from ...common.legend import Legend
from .files import MODEL_FILTER
from .parameter import Parameter, Run
from .pictures import ReliefPicture
from .signatures import Argument
from .styling import Style, when_loaded


class _Output(Parameter):
    def _claim(self, run: Run, path: str) -> str:
        """Have the engine write straight to `path`."""
        path = os.path.abspath(path)
        run.outputs.append(path)
        run.deliveries[self.name] = lambda: path
        return path


class FileOutput(_Output):
    """A file that is no layer."""

    def __init__(self, name: str, label: str, file_filter: str, *, by_default: bool = True, **details: Any) -> None:
        super().__init__(name, label, **details)
        self.file_filter, self.by_default = file_filter, by_default

    def definition(self, argument: Argument) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterFileDestination(
            self.name, self.label, self.file_filter, createByDefault=self.by_default
        )

    def value(self, run: Run) -> Any:
        return self._claim(run, run.get("FileOutput", self.name))


class FolderOutput(_Output):
    """A folder that gets some files, the first of which is `file`. That need not exist."""

    def __init__(self, name: str, label: str, file: str, **details: Any) -> None:
        super().__init__(name, label, **details)
        self.file = file

    def definition(self, argument: Argument) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterFolderDestination(self.name, self.label)

    def value(self, run: Run) -> Any:
        folder = os.path.abspath(run.get("FileOutput", self.name))
        run.outputs.append(os.path.join(folder, self.file))
        run.deliveries[self.name] = lambda: folder
        return folder


class ModelOutput(FileOutput):
    """A model file."""

    def __init__(self, name: str, label: str, **details: Any) -> None:
        super().__init__(name, label, MODEL_FILTER, **details)


class ReportOutput(FileOutput):
    """An HTML report, which QGIS offers in its results viewer."""

    def __init__(self, label: str, **details: Any) -> None:
        super().__init__("REPORT", label, "HTML files (*.html)", **details)


class LayerOutput(_Output):
    """A result that QGIS can load, in its `style`."""

    def __init__(
        self, name: str, label: str, *, style: Style | None = None, by_default: bool = True, **details: Any
    ) -> None:
        super().__init__(name, label, **details)
        self.style, self.by_default = style or Style(), by_default

    def _claim_layer(self, run: Run) -> str:
        destination = run.get("OutputLayer", self.name)
        self._style_on_load(run, destination)
        return self._claim(run, destination)

    def _style_on_load(self, run: Run, destination: str) -> None:
        style, result, key = self.style, run.result, self.argument

        def apply(layer: QgsMapLayer) -> None:
            style.apply(layer, Legend(*result.get("legends", {}).get(key, ())))

        when_loaded(run.context, destination, apply)


class RasterOutput(LayerOutput):
    """A GeoTIFF."""

    def definition(self, argument: Argument) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterRasterDestination(self.name, self.label, createByDefault=self.by_default)

    def value(self, run: Run) -> Any:
        return self._claim_layer(run)


class _Destination(QgsProcessingParameterRasterDestination):
    """A raster in other formats than the provider's GeoTIFF alone. The first is the default."""

    formats: ClassVar[dict[str, str]]

    def clone(self) -> _Destination:
        copy = type(self)(self.name(), self.description())
        copy.fromVariantMap(self.toVariantMap())
        return copy

    def defaultFileExtension(self) -> str:
        return next(iter(self.formats))

    def supportedOutputRasterLayerExtensions(self) -> list[str]:
        return list(self.formats)

    def createFileFilter(self) -> str:
        return ";;".join(f"{name} (*.{suffix})" for suffix, name in self.formats.items())

    def isSupportedOutputValue(self, value: Any, context: Any) -> tuple[bool, str]:
        # The core checks the name.
        return True, ""


class _VrtDestination(_Destination):
    formats: ClassVar = {"vrt": "VRT"}


class _PictureDestination(_Destination):
    formats: ClassVar = {"tif": "GeoTIFF", "png": "PNG", "jpg": "JPEG"}


class MosaicOutput(RasterOutput):
    """A virtual raster."""

    def definition(self, argument: Argument) -> QgsProcessingParameterDefinition:
        return _VrtDestination(self.name, self.label)


class PictureOutput(RasterOutput):
    """A relief picture."""

    def __init__(self, label: str) -> None:
        help = tr("A GeoTIFF on the DEM's own grid. For a figure, end its name in .png or .jpg.")
        super().__init__("OUTPUT", label, style=ReliefPicture(), help=help)

    def definition(self, argument: Argument) -> QgsProcessingParameterDefinition:
        return _PictureDestination(self.name, self.label)
