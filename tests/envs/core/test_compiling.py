"""Edits and caches are safe, and plain Python gives what compiled code gives."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import joblib
import numpy as np
import psutil
import pytest

import radarjam_agents
import radarjam_envs
from radarjam_envs.core.compiling import cache, kernels
from radarjam_envs.core.compiling.fingerprint import fingerprint
from radarjam_envs.core.compiling.kernels import Kernel
from support import ROOT, assert_same, make, make_vec, python

FIRST_STEP = """
import gymnasium as gym
env = gym.make("radarjam_envs:RadarJam/Pulse-v0")
env.reset(seed=0)
print(env.step([0, 1, 5])[4]["cover"])
"""


def test_a_new_scenario_compiles_nothing_and_an_edit_in_another_file_is_never_missed(tmp_path):
    source, ignore = Path(radarjam_envs.__file__).parent, shutil.ignore_patterns("__pycache__")
    shutil.copytree(source, tmp_path / "radarjam_envs", ignore=ignore)
    assert python("-c", FIRST_STEP, cwd=tmp_path) == "1.0\n"
    warm = f"""
import sys
from numba.core import event
with event.install_recorder("numba:compile") as recorder:
    exec({FIRST_STEP!r})
    machines = {{"states": 4, "slip": 0.1, "wariness": 0.5, "count": 2}}
    other = gym.make("RadarJam/Pulse-v0", scenario="duel", generator=machines)
    other.reset(seed=0)
    other.step([0, 0, 0])
print(len(recorder.buffer), {{"torch", "cvxpy", "matplotlib"}} & sys.modules.keys())
"""
    assert python("-c", warm, cwd=tmp_path) == "1.0\n0 set()\n"
    link = tmp_path / "radarjam_envs/adaptive/model/link.py"
    link.write_text(link.read_text().replace("overlap_us / pulse.width_us", "0.25"))
    assert python("-c", FIRST_STEP, cwd=tmp_path) == "0.25\n"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "cache_folder", lambda: tmp_path / "kernels")
    return tmp_path / "kernels"


def tripled(value):
    return 3 * value


def compilations():
    """How many it takes to call `tripled` as a new kernel."""
    kernel = Kernel(tripled)
    assert kernel.call(2) == 6
    return len(kernel.dispatcher.stats.cache_misses)


@pytest.mark.parametrize(
    "spoil", [lambda b: b"", lambda b: b[:-9], lambda b: b[:999] + bytes(9) + b[1008:]]
)
def test_a_damaged_entry_is_replaced(folder, spoil):
    assert (compilations(), compilations()) == (1, 0)
    (entry,) = folder.iterdir()
    entry.write_bytes(spoil(entry.read_bytes().replace(bytes(9), b"123456789")))
    assert (compilations(), compilations()) == (1, 0)


def test_an_entry_or_folder_that_cannot_be_written_only_costs_compiling(folder):
    """A folder in a file's place, and the reverse, stop even root."""
    compilations()
    (entry,) = folder.iterdir()
    entry.unlink()
    entry.mkdir()
    assert (compilations(), compilations()) == (1, 1)
    shutil.rmtree(folder)
    folder.touch()
    assert (compilations(), compilations()) == (1, 1)


def test_processes_share_a_cold_cache_and_unlike_processors_keep_apart(tmp_path):
    code = f"from {Kernel.__module__} import Kernel; print(Kernel(lambda: 6 * 7).call())"
    settings = [{}, {}, {"NUMBA_CPU_NAME": "generic"}]
    racing = [
        subprocess.Popen(
            [sys.executable, "-c", code],
            stdout=subprocess.PIPE,
            env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)} | each,
        )
        for each in settings
    ]
    assert [each.communicate()[0] for each in racing] == [b"42\n"] * 3
    assert [path.suffix for path in tmp_path.glob("*/*")] == [".kernel"] * 2


def test_a_checked_kernel_refuses_an_argument_of_another_type(folder, monkeypatch):
    monkeypatch.setattr(kernels, "_CHECKED", True)
    kernel, numbers = Kernel(lambda values: values[1]), np.arange(4)
    assert (kernel.call(numbers), kernel.call(numbers[1:])) == (1, 2)
    for other in (numbers[::2], numbers * 1.0, numbers[None], 3):
        with pytest.raises(TypeError, match=r"takes .*int64, 1, 'C'"):
            kernel.call(other)


def test_old_entries_are_deleted_and_those_in_use_stay(folder, monkeypatch):
    compilations()
    (used,) = folder.iterdir()
    for days in (1, 2, 3, 31):
        (folder / str(days)).touch()
        os.utime(folder / str(days), (time.time() - days * 86_400,) * 2)
    os.utime(used, (0, 0))
    assert compilations() == 0
    cache.prune(folder)
    assert {path.name for path in folder.iterdir()} == {used.name, "1", "2", "3"}
    monkeypatch.setattr(cache, "MAX_ENTRIES", 2)
    Kernel(lambda: 1).call()
    assert len(list(folder.iterdir())) == 2 and used.exists()


