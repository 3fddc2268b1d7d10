"""Helpers that the tests share."""

import re
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import gymnasium as gym
import numpy as np

from radarjam_envs.adaptive.scenario import built_in_scenarios

ROOT = Path(__file__).parent.parent
PAPER = built_in_scenarios()["paper"].read_text()
NOISE = {
    "carrier_mhz": 50,
    "bandwidth_mhz": 10,
    "pri_us": 20,
    "width_us": 5,
    "power_kw": 5,
    "miss": 0.1,
    "misidentify": 0.2,
}


def make(name, /, **settings):
    return gym.make(f"RadarJam/{name}-v0", **settings)


def make_vec(name, size, /, **settings):
    return gym.make_vec(f"RadarJam/{name}-v0", size, **settings)


def paper():
    """The paper's scenario as a dictionary to edit."""
    return tomllib.loads(PAPER)


def one_mode(dwell_ms=80, **patterns):
    """The paper's jammer against its mode 0 alone, with some patterns replaced."""
    data = paper()
    mode = data["radar"]["levels"][0]["modes"][0] | patterns
    data["radar"]["levels"] = [{"name": "only", "dwell_ms": dwell_ms, "modes": [mode]}]
    return data


def short():
    """The paper's scenario with rounds of 5 to 16 scored pulses."""
    data = paper()
    for level in data["radar"]["levels"]:
        level["dwell_ms"] /= 10
    return data


def with_ratio_grids():
    data = short()
    data["jammer"]["modes"][0] |= {"bandwidth_ratio": [1, 3], "width_ratio": [1, 2, 4]}
    return data


def physical(env, observation):
    return env.unwrapped.equipment.receiver.physical(observation)


def episode(env, agent, seed=0):
    """Every step of one episode, as Gymnasium's tuples. The agent observes them."""
    observation, steps = env.reset(seed=seed)[0], []
    getattr(agent, "reset", lambda: None)()
    while not (steps and any(steps[-1][2:4])):
        steps.append(env.step(agent.act(observation)))
        observation = steps[-1][0]
        getattr(agent, "observe", lambda *_: None)(*steps[-1][:4])
    return steps


def total(steps):
    return sum(step[1] for step in steps)


def rounds(steps, key):
    """One `info` value for each finished round."""
    return [step[4][key] for step in steps if step[4]["round_over"]]


class Constant:
    def __init__(self, action):
        self.action = action

    def act(self, observation):
        return self.action


class FirstAction:
    """An agent that can be named as `support:FirstAction`."""

    def __init__(self, env, seed):
        self.action = np.zeros(env.action_space.shape, env.action_space.dtype)

    def act(self, observation):
        return self.action


def assert_same(found, expected):
    """Equal in structure, dtype and value."""
    if isinstance(expected, dict):
        assert found.keys() == expected.keys()
        for key in expected:
            assert_same(found[key], expected[key])
    elif isinstance(expected, tuple | list) or getattr(expected, "dtype", None) == "O":
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    else:
        np.testing.assert_array_equal(found, expected, strict=True)


def python(*arguments, **keywords):
    """Run a new interpreter, and return its output. A failure shows its errors."""
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **keywords)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def command(*arguments, **keywords):
    """Run `radarjam`."""
    full = [sys.executable, "-m", "radarjam_bench", *map(str, arguments)]
    return subprocess.run(full, capture_output=True, text=True, **keywords)


def examples(page, language="python"):
    """The fenced blocks of one language in a Markdown file."""
    return re.findall(rf"^```{language}\n(.*?)^```$", (ROOT / page).read_text("utf-8"), re.M | re.S)


def interruptible():
    """A `preexec_fn`: a shell's background job would otherwise inherit a deaf ear to Ctrl-C."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def machine(states, dwell_ms=80, **keys):
    """`one_mode` as a state machine, at 8500 MHz and 1100 µs wherever a state says nothing."""
    return one_mode(dwell_ms, **{"carrier_mhz": 8500, "pri_us": 1100, "states": states} | keys)
