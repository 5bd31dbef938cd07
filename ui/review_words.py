"""What the review panel says of a row, and of the whole review."""

from __future__ import annotations

from typing import Any

from ..common.language import tr
from ..common.site_words import kind_in_words, sizes_in_words, verdict_words
from ..common.verdicts import KNOWN
from .review import Review


def progress_of(review: Review, min_score: float) -> str:
    """The counts, and the estimate if there is a sample."""
    text = tr("In the list: {}. Left to review: {}.").format(len(review.queue), review.remaining)
    if min_score > 0:
        text += " " + tr("Minimum score: {:.2f}.").format(min_score)
    if estimate := review.estimate():
        text += " " + tr("Judging by the sample, about {} of {} are real (95% interval: {} to {}).").format(
            estimate[0], review.population, *estimate[1:]
        )
    return text


def facts_of(review: Review, values: dict[str, Any], is_entry: bool) -> str:
    """The current row in one line."""
    row = review.queue[review.position]
    if is_entry and review.rows[row].status == KNOWN:
        return tr("{} now has a site in the survey.").format(review.rows[row].entry)
    if is_entry:
        return tr("{} is in the register, but was not detected.").format(review.rows[row].entry)
    score, kind = review.scores[row], review.kind_of(row)
    facts = [kind_in_words(kind), *sizes_in_words(values)]
    if score is None and "score" in values:
        facts.append(tr("drawn"))
    if verdict := review.verdicts[row].verdict:
        facts.append(verdict_words().get(verdict, verdict))
    return ", ".join(filter(None, facts))
