"""A rule runs with the values that it had when its env was made, and with the episode's draws."""

# ruff: noqa: NPY002

import ctypes
import enum
import pickle
import random as python_random
from typing import NamedTuple

import cloudpickle
import numba
import numpy as np
import pytest
from numba.extending import overload
from numpy.random import normal

import radarjam_agents as agents
from radarjam_envs import Rules
from radarjam_envs.adaptive.model.user_rules import compile_rules, fixed_rules
from radarjam_envs.core.compiling import cache, fingerprint
from radarjam_envs.core.compiling.kernels import Kernel
from radarjam_envs.core.compiling.user_functions import user_rule
from support import make, make_vec, one_mode, physical

HIT = [0, 1, 3]
STEADY = one_mode(carrier_mhz=8500, pri_us=1100)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "cache_folder", lambda: tmp_path)
    return tmp_path


class Config(NamedTuple):
    table: np.ndarray


def an_enum(amount):
    class Pay(enum.IntEnum):
        PULSE = amount

    return lambda: Pay.PULSE.value


def a_member(amount):
    member = enum.Enum("Pay", {"PULSE": amount}).PULSE
    return lambda: member.value


def a_vectorized_helper(amount):
    helper = numba.vectorize(lambda x: x + amount)
    return lambda: helper(0)


def a_vectorized_helper_with_types(amount):
    helper = numba.vectorize(["int64(float64)"])(lambda x: x + amount)
    return lambda: helper(0.5)


def nested_tuples(amount):
    config = (Config(np.array([amount])),)
    return lambda: config[0].table[0]


def a_default(amount):
    tables = (np.array([amount]),)
    return lambda table=tables: table[0][0]


@pytest.mark.parametrize(
    "paying",
    [
        an_enum,
        a_member,
        a_vectorized_helper,
        a_vectorized_helper_with_types,
        nested_tuples,
        a_default,
    ],
)
def test_an_edited_value_is_compiled_anew_and_the_same_one_is_loaded(paying, folder):
    def run(amount):
        function = paying(amount)
        kernel = Kernel(lambda: function())
        return kernel.call(), len(kernel.dispatcher.stats.cache_misses)

    assert [run(3), run(7), run(3)] == [(3, 1), (7, 1), (3, 0)]


def test_a_kernel_that_reaches_an_unknown_kind_never_goes_to_disk(folder):
    def run(amount):
        helper = numba.cfunc("int64()")(lambda: amount)
        return Kernel(lambda: helper()).call()

    assert (run(3), run(7)) == (3, 7)
    assert not list(folder.iterdir())
    for unknown in (object(), ctypes.c_int(1), np.array([None]), type("Mine", (), {})):
        digests = {fingerprint.fingerprint(lambda held=(unknown,): held) for _ in range(2)}
        assert [each.startswith(fingerprint.UNCOVERED) for each in digests] == [True, True]


def test_a_users_overload_is_part_of_the_fingerprint(monkeypatch):
    registry = fingerprint.builtin_registry
    monkeypatch.setattr(registry, "functions", list(registry.functions))
    monkeypatch.setattr(registry, "globals", list(registry.globals))
    before = fingerprint.fingerprint(nested_tuples(1))
    overload(np.einsum)(lambda x: lambda x: 3)
    assert fingerprint.fingerprint(nested_tuples(1)) != before


def test_an_array_in_a_tuple_is_fixed_when_the_env_is_made_and_a_copy_keeps_it():
    config, double = Config(np.array([1.0])), numba.vectorize(["float64(float64)"])(lambda x: 2 * x)
    rules = Rules(reward=lambda step, k=5: k * double(config.table[0]))
    env, compiled = make("Pulse", rules=rules), compile_rules(rules, False)
    config.table[0] = 9.0
    fixed = pickle.loads(pickle.dumps(fixed_rules(rules, compiled)))
    for each in (env, cloudpickle.loads(cloudpickle.dumps(env)), make("Pulse", rules=fixed)):
        each.reset(seed=0)
        assert each.step(HIT)[1] == 10


def through_an_alias():
    library = np
    return library.random.random()


GENERATOR = np.random.default_rng(0)
NOISY = numba.vectorize(lambda x: x + np.random.random())


@pytest.mark.parametrize(
    ("function", "name"),
    [
        (lambda: np.random.normal(), "np.random"),
        (lambda: normal(), "np.random"),
        (lambda: 2 * through_an_alias(), "np.random"),
        (lambda: GENERATOR.random(), "np.random"),
        (lambda: NOISY(1.0), "np.random"),
        (lambda: python_random.random(), "module random"),
        (lambda draw=python_random.gauss: draw(0.0, 1.0), "module random"),
    ],
)
def test_another_generator_is_refused_by_name(function, name):
    with pytest.raises(ValueError, match=f"(?s)test_rule_contract.py.*{name} does not follow"):
        user_rule("rules.reward", function, (), float, "a number")


def noisy_reward(step, random):
    return np.floor(step.default * 71 + 0.5) * 100 + random.normal()


def fading_jsr(encounter, random):
    return 1e6 * (random.random() < 0.25)


def test_reward_and_jsr_draw_from_the_episodes_stream():
    settings = {
        "scenario": STEADY,
        "rules": Rules(reward=noisy_reward, jsr=fading_jsr),
        "intercept": {"power_kw": 1e-6},
    }
    envs, env = make_vec("Pulse", 2000, **settings), make("Pulse", **settings)
    runs = []
    for seed in (0, None, 0):
        envs.reset(seed=seed)
        runs.append([envs.step([HIT] * 2000) for _ in range(3)])
    first, later, again = (np.array([step[1] for step in run]) for run in runs)
    assert (first == again).all() and not (first == later).any()
    jammed = first > 50
    assert jammed.mean() == pytest.approx(0.25, abs=0.02)
    assert (jammed[0] & jammed[1]).mean() == pytest.approx(1 / 16, abs=0.02)
    assert (first - 100 * jammed).std() == pytest.approx(1, abs=0.03)
    assert (runs[0][0][4]["jammed"] == jammed[0]).all()
    assert runs[0][0][4]["jsr_db"] == pytest.approx(np.where(jammed[0], 60, -60))
    # The jammer's own estimate is of the same draw.
    assert physical(envs, runs[0][0][0])["round_result"] == pytest.approx(jammed[0] / 1)
    env.reset(seed=7)
    assert [env.step(HIT)[1] for _ in range(3)] == first[:, 7].tolist()
    with pytest.raises(agents.UnsupportedEnv, match=r"oracle.*rules\.reward draws"):
        agents.make("oracle", env)
