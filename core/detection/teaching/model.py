"""A taught model. It holds the detector that it began from and the shape network, so later ones cannot change it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from fieldwalker.common.staging import AnyPath
from fieldwalker.core.arrays import Array
from fieldwalker.core.detection.detector import BUNDLED, Detector
from fieldwalker.core.detection.teaching.lesson import Lesson
from fieldwalker.core.detection.teaching.linear import Line
from fieldwalker.core.detection.teaching.shape_network import VIEW, ShapeNetwork
from fieldwalker.core.detection.teaching.template import Template
from fieldwalker.core.learning.model_file import arrays_under, damaged_model, is_model_of_kind, read_model, write_model

_KIND = "taught detector"
_NUMBERS = ("cell", "diameter", "gate", "gain", "template_weight", "first_weight", "middle")


@dataclass(frozen=True)
class TaughtModel:
    """It holds no coordinates, and of the examples only their mean picture and features."""

    first: Detector
    network: ShapeNetwork
    lessons: list[Lesson]

    @property
    def threshold(self) -> float:
        """That of the first detector, so that its classes give what they gave."""
        return self.first.threshold

    @classmethod
    def untaught(cls) -> Self:
        """The bundled detector."""
        return cls(Detector.load(BUNDLED), ShapeNetwork.bundled(), [])

    @staticmethod
    def is_in(path: AnyPath) -> bool:
        """Whether a file says that it is one."""
        return is_model_of_kind(path, _KIND)

    def save(self, path: Path) -> None:
        """Write the model file."""
        first_header, first_arrays = self.first.stored()
        arrays = {f"first/{name}": each for name, each in first_arrays.items()} | self.network.arrays()
        for index, each in enumerate(self.lessons):
            parts = {
                "sweep": np.append(*each.sweep),
                "judge": np.append(*each.judge),
                "template": each.template.picture,
                "rings": each.template.rings,
            }
            arrays |= {f"lessons/{index}/{name}": values for name, values in parts.items()}
        lessons = [{name: getattr(each, name) for name in ("name", *_NUMBERS)} for each in self.lessons]
        write_model(path, _KIND, {"first": first_header, "lessons": lessons}, arrays, is_packed=False, version=2)

    @classmethod
    def load(cls, path: AnyPath) -> Self:
        """Read and check a model file."""
        header, arrays = read_model(path, _KIND)
        try:
            first = Detector.from_stored(header["first"], arrays_under("first", arrays), path)
            network, stored = ShapeNetwork.of(arrays), enumerate(header["lessons"])
            return cls(
                first,
                network,
                [_lesson(each, arrays_under(f"lessons/{index}", arrays), network) for index, each in stored],
            )
        except ImportError:
            raise
        except Exception as error:  # ONNX Runtime's errors share no base.
            raise damaged_model(path) from error


def _lesson(stored: dict[str, Any], arrays: dict[str, Array], network: ShapeNetwork) -> Lesson:
    """A trial on level ground raises unless its parts fit together."""
    sweep, judge = (Line(arrays[name][:-1], float(arrays[name][-1])) for name in ("sweep", "judge"))
    template, numbers = Template(arrays["template"], arrays["rings"]), {name: float(stored[name]) for name in _NUMBERS}
    lesson = Lesson(name=str(stored["name"]), sweep=sweep, judge=judge, template=template, **numbers)
    blank = np.zeros((1, 3, VIEW, VIEW), np.float32)
    trial = [*sweep(network.sweep(blank).in_the_middle()), *lesson.logits(network, blank), *numbers.values()]
    is_sound = 0.2 <= lesson.cell <= 10 and 1 <= lesson.diameter <= 200 and 0 <= lesson.first_weight <= 1
    if not (is_sound and np.isfinite(trial).all()):
        raise ValueError(stored)
    return lesson
