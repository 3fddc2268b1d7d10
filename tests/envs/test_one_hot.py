"""The one-hot forms, and `state()`, against the usual forms of the same games."""

import gymnasium as gym
import numpy as np
import pytest

import radarjam_envs

RING = {"count": 1, "states": 12, "slip": 0.2, "wariness": 0.3}
NARROW = {"scenario": "hopper", "generator": RING, "intercept": {"window_mhz": 1500}, "rounds": 2}


def one_hot(values, value, known=True):
    """A block by its definition. One with a single value is left out."""
    if len(values) < 2:
        return []
    return np.eye(len(values))[np.abs(np.subtract(values, value)).argmin()] * known


def expected(seen, pulses_share, radar_modes, equipment, grids, aim):
    heard = seen["round_start"] or not seen["missed"]
    plain = "missed", "frequency_overlap", "time_overlap"
    return np.concatenate(
        [
            [seen["round_start"], pulses_share, *(seen[name] for name in plain)],
            one_hot(range(radar_modes), seen["mode"], seen["mode"] >= 0),
            one_hot(range(len(equipment.modes)), seen["jamming_mode"], seen["jamming_mode"] >= 0),
            one_hot(grids[0], seen["carrier_mhz"], heard),
            one_hot(grids[1], seen["pri_us"], heard),
            one_hot(equipment.unions[0], aim[0] if aim else 0, bool(aim)),
            one_hot(equipment.unions[1], aim[1] if aim else 0, bool(aim)),
        ]
    )


def test_a_narrow_receivers_episode_is_the_flat_forms():
    usual = gym.make("RadarJam/PulseFlat-v0", **NARROW)
    plain = gym.make("RadarJam/PulseOneHot-v0", **NARROW)
    equipment, random = usual.unwrapped.equipment, np.random.default_rng(0)
    observation, encoded, aim = usual.reset(seed=3)[0], plain.reset(seed=3)[0], None
    missed, hits = 0, 0
    for _ in range(200):
        seen = equipment.receiver.physical(observation)
        wanted = expected(seen, observation[9], 1, equipment, equipment.unions, aim)
        np.testing.assert_allclose(encoded, wanted, atol=1e-6)
        assert encoded in plain.observation_space
        action = random.integers(9)
        aim = 8000 + 500 * action, 1000
        observation, reward, *endings, _ = usual.step(action)
        encoded, paid, *same_endings, _ = plain.step(action)
        assert (paid, same_endings) == (pytest.approx(100 * reward), endings)
        missed += seen["missed"]
        hits += paid == pytest.approx(1, abs=0.01)
    assert missed > 50 and hits > 5 and endings == [False, True]


@pytest.mark.parametrize("side", ["Radar", "Jammer"])
def test_a_duel_is_the_flat_forms(side):
    settings = {"scenario": "uneven-duel", "opponent": "match-one", "rounds": 2, "hop_cost": 0.3}
    usual = gym.make(f"RadarJam/Duel{side}Flat-v0", **settings)
    plain = gym.make(f"RadarJam/Duel{side}OneHot-v0", **settings)
    arena = usual.unwrapped.arena
    usual.action_space.seed(0)
    usual.reset(seed=1), plain.reset(seed=1)
    for _ in range(96):
        action = usual.action_space.sample()
        observation, reward, *_ = usual.step(action)
        encoded, paid, *_ = plain.step(action)
        seen = arena.equipment.receiver.physical(observation)
        radars = arena.equipment.receiver.physical(usual.unwrapped.state()[:24])
        aim = radars["scored_carrier_mhz"], radars["scored_pri_us"]
        grids = arena.carriers_mhz, arena.pris_us
        wanted = expected(seen, observation[9], 3, arena.equipment, grids, aim)
        np.testing.assert_allclose(encoded, wanted, atol=1e-6)
        assert paid == pytest.approx(48 * reward)


@pytest.mark.parametrize("env_id", radarjam_envs.GYMNASIUM_IDS)
def test_every_env_has_a_state_within_its_space(env_id):
    env, envs = gym.make(env_id), gym.make_vec(env_id, 2)
    env.reset(seed=5), envs.reset(seed=4)
    env.action_space.seed(0)
    states = []
    for _ in range(10):
        action = env.action_space.sample()
        env.step(action), envs.step(np.array([action] * 2))
        states.append(env.unwrapped.state())
        assert states[-1] in env.unwrapped.state_space
        np.testing.assert_array_equal(envs.unwrapped.state()[1], states[-1])
    assert len(np.unique(states, axis=0)) > 1


def test_the_state_gives_away_the_carrier_that_a_narrow_receiver_misses():
    settings = NARROW | {"generator": RING | {"wariness": 0, "slip": 0}}
    narrow = gym.make("RadarJam/PulseFlat-v0", **settings)
    narrow.reset(seed=0)
    places = []
    for _ in range(30):
        narrow.step(0)
        places.append(narrow.unwrapped.state()[26])
    assert places == [step % 12 for step in range(1, 31)]


def test_the_state_ends_with_the_opponent_that_was_drawn():
    bots = ["steady", "follow", "cycle-short"]
    envs = gym.make_vec("RadarJam/DuelJammer-v0", 32, opponent=bots).unwrapped
    envs.reset(seed=0)
    drawn = [bots[row.argmax()] for row in envs.state()[:, 48:]]
    assert drawn == envs.world.facing() and set(drawn) == set(bots)


def test_a_flat_probe_is_all_the_power_on_one_channel():
    settings = {"channels": 5, "theta_drift": 0.1, "response_noise": 0.1, "rounds": 6}
    usual = gym.make_vec("RadarJam/Probe-v0", 3, **settings)
    flat = gym.make_vec("RadarJam/ProbeFlat-v0", 3, **settings)
    single = gym.make("RadarJam/ProbeFlat-v0", **settings)
    usual.reset(seed=0), flat.reset(seed=0), single.reset(seed=0)
    for step, channels in enumerate(np.random.default_rng(0).integers(5, size=(15, 3))):
        wanted = usual.step(np.eye(5)[channels])
        np.testing.assert_equal(flat.step(channels)[:4], wanted[:4])
        if step < 5:
            assert single.step(channels[0])[1] == wanted[1][0]
    with pytest.raises(ValueError, match="action"):
        single.step(5)


class PlaysANumber:
    def __init__(self, env, seed):
        pass

    def act(self, observation):
        return 1


def test_a_number_is_no_probe_from_an_opponent_that_was_built_for_a_box():
    with pytest.raises(ValueError, match=r"must have shape \(4,\)"):
        gym.make("RadarJam/Respond-v0", opponent=PlaysANumber).reset(seed=0)


def test_an_opponent_has_its_own_seats_masks():
    seats = []
    env = gym.make(
        "RadarJam/DuelJammerFlat-v0",
        scenario="uneven-duel",
        opponent=lambda seat, seed: seats.append(seat) or PlaysANumber(seat, seed),
    )
    env.reset(seed=0)
    assert seats[0].action_masks().sum() == 6 * 4  # The first mode's carriers and PRIs.
