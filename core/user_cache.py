"""The folder in the user's cache, for what can be made again."""

import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

_KEPT_SECONDS = 30 * 24 * 3600


def cache_folder() -> Path:
    """Its path. It may not exist yet."""
    return user_cache_path("fieldwalker", appauthor=False)


def remove_old(paths: Iterable[Path]) -> None:
    """Delete those files or folders that have not changed for 30 days. A newer one may be another process's."""
    for path in paths:
        with suppress(OSError):
            if time.time() - path.stat().st_mtime < _KEPT_SECONDS:
                continue
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
