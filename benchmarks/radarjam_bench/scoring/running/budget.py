"""A budget of steps, and the environments through which an agent spends it.

`start_training` registers a task under `TASK_ID`. Whatever Gymnasium or Stable-Baselines3 then
makes from that id or its spec, single or vector, counts against the same budget.
"""

import math
import os
import threading
import uuid
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from weakref import WeakValueDictionary

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv

from radarjam_agents.access import GuardedEnv
from radarjam_envs.core.adapters.teams import TeamVectorEnv
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import InputError
from radarjam_envs.core.streams import spawn_seed

Action = TypeVar("Action")
Result = TypeVar("Result")

TASK_ID = "RadarJamBenchmark/Task-v0"

ANOTHER_PROCESS = (
    "the budget cannot count steps in another process. For many copies of the task, use "
    "gym.make_vec(env.spec, num_envs), which is also much faster"
)
TRAINING_IS_OVER = "this env can be reset and stepped only in training, not in a test episode"


class BudgetSpent(BaseException):
    """A step past the budget. Like `KeyboardInterrupt`, it passes through `except Exception`."""


class RunInfo(NamedTuple):
    """What an agent may know of its run, as `env.unwrapped.run`."""

    task: str
    seed: int
    budget: int
    folder: Path
    """An empty folder for the agent's own logs and files."""


class StepBudget:
    """Counts steps and chooses the seeds of training. A copy of a budget is the same budget."""

    def __init__(self, limit: int, seed: int = 0, refusal: str = "") -> None:
        self.limit = limit
        self.spent = 0
        self.cut_off = False
        """Whether a step past the limit was asked for."""
        self.refusal = refusal
        """Why nothing may be reset or stepped any more. It is empty during training."""
        self.test_env: Any = None
        """The true env of the test episode in progress, which this budget's envs then describe."""
        self.privileged = False
        """Whether the agent may read the hidden state, in test episodes too."""
        self._seed = seed
        self._unseeded = 0
        self._lock = threading.Lock()
        self._key = uuid.uuid4()
        _BUDGETS[self._key] = self

    def __reduce__(self) -> tuple[object, ...]:
        return _find_budget, (self._key,)

    def spend(self, steps: int) -> None:
        """Count `steps`, or raise if they may not be taken."""
        if self.refusal:
            raise InputError(self.refusal)
        with self._lock:
            if self.spent + steps > self.limit:
                self.cut_off = True
                raise BudgetSpent(f"the budget of {self.limit:,} steps is spent")
            self.spent += steps

    def counted(self, steps: int, step: Callable[[Action], Result], action: Action) -> Result:
        """`step(action)`, which costs `steps` unless the action is refused."""
        self.spend(steps)
        try:
            return step(action)
        except InputError:
            self.spend(-steps)
            raise

    def training_seed(self, asked: int | None) -> int:
        """The seed for the one asked for, or a new one for None. It is even; test seeds are odd."""
        if asked is not None:
            return spawn_seed(self._seed, 1 + int(asked)) // 4 * 2
        with self._lock:
            self._unseeded += 1
            return spawn_seed(self._seed, 0, self._unseeded) // 4 * 2


_BUDGETS: WeakValueDictionary[uuid.UUID, StepBudget] = WeakValueDictionary()


def _find_budget(key: uuid.UUID) -> StepBudget:
    return _BUDGETS.get(key) or StepBudget(0, refusal=ANOTHER_PROCESS)


def _refuse_in_forked_child() -> None:
    for budget in _BUDGETS.values():
        budget.refusal = ANOTHER_PROCESS


if hasattr(os, "register_at_fork"):  # An agent may fork, except on Windows.
    os.register_at_fork(after_in_child=_refuse_in_forked_child)


def _is_finite(value: object) -> bool:
    if isinstance(value, dict | tuple):
        return all(map(_is_finite, value.values() if isinstance(value, dict) else value))
    array = np.asarray(value)
    return array.dtype.kind != "f" or bool(np.isfinite(array).all())


