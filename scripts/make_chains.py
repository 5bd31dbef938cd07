"""Write the modeler chains. An input or a result takes its definition from the step that first uses it."""

import tempfile
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from qgis.core import (
    QgsApplication,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelOutput,
    QgsProcessingModelParameter,
)
from qgis.core import QgsProcessingModelChildParameterSource as Source
from qgis.PyQt.QtCore import QPointF

from fieldwalker.algorithms.chains import chain_file, chain_words
from fieldwalker.test.harness import running_qgis


class Step(NamedTuple):
    """A value is "$NAME" of an input, a step's name and output, or else fixed. `results` name the chain's outputs.

    A list holds inputs that other steps define.
    """

    algorithm: str
    values: dict[str, Any]
    results: dict[str, str] = {}  # noqa: RUF012


# What the steps' logs and errors may tell a user to set.
_DEM = ("INPUT", "HEIGHT_UNIT", "CHECK_DEM", "EXTENT")


def _inputs(*names: str) -> dict[str, str]:
    return {name: f"${name}" for name in names}


CHAINS = {
    "Site prediction chain": {
        "factors": Step("sitefactors", _inputs(*_DEM, "MASK", "STREAMS", "MIN_AREA")),
        "test": Step(
            "testassociation",
            {"FACTORS": ("factors", "OUTPUT"), **_inputs("SITES", "SHOW_COORDINATES")},
            {"REPORT": "Association"},
        ),
        "map": Step(
            "susceptibility",
            {
                "FACTORS": ("factors", "OUTPUT"),
                **_inputs("SITES", "SURVEYED", "METHOD", "CLUSTERING", "BLOCK_SIZE", "SHOW_COORDINATES"),
            },
            {"OUTPUT": "Susceptibility", "CLASSES": "Classes", "REPORT": "Report"},
        ),
    },
    "Mound forest chain": {
        "find": Step("moundcandidates", _inputs(*_DEM, "MIN_DIAMETER", "MAX_DIAMETER", "EXCLUDE", "CELL_SIZE")),
        "train": Step(
            "trainmoundforest",
            {"CANDIDATES": ("find", "OUTPUT"), **_inputs("LABELS", *_DEM, "SHOW_COORDINATES")},
            {"OUTPUT": "Model", "REPORT": "Report"},
        ),
        "rank": Step(
            "classifymounds", {"CANDIDATES": ("find", "OUTPUT"), "MODEL": ("train", "OUTPUT")}, {"OUTPUT": "Mounds"}
        ),
    },
    "Simulated features chain": {
        "plant": Step(
            "simulatefeatures",
            {
                **_inputs(*_DEM, "KIND", "COUNT", "MAX_SLOPE", "MIN_DIAMETER", "DRAINAGE"),
                "LOOK_ALIKES": "$COUNT",
                "LOOK_ALIKE_KIND": "mixed",
            },
        ),
        "cut": Step(
            "maketrainingtiles",
            {
                "CHECK_DEM": "$CHECK_DEM",
                "INPUT": ("plant", "OUTPUT"),
                "LABELS": ("plant", "LABELS"),
                "TILE_SIZE": 128,
            },
        ),
        "train": Step(
            "traindetector",
            {
                "TILES": ("cut", "OUTPUT"),
                "BACKBONE": "resnet18",
                **_inputs("EPOCHS", "PRETRAINED", "BACKBONE_FILE", "LEARNING_RATE", "DEVICE", "SHOW_COORDINATES"),
            },
            {"OUTPUT": "Model", "REPORT": "Report"},
        ),
        "find": Step("detectfeatures", {**_inputs(*_DEM, "DEVICE"), "MODEL": ("train", "OUTPUT")}),
        "filter": Step(
            "filterdetections",
            {**_inputs(*_DEM, "DRAINAGE"), "DETECTIONS": ("find", "OUTPUT")},
            {"OUTPUT": "Finds", "REJECTED": "Rejects"},
        ),
    },
    "Land mask chain": {
        "combine": Step(
            "sentinelcomposite",
            {
                **_inputs("CATALOGUE", "FROM", "TO", "SCENES", "CLOUD_MASKS", "OFFSET", "EXTENT"),
                "COVER": ["$INPUT", "$TRAINING"],
            },
        ),
        "mask": Step(
            "landmask",
            {"INPUT": ("combine", "OUTPUT"), **_inputs("TRAINING", "FIELD", "SUITABLE", "SHOW_COORDINATES")},
            {"OUTPUT": "Mask", "REPORT": "Report"},
        ),
        "find": Step("detectfeatures", _inputs(*_DEM, "MODEL")),
        "filter": Step(
            "filterdetections",
            {
                **_inputs(*_DEM),
                "DETECTIONS": ("find", "OUTPUT"),
                "MASK": ("mask", "OUTPUT"),
                "MIN_AREA": 0,
                "DRAINAGE_DISTANCE": 0,
            },
            {"OUTPUT": "Finds", "REJECTED": "Rejects"},
        ),
    },
}


