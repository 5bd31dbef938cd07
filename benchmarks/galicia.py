"""Galician mounds.

The cascade on the 104 mounds that Berganzo-Besga et al. validated on. They trained on 456 other mounds, which are
not public, and reached AP 0.67, and recall 0.64 at precision 0.97. Here each of six map sheets is held out in turn,
and the simulated pictures imitate the look of these tiles, whose errors were studied. So the figures are not of one
protocol. About a tenth of the labels show next to nothing, or are cut by the mask. Most false alarms are rocks.
"""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely

import fieldwalker as fw
from fieldwalker.benchmarks.harness import own_copy, print_table
from fieldwalker.core.arrays import Array
from fieldwalker.core.detection.channels import IMAGE, Channels
from fieldwalker.core.detection.detector import BUNDLED, Detector
from fieldwalker.core.detection.fine_tuning import scene_tiles
from fieldwalker.core.detection.tile_set import TRAINING, NewTiles
from fieldwalker.core.detection.yolo_labels import LabelledPicture, read_yolo_folder
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.geo.vectors import Features
from fieldwalker.core.learning.metrics import curve
from fieldwalker.core.networks.outlines import Example, boxes_of
from fieldwalker.core.parallel import in_threads
from fieldwalker.core.relief.local_relief import msrm
from fieldwalker.core.simulation.builder import SceneBuilder
from fieldwalker.core.simulation.ground import Terrain, add_real_terrain
from fieldwalker.core.simulation.scenes import CLASSES, SIDE, Scene, scene
from fieldwalker.core.survey.matching import assign, pairs_by_distance, pairs_by_overlap
from fieldwalker.scripts.open_terrain import TERRAINS, open_terrain
from fieldwalker.scripts.train_detector import with_classes

PICTURE_SIDE, SCENES, REPLAYED_SCENES = 1024, 700, 50
# The authors drew their boxes loosely, around the dark rim that MSRM gives a mound.
LOOSENESS = 1.3
# Their mounds are large, so narrower simulated ones get no label.
NARROWEST = 10
# The median size of MSRM, in metres, above which a scene gets no mounds.
ROUGHEST = 0.04
_CHANNELS = Channels((IMAGE,), None)


def _roughness(heights: Array) -> float:
    return float(np.nanmedian(abs(msrm(Patch.of(heights, 1.0)).values)))


