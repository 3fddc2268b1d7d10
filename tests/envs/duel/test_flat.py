"""The duel's `Discrete` forms, its masks, its batch's state, and its bots' settings."""

import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import parallel_api_test

import radarjam_agents as agents
from radarjam_envs.duel.bots.seated import SeatedBots
from radarjam_envs.duel.envs import DuelBatch
from support import assert_same, episode, make, make_vec, total

GAME = {"scenario": "uneven-duel", "rounds": 2, "start_mode": 1}


def as_indices(arena, side, number):
    if side == "Jammer":
        return arena.equipment.unflatten(number)
    return [0, *divmod(number, len(arena.pris_us))]


@pytest.mark.parametrize("side", ["Radar", "Jammer"])
def test_a_flat_view_plays_as_the_other_does(side):
    flat, plain = (make(f"Duel{side}{form}", opponent="follow", **GAME) for form in ("Flat", ""))
    assert_same(flat.reset(seed=0), plain.reset(seed=0))
    for number in np.random.default_rng(0).integers(flat.action_space.n, size=90):
        assert_same(flat.step(number), plain.step(as_indices(flat.arena, side, number)))
    for bad in (-1, flat.action_space.n):
        flat.reset()
        with pytest.raises(ValueError, match=f"action {bad} is not in Discrete"):
            flat.step(bad)


def test_the_radars_masks_allow_each_of_its_modes_pulses_once():
    envs = make_vec("DuelRadarFlat", 40, start_mode="random")
    _, infos = envs.reset(seed=0)
    arena, plain = envs.arena, make_vec("DuelRadar", 40, start_mode="random")
    plain.reset(seed=0)
    for mode, mask, by_axis in zip(
        infos["radar_mode"], envs.action_masks(), plain.action_masks(), strict=True
    ):
        own = arena.scenario.radar.modes[mode]
        carriers, pris = own.choices("carrier_mhz"), own.choices("pri_us")
        allowed = [as_indices(arena, "Radar", number)[1:] for number in np.flatnonzero(mask)]
        values = [(arena.carriers_mhz[c], arena.pris_us[p]) for c, p in allowed]
        assert values == [(carrier, pri) for carrier in carriers for pri in pris]
        assert by_axis.sum() == 1 + len(carriers) + len(pris)


def test_the_flat_parallel_form_has_one_space_and_masks():
    env = pettingzoo.make("parallel", "radarjam/duel-v0", flat=True, rounds=2)
    parallel_api_test(env, num_cycles=120)
    assert env.action_space("radar_0") == env.action_space("jammer_0")
    env.reset(seed=0)
    starts = env.arena.equipment.flat_starts
    infos = env.step({"radar_0": 0, "jammer_0": starts[1]})[4]
    assert np.flatnonzero(infos["jammer_0"]["action_mask"]).tolist() == [*range(*starts[1:])]
    with pytest.raises(ValueError, match="channels has no flat form"):
        pettingzoo.make("parallel", "radarjam/channels-v0", flat=True)


def test_the_batch_has_the_parallel_forms_state():
    games, env = DuelBatch(3), pettingzoo.make("parallel", "radarjam/duel-v0")
    games.reset(seed=0)
    env.reset(seed=2)
    games.step({"radar_0": [[0, 1, 2]] * 3, "jammer_0": [[1, 0, 3]] * 3})
    env.step({"radar_0": [0, 1, 2], "jammer_0": [1, 0, 3]})
    assert_same(games.state()[2], env.state())
    assert games.state()[0] in games.state_space


@pytest.mark.parametrize("view", ["DuelRadarFlat", "DuelRadar"])
def test_q_learning_as_the_radar_dodges_a_jammer_that_stays_put(view):
    env = make(view, opponent="steady(noise=0)", **GAME)
    learner, uniform = agents.make("q-learning", env), agents.make("random", env)
    learner.learn(15_000)
    learner.eval()
    learned, untrained = (
        np.mean([total(episode(env, agent, seed)) for seed in range(10)])
        for agent in (learner, uniform)
    )
    assert learned > untrained + 0.2


def test_an_opponent_gets_the_first_form_that_it_accepts():
    for view, opponent in (("DuelJammerFlat", "exp3"), ("DuelJammer", "dqn")):
        env = make(view, opponent=opponent)
        env.reset(seed=0)
        env.step(env.action_space.sample())
        space = env.world.seated[0].agent(0, 0).env.action_space
        assert space.shape == ((3,) if opponent == "exp3" else ())


@pytest.mark.parametrize(("length", "dwell"), [(5, 1), (2, 4)])
def test_a_bot_takes_its_settings_and_stays_compiled(length, dwell):
    env = make(
        "DuelJammer", opponent=f"cycle-short(length={length}, dwell={dwell}, noise=0)", **GAME
    )
    assert isinstance(env.world.scripts, SeatedBots)
    env.reset(seed=0)
    seen = np.array([env.step([0, 0, 0])[0] for _ in range(40)])
    fields = env.arena.equipment.receiver.physical(seen)
    moves = (fields["scored_carrier_mhz"] + 1j * fields["scored_pri_us"]).tolist()
    period = next(lag for lag in range(1, 20) if moves[lag:] == moves[:-lag])
    assert period == length * dwell


@pytest.mark.parametrize(
    ("name", "cause"),
    [("steady(length=3)", "length: this bot takes only noise"), ("follow(noise=2)", "noise")],
)
def test_a_bots_bad_setting_is_named(name, cause):
    with pytest.raises(ValueError, match=f"opponent: {cause}"):
        make("DuelRadar", opponent=name)
