import numpy as np
import processing
import pytest
import shapely
from affine import Affine
from qgis.core import QgsProject, QgsRasterLayer

from fieldwalker.core.simulation.noise import fractal_noise

from harness import run
from helpers import write_raster, write_vector

pytestmark = pytest.mark.usefixtures("project")

TEMPORARY, ARC_SECOND = "TEMPORARY_OUTPUT", 1 / 3600


@pytest.fixture(scope="module")
def valley(tmp_path_factory):
    """A DEM in degrees and whole metres, as AW3D30 comes, with sites on low ground and a map of soils."""
    folder, rng = tmp_path_factory.mktemp("valley"), np.random.default_rng(1)
    heights = (800 + 120 * fractal_noise(rng, (250, 280), 70, 4, 0.4)).astype("i2")
    dem = write_raster(folder / "dem.tif", heights, Affine(ARC_SECOND, 0, 35.5, 0, -ARC_SECOND, 33.65), "EPSG:4326")
    rows, cols = rng.permutation(np.argwhere(heights < np.quantile(heights, 0.3)))[:67].T + 0.5
    sites = write_vector(
        folder / "sites.gpkg", shapely.points(35.5 + cols * ARC_SECOND, 33.65 - rows * ARC_SECOND), "EPSG:4326"
    )
    halves = [shapely.box(35.4, 33, 35.54, 34), shapely.box(35.54, 33, 35.7, 34)]
    return (
        str(dem),
        str(sites),
        str(write_vector(folder / "soils.gpkg", halves, "EPSG:4326", soil=["Rendzina", "Terra rossa"])),
    )


def loaded(algorithm, **values):
    QgsProject.instance().clear()
    result = processing.runAndLoadResults(f"fieldwalker:{algorithm}", {"OUTPUT": TEMPORARY, **values})
    return result, {layer.name(): layer for layer in QgsProject.instance().mapLayers().values()}


def legend(layer):
    return [each.label for each in layer.renderer().classes()]


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_from_a_dem_in_degrees_to_a_classed_map(preset, valley):
    dem, sites, soils = valley
    factors = run("sitefactors", INPUT=dem, PRESET=preset, OUTPUT=TEMPORARY)["OUTPUT"]
    soil, layers = loaded("rasterizefactor", INPUT=soils, FIELD="soil", GRID=dem)
    assert legend(layers["Classified factor"]) == ["Rendzina", "Terra rossa"]
    assert legend(QgsRasterLayer(soil["OUTPUT"])) == ["Rendzina", "Terra rossa"]
    study = {"FACTORS": [factors, soil["OUTPUT"]], "SITES": sites, "PRESET": preset, "REPORT": TEMPORARY}

    result, layers = loaded("susceptibility", **study, CLASSES=TEMPORARY, RATIOS=TEMPORARY, WEIGHTS=TEMPORARY)
    assert 0.5 < result["AUC_LOW"] < result["AUC"] > 0.7 and result["GAIN"] > 0.3
    assert legend(layers["Classes of potential"]) == ["Very low", "Low", "Moderate", "High", "Very high"]
    assert (
        layers["Archaeological potential"].width() == 280
        and layers["Archaeological potential"].renderer().type() == "singlebandpseudocolor"
    )
    assert {"Terra rossa", "Ridge", "North-east"} <= {row["class"] for row in layers["Class ratios"].getFeatures()}
    with open(result["REPORT"], encoding="utf-8") as report:
        assert f"AUC {result['AUC']:.2f}" in (page := report.read()) and "Terra rossa" in page

    tests = {row["factor"]: row for row in run("testassociation", **study, OUTPUT=TEMPORARY)["OUTPUT"].getFeatures()}
    assert [tests[name]["test"] for name in ("Elevation", "Aspect", "soil")] == [
        "Kolmogorov-Smirnov",
        "Kuiper",
        "Permutation chi-square",
    ]
    assert tests["Elevation"]["p"] < 0.001


def test_the_terrain_algorithms_load_styled(valley):
    dem, sites, _ = valley
    _, layers = loaded("extractstreams", INPUT=dem, RASTER=TEMPORARY, ACCUMULATION=TEMPORARY)
    assert (
        legend(layers["Stream cells"]) == ["Dry", "Stream"]
        and layers["Streams"].renderer().symbol().color().name() == "#0072b2"
    )
    assert loaded("walkingtime", INPUT=dem, TARGETS=sites)[1]["Walking time"].renderer().classificationMax() > 0.1
    assert legend(loaded("slopeposition", INPUT=dem)[1]["Slope position"])[::5] == ["Valley", "Ridge"]
    assert legend(loaded("classifyfactor", INPUT=dem, BREAKS=[700, 900.5])[1]["Classified factor"]) == [
        "up to 700",
        "over 700 to 900.5",
        "over 900.5",
    ]
