import json
import threading
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
import torchvision
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import save_file

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.core.detection.channels import BULGES, Channels, imagery_of, open_bands
from fieldwalker.core.detection.cutting import TileSettings, tiles_of_raster
from fieldwalker.core.detection.detector import Detector
from fieldwalker.core.detection.marked_objects import MarkedObjects
from fieldwalker.core.detection.prediction import detect_features
from fieldwalker.core.detection.training_run import TrainingPlan
from fieldwalker.core.networks import architectures, mask_rcnn
from fieldwalker.core.networks.architectures import (
    ARCHITECTURES,
    Architecture,
    Cascade,
    DarknetYolo,
    MaskRcnn,
    SlimYolo,
    StockMaskRcnn,
    choose_architecture,
    cluster_anchors,
    stored_architecture,
)
from fieldwalker.core.networks.checkpoint import run_fingerprint
from fieldwalker.core.networks.network import Network, _fault_of, choose_device, new_network
from fieldwalker.core.networks.outlines import VERTICES, Example, centres_of, ellipses, masks_of
from fieldwalker.core.networks.settings import Augmentation, TrainingSettings
from fieldwalker.core.networks.trainer import Trainer, augment
from fieldwalker.core.networks.yolo import YoloNetwork, slim_layers
from fieldwalker.core.networks.yolo_grid import anchor_targets, decode
from fieldwalker.core.parallel import in_threads

from data_folder import FIRST_DETECTOR
from helpers import MOUNDS, mound_field, write_raster

ANCHORS = cluster_anchors(np.linspace((6, 6), (50, 50), 100))
OUTLINES = ellipses(np.array([[40.0, 20.0], [20.5, 48.0]]), np.array([[24.0, 12.0], [10.0, 14.0]]))
TILE = Example((masks_of(OUTLINES, 64, 64).any(axis=0)[None] * 200).astype("u1"), OUTLINES, np.array([0, 1]))


def small(kind, classes=2):
    """An architecture for one channel, with the last and smallest of its backbones."""
    return kind(kind.backbones[-1], 1, classes, ANCHORS)


@given(st.integers(0, 10**6))
def test_outlines_move_with_their_image(seed):
    views = Augmentation(blurs=(3, 7), sizes=(1, 0.75, 0.5))
    padded = torch.as_tensor(np.pad(TILE.image, ((0, 0), (32, 32), (32, 32))) / 200, dtype=torch.float32)
    image, outlines, kept = augment(padded, OUTLINES + 32, views, np.random.default_rng(seed))
    painted, labelled = image[0].numpy(), masks_of(outlines, 128, 128).any(axis=0)
    middles = [np.tensordot(np.indices((128, 128)), each / each.sum()) for each in (painted, labelled)]
    assert kept.all() and np.hypot(*(middles[0] - middles[1])) < 1
    assert painted.sum() == pytest.approx(labelled.sum(), rel=0.25)


