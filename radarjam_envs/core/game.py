"""A two-player game, and one seat at it as a single-agent environment."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import gymnasium as gym
import numpy as np
from gymnasium import Space

from radarjam_envs.core.agent_protocol import Agent, optional
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.hosted import HostedWorld
from radarjam_envs.core.population import Population
from radarjam_envs.core.save_point import SavePoint
from radarjam_envs.core.settings import InputError, look_up
from radarjam_envs.core.unpickling import WritableAfterUnpickle
from radarjam_envs.core.world import Step

Role: TypeAlias = int
RADAR, JAMMER = 0, 1
AGENT_NAMES = "radar_0", "jammer_0"
SIDES = "radar", "jammer"
_ROLES = {name: role for names in (SIDES, AGENT_NAMES) for role, name in enumerate(names)}


def role_of(given: Any) -> Role:
    """`RADAR` or `JAMMER`, from that number, the side's name or its agent's."""
    if isinstance(given, int | np.integer) and not isinstance(given, bool) and given in (0, 1):
        return int(given)
    return look_up("role", given, _ROLES)


class Turn(NamedTuple):
    """What follows a move. Pairs are indexed by role."""

    observations: tuple[Array, Array]
    rewards: tuple[float, float]
    paid: bool
    """False after a leader's move, which awaits its answer."""
    done: bool
    info: dict[str, Any]


class Game(WritableAfterUnpickle, ABC):
    """One episode between a radar and a jammer. It knows nothing of any RL library's API."""

    world: Any
    """The compiled world of one episode that it runs on."""
    observation_space: Space[Any]
    action_space: Space[Any]
    """Both spaces are the same for the two players, as multi-agent libraries need."""
    movers: tuple[Role, ...]
    """Who must act now."""

    def seed(self, seed: int | None) -> None:
        """Start the random stream from `seed`, as a Gymnasium view does, or from fresh entropy."""
        start = gym.utils.seeding.np_random(seed)[1] % 2**64
        self.world.seed(np.zeros(1, np.int64), np.array([start], np.uint64))

    @abstractmethod
    def restart(self) -> Turn:
        """Begin an episode."""

    @abstractmethod
    def checked(self, role: Role, action: Any) -> Array:
        """A copy of a player's action, or an error if it is illegal."""

    @abstractmethod
    def step(self, radar_action: Any, jammer_action: Any) -> Turn:
        """Play the movers' actions and ignore any other. A bad action changes nothing."""

    @abstractmethod
    def state(self) -> Array:
        """Both players' knowledge together."""

    def seat_space(self, role: Role) -> Space[Any]:
        """The action space of a player's single-agent view."""
        return self.action_space


class Seat(gym.Env[Array, Any]):
    """One side of a game, with an agent on the other. Subclasses add what their world shows."""

    def __init__(self, game: Any, role: Role) -> None:
        self.game, self.world, self.role = game, game.world, role
        self.observation_space, self.action_space = game.observation_space, game.seat_space(role)
        self.opponent: Agent | None = None
        self.opponents_title = "opponent"
        self._seen_by_opponent: Any = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        if self.opponent is None:
            raise RuntimeError("an opponent's env only describes its seat, and cannot be stepped")
        if seed is not None:
            self.game.seed(seed)
        turn = self.game.restart()
        self._seen_by_opponent = turn.observations[1 - self.role]
        optional(self.opponent, "reset")()
        if self.role not in self.game.movers:
            turn = self._move(None)
        return turn.observations[self.role], turn.info

    def _move(self, action: Any) -> Turn:
        other, opponent = 1 - self.role, self.opponent
        actions = [action, action]
        if opponent is not None and other in self.game.movers:
            chosen = opponent.act(self._seen_by_opponent)
            try:
                actions[other] = self.game.checked(other, chosen)
            except InputError as error:
                raise InputError(f"{self.opponents_title}: {error}") from None
        turn: Turn = self.game.step(*actions)
        self._seen_by_opponent = seen = turn.observations[other]
        if turn.paid:
            optional(opponent, "observe")(seen, turn.rewards[other], False, turn.done)
        return turn

    def step(self, action: Any) -> Step:
        turn = self._move(self.game.checked(self.role, action))
        reward = turn.rewards[self.role]
        if not turn.done and self.role not in self.game.movers:
            turn = self._move(None)
            reward += turn.rewards[self.role]
        return turn.observations[self.role], reward, False, turn.done, turn.info


class SeatedWorld(HostedWorld):
    """Seats whose opponents run in Python, one by one."""

    def __init__(self, new_seat: Callable[[], Seat], population: Population) -> None:
        super().__init__(new_seat, population)
        self.info_type = self.envs[0].world.info_type

    def agents_env(self, env: Any) -> Any:
        return type(env)(env.game, 1 - env.role)

    def install(self, env: Any, agent: Agent, title: str) -> None:
        env.opponent, env.opponents_title = agent, title

    def checked(self, actions: Any) -> Any:
        if np.shape(actions)[:1] != (self.size,):
            raise self.illegal(actions)
        pairs = zip(self.envs, actions, strict=True)
        return [seat.game.checked(seat.role, action) for seat, action in pairs]

    def save_point(self, env: Any) -> SavePoint | None:
        if self.size == 1 and len(env.game.movers) == 2:  # Both moves are checked before either.
            return None
        return SavePoint(env.world, env, env.game)
