"""Compilation, caching, workers and long runs."""

import pickle
import signal
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import radarjam_agents
from support import assert_same, interruptible, make, make_vec, python


@pytest.mark.parametrize("context", ["fork", "spawn", "forkserver"])
def test_worker_processes_equal_the_native_vector_env(context):
    python(
        "-c",
        f"""
import gymnasium as gym, numpy as np, radarjam_envs
for name in ("RadarJam/Pulse-v0", "RadarJam/Probe-v0"):
    native = gym.make_vec(name, 2)
    workers = gym.make_vec(name, 2, "async", {{"context": "{context}"}})
    assert np.array_equal(native.reset(seed=1)[0], workers.reset(seed=1)[0])
    for _ in range(70):
        action = native.action_space.sample()
        assert np.array_equal(native.step(action)[0], workers.step(action)[0])
    workers.close()
""",
        timeout=600,
    )


def test_envs_and_agents_survive_a_transport_that_makes_arrays_read_only():
    """joblib maps large arrays read-only, and Ray does so with pickle's out-of-band buffers."""
    envs, agent = make_vec("Round", 2), radarjam_agents.make("counterfactual", make("Pulse"))
    envs.reset(seed=0)
    agent.learn(10)
    buffers = []
    pickled = pickle.dumps((envs, agent), 5, buffer_callback=buffers.append)
    frozen = [bytes(buffer.raw()) for buffer in buffers]
    before = [bytearray(each) for each in frozen]
    their_envs, their_agent = pickle.loads(pickled, buffers=frozen)
    assert_same(their_envs.step([0, 1]), envs.step([0, 1]))
    assert their_agent.play(3).tolist() == agent.play(3).tolist()
    assert frozen == before


@pytest.mark.parametrize(("settings", "size"), [({}, 256), ({"reward": "effectiveness"}, 904)])
def test_an_episodes_state_is_as_small_as_the_manual_says(settings, size):
    parts = make("Pulse", **settings).game.sim
    assert sum(part.nbytes for part in parts if isinstance(part, np.ndarray)) == size


def test_memory_is_flat():
    envs = make_vec("Pulse", 64, rounds=1, autoreset_mode="SameStep")
    envs.reset(seed=0)
    actions, held = envs.action_space.sample(), []
    envs.step(actions)
    tracemalloc.start()
    for _ in range(2):
        for _ in range(6000):
            envs.step(actions)
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[1] - held[0] < 6000


def test_ctrl_c_stops_a_compiled_learn():
    code = """
import gymnasium as gym, radarjam_agents
agent = radarjam_agents.make("dql", gym.make("RadarJam/Pulse-v0", rounds=10**9))
agent.learn(100_000)
print(flush=True)
agent.learn(10**14)
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "preexec_fn": interruptible}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as process:
        try:
            process.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.3)
            process.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in process.communicate(timeout=60)[1]
        finally:
            process.kill()


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS")
def test_every_limit_holds_under_a_memory_cap():
    python(str(Path(__file__).with_name("at_the_limits.py")), timeout=900)
