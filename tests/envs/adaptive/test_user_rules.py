import copy
import inspect
import pickle

import cloudpickle
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from scipy import stats

import radarjam_agents as agents
from radarjam_envs import Pulse, Rules
from radarjam_envs.adaptive.rules import PulsePlan
from support import (
    assert_same,
    episode,
    make,
    make_vec,
    one_mode,
    physical,
    python,
    total,
)

STEADY, HIT, MISS = one_mode(carrier_mhz=8500, pri_us=1100), [0, 1, 3], [0, 8, 0]
CARRIERS = [9000, 10000]


# One set of rules serves most tests, since each new set is compiled anew. The jamming's delay says
# what a test wants of them.
def reward(step):
    if step.jamming.delay_us == 1500:
        return np.nan
    if step.jamming.delay_us == 1400:
        return (
            step.jsr + 100 * step.jammed + 1000 * step.scored_pulses + step.pulse.carrier_mhz * 1e5
        )
    return -step.default


def halved(value):
    return value / 2


def jsr(encounter):
    if encounter.jamming.delay_us == 1400:
        return encounter.jamming.power_kw * 10
    if encounter.jamming.delay_us == 1300:
        return -1.0
    return halved(encounter.default) if encounter.jamming.mode == 1 else encounter.default


def next_pulse(plan, random, memory):
    memory[0] += plan.jammed
    if plan.last_jamming.delay_us == 1200:
        return plan.default._replace(power_kw=5000)
    if plan.last_jamming.delay_us == 1000:
        memory[int(plan.last_jamming.delay_us)] = 1
    if plan.last_jamming.delay_us == 900:
        return Pulse(random.normal(10000, 100), 100, random.uniform(900, 1200), 80, 120)
    if memory[0] >= 2:
        return plan.default._replace(carrier_mhz=CARRIERS[random.integers(2)])
    return plan.default


def next_mode(end, random, memory):
    return 99 if end.jamming_mode == 1 and end.round == 1 else random.integers(2, 4)


RULES = Rules(reward=reward, jsr=jsr, next_pulse=next_pulse, next_mode=next_mode)
FOUR = one_mode(carrier_mhz=8500, pri_us=1100)
FOUR["radar"]["levels"][0]["modes"] *= 4
ALL = {"scenario": FOUR, "rules": RULES}


def test_each_rule_gets_its_facts_and_decides():
    env = make("Pulse", **ALL)
    env.reset(seed=0)
    assert env.step(HIT)[1] == pytest.approx(-1 / 71)
    assert env.step([0, 1, 6])[1] == pytest.approx(3.6 + 100 + 71_000 + 8500e5, abs=1e-4)
    env.reset(seed=0)
    assert env.step([1, 1, 3])[1] == pytest.approx(-0.5 / 71)
    assert physical(env, env.step([1, 1, 3])[0])["round_result"] == pytest.approx(0.5)


def test_memory_and_draws_belong_to_the_episode_and_a_batch_equals_single_envs():
    envs, env = make_vec("Pulse", 3000, **ALL), make("Pulse", **ALL)
    for _ in range(2):
        envs.reset(seed=0)
        steps = [envs.step([HIT] * 3000) for _ in range(71)]
        carriers = physical(envs, np.array([step[0] for step in steps]))["carrier_mhz"].round()
        assert set(carriers[:2].ravel()) == {8500}
        assert set(carriers[2]) == {9000, 10000}
    assert np.mean(carriers[2:] == 9000) == pytest.approx(0.5, abs=0.005)
    assert np.bincount(physical(envs, steps[-1][0])["mode"]) == pytest.approx(
        [0, 0, 1500, 1500], abs=90
    )
    env.reset(seed=7)
    assert_same([env.step(HIT)[0] for _ in steps], [step[0][7] for step in steps])

    envs.reset(seed=0)
    seen = physical(envs, [envs.step([[0, 1, 1]] * 3000)[0] for _ in range(2)][1])
    assert stats.kstest((seen["carrier_mhz"] - 10000) / 100, "norm").pvalue > 0.001
    assert stats.kstest((seen["pri_us"] - 900) / 300, "uniform").pvalue > 0.001


def test_a_rule_is_a_plain_function_too():
    pulse = next_pulse(PulsePlan(jammed=True), np.random.default_rng(0), np.ones(8))
    assert pulse.carrier_mhz in CARRIERS


@pytest.mark.parametrize("size", [0, 2])
@pytest.mark.parametrize(
    ("action", "error", "message"),
    [
        ([0, 1, 7], ValueError, "rules.reward returned NaN"),
        ([0, 1, 5], ValueError, "rules.jsr returned .*negative"),
        ([0, 1, 4], ValueError, "rules.next_pulse .*pulse_ranges"),
        ([0, 1, 2], IndexError, "out of bounds"),
        ([1, 8, 0], ValueError, "rules.next_mode returned"),
    ],
)
def test_a_bad_result_raises_and_the_env_then_needs_a_reset(size, action, error, message):
    env = make_vec("Pulse", size, **ALL) if size else make("Pulse", **ALL)
    batch = (lambda each: [each] * size) if size else list
    env.reset(seed=0)
    with pytest.raises(error, match=message):
        for _ in range(200):
            env.step(batch(action))
    with pytest.raises(ResetNeeded):
        env.step(batch(HIT))
    env.reset(seed=0)
    assert np.allclose(env.step(batch(HIT))[1], -1 / 71)