def test_a_fingerprint_follows_code_and_values_but_not_comments():
    def of(source):
        exec(f"import numpy as np\n{source}\ndef f(): return g()", space := {"__name__": "mine"})
        return fingerprint(space["f"])

    same = [
        "A = [1]\ndef g(): return A[0]",
        "A, B = [1], 2\n\n# A note.\ndef g():\n    return A[0]",
    ]
    assert of("real = 1\ndef g(a): return a.real") == of("real = 2\ndef g(a): return a.real")
    others = ["A = [2]\ndef g(): return A[0]", "A = [1]\ndef g(): return -A[0]"]
    others += [f"A = np.arange(9999); A[5000] = {n}\ndef g(): return A[0]" for n in (0, 1)]
    others += [f"def g(a={n}): return a or g(1)" for n in (0, 1)]
    assert len({*map(of, same)}) == 1
    assert len({*map(of, same + others)}) == 1 + len(others)


JAMMER = """
import gymnasium as gym
from radarjam_agents.jammers.compiled import compile_jammer
from radarjam_agents.jammers.follower import Follower
import choices

def act(agent, observation):
    return choices.action()

class Mine(Follower):
    kernels = compile_jammer(act, lambda agent, observation, reward: None)

env = gym.make("RadarJam/PulseFlat-v0")
print(Mine(env).act(env.reset(seed=0)[0]))
"""


def test_a_users_compiled_jammer_follows_an_edit_to_a_module_that_it_uses(tmp_path):
    (tmp_path / "mine.py").write_text(JAMMER)
    for action in (3, 14):
        (tmp_path / "choices.py").write_text(f"BEST = {action}\ndef action(): return BEST")
        assert python("mine.py", cwd=tmp_path) == f"{action}\n"


def test_nothing_that_envs_share_can_be_changed():
    shared = []
    for env in (make("Round"), make("DuelJammer")):
        game, equipment = env.game, env.equipment
        shared += [*game.sim.tables, *equipment.unions, *equipment.own[0], equipment.receiver.unit]
        shared += [
            equipment.strengths,
            equipment.pulse_actions,
            equipment.flat_masks,
            *equipment.arrays.time,
        ]
    shared += [
        env.arena.carriers_mhz,
        *env.arena.own[0],
        make("Round").game.sim.extra.plan.actions,
    ]
    assert not any(array.flags.writeable for array in shared)
    with pytest.raises(AttributeError, match="full_jsr can't be changed"):
        equipment.full_jsr = 1
    with pytest.raises(TypeError, match="can't be changed"):
        equipment.receiver.ranges["pri_us"] = 1, 2


@pytest.mark.parametrize("name", ["Pulse", "Round", "DuelRadar", "Probe"])
def test_no_env_depends_on_two_arrays_being_one(name, tmp_path):
    envs = make_vec(name, 2, rounds=1)
    envs.reset(seed=0)
    joblib.dump(envs, tmp_path / "envs")
    twin, actions = joblib.load(tmp_path / "envs"), envs.action_space.sample()
    assert_same([twin.step(actions) for _ in range(70)], [envs.step(actions) for _ in range(70)])


def test_every_env_and_agent_gives_the_same_as_plain_python():
    script = str(Path(__file__).with_name("play_everything.py"))
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT / "tests"), *sys.path])}
    compiled = python(script, env=environment).splitlines()
    plain = python("-W", "error", script, env=environment | {"NUMBA_DISABLE_JIT": "1"}).splitlines()
    assert len(compiled) > len(radarjam_envs.GYMNASIUM_IDS) + len(radarjam_agents.AGENTS) / 2
    assert plain == compiled


def test_a_print_in_a_rule_works_as_plain_python():
    code = """
import gymnasium as gym, sys
from radarjam_envs import Rules
def reward(step):
    print(sys._getframe().f_back.f_code.co_name, f"{step.cover:.1f}")
    return 7
env = gym.make("RadarJam/Pulse-v0", rules=Rules(reward=reward))
env.reset(seed=0)
print(env.step([0, 1, 5])[1])
"""
    assert (
        python("-c", code, env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
        == "_reward_alone 1.0\n7.0\n"
    )


def test_an_entry_that_vanishes_while_the_cache_is_pruned_leaves_nothing_open(tmp_path):
    for name in "abc":  # As if another process had just deleted them.
        (tmp_path / f"{name}.kernel").symlink_to(tmp_path / "gone")
    before = psutil.Process().num_fds()
    with pytest.raises(FileNotFoundError) as caught:
        cache.prune(tmp_path)
    assert caught.traceback and psutil.Process().num_fds() <= before
