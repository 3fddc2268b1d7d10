"""The channel game's scripts and their settings. Each plays either side.

Most are state machines, whose states each play one move. Two react to what they sense.
"""

from typing import Annotated, ClassVar, NamedTuple, Self, TypeAlias

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from radarjam_envs.channels.band import Band
from radarjam_envs.channels.settings import MAX_MOVES, Amount, listed
from radarjam_envs.core.game import Role
from radarjam_envs.core.settings import Count, Index, InputError, Settings, Share

MACHINE, CHASE, AVOID = range(3)
MAX_STATES = 65_536

Successors: TypeAlias = list[tuple[int, float]]
"""States' numbers, with their weights."""


class Machine(NamedTuple):
    """For each state, its move and its successors. Without `start`, any state may come first."""

    moves: list[int]
    successors: list[Successors]
    start: int | None = None


class Script(Settings):
    """What every script takes."""

    kind: ClassVar[int] = MACHINE
    moves: Annotated[tuple[Index, ...], Field(min_length=1, max_length=MAX_MOVES)] | None = None
    """The numbers of the moves that it plays. By default, the narrowest at the highest power."""
    noise: Share = 0.0
    """The chance in each step that it plays any of those at random instead."""

    def repertoire(self, band: Band, role: Role) -> list[int]:
        """The moves that it plays."""
        team = band.team(role)
        count = len(band.moves[role])
        if self.moves and max(self.moves) >= count:
            raise InputError(f"moves: this side's moves run from 0 to {count - 1}")
        if self.moves or team.moves:
            return list(self.moves or range(count))
        usual = (min(team.widths), max(team.powers))
        runs = team.runs(band.settings.channels)
        return [number for number, run in enumerate(runs) if (run[0], run[2]) == usual]

    def machine(self, moves: list[int]) -> Machine:
        """Its states, given its repertoire. One that reacts has a state for each move."""
        return Machine(moves, [[(state, 1.0)] for state in range(len(moves))])


class Stay(Script):
    """Steady: keeps one of its moves for the whole episode."""


class Random(Script):
    """Any move, silence included, with equal chance."""

    noise: Share = 1.0

    def repertoire(self, band: Band, role: Role) -> list[int]:
        return super().repertoire(band, role) if self.moves else list(range(len(band.moves[role])))


class Sweep(Script):
    """Goes through its moves in turn."""

    stride: Annotated[Index, Field(le=MAX_MOVES)] | Annotated[int, Field(ge=-MAX_MOVES, lt=0)] = 1
    """How many moves it goes on each time. A negative one sweeps downwards."""
    dwell: Annotated[Count, Field(le=MAX_STATES)] = 1
    """The steps for which it keeps a move."""
    start: Index | None = None
    """Its first place among its moves. By default, each episode starts anywhere."""

    def machine(self, moves: list[int]) -> Machine:
        count = len(moves) * self.dwell
        if count > MAX_STATES:
            raise InputError(f"dwell: it gives {count:,} states, past the limit of {MAX_STATES:,}")
        if (self.start or 0) >= len(moves):
            raise InputError(f"start: its places run from 0 to {len(moves) - 1}")
        jump = 1 + (self.stride - 1) * self.dwell
        return Machine(
            [moves[state // self.dwell] for state in range(count)],
            [[((n + (1 if (n + 1) % self.dwell else jump)) % count, 1.0)] for n in range(count)],
            None if self.start is None else self.start * self.dwell,
        )


class Markov(Script):
    """Hops among its moves by a table of chances."""

    table: (
        Annotated[tuple[tuple[Amount, ...], ...], Field(max_length=1024), BeforeValidator(listed)]
        | None
    ) = None
    """`[move, next move]`, as weights. By default it stays, or goes up or down one."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        for number, row in enumerate(self.table or ()):
            if len(row) != len(self.table or ()):
                raise ValueError(f"table[{number}]: the table must be square")
            if not any(row):
                raise ValueError(f"table[{number}]: a row needs a weight above 0")
        return self

    def machine(self, moves: list[int]) -> Machine:
        count = len(moves)
        if self.table is None:
            walk = [[((n + hop) % count, 1.0) for hop in (-1, 0, 1)] for n in range(count)]
            return Machine(moves, walk)
        if len(self.table) != count:
            raise InputError(f"table: it has {len(self.table)} rows, for {count} moves")
        return Machine(moves, [list(enumerate(row)) for row in self.table])


class Ring(Script):
    """A seeded ring of hidden states, which sometimes slips."""

    states: Annotated[Count, Field(le=MAX_STATES)] = 16
    slip: Share = 0.1
    """The chance that a state goes to its one other successor."""
    seed: Annotated[int, Field(ge=0, strict=True)] = 0
    """Decides each state's move and other successor."""

    def machine(self, moves: list[int]) -> Machine:
        random = np.random.default_rng(self.seed)
        count = self.states
        # Each move is used about as often as any other, so that none is simply the best guess.
        played = random.permutation(np.resize(random.permutation(moves), count))
        jumps = random.integers(2, max(count + 1, 3), count).tolist()
        successors = [
            [((n + 1) % count, 1 - self.slip), ((n + jump) % count, self.slip)]
            for n, jump in enumerate(jumps)
        ]
        return Machine(played.tolist(), successors)


class Chase(Script):
    """Follows: goes where it sensed the most activity, after a delay."""

    kind = CHASE
    delay: Annotated[Count, Field(le=1000)] = 1
    """With 1 it answers the step just played. Where it sensed nothing, it plays at random."""


class SenseAndAvoid(Script):
    """Keeps its move until that is busy, and then takes one that is least so."""

    kind = AVOID


SCRIPTS: dict[str, type[Script]] = {
    "stay": Stay,
    "random": Random,
    "sweep": Sweep,
    "markov": Markov,
    "ring": Ring,
    "chase": Chase,
    "sense-and-avoid": SenseAndAvoid,
}
