"""Run a jammer's `act` and `observe` rules from Python, or in a compiled loop with the world."""

import math
from collections.abc import Callable
from typing import (
    Annotated,
    Any,
    ClassVar,
    NamedTuple,
    Protocol,
    Self,
    TypeAlias,
    TypeVar,
    runtime_checkable,
)

import numpy as np

from radarjam_agents.access import NO_LIMIT, DirectAccess, Env, direct_access
from radarjam_agents.base import UnsupportedEnv
from radarjam_agents.jammers.base import Jammer
from radarjam_agents.training import TrainingLoop, exploring, finite_reward
from radarjam_envs.adaptive.model import intercept
from radarjam_envs.adaptive.model.state import Info, Sim
from radarjam_envs.adaptive.observation import checked_observation
from radarjam_envs.adaptive.pulses import StoredPulse
from radarjam_envs.adaptive.scenario import MAX_MODES
from radarjam_envs.adaptive.worlds.pulses import FlatPulsesGame, PulsesGame, play_flat
from radarjam_envs.core.arrays import Array, Record, Records, UInt64
from radarjam_envs.core.compiling.kernels import Kernel
from radarjam_envs.core.settings import InputError
from radarjam_envs.core.streams import spawn_seed

AgentArrays: TypeAlias = Any
"""A named tuple of all that a jammer's rules use. Its `scalars` is one record, a `Scalars`.

Its other fields are arrays or tuples of arrays, some of which are `Learned` or `Growing`.
"""

AnyScalars = TypeVar("AnyScalars", bound="Scalars")


@runtime_checkable
class Learned(Protocol):
    """A part of a jammer's arrays that goes into checkpoints."""

    restored: Callable[..., Self]
    """Takes what `saved` returned as keywords, and returns the part with those contents."""

    def saved(self) -> dict[str, Array]:
        """The arrays to store, by name."""


@runtime_checkable
class Growing(Protocol):
    """A part of a jammer's arrays that may fill up."""

    def resized(self) -> Self:
        """The part itself, or a larger copy."""


class Scalars(Record):
    """The single values that every compiled jammer keeps. Subclass it to add more."""

    stream: UInt64
    rounds: int
    mode: int
    """The jamming mode of the last action."""
    last_pulse: StoredPulse
    """The pulse that the last action was sized by."""
    exploring: bool
    plays_pulses: bool
    """False in the round environment."""
    acted: bool
    """An action awaits the `observe` that will learn from it."""
    chose_mode: bool
    """This round's jamming mode was the jammer's own choice."""
    learns_from_reward: bool
    """The reward takes the place of the scores that overlaps would give."""
    label: int
    """The radar mode that was shown before the last action, counted from `NONE`."""
    reward_ranges: Annotated[Array, (float, (MAX_MODES + 1, 2))]
    """The least and the greatest reward so far under each label."""
    needs_python: bool
    """Asks for `between_compiled_calls`, as for larger tables: compiled code cannot allocate."""


class RoundRecord(Record):
    """A row of the log that `play` returns. `step` is the round's last."""

    step: int
    radar_mode: int
    threat: int
    jamming_mode: int
    jsr_db: float
    reward: float


_WORK_PER_CALL = 50_000_000
"""Steps times actions in one compiled call: Python handles Ctrl-C between calls."""


class Kernels(NamedTuple):
    """A jammer's `act` and `observe` rules, compiled singly and as a loop with the world."""

    act: Kernel
    observe: Kernel
    play: Kernel


