"""The bundled detector.

A hit lies within 10 m of a label. None of this ground was trained on, but its errors were studied and the threshold
was chosen on it. Sologne's heights are a local relief model at an assumed scale, and many discs there have no label.
No real rings are known.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from fieldwalker.benchmarks.harness import own_copy, print_table, read_heights, write_heights
from fieldwalker.benchmarks.mound_accuracy import DUNES, ORDINARY
from fieldwalker.core.detection.detector import BUNDLED, Detector
from fieldwalker.core.geo.vectors import Features, read_features
from fieldwalker.core.simulation.scenes import CLASSES
from fieldwalker.core.survey.comparison import MatchingRule, compare
from fieldwalker.core.survey.detections import Detections
from fieldwalker.core.survey.scoring import Evaluation
from fieldwalker.test.data_folder import FIRST_DETECTOR
from fieldwalker.test.harness import run

MODELS = {"Bundled": BUNDLED, "Version 0.1": FIRST_DETECTOR}
LEAST_SCORE = 0.02


def finds_in(folder: Path, dem: Path, **values: Any) -> tuple[Features, float]:
    """All detections down to a low score, and the km² searched."""
    found = run("detectfeatures", **{"THRESHOLD": LEAST_SCORE, **values}, INPUT=dem, OUTPUT=folder / "found.gpkg")
    return read_features(found["OUTPUT"], ["score", "class"]), found["SEARCHED_KM2"]


def evaluated(
    detections: Features, name: str, labels: Features, threshold: float, uncertain: Features | None = None
) -> Evaluation:
    """The detections of one class against labels. A hit lies within 10 m of a point, or inside an outline."""
    own = detections[detections.columns["class"] == name]
    own = Detections(own.shapes, own.columns, own.crs)
    return compare(own, labels, MatchingRule(10), uncertain=uncertain, threshold=threshold).evaluation


def on_laboreiro(detections: Features, laboreiro: Path, threshold: float) -> Evaluation:
    """Mounds against the 40 visible labels. The other five count neither way."""
    labels = read_features(laboreiro / "mounds.gpkg", ["visible"])
    visible, doubtful = (labels[labels.columns["visible"] == flag] for flag in (1, 0))
    return evaluated(detections, "mound", visible, threshold, doubtful)


def _figures(folder: Path, model: Path) -> Iterator[tuple[str, str]]:
    threshold, laboreiro = Detector.load(model).threshold, folder / "laboreiro-mounds"
    result = on_laboreiro(finds_in(folder, laboreiro / "dtm.vrt", MODEL=model)[0], laboreiro, threshold)
    yield "Laboreiro: hits of 40, and false mounds", f"{result.hits}, {result.false_alarms}"
    yield "Laboreiro: AP", f"{result.curve().average_precision:.3f}"

    sweden = folder / "sweden-hunting-pits"
    detections = finds_in(folder, sweden / "dtm_0p5m.tif", MODEL=model)[0]
    result = evaluated(detections, "pit", read_features(sweden / "pits.gpkg"), threshold)
    yield "Sweden: hits of 4, and false pits", f"{result.hits}, {result.false_alarms}"

    hearths = read_features(folder / "sologne-hearths" / "hearths.gpkg")
    heights, grid = read_heights(folder / "sologne-hearths" / "relief.tif")
    for scale in (1, 0.5, 2):
        detections = finds_in(folder, write_heights(folder / "sologne.tif", scale * heights, grid), MODEL=model)[0]
        result = evaluated(detections, "hearth", hearths, threshold)
        curve = result.curve()
        if scale == 1:
            yield "Sologne: hits of 198, and false hearths", f"{result.hits}, {result.false_alarms}"
        yield (
            f"Sologne, heights × {scale:g}: AP, and recall at precision 0.75",
            f"{curve.average_precision:.3f}, {curve.recall[curve.precision >= 0.75].max(initial=0):.3f}",
        )

    for ground, names in (("ordinary ground", ORDINARY), ("dunes", DUNES)):
        dems = [folder / "terrain-test" / f"{name}.tif" for name in names]
        parts, areas = zip(*(finds_in(folder, dem, MODEL=model, THRESHOLD=threshold) for dem in dems), strict=True)
        classes = np.concatenate([part.columns["class"] for part in parts])
        for name in CLASSES:
            count = np.sum(classes == name)
            yield f"False {name}s on {sum(areas):.1f} km² of {ground}", f"{count} ({count / sum(areas):.2f} per km²)"


def main(folder: Path) -> None:
    """Each model runs at its own threshold."""
    for name in ("laboreiro-mounds", "sweden-hunting-pits", "sologne-hearths", "terrain-test"):
        own_copy(name, folder)
    columns = [dict(_figures(folder, model)) for model in MODELS.values()]
    print_table(("", *MODELS), ((name, *(column[name] for column in columns)) for name in columns[0]))
