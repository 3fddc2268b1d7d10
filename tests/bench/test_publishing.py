"""No command deletes or replaces a file that it did not write."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from radarjam_bench import scenario_check, selfplay
from radarjam_bench.papers import dql
from radarjam_bench.publishing import LEDGER, publishing
from radarjam_bench.scoring.records.formats import Match
from radarjam_bench.scoring.reports.tournaments import CrossPlay
from support import command


def publish(folder, command="a", remove_earlier=False, **files):
    with publishing(folder, command, remove_earlier) as draft:
        for name, text in files.items():
            (draft / name).write_text(text)


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if LEDGER not in path.name}


def test_a_command_replaces_and_removes_only_what_it_wrote(tmp_path):
    (tmp_path / "users").write_text("0")
    publish(tmp_path, "b", others="0")
    publish(tmp_path, again="1", stale="1", edited="1")
    (tmp_path / "edited").write_text("0")
    publish(tmp_path, remove_earlier=True, again="2")
    assert contents(tmp_path) == {"users": "0", "others": "0", "edited": "0", "again": "2"}


def test_a_clash_changes_nothing_and_loses_nothing(tmp_path):
    publish(tmp_path, "b", others="0")
    publish(tmp_path, again="0", edited="1")
    for name in ("users", "edited"):
        (tmp_path / name).write_text("0")
    with pytest.raises(ValueError, match="did not write: edited, others, users") as refusal:
        publish(tmp_path, again="2", edited="2", others="2", users="2")
    assert set(contents(tmp_path).values()) == {"0"}
    kept = shutil.move(str(refusal.value).rpartition("are in ")[2], tmp_path / "kept")
    assert list(contents(kept).values()) == ["2"] * 4


def test_commands_that_write_at_once_leave_one_whole_set(tmp_path):
    def job(number):
        publish(tmp_path, remove_earlier=True, **dict.fromkeys("abcdef", str(number)))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(job, range(16)))
    assert len(set(contents(tmp_path).values())) == 1


def tournament(out):
    digests = dict.fromkeys(["game_digest", "radar_digest", "jammer_digest"], "0")
    match = Match(seed=0, game="g", game_settings={}, radar="a", jammer="x", **digests)
    CrossPlay(["a"], ["x"], [match]).write(out)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("ranking.csv", tournament),
        ("paper.png", lambda out: scenario_check.check("paper", out)),
        ("comparison.md", lambda out: dql.demo(out, 2, 0)),
        ("exploitability.csv", selfplay),
    ],
)
def test_each_command_refuses_to_replace_a_users_file(name, write, tmp_path):
    (tmp_path / name).write_text("mine")
    with pytest.raises(ValueError, match=f"did not write: {name}"):
        write(tmp_path)
    assert contents(tmp_path) == {name: "mine"}


def test_the_command_draws_under_a_notebooks_backend(tmp_path, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "inline-that-is-not-installed")
    done = command("scenario", "check", "paper", "--out", tmp_path)
    assert (tmp_path / "paper.png").is_file(), done.stderr
