import numpy as np
import pytest

import radarjam_agents as agents
from radarjam_envs import Rules
from radarjam_envs.duel.bots.catalogue import BOTS
from radarjam_envs.duel.bots.seated import SeatedBots
from support import Constant, episode, make, make_vec, total

GAME = {"scenario": "uneven-duel", "rounds": 1, "start_mode": 1}
VIEWS = "DuelRadar", "DuelJammer"


def heard(opponent, actions, view="DuelJammer", size=200, **settings):
    """The bot's (carrier, time) and whether it was overlapped, by step and then by env."""
    envs = make_vec(view, size, opponent=opponent, **GAME | settings)
    envs.reset(seed=0)
    seen = [envs.step(np.tile(action, (size, 1)))[0] for action in actions]
    fields = envs.unwrapped.arena.equipment.receiver.physical(np.array(seen))
    moves = fields["scored_carrier_mhz"].round() + 1j * fields["scored_pri_us"].round()
    return moves, fields["frequency_overlap"] * fields["time_overlap"] > 0


def repeats(moves, lag):
    return np.mean(moves[lag:] == moves[:-lag])


def test_the_population_has_every_family():
    assert len(BOTS) >= 16
    assert len({bot.family for bot in BOTS.values()}) == 8


@pytest.mark.parametrize("opponent", ["Steady", "equilibrium", agents.factory("uniform"), [*BOTS]])
def test_built_in_opponents_run_compiled(opponent):
    assert isinstance(make("DuelRadar", opponent=opponent).world.scripts, SeatedBots)


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize(("name", "period"), [("cycle-short", 3), ("cycle-long", 11)])
def test_a_cycle_has_its_period_and_each_episode_its_own_moves(view, name, period):
    moves, _ = heard(name, [[0, 0, 0]] * 47, view)
    assert max(range(1, 2 * period), key=lambda lag: repeats(moves, lag)) == period
    assert repeats(moves, period) > (1 - BOTS[name].noise) ** 2
    assert np.mean(moves[:, 1:] == moves[:, :-1]) < 0.25


@pytest.mark.parametrize(
    ("name", "view", "share"),
    [
        ("follow", "DuelJammer", 0.7 + 0.3 / 6),
        ("evade", "DuelJammer", 0.3 / 6),
        ("count-all", "DuelJammer", 0.2 / 6),
        ("follow", "DuelRadar", 0.7 + 0.3 / 6),
        ("evade", "DuelRadar", 0.3 / 6),
        ("count-all", "DuelRadar", 0.8 + 0.2 / 6),
        ("equilibrium", "DuelRadar", 1 / 6),
    ],
)
def test_how_often_a_bot_meets_a_rival_that_stays_put(name, view, share):
    """Tracking has three groups of carriers and two of PRIs, so its equilibrium meets 1 in 6."""
    arena = make(view, **GAME).arena
    stay = arena.equipment.from_physical("spot", 9500, 900)
    stay = arena.radar_action(9500, 900) if view == "DuelRadar" else stay
    assert heard(name, [stay] * 47, view)[1][1:].mean() == pytest.approx(share, abs=0.015)


def test_a_matcher_reads_an_alternation_that_a_counter_cannot():
    arena = make("DuelRadar", **GAME).arena
    actions = [arena.radar_action(9500, 900), arena.radar_action(10500, 1200)] * 23
    matcher, counter = (
        heard(name, actions, "DuelRadar")[1][6:] for name in ("match-one", "count-all")
    )
    assert matcher.mean() == pytest.approx(0.9 + 0.1 / 6, abs=0.015)
    assert counter.mean() < 0.5


def test_win_stay_keeps_a_move_only_while_it_wins():
    equipment = make("DuelJammer", **GAME).equipment
    moves, met = heard("win-stay", [equipment.from_physical("spot", 9500, 900)] * 47)
    kept = moves[1:] == moves[:-1]
    assert kept[~met[:-1]].mean() > 0.6 > 0.25 > kept[met[:-1]].mean()


