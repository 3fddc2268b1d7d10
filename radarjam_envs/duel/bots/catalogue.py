"""Every bot: a state machine, some of whose states may act on a forecast. Each plays either side.

A machine names its moves by number. Each episode deals it new ones for those numbers, drawn from
the one-pulse equilibrium, so there is no fixed sequence to learn by heart.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Annotated, Literal, NamedTuple, TypeAlias

from pydantic import Field

from radarjam_envs.core.settings import Count, Index, InputError, Settings, Share

Successors: TypeAlias = tuple[tuple[int, float], ...]
"""States' places, with their weights."""

MIX, DEALT, COUNTER, FORECAST = range(4)
"""What a state plays: a draw from the bot's mix; the move that was dealt for its number; what beats
the best reply to that move; or the choice that its forecast rates highest."""


class BotState(NamedTuple):
    """A state of a bot's machine. `next` defaults to the following one, and `if_won` to `next`."""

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
    """An opponent. With chance `noise` it plays its mix: the equilibrium, unless it is `even`."""

    family: str
    summary: str
    states: tuple[BotState, ...]
    noise: float = 0.0
    forecast: Forecast | None = None
    even: bool = False
    machine: "partial[tuple[BotState, ...]] | None" = None
    """What made `states`, if settings can change them. Its keywords are those settings."""


class BotSettings(Settings):
    """Changes to a bot. Each has `noise`, and those of the others that suit its kind."""

    noise: Share | None = None
    length: Annotated[Count, Field(le=64)] | None = None
    """The moves in a cycle or a ring."""
    dwell: Annotated[Count, Field(le=1000)] | None = None
    """For how many pulses it keeps a move: exactly in a cycle, and on average in a spell."""
    slip: Share | None = None
    order: Annotated[Index, Field(le=3)] | None = None
    least_step: Share | None = None
    """See `Forecast`, for this and `order`."""

    def applied_to(self, bot: Bot) -> Bot:
        """The bot with these settings."""
        given = self.model_dump(exclude_none=True)
        own = ["noise", *(bot.machine.keywords if bot.machine else ())]
        own += ["order", "least_step"] if bot.forecast else []
        for key in given.keys() - own:
            raise InputError(f"{key}: this bot takes only {', '.join(own)}")
        bot = bot._replace(noise=given.pop("noise", bot.noise))
        if bot.forecast:
            return bot._replace(forecast=bot.forecast._replace(**given))
        return bot._replace(states=bot.machine(**given)) if bot.machine else bot


def _in_turn(plays: int, numbers: Iterable[int]) -> tuple[BotState, ...]:
    return tuple(BotState(plays, number) for number in numbers)


def _chain(size: int, *steps: tuple[int, int, float]) -> tuple[BotState, ...]:
    """For each (a, b, weight), state `n` may go to state `a × n + b`, modulo the size."""
    return tuple(
        BotState(DEALT, n, tuple(((a * n + b) % size, weight) for a, b, weight in steps))
        for n in range(size)
    )


def _cycle(length: int, dwell: int) -> tuple[BotState, ...]:
    return _in_turn(DEALT, sorted([*range(length)] * dwell))


def _spells(dwell: int) -> tuple[BotState, ...]:
    return _chain(16, (1, 0, dwell - 1), (1, 1, 1))


def _ring(length: int, slip: float) -> tuple[BotState, ...]:
    return _chain(length, (1, 1, 1 - slip), (3, 2, slip))


def _adjustable(
    family: str,
    summary: str,
    noise: float,
    make: Callable[..., tuple[BotState, ...]],
    **sizes: float,
) -> Bot:
    return Bot(family, summary, make(**sizes), noise, machine=partial(make, **sizes))


def _forecasting(family: str, summary: str, noise: float, forecast: Forecast) -> Bot:
    return Bot(family, summary, (BotState(FORECAST),), noise, forecast)


_BAIT_AND_STRIKE = tuple(
    state
    for n in range(8)
    for state in (
        BotState(DEALT, n, ((2 * n, 0.8), (2 * n + 1, 0.2))),
        BotState(COUNTER, n, ((2 * n + 1, 0.7), ((2 * n + 2) % 16, 0.3))),
    )
)

BOTS = {
    "steady": Bot("steady", "One move in each mode", _in_turn(DEALT, [0]), 0.4),
    "steady-spells": _adjustable(
        "steady", "Keeps a move for 20 pulses on average", 0.3, _spells, dwell=20
    ),
    "cycle-short": _adjustable("cyclic", "Three moves in turn", 0.3, _cycle, length=3, dwell=1),
    "cycle-long": _adjustable("cyclic", "Eleven moves in turn", 0.2, _cycle, length=11, dwell=1),
    "cycle-dwell": _adjustable(
        "cyclic", "Four moves in turn, thrice each", 0.3, _cycle, length=4, dwell=3
    ),
    "biased-one": Bot("biased", "Favours one move a little", _in_turn(DEALT, [0]), 0.75),
    "biased-pair": Bot("biased", "Favours two moves", _chain(2, (1, 0, 1), (1, 1, 1)), 0.5),
    "markov-ring": _adjustable(
        "markov", "A ring of 8 moves, which slips", 0.1, _ring, length=8, slip=0.2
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
        tuple(BotState(DEALT, n, if_won=((n, 1.0),)) for n in range(32)),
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

UNIFORM = Bot("fixed", "Uniform over its mode's own choices", (BotState(MIX),), even=True)
EQUILIBRIUM = Bot("fixed", "Solves each one-pulse game", (BotState(MIX),))
COMPILED = BOTS | {"uniform": UNIFORM, "equilibrium": EQUILIBRIUM}
"""Every opponent that runs inside the step's kernel."""


def in_families(*families: str) -> list[str]:
    """The names of the bots in these families."""
    return [name for name, bot in BOTS.items() if bot.family in families]
