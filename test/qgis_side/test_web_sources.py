"""A web coverage and a catalogue, from servers on this computer, through QGIS."""

import threading
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pytest
import rasterio
from affine import Affine
from qgis.core import QgsNetworkAccessManager, QgsProcessingException, QgsRasterLayer
from qgis.PyQt.QtCore import QDate
from qgis.PyQt.QtNetwork import QNetworkProxy

from harness import run
from helpers import NORTH, UTM, WEST, box_at, ground, mound_field, read_raster, read_vector, write_raster, write_vector
from stac_server import Catalogue
from tasks import Task, wait_until
from web_server import serving

SIDE = 280_000
CAPABILITIES = """<WCS_Capabilities version="1.0.0" xmlns="http://www.opengis.net/wcs"><Service><name>t</name></Service>
<ContentMetadata><CoverageOfferingBrief><name>dtm</name><label>dtm</label></CoverageOfferingBrief></ContentMetadata>
</WCS_Capabilities>"""
DESCRIPTION = f"""<CoverageDescription version="1.0.0" xmlns="http://www.opengis.net/wcs"
xmlns:gml="http://www.opengis.net/gml"><CoverageOffering><name>dtm</name><domainSet><spatialDomain>
<gml:Envelope srsName="{UTM}"><gml:pos>{WEST} {NORTH - SIDE}</gml:pos><gml:pos>{WEST + SIDE} {NORTH}</gml:pos>
</gml:Envelope><gml:RectifiedGrid dimension="2"><gml:limits><gml:GridEnvelope><gml:low>0 0</gml:low>
<gml:high>{SIDE - 1} {SIDE - 1}</gml:high></gml:GridEnvelope></gml:limits></gml:RectifiedGrid>
</spatialDomain></domainSet>
<supportedCRSs><requestResponseCRSs>{UTM}</requestResponseCRSs><nativeCRSs>{UTM}</nativeCRSs></supportedCRSs>
<supportedFormats><formats>GeoTIFF</formats></supportedFormats></CoverageOffering></CoverageDescription>"""


class Coverage:
    """A WCS of national size, on which the usual mound field repeats."""

    def __init__(self):
        self.cells, self.before_each = [], lambda: None

    def __call__(self, request, _):
        query = {key.upper(): value for key, value in parse_qsl(urlsplit(request.path).query)}
        if query["REQUEST"] != "GetCoverage":
            text = CAPABILITIES if query["REQUEST"] == "GetCapabilities" else DESCRIPTION
            return 200, {"Content-Type": "text/xml"}, text.encode()
        cols, rows = int(query["WIDTH"]), int(query["HEIGHT"])
        self.cells.append(cols * rows)
        if status := self.before_each():
            return status, {"Content-Type": "image/tiff"}, b"Sorry"
        west, south, east, north = map(float, query["BBOX"].split(",")[:4])
        width, height = (east - west) / cols, (north - south) / rows
        down, across = np.indices((rows, cols)) + 0.5
        heights = ground((west - WEST + across * width) % 256, (NORTH - north + down * height) % 256).astype("f4")
        with rasterio.MemoryFile() as file:
            write_raster(file.name, heights, Affine(width, 0, west, 0, -height, north))
            return 200, {"Content-Type": "image/tiff"}, file.read()


@pytest.fixture
def coverage(project):
    server = Coverage()
    with serving(server) as address:
        server.layer = QgsRasterLayer(f"cache=AlwaysNetwork&crs={UTM}&identifier=dtm&url={address}/wcs", "DTM", "wcs")
        assert server.layer.isValid()
        project.addMapLayer(server.layer)
        server.cells.clear()
        yield server


def extent(side):
    return f"{WEST},{WEST + side},{NORTH - side},{NORTH} [{UTM}]"


def test_only_the_extent_or_the_area_of_a_coverage_is_fetched(coverage, tmp_path):
    run("invertdem", INPUT=coverage.layer, EXTENT=extent(1280), OUTPUT=tmp_path / "web.tif")
    run(
        "invertdem",
        INPUT=write_raster(tmp_path / "a.tif", np.tile(mound_field(), (5, 5))),
        OUTPUT=tmp_path / "file.tif",
    )
    assert np.allclose(read_raster(tmp_path / "web.tif"), read_raster(tmp_path / "file.tif"), rtol=0, atol=1e-3)
    assert 1280**2 <= sum(coverage.cells) < 1.05 * 1280**2
    coverage.cells.clear()
    area = write_vector(tmp_path / "area.gpkg", [box_at(30, 220, south=220, north=30)])
    found = run("detectfeatures", INPUT=coverage.layer, MASK=area, OUTPUT=tmp_path / "found.gpkg")
    assert found["DETECTION_COUNT"] == 4 and sum(coverage.cells) < 450**2


