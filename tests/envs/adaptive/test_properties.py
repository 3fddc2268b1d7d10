"""Any valid scenario, with any options and actions, stays within its bounds."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import radarjam_agents as agents
from radarjam_envs.adaptive.modes import OUTCOMES
from support import episode, make, make_vec, paper

pytestmark = pytest.mark.bounds


def weights(outcomes):
    pairs = st.tuples(outcomes, st.floats(0, 9))
    return st.builds(lambda sure, rest: [(sure, 1), *rest], outcomes, st.lists(pairs, max_size=3))


def pulse_patterns(low, high):
    value = st.floats(low, high)
    jitter = st.lists(value, min_size=2, max_size=2).map(sorted)
    return value | st.builds(dict, jitter=jitter) | st.builds(dict, choice=weights(value))


def patterns(low, high):
    value = st.floats(low, high)
    values = st.lists(value, min_size=1, max_size=4)
    return st.one_of(
        pulse_patterns(low, high),
        st.builds(dict, stagger=values),
        st.builds(
            dict, reside=st.lists(st.tuples(value, st.integers(1, 12)), min_size=1, max_size=3)
        ),
        st.builds(dict, slide=st.builds(dict, start=value, stop=value, step=st.just(high / 7))),
    )


def grids(low, high):
    return st.floats(low, high) | st.lists(st.floats(low, high), min_size=1, max_size=4)


RANGES = {
    "carrier_mhz": (100, 3000),
    "bandwidth_mhz": (0.01, 2000),
    "pri_us": (100, 500),
    "width_us": (0.1, 600),
    "power_kw": (0.001, 1000),
}
modes = st.fixed_dictionaries({name: patterns(*ends) for name, ends in RANGES.items()})


@st.composite
def machines(draw):
    names = "abcd"[: draw(st.integers(1, 4))]
    own = {name: pulse_patterns(*ends) for name, ends in RANGES.items()}
    moves = dict.fromkeys(["next", "if_jammed"], weights(st.sampled_from(names)))
    states = [
        draw(st.fixed_dictionaries({"name": st.just(name)}, optional=own | moves)) for name in names
    ]
    return draw(st.fixed_dictionaries(own)) | {"states": states}


levels = st.builds(
    dict,
    name=st.text(max_size=4),
    dwell_ms=st.floats(1, 4),
    modes=st.lists(modes | machines(), min_size=1, max_size=3),
)
jamming_modes = st.builds(
    dict,
    carrier_mhz=grids(100, 3000),
    delay_us=grids(1, 500),
    bandwidth_ratio=grids(0.1, 10),
    width_ratio=grids(0.1, 10),
    power_ratio=st.floats(1e-4, 1) | st.builds(lambda top: [0, top / 3, top], st.floats(1e-4, 1)),
)


@st.composite
def worlds(draw):
    scenario = paper()
    scenario["radar"]["levels"] = draw(st.lists(levels, min_size=1, max_size=3))
    drawn = draw(st.lists(jamming_modes, min_size=1, max_size=3))
    scenario["jammer"]["modes"] = [mode | {"name": str(n)} for n, mode in enumerate(drawn)]
    every_mode = [mode for level in scenario["radar"]["levels"] for mode in level["modes"]]
    numbers = weights(st.integers(0, len(every_mode) - 1))
    switching = st.fixed_dictionaries({}, optional=dict.fromkeys(OUTCOMES, numbers))
    for mode in every_mode if draw(st.booleans()) else ():
        mode |= draw(switching) | {"under": {"0": draw(switching)}}
    priced = {"energy_cost": st.floats(0, 2), "full_jsr_db": st.floats(-20, 40)}
    scenario["jammer"] |= draw(st.fixed_dictionaries({}, optional=priced))
    scenario["radar"]["jammed_below_sjr_db"] = draw(st.none() | st.floats(-20, 20))
    share, error = st.floats(0, 1), st.floats(0, 1000)
    intercept = st.builds(
        dict, carrier_mhz=error, bandwidth_mhz=error, pri_us=error, width_us=error, power_kw=error,
        miss=share, misidentify=share, label=st.booleans(), window_mhz=st.none() | error,
    )  # fmt: skip
    return {
        "scenario": scenario,
        "rounds": 5,
        "start_mode": "random",
        "reward": draw(st.sampled_from(["jamming", "effectiveness"])),
        "intercept": draw(st.just({}) | intercept),
        "random_phase": draw(st.booleans()),
    }


@given(worlds(), st.sampled_from(["Pulse", "PulseFlat", "Round"]), st.integers(0, 2**32))
def test_random_actions_stay_in_bounds(settings, name, seed):
    envs = make_vec(name, 4, render_mode="ansi" if seed % 2 else None, **settings)
    envs.action_space.seed(seed)
    assert envs.reset(seed=seed)[0] in envs.observation_space
    cost = settings["scenario"]["jammer"].get("energy_cost", 0)
    limit = 1 + cost if settings["reward"] == "jamming" else 10
    for _ in range(120):
        observations, rewards, _, _, infos = envs.step(envs.action_space.sample())
        assert observations in envs.observation_space
        assert (np.abs(rewards) <= limit + 1e-9).all()
        assert ((infos["cover"] >= 0) & (infos["cover"] <= 1 + 1e-12)).all()
        assert (infos["round_jsr_db"] >= -60).all()
    if seed % 2:
        assert envs.game.draw(3).shape == (368, 640, 3)


@given(worlds(), st.sampled_from(["Pulse", "PulseFlat"]))
def test_every_jammer_plays_legally_in_any_world(settings, name):
    env = make(name, **settings)
    for agent_name, entry in agents.AGENTS.items():
        if entry.plays == "pulses":
            try:
                agent = agents.make(agent_name, env)
            except agents.UnsupportedEnv as refusal:
                assert re.search("energy_cost|window_mhz", str(refusal))
                continue
            agents.train(agent, env, 300)
            assert all(np.isfinite(step[1]) for step in episode(env, agent))
            assert agent.act(env.reset()[0]) in env.action_space


@given(
    st.lists(st.floats(0, 3), min_size=1, max_size=6),
    st.sampled_from(["Probe", "Respond"]),
    st.floats(0, 2),
    st.data(),
)
def test_the_principal_agent_game_stays_finite(theta, name, noise, data):
    env = make(name, theta=theta, response_noise=noise, history=2, rounds=4)
    env.reset(seed=0)
    actions = st.lists(st.floats(-2, 2), min_size=len(theta), max_size=len(theta))
    for _ in range(4):
        observation, reward, _, _, info = env.step(data.draw(actions))
        assert observation in env.observation_space
        assert np.isfinite([reward, info["tracking_error"]]).all()
        assert max(np.linalg.norm(info["alpha"]), np.linalg.norm(info["beta"])) <= 1 + 1e-12
