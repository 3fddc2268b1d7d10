"""The oracle beyond the paper's radar, against optimal returns that are worked out here."""

from functools import cache

import numpy as np
import pytest

import radarjam_agents as agents
from support import (
    episode,
    machine,
    make,
    make_vec,
    one_mode,
    paper,
    physical,
    rounds,
    total,
)


def spot_only(scenario, **grids):
    scenario["jammer"]["modes"] = [scenario["jammer"]["modes"][0] | {"delay_us": 1100} | grids]
    return scenario


def mean_round(scenario):
    envs = make_vec("Round", 40_000, scenario=scenario)
    envs.reset(seed=0)
    return envs.step(np.zeros(40_000, int))[1].mean()


def oracle_steps(scenario, seed=0, **settings):
    env = make("Pulse", scenario=scenario, **settings)
    return episode(env, agents.make("oracle", env), seed)


@pytest.mark.parametrize("seed", range(4))
def test_it_earns_the_optimum_of_a_random_machine_and_so_reads_no_draw(seed):
    """Five states on three carriers. The optimum is by plain recursion over the nine pulses."""
    random = np.random.default_rng(seed)
    carriers, moves = random.choice([8000, 9000, 10000], 5), random.dirichlet([0.3] * 5, (5, 2))

    @cache
    def best(state, jammed, left):
        return left and max(
            sum(
                p * ((hit := int(carriers[to] == aim)) + best(to, hit, left - 1))
                for to, p in enumerate(moves[state, jammed])
            )
            for aim in (8000, 9000, 10000, "nowhere")
        )

    states = [
        {"name": str(n), "carrier_mhz": carrier}
        | {
            key: dict(zip("01234", moves[n, j], strict=True))
            for j, key in enumerate(["next", "if_jammed"])
        }
        for n, carrier in enumerate(carriers)
    ]
    assert mean_round(spot_only(machine(states, dwell_ms=11))) == pytest.approx(
        best(0, 0, 9) / 9, abs=0.004
    )


def test_it_lets_a_wary_pulse_through_until_the_last_of_the_round():
    erratic = {"name": "erratic", "carrier_mhz": {"choice": [8000, 9000, 10000]}, "next": "erratic"}
    states = [
        {"name": "calm"},
        {"name": "wary", "carrier_mhz": 9500, "next": "calm", "if_jammed": "erratic"},
        erratic,
    ]
    steps = oracle_steps(spot_only(machine(states, dwell_ms=11)), rounds=1)
    assert [step[4]["cover"] for step in steps[:4]] == [0, 1, 0, 1]
    assert steps[-1][4]["cover"] or steps[-3][4]["cover"]


def test_it_aims_at_the_likeliest_choice():
    scenario = spot_only(
        one_mode(pri_us=1100, carrier_mhz={"choice": [[8000, 3], [9000, 2], [10000, 5]]})
    )
    assert mean_round(scenario) == pytest.approx(0.5, abs=0.002)


def test_it_sizes_its_jamming_by_the_width_that_the_last_pulse_really_had():
    """Ratios of 1/4, 1 and 4 can always give the 400 µs that three pulses in four have."""
    scenario = one_mode(carrier_mhz=8500, pri_us=1100, width_us={"choice": [[100, 1], [400, 3]]})
    scenario["jammer"]["full_jsr_db"] = 10 * np.log10(4 * np.pi)
    scenario = spot_only(scenario, width_ratio=[1, 4])
    scenario["radar"]["levels"][0]["modes"][0]["power_kw"] = {"choice": [[100, 1], [400, 3]]}
    scenario["jammer"]["modes"][0]["power_ratio"] = [0.003, 0.012, 0.048]
    scenario["jammer"]["energy_cost"] = 0.8
    # Each last pulse's best action, from the equations: JSR is power ratio × X_t, capped at 1.
    sizes = {100: 0.25, 400: 0.75}
    pulses = [(kw, us, p * q) for kw, p in sizes.items() for us, q in sizes.items()]

    def value(last_kw, last_us, gain, ratio):
        jsrs = [(gain * last_kw / kw * min(1, us / (ratio * last_us)), p) for kw, us, p in pulses]
        return sum(p * min(1, jsr) for jsr, p in jsrs) - 0.05 * gain

    expected = sum(
        p * max(value(kw, us, gain, ratio) for gain in (1, 4, 16) for ratio in (1, 4))
        for kw, us, p in pulses
    )
    assert mean_round(scenario) == pytest.approx(expected, abs=0.002)


