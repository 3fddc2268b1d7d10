"""What training scripts expect of any environment, checked against Gymnasium's own vector env."""

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from gymnasium.vector import SyncVectorEnv

from radarjam_envs import GYMNASIUM_IDS, PETTINGZOO_IDS
from radarjam_envs.core.settings import InputError
from support import assert_same, make, make_vec, one_mode

THETA = [0.1, 0.9, 0.3, 0.5]


class Zeros:
    def __init__(self, env, seed):
        self.action = np.zeros(env.action_space.shape, env.action_space.dtype)

    def act(self, observation):
        return self.action


class ManyZeros(Zeros):
    def act_batch(self, observations, starts, rows=None):
        return np.repeat(self.action[None], len(observations), axis=0)


NAMES = [env_id.removeprefix("RadarJam/").removesuffix("-v0") for env_id in GYMNASIUM_IDS]
HOSTS = {"Round": "inner", "Respond": "opponent", "DuelJammer": "opponent"}
EVERY_WORLD = [pytest.param(name, {}, id=name) for name in NAMES] + [
    pytest.param(name, {key: agent}, id=f"{name}-{agent.__name__}")
    for name, key in HOSTS.items()
    for agent in (Zeros, ManyZeros)
]


def is_pap(name):
    return name in ("Probe", "ProbeFlat", "Respond") or "pap" in name


def is_channels(name):
    return "channel" in name.lower()


def at_random(name):
    return {} if is_pap(name) or is_channels(name) else {"start_mode": "random"}


def a_start(name):
    if is_channels(name):
        return {}
    return {"theta": THETA} if is_pap(name) else {"start_mode": 3}


def length_of(name):
    """The setting that says how long an episode is."""
    return "steps" if is_channels(name) else "rounds"


def both_kinds(name, mode="NextStep", **settings):
    return (
        make_vec(name, 3, autoreset_mode=mode, **settings),
        SyncVectorEnv([lambda: make(name, **settings)] * 3, autoreset_mode=mode),
    )


def some_steps(env, count=6):
    env.action_space.seed(0)
    return [env.step(env.action_space.sample())[:4] for _ in range(count)]


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize(("name", "settings"), EVERY_WORLD)
def test_a_step_limit_cuts_episodes_as_time_limit_does(name, settings, mode):
    played = []
    for envs in both_kinds(name, mode, max_episode_steps=3, **settings, **at_random(name)):
        envs.reset(seed=1)
        first = some_steps(envs, 1)
        envs.reset(options={"reset_mask": np.array([False, True, False])})
        played.append(first + some_steps(envs, 9))
    assert_same(*played)
    assert played[0][2][3].tolist() == [True, False, True]


@pytest.mark.parametrize("junk", [-7, np.nan, None])
@pytest.mark.parametrize(("name", "settings"), EVERY_WORLD)
def test_the_action_of_an_env_that_is_being_reset_is_ignored(name, settings, junk):
    envs, played = make_vec(name, 2, max_episode_steps=2, **settings), []
    zeros = np.zeros(envs.single_action_space.shape)
    for first in (zeros, None if junk is None else zeros + junk):
        envs.reset(seed=0)
        envs.step([zeros, zeros])
        envs.reset(options={"reset_mask": np.array([False, True])})
        envs.step([zeros, zeros])
        with pytest.raises(InputError):
            envs.step(np.array([zeros, zeros + np.nan]))
        played.append(envs.step([first, zeros] if junk is None else np.array([first, zeros]))[:4])
    assert_same(*played)


@pytest.mark.parametrize("name", NAMES)
def test_the_reported_seed_replays_an_unseeded_episode(name):
    for env in (make(name, **at_random(name)), make_vec(name, 8, **at_random(name))):
        first = env.reset()[0], some_steps(env)
        assert_same((env.reset(seed=env.np_random_seed)[0], some_steps(env)), first)


@pytest.mark.parametrize(
    ("name", "settings", "horizon"),
    [
        ("Round", {"rounds": 7}, 7),
        ("Probe", {}, 50),
        ("Respond", {"rounds": 3, "opponent": Zeros}, 3),
        ("Pulse", {"scenario": one_mode(dwell_ms=10, pri_us=1000), "rounds": 2}, 18),
    ],
)
def test_the_spec_gives_a_fixed_horizon(name, settings, horizon):
    env = gym.wrappers.TimeAwareObservation(make(name, **settings))
    assert env.spec.max_episode_steps == make_vec(name, 2, **settings).spec.max_episode_steps
    env.reset(seed=0)
    ends = [step[3] for step in some_steps(env, horizon)]
    assert env.spec.max_episode_steps == horizon == ends.index(True) + 1


