"""The channel game's rewards and observations, against values worked out by hand."""

import numpy as np
import pettingzoo
import pytest
from pettingzoo import test as suite

from radarjam_envs.channels.envs import ChannelBatch
from radarjam_envs.core.adapters.teams import TeamVectorEnv
from support import assert_same, make, make_vec


def game(form="parallel", **settings):
    return pettingzoo.make(form, "radarjam/channels-v0", **settings)


def play(settings, *steps):
    """The last step's observations and rewards, as lists by player."""
    env = game(**settings)
    env.reset(seed=0)
    for moves in steps:
        seen, rewards, *_ = env.step(dict(zip(env.agents, moves, strict=True)))
    return [each.tolist() for each in seen.values()], list(rewards.values())


def test_moves_are_numbered_by_width_then_channel_then_power_with_silence_last():
    env = game(channels=3, jammers={"widths": [2, 1], "powers": [4, 1], "silent": True})
    assert env.band.moves[1].tolist() == [
        *([1, 0, 0], [4, 0, 0], [0, 1, 0], [0, 4, 0], [0, 0, 1], [0, 0, 4]),
        *([0.5, 0.5, 0], [2, 2, 0], [0, 0.5, 0.5], [0, 2, 2]),
        [0, 0, 0],
    ]
    assert env.action_space("jammer_0").n == 11


HAND = {
    "channels": 4,
    "values": [1, 2, 3, 4],
    "collision_cost": 0.5,
    "radars": {
        "count": 2,
        "moves": [[1, 1, 0, 0], [0, 4, 0, 0], [0, 0, 1, 1]],
        "energy_cost": 0.1,
        "switch_cost": 0.25,
    },
    "jammers": {
        "count": 2,
        "moves": [[0.25, 0, 0, 0.5], [0.25, 0, 0.25, 0], [0, 0, 0, 0]],
        "energy_cost": 1,
        "switch_cost": 0.125,
    },
}


@pytest.mark.bounds
@pytest.mark.parametrize(
    ("steps", "rewards"),
    [
        # Nobody meets. The gains are 3 and 7, and each radar pays for 2 units of power.
        ([[0, 2, 2, 2]], [2.8, 6.8, -5, -5]),
        # The strong radar spoils the other's channel 1, and is not spoiled by a quarter of itself.
        ([[0, 1, 2, 2]], [1 - 0.5 - 0.2, 2 - 0.4, -1.5, -1.5]),
        # One jammer is too weak on channel 0, and just strong enough on channel 3.
        ([[0, 2, 0, 2]], [2.8, 3 - 0.5 - 0.2, -3 - 0.75, -3]),
        # Together they are strong enough on channel 0 too.
        ([[0, 2, 0, 1]], [2 - 0.5 - 0.2, 3 - 0.5 - 0.2, -2.5 - 0.75, -2.5 - 0.5]),
        # Only those who changed their move pay for it.
        ([[2, 2, 0, 2], [0, 2, 2, 2]], [2.8 - 0.25, 6.8, -5 - 0.125, -5]),
    ],
)
def test_rewards(steps, rewards):
    assert play(HAND, *steps)[1] == pytest.approx(rewards)
    teams = HAND | {side: HAND[side] | {"team": True} for side in ("radars", "jammers")}
    shared = np.reshape(rewards, (2, 2)).mean(axis=1).repeat(2)
    assert play(teams, *steps)[1] == pytest.approx(shared)


def test_powers_that_add_up_to_the_threshold_reach_it_whatever_the_rounding():
    jammers = {"count": 10, "moves": [[0.1]]}
    for own, gain in ((1, 0), (1.000001, 1)):
        settings = {"channels": 1, "spoil_ratio": 1, "radars": {"powers": [own]}}
        assert play(settings | {"jammers": jammers}, [0] * 11)[1][0] == gain


def test_observations():
    settings = {
        "channels": 4,
        "steps": 4,
        "background": {"on": [0, 0, 0, 1], "off": [1, 1, 1, 0]},
        "radars": {"count": 2, "widths": [2], "senses": "own"},
        "jammers": {"count": 1, "identity": False},
    }
    seen, rewards = play(settings, [0, 2, 0])
    assert seen == [
        [1, 1, 0, 0, *[1, 0, 0, 0], *[0, 1, 0, 0], 0.25, 1, 0],
        [0, 0, 1, 1, *[0, 0, 0, 1], *[0, 0, 1, 0], 0.25, 0, 1],
        [1, 0, 0, 0, *[1, 1, 1, 1], *[0, 0, 0, 0], 0.25],
    ]
    assert rewards == [1, 1, -1]
    # A jammer takes neither the background nor itself for a radar.
    assert play(settings, [0, 0, 2])[0][2][4:12] == [1, 1, 0, 0, 0, 0, 1, 1]
    first = game(**settings).reset(seed=0)[0]
    assert first["radar_1"].tolist() == [0] * 14 + [1]
    assert not first["jammer_0"].any()


def readings(size, steps, **settings):
    """`[step, env, channel]`: what a lone radar finds busy."""
    envs = make_vec("ChannelRadar", size, jammers={"count": 0}, steps=steps, **settings)
    envs.reset(seed=0)
    return envs.band.split([envs.step([0] * size)[0] for _ in range(steps)]).busy


def test_the_background_is_its_chain_from_the_stationary_law():
    busy = readings(20_000, 2, channels=2, background={"on": [0.1, 0.6], "off": 0.3})
    assert busy.mean(axis=1) == pytest.approx(np.array([[0.25, 2 / 3]] * 2), abs=0.012)
    stays = (busy[0] * busy[1]).sum(axis=0) / busy[0].sum(axis=0)
    assert stays == pytest.approx([0.7, 0.7], abs=0.02)


