"""The array types, and the decorator for compiled loops over arrays."""

import os
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import numpy.typing as npt
from numba.core import event

from fieldwalker.common.language import tr
from fieldwalker.core.feedback import log
from fieldwalker.core.user_cache import cache_folder, remove_old
from fieldwalker.core.version import code_digest

Array = npt.NDArray[Any]
# Metres, with NaN where there is no height.
Heights = npt.NDArray[np.floating[Any]]
Booleans = npt.NDArray[np.bool_]
# Shapely's geometries.
Geometries = npt.NDArray[np.object_]

_Function = TypeVar("_Function", bound=Callable[..., Any])


class _CompileNotice(event.Listener):
    """Explains, once, the wait on a first run."""

    is_given = False

    def on_start(self, started: event.Event) -> None:
        if not self.is_given and started.data["dispatcher"].__module__.startswith("fieldwalker."):
            self.is_given = True
            log.info(tr("Preparing the code for this computer. This takes some seconds, and only the first time."))

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())


@cache
def _kernel_folder() -> str:
    # Numba misses edits to a callee in another file, so any edit to any kernel starts a new cache.
    name = "kernels-" + code_digest("@kernel")
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return str(Path(chosen, name))
    if sys.platform != "win32":
        return str(Path(__file__).parent / "__pycache__" / name)
    # The plugin's folder roams, and lies so deep that Numba's names would pass Windows' limit of 259 characters.
    folder = cache_folder() / name
    if not folder.exists():
        remove_old(folder.parent.glob("kernels-*"))
    return str(folder)


def kernel(function: _Function) -> _Function:
    """Compile a function on first use, keep the result on disk, and run it without the GIL.

    Fast-math stays off: it would make a cell's rounding depend on its place in a tile.
    """
    config: Any = numba.config
    usual, config.CACHE_DIR = config.CACHE_DIR, _kernel_folder()
    try:
        return cast(_Function, numba.njit(nogil=True, cache=True, error_model="numpy")(function))
    finally:
        config.CACHE_DIR = usual
