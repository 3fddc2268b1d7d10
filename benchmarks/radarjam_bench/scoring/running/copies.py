"""`copy.deepcopy` of an agent, with its handles shared and its random generators reseeded."""

import copy
import io
import random
import sys
from collections.abc import Callable
from types import BuiltinMethodType, CellType, FunctionType, ModuleType
from typing import Any, TypeAlias, TypeVar
from unittest.mock import patch

import numpy as np

from radarjam_bench.scoring.running.budget import Budgeted
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import InputError
from radarjam_envs.core.streams import agent_seed

Copied = TypeVar("Copied")
Memo: TypeAlias = dict[int, Any]

_HANDLES = {
    *("_csv", "_io", "logging", "mmap", "sqlite3", "tempfile"),
    *("_queue", "_thread", "asyncio", "concurrent", "queue", "threading"),
    *("_socket", "multiprocessing", "subprocess"),
}
"""The modules of files, of locks and threads, and of processes and sockets."""

_NEVER_COLLECTED: list[object] = []
"""Copies with a `__del__`, which could close what they share with the original."""


def _is_shared(kind: type) -> bool:
    modules = {each.__module__.partition(".")[0] for each in kind.__mro__}
    handle = modules & _HANDLES and not issubclass(kind, io.StringIO | io.BytesIO)
    return bool(handle) or kind is object or issubclass(kind, ModuleType | Budgeted)


def _copy_function(function: FunctionType, memo: Memo) -> FunctionType:
    """A lambda that closes over the agent must close over the copy."""
    if "<locals>" not in function.__qualname__:
        return function
    cells = tuple(memo.setdefault(id(each), CellType()) for each in function.__closure__ or ())
    twin = FunctionType(function.__code__, function.__globals__, None, None, cells)
    memo[id(function)] = twin
    vars(twin).update(vars(function))
    defaults = function.__defaults__, function.__kwdefaults__
    twin.__defaults__, twin.__kwdefaults__ = copy.deepcopy(defaults, memo)
    for original, cell in zip(function.__closure__ or (), cells, strict=True):
        if original != CellType():  # A variable that has no value yet leaves its cell empty.
            cell.cell_contents = copy.deepcopy(original.cell_contents, memo)
    return twin


def _copy_built_in_method(method: BuiltinMethodType, memo: Memo) -> object:
    """`history.append` must append to the copy's history."""
    owner = method.__self__
    name = method.__name__
    bound = not isinstance(owner, ModuleType) and getattr(owner, name, None) == method
    return getattr(copy.deepcopy(owner, memo), name) if bound else method


def _copy_tensor(tensor: Any, memo: Memo) -> Any:
    """torch refuses to copy the result of a calculation, such as a last hidden state."""
    if tensor.is_leaf:
        return tensor.__deepcopy__(memo)
    return copy.deepcopy(tensor.detach(), memo).requires_grad_()


def _same_view(view: Array, base: Array, twin: Array) -> Array:
    """The part of `twin` that `view` is of `base`."""
    offset = view.ctypes.data - base.ctypes.data
    return np.ndarray(view.shape, view.dtype, twin, offset, view.strides)


def _copy_array(array: Array, memo: Memo) -> Array:
    """NumPy would give a view memory of its own, so that writing to it no longer had effect."""
    base: Any = array.base
    if type(base) is np.ndarray and base.flags.forc and array.size and not base.dtype.hasobject:
        return _same_view(array, base, copy.deepcopy(base, memo))
    if type(base).__module__ == "torch" and base.numpy().strides == array.strides:
        return copy.deepcopy(base, memo).numpy()  # type: ignore[no-any-return]
    return array.__deepcopy__(memo)


def _rejoin_tensors(memo: Memo, torch: ModuleType) -> None:
    """A tensor from `torch.from_numpy` does not know its array, so it is found by its address."""
    originals = memo.get(id(memo), [])
    arrays = [each for each in originals if type(each) is np.ndarray and each.flags.owndata]
    for tensor in originals:
        dense = isinstance(tensor, torch.Tensor) and tensor.layout is torch.strided
        if dense and not tensor.untyped_storage().resizable():
            for array in arrays:
                if 0 <= tensor.data_ptr() - array.ctypes.data < array.nbytes:
                    view = _same_view(tensor.detach().numpy(), array, memo[id(array)])
                    memo[id(tensor)].data = torch.from_numpy(view)


class _Copiers(dict[type, Any]):
    """`deepcopy`'s table of how to copy each type, with ours added."""

    def get(self, kind: type, default: Any = None) -> Any:
        if kind not in self:
            self[kind] = (lambda value, memo: value) if _is_shared(kind) else None
        return self[kind]


def _deepcopy(value: Copied, memo: Memo) -> Copied:
    # Only the private table can change how functions and arrays are copied.
    ours: dict[type, Callable[..., Any]] = {
        FunctionType: _copy_function,
        BuiltinMethodType: _copy_built_in_method,
        np.ndarray: _copy_array,
    }
    if torch := sys.modules.get("torch"):
        ours[torch.Tensor] = _copy_tensor
    copiers = _Copiers(vars(copy)["_deepcopy_dispatch"] | ours)
    atomic = frozenset(vars(copy).get("_atomic_types", ())).difference(ours)  # From Python 3.14.
    with patch.dict(vars(copy), _deepcopy_dispatch=copiers, _atomic_types=atomic):
        twin = copy.deepcopy(value, memo)
    if torch:
        _rejoin_tensors(memo, torch)
    return twin


def _uncopyable_part(value: object, path: str, parents: tuple[object, ...] = ()) -> str:
    """The attribute, at most four levels into `value`, that keeps it from being copied."""
    attributes = getattr(value, "__dict__", {}) if len(parents) < 4 else {}
    for name, each in attributes.items():
        try:
            _deepcopy(each, {id(parent): parent for parent in (*parents, value)})
        except Exception:
            return _uncopyable_part(each, f"{path}.{name}", (*parents, value))
    return f"{path} (a {type(value).__name__})"


def _reseed(generator: Any, seed: int) -> None:
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = type(generator.bit_generator)(seed).state
    else:
        getattr(generator, "manual_seed", generator.seed)(seed)


def fresh_copies(agents: list[Copied], seed: int) -> list[Copied]:
    """A copy of each agent for one test episode. No two generators among them draw alike."""
    twins = []
    parts: list[object] = []
    for agent in agents:
        memo: Memo = {}
        try:
            twins.append(_deepcopy(agent, memo))
        except Exception as error:
            part = _uncopyable_part(agent, "agent")
            raise InputError(
                f"each test episode plays a deep copy of the agent, and {part} cannot be copied: "
                f"{error!r}. Hold it in another form, or leave it out in __getstate__"
            ) from None
        parts += {id(each): each for each in memo.values()}.values()
    torch_generator = getattr(sys.modules.get("torch"), "Generator", random.Random)
    kinds = random.Random, np.random.Generator, np.random.RandomState, torch_generator
    for place, generator in enumerate(each for each in parts if isinstance(each, kinds)):
        _reseed(generator, agent_seed(seed, place))
    _NEVER_COLLECTED.extend(each for each in parts if hasattr(type(each), "__del__"))
    return twins