def compile_jammer(
    act: Callable[[AgentArrays, Array], int], observe: Callable[[AgentArrays, Array, float], None]
) -> Kernels:
    """Compile two rules. `act` returns a flat action, of which a round takes only the mode."""

    def act_once(agent: AgentArrays, observation: Array) -> tuple[int, bool]:
        return act(agent, observation), agent.scalars[0].needs_python

    def observe_once(agent: AgentArrays, observation: Array, reward: float) -> bool:
        observe(agent, observation, reward)
        return bool(agent.scalars[0].needs_python)

    def play(
        agent: AgentArrays,
        sim: Sim,
        observation: Array,
        infos: Records[Info],
        steps: int,
        log: Records[RoundRecord],
        round_reward: float,
    ) -> tuple[int, int, float]:
        """Return the steps taken, the rounds logged, and the reward so far of the open round.

        It stops early at a full log, at an episode's end, or when the jammer needs Python.
        """
        state = sim.states[0]
        info = infos[0]
        rounds = 0
        taken = 0
        while (
            taken < steps
            and rounds < len(log)
            and not (state.done or agent.scalars[0].needs_python)
        ):
            reward = play_flat(sim, 0, act(agent, observation), info)
            intercept.observe(sim, 0, observation)
            observe(agent, observation, reward)
            round_reward += reward
            if info.round_over:
                row = log[rounds]
                row.step = taken
                row.radar_mode = info.radar_mode
                row.threat = info.threat
                row.jamming_mode = int(state.seen.last_jamming_mode)
                row.jsr_db = info.round_jsr_db
                row.reward = round_reward
                round_reward = 0.0
                rounds = rounds + 1
            taken += 1
        return taken, rounds, round_reward

    return Kernels(Kernel(act_once), Kernel(observe_once), Kernel(play))


