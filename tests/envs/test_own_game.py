"""The manual's game of three players, and a game with turns, outside the package."""

import importlib
import pickle
import sys
from typing import ClassVar, NamedTuple

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env
from pettingzoo import test as suite

from radarjam_envs.core.game import Episode, Game, GameRules, Side
from radarjam_envs.core.registering import register
from support import FirstAction, assert_same, examples, python

GAME, *USES = examples("docs/add-a-game.md")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    (path := tmp_path_factory.mktemp("game") / "battery.py").write_text(GAME)
    sys.path.append(str(path.parent))
    importlib.import_module("battery")
    yield path.parent
    sys.path.remove(str(path.parent))


def test_the_page_runs_as_it_stands(folder):
    assert len(GAME.splitlines()) < 80
    learned, matched = python("-c", "\n".join(USES), cwd=folder).splitlines()[-2:]
    assert float(learned.split()[-1]) > 0.55 * 20  # Random play keeps about half of its steps.
    assert matched.startswith("radar ")


@pytest.mark.filterwarnings("ignore:.*(all zeros|different|same)")
def test_it_passes_both_libraries_checks(folder):
    for form, check in (("aec", suite.api_test), ("parallel", suite.parallel_api_test)):
        check(pettingzoo.make(form, "radarjam/battery-v0"), num_cycles=50)
    suite.seed_test(lambda: pettingzoo.make("aec", "radarjam/battery-v0"))
    for env_id in ("Battery/Radar-v0", "Battery/Jammer-v0"):
        check_env(env := gym.make(env_id), skip_render_check=True)
        env.reset(seed=0)
        assert_same(pickle.loads(pickle.dumps(env)).step(0), env.step(0))


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_its_native_vector_env_equals_single_ones(folder, mode):
    settings = {"steps": 4, "opponent": ["random", FirstAction]}
    native = gym.make_vec("Battery/Radar-v0", 3, autoreset_mode=mode, **settings)
    sync = gym.make_vec("Battery/Radar-v0", 3, "sync", {"autoreset_mode": mode}, **settings)
    assert_same(native.reset(seed=0)[0], sync.reset(seed=0)[0])
    for actions in np.random.default_rng(0).integers(3, size=(12, 3)):
        assert_same(native.step(actions)[:4], sync.step(actions)[:4])


class Count(Episode):
    total: int
    turn: int


class Sim(NamedTuple):
    states: np.ndarray


GOAL = 7


def restart(sim, i, info):
    sim.states[i].total, sim.states[i].turn = 0, 0


def mover(sim, i):
    return sim.states[i].turn % 3


def play(sim, i, actions, rewards, info):
    state = sim.states[i]
    state.total += 1 + actions[mover(sim, i), 0]
    rewards[:] = 10**state.turn
    state.turn += 1
    return state.total >= GOAL


def observe(sim, i, player, observation):
    observation[0] = sim.states[i].total


class Counting(Game):
    """Three players in turn add 1 or 2, until the goal. Turn `n` pays everyone 10 to the `n`."""

    name = "counting"
    rules = GameRules(restart, play, observe, mover)
    views: ClassVar = {"middle": ("Counting/Middle-v0",)}

    def __init__(self, settings, size, drawn):
        super().__init__(settings, size, drawn)
        side = Side(1, spaces.Box(0, 99, (2,)), spaces.Discrete(2))
        self.sides = {"first": side, "middle": side, "last": side}
        self.sim = Sim(Count.zeros(size))


register(Counting)


def test_a_view_of_a_game_with_turns_loses_no_reward():
    told = []

    class Told(FirstAction):
        def observe(self, observation, *step):
            told.append((observation[0], *step))

    env = gym.make("Counting/Middle-v0", opponent=Told)
    assert env.reset(seed=0)[0].tolist() == [1, 0]
    assert env.step(1)[1:4] == (1111, False, False)
    assert env.step(1)[1:4] == (10_000, True, False)
    assert told == [(4, 111, False, False)] * 2 + [(7, 11_000, True, False)]


def test_a_game_sees_an_edited_constant_and_refuses_to_end_before_your_move(monkeypatch):
    earlier = gym.make("Counting/Middle-v0", opponent=FirstAction)
    monkeypatch.setitem(globals(), "GOAL", 1)
    with pytest.raises(ValueError, match="ended before your seat's first move"):
        gym.make("Counting/Middle-v0").reset()
    earlier.reset()
    assert not earlier.step(0)[2]


def test_random_runs_compiled_and_is_uniform_and_independent_in_each_seat(folder):
    envs = gym.make_vec("Battery/Jammer-v0", 9000)
    assert envs.world.scripted == [0, 1]
    envs.reset(seed=0)
    envs.step(np.zeros(9000, int))
    first, second, _ = envs.game.sim.states["last"].T
    counts = np.bincount(3 * first + second)
    assert len(counts) == 9 and np.abs(counts - 1000).max() < 120  # Four deviations.
    alone = gym.make("Battery/Jammer-v0")
    alone.reset(seed=7)
    alone.step(0)
    assert alone.game.sim.states["last"][0].tolist() == envs.game.sim.states["last"][7].tolist()
