"""Choices, states, random switching, power and the window, against values worked out here."""

import numpy as np
import pytest
from scipy import stats

import radarjam_agents as agents
from radarjam_envs.adaptive.generator import generate_radars
from radarjam_envs.adaptive.scenario import Scenario, load_scenario
from support import Constant, episode, machine, make, make_vec, one_mode, paper, physical

MISS, ON_8500 = [0, 8, 0], [0, 1, 3]
WARY = [
    {"name": "low", "next": "high"},
    {
        "name": "high",
        "carrier_mhz": 9500,
        "next": {"low": 0.9, "high": 0.1},
        "if_jammed": "Erratic",
    },
    {
        "name": "erratic",
        "carrier_mhz": {"choice": [8000, 9000, 10000]},
        "next": {"erratic": 0.9, "low": 0.1},
    },
]


def heard(scenario, action, steps, size=4000, field="scored_carrier_mhz", **settings):
    envs = make_vec("Pulse", size, scenario=scenario, **settings)
    envs.reset(seed=0)
    return np.round([physical(envs, envs.step([action] * size)[0])[field] for _ in range(steps)])


def assert_frequencies(values, expected):
    counts = [np.count_nonzero(values == value) for value in expected]
    assert sum(counts) == values.size
    assert stats.chisquare(counts, values.size * np.array([*expected.values()])).pvalue > 0.001


def test_a_choice_follows_its_weights_and_each_pulse_draws_anew():
    choice = {"choice": [[8500, 3], [9000, 0], [9500, 1], 10000, [10500, 5]]}
    first, second = heard(one_mode(carrier_mhz=choice), MISS, 2, 20_000)
    chances = {8500: 0.3, 9500: 0.1, 10000: 0.1, 10500: 0.5}
    assert_frequencies(
        first * 1e5 + second,
        {a * 1e5 + b: p * q for a, p in chances.items() for b, q in chances.items()},
    )


@pytest.mark.parametrize("name", ["bandwidth_mhz", "pri_us", "width_us", "power_kw"])
def test_every_parameter_can_be_a_choice(name):
    (values,) = heard(
        one_mode(**{name: {"choice": [[400, 1], [900, 3]]}}), MISS, 1, field=f"scored_{name}"
    )
    assert_frequencies(values, {400: 0.25, 900: 0.75})


@pytest.mark.parametrize(("action", "after_high"), [(MISS, [0.9, 0.1, 0]), ([0, 3, 3], [0, 0, 1])])
def test_states_follow_the_powers_of_their_transition_matrix(action, after_high):
    matrix, carriers = (
        np.array([[0, 1, 0], after_high, [0.1, 0, 0.9]]),
        heard(machine(WARY), action, 30),
    )
    for pulse in (3, 4, 12, 30):
        low, high, erratic = np.linalg.matrix_power(matrix, pulse)[0]
        chances = {8500: low, 9500: high} | dict.fromkeys([8000, 9000, 10000], erratic / 3)
        assert_frequencies(carriers[pulse - 1], {value: p for value, p in chances.items() if p})


def test_a_round_starts_in_the_first_state_whose_pulse_is_never_jammed():
    states = [
        {"name": "a", "next": "a", "if_jammed": "b"},
        {"name": "b", "carrier_mhz": 9500, "next": "b"},
    ]
    env = make("Pulse", scenario=machine(states, dwell_ms=2.2), rounds=3)
    assert [step[4]["cover"] for step in episode(env, Constant(ON_8500))] == [1, 1, 1]
    assert heard(machine(states), ON_8500, 3, 1).ravel().tolist() == [8500, 9500, 9500]


@pytest.mark.parametrize(
    ("threshold", "reacts"),
    [({}, True), ({"jammed_below_sjr_db": -7.9}, True), ({"jammed_below_sjr_db": -8}, False)],
)
def test_a_pulse_is_jammed_by_its_own_sjr(threshold, reacts):
    scenario = machine(
        [{"name": "a", "next": "a", "if_jammed": "b"}, {"name": "b", "carrier_mhz": 9500}]
    )
    scenario["radar"] |= threshold  # Full cover gives an SJR of -7.98 dB.
    assert heard(scenario, ON_8500, 2, 1)[1] == (9500 if reacts else 8500)


def test_a_ring_of_states_is_the_same_radar_as_a_stagger():
    values = [8500, 9500, 9000]
    ring = machine([{"name": str(n), "carrier_mhz": value} for n, value in enumerate(values)])
    del ring["radar"]["levels"][0]["modes"][0]["carrier_mhz"]
    envs = [
        make("Pulse", scenario=each, rounds=2)
        for each in (ring, one_mode(carrier_mhz={"stagger": values}, pri_us=1100))
    ]
    np.testing.assert_equal(*(episode(env, Constant(ON_8500)) for env in envs))


