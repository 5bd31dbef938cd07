"""The review's queue as a table that can be sorted."""

from __future__ import annotations

from typing import Any, Callable, NamedTuple

from qgis.PyQt.QtCore import QAbstractTableModel, QModelIndex, QObject, Qt, pyqtSignal
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtWidgets import QAbstractItemView, QHeaderView, QTableView

from ..common.language import tr
from ..common.site_words import kind_words, verdict_words
from ..common.verdicts import ACCEPTED, NEW, REJECTED, UNSURE
from .review import Review

# Half transparent, so that they suit light and dark themes.
VERDICT_COLOURS = {
    ACCEPTED: QColor(0, 200, 90, 70),
    UNSURE: QColor(255, 210, 0, 80),
    REJECTED: QColor(128, 128, 128, 90),
}


class _Column(NamedTuple):
    """`value` gives text or a number for a row of a review. `form` shows a number."""

    title: str
    value: Callable[[Review, int], Any]
    form: str = ""


def _columns() -> list[_Column]:
    verdicts, kinds, statuses = verdict_words() | {"": ""}, kind_words(), {NEW: tr("new")}
    return [
        _Column(tr("Id"), lambda review, row: review.rows[row].site_id),
        _Column(tr("Type"), lambda review, row: kinds.get(review.kind_of(row), review.kind_of(row))),
        _Column(tr("Score"), lambda review, row: review.rows[row].score, "{:.2f}"),
        _Column(tr("Size"), lambda review, row: review.rows[row].diameter, "{:.0f} m"),
        _Column(
            tr("Register"), lambda review, row: review.rows[row].entry or statuses.get(review.rows[row].status, "")
        ),
        _Column(tr("Verdict"), lambda review, row: verdicts.get(each := review.verdicts[row].verdict, each)),
    ]


class _Queue(QAbstractTableModel):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.review: Review | None = None
        self.rows: list[int] = []
        self.columns = _columns()

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.rows)

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        is_title = orientation == Qt.Orientation.Horizontal and role == Qt.ItemDataRole.DisplayRole
        return self.columns[section].title if is_title else None

    def data(self, index: QModelIndex, role: int = 0) -> Any:
        if role not in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.BackgroundRole):
            return None
        row, column = self.rows[index.row()], self.columns[index.column()]
        if self.review is None or row not in self.review.rows:
            return None
        if role == Qt.ItemDataRole.BackgroundRole:
            return VERDICT_COLOURS.get(self.review.verdicts[row].verdict)
        value = column.value(self.review, row)
        return column.form.format(value) if isinstance(value, float) else value


class ReviewList(QTableView):
    """It says when the user has `moved` to a position, or has `sorted` the review."""

    moved, sorted = pyqtSignal(int), pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self._queue, self._is_following = _Queue(self), False
        self.setModel(self._queue)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setTabKeyNavigation(False)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(1)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 3)
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        header.setMinimumSectionSize(1)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        header.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        for column, sample in ((0, "KMKM-0000"), (2, "0.000"), (3, "00 m")):
            header.setSectionResizeMode(column, QHeaderView.ResizeMode.Interactive)
            header.resizeSection(column, self.fontMetrics().horizontalAdvance(sample) + 8)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setSortIndicatorShown(True)
        header.sortIndicatorChanged.connect(self._sort)
        self.selectionModel().currentRowChanged.connect(self._tell)

    def follow(self, review: Review | None) -> None:
        """Show a review's queue and its current row."""
        queue, self._is_following = self._queue, True
        if review is not queue.review:
            self.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        if review is None or review.queue is not queue.rows:
            queue.beginResetModel()
            queue.review, queue.rows = review, review.queue if review else []
            queue.endResetModel()
        if review and review.queue:
            self.setCurrentIndex(queue.index(review.position, 0))
        self._is_following = False
        self.viewport().update()

    def _tell(self, current: QModelIndex) -> None:
        if current.isValid() and not self._is_following:
            self.moved.emit(current.row())

    def _sort(self, section: int, order: Qt.SortOrder) -> None:
        if (review := self._queue.review) is not None and section >= 0:
            column = self._queue.columns[section]
            blank = 0.0 if column.form else ""
            review.sort(
                lambda row: column.value(review, row) or blank, is_descending=order == Qt.SortOrder.DescendingOrder
            )
            self.sorted.emit()
