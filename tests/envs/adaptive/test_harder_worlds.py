import numpy as np
import pytest
from scipy import stats

import radarjam_agents as agents
from radarjam_envs.adaptive.generator import generate_radars
from radarjam_envs.adaptive.observation import FIELDS
from radarjam_envs.adaptive.options import Options
from radarjam_envs.adaptive.patterns import cycle
from radarjam_envs.adaptive.planning.pulses import oracle_plan
from radarjam_envs.adaptive.scenario import load_scenario
from support import NOISE, Constant, episode, make, make_vec, one_mode, paper, physical, rounds

HIT = [0, 1, 3]
STEADY = one_mode(carrier_mhz=8500, pri_us=1100)


def test_errors_are_gaussian_and_independent_with_the_stated_deviations():
    errors = {
        "carrier_mhz": 50,
        "bandwidth_mhz": 0.2,
        "pri_us": 20,
        "width_us": 0.1,
        "power_kw": 0.25,
    }
    envs = make_vec("Pulse", 4000, scenario=STEADY, intercept=errors)
    envs.reset(seed=0)
    seen = physical(envs, envs.step([HIT] * 4000)[0])
    truth = dict(zip(errors, (8500, 100, 1100, 80, 120), strict=True))
    scores = np.array([(seen[name] - truth[name]) / errors[name] for name in errors])
    assert min(stats.kstest(each, "norm").pvalue for each in scores) > 0.001
    assert np.abs(np.corrcoef(scores) - np.eye(5)).max() < 0.06


def test_a_missed_pulse_shows_nothing_of_itself():
    """Two radars that differ only in pulses that are all missed look the same."""
    patterns = [8500, 9000, 9500], [8500, 9500, 9000]
    envs = [
        make(
            "Pulse",
            scenario=one_mode(carrier_mhz={"stagger": each}),
            intercept={"miss": 1},
            rounds=2,
        )
        for each in patterns
    ]
    first, second = (episode(env, Constant([0, 2, 5])) for env in envs)
    np.testing.assert_array_equal([step[0] for step in first], [step[0] for step in second])
    assert rounds(first, "round_jsr_db") != rounds(second, "round_jsr_db")


def test_derived_fields_come_from_the_readings_and_not_the_truth():
    env = make("Pulse", scenario=STEADY, intercept=NOISE | {"carrier_mhz": 100}, rounds=1)
    last, results, elapsed_us = physical(env, env.reset(seed=0)[0]), [], 0.0
    elapsed_us += last["pri_us"]
    for _ in range(71):
        observation, _, _, _, info = env.step(HIT)
        seen = physical(env, observation)
        band, own = 3 * last["bandwidth_mhz"], seen["scored_bandwidth_mhz"]
        shared = np.clip((band + own) / 2 - abs(seen["scored_carrier_mhz"] - 8500), 0, own)
        assert seen["frequency_overlap"] == pytest.approx(
            0 if seen["missed"] else shared / own, abs=1e-3
        )
        results.append((seen["frequency_overlap"] * seen["time_overlap"], info["cover"]))
        elapsed_us, last = elapsed_us + seen["scored_pri_us"], seen
    believed, true = np.mean(results, axis=0)
    assert true > 0.99 > 0.8 > believed
    assert seen["last_result"] == pytest.approx(believed, abs=0.05)
    assert seen["last_duration_ms"] == pytest.approx(elapsed_us / 1000, abs=1e-3)
    assert abs(seen["last_duration_ms"] - 72 * 1.1) > 0.01