def test_pulses_are_counted_at_the_mean_pri():
    states = [
        {"name": "a", "pri_us": 500, "next": "a"},
        {"name": "b", "pri_us": {"choice": [[1000, 3], [3000, 1]]}},
    ]
    for scenario, scored in (
        (machine(states, dwell_ms=10), 9),
        (one_mode(10, pri_us=states[1]["pri_us"]), 5),
    ):
        assert len(episode(make("Pulse", scenario=scenario, rounds=1), Constant(MISS))) == scored


def test_switching_draws_by_outcome_and_jamming_mode_and_otherwise_follows_the_ladder():
    scenario = paper()
    scenario["radar"]["levels"][0]["modes"][0] |= {
        "on_retreat": {"2": 4, 3: 1},
        "under": {"Blocking": {"on_hold": {5: 1, 6: 3}}},
    }
    scenario["radar"]["levels"][0]["modes"][1] |= {
        "on_escalate": 7,
        "under": {"spot": {"on_retreat": 4}},
    }
    # Spot makes both modes retreat, and blocking makes both hold.
    for start, held, chances in (
        (0, 0, {2: 0.8, 3: 0.2}),
        (0, 1, {5: 0.25, 6: 0.75}),
        (1, 0, {4: 1}),
        (1, 1, {1: 1}),
    ):
        envs = make_vec("Round", 3000, scenario=scenario, start_mode=start)
        envs.reset(seed=0)
        modes = physical(envs, envs.step([held] * 3000)[0])["mode"]
        assert_frequencies(modes, chances) if len(chances) > 1 else np.testing.assert_equal(
            set(modes), set(chances)
        )


def powered(**jammer):
    scenario = one_mode(carrier_mhz=8500, pri_us=1100)
    scenario["jammer"] |= jammer
    scenario["jammer"]["modes"][0]["power_ratio"] = {"start": 0, "step": 0.003, "stop": 0.012}
    return scenario


@pytest.mark.parametrize(
    ("jammer", "paid"),
    [
        ({}, [0, 0.25, 0.5, 0.75, 1]),
        ({"energy_cost": 0.4}, [0, 0.15, 0.3, 0.45, 0.6]),
        ({"energy_cost": 0.4, "full_jsr_db": 10 * np.log10(4 * np.pi)}, [0, 0.4, 0.8, 0.7, 0.6]),
    ],
)
def test_power_is_the_last_digit_and_is_paid_for(jammer, paid):
    """A power ratio of 0.003 gives a JSR of 2π."""
    pulse, flat = (make(name, scenario=powered(**jammer)) for name in ("Pulse", "PulseFlat"))
    assert (pulse.action_space.nvec.tolist(), flat.action_space.n) == ([2, 9, 8, 5], 72 * 5 + 32)
    for env, actions in ((pulse, [[*ON_8500, n] for n in range(5)]), (flat, range(55, 60))):
        env.reset(seed=0)
        steps = list(map(env.step, actions))
        assert [71 * step[1] for step in steps] == pytest.approx(paid, abs=1e-5)
        assert [step[4]["cover"] for step in steps] == [0, 1, 1, 1, 1]
    equipment = pulse.equipment
    assert equipment.to_physical(57) == ("spot", 8500, 1100, 3, 2, 0.006)
    assert equipment.to_physical([1, 1, 3, 0]).power_ratio == 0.006  # Blocking has only that.
    for action in range(flat.action_space.n):
        assert equipment.flatten(equipment.from_physical(*equipment.to_physical(action))) == action


def test_a_narrow_receiver_hears_only_near_its_carrier_whatever_the_power():
    scenario = powered()
    scenario["radar"]["levels"][0]["modes"][0]["carrier_mhz"] = {
        "stagger": [8000, 8750, 8751, 8250, 11000]
    }
    env = make("Pulse", scenario=scenario, intercept={"window_mhz": 500}, render_mode="ansi")
    for power in (0, 4):
        env.reset(seed=0)
        seen = physical(env, [env.step([*ON_8500, power])[0] for _ in range(4)])
        assert seen["missed"].tolist() == [0, 1, 0, 1]
        assert seen["carrier_mhz"] == pytest.approx([8750, 8750, 8250, 8250])
        assert ["not heard" in line for line in env.render().splitlines()[1:]] == [0, 1, 0, 1]
    missed = heard(
        scenario, [*ON_8500, 1], 2, field="missed", intercept={"window_mhz": 500, "miss": 0.3}
    )
    assert missed.mean(axis=1) == pytest.approx([0.3, 1], abs=0.03)


def test_the_picture_names_the_state():
    env = make("Pulse", scenario=machine(WARY), render_mode="ansi")
    env.reset(seed=0)
    states = [(env.step([0, 3, 3]), env.render().split("   ")[0].split()[-1])[1] for _ in range(2)]
    assert states == ["high", "erratic"]


