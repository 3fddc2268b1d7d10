"""Agents that are named by their files: whose code that is, and that two folders stay apart."""

import sys
from pathlib import Path

import numpy as np
import pytest

import radarjam_agents
from radarjam_agents import user_code
from radarjam_agents.naming import read_name
from radarjam_envs.core.agent_protocol import find_factory
from support import make

AGENT = "class Agent:\n    def __init__(self, env, seed): pass\n    def act(self, _): return {}\n"


@pytest.fixture(autouse=True)
def imports_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for owner, name in ((sys, "path"), (sys, "meta_path"), (user_code, "_IMPORTED")):
        monkeypatch.setattr(owner, name, getattr(owner, name)[:])
    before = set(sys.modules)
    yield
    for name in sys.modules.keys() - before:
        if str(tmp_path) in str(sys.modules[name].__spec__):
            del sys.modules[name]


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def action(name):
    return find_factory("opponent", name)(None, 0).act(None)


@pytest.mark.parametrize(
    "source",
    [
        "import knobs\n" + AGENT.format("knobs.PICK"),
        "import parts.knobs\n" + AGENT.format("parts.knobs.PICK"),
        "def late():\n    from knobs import PICK\n    return PICK\n" + AGENT.format("late()"),
    ],
)
def test_modules_of_the_same_name_in_two_folders_stay_apart(source):
    for folder, pick in (("old", 0), ("new", 1)):
        knobs = {f"{folder}/{name}.py": f"PICK = {pick}" for name in ("knobs", "parts/knobs")}
        write(knobs | {f"{folder}/player.py": source})
    old, new = (find_factory("opponent", f"{name}/player.py:Agent") for name in ("old", "new"))
    assert (new(None, 0).act(None), old(None, 0).act(None)) == (1, 0)


def test_where_they_cannot_stay_apart_they_are_refused():
    computed = "import importlib\n" + AGENT.format("importlib.import_module('knobs').PICK")
    write({"old/first.py": computed, "old/knobs.py": "PICK = 0"})
    write({"new/second.py": computed, "new/knobs.py": "PICK = 1"})
    write({"third/third.py": "import knobs\n" + AGENT.format(0)})
    assert action("old/first.py:Agent") == 0
    with pytest.raises(ValueError, match="two modules called 'knobs'"):
        action("new/second.py:Agent")
    with pytest.raises(ValueError, match="imports 'knobs', and would get another agent's"):
        action("third/third.py:Agent")


def test_an_edit_takes_effect_at_once():
    write({"player.py": "from knobs import PICK\n" + AGENT.format("PICK")})
    for pick in (1, 2, 1):
        write({"knobs.py": f"PICK = {pick}"})
        assert action("player.py:Agent") == action("player:Agent") == pick


@pytest.mark.parametrize("line", ["from ..knobs import PICK", "from lab.knobs import PICK"])
@pytest.mark.parametrize("marked", [True, False])
def test_a_packages_agent_can_be_named_by_its_file(line, marked):
    files = {"lab/agents/player.py": f"import numpy\n{line}\n" + AGENT.format("PICK")}
    files |= {"lab/knobs.py": "PICK = 7"} | ({"lab/__init__.py": ""} if marked else {})
    write({f"src/{name}": text for name, text in (files | {"lab/unused.py": ""}).items()})
    assert read_name("src/lab/agents/player.py:Agent").code.sources.keys() == files.keys()
    assert action("src/lab/agents/player.py:Agent") == 7


def test_a_copy_of_our_package_is_not_mistaken_for_the_installed_one():
    write({"radarjam_agents/base.py": ""})
    write({"radarjam_agents/uniform.py": "import radarjam_agents.base\n" + AGENT.format(0)})
    with pytest.raises(ValueError, match="copy your file out of that package"):
        action("radarjam_agents/uniform.py:Agent")


def test_a_checkpoint_opponent_takes_its_settings():
    radar = radarjam_agents.make("torch-ppo", make("DuelRadar"))
    radar.eval()
    radar.save("radar.npz")

    def heard(opponent, seed):
        env = make("DuelJammer", opponent=opponent)
        env.reset(seed=seed)
        return [env.step([0, 0, 0])[0] for _ in range(30)]

    greedy = "radar.npz(sample_after_eval=False)"
    assert not find_factory("opponent", greedy)(make("DuelRadar"), 0).sampling
    assert not np.array_equal(heard("radar.npz", 1), heard(greedy, 1))
