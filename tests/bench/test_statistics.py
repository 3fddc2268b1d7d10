import numpy as np
import pytest
from scipy import stats

from radarjam_bench.output import Band, Table
from radarjam_bench.scoring import statistics
from radarjam_bench.scoring.statistics import Interval


def test_iqm_equals_scipys_trimmed_mean_with_its_stratified_interval():
    samples = list(np.random.default_rng(0).normal([[0], [1], [5]], size=(3, 8)))

    def trimmed(*each, axis):
        return stats.trim_mean(np.concatenate(each, axis=axis), 0.25, axis=axis)

    expected = stats.bootstrap(samples, trimmed, method="percentile", rng=1).confidence_interval
    found = statistics.iqm(samples)
    assert found.value == pytest.approx(trimmed(*samples, axis=0))
    assert found[1:] == pytest.approx(tuple(expected), abs=0.06)


def test_iqm_by_hand_with_fractions_of_a_run_and_unequal_tasks():
    assert statistics.iqm([np.array([0, 1, 2, 4, 100.0])]).value == pytest.approx(
        (0.75 + 2 + 3) / 2.5
    )
    assert statistics.iqm([np.zeros(2), np.ones(50)]) == pytest.approx((0.5, 0.5, 0.5))
    assert str(statistics.iqm([np.array([0.5])])) == "0.50"


def test_probability_of_improvement_is_the_mean_mann_whitney_share():
    first, second = np.random.default_rng(0).integers(0, 4, (2, 3, 6)).astype(float)
    shares = [stats.mannwhitneyu(a, b).statistic / 36 for a, b in zip(first, second, strict=True)]
    found = statistics.improvement(list(first), list(second))
    assert found.low < found.value == pytest.approx(np.mean(shares))
    assert found.value < found.high


def test_profile_by_hand():
    shares, low, high = statistics.profile(
        [np.array([0.2, 0.8]), np.ones(4)], np.array([0, 0.5, 1])
    )
    assert (shares.tolist(), low.tolist(), high.tolist()) == ([1, 0.75, 0], [1, 0.5, 0], [1, 1, 0])


def test_bands_are_students_intervals():
    sample = np.array([1.0, 2, 4, 9])
    assert Band.over(sample)[1:] == pytest.approx(
        tuple(stats.ttest_1samp(sample, 0).confidence_interval())
    )


def test_names_stay_text_in_csv_and_latex(tmp_path):
    table = Table(
        "", ("agent", "score"), [("=1+1", Interval(-0.5, -1, 0)), (r"a_b&\x%", Interval(1, 1, 1))]
    )
    table.write_csv(tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().splitlines()[:2] == [
        "agent,score,score low,score high",
        "'=1+1,-0.5,-1,0",
    ]
    assert r"a\_b\&\symbol{92}x\% & 1.00 {[}1.00, 1.00] \\" in table.latex()