def test_the_duel_takes_states_and_random_switching():
    scenario = machine(
        [{"name": "a"}, {"name": "b", "carrier_mhz": 9500, "power_kw": 60}],
        on_escalate={0: 1, 1: 1},
    )
    scenario["radar"]["levels"][0]["modes"] *= 2
    env = make("DuelRadar", scenario=scenario, rounds=30, opponent=lambda *_: Constant(MISS))
    assert env.arena.carriers_mhz.tolist() == [8500, 9500]
    steps = episode(env, Constant([0, 0, 0]))
    assert env.arena.equipment.receiver.physical([step[0] for step in steps[:3]])[
        "power_kw"
    ] == pytest.approx([60, 120, 60])
    assert {step[4]["radar_mode"] for step in steps[-1000:]} == {0, 1}
    with pytest.raises(ValueError, match="power_ratio"):
        make("DuelRadar", scenario=powered())


def test_the_generators_dials_set_size_slip_and_wariness():
    radars = generate_radars(
        Scenario.parse(one_mode()), count=20, states=40, slip=0.25, wariness=0.35
    )
    assert len(set(radars)) == 20
    for radar in radars:
        *ring, erratic = radar.modes[0].states
        assert (len(ring), sum(state.if_jammed is not None for state in ring)) == (40, 14)
        assert [state.next[0] for state in ring] == [(str((n + 1) % 40), 0.75) for n in range(40)]
        weights = dict(erratic.next)
        assert weights["erratic"] / sum(weights.values()) == pytest.approx(0.9)
    env = make("Pulse", generator={"states": 12, "count": 4})
    assert env.equipment.describe() == make("Pulse").equipment.describe()
    assert all(step[4]["cover"] > 0.999 for step in episode(env, agents.make("oracle", env)))


def test_a_scenario_with_every_key_survives_json():
    data = machine(WARY, on_hold=0, under={"spot": {"on_retreat": {0: 1}}}) | {
        "jammer": powered(energy_cost=1)["jammer"]
    }
    scenario = Scenario.parse(data)
    again = Scenario.model_validate_json(scenario.model_dump_json())
    assert {again} == {scenario} != {load_scenario("paper")}


def state(**keys):
    return machine([{"name": "a"}, {"name": "b"} | keys])


@pytest.mark.parametrize(
    ("scenario", "message"),
    [
        (state(next="c"), r"modes\[0\]: states\[1\]\.next: unknown state 'c'"),
        (
            state(if_jammed={"a": 1, "bb": 1}),
            r"states\[1\]\.if_jammed: unknown state 'bb'; did you mean 'b'",
        ),
        (state(name="A"), r"states\[1\]: the name 'A' is used twice"),
        (
            state(next={"a": -1, "b": 2}),
            r"states\[1\]\.next: the weight of 'a' must be a number from 0 up",
        ),
        (state(next={"a": float("nan")}), r"states\[1\]\.next: the weight of 'a'"),
        (
            state(next={"a": 0, "b": 0}),
            r"states\[1\]\.next: at least one outcome needs a weight above 0",
        ),
        (state(next={}), r"states\[1\]\.next: at least one"),
        (state(pri_us={"stagger": [900]}), r"states\[1\]\.pri_us: in a state, expected a number"),
        (state(carier_mhz=1), r"states\[1\]: .*did you mean 'carrier_mhz'"),
        (
            machine([{"name": "a"}], pri_us={"stagger": [900]}),
            r"modes\[0\]: in a mode with states, pri_us",
        ),
        (one_mode(carrier_mhz={"choice": []}), r"carrier_mhz\.choice: at least one"),
        (
            one_mode(carrier_mhz={"choice": [[8500, 1, 2]]}),
            r"carrier_mhz\.choice: .*\[value, weight\]",
        ),
        (one_mode(carrier_mhz={"choice": [-5]}), r"carrier_mhz\.choice\[0\]\[0\]: .*greater"),
        (
            one_mode(on_hold={"0": 1, "1": 1}),
            r"levels\[0\]\.modes\[0\]\.on_hold: there is no mode 1",
        ),
        (one_mode(on_hold=-1), r"modes\[0\]\.on_hold"),
        (
            one_mode(under={"spot": {"on_retreat": 9}}),
            r"under\.spot\.on_retreat: there is no mode 9",
        ),
        (
            one_mode(under={"sopt": {"on_hold": 0}}),
            r"modes\[0\]\.under: unknown jamming mode 'sopt'",
        ),
        (powered(energy_cost=-1), r"jammer\.energy_cost"),
        (
            paper() | {"jammer": {"modes": [paper()["jammer"]["modes"][0] | {"power_ratio": 0}]}},
            "some mode needs a power_ratio",
        ),
        (machine([{"name": str(n)} for n in range(4097)]), r"states: .*at most 4096"),
        (
            one_mode(carrier_mhz={"choice": list(range(1, 4098))}),
            "4,097 outcomes are past the limit",
        ),
    ],
)
def test_a_bad_key_names_its_place(scenario, message):
    with pytest.raises(ValueError, match=message):
        make("Pulse", scenario=scenario)
