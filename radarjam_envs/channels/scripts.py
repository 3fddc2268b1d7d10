"""How a script plays, from its own observation. It steps its machine as a radar does."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from radarjam_envs.adaptive.model.draw_table import DrawTable
from radarjam_envs.adaptive.model.radar import draw_index
from radarjam_envs.adaptive.model.tables import Draw, Outcome
from radarjam_envs.channels.band import Band, Entry, MoveRow, sparse_moves
from radarjam_envs.channels.catalogue import AVOID, CHASE, MACHINE, MAX_STATES, Machine, Script
from radarjam_envs.core.arrays import Array, Int32, Record, Records, UInt64
from radarjam_envs.core.compiling.inlining import rule, unsigned, wide
from radarjam_envs.core.game import Role
from radarjam_envs.core.settings import InputError
from radarjam_envs.core.streams import below, uniform

ANY = -1
"""In place of a state: it has no aim, and takes any of them."""


class ScriptRow(Record):
    """A script. Its states and its moves are runs of `Machines.states` and `repertoire`."""

    cumulative_chance: float
    noise: float
    kind: Int32
    delay: Int32
    start: Int32
    first_state: Int32
    states: Int32
    first_move: Int32
    moves: Int32
    first_table_row: Int32
    """Where its side's moves begin in `Machines.moves`."""


class StateRow(Record):
    """A state of a machine."""

    next: Draw
    move: int


class Player(Record):
    """One seat's script in one episode."""

    stream: UInt64
    script: Int32
    state: Int32
    steps: int


class Machines(NamedTuple):
    """The tables, and from `players` on what each seat remembers, by episode and then by seat."""

    scripts: Records[ScriptRow]
    states: Records[StateRow]
    outcomes: Records[Outcome]
    repertoire: Array
    moves: Records[MoveRow]
    entries: Records[Entry]
    players: Records[Records[Player]]
    aims: Array
    """A ring of the states that a chaser has resolved to play."""
    best_states: Array
    """Room for the states among which a script that watches is choosing."""


class Seated(NamedTuple):
    """A script on one side of a game, with its cumulative chance in its seat's population."""

    script: Script
    role: Role
    chance: float
    moves: list[int]
    machine: Machine

    @classmethod
    def of(cls, script: Script, band: Band, role: Role, chance: float = 1.0) -> "Seated":
        """Raise if the script's settings do not fit that side."""
        moves = script.repertoire(band, role)
        return cls(script, role, chance, moves, script.machine(moves))


def new_machines(band: Band, scripts: Sequence[Seated], size: int, seats: int) -> Machines:
    """The tables for these scripts, and room for so many episodes with so many seats."""
    if sum(len(each.machine.moves) for each in scripts) > MAX_STATES:
        raise InputError(f"the scripts' states are past the limit of {MAX_STATES:,} in all")
    draws = DrawTable()
    rows = []
    states = list[tuple[object, int]]()
    repertoire = list[int]()
    for script, role, chance, moves, machine in scripts:
        first = len(states)
        start = ANY if machine.start is None else first + machine.start
        kind = script.kind, getattr(script, "delay", 1), start
        runs = first, len(machine.moves), len(repertoire), len(moves), role * len(band.moves[0])
        rows.append((chance, script.noise, *kind, *runs))
        for move, successors in zip(machine.moves, machine.successors, strict=True):
            states.append((draws.among_indices((first + to, w) for to, w in successors), move))
        repertoire += moves
    table = np.array(rows, ScriptRow.dtype)
    return Machines(
        table,  # type: ignore[arg-type]
        np.array(states, StateRow.dtype),  # type: ignore[arg-type]
        draws.array(),
        np.array(repertoire),
        *sparse_moves(np.vstack(band.moves)),
        Player.zeros((size, seats)),  # type: ignore[arg-type]
        np.zeros((size, seats, table["delay"].max()), np.int32),
        np.zeros(table["states"].max(), np.int32),
    )