class CompiledJammer(Jammer):
    """A jammer whose logic is two compiled rules over its `agent_arrays`."""

    kernels: ClassVar[Kernels]
    kept: ClassVar[tuple[str, ...]] = ("stream", "exploring", "rounds")
    """The fields of its scalars that go into checkpoints."""
    kept_if_used: ClassVar[tuple[str, ...]] = ("reward_ranges",)
    """Further such fields, which keep their starting values if a checkpoint lacks them."""
    stored_as: ClassVar[dict[str, str]] = {}
    """The names that parts and fields go by in checkpoints, where they differ."""
    agent_arrays: AgentArrays

    def __init__(self, env: Env, seed: int = 0, **settings: object) -> None:
        super().__init__(env, seed, **settings)
        self._loop = TrainingLoop(env, self.seed)
        self._round_reward = 0.0

    def new_scalars(self, kind: type[AnyScalars]) -> Records[AnyScalars]:
        """The `scalars` of its arrays, as they stand at the start."""
        scalars = kind.zeros(1)
        scalars["stream"] = spawn_seed(self.seed, 0)
        scalars["exploring"] = True
        scalars["plays_pulses"] = self.form != "round"
        cause = self.needs_the_reward()
        scalars["learns_from_reward"] = bool(cause)
        scalars["reward_ranges"] = math.inf, -math.inf
        paid_by_evaluator = self.equipment.scoring.reward == "effectiveness"
        if cause and paid_by_evaluator and self.form != "round" and self.gains_from_practice:
            raise UnsupportedEnv(
                f"with {cause}, {self.name} cannot learn from the effectiveness reward"
            )
        return scalars

    def act(self, observation: Array) -> Array | int:
        action, needs_python = self.kernels.act.call(
            self.agent_arrays, checked_observation(observation)
        )
        if needs_python:
            self._answer_request()
        return self.to_env_action(action)

    def observe(self, observation: Array, reward: float, terminated: bool, truncated: bool) -> None:
        """Learn from the last action. An episode's end is only ever a truncation."""
        if self.kernels.observe.call(
            self.agent_arrays, checked_observation(observation), finite_reward(reward)
        ):
            self._answer_request()

    def reset(self) -> None:
        """An episode starts."""
        self.agent_arrays.scalars["acted"] = False
        self._round_reward = 0.0

    def eval(self) -> None:
        """Stop exploring."""
        self.exploring = False

    @property
    def exploring(self) -> bool:
        """Whether it explores and learns as it plays."""
        return bool(self.agent_arrays.scalars["exploring"][0])

    @exploring.setter
    def exploring(self, value: bool) -> None:
        self.agent_arrays.scalars["exploring"] = value

    def _answer_request(self) -> None:
        self.between_compiled_calls()
        self.agent_arrays.scalars["needs_python"] = False

    def between_compiled_calls(self) -> None:
        """What the rules stop for when they set `needs_python`. By default, tables grow."""
        grown = (
            part.resized() if isinstance(part, Growing) else part for part in self.agent_arrays
        )
        self.agent_arrays = self.agent_arrays._make(grown)

    def learn(self, steps: int) -> None:
        """Train for `steps` steps, going on from the last call. It equals `act` and `observe`."""
        if steps != int(steps) or steps < 0:
            raise InputError(f"steps must be a whole number from 0 up, got {steps}")
        with exploring(self):
            if access := self._direct_access():
                self._play(access, int(steps), None)
            else:
                self._loop.run(self, int(steps))

    def play(self, rounds: int) -> Array:
        """Train for `rounds` rounds on a bare pulse environment, and return a record of each."""
        if not (access := self._direct_access()):
            raise InputError("play needs Pulse-v0 or PulseFlat-v0 without wrappers; use learn")
        with exploring(self):
            return self._play(access, NO_LIMIT, RoundRecord.zeros(rounds))

    def _direct_access(self) -> DirectAccess | None:
        access = direct_access(self.env)
        if access and isinstance(access.env.game, PulsesGame | FlatPulsesGame):
            return access
        return None

    def _play(self, access: DirectAccess, steps: int, log: Array | None) -> Array:
        """Train in the compiled loop for `steps` steps, or until the `log` of rounds is full."""
        env = access.env
        sim = env.game.sim
        loop = self._loop
        watched = env.render_mode == "human"
        allowed = min(steps, access.steps_left())
        stride = int(np.clip(_WORK_PER_CALL // len(self.equipment.flat_actions), 64, 100_000))
        infos = Info.zeros(1)
        unfilled = RoundRecord.zeros(1024) if log is None else log
        done = 0
        loop.resume(self)
        while done < allowed and len(unfilled):
            if sim.states["done"][0]:
                loop.restart(self)
            limit = 1 if watched else min(stride, allowed - done)
            taken, rounds, self._round_reward = self.kernels.play.variants[sim.rules.key].call(
                self.agent_arrays, sim, loop.observation, infos, limit, unfilled, self._round_reward
            )
            access.spend(taken)
            if log is not None:
                unfilled["step"][:rounds] += done
                unfilled = unfilled[rounds:]
            if self.agent_arrays.scalars["needs_python"][0]:
                self._answer_request()
            if watched:
                env.render()
            done += taken
        loop.leave(sim.states["done"][0])
        if done < steps and len(unfilled):
            access.refuse()
        return unfilled if log is None else log

    def _learned_parts(self) -> dict[str, Learned]:
        return {
            name: part
            for name, part in self.agent_arrays._asdict().items()
            if isinstance(part, Learned)
        }

    def _stored_name(self, name: str) -> str:
        return self.stored_as.get(name, name)

    def _stored(self, array: Array) -> Array:
        """The array with plain records, under their stored field names."""
        fields = array.dtype.names
        if fields is None:
            return array
        return array.astype([(self._stored_name(name), array.dtype[name]) for name in fields])

    def arrays(self) -> dict[str, Array]:
        arrays = {
            self._stored_name(name): self.agent_arrays.scalars[name]
            for name in self.kept + self.kept_if_used
        }
        for name, learned in self._learned_parts().items():
            for part, array in learned.saved().items():
                arrays[f"{self._stored_name(name)}.{part}"] = self._stored(array)
        return arrays

    def array_ranges(self) -> dict[str, tuple[float, float]]:
        ranges = {"rounds": (0, math.inf), "reward_ranges": (-math.inf, math.inf)}
        for name in map(self._stored_name, self._learned_parts()):
            ranges[f"{name}.rows.visits"] = 0, math.inf
            ranges[f"{name}.rows.runner_up"] = -math.inf, math.inf
        return ranges

    def restore(self, arrays: dict[str, Array]) -> None:
        for name in (*self.kept, *arrays.keys() & self.kept_if_used):
            self.agent_arrays.scalars[name] = arrays[self._stored_name(name)]
        for name, learned in self._learned_parts().items():
            saved = {}
            for part, blank in learned.saved().items():
                found = arrays[key := f"{self._stored_name(name)}.{part}"]
                if _layout(found) != _layout(self._stored(blank)):
                    raise InputError(f"its {key} does not fit this agent")
                saved[part] = found.astype(blank.dtype)
            self.agent_arrays = self.agent_arrays._replace(**{name: learned.restored(**saved)})


def _layout(array: Array) -> tuple[object, ...]:
    """An array's fields and the shape of a row, whatever padding lies between the fields."""
    fields = [field for field in array.dtype.descr if field[0] or not array.dtype.names]
    return fields, array.shape[1:]
