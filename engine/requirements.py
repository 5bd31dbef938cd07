"""The packages that this release of the plugin needs, and those that the private environment was built for."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path

from qgis.core import QgsApplication

from ..common.packages import requirements_of

_RECORD = "fieldwalker.json"


def home() -> Path:
    """The plugin's folder in the user's profile."""
    return Path(QgsApplication.qgisSettingsDirPath(), "fieldwalker")


def private_environment() -> Path:
    """Where set-up puts the engine."""
    return home() / "environment"


def requirements(extras: Iterable[str]) -> list[str]:
    """The core's requirements, followed by those of some extras.

    >>> "affine" in requirements([]), "cloudpickle" in requirements([]), "cloudpickle" in requirements(["cluster"])
    (True, False, True)
    """
    wanted = requirements_of()
    for extra in sorted(extras):
        wanted += requirements_of(extra)
    return wanted


def record(environment: Path, extras: set[str]) -> None:
    """Note what an environment was built for."""
    fields = {"extras": sorted(extras), "requirements": requirements(extras)}
    (environment / _RECORD).write_text(json.dumps(fields), encoding="utf-8")


def _recorded() -> dict[str, list[str]]:
    try:
        return dict(json.loads((private_environment() / _RECORD).read_text(encoding="utf-8")))
    except (OSError, ValueError):
        return {}


def installed_extras() -> set[str]:
    """Which of `train` and `cluster` set-up has installed."""
    return set(_recorded().get("extras", ()))


def is_outdated() -> bool:
    """Whether the private environment was built for a release with other packages."""
    recorded = _recorded()
    return bool(recorded) and recorded.get("requirements") != requirements(installed_extras())
