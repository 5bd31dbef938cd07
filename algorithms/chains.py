"""The modeler chains, one per paper. `scripts/make_chains.py` writes their files."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from qgis.core import QgsProcessingModelAlgorithm

from ..common.language import tr
from .framework.groups import group_name
from .framework.resources import PLUGIN_FOLDER, manual_page

_FOLDER = PLUGIN_FOLDER / "resources" / "chains"
CHAINS = sorted(_FOLDER.glob("*.model3"))


class _Described(NamedTuple):
    name: str
    group: str
    summary: str


def chain_words() -> dict[str, _Described]:
    """By the name that a chain's file and its id hold."""
    return {
        "Site prediction chain": _Described(
            tr("All steps: archaeological potential"),
            "sites",
            tr("Makes a tested map of where sites are likely, from a DEM and known sites (Abou Diwan 2025)."),
        ),
        "Mound forest chain": _Described(
            tr("All steps: random forest for mounds"),
            "mounds",
            tr("Learns from the known mounds of a DEM and ranks all its candidates (Niculiță 2020)."),
        ),
        "Simulated features chain": _Described(
            tr("All steps: simulate, train and search"),
            "training",
            tr("Adds simulated objects to a DEM, trains Mask R-CNN on them, and searches the DEM (Peck et al. 2026)."),
        ),
        "Land mask chain": _Described(
            tr("All steps: search with a land mask"),
            "landcover",
            tr("Searches a DEM and rejects the detections on unsuitable ground (Berganzo-Besga et al. 2021)."),
        ),
    }


def chain_file(name: str) -> Path:
    """Where the chain of this name is kept."""
    return _FOLDER / f"{name.lower().replace(' ', '_')}.model3"


def _result_words() -> dict[str, str]:
    """By the name of a chain's result, from which QGIS makes the name that scripts use."""
    return {
        "Association": tr("Association report"),
        "Susceptibility": tr("Archaeological potential"),
        "Classes": tr("Classes of potential"),
        "Report": tr("Report"),
        "Model": tr("Model"),
        "Mounds": tr("Likely mounds"),
        "Mask": tr("Land mask"),
        "Finds": tr("Kept detections"),
        "Rejects": tr("Rejected detections"),
    }


def load_chain(path: Path) -> QgsProcessingModelAlgorithm:
    """A chain, in the user's language where that leaves its id and its parameters' names alone."""
    return _filled(QgsProcessingModelAlgorithm(), path)


class ToolboxChain(QgsProcessingModelAlgorithm):
    """A chain as the toolbox lists it: under a name that is not its id, beside its steps."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        _filled(self, path)

    def createInstance(self) -> ToolboxChain:
        return ToolboxChain(self._path)

    def displayName(self) -> str:
        return chain_words()[self.name()].name

    def groupId(self) -> str:
        return chain_words()[self.name()].group

    def group(self) -> str:
        return group_name(self.groupId())

    def helpUrl(self) -> str:
        return manual_page("chains")


def _filled(model: QgsProcessingModelAlgorithm, path: Path) -> QgsProcessingModelAlgorithm:
    """Each input takes its label, its list and its suggestion from the step's parameter that it was copied from."""
    model.fromFile(str(path))
    help_texts = {key: tr(text) for key, text in model.helpContent().items()}
    children = list(model.childAlgorithms().values())
    steps = [each.algorithm() for each in children if each.algorithm()]
    for name in model.parameterComponents():
        own, wanted = model.parameterDefinition(name), help_texts.get(name)
        candidates = filter(None, (step.parameterDefinition(name) for step in steps))
        if source := next((each for each in candidates if each.help() == wanted), None):
            own.setDescription(source.description())
            own.setMetadata(source.metadata())
            own.setGuiDefaultValueOverride(source.guiDefaultValueOverride())
    model.setHelpContent(help_texts)
    for definition in model.destinationParameterDefinitions():
        definition.setDescription(_result_words().get(definition.description(), definition.description()))
    for definition in model.parameterDefinitions():
        definition.setHelp(help_texts.get(definition.name(), ""))
    return model
