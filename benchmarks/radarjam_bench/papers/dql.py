"""`radarjam reproduce dql` and `radarjam demo`."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps
from rich.console import Console
from rich.text import Text

from radarjam_agents.jammers.dql import DQLSettings, PaperDQL
from radarjam_agents.training import TrainingLoop
from radarjam_bench.papers import dql_claims, dql_figures, dql_readings
from radarjam_bench.papers.findings import Findings, over_runs
from radarjam_bench.papers.jamming_runs import ROUNDS, Runs, Setup, ceiling_db, play_all
from radarjam_bench.publishing import publishing
from radarjam_bench.variations import finer_grids
from radarjam_envs.adaptive.hierarchy import ROUND_START
from radarjam_envs.adaptive.model.state import TRACE_LENGTH
from radarjam_envs.adaptive.scenario import load_scenario
from radarjam_envs.core.agent_protocol import Agent
from radarjam_envs.core.canvas import BACKGROUND, GOOD, write

LEARNERS = {
    "dql-paper": Setup("dql-paper"),
    "q-learning-paper": Setup("q-learning-paper"),
    "chaos-ga": Setup("chaos-ga"),
    # With ε held at 1 it draws every action at random, on the compiled path.
    "random": Setup("q-learning-paper", {"decay": 0.0}),
    "dql": Setup("dql"),
    "q-learning": Setup("q-learning"),
    "counterfactual": Setup("counterfactual"),
}

CHANGES = {
    "state": ("frequency_state", "time_state"),
    "what ε counts": ("epsilon_counts",),
    "exploration": ("exploration",),
    "step size": ("averaging", "step_size", "outer_step_size"),
    "discount": ("discount",),
    "rewards": ("outer_reward",),
    "one delay table": ("share_tables",),
}
"""All that separates `dql-paper` from `dql`."""

FINER = 1, 2, 4, 8, 12
"""Figure 8 divides each grid's step by these."""

_ROUNDS_FILMED = 4
_PULSES_FILMED = 8


def ablation() -> dict[str, Setup]:
    """Each change added in turn to `dql-paper`, then each taken alone from `dql`."""
    ours = dict(DQLSettings())
    printed = PaperDQL.preset
    added: dict[str, object] = {}
    setups = {}
    for change, keys in CHANGES.items():
        added = added | {key: ours[key] for key in keys}
        setups[f"… and {change}"] = Setup("dql-paper", added)
    for change, keys in CHANGES.items():
        setups[f"dql without {change}"] = Setup("dql", {key: printed[key] for key in keys})
    return setups


def scaled_setups() -> dict[tuple[str, int], Setup]:
    """Figure 8's runs. State bins stay as on the paper's grids, so only the actions multiply."""
    setups = {}
    paper = load_scenario("paper")
    bins = {"bin_widths": {"carrier_mhz": 500, "pri_us": 100}}
    for factor in FINER:
        scenario = finer_grids(paper, factor)
        actions = sum(math.prod(map(len, mode.grids())) for mode in scenario.jammer.modes)
        for agent in ("dql-paper", "q-learning-paper", "dql", "q-learning"):
            setups[agent, actions] = Setup(agent, bins, {"scenario": scenario})
        setups["counterfactual", actions] = Setup("counterfactual", {}, {"scenario": scenario}, 30)
    return setups


def reproduce(out: Path, runs: int, seed: int, workers: int) -> None:
    """Figures 5 to 8, the claims, the ablation, and the claims under other readings."""
    with publishing(out, "reproduce-dql") as draft:
        _reproduce(Findings(draft), runs, seed, workers)


def _reproduce(findings: Findings, runs: int, seed: int, workers: int) -> None:
    steps = ablation()
    everything = play_all(LEARNERS | steps, runs, seed, workers)
    results = {name: everything[name] for name in LEARNERS}
    scaled = play_all(scaled_setups(), runs, seed, workers, "Scaling")
    agents = {name: Setup(name) for name in ("dql-paper", "dql")}
    learned = over_runs(dql_claims.learned_modes, agents, runs, seed, workers, "Choosing modes")
    choices = {name: modes for name, (modes,) in learned.items()}

    findings.figure("figure5", *dql_figures.time_frequency(seed))
    findings.figure("figure6", *dql_figures.jsr_curves(results))
    findings.figure("figure7", *dql_figures.threat_curves(results))
    findings.figure("figure8", *dql_figures.scaling(scaled))
    findings.table("learners", dql_claims.outcomes(f"{runs} runs of 200 rounds", "agent", results))
    findings.table("claims", dql_claims.claims(results, choices))
    path = {name: everything[name] for name in ("dql-paper", *steps)}
    findings.table("ablation", dql_claims.outcomes("From dql-paper to dql", "settings", path))
    for name, table in dql_readings.tables(runs, seed, workers).items():
        findings.table(name, table)