def test_misses_and_wrong_labels_come_at_their_rates():
    envs = make_vec("Pulse", 20_000, start_mode=3, intercept=NOISE)
    seen = physical(envs, envs.reset(seed=0)[0])
    shares = np.bincount(seen["mode"]) / 20_000
    assert shares == pytest.approx([0.8 if mode == 3 else 0.2 / 7 for mode in range(8)], abs=0.01)
    assert (seen["level"] == seen["mode"] // 2).all()
    assert physical(envs, envs.step([HIT] * 20_000)[0])["missed"].mean() == pytest.approx(
        0.1, abs=0.01
    )


def test_without_a_label_only_the_mode_and_level_are_withheld():
    hidden, plain = make("Pulse", intercept={"label": False}), make("Pulse")
    a, b = (np.array([step[0] for step in episode(env, Constant(HIT))]) for env in (hidden, plain))
    assert set(physical(hidden, a)["mode"]) == set(physical(hidden, a)["level"]) == {-1}
    assert [FIELDS[i] for i in np.flatnonzero((a != b).any(axis=0))] == ["mode", "level"]


@pytest.mark.parametrize("difficulty", [0, 0.5, 1])
@pytest.mark.parametrize("split", ["train", "test"])
def test_the_oracle_drives_every_generated_radar_to_its_lowest_level(difficulty, split):
    generator = {"difficulty": difficulty, "split": split}
    assert oracle_plan(Options(generator=generator)).jsr.max(axis=1).min() > 10**0.7
    envs = make_vec("Round", 3000, generator=generator, start_mode=7)
    envs.reset(seed=0)
    states, best = envs.game.sim.states, oracle_plan(envs.game.options).jsr.argmax(axis=1)
    assert len(set(states["mode"])) == 256
    threats = [set(envs.step(best[states["mode"]])[4]["threat"]) for _ in range(5)]
    assert threats == [{3}, {2}, {1}, {0}, {0}]


def test_generated_sets_are_seeded_disjoint_and_harder_with_difficulty():
    scenario = load_scenario("paper")

    def radars(**settings):
        return set(generate_radars(scenario, count=40, **settings))

    assert len(radars()) == 40
    assert not radars() & radars(seed=1)
    assert not (radars() | radars(seed=1)) & (radars(split="test") | radars(split="test", seed=1))
    easy, hard = (
        np.mean(
            [len(cycle(mode.carrier_mhz)) for radar in radars(difficulty=d) for mode in radar.modes]
        )
        for d in (0, 1)
    )
    assert hard > 1.5 * easy


def test_each_reset_draws_a_radar_and_the_spaces_stay():
    env, plain = make("Pulse", generator={"split": "test"}), make("Pulse")
    assert env.equipment.describe() == plain.equipment.describe()
    assert env.observation_space == plain.observation_space
    env.reset(seed=0)
    assert len({env.reset()[0].tobytes() for _ in range(20)}) >= 17


def test_a_jammer_too_weak_to_win_gets_no_generated_radars():
    scenario = paper()
    scenario["link"]["extra_jammer_loss_db"] = 30
    with pytest.raises(ValueError, match="no jamming mode can reach"):
        make("Pulse", scenario=scenario, generator={})


def test_the_radar_shifts_at_its_round_and_back_at_reset():
    shift = {"round": 2, "to": one_mode(carrier_mhz=11000, pri_us=1100)}
    env = make("Pulse", scenario=STEADY, rounds=4, shift=shift)
    for _ in range(2):
        assert np.round(rounds(episode(env, Constant(HIT)), "round_jsr_db")).tolist() == [
            8,
            8,
            -60,
            -60,
        ]
    assert min(rounds(episode(env, agents.make("oracle", env)), "round_jsr_db")) > 7.9


def test_random_phases_are_uniform_and_set_the_pulse_count():
    scenario = one_mode(
        4.5, carrier_mhz={"stagger": [8500, 9000, 9500]}, pri_us={"stagger": [500, 3000]}
    )
    envs = make_vec("Pulse", 6000, scenario=scenario, random_phase=True)
    seen = physical(envs, envs.reset(seed=0)[0])
    starts = np.round([seen["carrier_mhz"], seen["pri_us"]])
    assert np.unique(starts, axis=1, return_counts=True)[1] == pytest.approx([1000] * 6, rel=0.1)
    # 500 + 3000 + 500 fits in 4.5 ms, and 3000 + 500 + 3000 does not.
    assert (envs.step([HIT] * 6000)[4]["round_over"] == (starts[1] == 3000)).all()
