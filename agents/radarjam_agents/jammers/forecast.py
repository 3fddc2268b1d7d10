"""Forecast what every choice in one domain will score, from several kinds of context at once.

Each kind of context is an expert. It keeps every choice's mean score in each context that it has
met, and the experts are mixed by how well their own picks have lately done.
"""

import math
from typing import NamedTuple

import numpy as np

from radarjam_agents.jammers.scoring import score
from radarjam_envs.adaptive.equipment import ChoiceGrid, choice_count
from radarjam_envs.adaptive.experts import Context, fold, is_known, teach
from radarjam_envs.adaptive.indexing import Digit, TableIndex, checked_digits
from radarjam_envs.adaptive.model.link import Extent
from radarjam_envs.core.arrays import Array, Record, Records, UInt64
from radarjam_envs.core.compiling.inlining import double, rule, unsigned
from radarjam_envs.core.settings import InputError

_MODE, _POSITION, _RUN = range(3)
_ORDERS = (0, 0, 0, 1, 2, 4, 8, 16)
"""The first three experts look at the mode alone, the pulse's number, and the last value with its
run length. The others look at this many of the last values."""

_EXPERTS = len(_ORDERS)
_HISTORY = max(_ORDERS)
_SHARPNESS = 16.0
_MERIT_STEP = 0.1
_PRIOR_TRIALS = 4.0
_MAX_TRIALS = 16.0
_FAST_STEP = 0.25


class Expert(Record):
    """An expert's present context, and a running mean of what its picks have scored."""

    tag: UInt64
    slot: UInt64
    merit: float


class PulseFeatures(NamedTuple):
    """What is known of one domain before a pulse, from which the experts make their contexts."""

    size: int
    """The bin of the bandwidth and width of the round's first pulse."""
    label: int
    number: int
    """How many pulses the round has had."""
    value: int
    """The bin of the last carrier or PRI."""
    run: int
    """For how many pulses that value has held."""


class Forecaster(NamedTuple):
    """One domain's experts. A new context takes the slot of an old one with the same hash."""

    grid: ChoiceGrid
    digits: Records[Digit]
    """The bins that tell its values apart."""
    experts: Records[Expert]
    contexts: Records[Records[Context]]
    means: Array
    history: Array
    predictions: Array
    """The mixed forecast for each choice of each jamming mode."""
    scores: Array
    """What each such choice would have scored against the last pulse."""

    @classmethod
    def new(cls, grid: ChoiceGrid, index: TableIndex) -> "Forecaster":
        """A forecaster that knows nothing."""
        choices = len(grid.choices)
        slots = 1 << int(np.clip(np.log2(2**21 / choices), 0, 13))
        return cls(
            grid=grid,
            digits=index.digits,
            experts=Expert.zeros(_EXPERTS),
            contexts=Context.zeros((_EXPERTS, slots)),  # type: ignore[arg-type]
            means=np.zeros((_EXPERTS, slots, choices), np.float32),
            history=np.zeros(_HISTORY, np.int64),
            predictions=np.zeros(choices, np.float32),
            scores=np.zeros(choices, np.float32),
        )

    def saved(self) -> dict[str, Array]:
        """The arrays that a checkpoint holds."""
        return {name: getattr(self, name) for name in ("digits", "experts", "contexts", "means")}

    def restored(self, digits: Array, **saved: Array) -> "Forecaster":
        """This forecaster with what `saved` returned."""
        if any(len(array) != _EXPERTS for array in saved.values()):
            raise InputError("a forecaster has the wrong number of experts")
        for name, array in saved.items():
            getattr(self, name)[:] = array
        return self._replace(digits=checked_digits(digits))


@rule
def _find_contexts(forecaster: Forecaster, features: PulseFeatures) -> None:
    """Find each expert's present context."""
    history = forecaster.history
    mask = unsigned(forecaster.contexts.shape[1] - 1)
    history[features.number % _HISTORY] = features.value
    # Recent values identify a pattern by themselves, so a wrong label cannot mislead those experts.
    recent = fold(features.size, 0)
    folded = 0
    labelled = fold(features.size, features.label)
    for index in range(_EXPERTS):
        expert = forecaster.experts[index]
        while folded < _ORDERS[index]:
            past = features.number - folded
            recent = fold(recent, history[past % _HISTORY] if past > 0 else -2)
            folded = folded + 1
        if index == _MODE:
            expert.tag = labelled
        elif index == _POSITION:
            expert.tag = unsigned(labelled) + unsigned(features.number)
        else:
            expert.tag = (
                fold(fold(recent, features.value), features.run) if index == _RUN else recent
            )
        expert.slot = expert.tag & mask


@rule
def _score_all(grid: ChoiceGrid, last_span: float, pulse: Extent, scores: Array) -> None:
    for mode in range(len(grid.starts) - 1):
        for index in range(choice_count(grid, mode)):
            scores[grid.starts[mode] + index] = score(grid, mode, index, last_span, pulse)


@rule
def forecast(forecaster: Forecaster, features: PulseFeatures, last: Extent) -> None:
    """Fill in `predictions`. Until an expert knows better, the last pulse is taken to repeat."""
    _find_contexts(forecaster, features)
    predictions = forecaster.predictions
    total = 0.0
    predictions[:] = 0.0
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
            for choice in range(len(predictions)):
                predictions[choice] += weight * means[choice]
    if total == 0.0:
        _score_all(forecaster.grid, last.span, last, predictions)
    else:
        for choice in range(len(predictions)):
            predictions[choice] *= np.float32(1.0 / total)


@rule
def best_index(values: Array, grid: ChoiceGrid, mode: int) -> int:
    """Where in `values` a jamming mode's best choice is. Among equal neighbours, the middle one."""
    first = last = unsigned(grid.starts[mode])
    top = values[first]
    for choice in range(first + unsigned(1), unsigned(grid.starts[mode + 1])):
        if values[choice] > top:
            first = choice
            last = choice
            top = values[choice]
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
            earned = scores[best_index(means, forecaster.grid, mode)]
            expert.merit += _MERIT_STEP * (earned - expert.merit)
            kept = double(min(1.0, (_MAX_TRIALS - 1) / max(1.0, double(context.trials))))
            context.earned = kept * context.earned + earned
            context.trials = kept * context.trials + 1
        teach(context, expert.tag, means, scores, 0.0 if index == _MODE else _FAST_STEP)
