"""`watch`: film any agent on any task."""

from functools import partial
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from PIL import Image
from pydantic import Field

from radarjam_bench.publishing import publishing
from radarjam_bench.scoring.running import trial
from radarjam_bench.scoring.running.agent_spec import AgentSpec, GivenAgent, find_agent
from radarjam_bench.scoring.running.budget import RunInfo
from radarjam_bench.scoring.running.by_value import pack, unpack
from radarjam_bench.scoring.running.process import Call, CallResult, in_fresh_process
from radarjam_bench.scoring.running.schedule import Timeout, default_timeout_s
from radarjam_bench.scoring.running.seeding import root_seed_of
from radarjam_bench.scoring.tasks import Task, find_tasks
from radarjam_envs.core.settings import Count, Index, InputError, Settings


class _Options(Settings):
    seed: Index = 0
    dev: bool = False
    start: Index = 0
    frames: Annotated[Count, Field(le=2000)] = 200
    timeout_s: Timeout = None


def _film(
    agent: AgentSpec, packed: bytes, options: _Options, out: Path, scratch: Path
) -> CallResult:
    trial.prepare_process(root_seed_of(options.seed, options.dev))
    factory = agent.load(as_script=True)
    task = unpack(packed)
    run = RunInfo(task.name, options.seed, task.budget, scratch / "agent")
    with trial.showing_progress(f"{agent.name} on {task.name}"):
        trained = trial.train_within_budget(factory, task, run, dev=options.dev)
    evaluator = trial.Evaluator(trained, task, render_mode="rgb_array")
    env: Any = evaluator.env
    rewards = []
    images = []
    for number, step in enumerate(evaluator.steps(0)):
        rewards.append(step[1] / evaluator.reward_scale)
        if options.start <= number < options.start + options.frames:
            images.append(Image.fromarray(env.render()).quantize(method=Image.Quantize.FASTOCTREE))
    if not images:
        late = f"the episode ends after {len(rewards)} steps, before the film would start"
        return {"status": "failed", "message": late}
    pace = {"duration": 1000 / env.metadata["render_fps"], "loop": 0}
    images[0].save(out, "GIF", save_all=True, append_images=images[1:], **pace)
    return {"return": float(sum(rewards))}


def watch(
    agent: GivenAgent,
    task: str | Path | Task = "paper",
    *,
    out: str | PathLike[str],
    budget: int | None = None,
    **options: Any,
) -> float:
    """Train an agent as `bench` does, film its first test episode as a GIF, and give its return.

    `options` are `seed=0`, `dev=False`, `start=0` steps to skip, `frames=200` and `timeout_s`.
    """
    chosen = _Options.from_keywords(options)
    spec = find_agent(agent)
    tasks = find_tasks([task])
    if len(tasks) != 1:
        raise InputError(f"a film is of one task, and {task} names {len(tasks)}")
    if Path(out).suffix.casefold() != ".gif":
        raise InputError(f"the film is a GIF, so {out} should end in .gif")
    filmed = tasks[0].changed(dial=None, budget=tasks[0].budget if budget is None else budget)
    filmed = filmed.for_dev() if chosen.dev else filmed
    packed = pack(filmed, f"task {filmed.name!r}")
    with publishing(Path(out).parent, "watch") as draft:
        work = partial(_film, spec, packed, chosen, draft / Path(out).name)
        outcome = in_fresh_process(
            Call.of(work, chosen.timeout_s or default_timeout_s(filmed.budget))
        )
        if outcome["status"] != "done":
            raise InputError(f"cannot film {spec.name} on {filmed.name}: {outcome['message']}")
    return float(outcome["return"])
