"""Every bot: a state machine, some of whose states may act on a forecast. Each plays either side.

A machine names its moves by number. Each episode deals it new ones for those numbers, drawn from
the one-pulse equilibrium, so there is no fixed sequence to learn by heart.
"""

from collections.abc import Iterable
from typing import Literal, NamedTuple, TypeAlias

Successors: TypeAlias = tuple[tuple[int, float], ...]
"""States' places, with their weights."""

MIX, DEALT, COUNTER, FORECAST = range(4)
"""What a state plays: a draw from the bot's mix; the move that was dealt for its number; what beats
the best reply to that move; or the choice that its forecast rates highest."""


class State(NamedTuple):
    """`next` defaults to the following state, and `if_won` to `next`."""

    plays: int
    number: int = 0
    next: Successors = ()
    if_won: Successors = ()
    """The jammer wins a pulse that it overlaps, and the radar wins any other."""


class Forecast(NamedTuple):
    """An expert for carriers and one for times. Its context is the rival's last `order` moves."""

    order: int = 0
    least_step: float = 0.0
    """How fast it forgets. At 1 only the latest visit to a context counts."""
    with_own_move: bool = False
    """The context also holds its own last move."""
    goal: Literal["win", "meet", "avoid", "outguess"] = "win"
    """To "outguess", it forecasts itself as the rival would, and beats the rival's reply."""


class Bot(NamedTuple):
    """With chance `noise` it plays its mix, which is the equilibrium unless it is `even`."""

    family: str
    summary: str
    states: tuple[State, ...]
    noise: float = 0.0
    forecast: Forecast | None = None
    even: bool = False


def _in_turn(plays: int, numbers: Iterable[int]) -> tuple[State, ...]:
    return tuple(State(plays, number) for number in numbers)


def _chain(size: int, *steps: tuple[int, int, float]) -> tuple[State, ...]:
    """For each (a, b, weight), state `n` may go to state `a × n + b`, modulo the size."""
    return tuple(
        State(DEALT, n, tuple(((a * n + b) % size, weight) for a, b, weight in steps))
        for n in range(size)
    )


def _forecasting(family: str, summary: str, noise: float, forecast: Forecast) -> Bot:
    return Bot(family, summary, (State(FORECAST),), noise, forecast)


_BAIT_AND_STRIKE = tuple(
    state
    for n in range(8)
    for state in (
        State(DEALT, n, ((2 * n, 0.8), (2 * n + 1, 0.2))),
        State(COUNTER, n, ((2 * n + 1, 0.7), ((2 * n + 2) % 16, 0.3))),
    )
)

BOTS = {
    "steady": Bot("steady", "One move in each mode", _in_turn(DEALT, [0]), 0.4),
    "steady-spells": Bot(
        "steady", "Keeps a move for 20 pulses on average", _chain(16, (1, 0, 19), (1, 1, 1)), 0.3
    ),
    "cycle-short": Bot("cyclic", "Three moves in turn", _in_turn(DEALT, range(3)), 0.3),
    "cycle-long": Bot("cyclic", "Eleven moves in turn", _in_turn(DEALT, range(11)), 0.2),
    "cycle-dwell": Bot(
        "cyclic", "Four moves in turn, thrice each", _in_turn(DEALT, sorted([*range(4)] * 3)), 0.3
    ),
    "biased-one": Bot("biased", "Favours one move a little", _in_turn(DEALT, [0]), 0.75),
    "biased-pair": Bot("biased", "Favours two moves", _chain(2, (1, 0, 1), (1, 1, 1)), 0.5),
    "markov-ring": Bot(
        "markov", "A ring of 8 moves, which slips", _chain(8, (1, 1, 0.8), (3, 2, 0.2)), 0.1
    ),
    "markov-dense": Bot(
        "markov",
        "13 states with three successors each",
        _chain(13, (2, 1, 0.6), (5, 3, 0.25), (7, 6, 0.15)),
        0.1,
    ),
    "follow": _forecasting(
        "reactive", "Goes where the rival just was", 0.3, Forecast(0, 1.0, goal="meet")
    ),
    "evade": _forecasting(
        "reactive", "Goes where the rival just was not", 0.3, Forecast(0, 1.0, goal="avoid")
    ),
    "win-stay": Bot(
        "reactive",
        "Keeps its move while it wins",
        tuple(State(DEALT, n, if_won=((n, 1.0),)) for n in range(32)),
        0.2,
    ),
    "count-all": _forecasting("counter", "Beats the rival's commonest move", 0.2, Forecast()),
    "count-recent": _forecasting(
        "counter", "The same, over about 6 pulses", 0.2, Forecast(0, 0.15)
    ),
    "match-one": _forecasting(
        "matcher", "Beats what has followed the rival's last move", 0.1, Forecast(1, 0.1)
    ),
    "match-two": _forecasting("matcher", "The same, for its last two", 0.1, Forecast(2, 0.2)),
    "match-both": _forecasting(
        "matcher", "The same, for both sides' last moves", 0.1, Forecast(1, 0.2, True)
    ),
    "bait-steady": Bot(
        "baiter", "Repeats a move, then beats the reply to it", _BAIT_AND_STRIKE, 0.1
    ),
    "bait-cycle": Bot(
        "baiter",
        "Runs a cycle four times, then beats the replies to it",
        _in_turn(DEALT, [*range(3)] * 4) + _in_turn(COUNTER, [*range(3)] * 3),
        0.1,
    ),
    "bait-outguess": _forecasting(
        "baiter",
        "Beats the reply that its own history invites",
        0.1,
        Forecast(1, 0.25, goal="outguess"),
    ),
}
"""The population, by name."""

UNIFORM = Bot("fixed", "Uniform over its mode's own choices", (State(MIX),), even=True)
EQUILIBRIUM = Bot("fixed", "Solves each one-pulse game", (State(MIX),))


def in_families(*families: str) -> list[str]:
    """The names of the bots in these families."""
    return [name for name, bot in BOTS.items() if bot.family in families]
