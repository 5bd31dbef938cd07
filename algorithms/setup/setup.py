"""Declares `setup`, the one algorithm that needs no engine."""

from __future__ import annotations

from typing import Any

from qgis.core import QgsProcessingOutputString

from ...common.errors import FieldwalkerError
from ...common.language import tr
from ...engine.computer import CORE_SIZE, CUDA_SIZE, TORCH_SIZE
from ...engine.installer import adopt, install, ready
from ...engine.requirements import installed_extras
from ..framework.algorithm import Algorithm
from ..framework.files import File, Folder
from ..framework.parameter import Parameter, Run
from ..framework.signatures import Argument, with_default
from ..framework.values import Flag


class Setup(Algorithm):
    """Builds or chooses the engine."""

    keywords = "install, packages, dependencies, PyTorch, environment, engine"

    def displayName(self) -> str:
        return tr("Set up Fieldwalker")

    def shortHelpString(self) -> str:
        return tr(
            "Downloads the packages that Fieldwalker needs, about {} MB, into a folder of its own. PyTorch adds about "
            "{} MB, or {} MB with an NVIDIA graphics card. QGIS's own Python is not changed. If it fails or you "
            "cancel, what was there before still works."
        ).format(CORE_SIZE.download, TORCH_SIZE.download, CUDA_SIZE.download)

    def parameters(self) -> list[Parameter]:
        return [
            Flag(
                "PYTORCH",
                tr("Also install PyTorch"),
                help=tr("Only for training detectors and for Mask R-CNN. Once installed, it stays."),
            ),
            Flag(
                "CLUSTER",
                tr("Also install Dask"),
                help=tr("Only for searching on several machines. Once installed, it stays."),
                advanced=True,
            ),
            Folder(
                "WHEELS", tr("Folder of packages (wheels)"), help=tr("To install without a network."), advanced=True
            ),
            File(
                "PYTHON",
                tr("Existing Python"),
                "All files (*)",
                help=tr("Use this Python, which already has the packages, and install nothing."),
                advanced=True,
            ),
        ]

    def signature(self) -> dict[str, Argument]:
        defaults = {"pytorch": False, "cluster": False, "wheels": None, "python": None}
        return {name: with_default(default) for name, default in defaults.items()}

    def initAlgorithm(self, configuration: Any = None) -> None:
        super().initAlgorithm(configuration)
        self.addOutput(QgsProcessingOutputString("OUTPUT", tr("The engine's Python")))

    def _execute(self, run: Run) -> dict[str, Any]:
        given = {each.name: each.value(run) for each in self.parameters() if run.is_set(each.name)}
        extras = {extra for name, extra in (("PYTORCH", "train"), ("CLUSTER", "cluster")) if given.get(name)}
        if "PYTHON" in given and ("WHEELS" in given or extras):
            raise FieldwalkerError(tr("Nothing can be installed into PYTHON. Leave the other settings empty."))
        if "PYTHON" in given:
            python = adopt(given["PYTHON"], run.feedback)
        else:
            python = install(extras | installed_extras(), given.get("WHEELS"), run.feedback)
        run.feedback.pushInfo(ready())
        return {"OUTPUT": python}
