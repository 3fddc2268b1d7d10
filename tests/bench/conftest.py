import pytest

from radarjam_bench.scoring import runner
from radarjam_bench.scoring.running.behaviour import survey

SURVEYS = {}


@pytest.fixture
def one_survey_of_each_task(monkeypatch):
    """Saves a process for each call of `bench`, in tests that edit no task's files."""

    def remembered(tasks):
        key = tuple(task.digest() for task in tasks)
        if key not in SURVEYS:
            SURVEYS[key] = survey(tasks)
        return SURVEYS[key]

    monkeypatch.setattr(runner, "survey", remembered)
