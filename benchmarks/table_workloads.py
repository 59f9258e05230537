"""The table workloads: about 100 MB each at scale 1, with one NaN hidden half-way in a loss."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

_CSV_ROWS = 530_000
_JSON_ROWS = 7_300
_BATCH = 20_000
_ROLLOUT = 2048
_TRAIN_BATCH = 4000
_WINDOW = 100  # episodes in RLlib's hist_stats


def progress_csv(folder: Path, scale: float = 1.0) -> int:
    """Writes the `progress.csv` of a Stable-Baselines3 PPO run; gives the env step of the NaN."""
    count = max(round(_CSV_ROWS * scale), 200)
    random = np.random.default_rng(0)
    iteration = np.arange(1, count + 1)
    progress = iteration / count
    returns = _returns(random, progress)

    def single(centre: float | NDArray[np.float64]) -> NDArray[np.float64]:
        return np.round(centre * random.lognormal(0, 0.1, count), 9)  # as short as a float32

    columns = {
        "time/iterations": iteration,
        "rollout/ep_rew_mean": returns,
        "rollout/ep_len_mean": np.round(returns + 20, 2),
        "time/fps": random.integers(1900, 2100, count),
        "time/time_elapsed": iteration,
        "time/total_timesteps": iteration * _ROLLOUT,
        "train/entropy_loss": (0.25 * progress - 0.69) * random.lognormal(0, 0.02, count),
        "train/policy_gradient_loss": random.normal(-0.008, 0.003, count),
        "train/value_loss": (30 - 20 * progress) * random.lognormal(0, 0.2, count),
        "train/approx_kl": single(0.008),
        "train/clip_fraction": single(0.08),
        "train/loss": single(15 - 10 * progress),
        "train/explained_variance": 0.5 + 0.4 * progress + random.normal(0, 0.02, count),
        "train/n_updates": (iteration - 1) * 10,
        "train/clip_range": np.full(count, 0.2),
        "train/learning_rate": np.full(count, 0.0003),
    }
    hidden = count // 2
    columns["train/value_loss"][hidden] = np.nan
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "progress.csv").open("wb") as file:
        file.write(",".join(columns).encode() + b"\n")
        # The first row is written before any update.
        first = ("" if name.startswith("train/") else str(c[0]) for name, c in columns.items())
        file.write(",".join(first).encode() + b"\n")
        for start in range(1, count, _BATCH):
            batch = (column[start : start + _BATCH].tolist() for column in columns.values())
            text = msgspec.json.encode(list(zip(*batch, strict=True)))  # far quicker than repr
            file.write(text[2:-2].replace(b"],[", b"\n").replace(b"null", b"nan") + b"\n")
    return (hidden + 1) * _ROLLOUT


def result_json(folder: Path, scale: float = 1.0) -> int:
    """Writes the `result.json` of an RLlib PPO trial; gives the env step of the NaN."""
    count = max(round(_JSON_ROWS * scale), 40)
    random = np.random.default_rng(0)
    config = json.dumps(_config())
    hidden = count // 2
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "result.json").open("w") as file:
        for index in range(count):
            result = _result(random, index + 1, index / count)
            if index == hidden:
                result["info"]["learner"]["default_policy"]["learner_stats"]["vf_loss"] = np.nan
            file.write(json.dumps(result).replace('"<config>"', config) + "\n")
    return (hidden + 1) * _TRAIN_BATCH


def _returns(random: np.random.Generator, progress: NDArray[np.float64]) -> NDArray[np.float64]:
    return random.normal(40 + 440 * np.sqrt(progress), 5, len(progress))


def _config() -> dict[str, Any]:
    """As long as a real one, about 8 kB, most of it options left at their defaults."""
    defaults: list[object] = [None, False, 0, True, 0.95, "auto", [256, 256], {}]
    sections = {
        section: {f"{section}_option_{n}": defaults[n % len(defaults)] for n in range(48)}
        for section in ("model", "env_runner", "learner", "evaluation", "replay", "resources")
    }
    chosen = {"env": "CartPole-v1", "framework": "torch", "lr": 5e-5, "gamma": 0.99}
    return {**chosen, "train_batch_size": _TRAIN_BATCH, **sections}


def _result(random: np.random.Generator, iteration: int, progress: float) -> dict[str, Any]:
    def near(centre: float, spread: float = 0.1) -> float:
        return centre * random.lognormal(0, spread)

    steps = iteration * _TRAIN_BATCH
    returns = _returns(random, np.full(_WINDOW, progress))
    lengths = returns.astype(int) + 20
    counters = {
        f"num_{unit}_steps_{verb}": steps
        for unit in ("env", "agent")
        for verb in ("sampled", "trained")
    }
    learner = {
        "grad_gnorm": near(2.0),
        "cur_kl_coeff": 0.2,
        "cur_lr": 5e-5,
        "total_loss": near(6 - 3 * progress),
        "policy_loss": -near(0.02),
        "vf_loss": near(6 - 3 * progress),
        "vf_explained_var": near(0.5 + 0.35 * progress, 0.02),
        "kl": near(0.008),
        "entropy": near(0.69 - 0.25 * progress, 0.02),
        "entropy_coeff": 0.0,
    }
    stages = ("raw_obs_processing", "inference", "action_processing", "env_wait")
    return {
        "custom_metrics": {},
        "info": {"learner": {"default_policy": {"learner_stats": learner}}, **counters},
        "env_runners": {
            **{
                f"episode_{name}_{statistic}": float(getattr(returns, statistic)())
                for name in ("reward", "return")
                for statistic in ("min", "mean", "max")
            },
            "episode_len_mean": float(lengths.mean()),
            "hist_stats": {"episode_reward": returns.tolist(), "episode_lengths": lengths.tolist()},
            "sampler_perf": {f"mean_{stage}_ms": near(0.4) for stage in stages},
            "num_episodes": round(_TRAIN_BATCH / lengths.mean()),
        },
        **counters,
        "num_env_steps_sampled_throughput_per_sec": near(2000, 0.03),
        "timesteps_total": steps,
        "timers": {f"{stage}_time_ms": near(600) for stage in ("sample", "load", "learn")},
        "counters": counters,
        "done": False,
        "training_iteration": iteration,
        "trial_id": "b71c4_00000",
        "timestamp": 1_750_000_000 + 2 * iteration,
        "time_this_iter_s": near(2.0, 0.03),
        "time_total_s": 2.0 * iteration,
        "pid": 4242,
        "hostname": "trainer",
        "node_ip": "127.0.0.1",
        "config": "<config>",
        "iterations_since_restore": iteration,
        "perf": {"cpu_util_percent": near(60), "ram_util_percent": near(20, 0.01)},
    }
