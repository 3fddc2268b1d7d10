"""The manual's JAX learner, in real runs."""

import shlex

import numpy as np
import pytest

from radarjam_bench import bench
from radarjam_bench.scoring.records.folder import read_all
from radarjam_bench.scoring.records.formats import Run
from support import command, examples

pytest.importorskip("jax")

(RECIPE,) = examples("docs/jax.md")
GREEDY = """
class Greedy(JaxAgent):
    def learn(self, steps):
        super().learn(steps // 2)
        super().learn(steps)
"""


def test_it_learns_within_its_budget(tmp_path):
    (tmp_path / "jax_agent.py").write_text(RECIPE)
    done = command(*shlex.split(examples("docs/jax.md", "sh")[0])[1:], cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    runs = read_all(Run, tmp_path / "results")
    assert [(run.status, run.steps) for run in runs] == [("done", 64_000)] * 2
    assert all(np.mean(run.returns) > run.random_return + 5 for run in runs)


def test_a_scan_past_the_budget_is_cut_off_and_the_run_is_scored(tmp_path):
    (path := tmp_path / "greedy.py").write_text(RECIPE + GREEDY)
    bench(f"{path}:Greedy", "share-band", out=tmp_path / "results", seeds=1, budget=6400)
    (run,) = read_all(Run, tmp_path / "results")
    assert (run.status, run.steps, run.cut_off) == ("done", 6400, True)
