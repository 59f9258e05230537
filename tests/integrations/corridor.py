"""A tiny environment with faults on request. Import it inside a test: it needs Gymnasium."""

import gymnasium as gym
import numpy as np


class Corridor(gym.Env):
    """One of three actions is forbidden at each step, and nothing asserts that."""

    observation_space = gym.spaces.Box(0, 1, (2,), np.float32)

    def __init__(self, nan_from=None, length=10, continuous=False):
        self.action_space = gym.spaces.Box(-1, 1, (1,)) if continuous else gym.spaces.Discrete(3)
        self.nan_from, self.length, self.steps = nan_from, length, 0

    def action_masks(self):
        return np.arange(3) != self.steps % 3

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.np_random.random(2, np.float32), {}

    def step(self, action):
        self.steps += 1
        broken = self.nan_from is not None and self.steps >= self.nan_from
        reward = np.nan if broken else 1 + self.np_random.random()
        return (
            self.np_random.random(2, np.float32),
            reward,
            self.steps % self.length == 0,
            False,
            {},
        )


class Scripted(gym.Env):
    """Gives back what it is told to."""

    def __init__(self, action_space, observation_space):
        self.action_space, self.observation_space = action_space, observation_space
        self.observation, self.reward, self.info = observation_space.sample(), 1.0, {}

    def reset(self, *, seed=None, options=None):
        return self.observation, self.info

    def step(self, action):
        return self.observation, self.reward, False, False, self.info
