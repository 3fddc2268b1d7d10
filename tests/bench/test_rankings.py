import shutil
from pathlib import Path

import numpy as np
import pytest

from radarjam_bench import report
from radarjam_bench.scoring.cross_play import CrossPlay
from radarjam_bench.scoring.records.folder import save
from radarjam_bench.scoring.records.formats import Match
from radarjam_bench.scoring.reports.equilibria import equilibrium
from support import command

DATA = Path(__file__).parent / "data"


def played(game, radars, jammers):
    """Radars a, b, ... against jammers x, y, ... A NaN is a pairing that cannot work."""
    digests = dict.fromkeys(["game_digest", "radar_digest", "jammer_digest"], "0")
    matches = [
        Match(
            seed=0,
            game=game,
            game_settings={},
            radar="abc"[r],
            jammer="xyz"[j],
            status="unsupported" if np.isnan(earned) else "done",
            radar_return=np.nan_to_num(earned),
            jammer_return=np.nan_to_num(jammers[r][j]),
            **digests,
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
    assert result.ranking().rows == [
        ("radar", "a", 1, 1.0, -1.0, 0.14, 0.43),
        ("radar", "b", 2, -0.5, -2.0, 0.14, 0.57),
        ("jammer", "y", 1, 0.0, -1.0, -0.14, 0.71),
        ("jammer", "x", 2, -0.5, -3.0, -0.14, 0.29),
    ]
    notes = " ".join(result.notes())
    assert "value to the radar is 5.539." in notes and "the radar earns 0.14" in notes
    assert "Not ranked as a radar, for lack of results: c." in notes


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
    assert [row[1] for row in ranking.rows] == ["scripted", "counterfactual"]
