"""What the algorithms that compare sites with factors declare alike."""

from ...common.language import tr
from ..framework.choice_words import preset_words
from ..framework.choices import Choice
from ..framework.parameter import Parameter
from ..framework.values import Integer, Seed


def study_parameters() -> list[Parameter]:
    """How sites and factors are counted."""
    return [
        Choice(
            "PRESET",
            tr("Counting"),
            preset_words("Abou Diwan (2025)"),
            help=tr("The recommended way counts sites. Abou Diwan (2025) counts their cells."),
            advanced=True,
        ),
        Integer(
            "FOOTPRINT",
            tr("Width of a point site (cells)"),
            help=tr("If empty, it is 1, or 4 when counting as in Abou Diwan (2025)."),
            advanced=True,
            if_empty=tr("1, or 4 as in Abou Diwan (2025)"),
        ),
        Integer(
            "CLASS_COUNT",
            tr("Classes of a continuous factor"),
            help=tr("With few sites, use few classes."),
            advanced=True,
        ),
        Seed(),
    ]
