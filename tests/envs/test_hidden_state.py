"""No observation gives away what its environment hides.

Each case plays twin worlds that differ only in a secret, from the same seeds and actions. Where
the secret is withheld, their observations must be equal. Where it is heard through noise, no
linear function of the observations may tell the twins apart better than the readings can.
"""

import numpy as np
import pettingzoo
import pytest

import radarjam_envs
from support import Constant, assert_same, make, make_vec, one_mode

ENVS = 2000
JAMMING = {"Pulse": [0, 2, 3], "PulseFlat": 19, "Round": 0}  # Spot, at 9,000 MHz and 1,100 µs.
JAMMING["PulseOneHot"] = JAMMING["PulseFlat"]
DUEL_VIEWS = [
    f"Duel{side}{form}" for form in ("", "Flat", "OneHot") for side in ("Radar", "Jammer")
]
VIEWS = "Probe", "ProbeFlat", "Respond", "ChannelRadar", "ChannelJammer", *DUEL_VIEWS
GAMES = "pap", "duel", "channels"


def played(name, action, steps, **settings):
    """A row of observations for each env, and the rewards."""
    envs = make_vec(name, ENVS, **settings)
    first = envs.reset(seed=0)[0]
    later = [envs.step(np.array([action] * ENVS)) for _ in range(steps)]
    return np.hstack([first, *(step[0] for step in later)]), [step[1] for step in later]


def separation(first, second):
    """The distance between the twins' means, in deviations along the most telling direction."""
    first, second = first.astype(float), second.astype(float)
    spread = (np.cov(first.T) + np.cov(second.T)) / 2 + 1e-13 * np.eye(first.shape[1])
    gap = first.mean(axis=0) - second.mean(axis=0)
    return np.sqrt(gap @ np.linalg.solve(spread, gap))


def twin_modes(name, first, second, **intercept):
    """Twins in the two modes of one radar, which never switches. A round has 6 pulses."""
    scenario = one_mode(6.7, carrier_mhz=9000, pri_us=1100)
    (level,) = scenario["radar"]["levels"]
    level["modes"] = [level["modes"][0] | changes for changes in (first, second)]
    scenario["radar"] |= {"escalate_above_sjr_db": -90, "retreat_below_sjr_db": -91}
    settings = {"scenario": scenario, "intercept": {"label": False} | intercept}
    steps = 1 if name == "Round" else 5
    return [played(name, JAMMING[name], steps, start_mode=mode, **settings) for mode in (0, 1)]


def test_every_environment_has_a_case_here():
    ids = {*radarjam_envs.GYMNASIUM_IDS, *radarjam_envs.PETTINGZOO_IDS}
    assert {each.split("/")[1].split("-v")[0] for each in ids} == {*JAMMING, *VIEWS, *GAMES}


@pytest.mark.parametrize("utility", ["quadratic", "cubic"])
@pytest.mark.parametrize("reward", ["utility", "tracking"])
def test_a_noisy_answer_tells_no_more_than_what_was_heard(utility, reward):
    settings = {"response_noise": 0.3, "utility": utility, "reward": reward, "history": 2}
    twins = [played("Probe", [0, 1], 3, theta=[0.2, cost], **settings)[0] for cost in (0.7, 0.8)]
    answers = {
        "quadratic": 0.25 / np.array([0.7, 0.8]),
        "cubic": (6 * np.array([0.7, 0.8])) ** -0.5,
    }
    heard = np.sqrt(3) * np.ptp(answers[utility]) / 0.3
    assert separation(*twins) == pytest.approx(heard, rel=0.15)


@pytest.mark.parametrize(("name", "probe"), [("Probe", [0, 1]), ("ProbeFlat", 1)])
def test_theta_on_a_channel_with_no_probe_stays_hidden_as_it_drifts(name, probe):
    twins = [played(name, probe, 4, theta=[cost, 0.8], theta_drift=0.1) for cost in (0.1, 0.9)]
    assert_same(*twins)


@pytest.mark.parametrize("name", JAMMING)
@pytest.mark.parametrize(
    ("parameter", "value", "deviation"),
    [
        ("carrier_mhz", 9110, 50),  # At the edge of the jamming, so that the overlap tells too.
        ("bandwidth_mhz", 100, 10),
        ("pri_us", 1090, 20),
        ("width_us", 80, 5),
        ("power_kw", 120, 5),
    ],
)
def test_a_noisy_intercept_tells_no_more_than_its_readings(name, parameter, value, deviation):
    changes = {parameter: value}, {parameter: value + deviation / 10}
    (first, _), (second, _) = twin_modes(name, *changes, **{parameter: deviation})
    assert separation(first, second) < 1.3 * np.sqrt(7) / 10  # There are seven readings.
    assert separation(first, second) > 0.05 or name == "PulseOneHot"  # Which shows fewer of them.


@pytest.mark.parametrize("name", JAMMING)
@pytest.mark.parametrize(
    ("parameter", "values"), [("carrier_mhz", (9000, 9250)), ("pri_us", (1100, 1090))]
)
def test_a_missed_pulse_tells_nothing(name, parameter, values):
    changes = ({parameter: {"reside": [[values[0], 1], [later, 9]]}} for later in values)
    (first, paid), (second, also_paid) = twin_modes(name, *changes, miss=1)
    assert_same(first, second)
    assert not np.allclose(paid, also_paid)


