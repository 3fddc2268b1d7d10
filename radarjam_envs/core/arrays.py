"""State as NumPy records whose fields an editor, mypy, a debugger and Numba can all follow."""

import inspect
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    ClassVar,
    Generic,
    Self,
    TypeAlias,
    TypeVar,
    overload,
)

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Element = TypeVar("Element")
Value = TypeVar("Value")

BOOL = np.dtype(np.bool_)
FLOAT32 = np.dtype(np.float32)
INT64 = np.dtype(np.int64)
"""NumPy takes a dtype faster than a type, which matters in code that runs in every step."""

Float32: TypeAlias = Annotated[float, np.float32]
Int16: TypeAlias = Annotated[int, np.int16]
Int32: TypeAlias = Annotated[int, np.int32]
UInt8: TypeAlias = Annotated[int, np.uint8]
UInt16: TypeAlias = Annotated[int, np.uint16]
UInt32: TypeAlias = Annotated[int, np.uint32]
UInt64: TypeAlias = Annotated[int, np.uint64]

if TYPE_CHECKING:

    class Records(np.ndarray[Any, Any], Generic[Element]):
        @overload  # type: ignore[override]
        def __getitem__(self, key: int) -> Element: ...
        @overload
        def __getitem__(self, key: slice) -> Self: ...
        @overload
        def __getitem__(self, key: str | tuple[Any, ...] | Array) -> Any: ...
        def __getitem__(self, key: Any) -> Any: ...

else:

    class Records(Generic[Element]):
        """In annotations, an array whose elements are of this type. The array is a plain one."""


class _Element(np.void):  # type: ignore[misc]
    """Gives Python the attributes that compiled code has. Fields hide NumPy's, such as `round`."""

    def __getattribute__(self, name: str) -> Any:
        inherited = super().__getattribute__
        return self[name] if name in (inherited("dtype").fields or ()) else inherited(name)

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value


def record(**fields: Any) -> np.dtype[np.void]:
    """An aligned structured dtype with the given fields, in order."""
    layout = np.dtype(list(fields.items()), align=True)
    # Built as pickle builds it, since `np.dtype((_Element, layout))` forgets the alignment.
    dtype: Any = np.dtype(_Element, copy=True)
    dtype.__setstate__(layout.__reduce__()[2])
    return dtype  # type: ignore[no-any-return]


class Record:
    """Declares one element of a structured array. Rules read and write its fields in place.

    A field is a `float`, an `int`, a `bool`, another record, or `Annotated` with a NumPy dtype.
    """

    dtype: ClassVar[np.dtype[np.void]] = record()

    def __init_subclass__(cls) -> None:
        inherited = {name: cls.dtype[name] for name in cls.dtype.names or ()}
        own = {
            name: getattr(kind, "__metadata__", [kind])[0]
            for name, kind in inspect.get_annotations(cls).items()
        }
        cls.dtype = record(**inherited, **own)

    @classmethod
    def zeros(cls, shape: int | tuple[int, ...]) -> Records[Self]:
        """An array of these records."""
        return np.zeros(shape, cls.dtype)  # type: ignore[return-value]


class ReadOnly:
    """An object that environments share. Once it is sealed, nothing in it can be changed."""

    def seal(self) -> None:
        """Call this at the end of `__init__`. A later `cached_property` must be `read_only`."""
        read_only(tuple(vars(self).values()))
        vars(self)["_sealed"] = True

    def __setattr__(self, name: str, value: object) -> None:
        if "_sealed" in vars(self):
            raise AttributeError(f"{name} can't be changed: make a new environment")
        super().__setattr__(name, value)


def read_only(value: Value) -> Value:
    """Forbid writes to an array, or to those in a tuple, so that environments can share them."""
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
    for part in value if isinstance(value, tuple) else ():
        read_only(part)
    return value
