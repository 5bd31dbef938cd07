"""The defaults, ranges and choices of the core's functions, as `make docs` has copied them from their signatures."""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from .resources import PLUGIN_FOLDER

SIGNATURES = PLUGIN_FOLDER / "resources" / "signatures.json"


class Argument(NamedTuple):
    """What a function says of one argument. It is optional if it has the default None."""

    has_default: bool = False
    default: Any = None
    limits: Sequence[float] = ()
    choices: Sequence[str] = ()

    @property
    def is_optional(self) -> bool:
        """Whether it may be left empty."""
        return self.has_default and self.default is None


def with_default(default: Any, choices: Sequence[str] = ()) -> Argument:
    """An argument that no core function has."""
    return Argument(True, default, choices=choices)


@cache
def _all() -> dict[str, dict[str, dict[str, Any]]]:
    return dict(json.loads(SIGNATURES.read_text(encoding="utf-8")))


def signature_of(call: str) -> dict[str, Argument]:
    """The arguments of the function at a dotted path under `fieldwalker.core`.

    >>> signature_of("simulation.landscape.sample_landscape")["seed"].default
    1
    """
    return {name: Argument("default" in fields, **fields) for name, fields in _all()[call].items()}
