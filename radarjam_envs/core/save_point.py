"""Undo a step that an agent inside the environment spoilt half way."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from radarjam_envs.core.arrays import Array


def _changing_arrays(sim: Any) -> Iterator[Array]:
    for part in (*sim, *(getattr(sim, "extra", None) or ())):
        if type(part) is np.ndarray and part.size and part.flags.writeable:
            yield part


class SavePoint:
    """The episodes of a compiled world, and the attributes of some objects, as they are now."""

    def __init__(self, world: Any, *objects: Any) -> None:
        # Bytes, because NumPy copies records field by field, which is many times slower.
        self._arrays = [(array, array.tobytes()) for array in _changing_arrays(world.sim)]
        self._objects = [(each, vars(each).copy()) for each in objects]

    def restore(self) -> None:
        """Put it all back."""
        for array, saved in self._arrays:
            array[...] = np.frombuffer(saved, array.dtype).reshape(array.shape)
        for each, attributes in self._objects:
            vars(each).update(attributes)
