"""Fine-tuning.

Each quarter of Laboreiro's patches is searched by a model that was tuned on the others.
"""

from collections.abc import Iterator
from pathlib import Path

from fieldwalker.benchmarks.detector_accuracy import finds_in, on_laboreiro
from fieldwalker.benchmarks.harness import own_copy, print_table
from fieldwalker.benchmarks.mound_accuracy import ORDINARY
from fieldwalker.core.detection.detector import BUNDLED, Detector
from fieldwalker.core.geo.vectors import Features, read_features
from fieldwalker.test.harness import run

FOLDS = 4


def _rows(folder: Path) -> Iterator[tuple[object, ...]]:
    laboreiro, others = own_copy("laboreiro-mounds", folder), own_copy("terrain-test", folder)
    threshold, labels = Detector.load(BUNDLED).threshold, laboreiro / "mounds.gpkg"
    known = read_features(labels, ["patch", "visible"])
    dems, sets = {path.name: path for path in sorted((laboreiro / "patches").glob("*.tif"))}, {}
    for patch in sorted(set(known.columns["patch"][known.columns["visible"] == 1])):
        own = f"{labels}|subset=patch = '{patch}' AND visible = 1"
        values = {"CLASS_NAME": "mound", "RADIUS": 9, "VALIDATION_SHARE": 0, "TEST_SHARE": 0, "EMPTY_SHARE": 1}
        sets[patch] = run(
            "maketrainingtiles", INPUT=dems[patch], LABELS=own, OUTPUT=folder / f"{patch}.fwtiles", **values
        )["OUTPUT"]

    def row(name: str, parts: list[Features], models: list[Path]) -> tuple[object, ...]:
        result = on_laboreiro(Features.joined(parts), laboreiro, threshold)
        searches = [
            run(
                "detectfeatures", INPUT=others / f"{ground}.tif", MODEL=model, CLASSES="mound", OUTPUT=folder / "a.gpkg"
            )
            for model in models
            for ground in ORDINARY
        ]
        alarms, km2 = (sum(search[key] for search in searches) for key in ("DETECTION_COUNT", "SEARCHED_KM2"))
        return name, f"{result.curve().average_precision:.3f}", result.hits, result.false_alarms, alarms / km2

    yield row("as shipped", [finds_in(folder, dem)[0] for dem in dems.values()], [BUNDLED])
    parts, models = [], [folder / f"{fold}.fwmodel" for fold in range(FOLDS)]
    for fold, model in enumerate(models):
        held_out = list(dems)[fold::FOLDS]
        run("traindetector", TILES=[sets[each] for each in sets if each not in held_out], FINE_TUNE=True, OUTPUT=model)
        parts += [finds_in(folder, dems[patch], MODEL=model)[0] for patch in held_out]
    yield row("fine-tuned", parts, models)


def main(folder: Path) -> None:
    """Every fourth patch is held out in turn."""
    print_table(("", "AP", "Hits of 40", "False", "False mounds per km² of ordinary ground"), _rows(folder))
