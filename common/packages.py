"""The packages that the core needs. pyproject.toml lists them, and both the plugin and the wheel carry that file."""

from __future__ import annotations

import ast
import re
from importlib.util import find_spec
from pathlib import Path

_PYPROJECT = Path(__file__).absolute().parents[1] / "pyproject.toml"
# Every other package is imported by its own name.
_MODULE_NAMES = {"pillow": "PIL", "scikit-learn": "sklearn"}


def requirements_of(extra: str | None = None) -> list[str]:
    """What an extra adds, with versions. Without an extra, what the core always needs.

    >>> "affine" in requirements_of(), "cloudpickle" in requirements_of("cluster")
    (True, True)
    """
    key = f"optional-dependencies.{extra}" if extra else "dependencies"
    # Python 3.9 cannot read TOML, but these lists are Python too.
    (listed,) = re.findall(rf"^{key} = (\[.*?^\])", _PYPROJECT.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
    return list(ast.literal_eval(listed))


def package_names(extra: str | None = None) -> list[str]:
    """The requirements of an extra, or of the core, without their versions.

    >>> "scikit-learn" in package_names()
    True
    """
    return [re.split(r"[^\w.-]", requirement)[0] for requirement in requirements_of(extra)]


def missing_packages(extra: str | None = None) -> list[str]:
    """The packages of an extra, or of the core, that this Python lacks. None of them is imported."""
    return [name for name in package_names(extra) if find_spec(_MODULE_NAMES.get(name, name)) is None]
