"""A model on all the ground that is to be mapped, which may be more than it learned from."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import shapely
from pyproj import CRS
from scipy.interpolate import make_interp_spline

from fieldwalker.common.language import tr
from fieldwalker.common.legend import Legend
from fieldwalker.common.terrain_words import factor_title
from fieldwalker.core.arrays import Array, Booleans
from fieldwalker.core.feedback import stage
from fieldwalker.core.geo.band_label import BandLabel
from fieldwalker.core.geo.crs import convert_points, metric_crs
from fieldwalker.core.geo.geotiff import write_geotiff
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.sources import RasterSource
from fieldwalker.core.parallel import in_threads
from fieldwalker.core.sites.classify import write_classes
from fieldwalker.core.sites.clustering import Clustering
from fieldwalker.core.sites.ensemble import EnsembleModel
from fieldwalker.core.sites.methods import METHODS
from fieldwalker.core.sites.outcome import Outcome
from fieldwalker.core.sites.sampling import possible_water, sample_area
from fieldwalker.core.sites.saved_model import SavedModel
from fieldwalker.core.sites.stack import FactorStack, open_stack, valid_values
from fieldwalker.core.sites.study import cell_steps
from fieldwalker.core.sites.validation import levels_of

_OVERVIEW_PIXELS = 900
# An uncertainty is rough, and without its last digits it takes far less room.
_UNCERTAINTY_STEPS = 64
_MOST_TIMES_COARSER, _WORTH_A_WARNING = 1.5, 0.002


class Overview(NamedTuple):
    """A small copy of the map, north up: by terrain alone, as it was written, and where a factor was not seen."""

    terrain: Array
    written: Array
    outside: Array


@dataclass(frozen=True)
class SiteMap:
    """`values`, `places` and `is_new` are a sample of the area, as the model reads it. Places are in metres, in `crs`.

    `is_beyond` says that the area may hold ground from which the model did not learn.
    """

    stack: FactorStack
    saved: SavedModel
    clustering: Clustering | None
    crs: CRS | None
    values: Array
    places: Array
    is_new: Booleans
    is_beyond: bool

    @classmethod
    def of(cls, stack: FactorStack, outcome: Outcome, seed: int, *, is_beyond: bool) -> Self:
        """The area is sampled anew, unless it is the very ground that the model was just fitted to."""
        saved, prediction = outcome.saved, outcome.prediction
        clustering, crs = (prediction.clustering, prediction.study.crs) if prediction else (None, None)
        if prediction and not is_beyond:
            study = prediction.study
            stack, is_new = replace(stack, left_out=study.water), np.zeros(study.background.shape, dtype=bool)
            return cls(stack, saved, clustering, crs, study.background, study.background_places, is_new, False)
        sample, grid = sample_area(stack, seed), stack.grid
        seen = dict(zip(saved.bands_among(stack.labels), saved.factors, strict=True))
        if water := [
            (band, level) for band, level, _ in possible_water(stack, sample) if level not in seen[band].levels
        ]:
            stack = replace(stack, left_out=water)
            sample = sample_area(stack, seed)
        points = grid.cells_to_map(*sample.cells)
        crs = crs or metric_crs(grid.crs, shapely.points(points[:1000]))
        values, is_new = saved.reader(stack.labels)(sample.values)
        return cls(stack, saved, clustering, crs, values, convert_points(points, grid.crs, crs), is_new, True)

    @cached_property
    def terrain_index(self) -> Array:
        """Of the sample, by the factors alone."""
        return np.concatenate(list(in_threads(self.saved.model.predict, np.array_split(self.values, 4, axis=1))))

    @cached_property
    def index(self) -> Array:
        """Of the sample, as it is mapped."""
        return self.terrain_index + self.clustering.at(self.places) if self.clustering else self.terrain_index

    @cached_property
    def cell_sides(self) -> Array:
        """A cell's height and width in metres."""
        grid = self.stack.grid
        return np.asarray(np.linalg.norm(cell_steps(grid, np.array([grid.rows, grid.cols]) // 2, self.crs), axis=1))

    @cached_property
    def _read(self) -> Callable[[Array], tuple[Array, Array]]:
        return self.saved.reader(self.stack.labels)

    @property
    def outside_share(self) -> float:
        """The share of the area on which a factor lies outside what the model has seen."""
        return float(self.is_new.any(axis=0).mean())

    def warnings(self) -> list[str]:
        """Of ground that is unlike what the model has seen."""
        warnings, shares = [], self.is_new.mean(axis=1)
        if self.outside_share >= _WORTH_A_WARNING:
            named = [
                f"{factor_title(self.saved.factors[each].name)} ({shares[each]:.1%})"
                for each in np.argsort(-shares)[:3]
                if shares[each] >= _WORTH_A_WARNING / 2
            ]
            text = tr(
                "On {:.1%} of the map, a factor has values that the model did not learn from, so the potential "
                "there is a guess. The map's last band shows where. Most often it is: {}."
            )
            warnings.append(text.format(self.outside_share, "; ".join(named)))
        cell = math.sqrt(self.cell_sides.prod())
        if abs(math.log(cell / self.saved.cell)) > math.log(_MOST_TIMES_COARSER):
            text = tr("The model learned from cells of {:.3g} m, and these are {:.3g} m. Resample the DEM to match.")
            warnings.append(text.format(self.saved.cell, cell))
        return warnings

    def write(self, index_path: Path, classes_path: Path | None, rule: str) -> tuple[dict[str, Legend], Overview]:
        """Write the index with its other bands, and its five classes."""
        grid = self.stack.grid
        step = math.ceil(max(grid.rows, grid.cols) / _OVERVIEW_PIXELS)
        small = np.full((3, math.ceil(grid.rows / step), math.ceil(grid.cols / step)), np.nan, np.float32)

        def blocks() -> Iterator[tuple[Window, Array]]:
            for window, bands, shown in self.stack.map(self._block):
                picked = shown[:, -window.top % step :: step, -window.left % step :: step]
                top, left = math.ceil(window.top / step), math.ceil(window.left / step)
                small[:, top : top + picked.shape[1], left : left + picked.shape[2]] = picked
                yield window, bands

        with stage(0, 0.7):
            write_geotiff(index_path, grid, blocks(), self._labels())
        legends = {"output": Legend(*np.quantile(self.index, [0.02, 0.98]).tolist())}
        if classes_path:
            with open_stack([RasterSource(str(index_path))], guess_categories=False) as index, stage(0.7, 1):
                legends["classes"] = write_classes(
                    classes_path, index, levels_of(self.index, rule), "Susceptibility"
                ).legend()
        return legends, Overview(*(small[:, ::-1] if grid.transform.e > 0 else small))

    def _labels(self) -> list[BandLabel]:
        labels = [BandLabel(f"Susceptibility ({METHODS[self.saved.method].title})")]
        if is_ensemble := isinstance(self.saved.model, EnsembleModel):
            labels.append(BandLabel("Uncertainty"))
        if is_ensemble or self.is_beyond:
            labels.append(BandLabel("Factors outside the range seen"))
        return labels

    def _block(self, window: Window, values: Array, valid: Booleans) -> tuple[Window, Array, Array]:
        """A tile's bands, and those of an `Overview`."""
        model, own = self.saved.model, valid_values(values, valid)
        shown = np.full((4, *valid.shape), np.nan, np.float32)
        terrain, index, outside, uncertainty = shown
        outside[valid] = 0
        if self.is_beyond:
            own, is_new = self._read(own)
            outside[valid] = is_new.sum(axis=0)
        if isinstance(model, EnsembleModel):
            terrain[valid], spread = model.with_uncertainty(model.classes(own))
            uncertainty[valid] = np.ceil(spread * _UNCERTAINTY_STEPS) / _UNCERTAINTY_STEPS
            bands = [1, 3, 2]
        else:
            terrain[valid], bands = model.predict(own), [1, 2] if self.is_beyond else [1]
        index[:] = terrain + self._lifts(window, self.clustering) if self.clustering and valid.any() else terrain
        return window, shown[bands], shown[:3]

    def _lifts(self, window: Window, clustering: Clustering) -> Array:
        """The clustering changes slowly, so it is read at some cells and interpolated between them."""
        stride = max(1, int(clustering.finest_step / self.cell_sides.max()))
        rows, cols = np.arange(window.top, window.bottom), np.arange(window.left, window.right)
        nodes = [np.arange(each[0] // stride, each[-1] // stride + 2) * stride for each in (rows, cols)]
        grid, lattice = self.stack.grid, (each.ravel() for each in np.meshgrid(*nodes, indexing="ij"))
        places = convert_points(grid.cells_to_map(*lattice), grid.crs, self.crs)
        lifts = clustering.at(places).reshape(len(nodes[0]), -1)
        for axis, cells in enumerate((rows, cols)):
            lifts = make_interp_spline(nodes[axis], lifts, k=1, axis=axis, check_finite=False)(cells)
        return lifts
