"""The packages that this release of the plugin needs, and those that the private environment was built for."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path

from ..common.packages import requirements_here
from .folders import installed_environment

CONSTRAINTS = Path(__file__).absolute().parents[1] / "constraints.txt"
_RECORD = "fieldwalker.json"


def requirements(extras: Iterable[str]) -> list[str]:
    """The core's requirements, followed by those of some extras.

    >>> "affine" in requirements([]), "cloudpickle" in requirements([]), "cloudpickle" in requirements(["cluster"])
    (True, False, True)
    """
    wanted = requirements_here()
    for extra in sorted(extras):
        wanted += requirements_here(extra)
    return wanted


def tested_versions() -> list[str]:
    """The constraints, such as `uv==0.14.0`."""
    lines = CONSTRAINTS.read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def record(environment: Path, extras: set[str]) -> None:
    """Note what an environment was built for."""
    fields = {"extras": sorted(extras), "requirements": requirements(extras), "constraints": tested_versions()}
    (environment / _RECORD).write_text(json.dumps(fields), encoding="utf-8")


def _recorded() -> dict[str, list[str]]:
    environment = installed_environment()
    try:
        return dict(json.loads((environment / _RECORD).read_text(encoding="utf-8"))) if environment else {}
    except (OSError, ValueError):
        return {}


def installed_extras() -> set[str]:
    """Which of `train` and `cluster` set-up has installed."""
    return set(_recorded().get("extras", ()))


def is_outdated() -> bool:
    """Whether the private environment was built for a release with other packages, and so cannot be used."""
    recorded = _recorded()
    return bool(recorded) and recorded.get("requirements") != requirements(installed_extras())


def has_untested_versions() -> bool:
    """Whether the private environment was built for a release that was tested with other versions."""
    recorded = _recorded()
    return bool(recorded) and recorded.get("constraints") != tested_versions()
