"""A table with a row for each state that has been met, so that it grows only with experience."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from radarjam_agents.jammers.compiled import Scalars
from radarjam_envs.adaptive.indexing import Digit, TableIndex, checked_digits, state_index
from radarjam_envs.core.arrays import Array, Float32, Int32, Record, Records
from radarjam_envs.core.compiling.inlining import rule, unsigned
from radarjam_envs.core.compiling.kernels import Kernel
from radarjam_envs.core.settings import InputError
from radarjam_envs.core.streams import scramble


class Row(Record):
    """One state of a table. The table sets `key`, and the learner keeps the other fields."""

    key: int
    """`state index × groups + group`."""
    visits: int
    best: Int32
    """The column of the highest optimistic value."""
    runner_up: Float32
    """An upper bound on the other columns' optimistic values."""


class TableHeader(Record):
    """How many rows a table has in use, and the row and column of the choice that awaits pay."""

    used: int
    groups: int
    row: int
    column: int


MISSING = -1
MAX_TABLE_BYTES = 2**31

_SPARE_ROWS = 34
"""More than one step can add: a row for each jamming mode, twice over."""


class Table(NamedTuple):
    """A row of cells for each state that has been met, with a column for each action."""

    head: Records[TableHeader]
    digits: Records[Digit]
    slots: Array
    """A hash table from keys to rows. It holds `row + 1`, and 0 where it is empty."""
    rows: Records[Row]
    cells: Array

    @classmethod
    def new(cls, index: TableIndex, groups: int, columns: int, cell: np.dtype[np.void]) -> "Table":
        """An empty table with a row for each state and group, such as a jamming mode."""
        head = TableHeader.zeros(1)
        head[0].groups = groups
        rows = Row.zeros(0)
        cells = np.zeros((0, columns), cell)
        blank = cls(head, index.digits, np.zeros(0, np.int32), rows, cells)
        return blank.restored(index.digits, rows, cells)

    def saved(self) -> dict[str, Array]:
        """The rows in use, and the bins that give their keys a meaning."""
        used = self.head["used"][0]
        return {"digits": self.digits, "rows": self.rows[:used], "cells": self.cells[:used]}

    def restored(self, digits: Array, rows: Array, cells: Array) -> "Table":
        """This table with these rows in use, and as many again to spare."""
        used = len(rows)
        columns = self.cells.shape[1]
        if len(cells) != used or not ((rows["best"] >= 0) & (rows["best"] < columns)).all():
            raise InputError("a table's rows do not match its cells")
        capacity = 1 << (used + 2 * _SPARE_ROWS).bit_length()
        if capacity * columns * cells.itemsize > MAX_TABLE_BYTES:
            raise InputError(f"a table is past {MAX_TABLE_BYTES:,} bytes: use a coarser state")
        table = self._replace(
            digits=checked_digits(digits),
            slots=np.zeros(2 * capacity, np.int32),
            rows=Row.zeros(capacity),
            cells=np.zeros((capacity, columns), cells.dtype),
        )
        table.head["used"] = used
        table.rows[:used] = rows
        table.cells[:used] = cells
        _index_rows.call(table.slots, table.rows, used)
        return table

    def resized(self) -> "Table":
        """This table, or a larger copy if it is nearly full."""
        full = self.head["used"][0] + _SPARE_ROWS > len(self.rows)
        return self.restored(**self.saved()) if full else self


def labelled_fields(fields: Sequence[str], labels: bool) -> list[str]:
    """The fields of a state. Where the receiver gives no label, a pulse's size joins the mode."""
    if labels or "mode" not in fields:
        return list(fields)
    return list(dict.fromkeys(["bandwidth_mhz", "width_us", *fields]))


@rule
def _slot(slots: Array, rows: Array, key: int) -> int:
    """The slot that holds this key, or else the empty one that would."""
    mask = unsigned(len(slots) - 1)
    slot: int = scramble(unsigned(key)) & mask
    while slots[slot] and rows[slots[slot] - 1].key != key:
        slot = (slot + unsigned(1)) & mask
    return slot


@Kernel
def _index_rows(slots: Array, rows: Array, used: int) -> None:
    for row in range(used):
        slots[_slot(slots, rows, rows[row].key)] = row + 1


@rule
def _key(table: Table, observation: Array, group: int) -> int:
    return int(state_index(table.digits, observation) * table.head[0].groups + group)


@rule
def find_row(table: Table, observation: Array, group: int) -> int:
    """The row of an observation, or `MISSING`."""
    return int(table.slots[_slot(table.slots, table.rows, _key(table, observation, group))] - 1)


@rule
def open_row(table: Table, scalars: Scalars, observation: Array, group: int) -> int:
    """The row of an observation, which is added if it is new."""
    head = table.head[0]
    key = _key(table, observation, group)
    slot = _slot(table.slots, table.rows, key)
    if not table.slots[slot]:
        table.rows[head.used].key = key
        head.used += 1
        table.slots[slot] = head.used
        scalars.needs_python |= head.used + _SPARE_ROWS > len(table.rows)
    return int(table.slots[slot] - 1)


@rule
def last_choice(table: Table) -> tuple[int, int]:
    """The row and column that await their reward."""
    return table.head[0].row, table.head[0].column
