import csv
import json
from pathlib import Path

import numpy as np
import pytest

from radarjam_bench import tournament
from radarjam_bench.scoring.matches import Match
from radarjam_bench.scoring.trial import episode_seeds
from support import command, make

AGENTS = Path(__file__).with_name("sample_agents.py")


def test_the_duel_is_zero_sum_and_patterns_lose(tmp_path):
    radars, jammers = ["scripted", "equilibrium", "dql"], ["counterfactual", f"{AGENTS}:Plain"]
    result = tournament("duel", radars, jammers, out=tmp_path, seeds=2, practice=1000, workers=1)
    radar, jammer = result.matrix("radar"), result.matrix("jammer")
    assert radar[2] == ["unsupported"] * 2
    assert [[cell.value for cell in row] for row in radar[:2]] == [
        [pytest.approx(-cell.value) for cell in row] for row in jammer[:2]
    ]
    assert jammer[0][0].low > 19 > 0 > jammer[1][0].value > jammer[1][1].value
    assert (tmp_path / "duel/cross-play.png").read_bytes().startswith(b"\x89PNG")
    with (tmp_path / "duel/cross-play.csv").open() as file:
        assert float(next(csv.DictReader(file))["jammer return"]) == jammer[0][0].value


def test_the_informed_radar_earns_its_closed_form_return(tmp_path):
    done = command(
        "tournament", "--game", "pap", "--radar", "informed", "--radar", "sac", "--out", tmp_path,
        "--jammer", "best-response", "--seeds", 1, "--practice", 64, "--workers", 1,
    )  # fmt: skip
    assert done.returncode == 0, done.stderr
    informed, sac = Match.read_all(tmp_path)
    env, costs = make("Probe"), []
    for seed in episode_seeds(0, 10):
        env.reset(seed=seed)
        costs.append(env.theta.max())
    beta = np.minimum(1, 0.25 / np.array(costs))
    jammer = 0.5 * beta - costs * beta**2
    assert informed.jammer_return == pytest.approx(50 * jammer.mean(), rel=1e-5)
    assert informed.radar_return == pytest.approx(50 * (1 / (1 + beta) - jammer).mean(), rel=1e-5)
    assert 0 < sac.radar_return < informed.radar_return


def test_a_stored_format_1_match_still_opens():
    (match,) = Match.read_all(Path(__file__).parent / "data" / "matches-format-1")
    assert (match.radar, match.jammer_return) == ("scripted", pytest.approx(-match.radar_return))
    assert match.jammer_return > 19


def test_a_jammers_luck_differs_between_episodes(tmp_path, monkeypatch):
    monkeypatch.setenv("NOTES", str(tmp_path / "notes"))
    tournament(
        "pap", "informed", f"{AGENTS}:Remembers", out=tmp_path, seeds=1, practice=0, workers=1
    )
    lines = [json.loads(line) for line in (tmp_path / "notes").read_text().splitlines()]
    assert len({line["luck"] for line in lines if "luck" in line}) == 10
