"""Write resources/signatures.json from the signatures of the functions that the declarations name."""

import inspect
import json
from typing import Any

from fieldwalker.algorithms.framework.signatures import SIGNATURES
from fieldwalker.algorithms.provider import ALGORITHMS
from fieldwalker.core import core_function
from fieldwalker.core.parameters import Rule


def _described(parameter: inspect.Parameter) -> dict[str, Any]:
    rule = Rule.of(parameter.annotation)
    fields = {} if parameter.default is parameter.empty else {"default": parameter.default}
    return fields | {name: value for name, value in (("limits", rule.limits), ("choices", rule.choices)) if value}


def signatures() -> str:
    """The file's text, with a line for each argument."""
    calls = {getattr(each, role, None) for each in ALGORITHMS for role in ("call", "visualisation")} - {None}
    blocks = []
    for call in sorted(map(str, calls)):
        parameters = inspect.signature(core_function(call)).parameters
        lines = [f'    "{name}": {json.dumps(_described(each), allow_nan=False)}' for name, each in parameters.items()]
        blocks.append(f'  "{call}": {{\n' + ",\n".join(lines) + "\n  }")
    return "{\n" + ",\n".join(blocks) + "\n}\n"


if __name__ == "__main__":
    SIGNATURES.write_text(signatures(), encoding="utf-8")
