"""The kernels that step any game: the order of turns, and who acts, is paid and observes."""

from functools import cache
from typing import Any, NamedTuple, TypeAlias

from radarjam_envs.core.arrays import Array, Record, Records
from radarjam_envs.core.compiling.inlining import rule, unsigned
from radarjam_envs.core.compiling.kernels import Kernel
from radarjam_envs.core.compiling.packed import Packed, unpacked
from radarjam_envs.core.game import EVERYONE, AnySim, GameRules, ScriptRules, all_at_once
from radarjam_envs.core.settings import InputError

ILLEGAL = -1
"""What a kernel returns in place of a count, when it refuses an action and changes nothing."""

LOOK, OPENING, STEP = range(3)
"""What `play_agents` does: only look; play a turn before the open seats' first; or play a step."""

ENDED_TOO_SOON = "the game ended before your seat's first move"

BLOCK = 64
"""A batch is stepped in blocks of so many episodes, which stay in the first-level cache."""

Players: TypeAlias = tuple[int, ...] | range | Array
"""Players' numbers. Loops over a tuple are unrolled, but each length is compiled anew."""

Given: TypeAlias = tuple[Array | tuple[int], ...] | Array
"""The caller's actions, with an entry for each open seat. Its episodes' lie end to end."""

Outputs: TypeAlias = tuple[Array, Array, Array, Array]
"""The observations, rewards, endings and infos that a step fills in, each with a row an episode."""


class Seats(NamedTuple):
    """Who sits where, and what passes between the seats and the rules."""

    open: Players
    """The seats whose actions the caller gives."""
    scripted: Players
    """The seats that compiled scripts play."""
    paid: Players
    """All seats but the scripted ones."""
    scripts: Any
    """The arrays that the scripts' rules take."""
    actions: Array
    """`[player, episode, place]`."""
    lowest: float
    limits: Array
    """`[player, place]`, repeated for a block of episodes, so that the check is vectorised.

    An action is legal from `lowest` up to just under its limit.
    """
    unpaid: Array
    """`[episode, player]`: the rewards that have not been handed out yet."""
    turn_rewards: Array
    """`[player]`: what `play` pays for one turn. It is all zeros between turns."""
    step_rewards: Array
    """`[open seat]`: what the latest `step_one` handed out."""


class Turn(Record):
    """Where an episode stands."""

    mover: int
    cycle_over: bool
    """The latest turn was everyone's, or the last player's."""
    done: bool


class AgentArrays(NamedTuple):
    """What the kernels tell the agents that play in Python."""

    players: Array
    observations: Array
    """`[seat among players, episode]`."""
    turns: Records[Turn]
    rows: Array
    """A list that begins with the numbers of the episodes in which a step is under way."""


@rule
def _among(players: Players, player: int) -> bool:
    found = False
    for each in players:
        found |= each == player
    return found


@rule
def _legal(seats: Seats, player: int, values: Array | tuple[int]) -> bool:
    """Whether a player's actions are legal. They lie end to end, an episode's after another's."""
    legal = True
    limits = seats.limits[player]
    for start in range(0, len(values), len(limits)):
        for place in range(unsigned(min(len(limits), len(values) - start))):
            value = values[unsigned(start) + place]
            legal &= (value >= seats.lowest) & (value < limits[place])
    return legal


@rule
def _all_legal(seats: Seats, given: Given) -> bool:
    legal = True
    for number, player in enumerate(seats.open):
        legal &= _legal(seats, player, given[number])
    return legal


@rule
def _take(seats: Seats, given: Given) -> None:
    """Copy the open seats' actions into their places."""
    for number, player in enumerate(seats.open):
        own = seats.actions[player].reshape(-1)
        values = given[number]
        for place in range(unsigned(len(values))):
            own[place] = values[place]


@rule
def _hand_out(players: Players, by_player: Array, by_open_seat: Array) -> None:
    for number, player in enumerate(players):
        by_open_seat[unsigned(number)] = by_player[unsigned(player)]
        by_player[unsigned(player)] = 0.0


class GameKernels(NamedTuple):
    """The ways into a game's rules. Each is compiled only if it is used.

    Those that step take `Packed((sim, seats, one row of infos))`.
    """

    restart: Kernel
    observe: Kernel
    state: Kernel
    step_one: Kernel
    step_batch: Kernel
    open_step: Kernel
    play_agents: Kernel


