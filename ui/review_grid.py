"""A page of the queue as small pictures, for judging many at once."""

from __future__ import annotations

from typing import Callable

from qgis.PyQt.QtCore import QSize, Qt, QTimer
from qgis.PyQt.QtGui import QBrush, QColor, QIcon, QImage, QPainter, QPen, QPixmap, QResizeEvent
from qgis.PyQt.QtWidgets import QAbstractItemView, QListView, QListWidget, QListWidgetItem

from ..common.site_words import kind_in_words, verdict_words
from .review import Review
from .review_list import VERDICT_COLOURS

_SIDE = 86


class ReviewGrid(QListWidget):
    """The page begins at the review's position. A click marks a picture, and another click clears it."""

    def __init__(self, picture_of: Callable[[int], QImage | None]) -> None:
        super().__init__()
        self._picture_of, self._rows, self._drawn = picture_of, list[int](), 0
        self._review: Review | None = None
        # One picture at a time, so that keys never wait for a whole page.
        self._timer = QTimer(self, interval=0, timeout=self._draw_next)
        self.setViewMode(QListView.ViewMode.IconMode)
        self.setMovement(QListView.Movement.Static)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setSelectionMode(QAbstractItemView.SelectionMode.MultiSelection)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setIconSize(QSize(_SIDE, _SIDE))
        self.setGridSize(QSize(_SIDE + 4, _SIDE + self.fontMetrics().height() + 8))

    @property
    def page_size(self) -> int:
        """How many pictures fit. None is ever out of sight, where it could be judged unseen."""
        room, cell = self.viewport().size(), self.gridSize()
        return int(max((room.width() - 2) // cell.width(), 1) * max(room.height() // cell.height(), 1))

    @property
    def marked(self) -> list[int]:
        """The ids of the marked rows."""
        return [self._rows[self.row(item)] for item in self.selectedItems()]

    def follow(self, review: Review | None, *, is_redrawn: bool = False) -> None:
        """Show a review's page and its verdicts."""
        rows = review.queue[review.position : review.position + self.page_size] if review and self.isVisible() else []
        if rows != self._rows or review is not self._review or is_redrawn:
            self._review, self._rows, self._drawn = review, rows, 0
            self.clear()
            for _ in rows:
                QListWidgetItem(self).setSizeHint(self.gridSize() - QSize(2, 2))
            self._timer.start()
        if review is None:
            return
        words = verdict_words()
        for index, row in enumerate(rows):
            verdict, score = review.verdicts[row].verdict, review.scores[row]
            name = kind_in_words(review.kind_of(row)) or review.rows[row].entry
            facts = f"{name} {'' if score is None else format(score, '.2f')}"
            self.item(index).setText(words.get(verdict, verdict) if verdict else facts)
            self.item(index).setBackground(QBrush(VERDICT_COLOURS.get(verdict, Qt.BrushStyle.NoBrush)))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.follow(self._review)

    def _draw_next(self) -> None:
        if self._drawn >= len(self._rows):
            self._timer.stop()
            return
        index, self._drawn = self._drawn, self._drawn + 1
        if (picture := self._picture_of(self._rows[index])) is not None:
            smooth = Qt.TransformationMode.SmoothTransformation
            plain = QPixmap.fromImage(picture.scaledToWidth(_SIDE, smooth))
            icon = QIcon(plain)
            icon.addPixmap(_framed(plain, self.palette().highlight().color()), QIcon.Mode.Selected)
            self.item(index).setIcon(icon)


def _framed(picture: QPixmap, colour: QColor) -> QPixmap:
    framed = picture.copy()
    with QPainter(framed) as painter:
        painter.setPen(QPen(colour, 12))
        painter.drawRect(framed.rect())
    return framed
