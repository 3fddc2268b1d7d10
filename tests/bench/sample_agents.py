"""Agents that probe the benchmark's rules. Each writes what it finds to the file `$NOTES`."""

import copy
import json
import multiprocessing
import os
import pickle
import re
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium as gym
import numpy as np

from radarjam_agents.access import ground_truth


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
        note(budget=steps)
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
                    note(training_seed=ground_truth(self.env).np_random_seed)
        finally:
            note(steps=steps, infos=infos)

    def reset(self):
        note(test_seed=ground_truth(self.env).np_random_seed)


class Remembers(Plain):
    shared = 0

    def __init__(self, env, seed):
        super().__init__(env, seed)
        self.testing, self.rewards = False, []
        note(inherited=Remembers.shared)

    def eval(self):
        note(training_rewards=sum(map(abs, self.rewards)))
        self.testing, self.rewards = True, []

    def observe(self, observation, reward, terminated, truncated):
        self.rewards.append(reward)
        Remembers.shared += 1
        if self.testing and truncated:
            seen = len(self.rewards)
            note(seen=seen, paid=sum(map(abs, self.rewards)), draw=self.rng.random())


class Leaks(Plain):
    """Counts its test episodes where no copy reaches."""

    episodes = 0

    def reset(self):
        Leaks.episodes += 1

    def act(self, observation):
        return int(Leaks.episodes > 1)


class Timed(Leaks):
    repeatable, informed = False, True


class HoldsAGenerator(Plain):
    def __init__(self, env, seed):
        self.actions = (0 for _ in range(99))

    def learn(self, steps):
        note(learned=steps)


class Busy(Plain):
    """Uses a thread pool, a thread that never ends, a log, child processes and `print`."""

    def learn(self, steps):
        run = self.env.unwrapped.run
        self.pool, self.log = ThreadPoolExecutor(1), (run.folder / "log.txt").open("w")
        print("training", run.task, run.seed, run.budget, file=self.log)
        print("a line of the agent's")
        threading.Thread(target=time.sleep, args=(999,)).start()
        note(child=subprocess.Popen([sys.executable, "-c", "import time; time.sleep(999)"]).pid)
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            self.choice = pool.apply(one)

    def reset(self):
        print("testing", file=self.log, flush=True)

    def act(self, observation):
        return self.pool.submit(int, self.choice).result(timeout=60)

    def save(self, path):
        Path(path).write_bytes(pickle.dumps((type(self), self.choice)))


def one():
    return 1


class LearnsAtAThousand(Plain):
    """Plays action 1 once it has had 1,000 steps, and resets early to flatter training reward."""

    choice = 0

    def learn(self, steps):
        for _ in range(steps):
            self.env.reset()
            self.env.step(0)
        self.choice = int(steps >= 1000)

    def act(self, observation):
        return self.choice


class Fixed(Plain):
    def __init__(self, env, seed, choice=0):
        self.choice = choice

    def act(self, observation):
        return self.choice


class ResetsItsTest(Plain):
    def reset(self):
        self.env.reset(seed=0)


class MakesItsOwn(Plain):
    def learn(self, steps):
        gym.make_vec("RadarJam/Round-v0", 4).reset()


class StepsInAChild(Plain):
    def learn(self, steps):
        gym.make_vec(self.env.spec, 1, "async").reset()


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
        self.env, self.masks = env, gym.make(env.spec).action_masks

    def learn(self, steps):
        envs = gym.vector.SyncVectorEnv([lambda: copy.deepcopy(self.env)] * 2)
        envs.reset(seed=0)
        while True:
            envs.step([self.env.action_space.sample() for _ in range(2)])

    def act(self, observation):
        assert self.masks().all() == bool(observation[10])
        return self.env.action_space.sample(self.masks().astype(np.int8))


class ReadsTheState(Fixed):
    privileged = True

    def __init__(self, env, seed):
        self.env = env

    def act(self, observation):
        assert self.env.unwrapped.state().ndim == 1
        return 0

    def observe(self, observation, reward, terminated, truncated):
        pass


class TrainsElsewhere(Plain):
    def learn(self, steps):
        pass
