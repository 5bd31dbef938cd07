"""What training on from a model gained and what it lost, class by class."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.detection.detector import LOOK_ALIKE_CLASS, Finder
from fieldwalker.core.networks.appraisal import appraise
from fieldwalker.core.networks.outlines import Example, Found
from fieldwalker.core.reports.page import Table

# Fewer objects found, by this share of all, is more than chance.
_NOTABLE_LOSS = 0.1


class Trial(NamedTuple):
    """A network with the names of its classes and its threshold."""

    find: Finder
    classes: list[str]
    threshold: float


class Change(NamedTuple):
    """The objects of one class on some ground, with the hits and the false alarms before and after training."""

    name: str
    ground: str
    objects: int
    hits: tuple[int, int]
    false_alarms: tuple[int, int]


def changes_on(tiles: Sequence[Example], ground: str, levels: Array, before: Trial, after: Trial) -> list[Change]:
    """For each class that the tiles hold or that either network sees there. They number their classes as `after`."""
    if not len(tiles):
        return []
    count, numbers = (
        len(after.classes),
        [after.classes.index(name) if name in after.classes else len(after.classes) for name in before.classes],
    )

    def renumbered(images: Array, least: float) -> list[Found]:
        return [each._replace(classes=np.array(numbers)[each.classes]) for each in before.find(images, least)]

    hits, false_alarms = [], []
    for find, threshold in ((renumbered, before.threshold), (after.find, after.threshold)):
        result = appraise(find, tiles, levels, threshold)
        classes = Found.joined(result.found).classes
        hits.append(np.bincount(classes[result.objects.is_hit], minlength=count).tolist())
        false_alarms.append(np.bincount(classes[result.objects.is_false_alarm], minlength=count).tolist())
    objects = np.bincount(np.concatenate([tile.classes for tile in tiles]), minlength=count).tolist()
    changes = [
        Change(
            name,
            ground,
            objects[index],
            (hits[0][index], hits[1][index]),
            (false_alarms[0][index], false_alarms[1][index]),
        )
        for index, name in enumerate(after.classes)
    ]
    return [each for each in changes if (each.objects or any(each.false_alarms)) and each.name != LOOK_ALIKE_CLASS]


def summary_of(changes: Sequence[Change], before: Sequence[str], after: Sequence[str]) -> list[str]:
    """Sentences on the classes that came and went, and on those that are found less often than before."""
    sentences = []
    if added := [name for name in after if name not in (*before, LOOK_ALIKE_CLASS)]:
        sentences.append(tr("New classes: {}.").format(", ".join(added)))
    if dropped := [name for name in before if name not in (*after, LOOK_ALIKE_CLASS)]:
        sentences.append(
            tr("Classes of the starting model that this one no longer finds: {}.").format(", ".join(dropped))
        )
    for each in changes:
        was, now = each.hits
        if each.objects and abs(was - now) > _NOTABLE_LOSS * each.objects:
            text = (
                tr("Lost: of {} objects of the class {} ({}), it finds {}, and the starting model found {}.")
                if now < was
                else tr("Gained: of {} objects of the class {} ({}), it finds {}, and the starting model found {}.")
            )
            sentences.append(text.format(each.objects, each.name, each.ground, now, was))
    return sentences


def table_of_changes(changes: Sequence[Change]) -> Table:
    """All the counts."""
    header = (tr("Class"), tr("Objects"), tr("Found before"), tr("Found now"), tr("False before"), tr("False now"))
    rows = [(f"{each.name} ({each.ground})", each.objects, *each.hits, *each.false_alarms) for each in changes]
    caption = tr(
        "Neither model learned from these tiles in this run. Simulated scenes show what was forgotten, but real "
        "sites elsewhere may fare worse: score both models on some before you replace the old one."
    )
    return Table(tr("Gained and lost"), header, rows, caption)
