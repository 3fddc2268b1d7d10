import csv

import numpy as np
import pytest

from radarjam_agents.duel.exploit import exploitability
from radarjam_bench import self_play_sides, selfplay, tournament
from radarjam_envs.adaptive.scenario import load_scenario
from radarjam_envs.core.game import JAMMER
from support import command


def one_mode():
    """The uneven duel's guidance alone, with short rounds."""
    scenario = load_scenario("uneven-duel").model_dump()
    scenario["radar"]["levels"] = scenario["radar"]["levels"][2:]
    scenario["radar"]["levels"][0]["modes"][0]["duel"]["pulses"] = 9
    return scenario


@pytest.mark.slow
def test_both_sides_grow_less_exploitable(tmp_path):
    result = selfplay(tmp_path, one_mode(), steps=200_000, n_envs=256, checkpoints=4)
    assert result.uniform[0] == pytest.approx(20 * (3 / 4 * 2 / 3 - 1 / 4))
    for role, side in enumerate(["radar", "jammer"]):
        last = result.curve[-1][1 + role]
        assert last < 0.6 * result.uniform[role]
        assert exploitability(tmp_path / f"{side}.npz", side, one_mode()).upper == pytest.approx(
            last
        )
    with (tmp_path / "exploitability.csv").open() as file:
        assert [int(row["steps"]) for row in csv.DictReader(file)] == [
            p.steps for p in result.curve
        ]
    with pytest.raises(ValueError, match="already holds checkpoints"):
        selfplay(tmp_path)


def test_the_pool_holds_the_latest_checkpoints_and_plays_half_the_episodes(tmp_path, monkeypatch):
    rivals, act_batch = {}, self_play_sides._Rival.act_batch

    def noting(rival, observations, starts, rows):
        if rival.side.role == JAMMER:
            rivals[rival.agent] = len(rows)
        return act_batch(rival, observations, starts, rows)

    monkeypatch.setattr(self_play_sides._Rival, "act_batch", noting)
    selfplay(tmp_path, one_mode(), steps=12_000, n_envs=1000, checkpoints=3, pool=2)
    assert sorted(rivals.values()) == pytest.approx([250, 250, 500], abs=50)
    playing = {agent.arrays()["network.policy.weight"].tobytes() for agent in rivals}
    saved = [np.load(tmp_path / f"jammer-{steps}.npz") for steps in (8000, 12_000)]
    assert playing == {each["network.policy.weight"].tobytes() for each in saved}
    assert len(playing) == 2
    for each in saved:
        each.close()


def test_no_opponent_is_untrained_once_the_learner_has_been_updated(tmp_path, monkeypatch):
    untrained, act_batch = {}, self_play_sides._Rival.act_batch

    def noting(rival, observations, starts, rows):
        if rival.side.role == JAMMER:  # A policy's weights start at 0.
            untrained.setdefault(rival.agent, []).append(
                not rival.agent.network.policy.weight.any()
            )
        return act_batch(rival, observations, starts, rows)

    monkeypatch.setattr(self_play_sides._Rival, "act_batch", noting)
    selfplay(tmp_path, one_mode(), steps=1600, n_envs=100, checkpoints=2, pool=3)
    assert list(untrained.values()) == [[True] * 4 + [False] * 12] * 4


def test_an_interrupted_run_keeps_its_curve_and_goes_on(tmp_path, monkeypatch, capsys):
    options = {"steps": 2400, "n_envs": 100, "checkpoints": 6, "pool": 2}
    update, found = self_play_sides.Learner.update, []

    def interrupted(side, rollout, progress):
        if progress == 0.5:
            agents = side.agent, *side.past
            found.append([each.arrays()["network.policy.weight"].tolist() for each in agents])
            if len(found) == 1:
                raise KeyboardInterrupt
        update(side, rollout, progress)

    monkeypatch.setattr(self_play_sides.Learner, "update", interrupted)
    with pytest.raises(KeyboardInterrupt):
        selfplay(tmp_path, one_mode(), **options)
    kept = (tmp_path / "exploitability.csv").read_text().splitlines()
    assert [line.split(",")[0] for line in kept[1:]] == ["0", "400", "800", "1200"]
    assert (tmp_path / "exploitability.png").is_file()
    assert "After 1,200 steps: radar" in capsys.readouterr().err

    with pytest.raises(ValueError, match="go on from them with --resume"):
        selfplay(tmp_path, one_mode(), **options)
    with pytest.raises(ValueError, match="had another seed and gamma"):
        selfplay(tmp_path, one_mode(), resume=True, seed=1, gamma=0.5, **options)
    result = selfplay(tmp_path, one_mode(), resume=True, **options)
    assert found[1] == found[0]  # The learner and its pool.
    assert [point.steps for point in result.curve] == list(range(0, 2401, 400))
    assert (tmp_path / "exploitability.csv").read_text().splitlines()[:5] == kept
    assert selfplay(tmp_path, one_mode(), resume=True, **options) == result


def test_agents_with_memory_are_judged_by_a_trained_response(tmp_path):
    options = {"steps": 64, "n_envs": 16, "checkpoints": 1, "response_steps": 20_000}
    result = selfplay(tmp_path, one_mode(), memory=True, **options)
    assert not result.exact
    assert 0 < result.curve[0].jammer < result.uniform[1] + 0.3


def test_the_commands_checkpoints_play_in_a_tournament(tmp_path):
    done = command("selfplay", "--steps", 10_000, "--checkpoints", 1, "--out", tmp_path)
    assert "and uniform play by 12.09" in done.stdout, done.stderr
    assert (tmp_path / "exploitability.png").read_bytes().startswith(b"\x89PNG")
    sides = tmp_path / "radar.npz", tmp_path / "jammer.npz"
    options = {"scenario": "uneven-duel", "seeds": 1, "practice": 0, "out": tmp_path / "matches"}
    result = tournament("duel", *sides, **options)
    assert result.matches[0].status == "done", result.matches[0].message
    assert "The game's value to the radar is 7.271." in result.notes()