class Budgeted:
    """The base of every env that counts steps. Only the public side of the `_true` env shows."""

    _true: Any
    _budget: StepBudget
    seeded = False
    _of_a_team = False

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # A copy is asked for such names before it has an env.
            raise AttributeError(name)
        if name in ("state", "state_space"):
            if not (self._of_a_team or self._budget.privileged):
                raise AttributeError(f"in a benchmark, {name} needs privileged = True on the class")
            return self._state if name == "state" else self._from_true_env(name)
        public = getattr(self._true.unwrapped, "public", ())
        if name not in (*public, "action_masks"):
            raise AttributeError(f"in a benchmark, an env shows {', '.join(public)}; not {name!r}")
        found = self._from_true_env(name)
        return self._action_masks if name == "action_masks" else found

    def __setstate__(self, state: dict[str, object]) -> None:
        """A copy finishes the episode in progress, and then plays episodes of its own."""
        vars(self).update(state, seeded=False)

    def _from_true_env(self, name: str) -> Any:
        return getattr(self._true, name)

    def _action_masks(self) -> Array:
        return np.asarray(self._from_true_env("action_masks")())

    def _state(self) -> Array:
        """The hidden state. A team may read it in training, and a privileged agent always."""
        if self._budget.refusal and not self._budget.privileged:
            raise InputError("outside training, state() needs privileged = True on the class")
        return np.asarray(self._from_true_env("state")())

    def _seeds(self, asked: list[int | None], options: Any) -> list[int | None]:
        """The seeds for a reset. Only a first reset is given one that it did not ask for."""
        self._budget.spend(0)
        given = options if isinstance(options, list) else [options or {}]
        if refused := sorted(set().union(*given) - {"reset_mask"}):
            raise InputError(f"the task decides how an episode starts: reset takes no {refused}")
        going_on = self.seeded
        self.seeded = True
        seed = self._budget.training_seed
        return [None if each is None and going_on else seed(each) for each in asked]


class BudgetedEnv(Budgeted, GuardedEnv, gym.Env[Any, Any]):
    """An env whose steps are counted, and whose `info` is empty. `unwrapped` is no way around."""

    def __init__(self, true_env: Any, budget: StepBudget, run: RunInfo | None = None) -> None:
        self._true = true_env
        self._budget = budget
        self.run = run
        self.observation_space = true_env.observation_space
        self.action_space = true_env.action_space
        self.metadata = {"render_modes": []}
        # A task's wrappers are inside, where they can read `info`. This is the env without them.
        wrapped = true_env is not true_env.unwrapped
        self._bare = BudgetedEnv(true_env.unwrapped, budget, run) if wrapped else None

    @property
    def unwrapped(self) -> "BudgetedEnv":
        return self._bare or self

    def _true_env_and_budget(self) -> tuple[Any, StepBudget]:
        if (test_env := self._budget.test_env) is None:
            return self._true, self._budget
        return test_env if self._bare else test_env.unwrapped, self._budget

    def _from_true_env(self, name: str) -> Any:
        return self._true_env_and_budget()[0].get_wrapper_attr(name)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        return self._checked(self._true.reset(seed=self._seeds([seed], options)[0])[0]), {}

    def step(self, action: Any) -> Any:
        observation, reward, *endings, _ = self._budget.counted(1, self._true.step, action)
        return self._checked(observation, reward), reward, *endings, {}

    def _checked(self, observation: Any, reward: float = 0.0) -> Any:
        """Return the observation, unless a task's wrapper has put NaN in it or in the reward."""
        if not math.isfinite(reward):
            raise InputError(f"the task's reward must be finite, got {reward}")
        if self._bare and not _is_finite(observation):
            raise InputError(f"the task's observation must be finite, got {observation}")
        return observation

    def render(self) -> None:
        """Nothing, since a picture would show the radar's hidden state."""


