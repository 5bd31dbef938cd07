"""Detections against known sites, by class and on the ground that was searched."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from fieldwalker.core.arrays import Array
from fieldwalker.core.survey.matching import Pairs, assign
from fieldwalker.core.survey.search import Searched

BUNDLED_CLASSES = ("mound", "pit", "ring", "hearth")


def known_classes(found: Collection[str], searches: Sequence[Searched]) -> set[str]:
    """The classes that the detector can tell apart: as its searches record them, or as its detections show."""
    recorded = {name for each in searches for name in each.search.classes or ()}
    names = recorded | set(found) - {""}
    is_bundled = any(each.search.settings.get("model") == "bundled" for each in searches)
    return (
        names | set(BUNDLED_CLASSES)
        if is_bundled or (not recorded and names and names <= set(BUNDLED_CLASSES))
        else names
    )


def of_one_class(pairs: Pairs, found: Array, labelled: Array, known: Collection[str]) -> Pairs:
    """A label of a known class needs a detection of that class. Any other name, and no name, fits all."""
    ours, theirs = found[pairs.finds], labelled[pairs.labels]
    fits = (ours == theirs) | (ours == "") | ~np.isin(theirs, list(known))
    return Pairs(*(column[fits] for column in pairs))


def confusions(pairs: Pairs, scores: Array, label_of: Array, found: Array, labelled: Array) -> Counter[tuple[str, str]]:
    """How often a label of one class met a detection of another, or the same. Hits come first, then what is left."""
    is_free = (label_of[pairs.finds] < 0) & ~np.isin(pairs.labels, label_of)
    met = np.where(label_of >= 0, label_of, assign(Pairs(*(column[is_free] for column in pairs)), scores))
    return Counter(zip(labelled[met[met >= 0]].tolist(), found[met >= 0].tolist(), strict=True))
