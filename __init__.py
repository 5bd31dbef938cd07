"""Fieldwalker: archaeological prospection, as a QGIS plugin and as a library.

    import fieldwalker as fw

    found = fw.detect("dtm.vrt", classes=["mound"])

Each name loads on first use, so that QGIS imports no NumPy.
"""

from importlib import import_module
from typing import Any

# Each public function's place under `core`, in the order of the reference page.
FUNCTIONS = {
    "survey": "workflow.surveying.survey",
    "detect": "detection.prediction.detect_features",
    "score": "detection.assessment.score_detections",
    "filter_detections": "detection.filtering.filter_detections",
    "compare_with_register": "workflow.register_comparison.compare_with_register",
    "measure_features": "workflow.measuring.measure_features",
    "find_similar": "workflow.similar.find_similar",
    "gazetteer": "workflow.gazetteer.gazetteer",
    "field_package": "workflow.field_package.field_package",
    "import_visits": "workflow.visit_import.import_visits",
    "relief_pictures": "relief.several.relief_pictures",
    "blend_relief": "relief.several.blend_relief",
    "mosaic_tiles": "mosaic.mosaic.mosaic_tiles",
    "terrain_from_points": "pointclouds.terrain.terrain_from_points",
    "extract_streams": "sites.streams.extract_streams",
    "walking_time": "sites.walking_time.walking_time",
    "slope_position": "sites.slope_position.slope_position",
    "terrain_variables": "morphometry.terrain_variables.terrain_variables",
    "invert_dem": "simulation.inversion.invert_dem",
    "site_factors": "sites.terrain_factors.site_factors",
    "classify_factor": "sites.classify.classify_factor",
    "rasterize_factor": "sites.classify.rasterize_factor",
    "assess_association": "sites.association.assess_association",
    "map_susceptibility": "sites.susceptibility.map_susceptibility",
    "find_candidates": "mounds.candidates.find_candidates",
    "train_forest": "mounds.training.train_forest",
    "classify_mounds": "mounds.classification.classify_mounds",
    "sample_landscape": "simulation.landscape.sample_landscape",
    "simulate_features": "simulation.simulate.simulate_features",
    "make_training_tiles": "detection.making_tiles.make_training_tiles",
    "teach_detector": "detection.teaching.teach.teach_detector",
    "train_detector": "detection.training.train_detector",
    "sentinel_composite": "landcover.composite.sentinel_composite",
    "land_mask": "landcover.land_mask.land_mask",
    "apply_mask": "landcover.masking.apply_mask",
}
# The module of each other public name.
OTHERS = {
    "Detections": "core.survey.detections",
    "Score": "core.survey.comparison",
    "Result": "core.results",
    "RasterSource": "core.geo.sources",
    "VectorSource": "core.geo.sources",
    "FieldwalkerError": "common.errors",
    "listening": "core.feedback",
}
__all__ = ["relief", *FUNCTIONS, *OTHERS]


def __getattr__(name: str) -> Any:
    if name == "relief":
        return import_module(".relief", __name__)
    if name in FUNCTIONS:
        globals()[name] = import_module(".core.interface", __name__).public_function(name, FUNCTIONS[name])
    elif name in OTHERS:
        globals()[name] = getattr(import_module(f".{OTHERS[name]}", __name__), name)
    else:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return globals()[name]


def __dir__() -> list[str]:
    return __all__


def classFactory(iface: Any) -> Any:  # noqa: N802
    """QGIS's entry point. The import is late so that the library loads without QGIS."""
    from .plugin import FieldwalkerPlugin

    return FieldwalkerPlugin(iface)
