"""The agents in one seat of a game's episodes, which run in Python."""

from copy import deepcopy
from typing import Any, ClassVar
from weakref import WeakValueDictionary

import gymnasium as gym
import numpy as np

from radarjam_envs.core.actions import ActionForm
from radarjam_envs.core.agent_protocol import Agent, acts_in_batches, optional
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.game import EVERYONE
from radarjam_envs.core.population import Population, WeightedDraw
from radarjam_envs.core.settings import InputError, UnsupportedEnv
from radarjam_envs.core.stepping import AgentArrays, Seats
from radarjam_envs.core.streams import agent_seed
from radarjam_envs.core.unpickling import WritableAfterUnpickle
from radarjam_envs.core.world import World


class Seat(gym.Env[Array, Any]):
    """The env that an agent inside a game is built for. It describes a seat, and has no step."""

    def __init__(
        self, world: World, player: int, form: ActionForm, flat: bool, episode: int
    ) -> None:
        self.world = world
        self.game = world.game
        self.player = player
        self.episode = episode
        self.observation_space = world.side(player).observation_space
        self.action_space = form.space
        self._form = form
        shown = self.game.public(self.game.side_names[player], flat)
        self.public = tuple(shown)
        vars(self).update(shown)

    def __getattr__(self, name: str) -> Any:
        if name != "game" and name in self.game.per_episode:
            return getattr(self.game, name)[self.episode]
        raise AttributeError(f"an opponent's env has no {name}")

    def action_masks(self) -> Array:
        """The actions that now differ in its episode."""
        if self.world.size > 1:
            raise InputError("an opponent has no action_masks in a vector env")
        return np.asarray(self.world.masks(self.player, self._form)[0])

    def state(self) -> Array:
        """Its episode's hidden state."""
        return np.asarray(self.world.state()[self.episode])

    def reset(self, **keywords: Any) -> Any:
        raise RuntimeError("an opponent's env only describes its seat, and cannot be stepped")

    def step(self, action: object) -> Any:
        return self.reset()


class _Occupant:
    """An agent in one episode's seat. No other episode has it, if it remembers anything.

    A factory may return one object again and again. Whoever had it then goes on with a copy.
    """

    _by_agent: ClassVar[WeakValueDictionary[int, "_Occupant"]] = WeakValueDictionary()

    def __init__(self, agent: Any, seed: int) -> None:
        self.agent = agent
        self._seed = seed
        remembers = hasattr(agent, "observe") or hasattr(agent, "reset")
        if remembers and not acts_in_batches(agent):
            if (earlier := self._by_agent.get(id(agent))) is not None:
                earlier._go_on_with_a_copy()
            self._by_agent[id(agent)] = self

    def _go_on_with_a_copy(self) -> None:
        env = getattr(self.agent, "env", None)
        try:
            self.agent = deepcopy(self.agent, {id(env): env})
        except Exception as error:  # Whatever the agent holds raises what it likes.
            raise InputError(
                f"a factory gave one {type(self.agent).__name__} to two envs, and it can't be "
                f"copied ({error}): let the factory build a new agent each time"
            ) from error
        optional(self.agent, "reseed")(agent_seed(self._seed, 1))