def test_pulse_ranges_widen_the_observation():
    env = make(
        "Pulse",
        scenario=FOUR,
        rules=Rules(**dict(RULES) | {"pulse_ranges": {"power_kw": (100, 5000)}}),
    )
    env.reset(seed=0)
    observation = [env.step([0, 1, 4])[0] for _ in range(2)][1]
    assert observation in env.observation_space
    assert physical(env, observation)["power_kw"] == pytest.approx(5000)


def test_a_copy_keeps_its_rules_even_in_a_process_that_never_had_them(tmp_path):
    env = make("Pulse", **ALL)
    env.reset(seed=0)
    env.step(HIT)
    twin, world = copy.deepcopy(env), copy.deepcopy(env.world)
    # These name this module's functions, which another process cannot import.
    world.game.options = world.game.settings = None
    (tmp_path / "world").write_bytes(pickle.dumps(world))
    expected = [env.step(HIT)[0].tolist() for _ in range(5)]
    assert [twin.step(HIT)[0].tolist() for _ in range(5)] == expected
    code = f"""import pickle
world = pickle.load(open("world", "rb"))
print([world.step_one({HIT})[0].tolist() for _ in range(5)])"""
    assert python("-c", code, cwd=tmp_path).strip() == str(expected)


def test_a_changed_constant_or_helper_takes_effect_in_the_next_env_only():
    notebook, envs = {"__name__": "notebook"}, []
    for cell in (
        "FINE = 1\ndef fine(): return FINE\ndef reward(step): return -fine()",
        "FINE = 2",
    ):
        exec(cell, notebook)
        envs.append(make("Pulse", rules=Rules(reward=notebook["reward"])))
    envs.append(cloudpickle.loads(cloudpickle.dumps(envs[0])))
    assert [(env.reset(seed=0), env.step(HIT))[1][1] for env in envs] == [-1, -2, -1]


def misspelt(step):
    return step.covr


def calls_misspelt(step):
    return 2 * misspelt(step)


def undefined(step):
    share = step.cover
    return share * WEIGHT  # noqa: F821


def forgets(step):  # noqa: RET503
    if step.cover:
        return 1.0


def reads_a_file(step):
    return float(open("fine.txt").read())  # noqa: PTH123


@pytest.mark.parametrize(
    ("function", "where", "cause"),
    [
        (misspelt, (misspelt, 1), "Unknown attribute 'covr' of Step"),
        (calls_misspelt, (misspelt, 1), "Unknown attribute 'covr'"),
        (undefined, (undefined, 2), "'WEIGHT' is not defined"),
        (forgets, (forgets, 0), "must return a number on every path"),
        (reads_a_file, (reads_a_file, 1), "'open'"),
    ],
)
def test_a_rule_that_does_not_compile_is_named_with_its_line(function, where, cause):
    with pytest.raises(ValueError, match=cause) as caught:
        make("Pulse", rules=Rules(reward=function))
    text, line = str(caught.value), inspect.getsourcelines(where[0])[1] + where[1]
    assert text.startswith(f"rules.reward: {function.__name__} does not compile")
    assert f'test_user_rules.py", line {line}\n' in text
    assert len(text.splitlines()) == 4 and len(text) < 500


def test_what_is_no_rule_is_refused():
    for keywords, cause in (
        ({"rewards": reward}, "did you mean 'reward'"),
        ({"reward": 3}, "reward"),
        ({"jsr": print}, "plain function"),
    ):
        with pytest.raises(ValueError, match=cause):
            make("Pulse", rules=Rules(**keywords))
    with pytest.raises(ValueError, match="next_pulse"):
        make("DuelRadar", rules=RULES)


def negated(step):
    return -1000 * step.default


@pytest.mark.parametrize("name", ["dql", "q-learning", "chaos-ga", "oracle"])
def test_learners_play_for_the_users_reward(name, tmp_path):
    env = make("Pulse", scenario=one_mode(), rules=Rules(reward=negated), rounds=2)
    agent = agents.make(name, env)
    agents.train(agent, env, 30_000)
    getattr(agent, "eval", int)()
    agent.save(tmp_path / "agent")
    assert total(episode(env, agents.make("random", env))) < -30
    assert total(episode(env, agents.load(tmp_path / "agent", env))) == 0


@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("counterfactual", "reward"),
        ("counterfactual", "jsr"),
        ("dql-paper", "reward"),
        ("follower", "jsr"),
        ("oracle", "next_pulse"),
        ("oracle", "next_mode"),
    ],
)
def test_an_agent_that_assumes_a_rule_refuses_by_name(name, rule):
    env = make("Pulse", rules=Rules(**{rule: getattr(RULES, rule)}))
    with pytest.raises(agents.UnsupportedEnv, match=f"{name}.*rules.{rule}"):
        agents.make(name, env)


def test_the_round_envs_oracle_and_the_duels_solver_refuse_too():
    with pytest.raises(ValueError, match=r"oracle.*next_pulse.*inner="):
        make("Round", **ALL)
    with pytest.raises(agents.UnsupportedEnv, match=r"rules\.reward"):
        agents.make("equilibrium", make("DuelRadar", rules=Rules(reward=negated)))
