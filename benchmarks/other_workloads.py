"""Text, and an event file that is mostly images. Each generator returns the step of its NaN."""

from __future__ import annotations

import struct
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks import event_workloads

_TABLES = 585_000
_ROLLOUT = 2048
_IMAGE_BYTES = 1_000_000
_TABLE = """\
-----------------------------------------
| rollout/                |             |
|    ep_len_mean          | {0:<11.3g} |
|    ep_rew_mean          | {0:<11.3g} |
| time/                   |             |
|    fps                  | {1:<11.0f} |
|    iterations           | {iteration:<11} |
|    time_elapsed         | {iteration:<11} |
|    total_timesteps      | {step:<11} |
| train/                  |             |
|    approx_kl            | {2:<11.8f} |
|    clip_fraction        | {3:<11.3g} |
|    clip_range           | 0.2         |
|    entropy_loss         | {4:<11.3g} |
|    explained_variance   | {5:<11.3g} |
|    learning_rate        | 0.0003      |
|    loss                 | {6:<11.3g} |
|    n_updates            | {updates:<11} |
|    policy_gradient_loss | {7:<11.3g} |
|    value_loss           | {8:<11.3g} |
-----------------------------------------
"""
_FIRST = np.array([20, 1500, 0.01, 0.12, -0.68, 0.3, 25, -0.015, 50])
_LAST = np.array([480, 1500, 0.006, 0.06, -0.4, 0.9, 4, -0.004, 8])
_TRACEBACK = """\
Traceback (most recent call last):
  File "train.py", line 31, in <module>
    agent.learn(total_timesteps=500_000)
  File "/env/lib/python3.11/site-packages/stable_baselines3/ppo/ppo.py", line 213, in train
    values, log_prob, entropy = self.policy.evaluate_actions(rollout_data.observations, actions)
  File "/env/lib/python3.11/site-packages/torch/distributions/distribution.py", line 71, in __init__
    raise ValueError(
ValueError: Expected parameter loc (Tensor of shape (64, 2)) of distribution \
Normal(loc: torch.Size([64, 2]), scale: torch.Size([64, 2])) to satisfy the constraint Real(), \
but found invalid values:
tensor([[nan, nan],
        [nan, nan]], grad_fn=<AddmmBackward0>)
"""


def console_log(folder: Path, scale: float = 1) -> int:
    """500 MB of the tables that Stable-Baselines3 prints."""
    count = max(round(_TABLES * scale), 40)
    learned = 1 - np.exp(-4 * np.arange(count)[:, None] / count)
    jitter = np.random.default_rng(0).uniform(0.95, 1.05, (count, len(_FIRST)))
    rows = (_FIRST + (_LAST - _FIRST) * learned) * jitter
    rows[count // 2, -1] = np.nan
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "console.log").open("w") as file:
        for n, row in enumerate(rows, 1):
            file.write(_TABLE.format(*row.tolist(), iteration=n, step=n * _ROLLOUT, updates=10 * n))
    return (count // 2 + 1) * _ROLLOUT


def traceback(folder: Path, scale: float = 1) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "crash.txt").write_text(_TRACEBACK)


def with_images(folder: Path, scale: float = 1) -> int:
    """The same 100,000 scalars at any scale, and 100 MB of images for each unit of it."""
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.summary.writer.record_writer import RecordWriter

    step = event_workloads.few_tags(folder, 0.05)
    (path,) = folder.iterdir()
    scalars = path.read_bytes()
    starts = [0]
    while starts[-1] < len(scalars):
        starts.append(starts[-1] + 16 + struct.unpack_from("<Q", scalars, starts[-1])[0])
    image = Event(wall_time=1.7e9)
    pixels = np.random.default_rng(0).bytes(_IMAGE_BYTES)
    image.summary.value.add(tag="rollout/frame").image.encoded_image_string = pixels
    with path.open("wb") as file:  # framed once, since TensorBoard's checksum is plain Python
        RecordWriter(file).write(image.SerializeToString())
    framed = path.read_bytes()
    cuts = np.linspace(0, len(starts) - 1, max(round(100 * scale), 1) + 1).astype(int)
    with path.open("wb") as file:
        for first, last in pairwise(cuts):
            file.write(scalars[starts[first] : starts[last]] + framed)
    return step
