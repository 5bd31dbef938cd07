"""The messages for a value that is out of range or is none of the choices, which both processes give."""

from collections.abc import Collection

from .errors import FieldwalkerError
from .language import label_of, tr


def check_range(name: str, value: float, low: float, high: float) -> None:
    """Refuse a number outside `low` to `high`, both included."""
    if not low <= value <= high:
        raise FieldwalkerError(
            tr("{} is {:g}. Give a value from {:g} to {:g}.").format(label_of(name), value, low, high)
        )


def check_choice(name: str, value: str, choices: Collection[str]) -> None:
    """Refuse a word that is not among `choices`."""
    if value not in choices:
        raise FieldwalkerError(tr("{} is '{}'. Choose one of: {}.").format(label_of(name), value, ", ".join(choices)))
