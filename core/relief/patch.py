"""Where released scripts import `Patch` from."""

from fieldwalker.core.geo.patch import Patch

__all__ = ["Patch"]