def test_each_episode_draws_its_channels_chances():
    shares = readings(500, 400, channels=2, background={"busy": [0.2, 0.8]}).mean(axis=0)
    assert shares.mean() == pytest.approx(0.5, abs=0.02)
    assert shares.std() == pytest.approx(0.6 / 12**0.5, abs=0.015)
    assert abs(np.corrcoef(shares.T)[0, 1]) < 0.15


def test_a_wrong_reading_changes_no_reward_and_each_player_has_its_own():
    games = ChannelBatch(5000, radars={"count": 2, "flip": 0.2}, jammers={"count": 0})
    games.reset(seed=0)
    seen, rewards, *_ = games.step({"radar_0": [0] * 5000, "radar_1": [1] * 5000})
    first, second = (games.band.split(each) for each in seen.values())
    assert (first.busy + first.free == 1).all() and (rewards["radar_0"] == 1).all()
    assert first.busy.mean(axis=0) == pytest.approx([0.2, 0.8, *[0.2] * 6], abs=0.02)
    assert (first.busy * second.busy)[:, 2:].mean() == pytest.approx(0.04, abs=0.01)


TEAMS = {
    "steps": 6,
    "background": {"on": 0.2, "off": 0.4},
    "radars": {"count": 3, "senses": "own", "flip": 0.1},
    "jammers": {"count": 3, "widths": [1, 8], "team": True, "played_by": [None, "chase", None]},
}


@pytest.mark.filterwarnings("ignore:.*(different|all zeros|same)")
@pytest.mark.parametrize("settings", [{"steps": 6}, TEAMS])
def test_pettingzoos_checks(settings):
    suite.api_test(game("aec", **settings), num_cycles=20)
    suite.parallel_api_test(game(**settings), num_cycles=20)
    suite.seed_test(lambda: game("aec", **settings))
    suite.parallel_seed_test(lambda: game(**settings))
    suite.state_test(game("aec", **settings), game(**settings))
    suite.render_test(lambda **mode: game("aec", **settings, **mode))


@pytest.mark.bounds
def test_the_batch_the_parallel_form_and_the_aec_form_play_alike():
    games, parallel, aec = ChannelBatch(3, **TEAMS), game(**TEAMS), game("aec", **TEAMS)
    assert games.agents == ["radar_0", "radar_1", "radar_2", "jammer_0", "jammer_2"]
    games.reset(seed=0)
    parallel.reset(seed=2)
    aec.reset(seed=2)
    random = np.random.default_rng(0)
    for step in range(6):
        actions = {
            name: random.integers(games.action_spaces[name].n, size=3) for name in aec.agents
        }
        seen, rewards, terminated, truncated, _ = games.step(actions)
        one = parallel.step({name: each[2] for name, each in actions.items()})
        for name in aec.possible_agents:
            aec.step(actions[name][2])
        assert_same({name: each[2] for name, each in seen.items()}, one[0])
        assert {name: each[2] for name, each in rewards.items()} == one[1] == aec.rewards
        assert terminated[2] == one[2]["radar_0"] == aec.terminations["radar_0"] == (step == 5)
        assert not truncated.any() and not one[3]["radar_0"]
        assert_same(games.state()[2], parallel.state())
    assert parallel.agents == []


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_teams_vector_env_has_a_row_for_each_seat_of_whole_games(mode):
    settings = TEAMS | {"jammers": {"played_by": "sweep"}}
    rows = TeamVectorEnv(make("ChannelRadar", **settings), 7, autoreset_mode=mode)
    games = ChannelBatch(2, autoreset_mode=mode, **settings)
    assert rows.num_envs == 6
    rows.reset(seed=0)
    games.reset(seed=0)
    rows.action_space.seed(0)
    for _ in range(14):
        actions = rows.action_space.sample()
        seen, rewards, terminated, _, infos = rows.step(actions)
        theirs = games.step(dict(zip(games.agents, actions.reshape(2, 3).T, strict=True)))
        assert_same((seen[4], rewards[4]), (theirs[0]["radar_1"][1], theirs[1]["radar_1"][1]))
        assert terminated[4] == theirs[2][1]
        assert_same(rows.state()[4], games.state()[1])
        if "final_obs" in infos:
            assert_same(infos["final_obs"][4], theirs[4]["final_obs"][1][1])


def test_the_state_holds_the_background_the_moves_and_the_scripts_states():
    jammers = {"played_by": "sweep(start=1)"}
    env = make(
        "ChannelRadar",
        channels=2,
        steps=4,
        background={"on": [1, 0], "off": [0, 1]},
        jammers=jammers,
    )
    env.reset(seed=0)
    env.step(0)
    assert env.state().tolist() == [*[1, 0], *[1, 0], 0.25, *[1, 0], *[0, 1], *[0, 1]]
    assert env.state() in env.state_space


def test_the_picture_and_the_text_show_each_step():
    settings = {"channels": 3, "background": {"on": [0, 0, 1], "off": [1, 1, 0]}}
    text, picture = (
        make("ChannelRadar", opponent="sweep(start=0, moves=[0, 1])", render_mode=mode, **settings)
        for mode in ("ansi", "rgb_array")
    )
    for env in (text, picture):
        env.reset(seed=0)
        env.render()
        for move in (0, 0, 2):
            env.step(move)
    assert text.render().splitlines()[1:4] == ["   2 ~~x", "   1 .J.", "   0 xRJ"]
    middles = picture.render()[44 + 280 * 5 // 6, 48:84:12]
    assert [bytes(pixel).hex() for pixel in middles] == ["e8505b", "56b4e9", "e69f00"]
