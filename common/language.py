"""Text in the user's language and in the dialog's words, for both processes. The catalogues are in i18n/."""

from __future__ import annotations

import gettext
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from types import MappingProxyType

# The plugin sets it from QGIS's language unless it is set already, and the engines inherit it.
LANGUAGE_VARIABLE = "FIELDWALKER_LANGUAGE"
FOLDER = Path(__file__).absolute().parents[1] / "i18n"
# The label of each parameter in the dialog that started this work, by its name.
LABELS: ContextVar[Mapping[str, str]] = ContextVar("labels", default=MappingProxyType({}))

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
    return _with_labels(_catalogue().gettext(text))


def trn(one: str, several: str, count: int) -> str:
    """The form of a text that goes with a number, in the user's language."""
    return _with_labels(_catalogue().ngettext(one, several, count))


@contextmanager
def naming_parameters(labels: Mapping[str, str]) -> Iterator[None]:
    """Have texts name parameters by these labels. What is filled into a text afterwards stays as it is.

    >>> with naming_parameters({"MASK": "Area"}):
    ...     tr("MASK covers no cell of {}.").format("MASK.tif")
    "'Area' covers no cell of MASK.tif."
    """
    token = LABELS.set(labels)
    try:
        yield
    finally:
        LABELS.reset(token)


def label_of(name: str) -> str:
    """What a message calls a parameter."""
    return tr("'{}'").format(LABELS.get()[name]) if name in LABELS.get() else name


def _with_labels(text: str) -> str:
    return _NAME.sub(lambda name: label_of(name[0]), text) if LABELS.get() else text
