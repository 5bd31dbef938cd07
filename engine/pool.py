"""Keeps an engine warm between jobs, and starts more for jobs that run at once."""

from __future__ import annotations

import threading
from typing import Any

from qgis.core import QgsProcessingFeedback

from .interpreter import find_interpreter
from .network import proxy_variables
from .process import Engine, Job

IDLE_SECONDS = 300.0

_lock = threading.Lock()
_idle: dict[Engine, threading.Timer] = {}
_busy: set[Engine] = set()


def run_job(job: Job, feedback: QgsProcessingFeedback) -> dict[str, Any]:
    """Run a job in an engine of its own. Any thread may call this."""
    engine = _take()
    try:
        return engine.run(job, feedback)
    finally:
        _give_back(engine)


def stop_idle_engines() -> None:
    """End the engines that are waiting, so that the next job starts one with the latest settings."""
    with _lock:
        for engine, timer in _idle.items():
            timer.cancel()
            engine.stop()
        _idle.clear()


def stop_engines() -> None:
    """End every engine, busy or not."""
    stop_idle_engines()
    with _lock:
        for engine in _busy:
            engine.stop()


def _take() -> Engine:
    interpreter, proxy = find_interpreter(), proxy_variables()
    with _lock:
        fitting = (each for each in _idle if (each.interpreter, each.proxy) == (interpreter, proxy))
        engine = next((each for each in fitting if each.is_alive), None)
        if engine is None:
            engine = Engine(interpreter)
        else:
            _idle.pop(engine).cancel()
        _busy.add(engine)
    return engine


def _give_back(engine: Engine) -> None:
    with _lock:
        _busy.discard(engine)
        if engine.is_alive:
            timer = threading.Timer(IDLE_SECONDS, _retire, [engine])
            _idle[engine] = timer
            timer.daemon = True
            timer.start()


def _retire(engine: Engine) -> None:
    with _lock:
        if _idle.pop(engine, None):
            engine.stop()
