"""`model-aware` against exact values, and what `n-gram` and `planner` can learn."""

import itertools
from pathlib import Path

import numpy as np
import pytest

import radarjam_agents as agents
from playing import env_for
from radarjam_agents.jammers.hidden_states import CloneCounts, CloneModel, expect
from radarjam_agents.jammers.pulse_log import UNHEARD, LoggedPulse
from radarjam_bench import TASKS
from radarjam_bench.scoring.running.budget import BudgetedEnv, RunInfo, StepBudget
from support import assert_same, episode, machine, make, one_mode, total

CARRIERS = np.array([8000, 9000, 10000])
STORED = Path(__file__).parent / "data"


def exact_value(sends, moves, narrow, pulses, policy):
    """Mean hits by recursion over beliefs, under the "best" policy or under "qmdp"."""
    seen_values = [np.zeros((len(sends), 2))]

    def hits(aim):
        return (sends == aim).astype(int)

    def seen_q(left):
        later = seen_values[left - 1]
        return np.stack(
            [moves @ (hits(aim) + later[range(len(sends)), hits(aim)]) for aim in range(3)], -1
        )

    for left in range(1, pulses):
        seen_values.append(seen_q(left).max(axis=-1))

    def value(belief, jammed, left):  # The belief is not normalised.
        if not left or not belief.any():
            return 0.0
        coming, aims = belief @ moves[:, jammed], range(3)
        if policy == "qmdp":
            aims = [(belief @ seen_q(left)[:, jammed]).argmax()]
        results = []
        for aim in aims:
            parts = [sends == aim, sends != aim] if narrow else [sends == each for each in range(3)]
            later = (value(coming * part, int(hits(aim)[part].any()), left - 1) for part in parts)
            results.append(coming @ hits(aim) + sum(later))
        return max(results)

    return value(np.eye(len(sends))[0], 0, pulses) / pulses


@pytest.mark.parametrize(("reacts", "narrow"), [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_model_aware_earns_the_exact_value_of_a_small_machine(reacts, narrow):
    random, sends = np.random.default_rng(2 * reacts + narrow), np.array([0, 1, 2, 0, 1, 2])
    moves = random.dirichlet([0.2] * 6, (6, 2))[:, [0, int(reacts)]]
    states = [
        {"name": str(n), "carrier_mhz": CARRIERS[sends[n]]}
        | {
            key: dict(zip("012345", moves[n, j], strict=True))
            for j, key in enumerate(["next", "if_jammed"])
        }
        for n in range(6)
    ]
    scenario = machine(states, dwell_ms=6.6)
    scenario["jammer"]["modes"] = [
        scenario["jammer"]["modes"][0] | {"carrier_mhz": CARRIERS.tolist(), "delay_us": 1100}
    ]
    env = make(
        "Pulse", scenario=scenario, rounds=4000, intercept={"window_mhz": 500} if narrow else {}
    )
    found, oracle = (
        total(episode(env, agents.make(name, env))) / 4000 for name in ("model-aware", "oracle")
    )
    best, qmdp = (exact_value(sends, moves, narrow, 5, policy) for policy in ("best", "qmdp"))
    assert found == pytest.approx(qmdp, abs=0.012)
    assert best - 0.03 < qmdp <= best + 1e-9 < oracle - 0.01
    assert reacts or narrow or qmdp == pytest.approx(best)


def test_model_aware_sees_nothing_but_observations():
    """It plays the same when it is fed another episode's observations than its own env's."""
    settings = TASKS["wary-narrow"].at(16).env_settings() | {"rounds": 2}
    own, other = make("Pulse", **settings), make("Pulse", **settings)
    other.reset(seed=99)
    assert_same(
        episode(own, agents.make("model-aware", other)),
        episode(own, agents.make("model-aware", own)),
    )


def three_states(form="PulseFlat", **first):
    """From "a" the radar stays with chance 0.2, or goes to "b" (0.5) or "c" (0.3) for good.

    A round has two scored pulses, and the jammer hears only where it aims.
    """
    states = [
        {"name": "a", "carrier_mhz": 8000, "next": {"a": 0.2, "b": 0.5, "c": 0.3}} | first,
        {"name": "b", "carrier_mhz": 9000, "next": "b"},
        {"name": "c", "carrier_mhz": 10000, "next": "c"},
    ]
    scenario = machine(states, dwell_ms=3.3)
    spot = scenario["jammer"]["modes"][0] | {"carrier_mhz": CARRIERS.tolist(), "delay_us": 1100}
    scenario["jammer"]["modes"] = [spot]
    return make(form, scenario=scenario, rounds=1, intercept={"window_mhz": 500})


def after_a_miss(env, agent, action):
    """Play `action` in the agent's place until it misses the first pulse, and let it see that."""
    for seed in range(100):
        agent.reset()
        agent.act(env.reset(seed=seed)[0])
        agent.assume_action(action)
        observation, reward, *_ = env.step(action)
        if reward == 0:
            return agent.act(observation)
    raise AssertionError("it never missed")


def test_model_aware_shows_its_belief_and_values():
    agent = agents.make("model-aware", env := three_states())
    with pytest.raises(ValueError, match="call act first"):
        agent.belief  # noqa: B018
    assert agent.act(env.reset(seed=0)[0]) == 1
    assert agent.belief == pytest.approx([1, 0, 0])
    assert agent.action_values == pytest.approx(np.array([0.2, 0.5, 0.3]) / 2)

    assert after_a_miss(env, agent, 1) == 2
    assert agent.belief == pytest.approx([0.4, 0, 0.6])
    assert agent.action_values == pytest.approx(np.array([0.08, 0.2, 0.72]) / 2)


@pytest.mark.parametrize(("form", "action"), [("PulseFlat", 0), ("Pulse", np.zeros(3, int))])
def test_model_aware_follows_another_agents_actions(form, action):
    agent = agents.make("model-aware", env := three_states(form))
    after_a_miss(env, agent, action)
    assert agent.belief == pytest.approx([0, 0.625, 0.375])
    with pytest.raises(ValueError, match="is not in"):
        agent.assume_action(action + 3)


def test_model_aware_values_count_what_jamming_leads_to():
    """Once jammed, "a" goes to "b" for sure, so that hit is worth a second one."""
    agent = agents.make("model-aware", env := three_states(if_jammed="b"))
    agent.act(env.reset(seed=0)[0])
    later = 0.2 * np.array([1, 0.5, 0.5]) + 0.8
    assert agent.action_values == pytest.approx((np.array([0.2, 0.5, 0.3]) + later) / 2)


def test_model_aware_values_rounds_by_the_return_to_come():
    agent = agents.make("model-aware", env := three_states("Round"))
    agent.act(env.reset(seed=0)[0])
    assert agent.action_values == pytest.approx([(0.5 + 0.2 * 0.5 + 0.8) / 2], abs=0.02)
    with pytest.raises(ValueError, match="no belief"):
        agent.belief  # noqa: B018


def test_model_aware_is_the_oracle_where_nothing_is_hidden():
    env = TASKS["markov-modes"].at(8).make("RadarJam/Round-v0")
    aware, oracle = (agents.make(name, env) for name in ("model-aware", "oracle"))
    for seed in range(3):
        assert_same(episode(env, aware, seed), episode(env, oracle, seed))


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("model-aware", {}, "jitter"),
        (
            "model-aware",
            {"scenario": "hopper", "intercept": {"carrier_mhz": 1}},
            "errors of measurement",
        ),
        ("planner", {}, "only its carrier"),
    ],
)
def test_what_they_cannot_play_is_refused_by_name(name, settings, cause):
    with pytest.raises(agents.UnsupportedEnv, match=cause):
        agents.make(name, make("Pulse", **settings))


