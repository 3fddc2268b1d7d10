"""Q-learning on one table: choosing (equations 10 and 12) and updating (11 and 13)."""

import math

from radarjam_agents.jammers.table import MISSING, Table, find_row, open_row
from radarjam_envs.core.arrays import Array, Record, record
from radarjam_envs.core.compiling.kernels import rule
from radarjam_envs.core.streams import below, uniform

CELL = record(value="f4", count="f4", appeal="f4")
"""`appeal` is value plus bonus, less the optimism that an untried action has. So it starts at 0."""

POLICY = record(
    step_size="f8",
    discount="f8",
    optimism="f8",
    bonus="f8",
    decay="f8",
    epsilon="f8",
    averaging="?",
)
"""How one level learns. `epsilon` is this round's."""


@rule
def _rescan(row: Record, cells: Array, mind: Record, size: int) -> None:
    """Find the most appealing action, from a random start so that ties fall at random.

    `runner_up` bounds every action's appeal, so the search can stop at one that reaches it.
    """
    best, top, second = 0, -math.inf, -math.inf
    column = below(mind, size)
    for _ in range(size):
        appeal = cells[column].appeal
        if appeal >= row.runner_up:
            row.best = column
            return
        if appeal > top:
            best, top, second = column, appeal, top
        elif appeal > second:
            second = appeal
        column = column + 1 if column + 1 < size else 0
    row.best, row.runner_up = best, second


@rule
def greedy(table: Table, row: int, size: int) -> tuple[int, float]:
    """The tried action of highest value, and that value. With none, the middle action."""
    best, top = size // 2, -math.inf
    for column in range(size if row != MISSING else 0):
        cell = table.cells[row, column]
        if cell.count > 0 and cell.value > top:
            best, top = column, cell.value
    return best, top


@rule
def choose(
    table: Table, policy: Record, mind: Record, observation: Array, group: int, size: int
) -> int:
    """Pick one of `size` actions, and note it for `update`."""
    if not mind.exploring:
        return greedy(table, find_row(table, observation, group), size)[0]
    head = table.head[0]
    head.row = open_row(table, mind, observation, group)
    row = table.rows[head.row]
    if policy.epsilon > 0.0 and uniform(mind) < policy.epsilon:
        head.column = below(mind, size)
    else:
        head.column = row.best if row.visits else below(mind, size)
    return int(head.column)


@rule
def worth(table: Table, row: int) -> float:
    """The value of a row's best action: the maximum that equations 11 and 13 bootstrap from."""
    return 0.0 if row == MISSING else float(table.cells[row, table.rows[row].best].value)


@rule
def update(
    table: Table, policy: Record, mind: Record, place: tuple[int, int], size: int, target: float
) -> None:
    """Move the value at `place` (row, column) towards `target`, and keep the row's best known."""
    row, cells, column = table.rows[place[0]], table.cells[place[0]], place[1]
    cell = cells[column]
    row.visits += 1
    cell.count += 1
    step = max(policy.step_size, 1.0 / cell.count) if policy.averaging else policy.step_size
    cell.value += step * (target - cell.value)
    cell.appeal = cell.value + policy.bonus / math.sqrt(cell.count) - policy.optimism
    if column == row.best:
        if cell.appeal <= row.runner_up and size > 1:
            _rescan(row, cells, mind, size)
    elif cell.appeal > cells[row.best].appeal:
        row.best, row.runner_up = column, cells[row.best].appeal
    else:
        row.runner_up = max(row.runner_up, cell.appeal)
        if cells[row.best].appeal <= row.runner_up:
            _rescan(row, cells, mind, size)


@rule
def pending(table: Table) -> tuple[int, int]:
    """The row and column that `choose` last picked."""
    return table.head[0].row, table.head[0].column
