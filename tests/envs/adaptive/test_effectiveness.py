import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from radarjam_envs.adaptive.effectiveness import EffectivenessEvaluator
from support import Constant, episode, make, make_vec, paper, physical


def vector(pri, dwell, power=100):
    return [pri, power, dwell, 100, 80, 1000, 0.2]


def test_a_hand_worked_example():
    """PRI 1000, 1100, 1400 scales to 0, 1/4, 1; dwell 100, 80, 90 to 0, 1, 1/2, being reversed."""
    evaluator = EffectivenessEvaluator()
    assert evaluator.update(vector(1000, 100)) == 0
    assert evaluator.update(vector(1100, 80)) == pytest.approx(10)
    reward = evaluator.update(vector(1400, 90, power=102))

    pri = 1 + (0.2 * math.log(0.2) + 0.8 * math.log(0.8)) / math.log(3)
    dwell = 1 + (2 / 3 * math.log(2 / 3) + 1 / 3 * math.log(1 / 3)) / math.log(3)
    weights = np.array([pri, 0, dwell, 0, 0, 0, 0]) / (pri + dwell)
    assert weights[0] == pytest.approx(0.5642, abs=1e-4)
    assert evaluator.weights == pytest.approx(weights)
    assert reward == pytest.approx(10 * math.sqrt(weights[0] * 0.75**2 + weights[2] * 0.5**2))
    assert evaluator.update(vector(1000, 100)) == -10


def test_old_rounds_leave_the_window():
    evaluator = EffectivenessEvaluator(window=3)
    rewards = [evaluator.update(vector(pri, 80)) for pri in (5000, 1000, 1000, 1000, 1200)]
    assert rewards == pytest.approx([0, -10, 0, 0, 10])


@given(arrays(float, st.tuples(st.integers(1, 14), st.just(7)), elements=st.floats(0, 1e4)))
def test_weights_are_a_distribution_and_rewards_are_bounded(vectors):
    evaluator = EffectivenessEvaluator()
    for each in vectors:
        assert -10 <= evaluator.update(each) <= 10 + 1e-9
        weights = evaluator.weights
        assert (weights >= 0).all()
        assert not weights.any() or weights.sum() == pytest.approx(1)


def test_indicators_are_measured_from_pulses():
    pulses = [(9000, 100, 1000, 80, 120), (9000, 200, 2000, 80, 120), (9600, 300, 3000, 110, 150)]
    measured = EffectivenessEvaluator().measure(pulses)
    assert measured == pytest.approx([2000, 130, 6, 200, 90, 600, 2 / 3])


@pytest.mark.parametrize("mode", range(8))
def test_an_unchanged_mode_pays_nothing(mode):
    """Only a jittered range can differ by the 5% tolerance, which its sampling makes rare."""
    scenario = paper()
    level = scenario["radar"]["levels"][mode // 2]
    scenario["radar"]["levels"] = [level | {"modes": [level["modes"][mode % 2]]}]
    envs = make_vec("Round", 200, scenario=scenario, reward="effectiveness")
    envs.reset(seed=0)
    paid = np.mean([envs.step([0] * 200)[1] != 0 for _ in range(20)])
    assert paid == 0 if mode < 4 else paid < 0.01


def test_it_rewards_escalation_from_search_and_punishes_the_retreat():
    escalating = episode(make("Pulse", rounds=2, reward="effectiveness"), Constant([0, 8, 0]))
    assert [step[4]["threat"] for step in (escalating[0], escalating[-1])] == [0, 1]
    assert not any(step[1] for step in escalating[:-1])
    assert escalating[-1][1] > 5
    retreating = episode(make("Round", rounds=2, start_mode=2, reward="effectiveness"), Constant(0))
    assert [(step[4]["threat"], step[1]) for step in retreating] == [(1, 0), (0, -10)]


def test_the_env_pays_what_the_public_class_finds_from_observations():
    env, evaluator = make("Pulse", rounds=14, reward="effectiveness"), EffectivenessEvaluator()
    names = "carrier_mhz", "bandwidth_mhz", "pri_us", "width_us", "power_kw"
    seen, over, rewards = physical(env, env.reset(seed=0)[0]), False, set()
    pulses = [[seen[name] for name in names]]
    while not over:
        observation, reward, _, over, info = env.step([1, 5, 0])
        seen = physical(env, observation)
        pulses.append([seen[f"scored_{name}"] for name in names])
        if info["round_over"]:
            assert reward == pytest.approx(evaluator.update(evaluator.measure(pulses)), abs=1e-3)
            pulses = [[seen[name] for name in names]]
            rewards.add(round(reward))
    assert len(rewards) >= 3
