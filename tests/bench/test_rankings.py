import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from radarjam_bench import report
from radarjam_bench.scoring.cross_play import CrossPlay
from radarjam_bench.scoring.records.folder import save
from radarjam_bench.scoring.records.formats import Match
from radarjam_bench.scoring.reports.equilibria import equilibrium
from support import command

DATA = Path(__file__).parent / "data"


def played(game, radars, jammers, seed=0, **fields):
    """Radars a, b, ... against jammers x, y, ... A NaN is a pairing that cannot work."""
    digests = dict.fromkeys(["game_digest", "radar_digest", "jammer_digest"], "0")
    matches = [
        Match(
            seed=seed,
            game=game,
            game_settings={},
            radar="abc"[r],
            jammer="xyz"[j],
            status="unsupported" if np.isnan(earned) else "done",
            radar_return=np.nan_to_num(earned),
            jammer_return=np.nan_to_num(jammers[r][j]),
            **digests | fields,
        )
        for (r, j), earned in np.ndenumerate(radars)
    ]
    return CrossPlay([*"abc"[: len(radars)]], [*"xyz"[: len(radars[0])]], matches)


ZERO_SUM = np.array([[3.0, -1.0], [-2.0, 1.0], [np.nan, np.nan]])


def test_a_zero_sum_matrix_by_hand():
    """The radar mixes 3 : 4 and the jammer 2 : 5, for a value of 1/7."""
    result = played("duel", ZERO_SUM, -ZERO_SUM)
    assert [*result.tables()] == ["radar", "ranking"]
    assert len(result.heat_map().axes) == 1
    rows = result.ranking().rows
    assert [(*row[:3], *(round(each.value, 2) for each in row[3:6]), row[6]) for row in rows] == [
        ("radar", "a", 1, 1.0, -1.0, 0.14, 0.43),
        ("radar", "b", 2, -0.5, -2.0, 0.14, 0.57),
        ("jammer", "y", 1, 0.0, -1.0, -0.14, 0.71),
        ("jammer", "x", 2, -0.5, -3.0, -0.14, 0.29),
    ]
    notes = " ".join(result.notes())
    assert "value to the radar is 5.539." in notes and "the radar earns 0.14" in notes
    assert "Not ranked as a radar, for lack of results: c." in notes


def test_a_rankings_intervals_are_over_the_seeds_that_every_pairing_played():
    returns = np.array([[[4.0, 1.0]], [[6.0, 3.0]], [[11.0, 2.0]]])
    matches = [
        m for seed, each in enumerate(returns) for m in played("x", each, -each, seed).matches
    ]
    extra = played(
        "x", [[99.0]], [[-99.0]], 3, unrepeatable=["jammer"], privileged=["radar"]
    ).matches
    result = CrossPlay(["a"], ["x", "y"], matches + extra)
    radar, _, jammer = result.ranking().rows
    for found, sample in zip(radar[3:6], ([2.5, 4.5, 6.5], [1, 3, 2], [1, 3, 2]), strict=True):
        expected = np.mean(sample), *stats.ttest_1samp(sample, 0).confidence_interval()
        assert found == pytest.approx(expected)
    assert "The ranking is of the 3 of 4 seeds that all pairings played." in result.notes()
    assert jammer[1] == result.table("radar").columns[1] == "x (unrepeatable)"
    assert result.pairings().rows[0][:2] == ("a (privileged)", "x (unrepeatable)")


def test_other_games_keep_both_tables():
    result = played("pap", [[3.0, 0.0], [5.0, 1.0]], [[3.0, 5.0], [0.0, 1.0]])
    assert [*result.tables()] == ["radar", "jammer", "ranking"]
    assert [row[1] for row in result.ranking().rows if row[-1] == 1] == ["b", "y"]
    assert played("pap", [[np.nan]], [[np.nan]]).ranking().rows == []


def test_nobody_gains_by_leaving_an_equilibrium():
    random = np.random.default_rng(0)
    for _ in range(20):
        radars, jammers = random.normal(size=(2, *random.integers(1, 6, 2)))
        rows, columns = equilibrium(radars, jammers)
        assert (radars @ columns).max() == pytest.approx(rows @ radars @ columns, abs=1e-5)
        assert (rows @ jammers).max() == pytest.approx(rows @ jammers @ columns, abs=1e-5)


def test_report_reads_matches_alone_or_beside_runs(tmp_path):
    for match in played("duel", ZERO_SUM, -ZERO_SUM).matches[:-1]:
        save(match, tmp_path)
    done = command("report", tmp_path)
    assert "duel: Ranking" in done.stdout and "not played" in done.stdout, done.stderr
    assert (tmp_path / "report/duel-ranking.tex").is_file()
    shutil.copytree(DATA / "results-format-1", tmp_path, dirs_exist_ok=True)
    assert report(tmp_path, with_baselines=False).scores.rows[0][0] == "round"
    page = (tmp_path / "report/report.html").read_text("utf-8")
    assert "duel: Cross-play" in page and "dql" in page


def test_report_reads_matches_in_format_1(tmp_path):
    ranking = report(DATA / "matches-format-1", tmp_path).tables()["duel-ranking"]
    assert [row[1] for row in ranking.rows] == ["scripted (format 1)", "counterfactual (format 1)"]