class BudgetedVectorEnv(Budgeted, VectorEnv[Any, Any, Any]):
    """A native vector env whose steps are counted. Its infos hold only the final observations."""

    def __init__(self, true_envs: Any, budget: StepBudget) -> None:
        self._true = true_envs
        self._budget = budget
        self.num_envs = true_envs.num_envs
        for name in ("observation_space", "action_space"):
            setattr(self, name, getattr(true_envs, name))
            setattr(self, f"single_{name}", getattr(true_envs, f"single_{name}"))
        self.autoreset_mode = true_envs.metadata["autoreset_mode"]
        self.metadata = {"render_modes": [], "autoreset_mode": self.autoreset_mode}
        self._ended = np.zeros(self.num_envs, np.bool_)
        self._rows_in_a_game = 1
        if isinstance(true_envs, TeamVectorEnv):
            self._rows_in_a_game = self.team_size = true_envs.team_size
            self._of_a_team = True
        self._free_steps = 0  # A step that only resets an env costs nothing.

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        if isinstance(seed, int | np.integer):
            seed = range(seed, seed + self.num_envs)
        seeds = self._seeds([None] * self.num_envs if seed is None else list(seed), options)
        observations, _ = self._true.reset(seed=seeds, options=options)
        if self._free_steps:
            self._ended[(options or {}).get("reset_mask", ...)] = False
            self._free_steps = int(np.count_nonzero(self._ended))
        return observations, {}

    def step(self, actions: Any) -> Any:
        steps = (self.num_envs - self._free_steps) // self._rows_in_a_game
        results = self._budget.counted(steps, self._true.step, actions)
        observations, rewards, terminated, truncated, infos = results
        if self.autoreset_mode is AutoresetMode.NEXT_STEP:
            np.logical_or(terminated, truncated, self._ended)
            self._free_steps = int(np.count_nonzero(self._ended))
        if "final_obs" not in infos:
            return observations, rewards, terminated, truncated, {}
        kept = {key: infos[key] for key in ("final_obs", "_final_obs", "_final_info")}
        return *results[:4], kept | {"final_info": {}}


class _Training(NamedTuple):
    budget: StepBudget
    make: Callable[[], Any]
    make_vec: Callable[..., Any] | None
    run: RunInfo | None
    env_type: type[BudgetedEnv]


_training: _Training | None = None


def progress() -> str:
    """How far the latest training has got, in a few words."""
    if _training is None:
        return "starting"
    budget = _training.budget
    return f"{budget.spent:,} of {budget.limit:,} steps" + (", testing" if budget.refusal else "")


def _current(settings: dict[str, object]) -> _Training:
    if _training is None:
        raise InputError(ANOTHER_PROCESS)
    if refused := sorted(settings.keys() - {"render_mode"}):
        raise InputError(f"the task decides its env's settings, so {refused} cannot be given")
    return _training


def make_env(**settings: object) -> BudgetedEnv:
    """The entry point of `TASK_ID`."""
    training = _current(settings)
    env = training.env_type(training.make(), training.budget, training.run)
    env.spec = gym.spec(TASK_ID)
    return env


def make_vector_env(
    num_envs: int, autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP, **settings: Any
) -> VectorEnv[Any, Any, Any]:
    """The vector entry point of `TASK_ID`."""
    limit = {key: settings.pop(key) for key in ("max_episode_steps",) if key in settings}
    training = _current(settings)
    if training.make_vec is None:
        single = partial(gym.make, TASK_ID, **limit)
        return SyncVectorEnv([single] * num_envs, autoreset_mode=autoreset_mode)
    true_envs = training.make_vec(num_envs, autoreset_mode=autoreset_mode, **limit)
    return BudgetedVectorEnv(true_envs, training.budget)


def register_task() -> None:
    """Register `TASK_ID`. Until `start_training`, it refuses as it should in another process."""
    gym.registry[TASK_ID] = EnvSpec(
        TASK_ID,
        entry_point=f"{__name__}:make_env",
        vector_entry_point=f"{__name__}:make_vector_env",
        order_enforce=False,
        disable_env_checker=True,
    )


def start_training(
    budget: StepBudget,
    make: Callable[[], Any],
    make_vec: Callable[..., Any] | None = None,
    run: RunInfo | None = None,
    env_type: type[BudgetedEnv] = BudgetedEnv,
) -> Any:
    """Let `TASK_ID` stand for the true envs that `make` and `make_vec` build, and return one.

    Without `make_vec`, a vector env steps single ones in turn.
    """
    global _training
    _training = _Training(budget, make, make_vec, run, env_type)
    register_task()
    return gym.make(TASK_ID)