def test_n_gram_resolves_a_stagger_that_revisits_a_value():
    carriers = {"stagger": [8500, 9500, 8500, 10500, 8500, 9500, 11500]}
    env = make("Pulse", scenario=one_mode(carrier_mhz=carriers), rounds=3)
    steps = episode(env, agents.make("n-gram", env))
    assert total(steps[-60:]) == pytest.approx(1)
    assert total(steps[:7]) < 3 / 60


@pytest.mark.bounds
def test_the_e_step_equals_a_sum_over_every_path():
    """Two carriers with two clones each and the erratic state, over four pulses."""
    random, model = np.random.default_rng(0), CloneModel.new(5)
    model.moves[:], model.starts[:] = random.dirichlet([3] * 5, 5), random.dirichlet([3] * 5)
    model.moves_back[:], model.wariness[:4] = model.moves.T, random.uniform(0.2, 0.8, 4)
    pulses, unheard = (
        [(UNHEARD, 0), (1, 1), (0, UNHEARD), (0, 0)],
        np.array([[0.1, 1], [1, 0.1]], np.float32),
    )
    sends = np.array([[1, 0], [1, 0], [0, 1], [0, 1], [0.5, 0.5]])
    moves, flights, evidence = np.zeros((5, 5)), np.zeros(5), 0.0
    for *path, fled in itertools.product(*[range(5)] * 4, [False, True]):
        chance = (
            model.starts[path[0]] * model.moves[path[0], path[1]] * model.moves[path[2], path[3]]
        )
        wariness = model.wariness[path[1]]  # Only pulse 1 is jammed and has a successor.
        chance *= (
            wariness * (path[2] == 4) if fled else (1 - wariness) * model.moves[path[1], path[2]]
        )
        for state, (aim, carrier) in zip(path, pulses, strict=True):
            chance *= sends[state] @ unheard[aim] if carrier == UNHEARD else sends[state, carrier]
        evidence, flights[path[1]] = evidence + chance, flights[path[1]] + chance * fled
        for number, move in enumerate(itertools.pairwise(path)):
            moves[move] += chance * (not fled or number != 1)
    counts, log, work = (
        CloneCounts.zeros(5),
        np.array([pulses], LoggedPulse.dtype),
        np.zeros((7, 5), np.float32),
    )
    likelihood = expect.call(model, unheard, log, np.array([4]), np.array([0]), work, counts)
    assert 4 * likelihood == pytest.approx(np.log(evidence), rel=1e-5)
    assert counts.moves * model.moves == pytest.approx(moves / evidence, abs=1e-5)
    assert counts.flights == pytest.approx(flights / evidence, abs=1e-5)


