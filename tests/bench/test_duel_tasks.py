import csv

import numpy as np
import pytest

import radarjam_agents as agents
from radarjam_agents.duel.exploit import batch_returns, game_value
from radarjam_bench import TASKS
from radarjam_bench.scoring.duel_tasks import GAME, JAMMERS_VALUE
from radarjam_envs.duel.bots.catalogue import BOTS
from support import ROOT, make, make_vec

every_task = pytest.mark.parametrize("name", ["duel-radar", "duel-jammer"])


def test_the_stored_value_is_the_games():
    assert game_value(**GAME) == pytest.approx([JAMMERS_VALUE] * 2, abs=1e-6)


@pytest.mark.parametrize(("name", "sign"), [("duel-radar", -1), ("duel-jammer", 1)])
def test_the_measure_charges_only_the_worst_shortfall(name, sign):
    task, value = TASKS[name], sign * JAMMERS_VALUE
    returns = np.full((20, task.episodes), value + 1)
    assert task.measured(returns.ravel()) == pytest.approx(value + 1)
    returns[3], returns[7] = value - 3, value - 1
    assert task.measured(returns.ravel()) == pytest.approx(value + (18 - 3 - 1) / 20 - 3)


@every_task
def test_whole_families_are_held_out(name):
    task = TASKS[name]
    trained = {BOTS[bot].family for bot in task.settings["opponent"]}
    tested = {BOTS[each["opponent"]].family for each in task.episode_settings}
    assert tested - trained == {"markov", "matcher", "baiter"}


@pytest.mark.parametrize(
    ("radar", "jammer"), [("steady", "count-all"), ("match-one", "follow"), ("follow", "win-stay")]
)
def test_the_docs_cross_table(radar, jammer):
    lines = (ROOT / "docs/data/bots.csv").read_text("utf-8").splitlines()
    table = {row["radar"]: row for row in csv.DictReader(lines)}
    assert list(table) == list(BOTS)
    agent = agents.make(jammer, make("DuelJammer", **GAME), seed=1)
    returns = batch_returns(agent, make_vec("DuelJammer", 200, opponent=radar, **GAME), seed=1000)
    assert returns.mean() - JAMMERS_VALUE == pytest.approx(float(table[radar][jammer]), abs=0.8)
