"""Forecast what every choice in one domain will score, from several kinds of context at once.

Each kind of context is an expert. It keeps every choice's mean score in each context that it has
met, and the experts are mixed by how well their own picks have lately done.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from radarjam_agents.jammers.scoring import score
from radarjam_envs.adaptive.equipment import ChoiceGrid, choice_count
from radarjam_envs.adaptive.experts import Context, fold, is_known, teach
from radarjam_envs.adaptive.indexing import Digit, TableIndex, checked_digits
from radarjam_envs.adaptive.model.link import Extent
from radarjam_envs.core.arrays import Array, Record, Records, UInt64
from radarjam_envs.core.compiling.inlining import double, rule, unsigned
from radarjam_envs.core.settings import InputError

_MODE, _POSITION, _RUN = 0, 1, 2
_ORDERS = (0, 0, 0, 1, 2, 4, 8, 16)
"""The first three experts look at the mode alone, the pulse's number, and the last value with its
run length. The others look at this many of the last values."""

_EXPERTS, _HISTORY = len(_ORDERS), max(_ORDERS)
_SHARPNESS, _MERIT_STEP, _PRIOR_TRIALS, _MAX_TRIALS = 16.0, 0.1, 4.0, 16.0
_FAST_STEP = 0.25


class Expert(Record):
    """An expert's present context, and a running mean of what its picks have scored."""

    tag: UInt64
    slot: UInt64
    merit: float


class Clues(NamedTuple):
    """What is known before a pulse. `size` stands for the bandwidth and width of pulse 0."""

    size: int
    label: int
    number: int
    value: int
    run: int


class Forecaster(NamedTuple):
    """Memory is fixed in size: a new context takes the slot of an old one with the same hash."""

    grid: ChoiceGrid
    digits: Records[Digit]
    """The bins that tell its values apart."""
    experts: Records[Expert]
    contexts: Records[Records[Context]]
    means: Array
    history: Array
    outlook: Array
    """The mixed forecast for each choice of each jamming mode."""
    scores: Array
    """What each of them would have scored against the last pulse."""

    @classmethod
    def new(cls, grid: ChoiceGrid, index: TableIndex) -> "Forecaster":
        """A forecaster that knows nothing."""
        choices = len(grid.choices)
        slots = 1 << int(np.clip(np.log2(2**21 / choices), 0, 13))
        contexts: Any = Context.zeros((_EXPERTS, slots))
        means = np.zeros((_EXPERTS, slots, choices), np.float32)
        work = np.zeros(_HISTORY, np.int64), *np.zeros((2, choices), np.float32)
        return cls(grid, index.digits, Expert.zeros(_EXPERTS), contexts, means, *work)

    def saved(self) -> dict[str, Array]:
        """What it has learned."""
        return {name: getattr(self, name) for name in ("digits", "experts", "contexts", "means")}

    def restored(self, digits: Array, **saved: Array) -> "Forecaster":
        """This forecaster with what `saved` returned."""
        if any(len(array) != _EXPERTS for array in saved.values()):
            raise InputError("a forecaster has the wrong number of experts")
        for name, array in saved.items():
            getattr(self, name)[:] = array
        return self._replace(digits=checked_digits(digits))


@rule
def _recall(forecaster: Forecaster, clues: Clues) -> None:
    """Find each expert's present context."""
    history, mask = forecaster.history, unsigned(forecaster.contexts.shape[1] - 1)
    history[clues.number % _HISTORY] = clues.value
    # Recent values identify a pattern by themselves, so a wrong label cannot mislead those experts.
    recent, folded, labelled = fold(clues.size, 0), 0, fold(clues.size, clues.label)
    for index in range(_EXPERTS):
        expert = forecaster.experts[index]
        while folded < _ORDERS[index]:
            past = clues.number - folded
            recent, folded = fold(recent, history[past % _HISTORY] if past > 0 else -2), folded + 1
        if index == _MODE:
            expert.tag = labelled
        elif index == _POSITION:
            expert.tag = unsigned(labelled) + unsigned(clues.number)
        else:
            expert.tag = fold(fold(recent, clues.value), clues.run) if index == _RUN else recent
        expert.slot = expert.tag & mask


@rule
def _score_all(grid: ChoiceGrid, last_span: float, pulse: Extent, scores: Array) -> None:
    for mode in range(len(grid.starts) - 1):
        for index in range(choice_count(grid, mode)):
            scores[grid.starts[mode] + index] = score(grid, mode, index, last_span, pulse)


@rule
def forecast(forecaster: Forecaster, clues: Clues, last: Extent) -> None:
    """Fill in the outlook. Until an expert knows better, the last pulse is taken to repeat."""
    _recall(forecaster, clues)
    outlook, total = forecaster.outlook, 0.0
    outlook[:] = 0.0
    for index in range(_EXPERTS):
        expert = forecaster.experts[index]
        context = forecaster.contexts[index][expert.slot]
        means = forecaster.means[index, expert.slot]
        if is_known(context, expert.tag):
            own_record = (context.earned + _PRIOR_TRIALS * expert.merit) / (
                double(context.trials) + _PRIOR_TRIALS
            )
            evidence = context.visits if index == _MODE else min(context.visits, 1.0 / _FAST_STEP)
            weight = np.float32(
                math.sqrt(evidence) * math.exp(_SHARPNESS * (own_record + expert.merit) / 2)
            )
            total += float(weight)
            for choice in range(len(outlook)):
                outlook[choice] += weight * means[choice]
    if total == 0.0:
        _score_all(forecaster.grid, last.span, last, outlook)
    else:
        for choice in range(len(outlook)):
            outlook[choice] *= np.float32(1.0 / total)


@rule
def pick(values: Array, grid: ChoiceGrid, mode: int) -> int:
    """Where in `values` a jamming mode's best choice is. Among equal neighbours, the middle one."""
    first = last = unsigned(grid.starts[mode])
    top = values[first]
    for choice in range(first + unsigned(1), unsigned(grid.starts[mode + 1])):
        if values[choice] > top:
            first, last, top = choice, choice, values[choice]
        elif values[choice] == top and choice == last + unsigned(1):
            last = choice
    return int(np.int64(first + last) // 2)


@rule
def revise(forecaster: Forecaster, mode: int, last_span: float, pulse: Extent) -> None:
    """Score every choice against a pulse, judge the experts in the held mode, and teach them."""
    scores = forecaster.scores
    _score_all(forecaster.grid, last_span, pulse, scores)
    for index in range(_EXPERTS):
        expert = forecaster.experts[index]
        context = forecaster.contexts[index][expert.slot]
        means = forecaster.means[index, expert.slot]
        if is_known(context, expert.tag):
            earned = scores[pick(means, forecaster.grid, mode)]
            expert.merit += _MERIT_STEP * (earned - expert.merit)
            kept = double(min(1.0, (_MAX_TRIALS - 1) / max(1.0, double(context.trials))))
            context.earned, context.trials = (
                kept * context.earned + earned,
                kept * context.trials + 1,
            )
        teach(context, expert.tag, means, scores, 0.0 if index == _MODE else _FAST_STEP)
