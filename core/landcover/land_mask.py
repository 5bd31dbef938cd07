"""A mask of the ground where mounds are possible, from a composite and a forest."""

import math
from collections.abc import Iterator, Sequence
from typing import Annotated

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.legend import Legend
from fieldwalker.common.staging import AnyPath
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import log, stage
from fieldwalker.core.geo.band import Band, open_all_bands
from fieldwalker.core.geo.band_label import BandLabel
from fieldwalker.core.geo.geotiff import BYTE_NODATA, write_two_geotiffs
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.outputs import Outputs
from fieldwalker.core.geo.sources import RasterInput, VectorInput, raster_source, vector_source
from fieldwalker.core.geo.tiling import Tile, map_tiles
from fieldwalker.core.landcover.land_forest import LandForest
from fieldwalker.core.landcover.report import accuracies, mask_report
from fieldwalker.core.landcover.samples import image_of, sample_polygons
from fieldwalker.core.parameters import Range, Seed, Share, checked
from fieldwalker.core.reports.page import names_if
from fieldwalker.core.results import Result

_MASK = BandLabel("Land mask", classes={0: tr("Unsuitable"), 1: tr("Suitable")})
_PROBABILITY = BandLabel("Probability of suitable ground")
_OVERVIEW_SIDE = 900


class MaskedLand:
    """A forest's verdict on a composite. `overview`, a small copy, and `suitable_share` fill as `blocks` are read."""

    def __init__(self, bands: list[Band], forest: LandForest, threshold: float) -> None:
        self._bands, self._forest, self._threshold = bands, forest, threshold
        self.grid = bands[0].grid
        self._step = math.ceil(max(self.grid.rows, self.grid.cols) / _OVERVIEW_SIDE)
        shape = math.ceil(self.grid.rows / self._step), math.ceil(self.grid.cols / self._step)
        self.overview = np.full(shape, np.nan, dtype=np.float32)
        self._cells = np.zeros(2, dtype=np.int64)

    @property
    def suitable_share(self) -> float:
        """The share of the cells with data that are suitable."""
        return float(self._cells[1] / max(self._cells.sum(), 1))

    def blocks(self) -> Iterator[tuple[Window, Array, Array]]:
        """Each tile's mask, as bytes, and its probability."""
        step = self._step
        for window, probability in map_tiles(self._bands[0], self._classify, 0, 512):
            mask = np.where(np.isnan(probability), np.uint8(BYTE_NODATA), probability >= self._threshold)
            self._cells += np.bincount(mask.ravel(), minlength=2)[:2]
            small = mask[-window.top % step :: step, -window.left % step :: step]
            place = Window(math.ceil(window.top / step), math.ceil(window.left / step), *small.shape)
            self.overview[place.inside(Window(0, 0, *self.overview.shape))] = np.where(small <= 1, small, np.nan)
            yield window, mask, probability

    def _classify(self, tile: Tile) -> tuple[Window, Array]:
        return tile.window, self._forest.probability(image_of(tile, self._bands))


@checked
def land_mask(
    composite: RasterInput,
    training: VectorInput | None = None,
    field: str | None = None,
    suitable: Sequence[str | float] | None = None,
    *,
    output: AnyPath,
    probability: AnyPath | None = None,
    model_output: AnyPath | None = None,
    report: AnyPath | None = None,
    model: AnyPath | None = None,
    threshold: Share = 0.5,
    trees: Annotated[int, Range(1, 5000)] = 128,
    show_coordinates: bool = False,
    seed: Seed = 1,
) -> Result:
    """Map where mounds are possible, with a random forest that learns from land-cover polygons or was saved earlier.

    Args:
        composite: An image, such as a Sentinel-2 composite. All its bands are used.
        training, field: Polygons, and their field with the land cover. None needs a `model`.
        suitable: The values of `field` where mounds are possible: a list, or a text with semicolons or commas.
        output: The GeoTIFF to write, with 1 for suitable ground and 0 for the rest.
        probability: A GeoTIFF for the share of trees that vote for suitable ground. None writes none.
        model_output: A file for the forest. None writes none.
        report: An HTML file with the mask and its accuracy. None writes none.
        model: A saved forest, instead of `training`.
        threshold: The minimum share of votes for suitable ground.
        trees: The number of trees to grow.
        show_coordinates: Whether the report names the layers.
        seed: The same seed gives the same forest.

    Returns:
        The figures `suitable_share`, `accuracy` and `balanced_accuracy`. The accuracies are on held-out polygons, and
        None with a saved forest or with only one polygon of a kind.

    Example:
        fw.land_mask("composite.tif", "cover.gpkg", "cover", ["heath"], output="land.tif")
    """
    if bool(model) == bool(training) or (training and not (field and suitable)):
        raise FieldwalkerError(tr("Set TRAINING with FIELD and SUITABLE, or else set only MODEL."))
    with open_all_bands(raster_source(composite)) as bands, Outputs(bands[0], training, model) as outputs:
        drafts = outputs.file(output), outputs.file(probability)
        model_draft, report_draft = outputs.file(model_output), outputs.file(report)
        names = [band.dataset.descriptions[band.index - 1] or f"band {band.index}" for band in bands]
        if training and field and suitable:
            with stage(0, 0.1):
                samples = sample_polygons(bands, training, field, suitable, seed)
            with stage(0.1, 0.4):
                forest = LandForest.train(samples, names, trees, seed)
        else:
            forest = LandForest.load(model or "", names)
        if model_draft:
            forest.save(model_draft)
        land = MaskedLand(bands, forest, threshold)
        with stage(0.4, 1):
            write_two_geotiffs(drafts, land.grid, land.blocks(), ([_MASK], [_PROBABILITY]))
        if report_draft:
            layers = {tr("Composite"): bands[0].name, tr("Training polygons"): training and vector_source(training)}
            settings = names_if(show_coordinates, layers)
            if training and suitable:
                settings["SUITABLE"] = f"{field}: {'; '.join(map(str, suitable))}"
            mask_report(forest, threshold, land.suitable_share, land.overview, settings).save(report_draft)
    figures = accuracies(forest.held_out, threshold)
    log.info(tr("{:.0%} of the ground is suitable.").format(land.suitable_share))
    if forest.held_out:
        log.info(tr("The accuracy in the test is {:.1%}.").format(figures["accuracy"]))
    legends = {"output": _MASK.legend(), "probability": Legend(0, 1)}
    return Result(figures, suitable_share=land.suitable_share, legends=legends)
