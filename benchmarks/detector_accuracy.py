"""The bundled detector on the Laboreiro mounds, the Swedish pits and 28.3 km² without known sites."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from fieldwalker.benchmarks.harness import own_copy, print_table
from fieldwalker.benchmarks.mound_accuracy import DUNES, ORDINARY
from fieldwalker.core.detection.detector import BUNDLED, Detector
from fieldwalker.core.geo.vectors import Features, read_features
from fieldwalker.core.survey.comparison import MatchingRule, compare
from fieldwalker.core.survey.detections import Detections
from fieldwalker.core.survey.scoring import Evaluation
from fieldwalker.test.harness import run

LEAST_SCORE, PAPERS_RECALL = 0.02, 0.64


def finds_in(folder: Path, dem: Path, **values: Any) -> tuple[Features, float]:
    """All detections down to a low score, and the km² searched."""
    found = run("detectfeatures", INPUT=dem, THRESHOLD=LEAST_SCORE, OUTPUT=folder / "found.gpkg", **values)
    return read_features(found["OUTPUT"], ["score", "class"]), found["SEARCHED_KM2"]


def on_laboreiro(detections: Features, laboreiro: Path, threshold: float) -> Evaluation:
    """Mounds against the 40 visible labels. The other five count neither way."""
    labels, mounds = (
        read_features(laboreiro / "mounds.gpkg", ["visible"]),
        detections[detections.columns["class"] == "mound"],
    )
    visible, doubtful = (labels[labels.columns["visible"] == flag] for flag in (1, 0))
    detections = Detections(mounds.shapes, mounds.columns, mounds.crs)
    return compare(detections, visible, MatchingRule(10), uncertain=doubtful, threshold=threshold).evaluation


def _rows(folder: Path) -> Iterator[tuple[object, ...]]:
    laboreiro, sweden, others = (
        own_copy(name, folder) for name in ("laboreiro-mounds", "sweden-hunting-pits", "terrain-test")
    )
    shipped, mounds = Detector.load(BUNDLED).threshold, finds_in(folder, laboreiro / "dtm.vrt")[0]
    curve = on_laboreiro(mounds, laboreiro, 0).curve()
    thresholds = (shipped, float(curve.thresholds[np.argmax(curve.recall >= PAPERS_RECALL)]))
    results = [on_laboreiro(mounds, laboreiro, each) for each in thresholds]
    yield "Threshold", *(f"{each:.3f}" for each in thresholds)
    yield "Laboreiro: hits of 40, and false mounds", *(f"{each.hits}, {each.false_alarms}" for each in results)
    yield "Recall, precision", *(f"{each.recall.value:.3f}, {each.precision.value:.3f}" for each in results)
    yield "AP", f"{curve.average_precision:.3f}", ""
    for ground, names in (("ordinary ground", ORDINARY), ("dunes", DUNES)):
        parts, areas = zip(*(finds_in(folder, others / f"{name}.tif") for name in names), strict=True)
        scores, classes = (np.concatenate([part.columns[name] for part in parts]) for name in ("score", "class"))
        for what, own in (("mounds", classes == "mound"), ("finds of all classes", classes != "")):
            counts = [np.sum(own & (scores >= each)) for each in thresholds]
            yield (
                f"False {what} on {sum(areas):.1f} km² of {ground}",
                *(f"{n} ({n / sum(areas):.2f} per km²)" for n in counts),
            )
    dem, cells = sweden / "dtm_0p5m.tif", []
    for each in thresholds:
        found = run("detectfeatures", INPUT=dem, THRESHOLD=each, OUTPUT=folder / "pits.gpkg")["OUTPUT"]
        score = run("scoredetections", DETECTIONS=found, LABELS=sweden / "pits.gpkg", AREA=dem)
        cells.append(f"{score['HITS']}, {score['FALSE_ALARMS']}")
    yield "Swedish pits: hits of 4, and false finds", *cells


def main(folder: Path) -> None:
    """The second column's threshold is where recall on Laboreiro equals that of Berganzo-Besga et al."""
    print_table(("", "As shipped", f"At recall {PAPERS_RECALL}"), _rows(folder))
