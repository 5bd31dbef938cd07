"""Progress and log messages, for whoever listens."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from fieldwalker.common.language import tr

log = logging.getLogger("fieldwalker")

_listener: ContextVar[Callable[[float], None]] = ContextVar("listener", default=lambda fraction: None)


def progress(fraction: float) -> None:
    """Say how much of the current stage is done, from 0 to 1."""
    _listener.get()(fraction)


@contextmanager
def listening(listener: Callable[[float], None]) -> Iterator[None]:
    """Send the progress of the enclosed work to `listener`, which may raise to stop it."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def stage(start: float, end: float) -> Iterator[None]:
    """Count the enclosed work as the part of its parent from `start` to `end`.

    >>> with listening(print), stage(0.5, 1.0):
    ...     progress(0.5)
    0.75
    1.0
    """
    parent = _listener.get()
    with listening(lambda fraction: parent(start + fraction * (end - start))):
        yield
    parent(end)


class Countdown:
    """Logs how long the rest of some tiles will take: after five seconds, and then ever more rarely."""

    def __init__(self, tiles: int) -> None:
        self._left, self._done, self._start, self._next = tiles, 0, 0.0, 5.0

    def tick(self) -> None:
        """One more tile is done. The first only starts the clock, since it waits for loading and compiling."""
        self._start = self._start or time.monotonic()
        taken, self._left = time.monotonic() - self._start, self._left - 1
        if taken > self._next and self._left:
            self._next = taken + min(taken, 120)
            rest = _in_words(taken / self._done * self._left)
            log.info(tr("Tiles left: {:,}. Time left: about {}.").format(self._left, rest), extra={"is_status": True})
        self._done += 1


def _in_words(seconds: float) -> str:
    """Say a time with the symbols that all languages share.

    >>> _in_words(41.7), _in_words(700), _in_words(7500)
    ('42 s', '12 min', '2 h 5 min')
    """
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{seconds:.0f} s" if seconds < 100 else f"{hours} h {minutes} min".removeprefix("0 h ")
