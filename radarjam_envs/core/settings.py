"""Validated settings, with errors that name the field."""

import difflib
import reprlib
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

Value = TypeVar("Value")

MAX_FILE_BYTES = 1_000_000


class InputError(ValueError):
    """Something that the user gave cannot be used. The message says what and why."""


class UnsupportedEnv(InputError):
    """This agent cannot play this environment."""


class UnknownArgument(InputError, TypeError):
    """A misspelt keyword. TorchRL, for one, looks for the `TypeError` that Python would raise."""


def _number(value: object) -> Any:
    if isinstance(value, bool | np.bool_):
        raise ValueError(f"expected a number, not {value}")
    return value


def composed(text: str) -> str:
    """One spelling for accented text, which some systems store as letters plus marks."""
    return unicodedata.normalize("NFC", text)


Name = Annotated[str, AfterValidator(composed)]
Real = Annotated[float, BeforeValidator(_number)]
Positive = Annotated[Real, Field(gt=0)]
NonNegative = Annotated[Real, Field(ge=0)]
Share = Annotated[Real, Field(ge=0, le=1)]
Index = Annotated[int, BeforeValidator(_number), Field(ge=0, lt=2**31)]
Count = Annotated[int, BeforeValidator(_number), Field(ge=1, lt=2**31)]


def _hint(name: object, known: Iterable[str]) -> str:
    known = list(known)
    if close := difflib.get_close_matches(str(name).casefold(), known, n=2):
        return f"did you mean {' or '.join(map(repr, close))}?"
    return f"expected one of: {', '.join(known)}" if known else "there are none to give"


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among the `known` ones."""
    return InputError(f"unknown {kind} {name!r}; {_hint(name, known)}")


def look_up(kind: str, name: str, known: Mapping[str, Value]) -> Value:
    """`known[name]` in any letter case."""
    for key, value in known.items():
        if key.casefold() == composed(str(name)).casefold():
            return value
    raise unknown(kind, name, known)


def explain(error: ValidationError) -> str:
    """The first problem that pydantic found, as `path.to[0].field: cause`."""
    problem = error.errors()[0]
    # A part in angle brackets tags a branch of a union; the user never wrote it.
    parts = [part for part in problem["loc"] if not str(part).startswith("<")]
    place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in parts)
    cause = problem["msg"].removeprefix("Value error, ")
    if problem["type"] not in ("value_error", "missing"):
        cause += f" (got {reprlib.repr(problem['input'])})"
    return f"{place.lstrip('.')}: {cause}" if place else cause


class FrozenDict(dict[Any, Any]):
    """A dictionary that can't be changed, so that the settings that hold it can be hashed."""

    def _refuse(self, *arguments: Any, **keywords: Any) -> Any:
        raise TypeError("these settings can't be changed: make a new environment")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenDict, (dict(self),)


class Settings(BaseModel):
    """Frozen, finite, and closed to misspelt keys."""

    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, arbitrary_types_allowed=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: object) -> Any:
        for key in given if isinstance(given, Mapping) else ():
            if key not in cls.model_fields:
                raise unknown("key", key, cls.model_fields)
        return given

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> Self:
        """`parse`, for what a caller passed as keyword arguments."""
        for key in keywords:
            if key not in cls.model_fields:
                raise UnknownArgument(
                    f"unexpected keyword argument {key!r}; {_hint(key, cls.model_fields)}"
                )
        return cls.parse(keywords)

    @classmethod
    def parse(cls, given: object) -> Self:
        """Validate a mapping, raising `InputError` with one line on failure."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise InputError(explain(error)) from None


def parse_file(path: Path, parse: Callable[[str], Value]) -> Value:
    """`parse` the text of a scenario file. Errors name the file."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_FILE_BYTES:,} bytes")
    try:
        return parse(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 at byte {error.start}; save it as UTF-8") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


class MissingExtra(InputError, ImportError):
    """A feature needs an optional dependency."""


def require_extra(extra: str, *modules: str) -> None:
    """Say what to install if one of an extra's modules is absent."""
    for module in modules:
        if find_spec(module) is None:
            raise MissingExtra(f"{module} is not installed: run pip install 'radarjam[{extra}]'")
