"""Tasks as Gymnasium ids, and who may read the hidden state in a run."""

import gymnasium as gym
import numpy as np
import pytest

import radarjam_agents
from radarjam_bench import TASKS, Task, bench
from radarjam_bench.scoring.running.budget import BudgetSpent, RunInfo
from radarjam_bench.scoring.running.trial import returns_in_test, train_within_budget
from radarjam_bench.task_ids import TASK_IDS

WARY = "radarjam_bench:RadarJamTask/wary-v1"


def carriers(env):
    env.reset(seed=0)
    return [env.step(np.zeros_like(env.action_space.sample()))[0][2] for _ in range(60)]


def test_every_task_has_an_id_of_its_name_and_version():
    assert set(TASK_IDS) == {f"RadarJamTask/{t.name}-v{t.version}" for t in TASKS.values()}


@pytest.mark.parametrize("task_id", TASK_IDS)
def test_an_ids_spec_makes_the_same_world_natively(task_id):
    env = gym.make(task_id, instance=2)
    envs = gym.make_vec(env.spec, 12)
    assert type(envs).__module__.startswith("radarjam_envs.")
    assert envs.single_observation_space == env.observation_space
    assert envs.state_space == env.unwrapped.state_space
    if not TASKS[env.spec.name].team:
        env.reset(seed=0), envs.reset(seed=0)
        envs.action_space.seed(0)
        for actions in (envs.action_space.sample() for _ in range(12)):
            np.testing.assert_array_equal(env.step(actions[0])[0], envs.step(actions)[0][0])


def test_an_instance_is_that_seeds_radar_and_the_default_is_none_of_them():
    task = TASKS["wary"]
    finals = [carriers(task.make(task.envs[0], seed=seed)) for seed in range(10)]
    assert carriers(gym.make(WARY, instance=3)) == finals[3] != finals[4]
    assert carriers(gym.make(WARY)) not in finals


def test_a_dial_and_a_form_can_be_chosen():
    env = gym.make(WARY, dial=96, form="RadarJam/PulseFlat-v0")
    assert env.unwrapped.generator.states == 96 and env.action_space == gym.spaces.Discrete(9)
    assert radarjam_agents.make("ring-em", env).settings.states == 128


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [({"instance": -1}, "instance"), ({"form": "RadarJam/Probe-v0"}, "form: wary is played as")],
)
def test_bad_choices_are_named(keywords, cause):
    with pytest.raises(ValueError, match=cause):
        gym.make(WARY, **keywords)


def test_a_teams_id_steps_only_as_a_team_or_with_teammates():
    with pytest.raises(ValueError, match="cannot play alone"):
        gym.make("RadarJamTask/radar-team-v1").reset()
    assert len(gym.make("RadarJamTask/radar-team-v1").parallel_env().reset(seed=0)[0]) == 4
    env = gym.make("RadarJamTask/radar-team-v1", teammates="sweep")
    assert env.reset(seed=0)[0] in env.observation_space


def test_an_id_is_no_way_around_a_runs_budget(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import gymnasium as gym\n"
        "class Agent:\n"
        "    def __init__(self, env, seed): pass\n"
        "    def learn(self, steps): gym.make('RadarJamTask/round-v1').reset()\n"
        "    def act(self, observation): return 0\n"
    )
    (run,) = bench(f"{tmp_path}/mine.py:Agent", "round", out=tmp_path / "out", seeds=1)
    assert run.status == "failed" and "no budget counts its steps" in run.message


class Peeks:
    """Jams the place that follows the radar's, on a ring whose carriers it notes in training."""

    action_space = gym.spaces.Discrete

    def __init__(self, env, seed):
        self.env, self.carriers = env, {}

    def learn(self, steps):
        self.env.reset()
        for _ in range(steps):
            place = self.env.unwrapped.state()[26]
            self.carriers[place] = self.env.step(0)[0][5:14].argmax()

    def act(self, observation):
        return self.carriers[self.env.unwrapped.state()[26]]


class Privileged(Peeks):
    privileged = True


RING = {"scenario": "hopper", "rounds": 1, "generator": {"count": 1, "states": 12}}
SURE_RING = Task(name="ring", envs=("RadarJam/PulseOneHot-v0",), settings=RING, episodes=2)


def trained(factory, task, folder, budget=50):
    return train_within_budget(factory, task, RunInfo(task.name, 0, budget, folder))


def test_the_state_needs_the_privilege(tmp_path):
    with pytest.raises(AttributeError, match="state needs privileged = True"):
        trained(Peeks, SURE_RING, tmp_path)


def test_a_privileged_agent_reads_the_test_episodes_state_and_returns_are_unscaled(tmp_path):
    agent = trained(Privileged, SURE_RING, tmp_path)
    assert agent.budget.privileged
    assert returns_in_test(agent, SURE_RING) == pytest.approx([1, 1], abs=1e-3)


class TeamPeeks:
    def __init__(self, env, seed):
        self.env = env

    def learn(self, steps):
        envs = gym.make_vec(self.env.spec, 8)
        envs.reset()
        self.shapes = envs.state().shape[1:], self.env.unwrapped.state_space.shape

    def act(self, observation):
        return int(self.env.unwrapped.state()[0])


def test_a_team_reads_the_state_in_training_alone(tmp_path):
    agent = trained(TeamPeeks, TASKS["radar-team"], tmp_path)
    assert agent.agent.shapes == ((49,), (49,)) and not agent.budget.privileged
    with pytest.raises(ValueError, match=r"outside training, state\(\) needs privileged"):
        returns_in_test(agent, TASKS["radar-team"])


@pytest.mark.parametrize("names_it", [True, False])
def test_only_an_error_that_carries_the_budgets_refusal_is_a_cut_off(names_it, tmp_path):
    class Wraps(Peeks):
        def learn(self, steps):
            self.env.reset()
            try:
                while True:
                    self.env.step(0)
            except BudgetSpent as spent:
                raise RuntimeError(repr(spent) if names_it else "another fault") from None

    if names_it:
        assert trained(Wraps, SURE_RING, tmp_path).budget.cut_off
    else:
        with pytest.raises(RuntimeError, match="another fault"):
            trained(Wraps, SURE_RING, tmp_path)
