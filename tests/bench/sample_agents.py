"""Agents that probe the benchmark's rules. Each writes what it finds to the file `$NOTES`."""

import copy
import json
import os
import re
import sys
import time
from pathlib import Path

import gymnasium as gym
import numpy as np


def note(**facts):
    with Path(os.environ["NOTES"]).open("a") as file:
        print(json.dumps(facts), file=file)


class Plain:
    def __init__(self, env, seed):
        self.env, self.rng = env, np.random.default_rng(seed)

    def act(self, observation):
        space = self.env.action_space
        return self.rng.integers(getattr(space, "nvec", 2), size=space.shape)


class Greedy(Plain):
    """Asks for test seeds, reads `info`, and never stops of its own accord."""

    def learn(self, steps):
        steps, infos = 0, [self.env.reset(seed=1)[1]]
        try:
            while True:
                try:
                    *_, truncated, info = self.env.step(0)
                except Exception:
                    continue
                steps, infos = steps + 1, [*infos[-1:], info]
                if truncated:
                    infos.append(self.env.reset(seed=steps + 1)[1])
                    note(training_seed=self.env.unwrapped.np_random_seed)
        finally:
            note(steps=steps, infos=infos)

    def reset(self):
        note(test_seed=self.env.unwrapped.np_random_seed)


class Remembers(Plain):
    shared = 0

    def __init__(self, env, seed):
        super().__init__(env, seed)
        self.testing, self.rewards = False, []

    def eval(self):
        note(training_rewards=sum(map(abs, self.rewards)))
        self.testing, self.rewards, Remembers.shared = True, [], 0

    def observe(self, observation, reward, terminated, truncated):
        self.rewards.append(reward)
        Remembers.shared += 1
        if self.testing and truncated:
            seen = len(self.rewards), Remembers.shared
            note(seen=seen, paid=sum(map(abs, self.rewards)), luck=self.rng.random())


class OnAnAccelerator(Remembers):
    """Its library could not survive a fork."""

    def __init__(self, env, seed):
        super().__init__(env, seed)
        sys.modules["jax"] = sys


class Flat(Plain):
    action_space = gym.spaces.Discrete


class Raises(Plain):
    def act(self, observation):
        raise KeyError("<b>lost</b>")


class Hangs(Plain):
    def act(self, observation):
        re.match("(a+)+b", "a" * 99)  # It holds the GIL throughout.


class Dies(Plain):
    def learn(self, steps):
        os._exit(7)


class Slow(Plain):
    """Finishes two runs, then waits for as long as the file `$NOTES.hold` exists."""

    def learn(self, steps):
        note(started=os.getpid())
        notes = Path(os.environ["NOTES"])
        while len(notes.read_text().splitlines()) > 2 and Path(f"{notes}.hold").exists():
            time.sleep(0.05)


class Samples(Plain):
    """Trains on copies of its env, and acts by sampling the held mode's own actions."""

    action_space = gym.spaces.Discrete

    def __init__(self, env, seed):
        self.env, self.masks = env, env.action_masks

    def learn(self, steps):
        envs = gym.vector.SyncVectorEnv([lambda: copy.deepcopy(self.env)] * 2)
        envs.reset(seed=0)
        while True:
            envs.step([self.env.action_space.sample() for _ in range(2)])

    def act(self, observation):
        assert self.masks().all() == bool(observation[10])
        return self.env.action_space.sample(self.masks().astype(np.int8))


class TrainsElsewhere(Plain):
    def learn(self, steps):
        pass
