"""What the algorithms that search, or compare with a register, declare alike."""

from __future__ import annotations

from ...common.language import tr
from .choices import Ticked
from .files import ModelFile
from .parameter import Parameter
from .values import Field, Metres, Number
from .vectors import LINES, POINTS, POLYGONS, VectorLayer


def detector_parameters(*, advanced: bool) -> list[Parameter]:
    """MODEL, THRESHOLD and CLASSES."""
    model = tr(
        "From 'Teach detector', 'Train detector' or 'Train random forest for mounds'. If empty, the bundled "
        "detector is used."
    )
    score = tr("A lower score finds more sites, and more false alarms. If empty, the model's own minimum is used.")
    classes = tr("If empty, all are kept.")
    return [
        ModelFile("MODEL", tr("Model"), help=model, advanced=advanced),
        Number(
            "THRESHOLD",
            tr("Minimum score"),
            help=score,
            advanced=advanced,
            if_empty=tr("0.5, or the model's own"),
            decimals=3,
        ),
        Ticked(
            "CLASSES", tr("Classes to keep"), "classes_of_model", help=classes, advanced=advanced, if_empty=tr("All")
        ),
    ]


def register_parameters(*, advanced: bool) -> list[Parameter]:
    """REGISTER, and ID_FIELD and DISTANCE, which may be `advanced`."""
    register = tr("It may cover a much larger area than the search.")
    ids = tr("If empty, the field reg_id, id or name is used, or else the row number.")
    distance = tr("Between a detection's outline and its entry in the register.")
    return [
        VectorLayer("REGISTER", tr("Register of known sites"), [POINTS, LINES, POLYGONS], help=register),
        Field("ID_FIELD", tr("Id field of the register"), "REGISTER", help=ids, advanced=advanced),
        Metres("DISTANCE", tr("Maximum distance to an entry"), decimals=1, help=distance, advanced=advanced),
    ]


def names_of_sites() -> list[str]:
    """What users may call the things that a search finds."""
    return [tr("barrow, tumulus, burial mound, cairn, pit, crater, ring ditch, enclosure, charcoal hearth, kiln")]


def names_of_terrain() -> list[str]:
    """What users may call their terrain data."""
    return [tr("DTM, DEM, LiDAR, terrain model, elevation model")]
