"""Give an unpickled object memory of its own. joblib and Ray hand over read-only arrays."""

from typing import Any

import numpy as np


class WritableAfterUnpickle:
    """For any object whose arrays a kernel writes to: kernels do not check that they may."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        copies: dict[int, Any] = {}  # An array that is held twice must stay one array.

        def writable(value: object) -> Any:
            if isinstance(value, tuple) and hasattr(value, "_make"):
                return value._make(map(writable, value))
            if isinstance(value, np.memmap) or (
                isinstance(value, np.ndarray) and not value.flags.writeable
            ):
                return copies.setdefault(id(value), np.array(value))
            return value

        self.__dict__.update({name: writable(value) for name, value in state.items()})