def test_a_whole_country_and_a_failing_server_are_refused(coverage, tmp_path):
    with pytest.raises(QgsProcessingException, match=r"280,000 by 280,000 cells.*EXTENT"):
        run("slope", INPUT=coverage.layer, OUTPUT=tmp_path / "a.tif")
    assert not coverage.cells
    coverage.before_each = lambda: 500 if len(coverage.cells) == 2 else None
    run("slope", INPUT=coverage.layer, EXTENT=extent(1280), OUTPUT=tmp_path / "a.tif")
    assert np.ptp(read_raster(tmp_path / "a.tif")[100::256, 100::256]) < 0.01
    for status in (500, 200):
        coverage.before_each = lambda status=status: status
        with pytest.raises(QgsProcessingException, match="cannot be downloaded"):
            run("slope", INPUT=coverage.layer, EXTENT=extent(status), OUTPUT=tmp_path / "a.tif")


def test_a_cancel_does_not_wait_for_the_server(coverage, tmp_path):
    is_over = threading.Event()
    coverage.before_each = lambda: is_over.wait(60) and 500 if coverage.cells[-1] > 10_000 else None
    task = Task("slope", INPUT=coverage.layer, EXTENT=extent(5000), OUTPUT=tmp_path / "a.tif")
    wait_until(lambda: max(coverage.cells, default=0) > 10_000)
    task.task.cancel()
    wait_until(lambda: task.outcome, 20)
    is_over.set()
    assert not task.outcome[0] and not (tmp_path / "a.tif").exists()


def test_the_land_mask_chain_runs_from_a_dem_polygons_and_two_dates(project, tmp_path):
    server = Catalogue(tmp_path / "files", side=1440, corner=(WEST - 560, NORTH + 300))
    for day in (1, 11, 21):
        server.add(f"2023-06-{day:02}", 0.04, noise=200, east=0.1)
    dem = write_raster(tmp_path / "dem.tif", mound_field())
    boxes = [box_at(west, west + 60, south=top + 60, north=top) for west in (-200, 400) for top in range(0, 600, 100)]
    cover = write_vector(tmp_path / "cover.gpkg", boxes, cover=["heath"] * 6 + ["town"] * 6)
    outputs = {name: tmp_path / f"{name}.gpkg" for name in ("finds", "rejects")} | {"mask": tmp_path / "mask.tif"}
    with serving(server) as address:
        dates = {"CATALOGUE": address, "FROM": QDate(2023, 6, 1), "TO": "2023-06-15"}
        run("Land mask chain", INPUT=dem, TRAINING=cover, FIELD="cover", SUITABLE="heath", **dates, **outputs)
    assert [len(read_vector(outputs[name], 0)[0]) for name in ("finds", "rejects")] == [3, 1]
    assert server.searches[0]["datetime"] == "2023-06-01T00:00:00Z/2023-06-15T23:59:59Z"


def test_the_search_and_the_files_go_through_the_proxy_of_qgis(project, tmp_path, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    server, manager = Catalogue(tmp_path / "files"), QgsNetworkAccessManager.instance()
    server.add("2023-06-01", 0.04)
    with serving(server) as proxy, serving(lambda *_: (403, {}, b"")) as walled_in:
        manager.setFallbackProxyAndExcludes(
            QNetworkProxy(QNetworkProxy.HttpProxy, "127.0.0.1", urlsplit(proxy).port), [], []
        )
        try:
            dates = {"CATALOGUE": walled_in, "FROM": "2023-06-01", "TO": "2023-06-01"}
            run("sentinelcomposite", EXTENT=extent(200), OUTPUT=tmp_path / "c.tif", **dates)
        finally:
            manager.setFallbackProxyAndExcludes(QNetworkProxy(), [], [])
    assert np.allclose(read_raster(tmp_path / "c.tif")[0], 0.04)