@rule
def restart(machines: Machines, i: int, seat: int, first_script: int) -> None:
    """Draw a seat's script from its population, which begins at `first_script`, and start it."""
    player = machines.players[i][seat]
    number = first_script
    lot = uniform(player)
    while machines.scripts[number].cumulative_chance <= lot:
        number += 1
    script = machines.scripts[number]
    player.script = number
    player.steps = 0
    anywhere = script.first_state + below(player, script.states)
    player.state = anywhere if script.start == ANY else script.start
    machines.aims[i, seat] = ANY


@rule
def watches(machines: Machines, i: int, seat: int) -> bool:
    """Whether a seat's script reads what it senses."""
    return machines.scripts[unsigned(machines.players[i][seat].script)].kind != MACHINE


@rule
def _appeal(machines: Machines, script: ScriptRow, state: int, busy: Array) -> float:
    """To a chaser, the power that a state's move puts on busy channels. Else, minus their count."""
    move = machines.moves[unsigned(script.first_table_row + machines.states[unsigned(state)].move)]
    total = 0.0
    for place in range(unsigned(move.first), unsigned(move.last)):
        entry = machines.entries[place]
        total += busy[unsigned(entry.channel)] * (entry.power if script.kind == CHASE else -1.0)
    return total


@rule
def _draw_best(machines: Machines, script: ScriptRow, player: Player, busy: Array) -> int:
    """Any of the states with the highest appeal."""
    best = -np.inf
    count = 0
    for state in range(script.first_state, script.first_state + script.states):
        appeal = _appeal(machines, script, state, busy)
        count *= appeal <= best  # In this form it has no branch to mispredict.
        best = max(best, appeal)
        machines.best_states[unsigned(count)] = state
        count += appeal == best
    return wide(machines.best_states[unsigned(below(player, count))])


@rule
def learn(machines: Machines, i: int, seat: int, busy: Array) -> None:
    """After a step, let a script that `watches` settle its next state by the channels' readings."""
    player = machines.players[i][seat]
    script = machines.scripts[unsigned(player.script)]
    if script.kind == CHASE:
        aims = machines.aims[i, seat]
        newest = (player.steps - 1) % script.delay
        aims[newest] = _draw_best(machines, script, player, busy)
        aim = aims[newest + 1 if newest + 1 < script.delay else 0]
        player.state = script.first_state + below(player, script.states) if aim == ANY else aim
    elif script.kind == AVOID and _appeal(machines, script, player.state, busy) < 0.0:
        player.state = _draw_best(machines, script, player, busy)


@rule
def choose(machines: Any, i: int, seat: int) -> int:
    """Step its machine, and play that state's move, or with the chance `noise` any of its moves."""
    player = machines.players[i][seat]
    script = machines.scripts[unsigned(player.script)]
    if player.steps:
        player.state = draw_index(machines, player, machines.states[unsigned(player.state)].next)
    player.steps += 1
    if script.noise > 0.0 and uniform(player) < script.noise:
        return wide(machines.repertoire[script.first_move + below(player, script.moves)])
    return wide(machines.states[unsigned(player.state)].move)


def next_move_chances(machines: Machines, i: int, seat: int, count: int) -> Array:
    """The distribution that `choose` would draw from, over a side's `count` moves."""
    player = machines.players[i][seat]
    script = machines.scripts[player.script]
    following = machines.states[player.state].next
    states = np.array([following.first if player.steps else player.state])
    chances = np.ones(1)
    if player.steps and following.count:
        outcomes = machines.outcomes[following.first : following.first + following.count]
        states = outcomes["value"].astype(np.int64)
        chances = outcomes["chance"]
    planned = np.bincount(machines.states["move"][states], chances, count)
    repertoire = machines.repertoire[script.first_move : script.first_move + script.moves]
    at_random = np.bincount(repertoire, minlength=count) / script.moves
    return np.asarray((1 - script.noise) * planned + script.noise * at_random)
