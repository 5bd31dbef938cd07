"""The part of the training report that shows what the forest goes by."""

from collections.abc import Mapping

import numpy as np

from fieldwalker.common.language import tr
from fieldwalker.core.learning.explanation import interactions, minimal_depth, partial_dependence, permutation_losses
from fieldwalker.core.learning.growing import GrownForest
from fieldwalker.core.mounds.variables import as_shown
from fieldwalker.core.reports import charts
from fieldwalker.core.reports.page import Figure, Table

_VARIABLES_LISTED = 15
_VARIABLES_DRAWN = 6
# Of each line of partial dependence.
_STEPS = 16
_ROWS_PER_CLASS = 100


def explanation(grown: GrownForest, meanings: Mapping[str, str], seed: int) -> tuple[list[Figure], list[Table]]:
    """Figures and tables on a forest's variables. `meanings` has the forest's variables in order."""
    names, labels = list(meanings), [f"{meaning} ({name})" for name, meaning in meanings.items()]
    losses, depths = 100 * permutation_losses(grown, seed).mean(axis=0), minimal_depth(grown.forest, len(names))
    best, purest = (np.argsort(-values, kind="stable")[:_VARIABLES_LISTED] for values in (losses, grown.importance))
    rng = np.random.default_rng(seed)
    classes = {tr("Mounds"): grown.table[grown.positive], tr("Other candidates"): grown.table[~grown.positive]}
    samples = {kind: rng.permutation(len(table))[:_ROWS_PER_CLASS] for kind, table in classes.items()}
    # Of variables that mean the same, such as a layer's percentiles, only the best is drawn.
    kinds = [meanings[names[index]] for index in np.argsort(-losses, kind="stable")]
    drawn = np.argsort(-losses, kind="stable")[np.sort(np.unique(kinds, return_index=True)[1])[:_VARIABLES_DRAWN]]
    panels, boxes = {}, {}
    for index in drawn:
        ends = [np.quantile(table[:, index], (0.05, 0.95)) for table in classes.values()]
        values = np.linspace(np.min(ends), np.max(ends), _STEPS)
        title, shown = as_shown(names[index], values)
        boxes[title] = {kind: as_shown(names[index], table[:, index])[1] for kind, table in classes.items()}
        panels[title] = {
            kind: (shown, partial_dependence(grown.forest, table[samples[kind]], index, values))
            for kind, table in classes.items()
        }
    figures = [
        Figure(
            tr("Permutation importance"),
            charts.bars([labels[index] for index in best], losses[best], tr("Increase in error, percentage points")),
            tr(
                "How much the error grows when the values of one variable are shuffled. Mounds and other "
                "candidates count equally. Similar variables can replace each other, so each of them may seem "
                "unimportant."
            ),
        ),
        Figure(
            tr("Box plots of mounds and other candidates"),
            charts.box_panels(boxes),
            tr(
                "A box contains the middle half of the candidates, and its whiskers nine in ten. The less two "
                "boxes overlap, the better that variable separates them."
            ),
        ),
        Figure(
            tr("Partial dependence"),
            charts.line_panels(panels, "", tr("Mean score")),
            tr(
                "The score that candidates would get if only this variable were changed. Where a line is high, "
                "such values suggest a mound."
            ),
        ),
    ]
    ranked = [
        (labels[index], f"{100 * grown.importance[index]:.1f}", f"{depths[index]:.2f}")
        for index in sorted(purest, key=lambda index: depths[index])
    ]
    pairs = [
        (names[first], names[second], f"{trees / len(grown.forest.roots):.0%}", f"{depth:.2f}")
        for first, second, trees, depth in interactions(grown.forest, drawn, len(names))[:10]
    ]
    tables = [
        Table(
            tr("Variable importance and minimal depth"),
            (tr("Variable"), tr("Share of the decrease in impurity, %"), tr("Minimal depth")),
            ranked,
            tr(
                "Minimal depth is the number of splits in a tree before it first uses a variable. The smaller it "
                "is, the more candidates depend on that variable."
            ),
        ),
        Table(
            tr("Strongest interactions"),
            (tr("First variable"), tr("Second variable"), tr("Number of trees"), tr("Splits between them")),
            pairs,
            tr(
                "The trees often use these variables one after the other. The second decides the cases that the "
                "first leaves open."
            ),
        ),
    ]
    return figures, tables
