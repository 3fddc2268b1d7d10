"""The `radarjam` command. Each subcommand imports what it needs, so that `--help` stays quick."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

if TYPE_CHECKING:
    from radarjam_bench.scoring.reports.summary import Summary
    from radarjam_bench.scoring.reports.tournaments import CrossPlay, Tournaments

_STYLE: dict[str, Any] = {"rich_markup_mode": None, "no_args_is_help": True}
app = typer.Typer(
    help="Reinforcement-learning environments for radar-versus-jammer research.",
    add_completion=False,
    pretty_exceptions_enable=False,
    **_STYLE,
)
reproduce = typer.Typer(help="A paper's figures, and its claims beside ours.", **_STYLE)
scenario = typer.Typer(help="Work with scenario files.", **_STYLE)
app.add_typer(reproduce, name="reproduce")
app.add_typer(scenario, name="scenario")

_AGENT = (
    "A built-in name, file.py:Class, module:Class or a checkpoint, with any settings and label, "
    "as in 'small=ppo(n_envs=16)'."
)
_AGENTS = f"{_AGENT} Repeat it for more."
_TASK = "A task, a group (core, classic, hard or channels), TASK@DIAL or a scenario file."

Out = Annotated[Path, Option(help="The folder to write to.", file_okay=False)]
Runs = Annotated[int, Option(min=2, max=100_000, help="Independent runs.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same data.")]
Seeds = Annotated[int, Option(min=1, help="Runs of each pairing.")]
Workers = Annotated[int | None, Option(min=1, help="Processes.  [default: all cores]")]
Backend = Annotated[str, Option(help="local or ray.")]
Gpus = Annotated[float, Option(min=0, help="GPUs that Ray reserves for each run.")]
Timeout = Annotated[
    float | None,
    Option(help="Seconds after which a run fails.  [default: 3600, and 1 for each 100 steps]"),
]
FirstSeed = Annotated[int, Option(min=0, help="The seeds count up from this one.")]
Resume = Annotated[
    bool, Option("--resume", help="Keep saved results: you vouch that your agents are unchanged.")
]
Dev = Annotated[bool, Option("--dev", help="Play the radars and episodes that are for tuning.")]


@app.command()
def demo(out: Out = Path("results/demo"), runs: Runs = 100, seed: Seed = 0) -> None:
    """Train dual and standard Q-learning against the paper's radar, and plot them."""
    from radarjam_bench.papers import dql

    dql.demo(out, runs, seed)


@app.command("list")
def list_everything() -> None:
    """Show the environments, agents, tasks and scenarios."""
    from radarjam_bench.listing import catalogue

    for table in catalogue():
        table.show()


@reproduce.command("dql")
def reproduce_dql(
    out: Out = Path("results/dql"), runs: Runs = 500, seed: Seed = 0, workers: Workers = None
) -> None:
    """The dual Q-learning paper: Figures 5 to 8, its claims, and an ablation."""
    from radarjam_bench.papers import dql

    dql.reproduce(out, runs, seed, workers or -1)
    print(f"The figures and their data are in {out}")


@reproduce.command("eccm")
def reproduce_eccm(
    out: Out = Path("results/eccm"), runs: Runs = 100, seed: Seed = 0, workers: Workers = None
) -> None:
    """The adaptive ECCM paper: Figure 3, regret, sweeps and the detector."""
    from radarjam_bench.papers import eccm

    eccm.reproduce(out, runs, seed, workers or -1)
    print(f"The figures and their data are in {out}")


@app.command()
def bench(
    agent: Annotated[list[str], Option(help=_AGENTS)],
    task: Annotated[list[str] | None, Option(help=f"{_TASK} Repeatable.  [default: all]")] = None,
    seeds: Seeds = 10,
    first_seed: FirstSeed = 0,
    out: Out = Path("results/bench"),
    budget: Annotated[int | None, Option(min=1, help="Steps, in place of each task's own.")] = None,
    dev: Dev = False,
    final_only: Annotated[
        bool, Option("--final-only", help="Skip the learning curve's smaller budgets.")
    ] = False,
    resume: Resume = False,
    workers: Workers = None,
    backend: Backend = "local",
    gpus: Gpus = 0.0,
    timeout: Timeout = None,
) -> None:
    """Train and score agents, then report. Exits 1 if a run failed."""
    import radarjam_bench

    schedule: dict[str, Any] = {"seeds": seeds, "first_seed": first_seed, "resume": resume}
    schedule |= {"workers": workers, "backend": backend, "gpus": gpus, "timeout_s": timeout}
    runs = radarjam_bench.bench(
        agent,
        task or radarjam_bench.TASKS,
        out=out,
        budget=budget,
        dev=dev,
        final_only=final_only,
        **schedule,
    )
    report([out])
    raise typer.Exit(any(run.status == "failed" for run in runs))


@app.command()
def report(
    folders: Annotated[
        list[Path] | None, Argument(help="What bench or tournament wrote.  [default: baselines]")
    ] = None,
    out: Annotated[
        Path | None, Option(help="[default: report, in the first folder]", file_okay=False)
    ] = None,
    baselines: Annotated[bool, Option(help="Show the shipped results alongside.")] = True,
    agent: Annotated[list[str] | None, Option(help="Only this agent of yours. Repeatable.")] = None,
    baseline: Annotated[
        list[str] | None, Option(help="Only this shipped baseline. Repeatable.")
    ] = None,
) -> None:
    """Print tables from saved results, and write them and figures for a paper."""
    from radarjam_bench.scoring.reporting import report_in_parts

    out = out or (folders[0] if folders else Path("results/baselines")) / "report"
    parts = report_in_parts(folders or None, out, baselines and (baseline or True), agent)
    _show(*parts)
    print(f"The report is {out / 'report.html'}")