def demo(out: Path, runs: int, seed: int) -> None:
    """Dual and standard Q-learning against the paper's radar."""
    agents = "dql", "q-learning"
    results = play_all({name: Setup(name) for name in agents}, runs, seed, workers=1)
    in_guidance = {f"{name} from mode 7": Setup(name, env={"start_mode": 7}) for name in agents}
    hard = play_all(in_guidance, runs, seed, workers=1)
    comparison = dql_claims.outcomes(f"{runs} runs of 200 rounds", "agent", results | hard)
    with publishing(out, "demo") as draft:
        findings = Findings(draft)
        findings.figure("jsr", *dql_figures.jsr_curves(results))
        findings.figure("threat", *dql_figures.threat_curves(results))
        findings.table("comparison", comparison)
        _animate(draft / "learning.gif", seed)
    print(f"The plots, and a film of the contest, are in {out}\n")
    Console().print(Text(demo_in_words(results["dql"], results["q-learning"])), width=100)


def demo_in_words(dql: Runs, standard: Runs) -> str:
    """The demo's table in words."""
    ends = (
        f"With {name}, JSR ends at {runs.final_db():.2f} dB, and the radar spends "
        f"{runs.rounds_at(dql_claims.GUIDANCE):.0f} of {ROUNDS} rounds in guidance."
        for name, runs in (("dual Q-learning (dql)", dql), ("standard Q-learning", standard))
    )
    return (
        "What these numbers mean: JSR is the jamming-to-signal ratio at the radar, so higher is "
        f"better for the jammer, and {ceiling_db():.2f} dB is the most that it can reach. A radar "
        "that is jammed too weakly climbs from search to guidance, its most dangerous level. The "
        f"return is the jammer's total reward, at most {ROUNDS}: each round pays up to 1 for JSR, "
        "and costs up to 1 for the radar's level. The rows 'from mode 7' start in guidance."
        f"\n\n{' '.join(ends)}\n\n"
        "Both learners use radarjam's settings. `radarjam reproduce dql` tries the paper's."
    )


def _film(agent: Agent, env: Any, caption: str, seed: int) -> Iterator[Image.Image]:
    """Some pulses from each round of an episode, under a caption."""
    loop = TrainingLoop(env, seed)
    for _ in range(_ROUNDS_FILMED):
        loop.run(agent, TRACE_LENGTH)
        for _ in range(_PULSES_FILMED):
            loop.run(agent, 1)
            frame = ImageOps.expand(Image.fromarray(env.render()), (0, 34, 0, 0), BACKGROUND)
            write(frame, 58, 8, caption, GOOD, 20)
            yield frame
        while not loop.observation[ROUND_START]:
            loop.run(agent, 1)


def _animate(path: Path, seed: int) -> None:
    """Side by side from guidance: random play, and `dql` driving the radar down to search."""
    settings = {"render_mode": "rgb_array", "start_mode": 6, "rounds": _ROUNDS_FILMED}
    (env, untrained), (other_env, trained) = (
        Setup(name, env=settings).start(seed, 0) for name in ("random", "dql")
    )
    trained.play(ROUNDS)
    trained.eval()
    pairs = zip(
        _film(untrained, env, "Random jamming: the radar stays locked on", seed),
        _film(trained, other_env, f"After {ROUNDS} rounds of learning: it is driven back", seed),
        strict=True,
    )
    frames = [
        Image.fromarray(np.hstack([*map(np.asarray, pair)])).quantize(
            method=Image.Quantize.FASTOCTREE
        )
        for pair in pairs
    ]
    frames[0].save(path, save_all=True, append_images=frames[1:], duration=400, loop=0)
