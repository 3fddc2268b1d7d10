"""Measure the cases and print the table."""

from pathlib import Path

from radarjam_bench.output import Table, with_progress
from radarjam_bench.publishing import publishing
from radarjam_bench.speed import channels, duel, harness, own_radars, pap, survey, targets, training
from radarjam_bench.speed.targets import state_bytes
from radarjam_bench.speed.timing import Case, measure
from radarjam_envs.core.settings import InputError

_FEATURES = own_radars, training, duel, pap, channels, harness


def all_cases(everything: bool) -> list[Case]:
    """The rows that have a target, and with `everything` the others after them."""
    groups = [targets.target_cases(), *(each.target_cases() for each in _FEATURES)]
    if everything:
        groups += [survey.survey_cases(), *(each.survey_cases() for each in _FEATURES)]
    return [case for group in groups for case in group]


def _rate(per_second: float) -> str:
    scale, suffix = next(
        each for each in ((1e6, " M"), (1e3, " k"), (0, "")) if per_second >= each[0]
    )
    return f"{per_second / (scale or 1):.3g}{suffix}"


def _row(case: Case, seconds: float) -> tuple[str, ...]:
    subject, peer, target = case
    if missing := subject.missing or peer.missing:
        return subject.name, "", peer.name, "", "", f"not measured: pip install {missing}"
    rate, peer_rate, ratio = measure(case, seconds)
    aim = "" if target is None else f"{target:.3g}×, {'met' if ratio >= target else 'MISSED'}"
    return subject.name, _rate(rate), peer.name, _rate(peer_rate), f"{ratio:.3g}×", aim


def run(everything: bool, only: str, seconds: float, out: Path | None) -> None:
    """`radarjam speed`."""
    cases = all_cases(everything)
    cases = [case for case in cases if only.casefold() in case.subject.name.casefold()]
    if not cases:
        raise InputError(f"no row's name holds {only!r}")
    rows = [_row(case, seconds) for case in with_progress(cases, len(cases), "Timing")]
    columns = "what", "a second", "beside", "its rate", "ratio", "target"
    table = Table("Speed: medians of alternating timings", columns, rows)
    table.show()
    judged = state_bytes(reward="effectiveness")
    print(f"State an env: {state_bytes()} bytes, or {judged} with the effectiveness reward")
    if out:
        with publishing(out, "speed") as draft:
            table.write_csv(draft / "speed.csv")
            (draft / "speed.md").write_text(table.markdown(), encoding="utf-8")