def build_chain(name: str, steps: dict[str, Step]) -> QgsProcessingModelAlgorithm:
    """Inputs lie in a column on the left, steps in the middle and results on the right."""
    model, help_texts = QgsProcessingModelAlgorithm(name, "Chains", "chains"), {"ALG_DESC": chain_words()[name].summary}
    for row, (step_id, step) in enumerate(steps.items()):
        algorithm_id = step.algorithm if ":" in step.algorithm else f"fieldwalker:{step.algorithm}"
        algorithm = QgsApplication.processingRegistry().algorithmById(algorithm_id)
        child = QgsProcessingModelChildAlgorithm(algorithm_id)
        child.setChildId(step_id)
        child.setDescription(algorithm.displayName())
        child.setPosition(QPointF(520, 80 + 130 * row))
        for key, value in step.values.items():
            if isinstance(value, list):
                child.addParameterSources(key, [Source.fromModelParameter(each[1:]) for each in value])
                continue
            source = Source.fromChildOutput(*value) if isinstance(value, tuple) else Source.fromStaticValue(value)
            if str(value).startswith("$"):
                source = Source.fromModelParameter(value[1:])
                if not model.parameterDefinition(value[1:]):
                    definition, place = algorithm.parameterDefinition(key).clone(), QgsProcessingModelParameter(key)
                    # The widgets come from the steps when the chain is loaded.
                    definition.setMetadata({})
                    place.setPosition(QPointF(150, 50 + 80 * len(model.parameterComponents())))
                    model.addModelParameter(definition, place)
                    help_texts[key] = definition.help()
            child.addParameterSources(key, [source])
        outputs = {}
        for index, (key, label) in enumerate(step.results.items()):
            output = outputs[label] = QgsProcessingModelOutput(label, label)
            output.setChildId(step_id)
            output.setChildOutputName(key)
            output.setPosition(QPointF(860, 80 + 130 * row + 45 * index))
            help_texts[label.lower()] = algorithm.parameterDefinition(key).help()
        child.setModelOutputs(outputs)
        model.addChildAlgorithm(child)
    model.setParameterOrder(list(help_texts)[1:])
    model.setHelpContent(help_texts)
    model.updateDestinationParameters()
    return model


def _as_text(model: QgsProcessingModelAlgorithm) -> str:
    """The XML that QGIS saves, with the attributes sorted. Qt writes them in another order on every run."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "chain.model3")
        model.toFile(str(path))
        root = ElementTree.parse(path).getroot()
    for element in root.iter():
        element.attrib = dict(sorted(element.attrib.items()))
    return f"<!DOCTYPE model>\n{ElementTree.tostring(root, encoding='unicode')}\n"


def chain_files() -> dict[Path, str]:
    """The path and the text of each chain. QGIS must be running, with the plugin."""
    return {chain_file(name): _as_text(build_chain(name, chain)) for name, chain in CHAINS.items()}


def main() -> None:
    """Write resources/chains."""
    with running_qgis():
        for path, text in chain_files().items():
            path.write_text(text, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
