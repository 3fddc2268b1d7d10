"""What every registered environment owes to Gymnasium and to training code."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode

from radarjam_envs import GYMNASIUM_IDS
from support import NOISE, assert_same, make, make_vec, short, with_ratio_grids

PULSES = {"scenario": short(), "rounds": 3, "start_mode": "random"}
HARD = PULSES | {
    "intercept": NOISE,
    "generator": {"count": 8},
    "shift": {"round": 1},
    "random_phase": True,
    "reward": "effectiveness",
}
GUEST = "radarjam_agents.uniform:Random"
DEAF = {"intercept": NOISE}
CHANNELS = {
    "steps": 9,
    "background": {"busy": [0.1, 0.6]},
    "radars": {"count": 2, "widths": [1, 2], "senses": "own", "flip": 0.1},
    "jammers": {"count": 2, "silent": True, "played_by": ["", {"chase": 1, "ring": 2}]},
}
CASES = {
    "pulse": ("Pulse", PULSES),
    "hard": ("Pulse", HARD),
    "ratios": ("Pulse", PULSES | {"scenario": with_ratio_grids()}),
    "flat": ("PulseFlat", PULSES),
    "hard flat": ("PulseFlat", HARD),
    "one-hot": ("PulseOneHot", PULSES | {"intercept": NOISE}),
    "round": ("Round", HARD),
    "hosted round": ("Round", PULSES | {"inner": GUEST}),
    "probe": ("Probe", {"rounds": 7, "response_noise": 0.1, "history": 2}),
    "flat probe": ("ProbeFlat", {"rounds": 7}),
    "hosted probe": ("Probe", {"rounds": 7, "channels": 1, "opponent": GUEST}),
    "respond": ("Respond", {"rounds": 7, "channels": 3}),
    "hosted respond": ("Respond", {"rounds": 7, "opponent": GUEST}),
    "duel radar": ("DuelRadar", {"rounds": 1, "hop_cost": 0.5}),
    "duel jammer": ("DuelJammer", {"rounds": 1}),
    "duel bots": ("DuelRadar", {"rounds": 1, "opponent": ["match-one", "win-stay"], **DEAF}),
    "flat duel": ("DuelRadarFlat", {"rounds": 1, "opponent": GUEST}),
    "one-hot duel": ("DuelJammerOneHot", {"rounds": 1}),
    "channel radar": ("ChannelRadar", CHANNELS),
    "channel jammer": ("ChannelJammer", CHANNELS | {"opponent": [GUEST, "sweep"]}),
    "hosted duel": ("DuelJammer", {"rounds": 1, "opponent": [GUEST, "follow"], **DEAF}),
}
every_case = pytest.mark.parametrize(("name", "settings"), CASES.values(), ids=CASES)


def actions(space, count):
    space.seed(1)
    return [space.sample() for _ in range(count)]


def run(env, plan):
    steps = []
    for action in plan:
        steps.append(env.step(action))
        if steps[-1][2] is True or steps[-1][3] is True:
            steps.append(env.reset())
    return steps


@pytest.mark.parametrize("env_id", GYMNASIUM_IDS)
def test_defaults_pass_check_env_and_round_trip_as_json(env_id):
    env = gym.make(f"radarjam_envs:{env_id}")
    check_env(env)
    again = gym.make(EnvSpec.from_json(env.spec.to_json()))
    assert_same(again.reset(seed=3), env.reset(seed=3))


@every_case
def test_options_pass_check_env(name, settings):
    check_env(make(name, **settings), skip_render_check=True)


@pytest.mark.bounds
@every_case
@pytest.mark.parametrize("mode", AutoresetMode)
def test_native_vector_equals_sync_vector(name, settings, mode):
    native = make_vec(name, 3, autoreset_mode=mode, **settings)
    sync = gym.vector.SyncVectorEnv([lambda: make(name, **settings)] * 3, autoreset_mode=mode)
    assert native.action_space == sync.action_space
    assert native.observation_space == sync.observation_space
    assert_same(native.reset(seed=7), sync.reset(seed=7))
    ended = 0
    for number, action in enumerate(actions(native.action_space, 160)):
        step = native.step(action)
        assert_same(step, sync.step(action))
        over = step[2] | step[3]
        ended += over
        mask = over if mode is AutoresetMode.DISABLED else np.array([number == 6, False, False])
        if mask.any():
            options = {"reset_mask": mask}
            assert_same(native.reset(options=options), sync.reset(options=dict(options)))
            assert "reset_mask" in options
    assert ended.min() >= 2
    assert_same(native.reset(seed=[5, None, 2]), sync.reset(seed=[5, None, 2]))


@every_case
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("size", [0, 2])
def test_a_copy_goes_on_from_the_same_state_and_apart(name, settings, clone, size):
    env = make_vec(name, size, **settings) if size else make(name, **settings)
    env.reset(seed=0)
    plan = actions(env.action_space, 70)
    run(env, plan[:2])
    twin = clone(env)
    assert_same(run(twin, plan), run(env, plan))


@every_case
def test_only_the_seed_and_the_actions_matter(name, settings):
    quiet, busy = make(name, **settings), make(name, render_mode="ansi", **settings)
    plan = actions(quiet.action_space, 60)
    busy.reset(seed=99)
    run(busy, plan[:9])
    assert_same(busy.reset(seed=4), quiet.reset(seed=4))
    for action in plan:
        found = run(busy, [copy.copy(action)])
        assert_same(found, run(quiet, [action]))
        busy.render()
        busy.np_random.random()
        for array in (found[-1][0], *found[-1][-1].values()):
            if isinstance(array, np.ndarray):
                array[:] = 9


@every_case
def test_results_of_two_steps_share_no_memory(name, settings):
    envs = make_vec(name, 2, **settings)
    envs.reset(seed=0)
    first, second = (
        [*step[:4], *step[4].values()] for step in run(envs, actions(envs.action_space, 2))
    )
    assert not any(np.shares_memory(a, b) for a in first for b in second)


@every_case
def test_info_keeps_its_keys_and_plain_types(name, settings):
    env = make(name, **settings)
    start = env.reset(seed=0)[1]
    kinds = {key: type(value) for key, value in start.items()}
    assert set(kinds.values()) <= {int, float, bool, np.ndarray}
    for *_, info in run(env, actions(env.action_space, 60)):
        assert {key: type(value) for key, value in info.items()} == kinds


@every_case
def test_steps_out_of_order_are_refused(name, settings):
    env = make(name, **settings)
    action = env.action_space.sample()
    with pytest.raises(ResetNeeded):
        env.step(action)
    env.reset(seed=0)
    while not any(env.step(action)[2:4]):
        pass
    with pytest.raises(ResetNeeded):
        env.step(action)


@every_case
@pytest.mark.parametrize("size", [0, 3])
def test_a_bad_action_raises_and_changes_nothing(name, settings, size):
    env, twin = (make_vec(name, size, **settings) if size else make(name, **settings) for _ in "ab")
    env.reset(seed=0)
    twin.reset(seed=0)
    good = np.asarray(env.action_space.sample())
    continuous = good.dtype.kind == "f"
    bad = [good[..., None], [good.tolist()] * 2, None, "1"]
    for value in (np.nan, np.inf) if continuous else (np.nan, -1, 10_000, 0.5, 2.0**70):
        spoilt = good.astype(type(value))
        spoilt.flat[-1] = value
        bad.append(spoilt)
    for action in bad:
        with pytest.raises(ValueError, match="action"):
            env.step(action)
    assert_same(env.step(good), twin.step(good))


@pytest.mark.parametrize(
    "convert",
    [
        list,
        tuple,
        np.uint8,
        np.int32,
        np.uint64,
        np.float32,
        lambda a: np.array(a, ">i8"),
        lambda a: np.repeat(a, 2, axis=-1)[..., ::2],
        lambda a: np.broadcast_to(a, np.shape(a)),
    ],
)
def test_any_spelling_of_an_action_works(convert):
    for env, action in ((make("Pulse"), [0, 1, 5]), (make_vec("Pulse", 2), [[0, 1, 5], [1, 2, 3]])):
        env.reset(seed=0)
        expected = env.step(np.array(action))
        env.reset(seed=0)
        assert_same(env.step(convert(action)), expected)


def test_seeds_differ_and_a_new_generator_is_honoured():
    env = make("Probe")
    thetas = set()
    for seed in (0, 1, 2**70 + 5, None, None):
        env.reset(seed=seed)
        thetas.add(tuple(env.theta))
    assert len(thetas) == 5
    for _ in range(2):
        env.np_random = np.random.default_rng(8)
        env.reset()
        thetas.add(tuple(env.theta))
    assert len(thetas) == 6


def test_disabled_autoreset_refuses_to_step_an_ended_env():
    envs = make_vec("Round", 2, rounds=1, autoreset_mode="disabled")
    envs.reset(seed=0)
    envs.step([0, 0])
    with pytest.raises(ResetNeeded, match="reset_mask"):
        envs.step([0, 0])


def test_metadata_belongs_to_one_instance():
    same, following = make_vec("Pulse", 1, autoreset_mode="SameStep"), make_vec("Pulse", 1)
    assert same.metadata["autoreset_mode"] is same.autoreset_mode is AutoresetMode.SAME_STEP
    assert following.metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP


@every_case
def test_pictures_follow_the_play(name, settings):
    env = make(name, render_mode="rgb_array", **settings)
    env.reset(seed=0)
    before = env.render()
    env.step(env.action_space.sample())
    after = env.render()
    assert (after.shape, after.dtype) == ((368, 640, 3), np.uint8)
    assert (before != after).any()


def test_the_human_window_shows_the_frame():
    import pygame

    shown, drawn = make("Pulse", render_mode="human"), make("Pulse", render_mode="rgb_array")
    for env in (shown, drawn):
        env.reset(seed=0)
        env.step([0, 1, 5])
    window = pygame.surfarray.array3d(pygame.display.get_surface())
    np.testing.assert_array_equal(window.swapaxes(0, 1), drawn.render())
    shown.close()
    assert pygame.display.get_surface() is None


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("Pulse", {"rouns": 3}, "'rouns'; did you mean 'rounds'"),
        ("Pulse", {"size": 3}, "'size'"),
        ("Pulse", {"rounds": 0}, "rounds"),
        ("Pulse", {"rounds": 2.5}, "rounds"),
        ("Pulse", {"rounds": True}, "rounds"),
        ("Pulse", {"start_mode": 8}, "start_mode"),
        ("Pulse", {"start_mode": "rand"}, "start_mode"),
        ("Pulse", {"reward": "jam"}, "reward"),
        ("Pulse", {"scenario": "papr"}, "papr"),
        ("Pulse", {"intercept": {"miss": 2}}, r"intercept\.miss"),
        ("Pulse", {"shift": {"round": 20}}, r"shift\.round"),
        ("Pulse", {"shift": {"round": 2, "to": "duel"}}, r"shift\.to"),
        ("Round", {"inner": "dqll"}, "inner.*did you mean 'dql'"),
        ("Round", {"inner": "nowhere:Agent"}, "inner.*nowhere"),
        ("Probe", {"theta": [0.1, -0.2]}, r"theta\[1\]"),
        ("Probe", {"theta": [0.1, np.nan]}, r"theta\[1\]"),
        ("Probe", {"theta": [0.1], "channels": 2}, "channels"),
        ("Probe", {"response_noise": -1}, "response_noise"),
        ("Probe", {"tracker": {"step": 1}}, "tracker.*'steps'"),
        ("DuelRadar", {"scenario": with_ratio_grids()}, "bandwidth_ratio"),
    ],
)
def test_a_bad_argument_is_named(name, settings, cause):
    with pytest.raises(ValueError, match=cause):
        make(name, **settings)
    with pytest.raises(ValueError, match=cause):
        make_vec(name, 2, **settings)
