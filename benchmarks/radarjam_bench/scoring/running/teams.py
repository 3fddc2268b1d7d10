"""A team task's envs in training, and the copies of an agent that fill a side's seats in a test."""

from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

import numpy as np
from pettingzoo import ParallelEnv

from radarjam_agents.training import episode_steps
from radarjam_bench.scoring.running.budget import Budgeted, BudgetedEnv, StepBudget
from radarjam_envs.core.adapters.teams import TeamBatch, TeamParallelEnv, team_size
from radarjam_envs.core.agent_protocol import Agent, optional
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import InputError
from radarjam_envs.core.world import Step

_BY_NAME = "possible_agents", "observation_spaces", "action_spaces"


class _BudgetedPlayers(Budgeted):
    """The base of a team task's Parallel form and batch, whose seats have names."""

    _of_a_team = True

    def __init__(self, true_env: TeamParallelEnv | TeamBatch, budget: StepBudget) -> None:
        self._true = true_env
        self._budget = budget
        vars(self).update({name: getattr(true_env, name) for name in _BY_NAME})

    @property
    def agents(self) -> list[str]:
        return list(self._true.agents)


class BudgetedParallelEnv(_BudgetedPlayers, ParallelEnv):  # type: ignore[misc]
    """PettingZoo's Parallel form of a team task. Its infos are empty."""

    metadata = {"name": "radarjam_task", "render_modes": []}  # noqa: RUF012
    render_mode = None

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[Any, Any]:
        observations, _ = self._true.reset(self._seeds([seed], options)[0])
        return observations, {name: {} for name in observations}

    def step(self, actions: Any) -> tuple[Any, ...]:
        step = self._budget.counted(1, self._true.step, actions)
        return *step[:4], {name: {} for name in step[0]}

    def state(self) -> Array:
        return self._state()


class BudgetedBatch(_BudgetedPlayers):
    """The batch of a team task, whose games reset in the step in which they end."""

    def __init__(self, true_env: TeamBatch, budget: StepBudget) -> None:
        super().__init__(true_env, budget)
        self.num_envs = true_env.num_envs

    def reset(self, *, seed: int | None = None) -> tuple[Any, dict[str, Any]]:
        """Observations by agent, and empty infos."""
        asked = [None if seed is None else seed + game for game in range(self.num_envs)]
        return self._true.reset(seed=self._seeds(asked, None))[0], {}

    def step(self, actions: Any) -> tuple[Any, ...]:
        """Step every game. Infos hold only the final observations."""
        *step, infos = self._budget.counted(self.num_envs, self._true.step, actions)
        return *step, {key: infos[key] for key in ("final_obs", "_final_obs") if key in infos}


class TeamEnv(BudgetedEnv):
    """The `env` of a team task. It has one seat's spaces, and gives the forms that can step."""

    _of_a_team = True

    @property
    def team_size(self) -> int:
        """How many seats the agent fills."""
        return team_size(self._true)

    def _from_true_env(self, name: str) -> Any:
        if name == "state_space":  # A lone seat's would also hold the scripts in the other seats.
            return TeamBatch(self._true, 1).state_space
        return super()._from_true_env(name)

    def parallel_env(self) -> BudgetedParallelEnv:
        """PettingZoo's Parallel form, with an agent for each of the team's seats."""
        return BudgetedParallelEnv(TeamParallelEnv(self._true), self._budget)

    def batch(self, num_envs: int) -> BudgetedBatch:
        """Many games at once, with a dictionary entry for each of the team's seats."""
        games = TeamBatch(self._true, num_envs, autoreset_mode="SameStep")
        return BudgetedBatch(games, self._budget)

    def reset(self, **keywords: object) -> NoReturn:
        raise InputError(
            "one seat of a team cannot play alone. Train on gym.make_vec(env.spec, num_envs), "
            "env.unwrapped.parallel_env() or env.unwrapped.batch(num_envs)"
        )

    def step(self, action: object) -> NoReturn:
        self.reset()


class _Seated:
    """An agent in one seat. While it runs, the env that it was built for describes that seat."""

    def __init__(self, agent: Agent, seat: object, budget: StepBudget, paid: bool) -> None:
        self._agent = agent
        self._seat = seat
        self._budget = budget
        self._paid = paid
        self._observe = optional(agent, "observe")
        self.rewards: list[float] = []

    def reset(self) -> None:
        self._budget.test_env = self._seat
        optional(self._agent, "reset")()

    def act(self, observation: object) -> object:
        self._budget.test_env = self._seat
        return self._agent.act(observation)

    def observe(
        self, observation: object, reward: float, terminated: bool, truncated: bool
    ) -> None:
        self._budget.test_env = self._seat
        self.rewards.append(reward)
        self._observe(observation, reward if self._paid else 0.0, terminated, truncated)


class Lineup:
    """The agents of one side. As a factory, it gives the next of them to each seat that asks."""

    def __init__(self, budget: StepBudget, paid: bool = True) -> None:
        self._budget = budget
        self._paid = paid
        self.line_up([])

    def __deepcopy__(self, memo: object) -> "Lineup":
        return self

    def line_up(self, agents: Sequence[Agent]) -> None:
        """Let these agents play the next episode, which must be reset with a seed."""
        self._waiting = iter(agents)
        self._seated: list[_Seated] = []

    def __call__(self, seat: object, seed: int) -> _Seated:
        self._seated.append(_Seated(next(self._waiting), seat, self._budget, self._paid))
        return self._seated[-1]

    def earned(self) -> float:
        """The mean over its seats of what they have earned since the last call."""
        mean = float(np.mean([sum(each.rewards) for each in self._seated]))
        for each in self._seated:
            each.rewards.clear()
        return mean

    def play(self, env: object, seed: int) -> Iterator[Step]:
        """An episode's steps, with the first agent in the env's own seat, and the mean reward."""
        for observation, _, *rest in episode_steps(self(env, seed), env, seed):
            yield observation, self.earned(), *rest  # type: ignore[misc]
