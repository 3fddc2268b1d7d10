"""A draw in a scenario: one name or number, or a table of them with weights."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, TypeAlias

from pydantic import BeforeValidator

from radarjam_envs.core.settings import Index, Name

MAX_OUTCOMES = 4_096
"""The most outcomes in one draw."""


def weighted(given: Any) -> list[tuple[Any, float]]:
    """Pairs of an outcome and its weight. An outcome that is given alone has a weight of 1."""
    if isinstance(given, Mapping):
        given = given.items()
    elif isinstance(given, str) or not hasattr(given, "__len__"):
        given = [given]
    if len(given) > MAX_OUTCOMES:
        raise ValueError(f"{len(given):,} outcomes are past the limit of {MAX_OUTCOMES:,}")
    pairs = [each if isinstance(each, list | tuple) else (each, 1.0) for each in given]
    if any(len(pair) != 2 for pair in pairs):
        raise ValueError("each outcome is a value, or a pair [value, weight]")
    checked = [(outcome, _weight(outcome, weight)) for outcome, weight in pairs]
    if not any(weight for _, weight in checked):
        raise ValueError("at least one outcome needs a weight above 0")
    return checked


def _weight(outcome: object, weight: Any) -> float:
    try:
        number = float(weight) if type(weight) is not bool else math.nan
    except (TypeError, ValueError):
        number = math.nan
    if not 0 <= number <= 1e100:
        raise ValueError(f"the weight of {outcome!r} must be a number from 0 up, got {weight!r}")
    return number


StateDraw: TypeAlias = Annotated[tuple[tuple[Name, float], ...], BeforeValidator(weighted)]
ModeDraw: TypeAlias = Annotated[tuple[tuple[Index, float], ...], BeforeValidator(weighted)]