def test_it_pays_for_just_enough_dear_power_to_keep_the_radar_down():
    """Each jammed pulse loses 0.2, but a JSR of 4 dB, 29 pulses in 71, averts a threat of 1."""
    scenario = spot_only(one_mode(carrier_mhz=8500, pri_us=1100), power_ratio=[0, 0.003])
    scenario["jammer"]["energy_cost"] = 1.2
    scenario["radar"]["levels"] *= 2
    steps = oracle_steps(scenario, rounds=5)
    assert rounds(steps, "threat") == [0] * 5
    assert total(steps) == pytest.approx(-0.2 * 29 / 71 * 4)


def test_it_takes_the_weaker_jamming_mode_that_leads_to_the_better_radar_mode():
    scenario = paper()
    trap = dict.fromkeys(["on_escalate", "on_hold", "on_retreat"], 6)
    scenario["radar"]["levels"][0]["modes"][0] |= {
        "under": {"spot": trap, "blocking": {"on_hold": 0}}
    }
    for name in ("Round", "Pulse"):
        env = make(name, scenario=scenario, rounds=6)
        steps = episode(env, agents.make("oracle", env))
        held = physical(env, [step[0] for step in steps if step[4]["round_over"]])[
            "last_jamming_mode"
        ]
        assert held.tolist() == [1] * 5 + [0]


def test_it_jams_less_than_it_could_where_a_retreat_is_a_trap():
    scenario = spot_only(one_mode(carrier_mhz=8500, pri_us=1100))
    (level,) = scenario["radar"]["levels"]
    scenario["radar"]["levels"] = [
        level | {"modes": [level["modes"][0] | {"on_retreat": 1}]},
        level,
    ]
    steps = oracle_steps(scenario, rounds=3)
    assert rounds(steps, "radar_mode") == [0, 0, 0]
    assert total(steps) == pytest.approx(2 * 56 / 71 + 1)  # 57 pulses would pass 7 dB.


def test_it_refuses_what_would_take_minutes():
    jitter = {"jitter": [8000, 9000]}
    scenario = spot_only(
        machine([{"name": str(n), "pri_us": 900 + n, "carrier_mhz": jitter} for n in range(200)])
    )
    scenario["jammer"]["modes"][0] |= {
        "carrier_mhz": list(range(8000, 9000)),
        "delay_us": list(range(900, 1100)),
    }
    with pytest.raises(agents.UnsupportedEnv, match="past the limit"):
        agents.make("oracle", make("Pulse", scenario=scenario))


@pytest.mark.parametrize("name", ["dql", "q-learning", "chaos-ga"])
def test_tabular_learners_mind_the_cost_of_power_and_a_narrow_receiver(name):
    dear = spot_only(
        one_mode(carrier_mhz={"stagger": [8500, 9500]}, pri_us=1100), power_ratio=[0, 0.003, 0.012]
    )
    dear["jammer"] |= {"energy_cost": 0.8, "full_jsr_db": 7.98}
    for settings, best in (
        ({"scenario": dear}, 0.8),
        ({"scenario": spot_only(one_mode(pri_us=1100)), "intercept": {"window_mhz": 400}}, 1),
    ):
        env = make("Pulse", rounds=1, **settings)
        agent = agents.make(name, env)
        agent.learn(100_000)
        agent.eval()
        assert total(episode(env, agent)) == pytest.approx(best, abs=0.15 * (best == 1) + 0.01)
        with pytest.raises(agents.UnsupportedEnv, match=r"energy_cost|window_mhz"):
            agents.make("counterfactual", env)
