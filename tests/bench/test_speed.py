"""The speed benchmark measures what it says. No test here depends on how fast anything is."""

import csv
import itertools
import shutil

import gymnasium as gym
import pytest
import typer

from benchmarks.speed import __main__ as command
from benchmarks.speed import report, rows, stepping, timing
from support import ROOT

ROWS = {row.subject: row for row in rows.all_rows()}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:pkg_resources")
@pytest.mark.parametrize("subject", [name for name, row in ROWS.items() if "jax" not in row.needs])
def test_every_row_does_work(subject):
    assert min(next(ROWS[subject].measure(1e-6))) > 0


def test_a_ratio_is_the_subjects_rate_over_the_peers():
    """The clock moves on by one second each time that it is read."""
    clock = itertools.count().__next__
    subject, peer = (timing.Side(str(n), lambda n=n: lambda: n) for n in (6000, 2000))
    for target, verdict in ((3, "3×, met"), (3.1, "3.1×, **missed**"), (None, "")):
        result = report.measure(timing.beside(subject, peer, target, clock), 2)
        assert result.cells() == ("6000", "6 k", "2000", "2 k", "3×", verdict)


def test_an_env_that_stands_still_is_not_timed():
    env = gym.make("CartPole-v1")
    still = gym.wrappers.TransformObservation(env, lambda seen: 0 * seen, env.observation_space)
    with pytest.raises(RuntimeError, match="did not advance"):
        stepping.single(still)()


def test_publishing_replaces_only_the_pages_table_and_writes_every_row(tmp_path):
    (tmp_path / "data").mkdir()
    page = tmp_path / "performance.md"
    shutil.copy(ROOT / "docs/performance.md", page)
    prose = [line for line in page.read_text("utf-8").splitlines() if not line.startswith("|")]
    aimed = report.Result("aimed", 2.5e6, "peer", 1e6, 2.5, 3)
    report.publish([aimed, aimed._replace(subject="other", target=None)], tmp_path)
    lines = page.read_text("utf-8").splitlines()
    assert [line for line in lines if not line.startswith("|")] == prose
    _, _, row = (" ".join(line.split()) for line in lines if line.startswith("|"))
    assert row == "| aimed | 2.5 M | peer | 1 M | 2.5× | 3×, **missed** |"
    assert (tmp_path / "data/speed.csv").read_text().splitlines()[1:] == [
        "aimed,2.5e+06,peer,1e+06,2.5,3",
        "other,2.5e+06,peer,1e+06,2.5,",
    ]


@pytest.mark.parametrize(("only", "cause"), [("nothing", "no row"), ("Pulse", "every row")])
def test_a_part_of_the_table_is_never_published(only, cause):
    with pytest.raises(typer.BadParameter, match=cause):
        command.main(only=only, publish=True)


def test_the_manual_has_todays_rows_and_targets():
    with (ROOT / "docs/data/speed.csv").open(encoding="utf-8") as file:
        shown = [(line["subject"], line["peer"], line["target"]) for line in csv.DictReader(file)]
    assert shown == [
        (row.subject, row.peer, f"{row.target:.4g}" if row.target else "") for row in ROWS.values()
    ]
