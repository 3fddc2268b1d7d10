"""The types that state is kept in."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Record: TypeAlias = Any
"""One element of a structured array. Compiled code reads and writes its fields in place."""


def record(**fields: Any) -> np.dtype[np.void]:
    """An aligned structured dtype with the given fields, in order."""
    return np.dtype(list(fields.items()), align=True)