@pytest.mark.parametrize("name", ["Pulse", "PulseFlat", "PulseOneHot"])
def test_a_pulse_outside_a_narrow_receivers_window_tells_nothing(name):
    changes = [
        {"carrier_mhz": {"reside": [[9000, 1], [carrier, 9]]}, "pri_us": {"stagger": [1100, pri]}}
        for carrier, pri in ((10_000, 1100), (11_500, 1110))
    ]
    assert_same(*twin_modes(name, *changes, window_mhz=500))
    (first, _), (second, _) = twin_modes(name, *changes, window_mhz=6000)
    assert separation(first, second) > 1000


@pytest.mark.parametrize("name", JAMMING)
def test_a_withheld_label_tells_nothing(name):
    assert_same(*twin_modes(name, {}, {}))
    labelled = twin_modes(name, {}, {}, label=True)
    assert separation(labelled[0][0], labelled[1][0]) > 1000


class Witness:
    """An opponent that notes what it sees when it must act."""

    def __init__(self, env, seen):
        self.action, self.seen = np.zeros(env.action_space.shape, env.action_space.dtype), seen

    def act(self, observation):
        self.seen.append(observation)
        return self.action


def seen_by_the_opponent(view, action, **settings):
    seen = []
    env = make(view, opponent=lambda seat, seed: Witness(seat, seen), **settings)
    env.reset(seed=0)
    env.step(action)
    return seen


def test_a_radar_that_is_the_opponent_does_not_see_theta():
    twins = [seen_by_the_opponent("Respond", [0.5, 0.5], theta=[cost, 0.8]) for cost in (0.1, 0.9)]
    assert len(twins[0]) == 2
    assert_same(*twins)


@pytest.mark.parametrize("view", [*DUEL_VIEWS, "ChannelRadar", "ChannelJammer"])
def test_a_player_does_not_see_the_move_that_it_answers(view):
    actions = ([0, 0, 0], [1, 3, 2]) if view in DUEL_VIEWS[:2] else (0, 5)
    twins = [seen_by_the_opponent(view, action) for action in actions]
    assert len(twins[0]) == 1
    assert_same(*twins)


@pytest.mark.parametrize(
    ("game", "settings", "actions", "agent"),
    [
        ("pap", [{"theta": [0.1, 0.8]}, {"theta": [0.9, 0.8]}], [[0.6, 0.8]] * 2, "radar_0"),
        ("duel", [{}, {}], [[0, 0, 0], [1, 3, 2]], "jammer_0"),
        ("channels", [{}, {}], [0, 5], "jammer_0"),
    ],
)
def test_the_turn_based_games_keep_their_secrets(game, settings, actions, agent):
    twins = []
    for each, action in zip(settings, actions, strict=True):
        env = pettingzoo.make("aec", f"radarjam/{game}-v0", **each)
        env.reset(seed=0)
        env.step(action)
        assert env.agent_selection == "jammer_0"
        twins.append((env.observe(agent), env.infos[agent]))
    assert_same(*twins)


@pytest.mark.parametrize("miss", [0, 1])
def test_a_missed_pulse_of_the_duel_tells_the_jammer_nothing(miss):
    def seen_by_a_jammer(radars_action):
        env = pettingzoo.make("parallel", "radarjam/duel-v0", intercept={"miss": miss})
        env.reset(seed=0)
        actions = {"radar_0": radars_action, "jammer_0": [0, 0, 0]}
        return [env.step(actions)[0]["jammer_0"] for _ in range(47)]

    def aims_of_a_bot(radars_action):
        env = make("DuelRadar", opponent="follow", intercept={"miss": miss})
        env.reset(seed=0)
        seen = env.arena.equipment.receiver.physical(
            [env.step(radars_action)[0] for _ in range(47)]
        )
        return seen["scored_carrier_mhz"]

    def seen_in_one_hot(radars_action):
        radar = Constant(radars_action)
        env = make("DuelJammerOneHot", opponent=lambda *_: radar, intercept={"miss": miss})
        env.reset(seed=0)
        return [env.step(0)[0] for _ in range(47)]

    for play in (seen_by_a_jammer, aims_of_a_bot, seen_in_one_hot):
        assert np.array_equal(play([0, 0, 0]), play([0, 6, 4])) == bool(miss)


@pytest.mark.parametrize(
    ("view", "other"), [("ChannelRadar", "jammers"), ("ChannelJammer", "radars")]
)
@pytest.mark.parametrize("senses", ["own", "all"])
def test_a_channel_that_is_not_sensed_tells_nothing(view, other, senses):
    own = {"radars" if other == "jammers" else "jammers": {"senses": senses}}
    first, second = (
        played(view, 0, 3, **own, **{other: {"played_by": f"stay(moves=[{channel}])"}})[0]
        for channel in (4, 5)
    )
    assert np.array_equal(first, second) == (senses == "own")
