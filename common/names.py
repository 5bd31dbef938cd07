"""The one spelling in which names of fields, classes and verdicts are compared."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable


def plain_name(text: str) -> str:
    r"""The text in lower case, with single spaces and composed accents.

    >>> plain_name(" Tar  KILN "), plain_name("Grabhu\u0308gel") == plain_name("GRABHÜGEL")
    ('tar kiln', True)
    """
    return unicodedata.normalize("NFC", " ".join(text.lower().split()))


def find_name(wanted: str, names: Iterable[str]) -> str | None:
    """The one of `names` that is `wanted`, however it is spelled. An exact match comes first.

    >>> find_name("verdict", ["score", "VERDICT "])
    'VERDICT '
    """
    alike = [name for name in names if plain_name(name) == plain_name(wanted)]
    return wanted if wanted in alike else next(iter(alike), None)
