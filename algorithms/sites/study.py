"""What the algorithms that compare sites with factors declare alike."""

from ...common.language import tr
from ..framework.parameter import Parameter
from ..framework.values import Choice, Integer, Seed


def study_parameters() -> list[Parameter]:
    """How sites and factors are counted."""
    return [
        Choice(
            "PRESET",
            tr("Counting"),
            help=tr("'default' counts sites. 'paper' counts their cells, as Abou Diwan (2025) does."),
            advanced=True,
        ),
        Integer(
            "FOOTPRINT",
            tr("Width of a point site (cells)"),
            help=tr("If empty, it is 1, or 4 with the counting 'paper'."),
            advanced=True,
        ),
        Integer(
            "CLASS_COUNT",
            tr("Classes of a continuous factor"),
            help=tr("With few sites, use few classes."),
            advanced=True,
        ),
        Seed(),
    ]
