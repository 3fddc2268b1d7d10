"""Run a jammer's `act` and `observe` rules from Python, or in a compiled loop with the world."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np

from radarjam_agents.access import DirectAccess, direct_access
from radarjam_agents.base import BuiltinAgent, UnsupportedEnv
from radarjam_agents.training import TrainingLoop, exploring
from radarjam_envs.adaptive.equipment import Equipment
from radarjam_envs.adaptive.hierarchy import form_of
from radarjam_envs.adaptive.model import intercept
from radarjam_envs.adaptive.model.state import INFO, Sim
from radarjam_envs.adaptive.observation import checked_observation, pulse_type
from radarjam_envs.adaptive.worlds.pulses import PulseFlatWorld, PulseWorld, play_flat
from radarjam_envs.core.arrays import Array, record
from radarjam_envs.core.compiling.kernels import Kernel
from radarjam_envs.core.settings import InputError
from radarjam_envs.core.streams import spawn_seed

Brain: TypeAlias = Any
"""A named tuple of all that a jammer's rules use. Its `mind` is one record with `MIND`'s fields.

A part with `saved` and `restored` methods goes into checkpoints, and one with `roomy` can grow.
"""

MIND: dict[str, Any] = {
    "stream": "u8",
    "rounds": "i8",
    "mode": "i8",
    "last": pulse_type("f8"),
    "exploring": "?",
    "pulses": "?",
    "acted": "?",
    "outer_chose": "?",
    "cramped": "?",
}
"""The last action was in jamming mode `mode`, after the pulse `last`. `outer_chose` says that the
mode was this jammer's own choice. `pulses` is False in the round environment. `cramped` asks Python
for larger tables."""

ROUND = record(step="i8", radar_mode="i8", threat="i8", jamming_mode="i8", jsr_db="f8", reward="f8")
"""A row of the log that `play` returns. `step` is the round's last."""

_WORK_PER_CALL = 50_000_000
"""Steps times actions in one compiled call: Python handles Ctrl-C between calls."""


class Kernels(NamedTuple):
    """The three ways into one pair of rules."""

    act: Kernel
    observe: Kernel
    play: Kernel


def compile_jammer(
    act: Callable[[Brain, Array], int], observe: Callable[[Brain, Array, float], None]
) -> Kernels:
    """`act` returns a flat action. The round environment takes only its jamming mode."""

    def act_once(brain: Brain, observation: Array) -> tuple[int, bool]:
        return act(brain, observation), brain.mind[0].cramped

    def observe_once(brain: Brain, observation: Array, reward: float) -> bool:
        observe(brain, observation, reward)
        return bool(brain.mind[0].cramped)

    def play(
        brain: Brain,
        sim: Sim,
        observation: Array,
        infos: Array,
        steps: int,
        log: Array,
        gain: float,
    ) -> tuple[int, int, float]:
        """Stop early at a full log, an episode's end or cramped tables. `gain` is the round's."""
        state, info, rounds, taken = sim.states[0], infos[0], 0, 0
        while taken < steps and rounds < len(log) and not (state.done or brain.mind[0].cramped):
            reward = play_flat(sim, 0, act(brain, observation), info)
            intercept.observe(sim, 0, observation)
            observe(brain, observation, reward)
            gain += reward
            if info.round_over:
                row = log[rounds]
                row.step, row.radar_mode, row.threat = taken, info.radar_mode, info.threat
                row.jamming_mode, row.jsr_db = state.seen.last_jamming_mode, info.round_jsr_db
                row.reward, gain, rounds = gain, 0.0, rounds + 1
            taken += 1
        return taken, rounds, gain

    return Kernels(Kernel(act_once), Kernel(observe_once), Kernel(play))


class Jammer(BuiltinAgent):
    """A built-in agent for the pulse and round environments."""

    def __init__(self, env: Any, seed: int = 0, **settings: Any) -> None:
        super().__init__(env, seed, **settings)
        self.form = form_of(env)
        if self.form is None:
            raise UnsupportedEnv(f"{self.name} plays only the pulse and round environments")
        self.equipment: Equipment = env.unwrapped.equipment
        if env.observation_space != env.unwrapped.observation_space:
            raise UnsupportedEnv(
                f"{self.name} needs the default observation, with no wrapper that changes it"
            )

    def express(self, action: int) -> Any:
        """A flat action in the form that the environment takes."""
        if self.form == "pulse":
            return self.equipment.pulse_actions[action].copy()
        if self.form == "round":
            return int(self.equipment.flat_actions["mode"][action])
        return action


