import json
from pathlib import Path

import numpy as np
import pettingzoo
import pytest

import radarjam_agents as agents
from playing import env_for
from support import assert_same, episode, make, total

STORED = Path(__file__).parent / "data"


@pytest.mark.parametrize("name", agents.AGENTS)
def test_a_loaded_agent_goes_on_as_the_saved_one(name, tmp_path):
    env, other = env_for(name), env_for(name)
    agent = agents.make(name, env, seed=5)
    agents.train(agent, env, 2100)
    if hasattr(agent, "model"):  # Torch's random state is global, and so is not saved.
        agent.eval()
    episode(env, agent)
    path = tmp_path / "new folder" / "agent.ckpt"
    agent.save(path)
    assert list(path.parent.iterdir()) == [path]
    with np.load(path, allow_pickle=False) as file:
        assert json.loads(dict(file)["header"].tobytes())["format"] == 1
    assert_same(episode(other, agents.load(path, other), 1), episode(env, agent, 1))


def test_a_stored_format_1_checkpoint_still_plays():
    env = make("Pulse", start_mode=7)
    assert total(episode(env, agents.load(STORED / "dql-format-1.npz", env))) > 15


def test_damaged_and_mismatched_files_are_refused_by_name(tmp_path):
    content, path = (STORED / "dql-format-1.npz").read_bytes(), tmp_path / "broken.npz"
    middle = len(content) // 2
    for damaged in (
        b"",
        b"text",
        content[:middle],
        content[:middle] + bytes(9) + content[middle + 9 :],
    ):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match=r"broken\.npz.*damaged"):
            agents.load(path, make("Pulse"))
    path.write_bytes(content)
    for env in (make("Pulse", scenario="fine-grid"), make("Pulse", scenario="duel"), make("Probe")):
        with pytest.raises(ValueError, match=r"broken\.npz.*another"):
            agents.load(path, env)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"header": np.frombuffer(b'{"format": 2}', np.uint8)}, "format 2"),
        ({"first.cells": np.zeros(3)}, "first.cells does not fit"),
        ({"stream": np.array([print], object)}, "damaged"),
    ],
)
def test_foreign_contents_are_refused(tmp_path, change, cause):
    with np.load(STORED / "dql-format-1.npz") as file:
        np.savez(tmp_path / "odd.npz", **dict(file) | change)
    with pytest.raises(ValueError, match=rf"odd\.npz.*{cause}"):
        agents.load(tmp_path / "odd.npz", make("Pulse"))


def test_a_failed_save_leaves_the_old_checkpoint(tmp_path, monkeypatch):
    agent, path = agents.make("dql", make("Pulse")), tmp_path / "agent.npz"
    agent.save(path)
    before = path.read_bytes()
    monkeypatch.setattr(agent, "arrays", lambda: {"a": np.ones(9), "b": np.array([print], object)})
    with pytest.raises(ValueError, match="allow_pickle"):
        agent.save(path)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


@pytest.mark.parametrize("name", ["dql", "q-learning-paper", "counterfactual"])
@pytest.mark.parametrize("intercept", [{"label": False}, {"carrier_mhz": 90, "width_us": 9}])
def test_a_checkpoint_keeps_its_bins_under_another_receiver(name, intercept, tmp_path):
    agent = agents.make(name, make("Pulse", intercept=intercept))
    agent.learn(5000)
    agent.save(tmp_path / "agent")
    env = make("Pulse", rounds=4)
    assert_same(episode(env, agents.load(tmp_path / "agent", env)), episode(env, agent))


def test_agents_on_a_pettingzoo_env_act_and_save(tmp_path):
    env = pettingzoo.make("parallel", "radarjam/pap-v0")
    observation = env.reset(seed=0)[0]["radar_0"]
    for name in ("random", "first-order"):
        agent = agents.make(name, env, seed=None)
        agent.save(tmp_path / name)
        assert_same(agents.load(tmp_path / name, env).act(observation), agent.act(observation))
