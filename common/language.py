"""Text in the user's language and in the caller's words, for both processes. The catalogues are in i18n/."""

from __future__ import annotations

import gettext
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import NamedTuple

# The plugin sets it from QGIS's language unless it is set already, and the engines inherit it.
LANGUAGE_VARIABLE = "FIELDWALKER_LANGUAGE"
FOLDER = Path(__file__).absolute().parents[1] / "i18n"


class Naming(NamedTuple):
    """What the caller of this work calls each parameter, by its name. Without `quotes`, the language's are used."""

    labels: Mapping[str, str]
    quotes: str = ""


NAMING: ContextVar[Naming] = ContextVar("naming", default=Naming({}))  # noqa: B039

# CRS is the name of a parameter, and also a word.
_NAME = re.compile(r"\b(?!CRS\b)[A-Z][A-Z_]+\b")


@cache
def _catalogue_of(language: str) -> gettext.NullTranslations:
    return gettext.translation("fieldwalker", FOLDER, [language], fallback=True)


def _catalogue() -> gettext.NullTranslations:
    return _catalogue_of(os.environ.get(LANGUAGE_VARIABLE) or "en")


def language() -> str:
    """The code of the language that text comes in."""
    return _catalogue().info().get("language", "en")


def tr(text: str) -> str:
    """The text in the user's language."""
    return _for_the_reader(_catalogue().gettext(text))


def trn(one: str, several: str, count: int) -> str:
    """The form of a text that goes with a number, in the user's language."""
    return _for_the_reader(_catalogue().ngettext(one, several, count))


@contextmanager
def naming_parameters(labels: Mapping[str, str], quotes: str = "") -> Iterator[None]:
    """Have texts name parameters by these labels. What is filled into a text afterwards stays as it is.

    >>> with naming_parameters({"MASK": "Area"}):
    ...     tr("MASK covers no cell of {}.").format("MASK.tif")
    "'Area' covers no cell of MASK.tif."
    """
    token = NAMING.set(Naming(labels, quotes))
    try:
        yield
    finally:
        NAMING.reset(token)


def label_of(name: str) -> str:
    """What a message calls a parameter."""
    labels, quotes = NAMING.get()
    return (quotes or tr("'{}'")).format(labels[name]) if name in labels else name


def _for_the_reader(text: str) -> str:
    if language() != "en":
        # In the other languages, 1,250 would read as a decimal.
        text = text.replace(":,", ":")
    return _NAME.sub(lambda name: label_of(name[0]), text) if NAMING.get().labels else text
