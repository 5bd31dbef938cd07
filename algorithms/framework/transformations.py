"""The CRS of the inputs, and the transformations by which QGIS lays them over each other on the map."""

from __future__ import annotations

from itertools import combinations
from typing import Any

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsCoordinateTransformContext,
    QgsProjUtils,
    QgsProviderRegistry,
)

from ...common.errors import FieldwalkerError
from ...common.language import tr
from .parameter import Run


def restored(crs: QgsCoordinateReferenceSystem) -> QgsCoordinateReferenceSystem:
    """A CRS that was made on a thread keeps only its id once that thread has ended. This makes it whole again."""
    if not crs.isValid() or crs.toWkt():
        return crs
    whole = made_anew(crs.authid())
    if not whole.toWkt():
        raise FieldwalkerError(
            tr("QGIS has lost the definition of the CRS '{}'. Assign it to the layer again.").format(crs.description())
        )
    return whole


def made_anew(definition: str) -> QgsCoordinateReferenceSystem:
    """A CRS that belongs to the calling thread. QGIS's cache would give the one that another thread made."""
    QgsCoordinateReferenceSystem.invalidateCache()
    return QgsCoordinateReferenceSystem(definition)


def wkt(crs: QgsCoordinateReferenceSystem) -> str | None:
    """The CRS as the engine takes it."""
    return restored(crs).toWkt(Qgis.CrsWktVariant.Preferred) if crs.isValid() else None


def input_crs(run: Run, crs: QgsCoordinateReferenceSystem) -> str | None:
    """`wkt`, for a CRS that the run may have to convert from."""
    if crs.isValid():
        run.systems.append(restored(crs))
    return wkt(crs)


def operations_of(run: Run) -> tuple[list[Any], list[str]]:
    """The `operations_between` the inputs' CRSs."""
    unopened = (QgsProviderRegistry.instance().createProvider("gdal", path) for path in run.unopened if run.systems)
    systems = [*run.systems, *(each.crs() for each in unopened if each)]
    return operations_between(systems, run.map_crs, run.context.transformContext())


def operations_between(
    given: list[QgsCoordinateReferenceSystem],
    of_map: QgsCoordinateReferenceSystem,
    context: QgsCoordinateTransformContext,
) -> tuple[list[Any], list[str]]:
    """For each pair of CRSs, the pipelines that QGIS draws them with; and the folders of their grids."""
    systems, operations = {wkt(crs): crs for crs in given if crs.isValid()}, []
    for source, target in combinations(systems.values(), 2):
        way = [source, of_map, target] if _meet_on_the_map(source, target, of_map, context) else [source, target]
        pipelines = [_pipeline(start, end, context) for start, end in zip(way, way[1:]) if start != end]
        if pipelines and all(text for text, _ in pipelines):
            operations.append((wkt(source), wkt(target), pipelines))
    return operations, QgsProjUtils.searchPaths() if "grids=" in str(operations) else []


def _meet_on_the_map(
    source: QgsCoordinateReferenceSystem,
    target: QgsCoordinateReferenceSystem,
    of_map: QgsCoordinateReferenceSystem,
    context: QgsCoordinateTransformContext,
) -> bool:
    """Whether the way leads through the project's CRS. Not if there is a direct choice, or the map is of elsewhere."""
    if not of_map.isValid() or context.hasTransform(source, target):
        return False
    return all(of_map.bounds().intersects(each.bounds()) for each in (source, target))


def _pipeline(
    source: QgsCoordinateReferenceSystem, target: QgsCoordinateReferenceSystem, context: QgsCoordinateTransformContext
) -> tuple[str, bool]:
    """Its text, which is empty if there is none, and whether it is to be run forward."""
    if chosen := context.calculateCoordinateOperation(source, target):
        return chosen, not context.mustReverseCoordinateOperation(source, target)
    return QgsCoordinateTransform(source, target, context).instantiatedCoordinateOperationDetails().proj, True