def _show(*parts: "Summary | Tournaments | CrossPlay") -> None:
    for part in parts:
        for table in part.tables().values():
            table.show()
        for note in part.notes():
            print(note)


@app.command()
def watch(
    agent: Annotated[str, Argument(help=_AGENT)],
    task: Annotated[str, Option(help="A task, TASK@DIAL or a scenario file.")] = "paper",
    out: Annotated[Path, Option(help="The GIF to write.", dir_okay=False)] = Path("film.gif"),
    seed: Annotated[int, Option(min=0, help="Which of bench's runs to repeat.")] = 0,
    dev: Dev = False,
    budget: Annotated[int | None, Option(min=1, help="Steps, in place of the task's own.")] = None,
    start: Annotated[int, Option(min=0, help="Steps to play before filming.")] = 0,
    frames: Annotated[int, Option(min=1, max=2000, help="The most steps to film.")] = 200,
    timeout: Timeout = None,
) -> None:
    """Train an agent as bench does, and film its first test episode."""
    import radarjam_bench

    options = {"seed": seed, "dev": dev, "start": start, "frames": frames}
    total = radarjam_bench.watch(agent, task, out=out, budget=budget, timeout_s=timeout, **options)
    print(f"The episode's return is {total:.4g}. The film is {out}")


@app.command()
def ship(folder: Annotated[Path, Argument(help="What bench wrote.")]) -> None:
    """Add a folder's runs to the baselines that ship with this checkout of radarjam."""
    from radarjam_bench.scoring.records.shipped import ship

    for path in ship(folder):
        print(f"Wrote {path}")


@app.command()
def tournament(
    game: Annotated[str, Option(help="duel, pap, channels, or your own as module:Class.")] = "duel",
    radar: Annotated[list[str] | None, Option(help=_AGENTS)] = None,
    jammer: Annotated[list[str] | None, Option(help=_AGENTS)] = None,
    seeds: Seeds = 10,
    first_seed: FirstSeed = 0,
    out: Out = Path("results/tournament"),
    practice: Annotated[int | None, Option(min=0, help="Steps before a match.")] = None,
    scenario: Annotated[str | None, Option(help="A scenario of that game.")] = None,
    resume: Resume = False,
    workers: Workers = None,
    backend: Backend = "local",
    gpus: Gpus = 0.0,
    timeout: Timeout = None,
) -> None:
    """Play every radar against every jammer. Exits 1 if a match failed."""
    import radarjam_bench

    schedule: dict[str, Any] = {"seeds": seeds, "first_seed": first_seed, "resume": resume}
    schedule |= {"workers": workers, "backend": backend, "gpus": gpus, "timeout_s": timeout}
    result = radarjam_bench.tournament(
        game, radar, jammer, out=out, practice=practice, scenario=scenario, **schedule
    )
    _show(result)
    print(f"The heat map and its data are in {out / result.matches[0].game}")
    raise typer.Exit(any(each.status == "failed" for each in result.matches))


@app.command()
def selfplay(
    game: Annotated[str, Option(help="duel, channels, or your own as module:Class.")] = "duel",
    scenario: Annotated[
        str | None, Option(help="A scenario of that game.  [the duel's default: uneven-duel]")
    ] = None,
    out: Out = Path("results/selfplay"),
    steps: Annotated[int, Option(min=1, help="Steps that each side learns from.")] = 12_000_000,
    pool: Annotated[int, Option(min=0, help="Past selves to keep as opponents.")] = 0,
    memory: Annotated[
        bool, Option(help="Train torch-ppo-gru on whole observations. The curve is then a bound.")
    ] = False,
    checkpoints: Annotated[int, Option(min=1, help="How often to save and judge.")] = 16,
    seed: Seed = 0,
    resume: Annotated[bool, Option("--resume", help="Go on from the last checkpoints.")] = False,
) -> None:
    """Train torch-ppo on both sides of a game, and plot how exploitable each is."""
    import radarjam_bench

    plan: dict[str, Any] = {"steps": steps, "pool": pool, "checkpoints": checkpoints, "seed": seed}
    result = radarjam_bench.selfplay(out, scenario, game=game, memory=memory, resume=resume, **plan)
    result.table().show()
    print(*result.summary(), f"The plot, radar.npz and jammer.npz are in {out}", sep="\n")


@scenario.command("check")
def check_scenario(
    file: Annotated[str, Argument(help="A TOML file or a built-in name.")],
    out: Out = Path("results/scenarios"),
) -> None:
    """Validate a scenario, draw it, and say what the best play reaches."""
    from radarjam_bench.scoring.games import holds_channels

    if holds_channels(file):
        from radarjam_bench.channel_check import check
    else:
        from radarjam_bench.scenario_check import check

    print(f"The scenario is valid. Its patterns are drawn in {check(file, out)}")


def main() -> None:
    """Run the command. Bad usage exits 2 with one message."""
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    os.environ["MPLBACKEND"] = "agg"  # A notebook passes on its own, which may not be installed.
    try:
        app()
    except (ValueError, OSError) as error:
        from radarjam_envs.core.settings import InputError

        if not isinstance(error, InputError | OSError):
            raise
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