class SeatedAgents(WritableAfterUnpickle):
    """One instance of each member plays all episodes, if all act in batches. Else each has its own.

    Seeding an episode builds its agents anew, so behaviour depends on the seed and actions alone.
    """

    def __init__(self, world: World, player: int, population: Population) -> None:
        self.world = world
        self.game = game = world.game
        self.player = player
        self.population = population
        has_flat = game.flat_actions(game.side_names[player]) is not None
        order = [world.flat, not world.flat] if has_flat else [False]
        self.forms = {flat: world.action_form(player, flat, in_view=True) for flat in order}
        """The seat's ways to write an action, by whether they are flat, in order of choice."""
        self._takes_numbers = has_flat and self.forms[False].choices is not None
        self.draw = WeightedDraw(population, game.size)
        self.starts = np.ones(game.size, np.bool_)
        """The episodes in which a batched agent has not yet moved."""
        self._width = world.side(player).observation_space.shape[0]
        self._batched: bool | None = None
        self._seeds = np.zeros(game.size, np.uint64)
        self._built: dict[int, dict[int, _Occupant]] = {}
        self._playing: dict[int, _Occupant] = {}
        self._untold: set[int] = set()
        """The episodes whose agent has moved, and has yet to observe what came of it."""

    def seed(self, indices: Array, seeds: Array) -> None:
        """Start these episodes' draws from the population, and forget their agents."""
        self.draw.seed(indices, seeds)
        if self._batched and len(indices) < self.game.size:
            return
        self._seeds[indices] = seeds
        for i in self._built.keys() & indices.tolist():
            self._playing.pop(i, None)
            del self._built[i]
        if self._batched is not False:
            members = range(len(self.population.members))
            agents = (self.agent(0, member) for member in members)
            self._batched = self.game.size > 1 and all(map(acts_in_batches, agents))

    def agent(self, i: int, member: int) -> Any:
        """Episode `i`'s instance of a member, which is built when it is first needed."""
        built = self._built.setdefault(i, {})
        if member not in built:
            seed = self._seeds.item(i)
            built[member] = _Occupant(self._build(i, member, seed), seed)
        return built[member].agent

    def _build(self, i: int, member: int, seed: int) -> Agent:
        """The agent, for the first form of action that it accepts."""
        refusals = []
        for flat, form in self.forms.items():
            seat = Seat(self.world, self.player, form, flat, i)
            try:
                agent = self.population.build(member, seat, seed)
            except UnsupportedEnv as refusal:
                refusals.append(refusal)
            else:
                self._takes_numbers |= flat
                return agent
        raise refusals[0]

    def restart(self, indices: Array) -> None:
        """Draw these episodes' agents, and tell them that an episode starts."""
        self.draw.draw(indices)
        self.starts[indices] = True
        for i in () if self._batched else indices.tolist():
            member = self.draw.drawn.item(i)
            optional(self.agent(i, member), "reset")()
            self._playing[i] = self._built[i][member]
            self._untold.discard(i)

    def _form(self, is_number: bool) -> ActionForm:
        """A single number is a flat action, unless all its agents were built for a `Box`."""
        return self.forms[is_number and self._takes_numbers]

    def named(self, i: int, error: Exception) -> InputError:
        """An error in the action of episode `i`'s agent, with that agent's name."""
        return InputError(f"{self.population.title(self.draw.drawn.item(i))}: {error}")

    def act(self, seats: Seats, arrays: AgentArrays, number: int, rows: Array) -> None:
        """Write the actions of the episodes in `rows` in which this seat moves."""
        if self._batched:
            movers = arrays.turns["mover"][rows]
            moving = rows[(movers == self.player) | (movers == EVERYONE)]
            seen = arrays.observations[number, :, : self._width]
            self._act_in_batches(seen, moving, seats.actions[self.player])
            return
        for i in rows.tolist():
            if arrays.turns.item(i)[0] in (self.player, EVERYONE):
                agent = self._playing[i].agent
                action = agent.act(arrays.observations[number, i, : self._width].copy())
                is_number = getattr(action, "ndim", not isinstance(action, int)) == 0
                try:
                    seats.actions[self.player, i] = self._form(is_number).one(action)
                except InputError as error:
                    raise self.named(i, error) from None
                if hasattr(agent, "observe"):
                    self._untold.add(i)

    def _act_in_batches(self, seen: Array, rows: Array, actions: Array) -> None:
        members = len(self.population.members)
        for member in range(members):
            own = rows if members == 1 else rows[self.draw.drawn[rows] == member]
            if len(own):
                chosen: Any = slice(None) if len(own) == self.game.size else own
                replies = self.agent(0, member).act_batch(
                    seen[chosen].copy(), self.starts[chosen].copy(), own.copy()
                )
                form = self._form(getattr(replies, "ndim", None) == 1)
                try:
                    actions[chosen] = form.many(replies, len(own), own).reshape(len(own), -1)
                except InputError as error:
                    raise self.named(own[0], error) from None
                self.starts[chosen] = False

    def tell(self, seats: Seats, arrays: AgentArrays, number: int) -> None:
        """Let each agent that has moved observe: when a cycle ends, or before it moves again."""
        for i in sorted(self._untold):
            mover, cycle_over, done = arrays.turns.item(i)
            if cycle_over or done or mover in (self.player, EVERYONE):
                self._untold.remove(i)
                reward = seats.unpaid.item(i, self.player)
                seats.unpaid[i, self.player] = 0.0
                seen = arrays.observations[number, i, : self._width].copy()
                terminated = done and self.game.terminates
                self._playing[i].agent.observe(seen, reward, terminated, done and not terminated)
