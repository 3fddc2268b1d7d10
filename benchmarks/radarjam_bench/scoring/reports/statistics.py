"""Statistics over runs. A sample is one task's scores, with one value for each run."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from radarjam_bench.figures import ConfidenceBand
from radarjam_envs.core.arrays import Array

RESAMPLES = 2000
ENOUGH_SEEDS = 10
"""A nominal 95% interval covers about 75% of the time with 3 runs, and 93% with 10."""


class Interval(NamedTuple):
    """An estimate and its 95% interval, which is NaN if a task has only one run."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        value, low, high = (round(number, 2) + 0.0 for number in self)  # No negative zero.
        return f"{value:.2f}" + ("" if np.isnan(low) else f" [{low:.2f}, {high:.2f}]")


def _bootstrap(statistic: Callable[..., Array], samples: Sequence[Array]) -> ConfidenceBand:
    """A stratified percentile bootstrap. Runs lie along each sample's last axis."""
    value = statistic(*samples, axis=-1)
    if min(each.shape[-1] for each in samples) < 2:
        return ConfidenceBand(value, value * np.nan, value * np.nan)
    result = stats.bootstrap(
        samples, statistic, n_resamples=RESAMPLES, batch=250, axis=-1, method="percentile", rng=0
    )
    return ConfidenceBand(value, *result.confidence_interval)


def iqm(samples: Sequence[Array]) -> Interval:
    """The interquartile mean of all runs, which is rliable's: `trim_mean(scores, 0.25)`.

    rliable needs as many runs on each task. Where their numbers differ, each task weighs the same.
    """
    return Interval(*map(float, iqm_band(samples)))


def iqm_band(samples: Sequence[Array]) -> ConfidenceBand:
    """`iqm` at each point of a curve. A sample has a row for each point."""
    counts = [each.shape[-1] for each in samples]
    weights = np.concatenate([np.full(count, 1 / count / len(counts)) for count in counts])
    cut = len(weights) // 4 / len(weights)  # Whole runs are dropped from each end.

    def statistic(*resampled: Array, axis: int) -> Array:
        scores = np.concatenate(resampled, axis=axis)
        order = scores.argsort(axis=axis)
        below = weights[order].cumsum(axis=axis).clip(cut, 1 - cut)
        inside = np.diff(below, prepend=cut, axis=axis) / (1 - 2 * cut)
        return np.asarray((inside * np.take_along_axis(scores, order, axis)).sum(axis=axis))

    return _bootstrap(statistic, samples)


def mean(sample: Array) -> Interval:
    """The mean of one sample, with Student's interval."""
    centre, low, high = map(float, ConfidenceBand.over(sample))
    return Interval(centre, low, high) if len(sample) > 1 else Interval(centre, np.nan, np.nan)


def wins(differences: Array) -> Array:
    """1 where a difference is positive, 0 where it is negative, and a half for a tie."""
    return np.asarray((1 + np.sign(differences.round(9))) / 2)


def improvement(
    first: Sequence[Array], second: Sequence[Array], paired: Sequence[Array] = ()
) -> Interval:
    """The chance that one agent's run tops another's, on a random task. A tie is half.

    On the tasks of `first` and `second`, every run meets every run. `paired` has further tasks, on
    which only runs of one seed meet: each is an array of the first's scores less the second's.
    """
    count = len(first)

    def statistic(*resampled: Array, axis: int) -> Array:
        tasks = zip(resampled[:count], resampled[count : 2 * count], strict=True)
        shares = [wins(a[..., :, None] - b[..., None, :]).mean(axis=(-2, -1)) for a, b in tasks]
        shares += [wins(differences).mean(axis=-1) for differences in resampled[2 * count :]]
        return np.asarray(np.mean(shares, axis=0))

    return Interval(*map(float, _bootstrap(statistic, [*first, *second, *paired])))


def profile(samples: Sequence[Array], thresholds: Array) -> ConfidenceBand:
    """The share of runs above each threshold, averaged over tasks, with a pointwise interval."""

    def statistic(*resampled: Array, axis: int) -> Array:
        shares = [(each[..., None] > thresholds).mean(axis=-2).T for each in resampled]
        return np.asarray(np.mean(shares, axis=0))

    return _bootstrap(statistic, samples)
