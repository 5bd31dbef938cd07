import re

import numpy as np
import pytest
import rasterio
from affine import Affine
from babel.messages.pofile import read_po
from qgis.core import QgsApplication, QgsProcessingException, QgsVectorLayer

from fieldwalker.algorithms.chains import CHAINS, load_chain
from fieldwalker.algorithms.framework.styling import load_style
from fieldwalker.algorithms.provider import ALGORITHMS
from fieldwalker.algorithms.relief.hillshade import Hillshade
from fieldwalker.algorithms.relief.slope import Slope
from fieldwalker.common import language
from fieldwalker.core.simulation.landscape import sample_landscape
from fieldwalker.core.simulation.simulate import simulate_features
from fieldwalker.engine import pool
from fieldwalker.scripts import make_chains, make_reference, translate

from harness import run
from helpers import mound_field, read_raster, write_raster

pytestmark = pytest.mark.usefixtures("project")


def run_chain(name, **values):
    """As the toolbox would, with every result as a temporary one."""
    chain = QgsApplication.processingRegistry().algorithmById(f"fieldwalker:{name} chain")
    results = {each.name(): "TEMPORARY_OUTPUT" for each in chain.destinationParameterDefinitions()}
    return run(f"{name} chain", **values, **results)


def test_the_site_prediction_chain_takes_a_mask_and_leaves_out_the_sea_without_one(real_data):
    folder = real_data("danish-wohld-sites")
    values = {"INPUT": folder / "dem_50m.tif", "SITES": folder / "tumuli.gpkg"}
    plain = run_chain("Site prediction", **values)
    assert plain["CHILD_RESULTS"]["map"]["AUC"] > 0.55 and plain["susceptibility"].endswith(".tif")
    masked = run_chain("Site prediction", **values, MASK=values["INPUT"])
    assert plain["CHILD_RESULTS"]["map"]["AUC"] == pytest.approx(masked["CHILD_RESULTS"]["map"]["AUC"], abs=0.005)
    west = run_chain("Site prediction", **values, MASK=write_half(folder))
    is_mapped = np.isfinite(read_raster(west["susceptibility"])[0])
    assert is_mapped[:, :283].any() and not is_mapped[:, 283:].any()


def write_half(folder):
    with rasterio.open(folder / "dem_50m.tif") as dataset:
        west = np.tile(np.arange(dataset.width) < 283, (dataset.height, 1)).astype("u1")
        return write_raster(folder / "west.tif", west, dataset.transform, dataset.crs)


def test_a_chain_passes_on_the_unit_that_an_error_asks_for(survey, tmp_path):
    with rasterio.open(survey.dem) as dataset:
        dem = write_raster(tmp_path / "dem.tif", dataset.read(1) * 100, dataset.transform, dataset.crs)
    with pytest.raises(QgsProcessingException, match="HEIGHT_UNIT"):
        run_chain("Mound forest", INPUT=dem, LABELS=survey.labels)
    results = run_chain("Mound forest", INPUT=dem, LABELS=survey.labels, HEIGHT_UNIT="centimetres")
    assert results["mounds"].featureCount() > 18


def test_the_mound_forest_chain(survey):
    assert run_chain("Mound forest", INPUT=survey.dem, LABELS=survey.labels)["mounds"].featureCount() > 18


@pytest.mark.training
@pytest.mark.slow
def test_the_simulated_features_chain(kilns, tmp_path):
    """The chain knows nothing of the DEM's own four rings, nor of the 15 in the other landscape.

    It needs enough ground: on little, the test tiles hold a handful of objects, and unlabelled rings confuse training.
    """
    sample_landscape(tmp_path / "bare.tif", size=900, count=0, seed=4)
    simulate_features(tmp_path / "bare.tif", tmp_path / "dem.tif", tmp_path / "own.gpkg", count=4, seed=4)
    results = run_chain("Simulated features", INPUT=tmp_path / "dem.tif", COUNT=90, EPOCHS=3, PRETRAINED=False)
    steps, kept = results["CHILD_RESULTS"], results["finds"].featureCount()
    assert kept >= 3 and steps["find"]["DETECTION_COUNT"] == kept + results["rejects"].featureCount()
    assert steps["train"]["RECALL"] > 0.75
    assert run("scoredetections", DETECTIONS=results["finds"], LABELS=tmp_path / "own.gpkg")["HITS"] >= 3
    elsewhere = run("detectfeatures", INPUT=kilns.other_dem, MODEL=results["model"], OUTPUT="TEMPORARY_OUTPUT")
    assert run("scoredetections", DETECTIONS=elsewhere["OUTPUT"], LABELS=kilns.other_labels)["AP"] > 0.85


def test_the_land_mask_chain(real_data, tmp_path):
    folder = real_data("sentinel2-slovenia")
    dem = write_raster(tmp_path / "dem.tif", np.tile(mound_field(), (3, 3)), Affine(1, 0, 465_200, 0, -1, 5_080_250))
    training = {"TRAINING": folder / "lulc.gpkg", "FIELD": "LULC_ID", "SUITABLE": "1,2,3,4"}
    results = run_chain("Land mask", INPUT=dem, SCENES=[str(folder)], **training)
    assert results["finds"].featureCount() > 25 and results["rejects"].featureCount() > 0


