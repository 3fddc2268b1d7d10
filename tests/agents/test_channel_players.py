"""The channel game's informed players, against dynamic programming and against hand values."""

from functools import cache

import numpy as np
import pytest

import radarjam_agents as agents
from radarjam_envs.channels.envs import ChannelBatch
from support import episode, make, make_vec, total


def best_return(channels, steps, on, off):
    """By dynamic programming over beliefs, for a radar that senses the one channel that it uses."""

    @cache
    def value(beliefs, left):
        if not left:
            return 0.0
        later = [on + busy * (1 - off - on) for busy in beliefs]
        return max(
            (1 - busy) * (1 + value((*later[:c], on, *later[c + 1 :]), left - 1))
            + busy * value((*later[:c], 1 - off, *later[c + 1 :]), left - 1)
            for c, busy in enumerate(beliefs)
        )

    return value((on / (on + off),) * channels, steps)


def exact_return(agent, channels, steps, on, off):
    """The agent's expected return, over every history of readings. Each has a row of its own."""
    seen = np.zeros((2**steps, 3 * channels + 2), np.float32)
    beliefs = np.full((2**steps, channels), on / (on + off))
    rows, chances, returns = np.arange(2**steps), np.ones(2**steps), np.zeros(2**steps)
    for step in range(steps):
        moves = agent.act_batch(seen, np.full(2**steps, step == 0))
        busy = rows >> step & 1
        chances *= np.where(busy, beliefs[rows, moves], 1 - beliefs[rows, moves])
        returns += 1 - busy
        beliefs[rows, moves] = busy
        beliefs = on + beliefs * (1 - off - on)
        seen[:] = 0
        seen[rows, moves] = seen[rows, (2 - busy) * channels + moves] = 1
    return chances @ returns


@pytest.mark.parametrize(("channels", "on", "off"), [(2, 0.2, 0.3), (3, 0.1, 0.25), (2, 0.8, 0.7)])
def test_the_myopic_rule_earns_what_dynamic_programming_does(channels, on, off):
    game = {"channels": channels, "steps": 7, "background": {"on": on, "off": off}}
    game |= {"radars": {"senses": "own"}, "jammers": {"count": 0}}
    agent, best = (
        agents.make("myopic", make("ChannelRadar", **game)),
        best_return(channels, 7, on, off),
    )
    assert exact_return(agent, channels, 7, on, off) == pytest.approx(best, abs=1e-9)

    envs = make_vec("ChannelRadar", 20_000, **game)
    seen, returns = envs.reset(seed=0)[0], 0.0
    for step in range(7):
        seen, rewards, *_ = envs.step(agent.act_batch(seen, np.full(20_000, step == 0)))
        returns += rewards
    assert returns.mean() == pytest.approx(best, abs=3 * returns.std() / 20_000**0.5)


def test_myopic_doubts_a_reading_that_may_be_wrong():
    """Both channels are busy half of the time and never change. The second pays 0.7."""
    game = {"channels": 2, "values": [1, 0.7], "background": {"on": 1e-9, "off": 1e-9}}
    for flip, move in ((0.3, 1), (0.4, 0)):  # A free chance of 0.3 or 0.4, beside 0.35.
        agent = agents.make("myopic", make("ChannelRadar", radars={"flip": flip}, **game))
        assert agent.act(np.zeros(8)) == 0
        assert agent.act([1, 0, 1, 0, 0, 0, 0.01, 1]) == move


def last_steps(name, games, **settings):
    """Every seat's rewards in the last 20 steps, with an agent of its own in each seat."""
    env = make("ChannelRadar", **games.keywords)
    players = {each: agents.make(name, env, n, **settings) for n, each in enumerate(games.agents)}
    seen, paid = games.reset(seed=0)[0], []
    for step in range(games.steps):
        starts = np.full(games.num_envs, step == 0)
        moves = {each: player.act_batch(seen[each], starts) for each, player in players.items()}
        seen, rewards, *_ = games.step(moves)
        paid.append(list(rewards.values()))
    return np.array(paid[-20:])


@pytest.mark.parametrize("name", ["musical-chairs", "thompson"])
def test_bandits_settle_on_the_free_channels_without_talking(name):
    always = [0, 1, 0, 1, 1, 0]
    background = {"on": always, "off": [1 - each for each in always]}
    radars = {"count": 3, "senses": "own", "identity": False}
    games = ChannelBatch(
        50, channels=6, steps=200, background=background, radars=radars, jammers={"count": 0}
    )
    assert last_steps(name, games).mean() > 0.95


def test_the_oracle_reads_a_scripts_state_but_not_its_next_draw():
    """A walk on 8 channels stays or steps to a neighbour. It can be dodged, and met 1 in 3."""
    for view, mean in (("ChannelRadar", 1), ("ChannelJammer", -2 / 3)):
        env = make(view, opponent="markov", steps=600)
        steps = episode(env, agents.make("channel-oracle", env))
        assert total(steps) / 600 == pytest.approx(mean, abs=0.05 * (mean < 0))


def test_the_oracles_seats_take_the_best_channels_between_them():
    radars = {"count": 3, "team": True}
    game = {"values": [1, 5, 2, 7, 3], "channels": 5, "radars": radars, "steps": 5}
    env = make("ChannelRadar", opponent="stay(moves=[3])", teammates="channel-oracle", **game)
    assert total(episode(env, agents.make("channel-oracle", env))) == pytest.approx(
        5 * (5 + 3 + 2) / 3
    )


def test_the_oracle_adds_up_powers_and_counts_their_cost():
    """The radar is spoiled by 0.5 in all. A script gives 0.3, so the cheaper 0.2 will do."""
    jammers = {"count": 2, "powers": [0.2, 0.3, 1], "silent": True, "energy_cost": 0.5}
    jammers["played_by"] = [None, "stay(moves=[1])"]
    env = make("ChannelJammer", channels=2, steps=3, opponent="stay(moves=[0])", jammers=jammers)
    assert total(episode(env, agents.make("channel-oracle", env))) == pytest.approx(3 * -0.1)
    with pytest.raises(agents.UnsupportedEnv, match="compiled scripts"):
        agents.make("channel-oracle", make("ChannelJammer", opponent="thompson"))


def test_a_rings_seed_is_a_setting_apart_from_the_agents_own(tmp_path):
    env = make("ChannelRadar")
    agents.factory("ring", seed=7)(env, 3).save(tmp_path / "ring.npz")
    loaded = agents.load(tmp_path / "ring.npz", env)
    assert (loaded.settings.seed, loaded.seed) == (7, 3)
