"""Compile a user's plain function, and explain in a few lines why one does not compile."""

import dis
import inspect
import linecache
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from types import FunctionType
from typing import Any

import numba

from radarjam_envs.core.compiling.fingerprint import fingerprint
from radarjam_envs.core.compiling.inlining import OPTIONS
from radarjam_envs.core.compiling.kernels import Kernel, type_of
from radarjam_envs.core.compiling.snapshot import Snapshot
from radarjam_envs.core.settings import InputError

_PLACE = re.compile(r'(?:File "|Raised from )(.+?)(?:", line | \()(\d+)')
_WRAPPING = re.compile(
    r"Failed in |There are \d+ cand|- Of which|Overload |With argument|Rejected as|During|File "
)


_KNOWN: dict[str, Callable[..., Any]] = {}


class RuleError(InputError):
    """A user's rule returned what the environment cannot use."""


def plain_function(role: str, given: object) -> FunctionType:
    """The function that a user gave, without any `numba.njit` around it."""
    function = getattr(given, "py_func", given)
    if not isinstance(function, FunctionType):
        raise InputError(f"{role} must be a plain function or a closure, got {function!r}")
    return function


def user_rule(
    role: str,
    function: Any,
    examples: tuple[Any, ...],
    convert: Callable[[Any], Any],
    returns: str,
    constructors: Mapping[type, Callable[..., Any]] | None = None,
) -> Callable[..., Any]:
    """`function` as a rule, with the values that it uses now. Its helpers are compiled too.

    It is compiled, but not run, for arguments like the `examples`. `convert` is a rule that takes
    only a right result, and `returns` says in words what that is. An index out of range raises.
    """
    function = plain_function(role, function)
    if (key := fingerprint((role, function, convert))) in _KNOWN:
        return _KNOWN[key]
    snapshot = Snapshot(constructors)
    compiled: Callable[..., Any] = snapshot.of(function)

    def trial(arguments: Any) -> Any:
        result = compiled(*arguments)
        return result, convert(result)

    try:
        (kernel := Kernel(trial)).compile_for(examples)
        for signature in kernel.dispatcher.nopython_signatures if kernel.dispatcher else ():
            if isinstance(signature.return_type[0], numba.types.Optional):
                raise TypeError("some path returns None")
    except Exception:  # Numba raises errors of many kinds, not all of them its own.
        problem = _problem(compiled, examples, returns, snapshot.originals)
        raise InputError(f"{role}: {function.__name__} does not compile.\n{problem}") from None
    _KNOWN[key] = compiled
    return compiled


def _problem(
    function: Callable[..., Any],
    examples: tuple[Any, ...],
    returns: str,
    originals: list[FunctionType],
) -> str:
    """The place and the cause, from compiling the function with nothing around it."""
    place = function.__code__.co_filename, function.__code__.co_firstlineno
    try:
        options: dict[str, Any] = OPTIONS | {"_nrt": True}
        alone: Any = numba.njit(**options)(function)
        parameters = list(inspect.signature(function).parameters.values())[len(examples) :]
        defaults = [each.default for each in parameters if each.default is not each.empty]
        alone.compile((*map(type_of, examples), *map(numba.types.Omitted, defaults)))
        found = alone.nopython_signatures[0].return_type
        cause = f"It must return {returns} on every path, not {found}."
    except Exception as error:
        text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
        place = _place(text, originals) or place
        cause = _cause(text)
    source = linecache.getline(*place).strip()
    return f'  File "{place[0]}", line {place[1]}\n    {source}\n{cause}'


def _place(text: str, originals: list[FunctionType]) -> tuple[str, int] | None:
    """The innermost of the user's lines that Numba's message points to."""
    files = {Path(each.__code__.co_filename).name: each.__code__.co_filename for each in originals}
    undefined = re.search(r"name '(\w+)' is not defined", text)
    for function in originals if undefined else ():
        for step in dis.get_instructions(function):
            if undefined and step.argval == undefined[1] and step.positions:
                return function.__code__.co_filename, step.positions.lineno or 0
    places = ((files.get(Path(path).name), int(line)) for path, line in _PLACE.findall(text))
    return next(((path, line) for path, line in places if path), None)


def _cause(text: str) -> str:
    """Numba's innermost complaint, without its list of what it tried."""
    innermost = text.rpartition("Failed in nopython mode pipeline")[2]
    lines = [line.strip() for line in innermost.splitlines()]
    telling = [
        line
        for line in lines
        if line and not line.startswith("(step") and not _WRAPPING.match(line)
    ]
    cause = " ".join(telling[: 2 if telling and telling[0].endswith(":") else 1])
    cause = re.sub(r"Function\(<(?:built-in )?function (\w+).*?>\)", r"\1", cause)
    return re.sub(r" of type (\w+)\(.*", r" of \1", cause)[:300]
