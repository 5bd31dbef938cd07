"""The one button that sets the engine up."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial

from qgis.core import Qgis
from qgis.gui import QgsMessageBar, QgsMessageBarItem, QgsMessageViewer
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QObject, pyqtBoundSignal, pyqtSignal
from qgis.PyQt.QtWidgets import QMessageBox, QProgressBar, QPushButton, QTextBrowser, QWidget

from ..common.errors import FieldwalkerError
from ..common.language import tr
from ..engine.computer import size_in_words, size_of
from ..engine.installer import ready
from ..engine.interpreter import OutdatedError, chosen_python, find_interpreter
from ..engine.requirements import has_untested_versions, installed_extras
from .algorithm_task import AlgorithmTask

# In the message bar of a laptop.
_LETTERS_PER_LINE = 80


class SetUp(QObject):
    """Runs `setup` as a background task. One message in the bar says where things stand."""

    finished = pyqtSignal()
    survey_wanted = pyqtSignal()
    sample_wanted = pyqtSignal()

    def __init__(self, bar: QgsMessageBar) -> None:
        super().__init__()
        self._bar = bar
        self._job: AlgorithmTask | None = None
        self._message: QgsMessageBarItem | None = None

    def is_done(self) -> bool:
        """Whether there is an engine to work with."""
        with suppress(FieldwalkerError):
            return bool(find_interpreter())
        return False

    def offer_if_needed(self) -> None:
        """Show the button if there is no engine, or if its packages are those of another release."""
        if self._job:
            return
        self._clear()
        try:
            find_interpreter()
        except OutdatedError as error:
            self._offer(error.cause, tr("Update"))
        except FieldwalkerError:
            self._offer(tr("It needs its own Python packages. QGIS's Python is not changed."), tr("Set up"))
        else:
            if has_untested_versions() and not chosen_python():
                self._offer(tr("It works, but was tested with other versions of its packages."), tr("Update"))

    def _offer(self, reason: str, label: str) -> None:
        self._show(f"{reason} {_size(with_pytorch=False)}", Qgis.MessageLevel.Info, {label: self.start})

    def ask_and_start(self, parent: QWidget, with_pytorch: bool = False) -> None:
        """For a button that does not state the size of the download."""
        question = _size(with_pytorch) + " " + tr("Start now?")
        if QMessageBox.question(parent, "Fieldwalker", question) == QMessageBox.StandardButton.Yes:
            self.start(with_pytorch)

    def start(self, with_pytorch: bool = False) -> None:
        """Start a set-up, unless one is running."""
        if self._job:
            return
        self._job = AlgorithmTask("setup", {"PYTORCH": with_pytorch}, partial(self._report, with_pytorch))
        # The installers do not tell how far they are, so it only shows that they are at work.
        busy = QProgressBar(maximum=0, maximumWidth=150)
        text = tr("Setting up. This takes a few minutes, and you can go on working.")
        self._show(text, Qgis.MessageLevel.Info, {tr("Cancel"): self.cancel}, busy)

    def cancel(self) -> None:
        """Stop a set-up that is under way."""
        if self._job:
            self._job.cancel()

    def remove(self) -> None:
        """Stop, and leave no button behind."""
        self.cancel()
        self._clear()

    def _report(self, with_pytorch: bool, job: AlgorithmTask) -> None:
        self._job = None
        if job.results is not None:
            steps = {tr("Try it on a sample"): self.sample_wanted, tr("Survey an area…"): self.survey_wanted}
            actions = {label: partial(self._take_next_step, signal) for label, signal in steps.items()}
            self._show(ready(), Qgis.MessageLevel.Success, actions)
        elif job.isCanceled():
            self.offer_if_needed()
        else:
            actions = {
                tr("Show the log"): partial(self._show_log, job.textLog()),
                tr("Try again"): partial(self.start, with_pytorch),
            }
            self._show(job.error.partition("\n")[0], Qgis.MessageLevel.Critical, actions)
        self.finished.emit()

    def _take_next_step(self, signal: pyqtBoundSignal) -> None:
        self._clear()
        signal.emit()

    def _show_log(self, log: str) -> None:
        viewer = QgsMessageViewer(self._bar.window())
        viewer.setTitle("Fieldwalker")
        viewer.setMessageAsPlainText(log)
        viewer.show()

    def _show(
        self, text: str, level: Qgis.MessageLevel, actions: Mapping[str, Callable[[], None]], *widgets: QWidget
    ) -> None:
        """Replace the message with one that stays until it is closed, and has a button for each action."""
        self._clear()
        self._message = self._bar.createMessage("Fieldwalker", text)
        for widget in widgets:
            self._message.layout().addWidget(widget)
        for label, action in actions.items():
            button = QPushButton(label)
            button.clicked.connect(lambda _, action=action: action())
            self._message.layout().addWidget(button)
        self._bar.pushWidget(self._message, level, 0)
        # The bar is one line high, and would cut a longer text off.
        for box in self._message.findChildren(QTextBrowser):
            lines = 1 + len(text) // _LETTERS_PER_LINE
            box.setFixedHeight(lines * box.fontMetrics().lineSpacing() + 2 * int(box.document().documentMargin()))

    def _clear(self) -> None:
        if self._message is not None and not sip.isdeleted(self._message):
            self._bar.popWidget(self._message)
        self._message = None


def _size(with_pytorch: bool) -> str:
    return size_in_words(size_of({"train"} if with_pytorch else installed_extras()))
