"""What the algorithms that search, or compare with a register, declare alike."""

from __future__ import annotations

from ...common.language import tr
from .files import ModelFile
from .parameter import Parameter
from .values import Field, Metres, Number, Text
from .vectors import LINES, POINTS, POLYGONS, VectorLayer


def detector_parameters(*, advanced: bool) -> list[Parameter]:
    """MODEL, THRESHOLD and CLASSES."""
    model = tr(
        "From 'Teach detector', 'Train detector' or 'Train mound forest'. If empty, the bundled detector is used."
    )
    score = tr("Lower finds more, with more false alarms. If empty, the model's own is used.")
    classes = tr("With commas, such as: mound, ring. If empty, all are kept.")
    return [
        ModelFile("MODEL", tr("Detector or mound forest"), help=model, advanced=advanced),
        Number("THRESHOLD", tr("Minimum score"), help=score, advanced=advanced),
        Text("CLASSES", tr("Classes to keep"), help=classes, advanced=advanced),
    ]


def register_parameters(*, advanced: bool) -> list[Parameter]:
    """REGISTER, and ID_FIELD and DISTANCE, which may be `advanced`."""
    register = tr("It may reach far beyond the searched ground.")
    ids = tr("If empty: reg_id, id or name, or else the number of the row.")
    distance = tr("From a detection's outline to its entry.")
    return [
        VectorLayer("REGISTER", tr("Register of known sites"), [POINTS, LINES, POLYGONS], help=register),
        Field("ID_FIELD", tr("The register's id field"), "REGISTER", help=ids, advanced=advanced),
        Metres("DISTANCE", tr("Greatest distance"), decimals=1, help=distance, advanced=advanced),
    ]
