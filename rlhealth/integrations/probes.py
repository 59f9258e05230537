"""Figures that no framework logs, under the tags that `scan` knows. Needs only NumPy."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

__all__ = ["summarize_priorities"]

INVALID_ACTIONS = "health/invalid_actions"
EMPTY_MASKS = "health/empty_masks"
NONFINITE_OBSERVATIONS = "health/nonfinite_observations"
NONFINITE_REWARDS = "health/nonfinite_rewards"
OUTSIDE_SPACE = "health/observations_outside_space"
NONFINITE_PRIORITIES = "health/nonfinite_priorities"
ENV_REWARD = "health/env_reward"
AGENT_REWARD = "health/agent_reward"
# Each of these is 0 in a sound run.
FAULT_COUNTS = frozenset(
    {
        INVALID_ACTIONS,
        EMPTY_MASKS,
        NONFINITE_OBSERVATIONS,
        NONFINITE_REWARDS,
        OUTSIDE_SPACE,
        NONFINITE_PRIORITIES,
    }
)


def summarize_priorities(priorities: ArrayLike) -> dict[str, float]:
    """Tags and values to log: the largest and the mean finite priority, and how many are not.

    Pass the filled part of the buffer. With no finite priority there is only the count.
    """
    values = np.asarray(priorities, dtype=np.float64).ravel()
    finite = values[np.isfinite(values)]
    summary = {NONFINITE_PRIORITIES: float(len(values) - len(finite))}
    if len(finite):
        summary["health/priority_max"] = float(finite.max())
        summary["health/priority_mean"] = float((finite / len(finite)).sum())  # cannot overflow
    return summary