@cache
def compile_game(rules: GameRules, scripts: ScriptRules, clears: bool) -> GameKernels:
    """The kernels of a game with these scripts in some of its seats.

    With `clears`, observations start as zeros, so a rule need not write every element.
    """
    restart, play, write_observation, mover, write_state, info_values, prepare = rules
    choose, restart_script, learn = scripts
    takes_turns = mover is not all_at_once
    has_scripts = scripts != ScriptRules()

    @rule
    def clear_and_observe(sim: AnySim, i: int, player: int, observation: Array) -> None:
        observation[:] = 0.0
        write_observation(sim, i, player, observation)

    observe = clear_and_observe if clears else write_observation

    # Kernels call `prepare` and `play` themselves. Numba optimises a rule with all that it calls,
    # so one more rule around them would add half a second to every first compilation.
    @rule
    def let_scripts_choose(sim: AnySim, seats: Seats, i: int) -> None:
        if has_scripts:
            for player in seats.scripted:
                if not takes_turns or mover(sim, i) in (player, EVERYONE):
                    choose(seats.scripts, sim, i, player, seats.actions[unsigned(player), i])

    @rule
    def let_scripts_learn(sim: AnySim, seats: Seats, i: int) -> None:
        if has_scripts:
            for player in seats.scripted:
                learn(seats.scripts, sim, i, player)

    @rule
    def after_turn(sim: AnySim, seats: Seats, i: int, ended: bool) -> None:
        sim.states[i].done = ended
        for player in seats.paid:
            seats.unpaid[i, unsigned(player)] += seats.turn_rewards[unsigned(player)]
            seats.turn_rewards[unsigned(player)] = 0.0
        let_scripts_learn(sim, seats, i)

    @rule
    def play_scripts_turns(sim: AnySim, seats: Seats, i: int, info: Record) -> None:
        if takes_turns:  # noqa: SIM102 (Numba prunes only a plain test of a constant)
            if has_scripts:
                while not sim.states[i].done and _among(seats.scripted, mover(sim, i)):
                    let_scripts_choose(sim, seats, i)
                    prepare(sim, i)
                    done = play(sim, i, seats.actions[:, i], seats.turn_rewards, info)
                    after_turn(sim, seats, i, done)

    @rule
    def show(sim: AnySim, i: int, players: Players, row: Array) -> None:
        """Write these players' observations end to end, each in an equal part of `row`."""
        width = len(row) // len(players)
        for number, player in enumerate(players):
            observe(sim, i, player, row[number * width : (number + 1) * width])

    def restart_some(
        sim: AnySim, seats: Seats, indices: Array, observations: Array, infos: Array
    ) -> int:
        """Begin these episodes anew, and return episode 0's mover."""
        for i in indices:
            sim.states[i].done = False
            restart(sim, i, infos[i])
            for player in seats.paid:
                seats.unpaid[i, player] = 0.0
                seats.turn_rewards[player] = 0.0
            if has_scripts:
                for player in seats.scripted:
                    restart_script(seats.scripts, sim, i, player)
            play_scripts_turns(sim, seats, i, infos[i])
            if sim.states[i].done:
                raise InputError(ENDED_TOO_SOON)
            show(sim, i, seats.open, observations[i])
        return mover(sim, 0)

    def observe_all(sim: AnySim, players: Array, observations: Array) -> None:
        for i in range(len(observations)):
            show(sim, i, players, observations[i])

    def state(sim: AnySim, rows: Array) -> None:
        for i in range(len(rows)):
            write_state(sim, i, rows[i])

    def step_one(
        packed: Packed, given: Given, observations: Array
    ) -> tuple[float, bool, int, object] | None:
        """Return the first seat's reward, the ending, the mover and `info_values`, or refuse."""
        sim, seats, infos = unpacked(packed)
        if sim.states[0].done or not _all_legal(seats, given):
            return None
        for number, player in enumerate(seats.open):  # `_take`, without the cost of reshaping.
            for place, value in enumerate(given[number]):
                seats.actions[player, 0, place] = value
        let_scripts_choose(sim, seats, 0)
        prepare(sim, 0)
        done = play(sim, 0, seats.actions[:, 0], seats.turn_rewards, infos[0])
        after_turn(sim, seats, 0, done)
        play_scripts_turns(sim, seats, 0, infos[0])
        _hand_out(seats.open, seats.unpaid[0], seats.step_rewards)
        show(sim, 0, seats.open, observations)
        return seats.step_rewards[0], sim.states[0].done, mover(sim, 0), info_values(infos[0])

    def step_batch(packed: Packed, given: Array, outputs: Outputs) -> int:
        """Step every unfinished episode, and return how many ended."""
        sim, seats, _ = unpacked(packed)
        observations, rewards, ended, infos = outputs
        size = len(ended)
        by_seat = given.reshape(len(seats.open), -1)
        if not _all_legal(seats, by_seat):
            return ILLEGAL
        players: Players
        if has_scripts:
            _take(seats, by_seat)
            actions = seats.actions
            players = seats.open
        else:  # Every seat is open, so nothing needs copying, and the compiler knows who is who.
            actions = given.reshape(seats.actions.shape)
            players = range(len(seats.open))
        paid = rewards.reshape(size, len(players))
        seen = observations.reshape(size, len(players), -1)
        endings = 0
        # In short passes the processor works on several episodes at once.
        for start in range(0, size, BLOCK):
            block = range(unsigned(start), unsigned(min(start + BLOCK, size)))
            for i in block:
                if not sim.states[i].done:
                    let_scripts_choose(sim, seats, i)
                    prepare(sim, i)
            for i in block:
                state = sim.states[i]
                if state.done:
                    continue
                done = play(sim, i, actions[:, i], seats.turn_rewards, infos[i])
                if takes_turns:
                    after_turn(sim, seats, i, done)
                    play_scripts_turns(sim, seats, i, infos[i])
                    _hand_out(players, seats.unpaid[i], paid[i])
                else:  # A step is one turn, so no reward has to wait.
                    _hand_out(players, seats.turn_rewards, paid[i])
                    state.done = done
                if state.done:
                    ended[i] = True
                    endings += 1
            for i in block:
                if not takes_turns and (ended[i] or not sim.states[i].done):
                    let_scripts_learn(sim, seats, i)
            for i in block:
                for number, player in enumerate(players):
                    observe(sim, i, player, seen[i, unsigned(number)])
        return endings

    def open_step(packed: Packed, given: Given, rows: Array) -> int:
        """Take the caller's actions, list the unfinished episodes, and return how many they are."""
        sim, seats, _ = unpacked(packed)
        if not _all_legal(seats, given):
            return ILLEGAL
        _take(seats, given)
        count = 0
        for i in range(len(rows)):
            rows[count] = i
            count += not sim.states[i].done
        return count

    def play_agents(
        packed: Packed, agents: AgentArrays, count: int, phase: int, outputs: Outputs
    ) -> tuple[int, object]:
        """Play a turn of the listed episodes, and keep on the list those that await an agent.

        Return how many those are, and the first episode's `info_values`.
        """
        sim, seats, _ = unpacked(packed)
        observations, rewards, ended, infos = outputs
        for player in agents.players:
            if not _legal(seats, player, seats.actions[player].reshape(-1)):
                return ILLEGAL, info_values(infos[0])
        paid = rewards.reshape(len(ended), len(seats.open))
        kept = 0
        for i in agents.rows[:count]:
            turn = agents.turns[i]
            turn.cycle_over = phase != LOOK and turn.mover in (EVERYONE, len(seats.actions) - 1)
            if phase != LOOK:
                let_scripts_choose(sim, seats, i)
                prepare(sim, i)
                done = play(sim, i, seats.actions[:, i], seats.turn_rewards, infos[i])
                after_turn(sim, seats, i, done)
                play_scripts_turns(sim, seats, i, infos[i])
            turn.mover = mover(sim, i)
            turn.done = sim.states[i].done
            for number, player in enumerate(agents.players):
                observe(sim, i, player, agents.observations[number, i])
            if not turn.done and _among(agents.players, turn.mover):
                agents.rows[kept] = i
                kept += 1
            else:
                show(sim, i, seats.open, observations[i])
                ended[i] = turn.done
                if phase == STEP:
                    _hand_out(seats.open, seats.unpaid[i], paid[i])
        return kept, info_values(infos[0])

    return GameKernels(
        restart=Kernel(restart_some),
        observe=Kernel(observe_all),
        state=Kernel(state),
        step_one=Kernel(step_one),
        step_batch=Kernel(step_batch),
        open_step=Kernel(open_step),
        play_agents=Kernel(play_agents),
    )
