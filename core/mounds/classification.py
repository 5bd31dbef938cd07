"""From candidates and a model to a ranked layer of likely mounds."""

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.staging import AnyPath
from fieldwalker.common.verdicts import SEARCH_FIELD
from fieldwalker.core.feedback import log, progress
from fieldwalker.core.geo.sources import VectorInput, paths_of
from fieldwalker.core.geo.vector_output import geometry_type
from fieldwalker.core.geo.vectors import Features, column_names, count_features, read_batches
from fieldwalker.core.mounds.attachments import attached_variables
from fieldwalker.core.mounds.model import MoundModel, variable_table
from fieldwalker.core.mounds.presets import differences, searches_of
from fieldwalker.core.mounds.size import SIZE_COLUMNS
from fieldwalker.core.parameters import Share, checked
from fieldwalker.core.results import Result
from fieldwalker.core.survey.matching import best_of_overlaps
from fieldwalker.core.survey.merging import is_drawn
from fieldwalker.core.survey.survey_file import staged_survey


@checked
def classify_mounds(
    candidates: VectorInput, model: AnyPath, output: AnyPath, *, threshold: Share | None = None
) -> Result:
    """Write the candidates that score at least `threshold` (by default the model's own), best first.

    If `output` holds earlier detections, it is updated and keeps their review.
    """
    trained = MoundModel.load(model)
    threshold = trained.threshold if threshold is None else threshold
    searches = searches_of(candidates)
    for searched in searches[:1]:
        if found := differences(searched.search.settings, trained.settings):
            raise FieldwalkerError(
                tr(
                    "The candidates were made with other settings than the model's: {}. Find candidates again "
                    "with the model's settings, or train a model with these."
                ).format("; ".join(found))
            )

    if absent := sorted(set(attached_variables(trained.variables)) - set(column_names(candidates))):
        raise FieldwalkerError(
            tr(
                "The model needs {} field(s) that the candidates lack, such as '{}'. Find candidates with "
                "the VARIABLES, RASTERS and EXTRA_SHAPES that it was trained with."
            ).format(len(absent), absent[0])
        )

    total, done, likely = count_features(candidates), 0, []
    for batch in read_batches(candidates, [*trained.variables, *SIZE_COLUMNS, SEARCH_FIELD]):
        done += len(batch)
        # A row that was drawn among the candidates has no variables to judge it by.
        batch = batch[~is_drawn(batch)]
        columns = {
            "score": trained.forest.predict(variable_table(batch, trained.variables)),
            "class": np.full(len(batch), "mound", dtype=object),
            **{name: batch.columns[name] for name in (*SIZE_COLUMNS, SEARCH_FIELD)},
        }
        likely.append(Features(batch.shapes, columns, batch.crs)[columns["score"] >= threshold])
        progress(0.9 * done / max(total, 1))
    mounds = Features.joined(likely).in_place_order()
    mounds = mounds[best_of_overlaps(mounds.shapes, mounds.columns["score"])]
    ranked = Features(mounds.shapes, {"rank": np.arange(1, len(mounds) + 1), **mounds.columns}, mounds.crs)
    kind, inputs = geometry_type(ranked.shapes), paths_of(candidates, model)
    with staged_survey(output, inputs, kind, ranked[:1].centres, ranked.crs) as survey:
        survey.write(ranked, searches)
    log.info(
        tr("{:,} likely mounds among {:,} candidates, at a threshold of {:.3g}.").format(len(mounds), total, threshold)
    )
    return Result(mound_count=len(mounds))
