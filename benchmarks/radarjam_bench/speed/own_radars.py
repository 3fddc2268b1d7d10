"""The rows for users' own radars and rules."""

import itertools
from collections.abc import Iterator
from typing import Any

import gymnasium as gym

from radarjam_bench.speed import peers, timing
from radarjam_bench.speed.targets import learning, single, vector
from radarjam_bench.speed.timing import Case, Side, Work
from radarjam_envs import Pulse, Rules
from radarjam_envs.adaptive.rules import Encounter, PulsePlan, RoundEnd, Step
from radarjam_envs.adaptive.scenario import load_scenario

_MACHINES = {"count": 1, "states": 24, "slip": 0.1, "wariness": 0.35}


def _reward(step: Step) -> float:
    return step.default - 0.01 * (step.cover < 1)


def _jsr(encounter: Encounter) -> float:
    return encounter.default * (2.0 if encounter.cover > 0.9 else 1.0)


def _next_pulse(plan: PulsePlan, random: Any, memory: Any) -> Pulse:
    memory[0] += plan.jammed
    if plan.jammed:
        return plan.default._replace(carrier_mhz=random.uniform(8000, 12000))
    return plan.default


def _next_mode(end: RoundEnd, random: Any, memory: Any) -> int:
    return end.radar_mode if random.random() < 0.1 else end.default


_REWARD = Rules(reward=_reward)
_ALL = Rules(reward=_reward, jsr=_jsr, next_pulse=_next_pulse, next_mode=_next_mode)


def _set_up(states: int, env_id: str = "RadarJam/Pulse-v0") -> Side:
    """From a scenario as a file would give it to an env that is ready. None is seen twice."""

    def prepare() -> Work:
        scenario, serial = load_scenario("paper").model_dump(), itertools.count()
        level = scenario["radar"]["levels"][0]
        rows = [
            {"name": str(n), "carrier_mhz": 8000 + 500 * (n * n % 9), "if_jammed": "0"}
            | {"next": {str((n + 1) % states): 9, str(7 * n % states): 1}}
            for n in range(states)
        ]
        mode = level["modes"][0] | {"carrier_mhz": 8500, "pri_us": 1100, "states": rows}

        def make() -> None:
            scenario["radar"]["levels"] = [level | {"name": str(next(serial)), "modes": [mode]}]
            gym.make(env_id, scenario=scenario).reset(seed=0)

        return timing.calling(make)

    return Side(f"set-up of {env_id.removeprefix('RadarJam/')}, {states:,} states", prepare)


def _beside_plain(note: str, target: float | None = None, **settings: Any) -> Case:
    return Case(vector("Pulse", 1024, f", {note}", **settings), vector("Pulse", 1024), target)


def target_cases() -> Iterator[Case]:
    """What the project promises of them."""
    yield _beside_plain("state machines", 0.7, generator=_MACHINES)
    yield _beside_plain("own reward", 0.7, rules=_REWARD)
    yield _beside_plain("all four rules", 0.5, rules=_ALL)
    yield Case(_set_up(4000), _set_up(400), 0.1)


def survey_cases() -> Iterator[Case]:
    """The other features, and the other interfaces."""
    powered = load_scenario("paper").model_dump()
    powered["jammer"]["modes"][0]["power_ratio"] = [0, 0.003, 0.006]
    yield _beside_plain(
        "power and its cost",
        scenario=powered | {"jammer": powered["jammer"] | {"energy_cost": 0.2}},
    )
    yield _beside_plain("narrow receiver", intercept={"window_mhz": 1000})
    yield _beside_plain("machines of 1,000 states", generator=_MACHINES | {"states": 1000})
    yield Case(single("Pulse", ", all four rules", rules=_ALL), peers.cartpole())
    yield Case(learning("dql", ", own reward", rules=_REWARD), peers.cartpole())
    yield Case(
        vector("Round", 1024, ", state machines", generator=_MACHINES), vector("Round", 1024)
    )
    yield Case(_set_up(1000, "RadarJam/Round-v0"), _set_up(100, "RadarJam/Round-v0"))
