"""The channel game's scripts, as a radar that senses every channel finds them."""

import numpy as np
import pytest

import radarjam_agents as agents
from radarjam_envs.channels.envs import ChannelBatch
from support import make, make_vec


def heard(script, moves, size=300, view="ChannelRadar", **settings):
    """`[step, env]`: the channel of the other side's one player. The user plays `moves`."""
    envs = make_vec(view, size, opponent=script, **settings)
    envs.reset(seed=0)
    busy = envs.band.split([envs.step([move] * size)[0] for move in moves]).busy
    assert (busy.sum(axis=2) == 1).all()
    return busy.argmax(axis=2)


def in_python(name, **settings):
    return lambda env, seed: agents.make(name, env, seed, **settings)


both_ways = pytest.mark.parametrize("given", [agents.factory, in_python])
both_sides = pytest.mark.parametrize("view", ["ChannelRadar", "ChannelJammer"])


@both_sides
def test_stay_keeps_a_channel_that_each_episode_draws(view):
    channels = heard("stay", [0] * 5, view=view)
    assert (channels == channels[0]).all() and len(set(channels[0])) == 8
    assert (heard("stay(moves=[3])", [0] * 5, view=view) == 3).all()


def test_random_and_noise_are_uniform():
    assert np.bincount(heard("random", [0] * 40).ravel()) / 12_000 == pytest.approx(
        [1 / 8] * 8, abs=0.012
    )
    channels = heard("sweep(start=0, stride=0, noise=0.4, moves=[2, 5])", [0] * 40)
    assert np.mean(channels == 5) == pytest.approx(0.2, abs=0.012)


@both_ways
def test_sweep(given):
    channels = heard(given("sweep", start=1, stride=-3, dwell=2), [0] * 7, 2)
    assert channels[:, 0].tolist() == [1, 1, 6, 6, 3, 3, 0]


@pytest.mark.bounds
@both_ways
def test_markov_follows_its_table(given):
    table = [[0, 3, 1], [1, 0, 0], [1, 1, 2]]
    channels = heard(given("markov", table=table), [0] * 60, channels=3)
    counts = np.bincount((3 * channels[:-1] + channels[1:]).ravel()).reshape(3, 3)
    expected = np.divide(table, np.sum(table, axis=1, keepdims=True))
    assert counts / counts.sum(axis=1, keepdims=True) == pytest.approx(expected, abs=0.025)


def test_a_ring_repeats_but_for_its_slips_and_its_seed_decides_it():
    steady = heard("ring(states=5, slip=0)", [0] * 20)
    assert (steady[5:] == steady[:-5]).all() and len(set(steady[:5, 0])) == 5
    assert set(steady[:5, 0]) != set(heard("ring(states=5, slip=0, seed=1)", [0] * 5)[:, 0])
    usual = np.zeros(8, int)
    usual[steady[:-1]] = steady[1:]
    slipping = heard("ring(states=5, slip=0.2)", [0] * 40)
    assert np.mean(slipping[1:] != usual[slipping[:-1]]) == pytest.approx(0.2, abs=0.015)


@pytest.mark.bounds
@both_ways
@both_sides
@pytest.mark.parametrize("delay", [1, 3])
def test_chase_follows_after_its_delay(given, view, delay):
    moves = [3, 1, 4, 1, 5, 2, 6, 5]
    channels = heard(given("chase", delay=delay), moves, view=view)
    assert (moves[:-delay] == channels[delay:].T).all()
    assert len(set(channels[delay - 1])) == 8


@both_ways
def test_sense_and_avoid_moves_only_when_it_is_met(given):
    channels = heard(given("sense-and-avoid"), [2] * 3, view="ChannelJammer")
    met = channels[0] == 2
    assert met.any() and (channels[1][~met] == channels[0][~met]).all()
    assert set(channels[1][met]) == {0, 1, 3, 4, 5, 6, 7} and (channels[2] == channels[1]).all()


def test_a_script_defaults_to_the_narrowest_moves_at_the_highest_power():
    env = make(
        "ChannelRadar", opponent="sweep(start=0)", jammers={"widths": [1, 8], "powers": [0.1, 4]}
    )
    env.reset(seed=0)
    assert [env.step(2)[1] for _ in range(4)] == [1, 1, 0, 1]


@pytest.mark.parametrize("agent", ["random", in_python("random"), in_python("stay", noise=1)])
def test_no_two_seats_share_a_random_stream(agent):
    games = ChannelBatch(60, jammers={"count": 3, "played_by": agent})
    games.reset(seed=0)
    moves = []
    for _ in range(20):
        games.step({"radar_0": [0] * 60})
        moves.append(games.state()[:, 25:49].reshape(60, 3, 8).argmax(axis=2))
    moves = np.array(moves)
    for first, second in ((0, 1), (0, 2), (1, 2)):
        assert np.mean(moves[..., first] == moves[..., second]) == pytest.approx(1 / 8, abs=0.035)
        assert np.mean(moves[:, 1:, first] == moves[:, :-1, second]) < 0.17
        assert np.mean(moves[:, :-1, first] == moves[:, 1:, second]) < 0.17


def test_each_seat_draws_from_its_own_population():
    jammers = {"count": 2, "played_by": [{"stay": 1, "ring": 3}, "chase"]}
    envs = make_vec("ChannelRadar", 2000, jammers=jammers)
    envs.reset(seed=0)
    assert envs.world.facing("jammer_0").count("ring") == pytest.approx(1500, abs=70)
    assert set(envs.world.facing("jammer_1")) == {"chase"}
