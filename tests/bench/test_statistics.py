import shutil
import subprocess
from itertools import chain

import numpy as np
import pytest
from scipy import stats

from radarjam_bench import output
from radarjam_bench.figures import ConfidenceBand
from radarjam_bench.latex import escape
from radarjam_bench.output import Table
from radarjam_bench.scoring.reports import statistics
from radarjam_bench.scoring.reports.statistics import Interval


@pytest.mark.parametrize("runs", [2, 3, 5, 8, 10])
def test_iqm_equals_scipys_trimmed_mean_with_its_stratified_interval(runs):
    samples = list(np.random.default_rng(0).normal([[0], [1], [5]], size=(3, runs)))
    assert statistics.iqm(samples[:1]).value == pytest.approx(stats.trim_mean(samples[0], 0.25))

    def trimmed(*each, axis):
        return stats.trim_mean(np.concatenate(each, axis=axis), 0.25, axis=axis)

    expected = stats.bootstrap(samples, trimmed, method="percentile", rng=1).confidence_interval
    found = statistics.iqm(samples)
    assert found.value == pytest.approx(trimmed(*samples, axis=0))
    assert found[1:] == pytest.approx(tuple(expected), abs=0.06)


def test_iqm_by_hand_drops_whole_runs_and_weighs_tasks_equally():
    assert statistics.iqm([np.array([0, 1, 2, 4, 100.0])]).value == pytest.approx(7 / 3)
    assert statistics.iqm([np.zeros(2), np.ones(50)]) == pytest.approx((0.5, 0.5, 0.5))
    assert str(statistics.iqm([np.array([0.5])])) == "0.50"


def test_probability_of_improvement_is_the_mean_mann_whitney_share():
    first, second = np.random.default_rng(0).integers(0, 4, (2, 3, 6)).astype(float)
    shares = [stats.mannwhitneyu(a, b).statistic / 36 for a, b in zip(first, second, strict=True)]
    found = statistics.improvement(list(first), list(second))
    assert found.low < found.value == pytest.approx(np.mean(shares))
    assert found.value < found.high


def test_a_paired_task_counts_only_runs_of_one_seed():
    unpaired = [np.array([1.0, 2.0])], [np.array([0.0, 1.5])]  # 3 of 4.
    found = statistics.improvement(*unpaired, [np.array([0.1, -0.1, 0, 0.1])])  # 2.5 of 4.
    assert found.low < found.value == (3 + 2.5) / 8 < found.high


def test_profile_by_hand():
    shares, low, high = statistics.profile(
        [np.array([0.2, 0.8]), np.ones(4)], np.array([0, 0.5, 1])
    )
    assert (shares.tolist(), low.tolist(), high.tolist()) == ([1, 0.75, 0], [1, 0.5, 0], [1, 1, 0])


def test_bands_are_students_intervals():
    sample = np.array([1.0, 2, 4, 9])
    assert ConfidenceBand.over(sample)[1:] == pytest.approx(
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
    assert r"a\_b\&\textbackslash{}x\% & 1.00 {[}1.00, 1.00] \\" in " ".join(table.latex().split())


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_pdflatex_compiles_any_label(tmp_path):
    ranges = range(1, 0x250), range(0x370, 0x400), range(0x2010, 0x2030)
    names = ["ε-greedy", "[a]", "*", "雷达", "x ≤ −1 → 🙂", *map(chr, chain(*ranges))]
    (tmp_path / "table.tex").write_text(Table("", names[:1], list(zip(names))).latex(), "utf-8")
    paper = r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{table}"
    (tmp_path / "paper.tex").write_text(paper + r"\end{document}")
    command = ["pdflatex", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout[-2000:]


def test_latex_spells_greek_letters_and_accents():
    assert escape("ε-greedy--Δ é<") == r"$\varepsilon$-greedy-{}-$\Delta$ \'{e}$<$"


def test_a_table_has_bold_cells_and_gaps_among_its_intervals(tmp_path):
    table = Table("", ("a|b", "score"), [("x", "–"), ("y", Interval(1, 0, 2))], {(1, 1)})
    assert r"y & \textbf{1.00 {[}0.00, 2.00]} \\" in " ".join(table.latex().split())
    assert " ".join(table.markdown().split()).endswith("| y | **1.00 [0.00, 2.00]** |")
    assert "a&#124;b" in table.markdown()
    table.write_csv(tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text("utf-8").splitlines()[1:] == ["x,–,,", "y,1,0,2"]


def test_a_curves_band_is_the_iqm_of_each_point():
    curves = np.random.default_rng(0).normal(size=(4, 9))
    expected = [statistics.iqm([point]) for point in curves]
    assert np.transpose(statistics.iqm_band([curves])) == pytest.approx(np.array(expected))


def test_progress_shows_in_a_log(monkeypatch, capsys):
    monkeypatch.setattr(output, "_LOG_EVERY_S", 0)
    assert list(output.with_progress("ab", 2, "Drawing")) == ["a", "b"]
    assert capsys.readouterr().err == "Drawing: 1 of 2\nDrawing: 2 of 2\n"
