"""The packages that the core needs. pyproject.toml lists them, and both the plugin and the wheel carry that file."""

from __future__ import annotations

import ast
import re
import sys
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

_PYPROJECT = Path(__file__).absolute().parents[1] / "pyproject.toml"
# Every other package is imported by its own name.
_MODULE_NAMES = {
    "pillow": "PIL",
    "pystac-client": "pystac_client",
    "python-docx": "docx",
    "pyyaml": "yaml",
    "scikit-learn": "sklearn",
}


def requirements_of(extra: str | None = None) -> list[str]:
    """What an extra adds, with versions. Without an extra, what the core always needs.

    >>> "affine" in requirements_of(), "cloudpickle" in requirements_of("cluster")
    (True, True)
    """
    key = f"optional-dependencies.{extra}" if extra else "dependencies"
    # Python 3.9 cannot read TOML, but these lists are Python too.
    (listed,) = re.findall(rf"^{key} = (\[.*?^\])", _PYPROJECT.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
    return list(ast.literal_eval(listed))


def requirements_here(extra: str | None = None) -> list[str]:
    """The requirements of an extra, or of the core, that apply to this system."""
    split = (each.partition("; sys_platform == ") for each in requirements_of(extra))
    return [requirement for requirement, _, system in split if system in ("", repr(sys.platform))]


def package_names(extra: str | None = None) -> list[str]:
    """The requirements of an extra, or of the core, without their versions.

    >>> "scikit-learn" in package_names()
    True
    """
    return list(dict.fromkeys(each.partition(">=")[0] for each in requirements_here(extra)))


def missing_packages(extra: str | None = None) -> list[str]:
    """The packages of an extra, or of the core, that this Python lacks. None of them is imported."""
    return [name for name in package_names(extra) if find_spec(_MODULE_NAMES.get(name, name)) is None]


def unmet_requirements() -> list[str]:
    """The core's packages that this Python lacks or, if it has them all, the requirements that it is too old for."""
    return missing_packages() or [each for each in requirements_here() if _is_too_old(each)]


@cache
def _is_too_old(requirement: str) -> bool:
    name, _, oldest = requirement.partition(">=")
    try:
        return version_numbers(metadata.version(name)) < version_numbers(oldest)
    except metadata.PackageNotFoundError:
        return bool(oldest)


def version_numbers(version: str) -> tuple[int, ...]:
    """A version in a form that can be compared.

    >>> version_numbers("1.26.4") < version_numbers("2") < version_numbers("2.10.0+cpu")
    True
    """
    return tuple(int(number) for number in re.findall(r"\d+", version))
