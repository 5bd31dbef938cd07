"""What other builds and versions of QGIS need, as far as this one can show it."""

import sys

import numpy as np
import pytest
import rasterio
from qgis.core import QgsApplication
from qgis.PyQt.QtWidgets import QWidget

from fieldwalker.algorithms.chains import CHAINS, load_chain
from fieldwalker.core.geo.geotiff import write_geotiff
from fieldwalker.core.geo.grid import Grid
from fieldwalker.ui import desktop

from helpers import METRE_GRID

pytestmark = pytest.mark.usefixtures("project")


@pytest.mark.parametrize("dtype", ["uint8", "int32", "float32", "float64"])
def test_rasters_and_their_overviews_use_a_codec_that_every_gis_reads(dtype, tmp_path):
    grid = Grid(None, METRE_GRID, 8, 5000)
    write_geotiff(tmp_path / "a.tif", grid, [(grid.window, np.ones((8, 5000), dtype))])
    for level in (None, 0, 1):
        with rasterio.open(tmp_path / "a.tif", overview_level=level) as dataset:
            assert dataset.tags(ns="IMAGE_STRUCTURE")["COMPRESSION"] == "DEFLATE"


def test_qgis_4_is_offered_only_geotiff():
    provider = QgsApplication.processingRegistry().providerById("fieldwalker")
    assert provider.supportedOutputRasterLayerFormatAndExtensions() == [("GTiff", "tif"), ("GTiff", "tiff")]


def test_a_chain_opens_in_the_modeler_with_or_without_its_python_class(monkeypatch):
    from processing.modeler.ModelerDialog import ModelerDialog

    parent, name = QWidget(), load_chain(CHAINS[0]).name()
    monkeypatch.setattr("processing.modeler.ModelerDialog.iface", None)
    first = desktop.open_in_modeler(CHAINS[0], parent)
    # Here only the Python class is complete, so it plays the part of the later one.
    monkeypatch.setattr(desktop, "QgsModelDesignerDialog", lambda parent: ModelerDialog(parent=parent))
    monkeypatch.setitem(sys.modules, "processing.modeler.ModelerDialog", None)
    second = desktop.open_in_modeler(CHAINS[0], parent)
    assert first.model().name() == second.model().name() == name and second.parent() is parent
    for dialog in (first, second):
        dialog.hide()
