"""The warnings that every table puts beside an agent's figures."""

from collections.abc import Sequence

from radarjam_bench.scoring.records.formats import JobRecord, Match, Run


def _mixed_versions(records: Sequence[JobRecord]) -> list[str]:
    versions = {pair for each in records if each.status == "done" for pair in each.versions.items()}
    return ["mixed library versions"] if len(dict(versions)) < len(versions) else []


def of_runs(runs: Sequence[Run], failures: int) -> list[str]:
    """The marks of one agent's finished runs, beside which so many others failed."""
    elsewhere = sum(run.trained_elsewhere for run in runs)
    radars = sum(run.radar_per_seed for run in runs)
    marks = {
        "checkpoint": any(run.pretrained for run in runs),
        f"not known to have trained on {elsewhere} of its {radars} radars": elsewhere,
        f"{failures} of {len(runs) + failures} seeds failed": failures,
        "privileged": any(run.privileged for run in runs),
        "unrepeatable": not all(run.repeatable for run in runs),
    }
    return [mark for mark, applies in marks.items() if applies] + _mixed_versions(runs)


def of_matches(matches: Sequence[Match], side: str) -> list[str]:
    """The marks of one agent's matches on `side`."""
    marks = {
        "privileged": any(side in match.privileged for match in matches),
        "unrepeatable": any(side in match.unrepeatable for match in matches),
    }
    return [mark for mark, applies in marks.items() if applies] + _mixed_versions(matches)
