"""Stable-Baselines3 seeds and draws from the global generators. An agent lends it its own."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch


def _global_states() -> tuple[Any, ...]:
    return random.getstate(), np.random.get_state(), torch.get_rng_state()  # noqa: NPY002


def _set_global_states(states: tuple[Any, ...]) -> None:
    random.setstate(states[0])
    np.random.set_state(states[1])  # noqa: NPY002
    torch.set_rng_state(states[2])


class OwnGenerators:
    """States for Python's, NumPy's and torch's global generators, which only one agent uses."""

    def __init__(self) -> None:
        self._states = _global_states()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Within this, the global generators are these. The caller's are left as they were."""
        callers = _global_states()
        _set_global_states(self._states)
        try:
            yield
        finally:
            self._states = _global_states()
            _set_global_states(callers)
