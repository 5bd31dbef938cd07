"""The base of every algorithm: it resolves the declared parameters and runs one core function in the engine."""

from __future__ import annotations

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from qgis import utils
from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingOutputNumber,
    QgsProcessingUtils,
    QgsProject,
)
from qgis.PyQt.QtGui import QIcon

from ...common.errors import FieldwalkerError
from ...common.language import NAMING, label_of, naming_parameters, tr
from ...common.overwriting import protect_inputs, split_table
from ...common.ranges import check_range
from ...common.staging import refuse_if_open
from ...engine.pool import run_job
from ...engine.process import Job
from .groups import group_name
from .open_layers import OpenLayers
from .parameter import Parameter, Run, is_on_desktop
from .resources import manual_page, plugin_icon
from .signatures import Argument, signature_of
from .transformations import made_anew, operations_of
from .vector_outputs import forget_load


class Algorithm(QgsProcessingAlgorithm):
    """Its id is its class name in lower case, and its group is the package that it is declared in.

    A declaration sets `call`, a function under `fieldwalker.core`, and `keywords`, and implements
    `displayName`, `shortHelpString`, `parameters` and, if the function returns any, `numbers`.
    """

    call: str
    keywords: str

    def parameters(self) -> list[Parameter]:
        """Inputs first, then outputs."""
        raise NotImplementedError

    def numbers(self) -> dict[str, str]:
        """The name and label of each number in the function's result, where its key is in lower case."""
        return {}

    def signature(self) -> dict[str, Argument]:
        """The default, range and choices of each argument."""
        return signature_of(self.call)

    def everyday_words(self) -> list[str]:
        """What else leads the toolbox's search to it, in the user's language."""
        return []

    def fixed_arguments(self) -> dict[str, Any]:
        """Arguments that are no parameter."""
        return {}

    def name(self) -> str:
        return type(self).__name__.lower()

    def groupId(self) -> str:
        return type(self).__module__.split(".")[-2]

    def group(self) -> str:
        return group_name(self.groupId())

    def tags(self) -> list[str]:
        return ["archaeology", *self.keywords.split(", "), *self.everyday_words()]

    def helpUrl(self) -> str:
        return manual_page(f"tools/{self.name()}")

    def icon(self) -> QIcon:
        return plugin_icon()

    def createInstance(self) -> Algorithm:
        return type(self)()

    def validateInputCrs(self, values: dict[str, Any], context: QgsProcessingContext) -> bool:
        """Inputs may be in any CRS, so there is no need to open them all to compare."""
        return True

    def initAlgorithm(self, configuration: Any = None) -> None:
        signature = self.signature()
        for parameter in self.parameters():
            for definition in parameter.definitions(signature[parameter.argument]):
                self.addParameter(definition)
        for name, label in self.numbers().items():
            self.addOutput(QgsProcessingOutputNumber(name, label))

    def checkParameterValues(self, values: dict[str, Any], context: QgsProcessingContext) -> tuple[bool, str]:
        """QGIS would say only that a number is incorrect, and not what would be right."""
        signature = self.signature()
        try:
            for parameter in self.parameters():
                limits, value = signature[parameter.argument].limits, values.get(parameter.name)
                with suppress(TypeError, ValueError):  # It is empty, or an expression.
                    if limits:
                        check_range(parameter.name, float(value), *limits)  # type: ignore[arg-type]
        except FieldwalkerError as error:
            return False, str(error)
        is_valid, message = super().checkParameterValues(values, context)
        return is_valid, message

    def prepareAlgorithm(
        self, values: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback | None
    ) -> bool:
        project = context.project() or QgsProject.instance()
        destinations = filter(None, [each.written(values.get(each.name), context) for each in self.parameters()])
        self._map_crs, self._refusal = project.crs(), ""
        self._temporary_systems: dict[str, str] = {}
        try:
            self._open_layers = OpenLayers(project, destinations, feedback or QgsProcessingFeedback())
        except FieldwalkerError as error:
            # QGIS would hide an error raised here behind one of its own.
            self._refusal = str(error)
        return True

    def postProcessAlgorithm(
        self, context: QgsProcessingContext, feedback: QgsProcessingFeedback | None
    ) -> dict[str, Any]:
        self._open_layers.reload(context)
        # This is the main thread. The CRS that these layers have would not outlive the thread of the run.
        for identifier, definition in self._temporary_systems.items():
            if layer := context.getMapLayer(identifier):
                layer.setCrs(made_anew(definition))
        return {}

    def processAlgorithm(
        self, values: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback | None
    ) -> dict[str, Any]:
        if self._refusal:
            raise QgsProcessingException(self._refusal)
        to_load = set(context.layersToLoadOnCompletion())
        scratch = Path(tempfile.mkdtemp(dir=QgsProcessingUtils.tempFolder(context)))
        try:
            feedback = feedback or QgsProcessingFeedback()
            run = Run(self, values, context, feedback, scratch, self._map_crs, self._temporary_systems)
            with naming_parameters(self._labels()):
                return self._execute(run)
        except FieldwalkerError as error:
            message = str(error)
        finally:
            self._open_layers.release()
            shutil.rmtree(scratch, ignore_errors=True)
        # QGIS would bury the message under one about each result that it cannot load.
        for address in set(context.layersToLoadOnCompletion()) - to_load:
            forget_load(context, address)
        # Raised outside the handler, or QGIS would show a Python traceback before the message.
        raise QgsProcessingException(message)

    def _labels(self) -> dict[str, str]:
        """What messages call the parameters, if not by their names.

        Dialogs and the panel run in the desktop's background, while a script in the console runs on its main thread.
        """
        is_clicked = utils.iface is not None and not is_on_desktop()
        return {each.name(): each.description() for each in self.parameterDefinitions()} if is_clicked else {}

    def _execute(self, run: Run) -> dict[str, Any]:
        signature, arguments = self.signature(), self.fixed_arguments()
        for parameter in self.parameters():
            if run.is_set(parameter.name):
                arguments[parameter.argument] = parameter.value(run)
            elif parameter.required or not signature[parameter.argument].has_default:
                raise FieldwalkerError(tr("{} is not set. Give it a value.").format(label_of(parameter.name)))
        protect_inputs(run.inputs, run.outputs)
        files = [split_table(each)[0] for each in run.outputs]
        for path in files:
            refuse_if_open(path)
        job = Job(self.call, arguments, files, *operations_of(run), labels=NAMING.get().labels)
        run.result.update(run_job(job, run.feedback))
        numbers = {name: run.result[name.lower()] for name in self.numbers()}
        return self.results(run, {**{name: deliver() for name, deliver in run.deliveries.items()}, **numbers})

    def results(self, run: Run, usual: dict[str, Any]) -> dict[str, Any]:
        """What the algorithm returns, given its outputs and numbers."""
        return usual
