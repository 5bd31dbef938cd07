"""The long training of the cascade, on fresh scenes and on the real places that fool it."""

import time
from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np
import torch
from torch.nn import functional
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import log
from fieldwalker.core.networks.cascade import CascadeNetwork
from fieldwalker.core.networks.cascade_grid import MAIN_STRIDE
from fieldwalker.core.networks.settings import TrainingSettings
from fieldwalker.core.simulation.ground import Terrain
from fieldwalker.core.simulation.scenes import CLASSES
from fieldwalker.scripts.scene_stream import CHANNELS, MOST_HARD_PLACES, SIDE, SceneStream, picture_of

# Most batches are as small as the views of a search, and the others teach it to use more ground where it has more.
_SIDES = (128, 128, 128, SIDE)
_ROUNDS = 12
# Round pits in the training terrain are mostly real, so they are no false alarms.
_MINED_CLASSES = [number for number, name in enumerate(CLASSES) if name != "pit"]
_MIN_HARD_SCORE, _STRIP = 0.05, 1024


def pretrain(
    network: CascadeNetwork,
    stream: SceneStream,
    terrains: Sequence[Terrain],
    settings: TrainingSettings,
    seconds: float,
) -> Iterator[CascadeNetwork]:
    """Train for so long. After each round, look for hard places and yield the running mean of the weights."""
    pictures = [torch.as_tensor(picture_of(each.heights), device=network.device) for each in terrains]
    optimiser = torch.optim.AdamW(network.parameters(), settings.learning_rate, weight_decay=0.05, fused=True)
    mean = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(0.99), use_buffers=True)  # type: ignore[no-untyped-call]
    rng, started, rounds, losses = np.random.default_rng(settings.seed), time.monotonic(), 0, []
    network.train()
    for step in count():
        done = (time.monotonic() - started) / seconds
        optimiser.param_groups[0]["lr"] = settings.learning_rate * settings.rate_factor(min(done, 1))
        side = _SIDES[step % len(_SIDES)]
        images, tables = stream.batch(settings.batch_size * _SIDES[0] ** 2 // side**2, side, rng)
        loss = network.total_loss(images, tables, len(CLASSES)) / settings.batch_size
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(network.parameters(), 20)
        optimiser.step()
        losses.append(loss.detach())
        if step % 4 == 0:
            mean.update_parameters(network)
        if done * _ROUNDS >= rounds + 1:
            rounds += 1
            places, scores = hard_places(network.eval(), pictures)
            network.train()
            if len(places):
                stream.dwell_on(rng.choice(places, MOST_HARD_PLACES, p=scores / scores.sum()))
            log.info(
                f"Round {rounds}: {step:,} steps, {stream.made:,} scenes, loss {torch.stack(losses).mean():.3f}, "
                f"{np.sum(scores > 0.5)} false alarms among {len(scores)} hard places."
            )
            losses = []
            yield mean.module.eval()  # type: ignore[misc]
            if rounds == _ROUNDS:
                return


@torch.no_grad()
def hard_places(network: CascadeNetwork, pictures: Sequence[torch.Tensor]) -> tuple[Array, Array]:
    """The terrain, row and column of each place in the real terrain that passes for a monument, and its score."""
    levels, found = torch.as_tensor(CHANNELS.levels, device=network.device)[:, None, None], []
    for number, picture in enumerate(pictures):
        for top in range(0, picture.shape[1], _STRIP):
            image = (picture[:, top : top + _STRIP] - levels) / 64
            image = functional.pad(image, (0, -image.shape[2] % 32, 0, -image.shape[1] % 32))
            with network.mixed_precision():
                grid = network.main(network.on_device(image[None]))
            scores = grid[0, 4:][_MINED_CLASSES].float().amax(dim=0, keepdim=True).sigmoid()
            is_peak = (scores == functional.max_pool2d(scores, 5, 1, 2)) & (scores > _MIN_HARD_SCORE)
            rows, cols = (is_peak[0].nonzero().T.cpu().numpy() + 0.5) * MAIN_STRIDE
            found.append(np.column_stack([np.full(len(rows), number), top + rows, cols, scores[is_peak].cpu()]))
    table = np.concatenate(found)
    return table[:, :3].astype(np.int32), table[:, 3]
