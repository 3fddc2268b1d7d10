"""Seeded play in every game and against every kind of opponent is what release 0.2.0 gave."""

import json
from pathlib import Path

import pytest

from released_games import CASES

RELEASED = json.loads((Path(__file__).parent / "data/games-0.2.0.json").read_text())


@pytest.mark.parametrize("name", CASES)
def test_seeded_play_is_as_released(name):
    play, *arguments = CASES[name]
    assert play(*arguments) == RELEASED[name]