def test_the_chains_are_up_to_date():
    """Their whole text is compared: steps, wiring, fixed values, parameters and help."""
    built = make_chains.chain_files()
    assert sorted(path.name for path in built) == [path.name for path in CHAINS], "run make docs"
    assert [path.name for path, text in built.items() if path.read_text("utf-8") != text] == [], "run make docs"


@pytest.mark.parametrize("path", CHAINS, ids=lambda path: path.stem)
def test_a_chain_is_valid_and_explains_its_inputs(path):
    chain = load_chain(path)
    assert chain.childAlgorithms() and chain.validate()[0]
    assert all(each.help() for each in chain.parameterDefinitions() if not each.isDestination())


def test_the_reference_is_up_to_date():
    pages = make_reference.files()
    assert [path.name for path, text in pages.items() if path.read_text("utf-8") != text] == [], "run make docs"
    assert set(next(iter(pages)).parent.iterdir()) <= set(pages)


@pytest.mark.parametrize("declaration", ALGORITHMS)
def test_every_algorithm_has_tags_and_a_short_main_page(declaration):
    algorithm = QgsApplication.processingRegistry().algorithmById(f"fieldwalker:{declaration().name()}")
    main = [
        each
        for each in algorithm.parameterDefinitions()
        if not (each.flags() & each.Flag.FlagAdvanced or each.isDestination())
    ]
    assert len(algorithm.tags()) > 2 and len(main) <= 10


@pytest.mark.parametrize("code", ["es", "fr", "de"])
def test_a_language_is_complete_compiled_and_keeps_its_placeholders_and_parameters(code, monkeypatch):
    monkeypatch.setenv(language.LANGUAGE_VARIABLE, code)
    with (language.FOLDER / code / "LC_MESSAGES" / "fieldwalker.po").open("rb") as file:
        catalogue = read_po(file)
    assert "Model-translated" in catalogue.header_comment
    names = {each.name for declaration in ALGORITHMS for each in declaration().parameters()} - {"CRS"}
    for text in (message.id for message in translate.source_texts() if message.id):
        assert text in catalogue, "run make translations"
        given, own = (text[1], language.trn(*text, 2)) if isinstance(text, tuple) else (text, language.tr(text))
        stored = catalogue[text].string[1] if isinstance(text, tuple) else catalogue[text].string
        # A comma between thousands would read as a decimal sign.
        assert stored and own == stored.replace(":,", ":"), text
        assert re.findall(r"\{.*?\}", stored) == re.findall(r"\{.*?\}", given)
        assert names.intersection(re.findall(r"\w+", own)) == names.intersection(re.findall(r"\w+", given)), text


def test_legends_and_lists_come_in_spanish_while_stored_words_stay(monkeypatch):
    monkeypatch.setenv(language.LANGUAGE_VARIABLE, "es")
    layer = QgsVectorLayer("Polygon?field=class:string&field=verdict:string&field=site_type:string", "", "memory")
    load_style(layer, "survey")
    rules = {each.label(): each.filterExpression() for each in layer.renderer().rootRule().descendants()}
    assert rules["Túmulo"].endswith("= 'mound'") and "Mound" not in rules
    slope = Slope().create()
    unit = slope.parameterDefinition("UNIT")
    assert unit.options()[0] == "degrees" and unit.metadata()["widget_wrapper"]["labels"][0] == "Grados"
    chain = load_chain(next(each for each in CHAINS if "mound" in each.name))
    assert chain.name() == "Mound forest chain" and "iámetro" in chain.parameterDefinition("MIN_DIAMETER").description()


def test_dialogs_errors_and_reports_come_in_spanish(survey, tmp_path, monkeypatch):
    monkeypatch.setenv(language.LANGUAGE_VARIABLE, "es_MX")
    pool.stop_engines()
    try:
        assert Hillshade().displayName() == "Sombreado"
        with pytest.raises(QgsProcessingException, match=r"THRESHOLD es 7\. Dé un valor de 0 a 1"):
            run("detectfeatures", INPUT=survey.dem, THRESHOLD=7, OUTPUT="TEMPORARY_OUTPUT")
        values = {"CANDIDATES": survey.candidates, "LABELS": survey.labels, "TREES": 20, "OUTPUT": "TEMPORARY_OUTPUT"}
        run("trainmoundforest", REPORT=tmp_path / "informe.html", **values)
    finally:
        pool.stop_engines()
    page = re.sub(r"<style>.*</style>|<[^>]*>", " ", (tmp_path / "informe.html").read_text("utf-8"), flags=re.S)
    assert "yacimientos conocidos" in page and "Ajustes" in page and not re.search(r"\b(the|of|is|with)\b", page)