def _simulated(seed: int) -> list[Example]:
    """Mounds as the paper's pictures show them: MSRM from 0, through a display's gamma, with masked squares of 10 m."""
    rng = np.random.default_rng(seed)
    terrains = [Terrain(open_terrain(index, 1.0)) for index in range(len(TERRAINS))]
    made = scene((7, seed), terrains)
    if _roughness(made.heights) > ROUGHEST:
        # Most false alarms are rocks on rough ground, where the pictures have next to no labels.
        builder = SceneBuilder(SIDE, 1.0, rng)
        add_real_terrain(builder, terrains)
        made = Scene(builder.heights * np.float32(rng.uniform(1, 2)), [], np.empty(0, np.int64))
    heights, step = made.heights, rng.uniform(1.2, 2.5)
    if rng.random() < 0.3:
        # Some sheets were enlarged by nearest neighbour.
        nearest = ((np.arange(SIDE) // step + 0.5) * step).astype(int).clip(0, SIDE - 1)
        heights = heights + rng.uniform(0.3, 1) * (heights[np.ix_(nearest, nearest)] - heights)
    relief = np.nan_to_num(msrm(Patch.of(heights, 1.0)).values) * rng.uniform(0.45, 1.2)
    masked = (rng.random((52, 52)) < rng.uniform(0, 0.25) ** 2).repeat(10, 0).repeat(10, 1)[:SIDE, :SIDE]
    image: Array = (255 * (1.055 * (relief * ~masked).clip(0, 1) ** (1 / 2.4) - 0.055)).clip(1).astype(np.uint8)
    rings = [ring for ring, kind in zip(made.outlines, made.classes, strict=True) if CLASSES[kind] == "mound"]
    rings = [
        ring.mean(axis=0) + LOOSENESS * (ring - ring.mean(axis=0))
        for ring in rings
        if np.ptp(ring, axis=0).mean() >= NARROWEST
    ]
    return scene_tiles(made._replace(outlines=rings, classes=np.zeros(len(rings), np.int64)), image[None], 256)


def _simulated_set(path: Path, scenes: int) -> str:
    tiles = ((TRAINING, tile) for each in in_threads(_simulated, range(scenes)) for tile in each)
    NewTiles(_CHANNELS, ["mound"], 256, tiles).save(path)
    return str(path)


def _for_pictures(path: Path) -> Path:
    """The bundled detector for mounds alone, with its three channels folded into one."""
    bundled = Detector.load(BUNDLED)
    weights = with_classes(bundled, ["mound"]).weights()
    for name, values in weights.items():
        if values.ndim == 4 and values.shape[1] == len(bundled.channels.names):
            weights[name] = values.sum(axis=1, keepdims=True)
    architecture = replace(bundled.architecture, channels=1, classes=1)
    replace(bundled, architecture=architecture, channels=_CHANNELS, classes=["mound"], weights=weights).save(path)
    return path


def _placed(boxes: Array, index: int) -> Array:
    """Pictures side by side, so that all are scored at once."""
    return np.asarray(shapely.box(*(boxes + 2 * PICTURE_SIDE * index * np.array([1, 0, 1, 0])).T))


def _detections(model: Path, picture: LabelledPicture, index: int) -> Features:
    detections = fw.detect(picture.path, model=model, threshold=0.03)
    boxes = (shapely.bounds(detections.shapes).reshape(-1, 4) * (1, -1, 1, -1)).clip(0, PICTURE_SIDE)
    return Features(_placed(boxes, index), {"score": detections["score"]})


def _held_out(folder: Path, pictures: list[LabelledPicture], start: Path, replayed: str) -> Iterator[Features]:
    for sheet in sorted({picture.sheet for picture in pictures}):
        others, model = folder / f"without {sheet}", folder / f"without {sheet}.fwmodel"
        shutil.copytree(pictures[0].path.parent, others, ignore=shutil.ignore_patterns(f"{sheet}.*"))
        tiles = folder / "real.fwtiles"
        fw.make_training_tiles(
            yolo_folder=others, output=tiles, class_name="mound", validation_share=0, test_share=0, empty_share=1.5
        )
        fw.train_detector([tiles, replayed], model, model=start, epochs=3)
        yield from (_detections(model, each, index) for index, each in enumerate(pictures) if each.sheet == sheet)


def score_rows(name: str, detections: Features, pictures: list[LabelledPicture]) -> Iterator[tuple[object, ...]]:
    """By overlap and by distance."""
    boxes = [_placed(boxes_of(each.outlines) * PICTURE_SIDE, index) for index, each in enumerate(pictures)]
    labels, scores = Features(np.concatenate(boxes)), detections.columns["score"]
    centres = Features(np.asarray(shapely.centroid(labels.shapes)))
    for rule, pairs in (
        ("IoU 0.5", pairs_by_overlap(detections, labels, 0.5)),
        ("10 m", pairs_by_distance(detections, centres, 10)),
    ):
        result = curve(scores, assign(pairs, scores) >= 0, len(labels))
        usual = np.flatnonzero(result.thresholds >= 0.5)[-1]
        sure = result.recall[result.precision >= 0.95].max(initial=0)
        yield name, rule, f"{result.average_precision:.3f}", sure, result.precision[usual], result.recall[usual]


def main(folder: Path) -> None:
    """Each fold starts from one network that was pre-trained on simulated mounds."""
    pictures, _ = read_yolo_folder(own_copy("galicia-msrm-tiles", folder))
    start = folder / "simulated.fwmodel"
    simulated = _simulated_set(folder / "simulated.fwtiles", SCENES)
    first = _for_pictures(folder / "first.fwmodel")
    fw.train_detector(simulated, start, model=first, epochs=5, batch_size=8, learning_rate=1e-3, rotation="no")
    replayed = _simulated_set(folder / "replayed.fwtiles", REPLAYED_SCENES)
    runs = {
        "simulated mounds alone": (_detections(start, each, index) for index, each in enumerate(pictures)),
        "then the other five sheets": _held_out(folder, pictures, start, replayed),
    }
    rows = (row for name, parts in runs.items() for row in score_rows(name, Features.joined(list(parts)), pictures))
    print_table(("Trained on", "A hit", "AP", "Recall at precision 0.95", "Precision at 0.5", "Recall at 0.5"), rows)
