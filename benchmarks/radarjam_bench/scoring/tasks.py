"""The benchmark's tasks. Each tests one capability, within a fixed budget of steps."""

from pathlib import Path
from typing import Any

import gymnasium as gym
from pydantic import Field

import radarjam_envs  # noqa: F401
from radarjam_bench.scoring.results import short_digest
from radarjam_envs.adaptive.scenario import load_scenario
from radarjam_envs.core.settings import Count, Settings, look_up

PULSES = "RadarJam/Pulse-v0", "RadarJam/PulseFlat-v0"
PULSE_BUDGET = 800_000


class Task(Settings):
    """A change to anything here that affects scores needs a new `version`."""

    name: str
    version: int = 0
    tests: str
    envs: tuple[str, ...] = PULSES
    """One id for each form of action. An agent gets the first that it supports."""
    settings: dict[str, Any] = Field(default_factory=dict)
    test_settings: dict[str, Any] = Field(default_factory=dict)
    """What differs in test episodes."""
    budget: Count = PULSE_BUDGET
    episodes: Count = 5
    hides: bool = False
    """The reward would give away what the observation hides, so test episodes pay agents 0."""
    best: str = "oracle"

    def make(self, env_id: str, test: bool = False) -> gym.Env[Any, Any]:
        """The training or the test environment."""
        return gym.make(env_id, **self.settings | (self.test_settings if test else {}))

    def digest(self) -> str:
        """Two runs are comparable only if this is the same."""
        return short_digest(self.model_dump_json(exclude={"tests"}))


_NOISE = {
    "carrier_mhz": 50,
    "bandwidth_mhz": 10,
    "pri_us": 20,
    "width_us": 5,
    "power_kw": 5,
    "miss": 0.1,
    "misidentify": 0.1,
}
_PAP: dict[str, Any] = {
    "envs": ("RadarJam/Probe-v0",),
    "budget": 100_000,
    "episodes": 30,
    "hides": True,
    "best": "informed",
}

TASKS = {
    task.name: task
    for task in (
        Task(name="paper", tests="Learning the paper's radar"),
        Task(name="escape", tests="Getting out of guidance", settings={"start_mode": 7}),
        Task(
            name="round",
            tests="Choosing the jamming mode",
            envs=("RadarJam/Round-v0",),
            settings={"start_mode": "random"},
            budget=10_000,
            episodes=30,
        ),
        Task(name="fine-grid", tests="A large action space", settings={"scenario": "fine-grid"}),
        Task(
            name="noisy", tests="Imperfect intercepts", settings={"intercept": _NOISE}, hides=True
        ),
        Task(
            name="hidden-mode",
            tests="Doing without the mode label",
            settings={"intercept": {"label": False}, "start_mode": "random"},
            episodes=8,
            hides=True,
        ),
        Task(
            name="shifting",
            tests="Adapting when the patterns change",
            settings={"shift": {"round": 10, "generator": {"split": "train"}}},
            test_settings={"shift": {"round": 10, "generator": {"split": "test"}}},
            episodes=8,
        ),
        Task(
            name="unseen-radars",
            tests="Generalising to new radars",
            settings={"generator": {"split": "train"}},
            test_settings={"generator": {"split": "test"}},
            episodes=8,
        ),
        Task(name="pap", tests="Inferring the jammer's utility", **_PAP),
        Task(
            name="pap-noisy",
            tests="The same through noise",
            settings={"response_noise": 0.05},
            **_PAP,
        ),
    )
}


def find_task(given: str | Path | Task) -> Task:
    """A built-in task by name, or the `paper` task on a scenario file of the user's."""
    if isinstance(given, Task):
        return given
    path = Path(given).expanduser()
    if str(given).casefold() in TASKS or not (path.suffix or path.is_file()):
        return look_up("task", str(given), TASKS)
    # The task holds the scenario itself: an edit changes its digest, and workers need no file.
    scenario = load_scenario(path).model_dump(mode="json")
    return Task(name=path.name, tests="A scenario file", settings={"scenario": scenario})
