"""Time a subject and its peer in turns, so that both meet the same machine."""

import time
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

TURNS = 7

Work: TypeAlias = Callable[[], float]
"""Does a little work, and returns how many steps or calls that was."""

Turns: TypeAlias = Iterator[tuple[float, float]]
"""The subject's rate and the peer's in each turn, in steps or calls a second."""


class Side(NamedTuple):
    """Something to time. `prepare` sets the work up, off the clock."""

    name: str
    prepare: Callable[[], Work]
    needs: tuple[str, ...] = ()
    """The optional packages that it imports."""


class Row(NamedTuple):
    """One row of the table. `target` is the least ratio of rates that is aimed for."""

    subject: str
    peer: str
    target: float | None
    measure: Callable[[float], Turns]
    """It takes the seconds to spend on each side of a turn. A turn does its work at least once."""
    needs: tuple[str, ...] = ()


def rate(work: Work, seconds: float, clock: Callable[[], float] = time.process_time) -> float:
    """Repeat `work` for so many seconds, and return how much it did in a second."""
    done = 0.0
    start = clock()
    while True:
        done += work()
        if (spent := clock() - start) >= seconds:
            return done / spent


def beside(
    subject: Side,
    peer: Side,
    target: float | None = None,
    clock: Callable[[], float] = time.process_time,
) -> Row:
    """The row that warms two sides up, and then times them in turns."""

    def measure(seconds: float) -> Turns:
        ours, theirs = subject.prepare(), peer.prepare()
        ours()
        theirs()
        for _ in range(TURNS):
            yield rate(ours, seconds, clock), rate(theirs, seconds, clock)

    return Row(subject.name, peer.name, target, measure, subject.needs + peer.needs)


def calling(function: Callable[[], object], steps: float = 1) -> Work:
    """Call `function`, which makes so many steps."""

    def work() -> float:
        function()
        return steps

    return work
