"""The project's layers whose files a run will write. All of this is for the main thread, but for `release`."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from qgis.core import QgsProcessingContext, QgsProcessingFeedback, QgsProject, QgsProviderRegistry, QgsVectorLayer
from qgis.PyQt import sip

from ...common.errors import FieldwalkerError
from ...common.language import tr
from ...common.overwriting import file_identity, split_table
from ...common.verdicts import SEARCH_FIELD, review_fields_among
from .layers import place_of
from .vector_outputs import Destination


class OpenLayers:
    """Keeps edits from being lost to a run, and shows the layers anew after it."""

    def __init__(
        self, project: QgsProject, destinations: Iterable[Destination], feedback: QgsProcessingFeedback
    ) -> None:
        self._feedback, self._layers = feedback, list[QgsVectorLayer]()
        self._watched: list[QgsVectorLayer] = []
        for destination in (each for each in destinations if each.path and not each.is_appended):
            for layer, table in _layers_of(project, str(destination.path)):
                self._layers.append(layer)
                if _may_be_written(layer, table, destination):
                    self._watched.append(layer)
        for layer in self._watched:
            if layer.isEditable():
                raise FieldwalkerError(_being_edited(layer))
        for layer in self._watched:
            layer.editingStarted.connect(self._stop)

    def release(self) -> None:
        """The run has ended, so the layers may be edited again."""
        for layer in self._watched:
            with suppress(RuntimeError, TypeError):  # It may have been removed from the project.
                layer.editingStarted.disconnect(self._stop)

    def reload(self, context: QgsProcessingContext) -> None:
        """Show what the run wrote. A layer that is open keeps its name and its style, and is not added again."""
        to_load = context.layersToLoadOnCompletion()
        for layer in (each for each in self._layers if not sip.isdeleted(each) and not each.isEditable()):
            reload_layer(layer)
            for address in [each for each in to_load if _is_shown_by(layer, each)]:
                del to_load[address]
                context.setLayersToLoadOnCompletion(to_load)

    def _stop(self) -> None:
        edited = next(layer for layer in self._watched if not sip.isdeleted(layer) and layer.isEditable())
        self._feedback.reportError(_being_edited(edited), True)
        self._feedback.cancel()


def reload_layer(layer: QgsVectorLayer) -> None:
    """Open its file anew, with the rows and the fields that it has now."""
    layer.dataProvider().reloadData()
    layer.updateFields()
    layer.updateExtents()
    layer.triggerRepaint()


def _being_edited(layer: QgsVectorLayer) -> str:
    return tr(
        "The layer {} is being edited, and this run writes to it. Save your edits, switch editing off, and run again."
    ).format(layer.name())


def _layers_of(project: QgsProject, path: str) -> list[tuple[QgsVectorLayer, str | None]]:
    identity = file_identity(path) or file_identity(f"{path}.gpkg")
    places = [(each, *place_of(each)) for each in project.mapLayers().values() if isinstance(each, QgsVectorLayer)]
    return [(layer, table) for layer, file, table in places if identity and file_identity(file) == identity]


def _may_be_written(layer: QgsVectorLayer, table: str | None, destination: Destination) -> bool:
    """The other tables of a GeoPackage are not touched, and may be edited."""
    if table is None or not place_of(layer)[0].lower().endswith(".gpkg"):
        return True
    if destination.table:
        return table.lower() == destination.table.lower()
    names = layer.fields().names()
    is_result = SEARCH_FIELD in names or bool(review_fields_among(names))
    return is_result or table.lower().startswith(Path(str(destination.path)).stem.lower())


def _is_shown_by(layer: QgsVectorLayer, address: str) -> bool:
    (path, table), (own_path, own_table) = split_table(address), place_of(layer)
    if file_identity(path) != file_identity(own_path):
        return False
    sublayers = QgsProviderRegistry.instance().querySublayers(path)
    first = sublayers[0].name() if sublayers else ""
    return bool((table or first) == (own_table or first))
