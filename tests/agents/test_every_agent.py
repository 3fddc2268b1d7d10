"""What holds for the whole registry: under wrappers, given NaN, copied, and loaded from damage."""

import copy
import pickle

import gymnasium as gym
import joblib
import numpy as np
import pytest
from gymnasium import wrappers

import radarjam_agents as agents
from playing import env_for, steps, under_way
from radarjam_agents.jammers.planner import PulsePlanner
from radarjam_agents.registry import agent_class
from radarjam_bench.scoring.running.budget import BudgetedEnv, StepBudget
from support import assert_same, episode, make, total

INFORMED = [name for name, entry in agents.AGENTS.items() if entry.knows]
GENERAL = [name for name in agents.AGENTS if name not in INFORMED]
ONE_HOT = "PulseOneHot", "DuelRadarOneHot", "DuelJammerOneHot"
CLAIRVOYANT = "oracle", "informed", "clairvoyant", "channel-oracle"  # They need no observation.


def negated(env):
    return wrappers.TransformObservation(env, np.negative, None)


def halved(env):
    return wrappers.TransformAction(env, lambda action: action // 2, None)


def in_a_task(env):
    return BudgetedEnv(env, StepBudget(10**6))


@pytest.mark.parametrize("name", agents.AGENTS)
def test_an_agent_is_informed_unless_it_can_play_another_librarys_env(name):
    assert type(agents.make(name, env_for(name))).informed is (name in INFORMED)
    foreign = gym.make("Pendulum-v1" if name == "sac" else "CartPole-v1")
    foreign.unwrapped.state_space = foreign.observation_space  # For torch-mappo's critic.
    if name in INFORMED:
        with pytest.raises(agents.UnsupportedEnv):
            agents.make(name, foreign)
    else:
        assert foreign.action_space.contains(agents.make(name, foreign).act(foreign.reset()[0]))


@pytest.mark.parametrize("form", ONE_HOT)
def test_every_informed_agent_refuses_a_one_hot_env(form):
    env = make(form, scenario="hopper")
    for shown in (env, in_a_task(env)):
        for name in INFORMED:
            with pytest.raises(agents.UnsupportedEnv):
                agents.make(name, shown)
        with pytest.raises(agents.UnsupportedEnv):
            agents.Hierarchical(shown, outer="random", inner="random")


@pytest.mark.parametrize("form", ONE_HOT)
@pytest.mark.parametrize("name", ["random", "ppo", "dqn", "torch-ppo"])
def test_a_checkpoint_from_a_one_hot_env_plays_only_that_seat_and_form(name, form, tmp_path):
    env, path = make(form, scenario="hopper", rounds=1), tmp_path / "agent.npz"
    agent = agents.make(name, in_a_task(env))
    getattr(agent, "eval", lambda: None)()
    agent.save(path)
    assert_same(episode(env, agents.load(path, env)), episode(env, agent))
    for other in ("PulseFlat", "PulseOneHot" if "Radar" in form else "DuelRadarOneHot"):
        with pytest.raises(agents.UnsupportedEnv, match="another"):
            agents.load(path, make(other, scenario="hopper"))


@pytest.mark.parametrize("name", INFORMED)
def test_an_agent_refuses_a_wrapper_that_changes_what_it_knows(name):
    env = env_for(name)
    misleading = [halved(env), wrappers.MaxAndSkipObservation(env, 2)]
    if name not in CLAIRVOYANT:
        misleading += [negated(env), wrappers.FrameStackObservation(env, 2)]
    for wrapped in misleading:
        for shown in (wrapped, wrappers.TimeLimit(wrapped, 9), in_a_task(wrapped)):
            with pytest.raises(agents.UnsupportedEnv, match=f"{name}.*{type(wrapped).__name__}"):
                agents.make(name, shown)


@pytest.mark.parametrize("name", INFORMED)
def test_harmless_wrappers_change_nothing(name):
    wrapped = wrappers.FlattenObservation(wrappers.TimeLimit(env_for(name), 10**6))
    wrapped = wrappers.OrderEnforcing(wrappers.RecordEpisodeStatistics(gym.Wrapper(wrapped)))
    if isinstance(wrapped.action_space, gym.spaces.Box):
        wrapped = wrappers.ClipAction(wrapped)
    if name in CLAIRVOYANT:
        wrapped = negated(wrapped)
    bare, seen = env_for(name), wrappers.TransformReward(wrapped, float)
    expected = total(episode(bare, agents.make(name, bare)))
    assert total(episode(seen, agents.make(name, seen))) == pytest.approx(expected)
    assert agents.make(name, in_a_task(seen)).name == name


@pytest.mark.parametrize("name", GENERAL)
def test_an_agent_that_needs_only_the_spaces_takes_any_wrapper(name):
    env = halved(negated(env_for(name)))
    assert episode(env, agents.make(name, env))[-1][3]


def test_the_two_levels_refuse_such_wrappers_too():
    with pytest.raises(agents.UnsupportedEnv, match=r"Hierarchical.*TransformObservation"):
        agents.Hierarchical(negated(make("Pulse")), outer="random", inner="random")


def refuses(method, *arguments):
    try:
        method(*arguments)
    except ValueError as error:
        return "finite" in str(error)
    return False


@pytest.mark.parametrize("name", sorted({*INFORMED, "torch-ppo", "torch-ppo-gru"} - {*CLAIRVOYANT}))
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_what_is_not_finite_is_refused(name, bad):
    """An agent may leave an observation unread in `act`, or in `observe`, but not in both."""
    env, agent, observation = under_way(name)
    observe = getattr(agent, "observe", lambda *_: None)
    for place in range(len(observation)):
        spoilt = observation.copy()
        spoilt[place] = bad
        agent.act(observation)
        refusals = refuses(agent.act, spoilt), refuses(observe, spoilt, 0.0, False, False)
        assert any(refusals), place
    agent.act(observation)
    refuses(observe, observation, bad, False, False)  # One that ignores rewards need not refuse.
    assert not any(
        "nan" in str(each.tolist()) for each in agent.arrays().values() if each.size < 1e5
    )
    assert np.isfinite(total(episode(env, agent)))


@pytest.mark.parametrize("name", ["dql", "torch-ppo", "ppo", "dqn"])
def test_training_stops_at_a_nan_from_a_wrapper(name):
    spoilt = [wrappers.TransformReward(env_for(name), lambda _: np.nan)]
    if name != "dql":
        spoilt.append(
            wrappers.TransformObservation(env_for(name), lambda seen: seen * np.nan, None)
        )
    for env in spoilt:
        with pytest.raises(ValueError, match="finite"):
            agents.make(name, env).learn(5000)


@pytest.mark.parametrize("name", agents.AGENTS)
def test_a_copy_goes_on_as_the_original_however_it_was_made(name, tmp_path):
    originals = under_way(name)
    joblib.dump(originals, path := tmp_path / "both")
    copies = [copy.deepcopy(originals), pickle.loads(pickle.dumps(originals)), joblib.load(path)]
    results = []
    for env, agent, observation in (*copies, joblib.load(path, mmap_mode="r"), originals):
        if hasattr(agent, "model"):  # Torch's random state is global.
            agent.reseed(0)
        results.append((list(steps(env, agent, observation, 70)), agent.arrays()))
    for played, learned in results[:-1]:
        assert_same(played, results[-1][0])
        assert learned.keys() == results[-1][1].keys()
        assert all(np.array_equal(each, results[-1][1][key]) for key, each in learned.items())


def damaged(array):
    """Arrays that cannot stand for this one."""
    yield np.zeros((*array.shape[:1], 3, 1, 2), array.dtype)
    yield np.zeros(array.shape, np.complex64)
    for field in array.dtype.names or [...]:
        if array.size and array[field].dtype.kind == "f":
            spoilt = array.copy()
            spoilt[field].flat[-1] = np.nan
            yield spoilt


def one_of_each_kind():
    """An agent for each way of restoring."""
    classes = {name: agent_class(name) for name in reversed(agents.AGENTS)}
    classes["planner"] = PulsePlanner
    return {(each.restore, getattr(each, "kernels", 0)): name for name, each in classes.items()}


@pytest.mark.parametrize("name", sorted(one_of_each_kind().values()))
def test_a_missing_or_unfit_array_is_refused_by_name(name, tmp_path, monkeypatch):
    env, agent, _ = under_way(name)
    agent.save(path := tmp_path / "odd.npz")
    header, arrays = agents.checkpoint.Checkpoint.read(path)
    required = agents.make(name, env).arrays().keys() - set(getattr(agent, "kept_if_used", ()))
    for key, array in arrays.items():
        cases = [arrays | {key: each} for each in damaged(array) if each.size]
        if key in required:
            cases.append({other: each for other, each in arrays.items() if other != key})
        for case in cases:  # Writing each to the file would take ten times as long.
            monkeypatch.setattr(type(header), "read", lambda _, case=case: (header, dict(case)))
            with pytest.raises(ValueError, match=r"odd\.npz"):
                agents.load(path, env)