@pytest.mark.parametrize("view", VIEWS)
def test_a_baiter_strikes_at_whoever_has_learned_its_cycle(view):
    """Pulses 13 to 21 beat the best replies to the cycle of pulses 1 to 12."""
    env, met = make(view, opponent="bait-cycle", **GAME), []
    for seed in range(30):
        observation, reader, learned = env.reset(seed=seed)[0], agents.make("clairvoyant", env), []
        for pulse in range(20):
            learned.append(reader.act(observation) if pulse < 3 else learned[-3])
            observation, *_, info = env.step(learned[-1])
            met.append(info["cover"])
    won = np.reshape(met, (30, 20)) if view == "DuelJammer" else 1 - np.reshape(met, (30, 20))
    at_equilibrium = 1 / 6 if view == "DuelJammer" else 5 / 6
    assert won[:, :11].mean() > 0.85 and won[:, 11:].mean() < 0.8 * at_equilibrium


@pytest.mark.bounds
@pytest.mark.parametrize("view", VIEWS)
def test_moves_follow_the_distribution_that_clairvoyant_reads(view):
    """Under the true distribution p, the mean of p(move) is that of the sum of p²."""
    population = [*BOTS, "uniform"]
    envs = make_vec(view, 200, opponent=population, **GAME)
    envs.reset(seed=0)
    envs.action_space.seed(0)
    world, found, expected, playing = envs.unwrapped.world, [], [], []
    for _ in range(48):
        chances = np.array([world.scripts.next_move_chances(envs.game.sim, i) for i in range(200)])
        envs.step(envs.action_space.sample())
        players = world.scripts.arrays.players
        found += [*chances[range(200), players["jamming_mode"], *players["moves"].T]]
        playing += players["bot"].tolist()
        expected += [*(chances**2).sum(axis=(1, 2, 3))]
        assert chances.sum(axis=(1, 2, 3)) == pytest.approx(1)
    assert min(found) > 0
    assert np.mean(found) == pytest.approx(np.mean(expected), abs=0.012)
    surprises = np.subtract(found, expected)
    for number, name in enumerate(population):
        own = surprises[np.equal(playing, number)]
        assert abs(own.mean()) <= 4 * own.std() / np.sqrt(len(own)) + 1e-9, name


@pytest.mark.slow
@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("name", ["win-stay", "match-both", "bait-outguess"])
def test_a_bot_as_an_agent_plays_as_the_compiled_one(view, name):
    random = np.random.default_rng(0)
    actions = [[0, 1, 2], [0, 4, 0], [0, 6, 3]] * 20 + [*random.integers(2, size=(36, 3))]
    compiled, hosted = (
        heard(each, actions, view, 400, rounds=2)[1].mean(axis=1)
        for each in (name, lambda env, seed: agents.make(name, env, seed))
    )
    assert np.abs(compiled - hosted).mean() < 0.03


@pytest.mark.parametrize("view", VIEWS)
def test_clairvoyant_beats_ensemble_which_beats_equilibrium(view):
    env = make(view, opponent="cycle-short", scenario="uneven-duel", rounds=10)
    best, good, safe = (
        np.mean([total(episode(env, agents.make(name, env), seed)) for seed in range(3)])
        for name in ("clairvoyant", "ensemble", "equilibrium")
    )
    assert best > good > safe + 2


def test_bots_refuse_what_they_cannot_know():
    with pytest.raises(ValueError, match=r"opponent 'steady'.*rules\.jsr"):
        make("DuelRadar", opponent="steady", rules=Rules(jsr=lambda hit: hit.default))
    with pytest.raises(ValueError, match=r"opponent 'follow'.*intercept\.label"):
        make("DuelRadar", opponent="follow", intercept={"label": False})
    with pytest.raises(ValueError, match="compiled bots"):
        agents.make("clairvoyant", make("DuelRadar", opponent="scripted"))
    assert len(episode(make("DuelRadar", intercept={"label": False}), Constant([0, 0, 0]))) == 960
