"""Telling one version of the core from another, released or not."""

import hashlib
from functools import cache
from pathlib import Path

VERSION = "0.2.0"


@cache
def code_digest(containing: str = "") -> str:
    """A hash of the core's source files, or of those that contain some text. It is the same on every system."""
    paths = sorted(Path(__file__).parent.rglob("*.py"), key=Path.as_posix)
    sources = (path.read_text(encoding="utf-8") for path in paths)
    return hashlib.sha256("".join(source for source in sources if containing in source).encode()).hexdigest()[:12]
