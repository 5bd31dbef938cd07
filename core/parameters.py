"""A function's signature is the one place for its defaults, ranges and choices.

`checked` enforces them, and `make docs` copies them to resources/signatures.json for the dialogs.
"""

import inspect
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import wraps
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, ParamSpec, TypeVar, Union, get_args, get_origin

from fieldwalker.common.ranges import check_choice, check_range

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class Range(NamedTuple):
    """Annotates a number with its limits, both included."""

    low: float
    high: float


class OneOf:
    """Annotates a word with choices that a table defines. Choices that are only words are a `Literal`."""

    def __init__(self, *groups: Collection[str]) -> None:
        self.choices = tuple(word for group in groups for word in group)


Device = Literal["auto", "cpu", "cuda", "mps"]
Preset = Literal["default", "paper"]
Seed = Annotated[int, Range(0, 2**31 - 1)]
Share = Annotated[float, Range(0, 1)]
TileSize = Annotated[int, Range(16, 8192)]
# Metres on the ground. What a DEM's cells allow is checked later.
Length = Annotated[float, Range(0, 100_000)]
# Metres to keep clear of something.
Clearance = Annotated[float, Range(0, 10_000)]
# Metres between a detection and the known site that it may match.
MatchingDistance = Annotated[float, Range(0.1, 1000)]


@dataclass(frozen=True)
class Rule:
    """What the annotation of one parameter allows. `types` are those of the value, or of each item of a list."""

    types: tuple[Any, ...]
    is_list: bool
    limits: Range | None
    choices: tuple[str, ...]

    @classmethod
    def of(cls, annotation: Any) -> "Rule":
        """Read an annotation.

        >>> rule = Rule.of(Sequence[Literal["a", "b"]] | None)
        >>> rule.is_list, rule.choices
        (True, ('a', 'b'))
        """
        parts = list(_parts_of(annotation))
        choices = [word for part in parts if get_origin(part) is Literal for word in get_args(part)]
        choices += [word for part in parts if isinstance(part, OneOf) for word in part.choices]
        limits = next((part for part in parts if isinstance(part, Range)), None)
        types = [part for part in parts if not isinstance(part, Range | OneOf) and part not in (Sequence, NoneType)]
        return cls(tuple(types), Sequence in parts, limits, tuple(choices))

    def apply(self, name: str, value: Any) -> Any:
        """The value if it is allowed. For a list, one item will do, and so will words with commas between them."""
        if value is None:
            return None
        if self.is_list:
            value = self._as_list(value)
        for item in value if self.is_list else [value]:
            if self.limits:
                check_range(name.upper(), item, *self.limits)
            if self.choices:
                check_choice(name.upper(), item, self.choices)
        return value

    def _as_list(self, value: Any) -> list[Any]:
        if isinstance(value, str) and set(self.types) == {int}:
            words = re.findall(r"[^\s,;]+", value)
            return [int(word) if word.isdecimal() else word for word in words]
        is_of_words = self.choices or set(self.types) == {str}
        if isinstance(value, str) and is_of_words:
            return [word.strip() for word in re.split("[,;]", value) if word.strip()]
        return [value] if isinstance(value, str) or not hasattr(value, "__iter__") else list(value)


def _parts_of(annotation: Any) -> Iterator[Any]:
    origin = get_origin(annotation)
    if origin is Sequence:
        yield Sequence
    if origin in (Union, UnionType, Annotated, Sequence):
        for part in get_args(annotation):
            yield from _parts_of(part)
    else:
        yield annotation


def rules_of(function: Callable[..., Any]) -> dict[str, Rule]:
    """The rule for each parameter."""
    return {name: Rule.of(each.annotation) for name, each in inspect.signature(function).parameters.items()}


def checked(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Refuse arguments that the annotations do not allow, before the function does anything."""
    rules = rules_of(function)

    @wraps(function)
    def checking(*args: Any, **kwargs: Any) -> _Result:
        allowed = [rules[name].apply(name, value) for name, value in zip(rules, args, strict=False)]
        named = {name: rules[name].apply(name, value) if name in rules else value for name, value in kwargs.items()}
        return function(*allowed, *args[len(allowed) :], **named)

    return checking
