"""Rasters that only QGIS can read, such as a web coverage (WCS), saved as a file for the engine."""

from __future__ import annotations

import math
import threading
import uuid

from qgis.core import (
    Qgis,
    QgsApplication,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsCsException,
    QgsRasterBlock,
    QgsRasterBlockFeedback,
    QgsRasterDataProvider,
    QgsRasterFileWriter,
    QgsRasterLayer,
    QgsRectangle,
    QgsUnitTypes,
)
from qgis.PyQt.QtCore import QCoreApplication, Qt

from ...common.errors import FieldwalkerError
from ...common.language import tr
from ...common.staging import cannot_write
from ...common.units import SURROUNDINGS
from ...engine.commands import stop_if_cancelled
from .parameter import Run

# 1 GB of heights, or 250 km² in cells of 1 m.
_MOST_CELLS = 250_000_000
# Servers limit the size of an answer, often to 2,000 cells a side.
_PIECE = 1024
_TRIES = 3
# Many servers earn this remark for cells that are right. Any other remark of QGIS on a WCS tells of a failure.
_HARMLESS = "Received coverage has wrong extent %1 (expected %2)"


def saved_as_file(run: Run, layer: QgsRasterLayer) -> str:
    """A GeoTIFF of the cells in the run's extent or round its mask, fetched piece by piece."""
    provider = layer.dataProvider().clone()
    if not provider.capabilities() & Qgis.RasterInterfaceCapability.Size:
        raise FieldwalkerError(
            tr("{} is a web map, not a grid of heights. Download the DEM as a file.").format(layer.name())
        )
    whole = layer.extent()
    width, height = whole.width() / layer.width(), whole.height() / layer.height()

    def box_of(left: int, top: int, cols: int, rows: int) -> QgsRectangle:
        west, north = whole.xMinimum() + left * width, whole.yMaximum() - top * height
        return QgsRectangle(west, north - rows * height, west + cols * width, north)

    left, top, cols, rows = _window(run, layer)
    path = str(run.scratch / f"{uuid.uuid4().hex}.tif")
    writer = QgsRasterFileWriter(path)
    bands = range(1, layer.bandCount() + 1)
    file = writer.createMultiBandRaster(
        provider.dataType(1), cols, rows, box_of(left, top, cols, rows), layer.crs(), len(bands)
    )
    if file is None or not file.isValid():
        raise cannot_write(path, tr("the file is incomplete"))
    # The provider would otherwise wait for its answer after a cancel.
    request = QgsRasterBlockFeedback()
    run.feedback.canceled.connect(request.cancel, Qt.ConnectionType.DirectConnection)
    run.feedback.pushInfo(tr("Downloading {:,} by {:,} cells of {}.").format(cols, rows, layer.name()))
    pieces = [(band, col, row) for band in bands for row in range(0, rows, _PIECE) for col in range(0, cols, _PIECE)]
    for done, (band, col, row) in enumerate(pieces, start=1):
        size = min(_PIECE, cols - col), min(_PIECE, rows - row)
        blocks = (_fetched(provider, band, box_of(left + col, top + row, *size), size, request) for _ in range(_TRIES))
        block = next(filter(None, blocks), None)
        stop_if_cancelled(run.feedback)
        if block is None:
            message = tr("A part of {} cannot be downloaded. Check the connection, or try again later.")
            raise FieldwalkerError(message.format(layer.name()))
        if block.hasNoDataValue():
            file.setNoDataValue(band, block.noDataValue())
        if not file.writeBlock(block, band, col, row):
            raise cannot_write(path, tr("the file is incomplete"))
        run.feedback.setProgress(100 * done / len(pieces))
    file.setEditable(False)
    return path


def _fetched(
    provider: QgsRasterDataProvider,
    band: int,
    box: QgsRectangle,
    size: tuple[int, int],
    request: QgsRasterBlockFeedback,
) -> QgsRasterBlock | None:
    """The cells in a box, or None. When a WCS fails, QGIS gives a block of arbitrary values, and only logs it."""
    if request.isCanceled():
        return None
    harmless, topic = (QCoreApplication.translate("QgsWcsProvider", text) for text in (_HARMLESS, "WCS"))
    failures, thread = [], threading.get_ident()

    def note(message: str, tag: str, _level: object) -> None:
        if threading.get_ident() == thread and tag == topic and not message.startswith(harmless.partition("%")[0]):
            failures.append(message)

    signal = QgsApplication.messageLog().messageReceived
    signal.connect(note, Qt.ConnectionType.DirectConnection)
    try:
        block = provider.block(band, box, *size, request)
    finally:
        signal.disconnect(note)
    return block if block.isValid() and not block.isEmpty() and not failures else None


def _window(run: Run, layer: QgsRasterLayer) -> tuple[int, int, int, int]:
    """The first column and row, and the numbers of both."""
    whole = layer.extent()
    wanted = _wanted_box(run, layer).intersect(whole)
    if wanted.isEmpty():
        raise FieldwalkerError(tr("The extent or the area lies outside {}. Check its CRS.").format(layer.name()))
    across, down = layer.width() / whole.width(), layer.height() / whole.height()
    left = math.floor((wanted.xMinimum() - whole.xMinimum()) * across + 1e-6)
    top = math.floor((whole.yMaximum() - wanted.yMaximum()) * down + 1e-6)
    cols = math.ceil((wanted.xMaximum() - whole.xMinimum()) * across - 1e-6) - left
    rows = math.ceil((whole.yMaximum() - wanted.yMinimum()) * down - 1e-6) - top
    if cols * rows * layer.bandCount() > _MOST_CELLS:
        raise FieldwalkerError(
            tr(
                "{} would need a download of {:,} by {:,} cells, and the limit is {:,} cells in total. Set EXTENT "
                "to a smaller part, or download the tiles from their publisher."
            ).format(layer.name(), cols, rows, _MOST_CELLS)
        )
    return left, top, cols, rows


def _wanted_box(run: Run, layer: QgsRasterLayer) -> QgsRectangle:
    def placed(box: QgsRectangle, crs: QgsCoordinateReferenceSystem) -> QgsRectangle:
        try:
            return QgsCoordinateTransform(crs, layer.crs(), run.context.transformContext()).transformBoundingBox(box)
        except QgsCsException:
            return QgsRectangle()

    def is_given(name: str) -> bool:
        return run.algorithm.parameterDefinition(name) is not None and run.is_set(name)

    box = layer.extent()
    if is_given("EXTENT"):
        box = placed(run.get("Extent", "EXTENT"), run.get("ExtentCrs", "EXTENT"))
    if is_given("MASK") and (mask := run.get("Source", "MASK") or run.get("Layer", "MASK")) is not None:
        is_raster = isinstance(mask, QgsRasterLayer)
        area = placed(mask.extent(), mask.crs()) if is_raster else placed(mask.sourceExtent(), mask.sourceCrs())
        metres = SURROUNDINGS + (run.get("Double", "BUFFER") if is_given("BUFFER") else 0)
        box = box.intersect(
            area.buffered(metres * QgsUnitTypes.fromUnitToUnitFactor(Qgis.DistanceUnit.Meters, layer.crs().mapUnits()))
        )
    return box
