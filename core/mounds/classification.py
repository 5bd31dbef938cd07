"""From candidates and a model to ranked likely mounds."""

from contextlib import ExitStack
from pathlib import Path

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.staging import AnyPath
from fieldwalker.common.verdicts import SEARCH_FIELD, SIZE_FIELDS
from fieldwalker.core.feedback import log, progress
from fieldwalker.core.geo.dem import open_dem
from fieldwalker.core.geo.outputs import Outputs
from fieldwalker.core.geo.sources import RasterInput, VectorInput
from fieldwalker.core.geo.vectors import Features, column_names, count_features, read_batches
from fieldwalker.core.mounds.extra_variables import extra_variables_among
from fieldwalker.core.mounds.model import MoundModel
from fieldwalker.core.mounds.presets import differences, searches_of
from fieldwalker.core.parameters import Share, checked
from fieldwalker.core.results import Result
from fieldwalker.core.survey.detections import Detections
from fieldwalker.core.survey.labels import fields_among
from fieldwalker.core.survey.merging import is_drawn, with_ids
from fieldwalker.core.survey.record import Searched


@checked
def classify_mounds(
    candidates: VectorInput,
    model: AnyPath,
    output: AnyPath | None = None,
    *,
    threshold: Share | None = None,
    report: AnyPath | None = None,
    dem: RasterInput | None = None,
    show_coordinates: bool = False,
) -> Result:
    """Score candidates with a trained forest, and keep the likely mounds.

    Args:
        candidates: From `find_candidates`, with the same settings as those that the forest learned from.
        model: From `train_forest`.
        output: A layer to write. If it holds earlier detections, it is updated and keeps their review.
        threshold: The minimum score. If None, the model's own.
        report, dem: An HTML file with close-ups of the best mounds, and the terrain model to draw them from.
        show_coordinates: Whether the report gives coordinates and the names of files.

    Returns:
        `Detections`, best first.

    Example:
        mounds = fw.classify_mounds("candidates.gpkg", "forest.fwmodel", "mounds.gpkg")
    """
    if report and not dem:
        raise FieldwalkerError(tr("REPORT shows close-ups, which need the DEM. Set INPUT."))
    trained = MoundModel.load(model)
    threshold = trained.threshold if threshold is None else threshold
    searches = searches_of(candidates)
    _check_fit(trained, candidates, searches)
    with ExitStack() as opened:
        terrain = opened.enter_context(open_dem(dem, for_earthworks=True)) if dem and report else None
        outputs = opened.enter_context(Outputs(candidates, model, terrain or dem))
        report_draft = outputs.file(report)
        total, done, likely = count_features(candidates), 0, []
        for batch in read_batches(
            candidates, [*trained.variables, *fields_among(candidates, *SIZE_FIELDS), SEARCH_FIELD]
        ):
            # A row that was drawn among the candidates has no variables to judge it by.
            likely.append(trained.likely_mounds(batch[~is_drawn(batch)], threshold))
            done += len(batch)
            progress(0.9 * done / max(total, 1))
        mounds = with_ids(Detections.ranked(Features.joined(likely), searches))
        if survey := mounds.claim_file(outputs, output):
            survey.write(mounds, searches)
        if terrain and report_draft:
            if len(mounds) and not terrain.covers(mounds.centres, mounds.crs).any():
                text = tr("None of the mounds lies on {}, so the report cannot show them. Choose the candidates' DEM.")
                raise FieldwalkerError(text.format(terrain.name))
            # Matplotlib takes longer to load than a small layer to classify.
            from fieldwalker.core.reports.detections import detections_report

            settings = {tr("Model"): Path(model).stem if show_coordinates else tr("your own"), "THRESHOLD": threshold}
            detections_report(mounds, terrain, [], settings, show_coordinates=show_coordinates).save(report_draft)
    text = tr("Likely mounds: {:,} of {:,} candidates, with a minimum score of {:.3g}.")
    log.info(text.format(len(mounds), total, threshold))
    return Result(mound_count=len(mounds), detections=mounds)


def _check_fit(model: MoundModel, candidates: VectorInput, searches: list[Searched]) -> None:
    if searches and (found := differences(searches[0].record.settings, model.settings)):
        raise FieldwalkerError(
            tr(
                "The candidates were made with other settings than the model's: {}. Find candidates again "
                "with the model's settings, or train a model with these."
            ).format("; ".join(found))
        )
    if absent := sorted(set(extra_variables_among(model.variables)) - set(column_names(candidates))):
        raise FieldwalkerError(
            tr(
                "The candidates lack fields that the model needs ({}), such as '{}'. Find candidates again, with "
                "the same terrain variables, rasters and measures of shape as for its training."
            ).format(len(absent), absent[0])
        )