class CompiledJammer(Jammer):
    """A jammer whose logic is two compiled rules over its `brain`."""

    kernels: ClassVar[Kernels]
    kept: ClassVar[tuple[str, ...]] = ("stream", "exploring", "rounds")
    """The fields of its mind that go into checkpoints."""
    brain: Brain

    def __init__(self, env: Any, seed: int = 0, **settings: Any) -> None:
        super().__init__(env, seed, **settings)
        self._loop = TrainingLoop(env, self.seed)
        self._gain = 0.0

    def new_mind(self, dtype: np.dtype[np.void]) -> Array:
        """The brain's `mind`, with the fields of `MIND` set."""
        mind = np.zeros(1, dtype)
        mind["stream"], mind["exploring"] = spawn_seed(self.seed, 0), True
        mind["pulses"] = self.form != "round"
        return mind

    def act(self, observation: Any) -> Any:
        action, cramped = self.kernels.act.call(self.brain, checked_observation(observation))
        if cramped:
            self._make_room()
        return self.express(action)

    def observe(self, observation: Any, reward: float, terminated: bool, truncated: bool) -> None:
        """Learn from the last action. An episode's end is only ever a truncation."""
        if self.kernels.observe.call(self.brain, checked_observation(observation), float(reward)):
            self._make_room()

    def reset(self) -> None:
        """An episode starts."""
        self.brain.mind["acted"], self._gain = False, 0.0

    def eval(self) -> None:
        """Stop exploring."""
        self.exploring = False

    @property
    def exploring(self) -> bool:
        """Whether it explores and learns as it plays."""
        return bool(self.brain.mind["exploring"][0])

    @exploring.setter
    def exploring(self, value: bool) -> None:
        self.brain.mind["exploring"] = value

    def _make_room(self) -> None:
        grown = (part.roomy() if hasattr(part, "roomy") else part for part in self.brain)
        self.brain = self.brain._make(grown)
        self.brain.mind["cramped"] = False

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
        """Train for `rounds` rounds on a bare pulse environment, and return a `ROUND` for each."""
        if not (access := self._direct_access()):
            raise InputError("play needs Pulse-v0 or PulseFlat-v0 without wrappers; use learn")
        with exploring(self):
            return self._play(access, 2**62, np.zeros(rounds, ROUND))

    def _direct_access(self) -> DirectAccess | None:
        access = direct_access(self.env)
        return (
            access if access and isinstance(access.env.world, PulseWorld | PulseFlatWorld) else None
        )

    def _play(self, access: DirectAccess, steps: int, log: Array | None) -> Array:
        env = access.env
        sim, loop, watched = env.world.episodes, self._loop, env.render_mode == "human"
        allowed = min(steps, access.steps_left())
        stride = int(np.clip(_WORK_PER_CALL // len(self.equipment.flat_actions), 64, 100_000))
        infos, room, done = np.zeros(1, INFO), np.zeros(1024, ROUND) if log is None else log, 0
        loop.resume(self)
        while done < allowed and len(room):
            if sim.states["done"][0]:
                loop.restart(self)
            limit = 1 if watched else min(stride, allowed - done)
            taken, rounds, self._gain = self.kernels.play.call(
                self.brain, sim, loop.observation, infos, limit, room, self._gain
            )
            access.spend(taken, room[:rounds])
            if log is not None:
                room["step"][:rounds] += done
                room = room[rounds:]
            if self.brain.mind["cramped"][0]:
                self._make_room()
            if watched:
                env.render()
            done += taken
        loop.leave(sim.states["done"][0])
        if done < steps and len(room):
            access.refuse()
        return room if log is None else log

    def _memories(self) -> dict[str, Any]:
        return {name: part for name, part in self.brain._asdict().items() if hasattr(part, "saved")}

    def arrays(self) -> dict[str, Array]:
        arrays = {name: self.brain.mind[name] for name in self.kept}
        for name, memory in self._memories().items():
            arrays |= {f"{name}.{part}": array for part, array in memory.saved().items()}
        return arrays

    def restore(self, arrays: dict[str, Array]) -> None:
        for name in self.kept:
            self.brain.mind[name] = arrays[name]
        for name, memory in self._memories().items():
            saved = {part: arrays[f"{name}.{part}"] for part in memory.saved()}
            for part, blank in memory.saved().items():
                if (saved[part].dtype, saved[part].shape[1:]) != (blank.dtype, blank.shape[1:]):
                    raise InputError(f"its {name}.{part} does not fit this agent")
            self.brain = self.brain._replace(**{name: memory.restored(**saved)})
