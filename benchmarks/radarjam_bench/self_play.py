"""Self-play: `torch-ppo` on both sides of a game, and its exploitability as it trains."""

import json
import sys
from os import PathLike
from pathlib import Path
from typing import Any, Literal, NamedTuple

from matplotlib.figure import Figure

from radarjam_bench.figures import new_figure, save_with_data
from radarjam_bench.output import Table, with_progress
from radarjam_bench.publishing import publishing
from radarjam_bench.scoring.games import find_game, scenario_settings, views_of
from radarjam_bench.self_play_sides import LEARNING, DuelLearner, Learner, Point, SelfPlayOptions
from radarjam_envs.core.game import JAMMER, RADAR, SIDES, Game
from radarjam_envs.core.settings import InputError, Settings
from radarjam_envs.duel.game import DuelGame

_PROGRESS_FILE = "selfplay.json"


class _Progress(Settings):
    """`selfplay.json`: what a run was asked to do, and its curve so far."""

    format: Literal[1] = 1
    options: dict[str, object]
    curve: list[Point]


class SelfPlay(NamedTuple):
    """The curve, and uniform play's exploitability by role. Unless `exact`, points are bounds."""

    curve: list[Point]
    uniform: list[float]
    exact: bool

    def table(self) -> Table:
        """The curve as a table."""
        kind = "Exploitability" if self.exact else "A trained response's gain"
        return Table(kind, Point._fields, self.curve)

    def summary(self) -> list[str]:
        """Where each side ended, beside uniform play."""
        bound = "" if self.exact else "at least "
        return [
            f"The {side} is exploitable by {bound}{last:.2f}, and uniform play by {uniform:.2f}."
            for side, last, uniform in zip(SIDES, self.curve[-1][1:], self.uniform, strict=True)
        ]

    def figure(self) -> Figure:
        """The curve, with uniform play dashed."""
        figure, (axes,) = new_figure()
        steps, *columns = zip(*self.curve, strict=True)
        for side, values, uniform in zip(SIDES, columns, self.uniform, strict=True):
            (line,) = axes.plot(steps, values, marker="o", markersize=3, label=side)
            axes.axhline(uniform, color=line.get_color(), linestyle="--", label=f"uniform {side}")
        axes.set(xlabel="steps that each side has learned from", ylabel=self.table().title)
        axes.set_ylim(bottom=min(0, *map(min, columns)))
        axes.legend()
        return figure


def _curve_so_far(folder: Path, options: dict[str, object], resume: bool) -> list[Point]:
    """The points of the run that `folder` holds, if the caller may go on with it."""
    path = folder / _PROGRESS_FILE
    if not path.exists():
        if any(any(folder.glob(f"{side}*.npz")) for side in SIDES):
            raise InputError(f"{folder} already holds checkpoints: choose another folder")
        return []
    if not resume:
        raise InputError(
            f"{folder} already holds checkpoints: go on from them with --resume (resume=True), "
            "or choose another folder"
        )
    try:
        saved = _Progress.parse(json.loads(path.read_bytes()))
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}") from None
    if changed := [name for name, value in options.items() if saved.options.get(name) != value]:
        names = {"views": "game", "game_settings": "scenario"}
        raise InputError(
            f"the run in {folder} had another {' and '.join(names.get(n, n) for n in changed)}: "
            "resume it with the same options, or choose another folder"
        )
    return saved.curve


def _record(result: SelfPlay, folder: Path, options: dict[str, object]) -> None:
    with publishing(folder, "selfplay") as draft:
        progress = _Progress(options=options, curve=result.curve)
        (draft / _PROGRESS_FILE).write_text(progress.model_dump_json(), "utf-8")
        result.table().write_csv(draft / "exploitability.csv")


def _add_point(
    result: SelfPlay, sides: list[Learner], steps: int, folder: Path, options: dict[str, object]
) -> None:
    """Save and judge both sides, and then record that the run has come this far."""
    with publishing(folder, "selfplay") as draft:
        for side in sides:
            side.agent.save(side.checkpoint(draft, steps))
        judged = (side.judge(side.checkpoint(draft, steps), sides[1 - side.role]) for side in sides)
        point = Point(steps, *judged)
    for side in sides:
        side.join_pool(len(result.curve))
    result.curve.append(point)
    _record(result, folder, options)
    print(
        f"After {steps:,} steps: radar {point.radar:.2f}, jammer {point.jammer:.2f}",
        file=sys.stderr,
    )


def selfplay(
    out: str | PathLike[str],
    scenario: object = None,
    *,
    game: str | type[Game] = "duel",
    steps: int = 12_000_000,
    pool: int = 0,
    memory: bool = False,
    checkpoints: int = 16,
    response_steps: int = 300_000,
    seed: int = 0,
    resume: bool = False,
    **settings: Any,
) -> SelfPlay:
    """Train both sides for `steps` steps each. Write their checkpoints and the curve to `out`.

    In the duel, without `memory`, they see only the radar's mode and the held jamming mode, and the
    curve is exact. Otherwise each point is what a reply gains, after `response_steps` of training.
    With `memory` they are `torch-ppo-gru`. `pool` is how many of the latest checkpoints stay on as
    opponents. `resume` goes on from the last point that `out` holds. `settings` are `torch-ppo`'s.
    """
    declared = find_game(game)
    folder = Path(out)
    is_duel = declared is DuelGame
    if is_duel and scenario is None:
        scenario = "uneven-duel"
    plan = SelfPlayOptions.parse(
        {
            "views": views_of(declared),
            "game_settings": scenario_settings(declared, scenario),
            "steps": steps,
            "pool": pool,
            "memory": memory,
            "checkpoints": checkpoints,
            "response_steps": response_steps,
            "seed": seed,
        }
    )
    kind = DuelLearner if is_duel else Learner
    sides = [kind(role, plan, LEARNING | settings) for role in (RADAR, JAMMER)]
    config = sides[0].agent.config
    if config.n_envs < 2:
        raise InputError("n_envs: self-play needs at least 2")
    rollout = config.n_envs * config.n_steps
    updates = plan.steps // rollout
    if updates < 1:
        raise InputError(f"steps: one update takes {rollout:,}")
    # The plan has its own `memory`, so the agents' setting of that name keeps its default.
    learning = sides[RADAR].agent.settings.model_dump(mode="json", exclude={"memory"})
    options = plan.model_dump(mode="json") | learning
    result = SelfPlay(_curve_so_far(folder, options, resume), [], is_duel and not plan.memory)
    if not result.curve:
        _record(result, folder, options)
        _add_point(result, sides, 0, folder, options)
    else:
        for side in sides:
            side.restore(folder, result.curve)
    result.uniform.extend(side.uniform(result.curve) for side in sides)
    start = result.curve[-1].steps // rollout
    for side in sides:
        side.sit_opposite(sides[1 - side.role], start)

    stops = {updates * number // plan.checkpoints for number in range(plan.checkpoints + 1)}
    try:
        for done in with_progress(range(start, updates), updates - start, "Updates"):
            for side, experience in [(side, side.collect()) for side in sides]:
                side.update(experience, done / updates)
            if done + 1 in stops:
                _add_point(result, sides, (done + 1) * rollout, folder, options)
        with publishing(folder, "selfplay") as draft:
            for name, side in zip(SIDES, sides, strict=True):
                side.agent.save(draft / f"{name}.npz")
    finally:
        with publishing(folder, "selfplay") as draft:
            save_with_data(draft / "exploitability", result.figure(), result.table())
    return result
