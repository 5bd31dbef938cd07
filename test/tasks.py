"""Running algorithms as the toolbox and the modeler do."""

import time

import processing
from qgis.core import (
    QgsApplication,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelOutput,
)
from qgis.core import QgsProcessingModelChildParameterSource as Source
from qgis.PyQt.QtCore import QCoreApplication

from harness import plain


def wait_until(condition, seconds=120):
    """Turn the event loop until the condition holds, and return how long that took."""
    start = time.monotonic()
    while not condition():
        assert time.monotonic() - start < seconds
        QCoreApplication.processEvents()
        time.sleep(0.005)
    return time.monotonic() - start


class Task:
    """A run in the background, as the toolbox dialog starts it."""

    def __init__(self, name, **values):
        self.context, self.feedback, self.outcome = QgsProcessingContext(), QgsProcessingFeedback(), None
        algorithm = QgsApplication.processingRegistry().algorithmById(f"fieldwalker:{name}")
        self.task = QgsProcessingAlgRunnerTask(algorithm, plain(values), self.context, self.feedback)
        self.task.executed.connect(lambda ok, results: setattr(self, "outcome", (ok, results)))
        QgsApplication.taskManager().addTask(self.task)


def chain(folder, steps, loaded):
    """Save, open and run a model, load one step, and return each step's results. A tuple is a step's output."""
    model = QgsProcessingModelAlgorithm("chain", "tests")
    for name, (algorithm, values) in steps.items():
        child = QgsProcessingModelChildAlgorithm(algorithm if ":" in algorithm else f"fieldwalker:{algorithm}")
        child.setChildId(name)
        for key, value in values.items():
            source = Source.fromChildOutput(*value) if isinstance(value, tuple) else Source.fromStaticValue(value)
            child.addParameterSources(key, [source])
        if name == loaded:
            output = QgsProcessingModelOutput("Result")
            output.setChildId(name)
            output.setChildOutputName("OUTPUT")
            child.setModelOutputs({"Result": output})
        model.addChildAlgorithm(child)
    model.updateDestinationParameters()
    assert model.toFile(str(folder / "chain.model3"))
    saved = QgsProcessingModelAlgorithm()
    assert saved.fromFile(str(folder / "chain.model3")) and saved.validate()[0]
    (destination,) = saved.destinationParameterDefinitions()
    return processing.runAndLoadResults(saved, {destination.name(): "TEMPORARY_OUTPUT"})["CHILD_RESULTS"]
