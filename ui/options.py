"""Fieldwalker's page in QGIS's options."""

from __future__ import annotations

import configparser
import platform
import re
from typing import Any

from qgis.core import Qgis, QgsApplication, QgsProcessingFeedback, QgsSettings, QgsTask
from qgis.gui import QgsFileWidget, QgsOptionsPageWidget, QgsOptionsWidgetFactory
from qgis.PyQt import sip
from qgis.PyQt.QtWidgets import (
    QApplication,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QPlainTextEdit,
    QPushButton,
    QSpinBox,
    QWidget,
)

from ..algorithms.framework.resources import PLUGIN_FOLDER, plugin_icon
from ..common.errors import FieldwalkerError
from ..common.language import tr
from ..engine.interpreter import SETTING_KEY, THREADS_KEY, find_interpreter
from ..engine.pool import run_job, stop_idle_engines
from ..engine.process import Job
from .set_up import SetUp


def diagnosis() -> str:
    """Versions, threads and device, for a bug report. It holds no path, since paths tell names and places."""
    metadata = configparser.ConfigParser()
    metadata.read(PLUGIN_FOLDER / "metadata.txt", encoding="utf-8")
    facts = {"Fieldwalker": metadata["general"]["version"], "QGIS": Qgis.version(), "System": platform.platform()}
    try:
        facts["Engine"] = "QGIS's own Python" if find_interpreter().is_qgis_own else "a separate Python"
        facts.update(run_job(Job("readiness.describe_engine", {}, []), QgsProcessingFeedback()))
    except FieldwalkerError as error:
        facts["Problem"] = without_paths(str(error))
    return "\n".join(f"{name}: {value}" for name, value in facts.items())


def without_paths(text: str) -> str:
    r"""Each line up to its first path. A path may hold spaces, so where it ends cannot be told.

    >>> without_paths("No module in C:\\Users\\A Name\\python.exe\nSee /home/a/b.py")
    'No module in …\nSee …'
    """
    return re.sub(r"\S*[\\/].*", "…", text)


class OptionsPage(QgsOptionsPageWidget):
    """The engine's settings and its diagnosis, which is fetched in the background so that the page opens at once."""

    def __init__(self, parent: QWidget | None, set_up: SetUp) -> None:
        super().__init__(parent)
        self.engine = QLineEdit()
        self.engine.setReadOnly(True)
        self.facts = QPlainTextEdit()
        self.facts.setReadOnly(True)
        self.python = QgsFileWidget()
        self.python.setFilePath(QgsSettings().value(SETTING_KEY, "", str))
        self.python.lineEdit().setPlaceholderText(tr("If empty, the Python from set-up is used"))
        self.threads = QSpinBox()
        self.threads.setRange(0, 256)
        self.threads.setSpecialValueText(tr("One per core, up to eight"))
        self.threads.setValue(QgsSettings().value(THREADS_KEY, 0, int))
        buttons = QHBoxLayout()
        for label, action in (
            (tr("Set up or update"), lambda: set_up.ask_and_start(self)),
            (tr("Add PyTorch, for training"), lambda: set_up.ask_and_start(self, with_pytorch=True)),
            (tr("Copy diagnosis"), lambda: QApplication.clipboard().setText(self.facts.toPlainText())),
        ):
            button = QPushButton(label)
            button.clicked.connect(action)
            buttons.addWidget(button)
        form = QFormLayout(self)
        form.addRow(tr("Python in use"), self.engine)
        form.addRow(tr("Your own Python"), self.python)
        form.addRow(tr("Threads"), self.threads)
        form.addRow(tr("Diagnosis"), self.facts)
        form.addRow(buttons)
        self._task: QgsTask | None = None
        set_up.finished.connect(self.refresh)

    def showEvent(self, event: Any) -> None:
        # QGIS builds every page whenever its options open, and most visits are not for this one.
        if self._task is None:
            self.refresh()
        super().showEvent(event)

    def refresh(self) -> None:
        """Show which engine is in use, and fetch its diagnosis anew."""
        try:
            self.engine.setText(find_interpreter().path)
        except FieldwalkerError:
            self.engine.setText(tr("Not set up"))
        self.python.setFilePath(QgsSettings().value(SETTING_KEY, "", str))
        self.facts.setPlainText(tr("Checking…"))

        def show(_: Exception | None, text: str = "") -> None:
            if not sip.isdeleted(self):
                self.facts.setPlainText(text)

        self._task = QgsTask.fromFunction(
            "Fieldwalker", lambda _: diagnosis(), on_finished=show, flags=QgsTask.Flag.Hidden
        )
        QgsApplication.taskManager().addTask(self._task)

    def apply(self) -> None:
        QgsSettings().setValue(SETTING_KEY, self.python.filePath())
        QgsSettings().setValue(THREADS_KEY, self.threads.value())
        stop_idle_engines()


class OptionsFactory(QgsOptionsWidgetFactory):
    """Creates the page when QGIS opens its options."""

    def __init__(self, set_up: SetUp) -> None:
        super().__init__("Fieldwalker", plugin_icon())
        self._set_up = set_up

    def createWidget(self, parent: QWidget | None = None) -> OptionsPage:
        return OptionsPage(parent, self._set_up)