def test_the_spec_gives_no_horizon_where_episodes_differ():
    assert make("Pulse").spec.max_episode_steps is None


@pytest.mark.parametrize(
    ("name", "settings"), [each for each in EVERY_WORLD if a_start(each.values[0])]
)
def test_a_reset_option_is_the_setting_for_one_episode(name, settings):
    start = a_start(name)
    for build in (make, lambda name, **keywords: make_vec(name, 3, **keywords)):
        env, fixed, plain = (build(name, **settings, **more) for more in ({}, start, {}))
        assert_same(env.reset(seed=0, options=start), fixed.reset(seed=0))
        assert_same(some_steps(env), some_steps(fixed))
        assert_same(env.reset(seed=0), plain.reset(seed=0))
        assert_same(some_steps(env), some_steps(plain))


@pytest.mark.parametrize("settings", [{}, {"inner": Zeros}, {"inner": ManyZeros}])
def test_each_env_can_have_its_own_start(settings):
    options = [{"start_mode": 5}, {}, {"start_mode": 2}, {"start_mode": 5}]
    infos = make_vec("Round", 4, **settings).reset(options=options)[1]
    assert infos["radar_mode"].tolist() == [5, 0, 2, 5]


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("Pulse", {"start_mode": 8}, "from 0 to 7"),
        ("Pulse", {"start_mode": -1}, "start_mode"),
        ("Pulse", {"rounds": 3}, "not 'rounds'"),
        ("DuelRadar", {"theta": THETA}, "not 'theta'"),
        ("ChannelRadar", {"start_mode": 3}, "takes no option"),
        ("Probe", {"theta": [0.5]}, "channels is 4"),
        ("Probe", {"theta": [2, 0, 0, 0]}, "theta_max"),
        ("Probe", {"theta": [np.nan] * 4}, "finite"),
    ],
)
def test_a_bad_option_is_refused_and_the_episode_goes_on(name, options, cause):
    for env, twin in ((make(name), make(name)), (make_vec(name, 2), make_vec(name, 2))):
        env.reset(seed=0), twin.reset(seed=0)
        with pytest.raises(InputError, match=cause):
            env.reset(seed=1, options=options)
        assert_same(some_steps(env), some_steps(twin))


@pytest.mark.parametrize("name", NAMES)
def test_no_other_way_to_change_a_setting_is_ignored(name):
    length = length_of(name)
    env, envs = make(name, **{length: 9}), make_vec(name, 2, **{length: 9})
    for setting, value in {length: 3, "render_mode": "ansi", **a_start(name)}.items():
        for change in (env.__setattr__, gym.Wrapper(env).set_wrapper_attr, envs.set_attr):
            with pytest.raises(
                (InputError, AttributeError), match=f"{setting} can't be set|no setter"
            ):
                change(setting, np.array(value) if setting == "theta" else value)
    assert getattr(env, length) == 9


@pytest.mark.parametrize("name", NAMES)
def test_attributes_and_methods_are_those_of_each_env(name):
    answers = []
    for envs in both_kinds(name, render_mode="ansi", **at_random(name)):
        envs.reset(seed=5)
        some_steps(envs)
        envs.set_attr("label", ["a", "b", "c"])
        own = "theta" if is_pap(name) else "role" if name == "DuelRadar" else "action_masks"
        names = own, "label", length_of(name), "render", "np_random_seed", "action_space"
        answers.append([repr(envs.get_attr(each)) for each in names])
        answers[-1].append(envs.call("get_wrapper_attr", "label"))
        answers[-1].append([seen.tolist() for seen, _ in envs.call("reset", seed=2)])
        for absent in ("num_envs", "nothing"):
            with pytest.raises(AttributeError):
                envs.get_attr(absent)
    assert answers[0] == answers[1]


@pytest.mark.parametrize("form", ["aec", "parallel"])
@pytest.mark.parametrize("env_id", PETTINGZOO_IDS)
def test_games_take_max_cycles_and_a_start(env_id, form):
    env, steps = pettingzoo.make(form, env_id, max_cycles=3), 0
    env.reset(seed=0, options=a_start(env_id))
    if is_pap(env_id):
        assert env.unwrapped.theta.tolist() == THETA
    elif not is_channels(env_id):
        assert env.unwrapped.game.sim.states["mode"][0] == 3
    action = env.action_space("radar_0").sample()
    while env.agents and not (form == "aec" and env.last()[3]):
        env.step(action if form == "aec" else dict.fromkeys(env.agents, action))
        steps += 1
    assert steps == (3 if form == "parallel" and not is_pap(env_id) else 6)
    with pytest.raises(InputError, match="can't be set"):
        setattr(env.unwrapped, length_of(env_id), 3)
