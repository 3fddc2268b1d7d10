import numpy as np
import pytest

import radarjam_agents as agents
from radarjam_agents import Hierarchical
from radarjam_bench.scoring.running.budget import BudgetedEnv, StepBudget
from support import Constant, episode, make, physical, rounds, total


class Recorder:
    def __init__(self, env, seed):
        self.env, self.seen, self.rewards = env, [], []

    def act(self, observation):
        self.seen.append(observation)
        return np.ones(self.env.action_space.shape, int)

    def observe(self, observation, reward, terminated, truncated):
        self.rewards.append(reward)


class OwnLoop:
    """Has `learn` and no `observe`, as an SB3 agent does."""

    def __init__(self, env, seed):
        self.env, self.steps = env, []

    def act(self, observation):
        return np.zeros(self.env.action_space.shape, int)

    def learn(self, steps):
        observation, _ = self.env.reset(seed=0)
        for _ in range(steps):
            self.steps.append(self.env.step(self.act(observation)))
            observation = self.env.reset()[0] if self.steps[-1][3] else self.steps[-1][0]


@pytest.mark.parametrize("form", ["Pulse", "PulseFlat"])
def test_each_level_sees_its_own_steps(form):
    env = make(form, rounds=3)
    agent = Hierarchical(env, outer=Recorder, inner=Recorder)
    steps = episode(env, agent)
    assert agent.outer.env.action_space.n == 2
    assert (len(agent.outer.seen), len(agent.inner.seen)) == (3, len(steps))
    assert sum(agent.outer.rewards) == pytest.approx(total(steps)) == sum(agent.inner.rewards)
    assert set(physical(env, agent.inner.seen)["jamming_mode"]) == {1}
    assert set(physical(env, agent.outer.seen)["jamming_mode"]) == {-1}


def test_the_outer_choice_overrules_the_inner_one():
    env = make("Pulse", rounds=2)
    agent = Hierarchical(env, outer=lambda env, seed: Constant(1), inner="oracle")
    assert rounds(episode(env, agent), "round_jsr_db") == pytest.approx([6.22, 6.33], abs=0.005)


@pytest.mark.parametrize(("outer", "inner"), [("dql", "dql"), ("q-learning", "counterfactual")])
def test_online_learners_learn_together(outer, inner):
    env = make("Pulse", start_mode=7)
    agent = Hierarchical(env, outer=outer, inner=inner)
    agent.learn(25_000)
    agent.eval()
    assert rounds(episode(env, agent), "round_jsr_db")[-1] == pytest.approx(7.98, abs=0.005)


def test_a_level_with_its_own_loop_trains_against_a_frozen_partner():
    env = make("Pulse")
    agent = Hierarchical(env, outer=OwnLoop, inner=Recorder)
    agent.learn_outer(3)
    assert [step[4]["round_over"] for step in agent.outer.steps] == [True] * 3
    assert (len(agent.inner.seen), agent.inner.rewards) == (60 + 88 + 132, [])

    agent = Hierarchical(env, outer=Recorder, inner=OwnLoop, flat=True)
    agent.learn_inner(70)
    assert agent.inner.env.action_space.n == 104
    assert (len(agent.outer.seen), agent.outer.rewards) == (2, [])
    assert agent.inner.env.action_masks().tolist() == [0] * 72 + [1] * 32


@pytest.mark.parametrize(("inner", "share"), [("dql", 20_000), ("follower", 40_000)])
def test_levels_that_take_turns_share_the_pulses(inner, share):
    env = BudgetedEnv(make("Pulse"), budget := StepBudget(40_000))
    agent = Hierarchical(env, outer=OwnLoop, inner=inner)
    agent.learn(40_000)
    assert 0.8 * share < budget.spent - (40_000 - share) <= share
    assert len(agent.outer.steps) > 0.7 * share / 169


def test_it_needs_a_pulse_environment():
    with pytest.raises(ValueError, match="Pulse-v0"):
        Hierarchical(make("Round"), outer="random", inner=agents.factory("random"))


def test_a_level_is_named_as_in_the_benchmark(tmp_path):
    env = make("Pulse")
    trained = agents.make("dql", env)
    trained.learn(20_000)
    trained.eval()
    trained.save(tmp_path / "dql.npz")
    agent = agents.Hierarchical(env, outer="q-learning(bonus=0.25)", inner=tmp_path / "dql.npz")
    assert agent.outer.settings.bonus == 0.25
    observation = env.reset(seed=0)[0]
    assert agent.inner.act(observation).tolist() == trained.act(observation).tolist()
    with pytest.raises(ValueError, match=r"outer: .*did you mean .*'dql'"):
        agents.Hierarchical(env, outer="dlq", inner="dql")
