"""Progress and log messages, for whoever listens."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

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
