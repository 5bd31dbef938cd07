"""Where set-up keeps the engine."""

from __future__ import annotations

import os
import sys
import zlib
from pathlib import Path

from qgis.core import QgsApplication

ENVIRONMENT = "environment"


def home() -> Path:
    """The folder of this profile's engine."""
    if sys.platform != "win32":
        return home_in_profile()
    # QGIS's profile roams, so an office network would copy the engine at every login. Paths must also stay short.
    profile = zlib.crc32(os.fsencode(os.path.normcase(home_in_profile())))
    return Path(os.environ["LOCALAPPDATA"], "fieldwalker", f"engine-{profile:08x}")


def home_in_profile() -> Path:
    """The folder that earlier versions used on Windows too."""
    return Path(QgsApplication.qgisSettingsDirPath(), "fieldwalker")


def installed_environment() -> Path | None:
    """The private environment, if a set-up has made one."""
    places = (home() / ENVIRONMENT, home_in_profile() / ENVIRONMENT)
    return next((each for each in places if (each / "pyvenv.cfg").is_file()), None)
