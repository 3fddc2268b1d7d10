"""The tasks against radars that are state machines, or that switch mode at random."""

from typing import Any

from radarjam_bench.scoring.task import Dial, Task, whole_number
from radarjam_envs.adaptive.scenario import load_scenario

_CARRIER_STEP_MHZ = 500


def _own_radar(seed: int) -> dict[str, Any]:
    """Each run trains and is tested on one radar, which its seed draws."""
    return {"generator": {"seed": seed}}


def machines(states: int, slip: float, wariness: float, hears: int | None = None) -> dict[str, Any]:
    """One radar on the `hopper` scenario, for a receiver that hears so many carriers."""
    generator = {"count": 1, "states": states, "slip": slip, "wariness": wariness}
    intercept = {"intercept": {"window_mhz": hears * _CARRIER_STEP_MHZ}} if hears else {}
    return {"scenario": "hopper", "generator": generator} | intercept


def states_dial(*values: int) -> Dial:
    """A dial for the number of states in the ring."""
    return Dial("states", values, lambda n: {"generator": {"states": whole_number("states", n)}})


def _markov_scenario(modes: float) -> dict[str, Any]:
    """The paper's scenario with about so many modes, as many in each of its four levels."""
    scenario = load_scenario("paper").model_dump(mode="json", exclude_defaults=True)
    for level in scenario["radar"]["levels"]:
        level["modes"] = [level["modes"][n % 2] for n in range(max(1, int(modes) // 4))]
    return {"scenario": scenario}


WARY = Task(
    name="wary",
    version=1,
    tests="Restraint: jamming some pulses makes the radar erratic",
    settings=machines(24, slip=0.1, wariness=0.35),
    run_settings=_own_radar,
    budget=200_000,
    episodes=3,
    best="model-aware",
    dial=states_dial(12, 24, 96, 384),
)

NARROW_RECEIVER = WARY.changed(
    name="narrow-receiver",
    tests="Hidden state, when the jammer hears only where it points",
    settings=machines(96, slip=0.2, wariness=0.0, hears=1),
    dial=states_dial(24, 48, 96, 192),
)

WARY_NARROW = WARY.changed(
    name="wary-narrow",
    tests="Restraint and hidden state together",
    settings=machines(288, slip=0.2, wariness=0.35, hears=3),
    dial=states_dial(72, 144, 288, 576),
)

_UNSEEN = machines(32, slip=0.1, wariness=0.35)["generator"]

UNSEEN_WARY = WARY.changed(
    name="unseen-wary",
    tests="Learning a new radar within each episode",
    settings={"scenario": "hopper", "generator": _UNSEEN | {"count": 1024}},
    test_settings={"generator": _UNSEEN | {"count": 256, "split": "test"}},
    dev_settings={"generator": {"seed": 1}},
    run_settings=None,
    episodes=4,
    dial=states_dial(8, 16, 32, 64),
)

MARKOV_MODES = Task(
    name="markov-modes",
    version=1,
    tests="Steering a radar that switches mode at random",
    envs=("RadarJam/Round-v0",),
    settings=_markov_scenario(32)
    | {"generator": {"count": 1, "successors": 3}, "start_mode": "random"},
    run_settings=_own_radar,
    budget=10_000,
    episodes=100,
    best="model-aware",
    dial=Dial("modes", (8, 32, 128, 256), _markov_scenario),
)

MACHINE_TASKS = WARY, NARROW_RECEIVER, WARY_NARROW, UNSEEN_WARY, MARKOV_MODES
