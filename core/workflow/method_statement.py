"""What a gazetteer says of its method and its coverage. Every sentence is taken from the survey's own records."""

from collections import Counter

import numpy as np

from fieldwalker.common.language import tr
from fieldwalker.common.site_words import share_in_words
from fieldwalker.common.verdicts import ACCEPTED, DISTANCE_FIELD, REJECTED, UNSURE, VERDICT_FIELD
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.vectors import as_objects
from fieldwalker.core.survey.area import searched_area
from fieldwalker.core.survey.detections import Detections
from fieldwalker.core.survey.merging import is_drawn
from fieldwalker.core.survey.record import LIKENESS_SETTING, Searched
from fieldwalker.core.survey.search import remarks_on_heights
from fieldwalker.core.version import VERSION
from fieldwalker.core.workflow.visits import OUTCOME


def method_statement(rows: Detections, dem: Dem, missing_km2: float | None, *, is_public: bool) -> list[str]:
    """Paragraphs on all the `rows`, rejected ones too. `missing_km2` is the area without heights, if that is known."""
    searches = dict.fromkeys(_search_in_words(each, is_public) for each in rows.searches)
    paragraphs = [
        [*searches, _coverage(rows, missing_km2)],
        _review(rows),
        [
            tr(
                "Sizes and pictures come from a terrain model with cells of {:.3g} m. Height, depth and volume are "
                "measured from the former ground, which is a curved surface fitted round each outline."
            ).format(dem.cell),
            *remarks_on_heights(dem),
        ],
        [
            tr(
                "A terrain model shows only what still stands out from the ground. Levelled and buried remains, and "
                "kinds of site that were not searched for, may lie anywhere in the area. Natural and modern features "
                "can look like sites, and neither date nor function can be told from shape alone."
            )
        ],
    ]
    return [" ".join(sentences) for sentences in paragraphs]


def _search_in_words(search: Searched, is_public: bool) -> str:
    settings = search.record.settings
    if LIKENESS_SETTING in settings:
        return tr("The ground was also searched for features that resemble selected sites.")
    if search.date and search.dem and not is_public:
        opening = tr("The terrain model {} was searched on {} with Fieldwalker {}.")
        sentences = [opening.format(search.dem, search.date[:10], search.version or VERSION)]
    else:
        sentences = [tr("A terrain model was searched with Fieldwalker.")]
    if settings.get("model") == "bundled":
        sentences.append(
            tr(
                "Its bundled detector was used: a neural network, trained on simulated earthworks, that looks for "
                "mounds, pits, rings and charcoal hearths about 5 to 50 m across."
            )
        )
    elif "model" in settings:
        named = tr("The model '{}' was used.").format(settings["model"])
        sentences.append(tr("A specially trained model was used.") if is_public else named)
    if "only" in settings:
        sentences.append(tr("Only these classes were kept: {}.").format(settings["only"]))
    if "threshold" in settings:
        sentences.append(tr("The minimum score was {:.3g}, on a scale from 0 to 1.").format(settings["threshold"]))
    return " ".join(sentences)


def _coverage(rows: Detections, missing_km2: float | None) -> str:
    if (area := searched_area(rows.searches)) is None:
        return tr("The layer does not record which ground was searched.")
    searched = tr("The search covered {:,.2f} km².").format(area.km2)
    return searched if missing_km2 is None else f"{searched} {share_in_words(missing_km2, missing_km2 + area.km2)}"


def _review(rows: Detections) -> list[str]:
    counts, drawn = Counter(rows[VERDICT_FIELD]), int(is_drawn(rows).sum())
    judged = [counts[each] for each in (ACCEPTED, UNSURE, REJECTED)]
    sentences = [tr("No detection has been reviewed, so some of those listed will not be sites.")]
    if any(judged):
        text = tr(
            "Features in the survey: {:,}. Accepted on review: {:,}. Unsure: {:,}. Rejected, and not listed here: "
            "{:,}. Not reviewed: {:,}."
        )
        sentences = [text.format(len(rows), *judged, len(rows) - sum(judged))]
    if drawn:
        sentences.append(tr("Added or outlined by a reviewer: {:,}.").format(drawn))
    distances = [each for each in as_objects(rows.column(DISTANCE_FIELD), len(rows)) if isinstance(each, int | float)]
    if distances:
        text = tr(
            "The features were compared with a register of known sites. The entries that match lie up to {:.0f} m away."
        )
        sentences.append(text.format(np.ceil(max(distances))))
    visited = sum(each not in (None, "no_access") for each in as_objects(rows.column(OUTCOME), len(rows)))
    sentences.append(
        tr("Visited in the field: {:,}.").format(visited) if visited else tr("No field visit is recorded.")
    )
    return sentences
