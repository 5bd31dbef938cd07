import inspect

import processing
import pytest
from qgis.core import (
    QgsApplication,
    QgsProject,
)

import fieldwalker as fw
from fieldwalker.algorithms.provider import ALGORITHMS
from fieldwalker.core import core_function

from examples import DOCS
from tasks import chain

pytestmark = pytest.mark.usefixtures("project")


@pytest.mark.parametrize("declaration", [each for each in ALGORITHMS if hasattr(each, "call")])
def test_a_declaration_matches_its_core_function(declaration):
    algorithm = QgsApplication.processingRegistry().algorithmById(f"fieldwalker:{declaration().name()}")
    arguments = {}
    for call in (declaration.call, *declaration().fixed_arguments().values()):
        arguments |= inspect.signature(core_function(call)).parameters
    assert {parameter.argument for parameter in declaration().parameters()} == set(arguments) - {
        "visualisation",
        "patch",
        "settings",
    }
    for parameter in declaration().parameters():
        default = arguments[parameter.argument].default
        if default not in (None, inspect.Parameter.empty):
            shown = algorithm.parameterDefinition(parameter.name).defaultValue()
            if isinstance(default, tuple):
                default = ", ".join(map(str, default)) if isinstance(shown, str) else list(default)
            assert shown == default
    assert all(definition.help() for definition in algorithm.parameterDefinitions())
    assert algorithm.shortHelpString() and algorithm.group() and not algorithm.icon().isNull()


def test_the_function_of_every_algorithm_is_public_and_the_table_of_algorithms_names_it():
    flat_names = {path: f"fw.{name}" for name, path in fw.FUNCTIONS.items()}
    rows = (DOCS / "scripting.md").read_text("utf-8").splitlines()
    for declaration in (each for each in ALGORITHMS if hasattr(each, "call")):
        if hasattr(declaration, "visualisation"):
            function = core_function(declaration.visualisation)
            assert getattr(fw.relief, function.__name__).__wrapped__ is function
        else:
            (row,) = (row for row in rows if row.startswith(f"| `{declaration().name()}` |"))
            assert row.endswith(f"| `{flat_names[declaration.call]}` |")


def test_a_saved_modeler_chain_with_temporary_outputs_and_a_filter(tmp_path):
    steps = {
        "land": ("samplelandscape", {"SIZE": 600, "COUNT": 15}),
        "find": ("moundcandidates", {"INPUT": ("land", "OUTPUT")}),
        "filter": ("native:extractbyexpression", {"INPUT": ("find", "OUTPUT"), "EXPRESSION": "height > 0.1"}),
        "train": ("trainmoundforest", {"CANDIDATES": ("filter", "OUTPUT"), "LABELS": ("land", "LABELS"), "TREES": 30}),
        "rank": ("classifymounds", {"CANDIDATES": ("filter", "OUTPUT"), "MODEL": ("train", "OUTPUT")}),
        "score": (
            "scoredetections",
            {"DETECTIONS": ("rank", "OUTPUT"), "LABELS": ("land", "LABELS"), "AREA": ("land", "OUTPUT")},
        ),
    }
    assert chain(tmp_path, steps, "rank")["score"]["RECALL"] > 0.8
    (layer,) = QgsProject.instance().mapLayers().values()
    assert layer.renderer().classAttribute() == 'coalesce("score", -1)'


def test_every_style_loads(survey):
    temporary = "TEMPORARY_OUTPUT"
    dem, labels = str(survey.dem), str(survey.labels)
    for algorithm, values in {
        "samplelandscape": {"SIZE": 300, "COUNT": 2, "LABELS": temporary},
        "moundcandidates": {"INPUT": dem, "PEAKS": temporary},
        "scoredetections": {"DETECTIONS": labels, "LABELS": labels},
    }.items():
        processing.runAndLoadResults(f"fieldwalker:{algorithm}", values | {"OUTPUT": temporary})
    renderers = {layer.name(): layer.renderer() for layer in QgsProject.instance().mapLayers().values()}
    assert renderers["Sample DEM"].type() == "hillshade"
    assert (
        renderers["Sample sites"].symbol().color().alpha()
        == renderers["Mound candidates"].symbol().color().alpha()
        == 0
    )
    assert renderers["Peaks"].symbol().color().name() == "#3c3c3c"
    assert [each.value() for each in renderers["Hits, misses and false alarms"].categories()] == [
        "hit",
        "miss",
        "false alarm",
    ]


@pytest.mark.parametrize(
    ("algorithm", "values", "stretch", "bands"),
    [
        ("hillshade", {}, (0, 1), [1]),
        ("hillshade", {"DIRECTIONS": 16}, (0, 1), [15, 2, 5]),
        ("slope", {"EIGHT_BIT": True}, (254, 0), [1]),
        ("slrm", {"RADIUS": 12}, (-2, 2), [1]),
        ("msrm", {}, (-0.5, 0.5), [1]),
        ("skyviewfactor", {"ANISOTROPY": "low"}, (0.7, 0.9), [1]),
        ("openness", {"SIGN": "negative"}, (95, 60), [1]),
        ("localdominance", {}, (0.5, 1.8), [1]),
        ("mstp", {}, (0, 1), [1, 2, 3]),
        ("vat", {"TERRAIN": "combined"}, (0, 1), [1]),
    ],
)
def test_relief_loads_over_its_dem_with_the_usual_stretch(algorithm, values, stretch, bands, survey):
    values = values | {"INPUT": str(survey.dem), "OUTPUT": "TEMPORARY_OUTPUT"}
    processing.runAndLoadResults(f"fieldwalker:{algorithm}", values)
    (layer,) = QgsProject.instance().mapLayers().values()
    renderer = layer.renderer()
    contrast = renderer.contrastEnhancement() if len(bands) == 1 else renderer.blueContrastEnhancement()
    shown = (contrast.minimumValue(), contrast.maximumValue())
    is_inverted = len(bands) == 1 and renderer.gradient() == renderer.Gradient.WhiteToBlack
    assert (shown[::-1] if is_inverted else shown, renderer.usesBands()) == (stretch, bands)
    assert (layer.width(), layer.extent().xMinimum(), layer.crs().authid()) == (700, 500_000, "EPSG:32627")
