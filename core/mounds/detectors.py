"""The two detectors of mounds that a search can drive: all candidates, and those that a forest accepts."""

from copy import copy

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array, Booleans
from fieldwalker.core.feedback import stage
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.tiling import Tile
from fieldwalker.core.mounds.extra_variables import ExtraVariables
from fieldwalker.core.mounds.method import Method
from fieldwalker.core.mounds.model import MoundModel
from fieldwalker.core.mounds.presets import differences, method_of, working_dem
from fieldwalker.core.survey.search import Examined, TileDetector, Tiling


class CandidateDetector(TileDetector):
    """Everything that could be a mound, with its variables. `dem` is at the method's working resolution."""

    def __init__(self, method: Method, dem: Dem, extra: ExtraVariables, *, keeps_peaks: bool = False) -> None:
        self.dem, self.widest, self.classes = dem, method.largest_diameter / dem.cell, ["mound"]
        self._method, self._extra, self._keeps_peaks = method, extra, keeps_peaks

    def tiling(self, size: int | None) -> Tiling:
        """Tiles of any size give the same candidates."""
        return Tiling(size, 1, self._method.halo(self.dem.cell))

    def fingerprint(self) -> object:
        """The settings. Terrain variables depend on ground far beyond a tile, so with them it cannot resume."""
        if self._extra.layers.names:
            return None
        return self._method, self.dem.cell, self._extra.has_shapes, self._keeps_peaks

    def other_inputs(self, tile: Tile) -> list[Array]:
        """The user's own rasters."""
        return [raster.read(tile.padded) for raster in self._extra.rasters]

    def examine(self, tile: Tile, wanted: Booleans) -> Examined:
        """Find the candidates, and count what each step left."""
        features, peaks_by_step, counts = self._method.examine(tile)
        by_step = {step: len(peaks) for step, peaks in zip(self._method.steps, peaks_by_step, strict=True)}
        peaks = peaks_by_step[0] if self._keeps_peaks else np.empty((0, 2))
        return Examined(
            self._extra.added_to(features, tile), by_step | counts | {tr("candidates"): len(features)}, peaks
        )


class ForestDetector(CandidateDetector):
    """The candidates that a forest scores at `threshold` or more. They are found with the model's own settings."""

    def __init__(self, model: MoundModel, dem: Dem, threshold: float) -> None:
        method = method_of(model.settings)
        working = working_dem(dem, method, model.settings["cell_size"])
        if differences({"preset": method.preset, "cell_size": working.cell}, model.settings):
            raise FieldwalkerError(
                tr(
                    "The cells of {} are {:.3g} m wide, too coarse for a random forest that works in cells of "
                    "{:g} m. Use a finer DEM, or train a random forest on this one."
                ).format(dem.name, dem.cell, model.settings["cell_size"])
            )
        own = [name for name in model.variables if name not in method.variables]
        with stage(0, 0):
            super().__init__(method, working, ExtraVariables.named_in(own, working))
        self._model, self._threshold = model, threshold

    def fingerprint(self) -> object:
        """The settings and the threshold."""
        own = super().fingerprint()
        return own and (own, float(self._threshold))

    def at_threshold(self, threshold: float) -> "ForestDetector":
        """The same detector with another minimum score."""
        other = copy(self)
        other._threshold = threshold
        return other

    def examine(self, tile: Tile, wanted: Booleans) -> Examined:
        """Find the candidates, and score them."""
        return Examined(self._model.likely_mounds(super().examine(tile, wanted).features, self._threshold))