@given(st.integers(0, 10**6), st.sampled_from([SlimYolo, DarknetYolo]))
def test_grids_that_hold_their_anchor_targets_decode_to_the_labels(seed, kind):
    rng, yolo = np.random.default_rng(seed), small(kind)
    outlines = ellipses(rng.uniform(0, 30, (2, 2)) + np.array([[0, 0], [160, 90]]), rng.uniform(8, 40, (2, 2)))
    grids = [np.full((1, 3, 7, 128 // stride, 192 // stride), -20.0) for stride in yolo.strides]
    for grid, targets in zip(grids, anchor_targets(yolo, [outlines], [np.array([1, 0])], 128, 192), strict=True):
        for (image, anchor, row, col), is_positive, box, number in zip(*targets, strict=True):
            grid[image, anchor, :4, row, col] = box
            grid[image, anchor, [4, 5 + number], row, col] = 20 if is_positive else -20
    (found,) = decode(yolo, [grid.reshape(1, 21, *grid.shape[3:]) for grid in grids], 0.5)
    assert np.allclose(found.pick(np.argsort(-found.classes)).outlines, outlines, atol=1e-3)


def test_darknet_53_has_the_published_number_of_weights():
    network = DarknetYolo("darknet53", 3, 80, ANCHORS).build()
    assert sum(weight.numel() for weight in network.parameters()) == 61_949_149


@pytest.mark.parametrize(
    "architecture",
    [*map(small, ARCHITECTURES), MaskRcnn("resnet50", 1, 2, ANCHORS)],
    ids=lambda each: f"{type(each).__name__} {each.backbone}",
)
@pytest.mark.training
def test_each_architecture_takes_steps_predicts_and_is_stored(architecture, monkeypatch):
    # A new YOLO would otherwise predict nothing.
    monkeypatch.setattr("fieldwalker.core.networks.yolo._FIRST_OBJECTNESS", 0.0)
    monkeypatch.setattr("fieldwalker.core.networks.cascade._FIRST_SCOUT_LOGIT", 0.0)
    monkeypatch.setattr("fieldwalker.core.networks.cascade._FIRST_JUDGE_LOGIT", 0.0)
    network = new_network(architecture)
    usual = architecture.paper_settings(1) if architecture.follows_paper else architecture.usual_settings
    settings = replace(usual, learning_rate=1e-5, augmentation=Augmentation(False, False, (), jitter=0))
    trainer = Trainer(network, settings, np.zeros(1))
    losses = [trainer.step([TILE], np.random.default_rng(0)) for _ in range(2)]
    assert np.isfinite(losses).all() and losses[1] != losses[0]
    assert all(weight.grad is not None for weight in network.parameters() if weight.requires_grad)

    ((outlines, scores, classes),) = network.eval().predict(TILE.image[None] / np.float32(64), 0.05)
    assert len(scores) and outlines.shape == (len(scores), VERTICES, 2) and set(classes) <= {0, 1}
    assert scores.min() >= 0.05 and scores.max() <= 1
    assert centres_of(outlines).min() >= 0 and 32 < centres_of(outlines).max() <= 64
    assert stored_architecture(json.loads(json.dumps(architecture.header()))) == architecture


@pytest.mark.parametrize(
    ("name", "backbone", "usual", "of_paper"),
    [
        (None, None, MaskRcnn, StockMaskRcnn),
        (None, "resnet18", MaskRcnn, StockMaskRcnn),
        ("yolo", None, SlimYolo, DarknetYolo),
        (None, "slim", SlimYolo, SlimYolo),
        ("yolo", "darknet53", DarknetYolo, DarknetYolo),
    ],
)
def test_what_is_left_open_is_chosen_by_the_preset(name, backbone, usual, of_paper):
    assert [choose_architecture(name, backbone, is_paper) for is_paper in (False, True)] == [usual, of_paper]


class NewNetwork(Architecture):
    name, backbones, strides, chip_size = "new", ("plain",), SlimYolo.strides, 256
    usual_settings = TrainingSettings(epochs=4, learning_rate=3e-3)

    def build(self):
        return YoloNetwork(self, slim_layers(self.channels))


@pytest.mark.training
def test_a_new_network_takes_one_class_and_trains_without_files(tmp_path, monkeypatch):
    monkeypatch.setattr(architectures, "ARCHITECTURES", [*ARCHITECTURES, NewNetwork])
    dem, mounds = write_raster(tmp_path / "dem.tif", mound_field()), np.array(MOUNDS)
    objects = MarkedObjects(ellipses(mounds[:, :2], 2 * mounds[:, [2, 2]]), ["mound"] * 4)
    settings = TileSettings(size=64, min_label_area=0, empty_share=0.5, shares=(0, 0), seed=1)
    with open_bands(dem, is_image=False) as bands:
        tiles = tiles_of_raster(imagery_of(bands, Channels(BULGES, 1.0)), objects, settings).in_memory()
    plan = TrainingPlan.of([tiles], None, name="new", backbone=None, is_paper=False, seed=1)
    plan.run(plan.first_network(pretrained=True)).detector.save(tmp_path / "new.fwmodel")
    assert isinstance(Detector.load(tmp_path / "new.fwmodel").architecture, NewNetwork)
    assert detect_features(dem, tmp_path / "a.gpkg", model=tmp_path / "new.fwmodel")["detection_count"] == 4


def test_a_run_has_the_fingerprint_that_checkpoints_of_format_1_hold():
    network = SlimYolo("slim", 1, 2, [[4.0, 5.5]]).build()
    network.set_weights({name: np.zeros_like(value) for name, value in network.weights().items()})
    assert run_fingerprint(network, SlimYolo.usual_settings, [12, 34]) == (
        "(Design(architecture='yolo', backbone='slim', channels=1, classes=2, anchors=[[4.0, 5.5]], is_stock=False), "
        "Recipe(epochs=30, batch_size=8, learning_rate=0.003, schedule='cosine', augmentation=Augmentation(flips=True, "
        "rotation=True, blurs=(3,), sizes=(1.0,), jitter=0.15), seed=1, keeps_statistics=False), 0.0, [12, 34])"
    )


def test_onnx_runtime_agrees_with_pytorch_on_a_trained_yolo(monkeypatch):
    monkeypatch.setattr("fieldwalker.core.networks.network.fast_precision", lambda device: torch.float32)
    model = Detector.load(FIRST_DETECTOR)
    distance = np.hypot(*(np.indices((96, 160)) - 50)) / 6
    images = np.tile((1 - distance**2) * np.exp(-(distance**2) / 1.5), (1, 3, 1, 1)).astype("f4")
    ours, theirs = (predict(images, 0.01)[0] for predict in (model.predictors("cpu").main, model.network().predict))
    assert len(ours.scores) and np.allclose(ours.scores, theirs.scores, atol=1e-3)
    assert np.allclose(ours.outlines, theirs.outlines, atol=0.05)


@pytest.mark.parametrize("kind", [SlimYolo, MaskRcnn, Cascade])
def test_a_network_inherits_the_classes_that_it_shares(kind):
    parent, child = new_network(small(kind), seed=1), new_network(small(kind, classes=3), seed=2)
    child.inherit(parent, [1, -1, 0])
    ours, theirs = child.weights(), parent.weights()
    for name, rows in child.class_rows().items():
        for own, inherited in ((-1, -1), (0, 1), (2, 0)):
            assert np.array_equal(ours[name][rows == own], theirs[name][parent.class_rows()[name] == inherited])
    assert all(np.array_equal(ours[name], theirs[name]) for name in ours.keys() - child.class_rows().keys())


@pytest.mark.parametrize(
    "error", [torch.OutOfMemoryError("CUDA out of memory."), RuntimeError("MPS backend out of memory")]
)
def test_out_of_memory_leads_to_smaller_batches(error, caplog):
    network, sizes = new_network(small(SlimYolo)), []
    room = [2]

    def allocate(_, images):
        sizes.append(len(images[0]))
        if sizes[-1] > room[0]:
            raise error

    network.register_forward_pre_hook(allocate)
    trainer = Trainer(network, TrainingSettings(epochs=1), np.zeros(1))
    assert trainer.step([TILE] * 8, np.random.default_rng(0)) > 0
    assert sizes == [8, 4, 2, 2, 2, 2] and "Tiles in each part: 2." in caplog.text
    room[0] = 0
    with pytest.raises(FieldwalkerError, match="Even one tile"):
        trainer.step([TILE] * 8, np.random.default_rng(0))


def test_the_device_is_the_first_there_is(monkeypatch):
    monkeypatch.setattr("fieldwalker.core.networks.network._fault_of", lambda gpu: "")
    for cuda, mps, expected in ((True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")):
        monkeypatch.setattr(torch.cuda, "is_available", lambda cuda=cuda: cuda)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda mps=mps: mps)
        assert choose_device("auto").type == expected
    with pytest.raises(FieldwalkerError, match="finds no cuda device"):
        choose_device("cuda")


def test_the_tiles_threads_hand_their_work_to_one_lasting_thread_of_the_gpu():
    class OnGpu(Network):
        device = torch.device("cuda")

        def predict(self, images, min_score):
            return threading.get_ident()

    searches = [OnGpu(None).shared_predictors()[0] for _ in range(2)]
    threads = {thread for predict in searches for thread in in_threads(partial(predict, None), range(8), threads=4)}
    assert len(threads) == 1


def test_a_gpu_that_is_listed_but_cannot_compute_is_passed_over(monkeypatch, caplog):
    """This PyTorch really has no code for the device that it is made to list."""
    listed = "mps" if torch.cuda.is_available() else "cuda"
    monkeypatch.setattr(torch.cuda, "is_available", lambda: listed == "cuda")
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: listed == "mps")
    assert choose_device("auto").type == "cpu"
    assert f"The {listed} device does not work" in caplog.text
    with pytest.raises(FieldwalkerError, match=r"automatic choice \(auto\)\. The error was: \w"):
        choose_device(listed)
    assert _fault_of("cpu") == ""


def test_the_papers_schedules():
    peck, darknet = (small(kind).paper_settings(tiles=6400) for kind in (StockMaskRcnn, DarknetYolo))
    assert (peck.epochs, peck.learning_rate, darknet.epochs, darknet.learning_rate) == (15, 1e-3, 200, 1e-3)
    assert [peck.rate_factor(epoch / 15) for epoch in (0, 2.9, 3.1, 14)] == pytest.approx([1, 1, 0.1, 1e-4])
    assert [darknet.rate_factor(batch / 20_000) for batch in (1000, 16_001, 18_001)] == pytest.approx([1, 0.1, 0.01])


def test_a_backbone_comes_from_a_file_and_a_wrong_one_is_refused(tmp_path, monkeypatch):
    resnet, network = torchvision.models.resnet18(), small(MaskRcnn).build()
    save_file(resnet.state_dict(), tmp_path / "resnet18.safetensors")
    network.start_from_imagenet(tmp_path / "resnet18.safetensors")
    assert torch.equal(network.parts.backbone.body.layer3[1].conv2.weight, resnet.layer3[1].conv2.weight)
    torch.save(resnet.state_dict(), tmp_path / "pickle.pth")
    for name in ("resnet18.safetensors", "pickle.pth", "absent"):
        with pytest.raises(FieldwalkerError, match="does not contain the weights of a resnet50"):
            MaskRcnn("resnet50", 1, 2, ANCHORS).build().start_from_imagenet(tmp_path / name)

    def offline(*_, **__):
        raise OSError("no network")

    monkeypatch.setattr(mask_rcnn, "try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr(mask_rcnn, "hf_hub_download", offline)
    with pytest.raises(FieldwalkerError, match=r"cannot be downloaded.*BACKBONE_FILE"):
        network.start_from_imagenet(None)
