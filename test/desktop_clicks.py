"""Mouse and keyboard, for the scripts in desktop/. It runs inside desktop QGIS."""

from qgis.core import QgsApplication, QgsPointXY
from qgis.gui import QgsFileWidget
from qgis.PyQt.QtCore import QPoint, Qt, QTimer
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QApplication, QDialogButtonBox, QLineEdit, QToolButton
from qgis.utils import iface

from desktop_user import FOLDER, wait

LEFT, RIGHT, NO_KEY = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton, Qt.KeyboardModifier.NoModifier
canvas, clicks = iface.mapCanvas(), []


def click(widget, place=None, button=LEFT):
    clicks.append(widget)
    QTest.mouseClick(widget, button, NO_KEY, place or widget.rect().center())
    wait(0.05)


def choose(box, text):
    click(box)
    view = box.view()
    index = box.model().index(box.findText(text, Qt.MatchFlag.MatchStartsWith), 0)
    view.scrollTo(index)
    # Qt ignores a release that comes as soon as a double click would.
    wait(QApplication.doubleClickInterval() / 1000)
    click(view.viewport(), view.visualRect(index).center())


def click_map(x, y, button=LEFT):
    pixel = canvas.getCoordinateTransform().transform(QgsPointXY(x, y))
    click(canvas.viewport(), QPoint(round(pixel.x()), round(pixel.y())), button)


def look_at(x, y):
    canvas.setCenter(QgsPointXY(x + 20, y + 20))
    canvas.zoomScale(1500)
    wait(0.2)


def picture(name, widget=None):
    wait(0.3)
    wait(10, lambda: not canvas.isDrawing())
    (widget or iface.mainWindow()).grab().save(str(FOLDER / f"{name}.png"))


def box_of(dialog, name, kind):
    wrapper = dialog.mainWidget().wrappers[name]
    widget = wrapper.widget if hasattr(wrapper, "widget") else wrapper.wrappedWidget()
    return widget if isinstance(widget, kind) else widget.findChild(kind)


def in_next_dialog(act):
    """Act on a dialog that will block the caller."""

    def attempt():
        if (dialog := QApplication.activeModalWidget()) is None:
            dialog = next(
                (each for each in QApplication.topLevelWidgets() if each.isVisible() and hasattr(each, "runButton")),
                None,
            )
        if dialog is None:
            QTimer.singleShot(50, attempt)
        else:
            act(dialog)

    QTimer.singleShot(50, attempt)


def browse(dialog, name, folder):
    def pick(chooser):
        chooser.findChild(QLineEdit, "fileNameEdit").setText(str(folder))
        click(chooser.findChild(QDialogButtonBox).button(QDialogButtonBox.StandardButton.Open))

    in_next_dialog(pick)
    click(box_of(dialog, name, QgsFileWidget).findChildren(QToolButton)[-1])


def make_result(panel, index, fill=lambda dialog: None):
    """Run one of the menu's dialogs with what it suggests."""
    results = {}

    def run(dialog):
        fill(dialog)
        picture(f"8_{dialog.algorithm().name()}", dialog)
        click(dialog.runButton())
        wait(120, lambda: dialog.runButton().isEnabled() and not QgsApplication.taskManager().count())
        wait(0.2)
        results.update(dialog.results())
        dialog.close()

    in_next_dialog(run)
    panel.results.menu().actions()[index].trigger()
    return results
