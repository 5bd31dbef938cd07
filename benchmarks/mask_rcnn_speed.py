"""Speed of Mask R-CNN.

Fieldwalker's ResNet-50 from file to file, in bfloat16 where the CPU allows, beside torchvision's stock
`maskrcnn_resnet50_fpn` in float32 on tiles in memory, on the paper's two offset grids.
"""

from pathlib import Path

import torch
from torchvision.models.detection import maskrcnn_resnet50_fpn

from fieldwalker.benchmarks.harness import mirrored_terrain, print_table, seconds
from fieldwalker.core.networks.network import choose_device
from fieldwalker.core.networks.settings import batches_per_epoch
from fieldwalker.test.harness import run

SIDE, TILE, BATCH = 2000, 256, 8
# Two grids of tiles, the second offset by half a tile.
STOCK_TILES_PER_KM2 = 2 * (1000 / TILE) ** 2


def _stock_seconds_per_tile() -> tuple[float, float]:
    """Predicting and training, on tiles in memory. It finds nothing, so it is spared its mask head in prediction."""
    device = choose_device("auto")
    model = maskrcnn_resnet50_fpn(weights_backbone=None, num_classes=2, box_score_thresh=1).to(device)
    # The paper trains the backbone's last stage only.
    model.backbone.body.requires_grad_(False).layer4.requires_grad_(True)
    optimiser = torch.optim.AdamW([weight for weight in model.parameters() if weight.requires_grad], 1e-5)
    tiles, masks = list(torch.rand(2, 3, TILE, TILE, device=device)), torch.zeros(1, TILE, TILE, dtype=torch.uint8)
    masks[0, 100:120, 100:120] = 1
    target = {"boxes": torch.tensor([[100.0, 100, 120, 120]]), "labels": torch.tensor([1]), "masks": masks}

    def predict() -> None:
        with torch.no_grad():
            model.eval()(tiles)[0]["scores"].cpu()

    def step() -> None:
        optimiser.zero_grad()
        loss = sum(model.train()(tiles, [{key: value.to(device) for key, value in target.items()}] * 2).values())
        loss.backward()
        optimiser.step()
        loss.item()

    return seconds(predict) / len(tiles), seconds(step) / len(tiles)


def main(folder: Path) -> None:
    """Ours is timed through QGIS from file to file, with the engine warm."""
    bare = mirrored_terrain(folder / "bare.tif", "terrain-open/slovenia_farmland_1m.tif", SIDE, 1)
    dem, labels, tiles, model = (folder / name for name in ("dem.tif", "labels.gpkg", "a.fwtiles", "a.fwmodel"))
    run("simulatefeatures", INPUT=bare, COUNT=60, OUTPUT=dem, LABELS=labels)
    count = run("maketrainingtiles", INPUT=dem, LABELS=labels, VALIDATION_SHARE=0, TEST_SHARE=0, OUTPUT=tiles)
    training = seconds(lambda: run("traindetector", TILES=[str(tiles)], EPOCHS=2, OUTPUT=model), repeats=1)
    training /= 2 * batches_per_epoch(count["TILE_COUNT"], BATCH) * BATCH
    search = (
        seconds(lambda: run("detectfeatures", INPUT=dem, MODEL=model, OUTPUT=folder / "a.gpkg")) / (SIDE / 1000) ** 2
    )
    stock_search, stock_training = _stock_seconds_per_tile()
    rows = [
        ("Prediction, s per km²", search, stock_search * STOCK_TILES_PER_KM2),
        ("Training, s per tile", training, stock_training),
    ]
    print_table(("", "Fieldwalker", "Stock", "Times faster"), [(*row, f"{row[2] / row[1]:.0f}") for row in rows])
