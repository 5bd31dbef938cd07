"""Each default is stated once, in the core function's signature, and is read from there without importing it."""

from __future__ import annotations

import ast
from functools import cache
from typing import Any

from .resources import PLUGIN_FOLDER


@cache
def defaults_of(call: str) -> dict[str, Any]:
    """The default of each argument that has one.

    >>> defaults_of("simulation.landscape.sample_landscape")["seed"]
    1
    """
    module, _, name = call.rpartition(".")
    source = PLUGIN_FOLDER.joinpath("core", *module.split(".")).with_suffix(".py").read_text(encoding="utf-8")
    # Parsing the signature alone keeps the plugin's share of QGIS's start small.
    start = source.index(f"\ndef {name}(")
    function: Any = ast.parse(source[start : source.index(":\n", start)] + ": ...").body[0]
    signature = function.args
    pairs = [
        *zip(reversed(signature.args), reversed(signature.defaults)),
        *zip(signature.kwonlyargs, signature.kw_defaults),
    ]
    return {argument.arg: ast.literal_eval(default) for argument, default in pairs if default is not None}
