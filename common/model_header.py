"""A first look at a model file, for both processes."""

from __future__ import annotations

import json
import zipfile
from typing import Any

from .staging import AnyPath

MODEL_HEADER = "model.json"
_LONGEST_HEADER = 2**20


def header_of(path: AnyPath) -> Any:
    """What a file says of itself. Nothing is checked, and a file that is no model may raise any error."""
    with zipfile.ZipFile(path) as archive, archive.open(MODEL_HEADER) as header:
        return json.loads(header.read(_LONGEST_HEADER))
