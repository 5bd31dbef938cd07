"""Train both networks and search with them on a GPU and on the CPU, compare the results, and time both.

It needs `pip install ".[train]"`, but no QGIS and no data. It fails if the GPU's results differ from the CPU's.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import torch

import fieldwalker as fw
from fieldwalker.core.networks.network import choose_device
from fieldwalker.core.parallel import thread_count
from fieldwalker.core.parameters import Device

CPU: Device = "cpu"
NETWORKS: dict[str, dict[str, Any]] = {
    "Mask R-CNN": {"backbone": "resnet18", "pretrained": False, "epochs": 4},
    "YOLOv3": {"backbone": "slim", "epochs": 8},
}
# The devices round differently, so two trainings drift apart, and a score near the threshold may fall either side.
MAX_AP_LOSS, MAX_SCORE_GAP, CLEAR_SCORE = 0.1, 0.1, 0.6


class Row(NamedTuple):
    """One job on both devices."""

    job: str
    cpu_seconds: float
    gpu_seconds: float
    comparison: str
    agrees: bool


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    """A result, and the seconds that it took."""
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def compared_searches(name: str, dem: Path, model: Path | None, gpu: Device) -> Row:
    """One model on both devices. Each search is timed the second time, when the device is warm."""
    results, seconds = [], []
    for device in (CPU, gpu):
        search = partial(fw.detect, dem, model=model, threshold=0.4, device=device)
        search()
        found, took = timed(search)
        results.append(found)
        seconds.append(took)
    gaps = np.concatenate([score_gaps(*results), score_gaps(*results[::-1])])
    gap = gaps.max() if len(gaps) else np.inf
    text = f"{len(results[0])} and {len(results[1])} detections; scores differ by up to {gap:.3f}"
    return Row(f"{name}: search", seconds[0], seconds[1], text, gap <= MAX_SCORE_GAP)


def score_gaps(found: Any, other: Any) -> Any:
    """For each clear detection, how much its score differs from that of the other search within 3 m."""
    clear = found[found["score"] >= CLEAR_SCORE]
    is_near = np.linalg.norm(clear.centres[:, None] - other.centres, axis=2) < 3
    return np.abs(clear["score"] - (is_near * other["score"]).max(axis=1, initial=0))


def rows(folder: Path, gpu: Device) -> Iterator[Row]:
    """The networks learn on one generated landscape of 4 km², and search another."""
    taught, searched, labels, tiles = (folder / name for name in ("a.tif", "b.tif", "a.gpkg", "a.fwtiles"))
    fw.sample_landscape(taught, labels, size=2000, count=500)
    fw.sample_landscape(searched, size=2000, count=60, seed=2)
    fw.make_training_tiles(taught, labels, output=tiles, tile_size=128)
    for name, settings in NETWORKS.items():
        model = folder / "model.fwmodel"
        (on_cpu, cpu_seconds), (on_gpu, gpu_seconds) = (
            timed(partial(fw.train_detector, tiles, model, device=device, **settings)) for device in (CPU, gpu)
        )
        text = f"AP {on_cpu.ap:.3f} and {on_gpu.ap:.3f} on held-out tiles"
        yield Row(f"{name}: training", cpu_seconds, gpu_seconds, text, on_gpu.ap >= on_cpu.ap - MAX_AP_LOSS)
        yield compared_searches(name, searched, model, gpu)
    yield compared_searches("Bundled detector", searched, None, gpu)


def main() -> None:
    """Print a table in Markdown."""
    argparse.ArgumentParser(description=__doc__).parse_args()
    gpu = cast(Device, choose_device("auto").type)
    if gpu == "cpu":
        sys.exit("PyTorch finds no GPU that works here.")
    card = torch.cuda.get_device_name() if gpu == "cuda" else gpu
    print(f"PyTorch {torch.__version__}\n")
    print(f"| | CPU with {thread_count()} threads, s | {card}, s | Results |\n|---|---|---|---|")
    failed = []
    with tempfile.TemporaryDirectory() as folder:
        for row in rows(Path(folder), gpu):
            print(f"| {row.job} | {row.cpu_seconds:.2f} | {row.gpu_seconds:.2f} | {row.comparison} |", flush=True)
            failed += [] if row.agrees else [row.job]
    if failed:
        sys.exit(f"The GPU disagrees with the CPU in: {'; '.join(failed)}.")


if __name__ == "__main__":
    main()
