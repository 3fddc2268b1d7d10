import csv
import json
from pathlib import Path

import numpy as np
import pytest

from radarjam_bench import tournament
from radarjam_bench.scoring.records.folder import read_all
from radarjam_bench.scoring.records.formats import Match
from radarjam_bench.scoring.running.seeding import episode_seed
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
    informed, sac = read_all(Match, tmp_path)
    env, costs = make("Probe"), []
    for episode in range(10):
        env.reset(seed=episode_seed(0, episode))
        costs.append(env.theta.max())
    beta = np.minimum(1, 0.25 / np.array(costs))
    jammer = 0.5 * beta - costs * beta**2
    assert informed.jammer_return == pytest.approx(50 * jammer.mean(), rel=1e-5)
    assert informed.radar_return == pytest.approx(50 * (1 / (1 + beta) - jammer).mean(), rel=1e-5)
    assert 0 < sac.radar_return < informed.radar_return


def test_a_stored_format_1_match_still_opens():
    (match,) = read_all(Match, Path(__file__).parent / "data" / "matches-format-1")
    assert match.radar == "scripted (format 1)"
    assert match.jammer_return == pytest.approx(-match.radar_return)
    assert match.jammer_return > 19


def test_sides_with_the_same_names_keep_their_own_code_and_identity(tmp_path):
    def play(out, jammer=""):
        names = [f"{tmp_path}/{side}/agent.py:Agent" for side in ("radar", "jammer")]
        options = {"seeds": 1, "practice": 0, "out": tmp_path / out, "resume": True}
        return tournament("pap", names[0], jammer + names[1], **options).matches[0]

    for side, power in (("radar", 1.0), ("jammer", 0.0)):
        (tmp_path / side).mkdir()
        (tmp_path / side / "helper.py").write_text(f"POWER = {power}")
        (tmp_path / side / "agent.py").write_text(
            "from helper import POWER\nclass Agent:\n"
            "    def __init__(self, env, seed): assert env.unwrapped.run.task == 'pap'\n"
            "    def act(self, observation): return [POWER, 0, 0, 0]\n"
        )
    silent = play("out")
    assert (silent.jammer_return, silent.radar_return > 0) == (0, True), silent.message
    assert silent.radar_inputs["<agent>/helper.py"] != silent.jammer_inputs["<agent>/helper.py"]
    (tmp_path / "jammer/helper.py").write_text("POWER = 0.1")
    with pytest.raises(ValueError, match=r"pap jammer 'agent.py:Agent' .*helper.py has changed"):
        play("out")
    assert play("out", "loud=").jammer_return > 0


def test_a_jammers_random_numbers_differ_between_episodes(tmp_path, monkeypatch):
    monkeypatch.setenv("NOTES", str(tmp_path / "notes"))
    tournament(
        "pap", "informed", f"{AGENTS}:Remembers", out=tmp_path, seeds=1, practice=0, workers=1
    )
    lines = [json.loads(line) for line in (tmp_path / "notes").read_text().splitlines()]
    assert len({line["draw"] for line in lines if "draw" in line}) == 10


def test_privileged_agents_read_the_state_as_opponents_too_and_are_marked(tmp_path):
    agent, game = f"{AGENTS}:ReadsTheState", {"channels": 2, "steps": 3}
    result = tournament("channels", agent, agent, scenario=game, seeds=1, practice=3, out=tmp_path)
    (match,) = result.matches
    assert (match.status, match.privileged) == ("done", ["radar", "jammer"]), match.message


def test_a_game_that_seats_an_agent_of_the_users_is_resumed_only_on_request(tmp_path):
    game = {"steps": 3, "jammers": {"count": 2, "played_by": [f"{AGENTS}:Fixed", ""]}}
    options = {"scenario": game, "seeds": 1, "practice": 0, "out": tmp_path}
    (match,) = tournament("channels", "stay", "stay", **options).matches
    assert match.status == "done", match.message
    with pytest.raises(ValueError, match=r"results of game 'channels'.*--resume"):
        tournament("channels", "stay", "stay", **options)
