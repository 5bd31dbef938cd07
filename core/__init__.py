"""The headless library. It never imports QGIS or Qt."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, cast


def core_function(path: str) -> Callable[..., Any]:
    """The function at a dotted path under this package, as declarations name it."""
    module, _, name = path.rpartition(".")
    return cast(Callable[..., Any], getattr(import_module(f"{__name__}.{module}"), name))
