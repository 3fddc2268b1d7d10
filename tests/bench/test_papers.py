import csv

import numpy as np
import pytest

from radarjam_agents.jammers.dql import DQLSettings, PaperDQL
from radarjam_bench.papers import dql, dql_claims, dql_readings, eccm, probing_runs
from radarjam_bench.papers.jamming_runs import Runs, Setup, play_all, reaches, settles
from support import assert_same, command


def rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_papers_test_fires_on_any_plateau():
    plateau = np.array([0.0] * 5 + [3.0] * 40)
    assert (settles(plateau), reaches(plateau, 3), reaches(plateau, 7.88)) == (25, 6, np.inf)
    assert settles(np.tile([0, 0.21], 30)) == np.inf


def test_jsr_is_averaged_linearly():
    runs = Runs(np.array([[1.0] * 20, [19.0] * 20]), np.zeros((2, 20)), np.zeros((2, 20)))
    assert runs.final_db() == pytest.approx(10) == runs.jsr_band().mean[0]


def test_verdicts_follow_the_data():
    def runs(final_db, settled_by, guidance):
        jsr_db = np.where(np.arange(200) < settled_by - 20, -np.arange(200) / 4, final_db)
        return Runs(
            10 ** (jsr_db[None] / 10), 3 * (np.arange(200) < guidance)[None], np.zeros((1, 200))
        )

    results = {"dql-paper": runs(7.98, 65, 35), "q-learning-paper": runs(7.67, 100, 100)}
    results |= {"dql": runs(4, 100, 90), "q-learning": runs(2, 100, 100)}
    choices = {
        "dql-paper": np.array([[0, 0, -1, 0, 1, 1, 1, 1]]),
        "dql": np.array([[0, 1, 0, 0, 0, 0, 0, 1]]),
    }
    table = dql_claims.claims(results, choices).rows
    assert [row[2] for row in table] == ["reproduced"] * 6
    assert [row[1].split()[0] for row in table] == [
        "7.98",
        "4.0%",
        "35.0%",
        "65.0%",
        "100%",
        "100%",
    ]
    assert all(row[4].startswith("not reproduced") for row in table)


def test_the_ablation_leads_from_the_printed_settings_to_the_defaults():
    last_step = dql.ablation()[f"… and {list(dql.CHANGES)[-1]}"]
    assert DQLSettings(**PaperDQL.preset | last_step.settings) == DQLSettings()
    assert max(size for _, size in dql.scaled_setups()) >= 100 * 104


def test_the_data_depend_on_the_seed_and_not_on_the_workers():
    setups = {"a": Setup("dql", rounds=8), "b": Setup("chaos-ga", rounds=8)}
    serial = play_all(setups, 30, 1, workers=1)
    assert_same(play_all(setups, 30, 1, workers=2), serial)
    assert len(np.unique(serial["b"].jsr, axis=0)) == 30
    assert (play_all(setups, 30, 2, workers=1)["b"].jsr != serial["b"].jsr).any()


def test_reproduce_dql_writes_every_figure_with_its_data(tmp_path):
    done = command("reproduce", "dql", "--runs", 4, "--workers", 1, "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    assert {path.stem for path in tmp_path.glob("*.png")} == {f"figure{n}" for n in (5, 6, 7, 8)}
    final = {
        row["agent"]: float(row["mean"])
        for row in rows(tmp_path / "figure6.csv")
        if row["round"] == "200"
    }
    assert final["counterfactual"] == pytest.approx(7.98, abs=0.01)
    assert final["random"] < final["dql-paper"] < 7
    ceiling = rows(tmp_path / "claims.csv")[0]
    assert (ceiling["verdict on the printed settings"], ceiling["verdict on the defaults"]) == (
        "not reproduced",
        "reproduced",
    )
    readings = {row["reading"]: row for row in rows(tmp_path / "readings.csv")}
    assert readings["Ours"]["DQL reaches 7.98 dB"] == ceiling["with the printed settings"]
    assert len({row["DQL reaches 7.98 dB"] for row in readings.values()}) > 15
    assert len(rows(tmp_path / "readings-fitted.csv")) == len(dql_readings.READINGS)


def test_the_demo_ends_by_saying_what_its_numbers_mean():
    def runs(jsr_db, guidance):
        threat = 3 * (np.arange(200) < guidance)[None]
        return Runs(np.full((1, 200), 10 ** (jsr_db / 10)), threat, np.zeros((1, 200)))

    text = dql.demo_in_words(runs(7.5, 2), runs(6, 40))
    assert "(dql), JSR ends at 7.50 dB, and the radar spends 2 of 200 rounds" in text
    assert "standard Q-learning, JSR ends at 6.00 dB, and the radar spends 40 of" in text


def test_other_conventions_by_hand():
    def runs(*jsrs):
        jsr = np.repeat(np.array(jsrs, float)[:, None], 40, axis=1)
        return Runs(jsr, np.zeros_like(jsr), np.zeros_like(jsr))

    def figures(**convention):
        found = dql_claims.measure(
            runs(1, 100), runs(5, 5), np.zeros((1, 8)), dql_claims.Convention(**convention)
        )
        return found[0].figure, found[1].figure

    assert figures(average_in_db=True) == ("10.00 dB", "43.1%")
    assert figures(gain_in_linear_jsr=True) == ("17.03 dB", "910.0%")
    opposed = Runs(np.array([[1.0, 2.0] * 20, [2.0, 1.0] * 20]), None, None)
    assert dql_claims.Convention().convergence(opposed) == 20
    assert dql_claims.Convention(settle_each_run=True).convergence(opposed) == np.inf


@pytest.mark.slow
def test_the_fitted_link_puts_the_printed_dql_at_the_papers_jsr():
    reading = dql_readings.READINGS["Ours"]
    setup, _ = reading.setups(dql_readings.fitted_loss_db(reading, 40, 0))
    assert play_all({0: setup}, 40, 0, workers=1)[0].final_db() == pytest.approx(7.98, abs=0.2)


def test_reproduce_eccm_judges_three_readings_side_by_side(tmp_path):
    eccm.reproduce(tmp_path, 5, 0, 1)
    assert {path.stem for path in tmp_path.glob("*.png")} == {"figure3", "regret", "sweeps"}
    verdicts = {
        row["Protocol 2 with"]: row["claim: the error falls"]
        for row in rows(tmp_path / "claims.csv")
    }
    assert verdicts["ties to the first axis"] == "not reproduced"
    assert verdicts["random ties and dither"] == "reproduced"
    assert list(rows(tmp_path / "detector.csv")[-1].values()) == ["random", "100.0%", "100.0%"]


@pytest.mark.slow
def test_both_eccm_claims_are_reproduced_with_random_ties_alone():
    results = {name: probing_runs.play(eccm.RADARS[name], 0, range(25)) for name in eccm.READINGS}
    assert [row[2::2] for row in eccm.claims(results).rows] == [
        ("not reproduced", "not reproduced"),
        ("reproduced", "reproduced"),
        ("reproduced", "reproduced"),
    ]
