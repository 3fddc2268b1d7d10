"""Keep track of each row's best action, so that a Q-learner need not search for it."""

import math

from radarjam_agents.jammers.compiled import Scalars
from radarjam_agents.jammers.table import MISSING, Row, Table
from radarjam_envs.core.arrays import Float32, Record, Records
from radarjam_envs.core.compiling.inlining import double, rule
from radarjam_envs.core.streams import below


class Cell(Record):
    """What is known of one action in one state."""

    value: Float32
    count: Float32
    optimistic_value: Float32
    """Value plus bonus, less what an untried action is taken to be worth. So it starts at 0."""


@rule
def _search(row: Row, cells: Records[Cell], scalars: Scalars, size: int) -> None:
    """Find the best action, from a random start so that ties fall at random.

    `runner_up` bounds every optimistic value, so the search can stop at one that reaches it.
    """
    best = 0
    top = -math.inf
    second = -math.inf
    column = below(scalars, size)
    for _ in range(size):
        value = cells[column].optimistic_value
        if value >= row.runner_up:
            row.best = column
            return
        if value > top:
            second = top
            top = value
            best = column
        elif value > second:
            second = value
        column = column + 1 if column + 1 < size else 0
    row.best = best
    row.runner_up = second


@rule
def update_best(row: Row, cells: Records[Cell], column: int, scalars: Scalars, size: int) -> None:
    """Keep `row.best` true after the cell in `column` has changed."""
    changed = cells[column].optimistic_value
    if column == row.best:
        if changed <= row.runner_up and size > 1:
            _search(row, cells, scalars, size)
    elif changed > cells[row.best].optimistic_value:
        row.runner_up = cells[row.best].optimistic_value
        row.best = column
    else:
        row.runner_up = max(row.runner_up, changed)
        if cells[row.best].optimistic_value <= row.runner_up:
            _search(row, cells, scalars, size)


@rule
def best_value(table: Table, row: int) -> float:
    """The value of a row's best action, or 0 in a state that has not been met."""
    return 0.0 if row == MISSING else double(table.cells[row, table.rows[row].best].value)


@rule
def best_tried(table: Table, row: int, size: int) -> int:
    """The tried action of highest value. With none, the middle action."""
    best = size // 2
    top = -math.inf
    for column in range(size if row != MISSING else 0):
        cell: Cell = table.cells[row, column]
        if cell.count > 0 and cell.value > top:
            best = column
            top = cell.value
    return best