def scores(task, names, steps, **settings):
    env, returns = task.make(task.envs[0]), {}
    for name in ("random", "model-aware", *names):
        agent = agents.make(name, env, **settings if name == "planner" else {})
        agents.train(agent, env, steps)
        getattr(agent, "eval", int)()
        returns[name] = sum(
            total(episode(env, agent, seed)) for seed in range(min(task.episodes, 30))
        )
    return [
        (returns[name] - returns["random"]) / (returns["model-aware"] - returns["random"])
        for name in names
    ]


@pytest.mark.bounds
def test_planner_learns_restraint():
    assert scores(TASKS["wary"], ["planner"], 40_000, clones=12)[0] > 0.85


def test_planner_and_n_gram_learn_through_a_narrow_receiver():
    task = TASKS["narrow-receiver"].at(12)
    planner, n_gram = scores(task, ["planner", "n-gram"], 40_000, clones=8)
    assert planner > 0.9
    assert n_gram > 0


def test_planner_learns_each_new_radar_within_its_episode():
    task = TASKS["unseen-wary"].at(10)
    task = task.changed(
        settings=task.settings | {"generator": task.settings["generator"] | {"count": 32}}
    )
    assert scores(task, ["planner"], 20_000, new_radars=True, episode_iterations=10)[0] > 0.6


def test_planner_keeps_its_trained_model_when_rounds_open_anywhere():
    task = TASKS["narrow-receiver"].at(12)
    task = task.changed(settings=task.settings | {"random_phase": True})
    assert scores(task, ["planner"], 40_000, clones=8)[0] > 0.8


@pytest.mark.parametrize(("task", "new_radars"), [("unseen-wary@8", True), ("wary", False)])
def test_the_task_tells_planner_whether_radars_change(task, new_radars, tmp_path):
    run = RunInfo(task, 0, 0, tmp_path)
    env = BudgetedEnv(env_for("planner"), StepBudget(0), run)
    assert agents.make("planner", env).settings.new_radars is new_radars
    assert agents.make("planner", env, new_radars=False).settings.new_radars is False


@pytest.mark.parametrize("radars", [1, 64])
def test_a_planner_that_inferred_whether_radars_change_acts_as_it_did(radars, tmp_path):
    """radarjam 0.2 saved these checkpoints, and then played these actions."""
    generator = {"count": radars, "states": 8, "slip": 0.1, "wariness": 0.35}
    env = make("PulseFlat", scenario="hopper", generator=generator, rounds=3)
    agent = agents.load(STORED / f"planner-{radars}-format-1.npz", env)
    assert agent.settings.new_radars is (radars > 1)
    agent.save(tmp_path / "again.npz")
    with np.load(STORED / "planner-format-1-actions.npz") as file:
        expected = file[str(radars)].tolist()
    for player in (agent, agents.load(tmp_path / "again.npz", env)):
        player.reset()
        observation = env.reset(seed=5)[0]
        for action in expected:
            assert player.act(observation) == action
            observation, *outcome, _ = env.step(action)
            player.observe(observation, *outcome)


def test_planner_steers_a_radar_that_switches_at_random(tmp_path):
    task = TASKS["markov-modes"].at(8)
    assert scores(task, ["planner"], 3000)[0] > 0.9
    env = task.make(task.envs[0])
    agent = agents.make("planner", env)
    agents.train(agent, env, 100)
    agent.save(tmp_path / "planner")
    assert_same(episode(env, agents.load(tmp_path / "planner", env)), episode(env, agent))


def test_each_run_has_its_own_radar_in_training_and_test_alike():
    def radar(task, test, seed):
        tables = task.make(task.envs[0], test, seed).game.sim.tables
        return tables.rows.tobytes() + tables.outcomes.tobytes()

    for name in ("wary", "narrow-receiver", "wary-narrow", "markov-modes"):
        task = TASKS[name]
        assert radar(task, False, 0) == radar(task, True, 0) != radar(task, False, 1)
    training, test = (
        TASKS["unseen-wary"].env_settings(test)["generator"] for test in (False, True)
    )
    assert (training["count"] >= 1000, training.get("split", "train"), test["split"]) == (
        True,
        "train",
        "test",
    )
