import copy

import numpy as np
import pettingzoo
import pytest
from gymnasium.error import ResetNeeded
from pettingzoo import test as suite

from support import assert_same

pytestmark = pytest.mark.parametrize("env_id", ["radarjam/pap-v0", "radarjam/duel-v0"])


def maker(form, env_id):
    return lambda **settings: pettingzoo.make(form, env_id, rounds=3, **settings)


@pytest.mark.filterwarnings("ignore:Action space for each agent probably should be")  # Advice.
def test_pettingzoo_suite(env_id):
    aec, parallel = maker("aec", env_id), maker("parallel", env_id)
    suite.api_test(aec(), num_cycles=400)
    suite.parallel_api_test(parallel(), num_cycles=400)
    suite.seed_test(aec)
    suite.parallel_seed_test(parallel)
    suite.state_test(aec(), parallel())
    suite.render_test(aec)


def test_both_forms_give_the_same_play(env_id):
    aec, parallel = maker("aec", env_id)(), maker("parallel", env_id)()
    aec.reset(seed=5)
    seen, _ = parallel.reset(seed=5)
    totals, from_last = np.zeros(2), dict.fromkeys(aec.agents, 0.0)
    while parallel.agents:
        actions = {name: parallel.action_space(name).sample() for name in parallel.agents}
        for _ in range(1 if "pap" in env_id else 2):
            observation, reward, *_ = aec.last()
            # In the duel, the second mover sees nothing of the first one's choice.
            np.testing.assert_array_equal(observation, seen[aec.agent_selection])
            from_last[aec.agent_selection] += reward
            aec.step(actions[aec.agent_selection])
        seen, rewards, *_ = parallel.step(actions)
        assert aec.rewards == rewards
        totals += list(rewards.values())
    for name in aec.agent_iter():
        from_last[name] += aec.last()[1]
        aec.step(None)
    assert totals.all()
    np.testing.assert_allclose(list(from_last.values()), totals)


def test_bad_calls_are_explained_and_change_nothing(env_id):
    env = maker("parallel", env_id)()
    good = {name: env.action_space(name).sample() for name in env.possible_agents}
    with pytest.raises(ResetNeeded):
        env.step(good)
    env.reset(seed=0)
    twin = copy.deepcopy(env)
    for actions, cause in (
        ({"jammer_0": good["jammer_0"]}, "radar_0 is missing"),
        (good | {"radar": good["radar_0"]}, "unknown agent 'radar'"),
        (good | {"radar_0": good["radar_0"] * np.nan}, "finite"),
        (good | {"radar_0": [0]}, "shape"),
    ):
        with pytest.raises(ValueError, match=cause):
            env.step(actions)
    assert_same(env.step(good), twin.step(good))
    while env.agents:
        env.step(good)
    with pytest.raises(ResetNeeded):
        env.step(good)


def test_aec_refuses_a_bad_action_at_once(env_id):
    env = maker("aec", env_id)()
    env.reset(seed=0)
    for action in (None, [0], env.action_space("radar_0").sample() * np.nan):
        with pytest.raises(ValueError, match="action"):
            env.step(action)
    assert env.agent_selection == "radar_0"
