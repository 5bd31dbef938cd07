"""The files that one run writes. They replace nothing that it reads, and appear only if it succeeds."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, overload

from fieldwalker.common.overwriting import protect_inputs, refuse_same_names
from fieldwalker.common.staging import AnyPath, staged
from fieldwalker.core.geo.layer_target import LayerTarget, staged_layer
from fieldwalker.core.geo.sources import paths_of
from fieldwalker.core.geo.vectors import Features


class Outputs(ExitStack):
    """Claim every output before the work starts, so that a wrong name is refused at once.

    The inputs are paths, sources, opened DEMs and bands, or lists of those. None and features in memory are skipped.
    """

    def __init__(self, *inputs: Any) -> None:
        super().__init__()
        self.inputs = list(_addresses(inputs))
        self._claimed: list[AnyPath] = []

    def claim(self, output: AnyPath) -> None:
        """Refuse a name that an input or another output has."""
        self._claimed.append(output)
        refuse_same_names(self._claimed)
        protect_inputs(self.inputs, [output])

    def on_success(self, action: Callable[[], None]) -> None:
        """Have this done at the end if nothing has failed, before earlier outputs are published."""
        self.push(lambda error_type, *_: action() if error_type is None else None)

    @overload
    def file(self, output: AnyPath) -> Path: ...
    @overload
    def file(self, output: None) -> None: ...
    def file(self, output: AnyPath | None) -> Path | None:
        """The draft to write in place of a file, or None if that is not wanted."""
        if not output:
            return None
        self.claim(output)
        return self.enter_context(staged(output))

    @overload
    def layer(self, output: AnyPath) -> LayerTarget: ...
    @overload
    def layer(self, output: None) -> None: ...
    def layer(self, output: AnyPath | None) -> LayerTarget | None:
        """The target to write in place of a vector layer, or None if that is not wanted."""
        if not output:
            return None
        self.claim(output)
        return self.enter_context(staged_layer(output, self.inputs))


def _addresses(inputs: Iterable[Any]) -> Iterator[AnyPath]:
    for each in inputs:
        if hasattr(each, "files"):
            yield from each.files
        elif isinstance(each, list | tuple):
            yield from _addresses(each)
        elif not isinstance(each, Features):
            yield from paths_of(each)
