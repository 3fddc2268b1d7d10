"""Team tasks, and the channel game in the other commands."""

import csv
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image

from radarjam_bench import TASKS, Task, bench, selfplay, tournament, watch
from radarjam_bench.scoring.running import trial
from radarjam_bench.scoring.running.budget import BudgetSpent, RunInfo
from radarjam_bench.scoring.tasks import find_tasks
from support import command

# Three radars that know their numbers, on three channels that pay 1, 2 and 6.
GAME = {
    "channels": 3,
    "steps": 5,
    "values": [1, 2, 6],
    "radars": {"count": 3, "senses": "own"},
    "jammers": {"count": 0},
}
TEAM = Task(
    name="team",
    envs=("RadarJam/ChannelRadar-v0",),
    settings=GAME,
    team=True,
    budget=60,
    episodes=2,
    best="channel-oracle",
)


class ByNumber:
    def __init__(self, env, seed):
        self.env = env

    def act(self, observation):
        return observation[-3:].argmax()


def trained(factory, folder, task=TEAM):
    return trial.train_within_budget(factory, task, RunInfo("team", 0, task.budget, folder))


def test_a_teams_return_is_the_mean_of_its_seats(tmp_path):
    assert trial.returns_in_test(trained(ByNumber, tmp_path), TEAM) == [15, 15]


def test_every_form_draws_on_one_budget_that_counts_games_steps(tmp_path):
    class Learner(ByNumber):
        def learn(self, steps):
            assert steps == 180 and self.env.unwrapped.team_size == 3
            rows = gym.make_vec(self.env.spec, 7, autoreset_mode="SameStep")
            assert rows.reset()[0].shape == (6, 13) and rows.state().shape == (6, 16)
            for _ in range(10):
                rows.step(np.arange(6) % 3)
            games, self.state = self.env.unwrapped.batch(4), rows.state
            games.reset(seed=0)
            for _ in range(5):
                rewards = games.step({name: [n] * 4 for n, name in enumerate(games.agents)})[1]
            assert rewards["radar_2"].tolist() == [6] * 4 and games.state() is not None
            game, self.played = self.env.unwrapped.parallel_env(), 0
            with pytest.raises(BudgetSpent):
                while True:
                    game.reset()
                    while game.agents:
                        assert game.step(dict.fromkeys(game.agents, 0))[4]["radar_0"] == {}
                        self.played += 1
            with pytest.raises(ValueError, match="cannot play alone"):
                self.env.reset()

    result = trained(Learner, tmp_path)
    assert (result.budget.spent, result.agent.played) == (60, 20)
    with pytest.raises(ValueError, match="outside training, state"):
        result.agent.state()


NOTED = []


class Noting(ByNumber):
    def __init__(self, env, seed):
        super().__init__(env, seed)
        self.random, self.numbers = np.random.default_rng(seed), set()

    def act(self, observation):
        self.numbers.add(number := int(super().act(observation)))
        NOTED.append((self.random.random(), len(self.numbers)))
        return number


def test_in_a_test_each_seat_has_a_copy_and_a_random_stream_of_its_own(tmp_path):
    trial.returns_in_test(trained(Noting, tmp_path), TEAM)
    draws, seats_seen = zip(*NOTED[:30], strict=True)
    assert len(set(draws)) == 30 and set(seats_seen) == {1}


def test_an_agent_that_only_observes_trains_beside_copies_of_itself(tmp_path):
    class Online(ByNumber):
        earned = 0

        def observe(self, observation, reward, terminated, truncated):
            self.earned += reward

    result = trained(Online, tmp_path)
    assert (result.budget.spent, result.agent.earned) == (60, 60)


@pytest.mark.slow
def test_single_agent_learners_train_unchanged(tmp_path):
    task = TEAM.changed(budget=20_000)
    runs = bench(["torch-ppo", "ppo"], task, seeds=1, final_only=True, out=tmp_path)
    for run in runs:
        assert run.status == "done" and not run.cut_off and run.steps > 18_000, run.message
        assert run.best_return == 15 and run.score > 0.5


def test_a_film_shows_the_team(tmp_path):
    assert watch("channel-oracle", TEAM, out=tmp_path / "team.gif") == 15
    with Image.open(tmp_path / "team.gif") as film:
        assert film.n_frames == 5


@pytest.mark.parametrize("name", ["evade", "share-band", "jammer-team"])
def test_each_run_draws_its_own_opponents_and_the_dial_changes_them(name):
    task = TASKS[name]
    assert task.env_settings(seed=0) == task.env_settings(True, seed=0) != task.env_settings(seed=1)
    turned = [each.env_settings() for each in find_tasks([f"{name}@all"])]
    assert turned.count(task.env_settings()) == 1 and len(set(map(str, turned))) == 4


def test_a_tournament_fills_every_seat_of_both_sides(tmp_path):
    game = GAME | {"radars": {"count": 2}, "jammers": {"count": 2, "energy_cost": 0.5}}
    radars, jammers = ["stay(moves=[2])", "sense-and-avoid(moves=[0, 1])"], ["stay(moves=[2])"]
    game |= {"spoil_ratio": 1.5}
    result = tournament("channels", radars, jammers, scenario=game, seeds=1, out=tmp_path)
    jammed, apart = result.matches
    assert (jammed.radar_return, jammed.jammer_return) == (0, -2.5)
    assert 5 < apart.radar_return < 10
    assert apart.jammer_return == pytest.approx(-apart.radar_return - 2.5)


@pytest.mark.slow
def test_self_play_moves_towards_the_equilibrium(tmp_path):
    """Uniform play on channels that pay 1, 2 and 6 lets a jammer gain 1 in each of 5 steps."""
    game = GAME | {"radars": {}, "jammers": {}}
    sizes = {"steps": 600_000, "n_envs": 512, "checkpoints": 1, "response_steps": 100_000}
    result = selfplay(tmp_path, game, game="channels", **sizes)
    assert result.uniform[0] == pytest.approx(5, abs=0.8)
    assert result.curve[-1].radar < 0.5 * result.uniform[0]
    with (tmp_path / "exploitability.csv").open() as file:
        assert len(list(csv.DictReader(file))) == 2


def test_a_scenario_file_is_checked_and_is_a_task(tmp_path):
    path = Path(tmp_path, "game.toml")
    path.write_text('channels = 3\nvalues = [1, 2, 3]\n[jammers]\nplayed_by = "sweep"\n')
    done = command("scenario", "check", path, "--out", tmp_path)
    assert "gains 1.2 in step 1" in done.stdout and "sweep" in done.stdout, done.stderr
    assert (tmp_path / "game.png").is_file()
    (task,) = find_tasks([path])
    assert task.make(task.envs[0]).values == (1, 2, 3) and not task.team
    path.write_text("[radars]\nwidths = [9]\n")
    done = command("scenario", "check", path, "--out", tmp_path)
    assert done.returncode == 2 and "game.toml: radars.widths: 9 is over" in done.stderr
    path.write_text("channels = 3\n")
    with pytest.raises(ValueError, match="just one side open"):
        find_tasks([path])
