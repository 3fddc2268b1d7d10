"""Functions and switches that a kernel is compiled for, which therefore cost nothing to pass."""

from typing import Any, Self

import cloudpickle
from numba import types
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import (
    NativeValue,
    lower_getattr_generic,
    models,
    register_model,
    typeof_impl,
    unbox,
)

from radarjam_envs.core.compiling.fingerprint import Keyed, fingerprint
from radarjam_envs.core.compiling.snapshot import Snapshot

_BY_KEY: dict[str, "Compiled"] = {}


class Compiled(Keyed):
    """Attributes that are rules or booleans, fixed at compile time. Subclasses annotate them.

    Kernels take one as an argument, or within a named tuple. Call those through
    `kernel.variants[compiled.key]`, which is compiled once for each set of values.
    """

    def __init__(self, **values: Any) -> None:
        self.key = fingerprint(values)
        self._names = list(values)
        # Kernels compile later, and must find the values that the key was made from.
        known = _BY_KEY.setdefault(self.key, self)
        snapshot = Snapshot()
        for name, value in values.items():
            setattr(self, name, snapshot.of(value) if known is self else getattr(known, name))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Compiled) and other.key == self.key

    def __hash__(self) -> int:
        return hash(self.key)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        values = {name: getattr(self, name) for name in self._names}
        return _rebuild, (type(self), cloudpickle.dumps(values))


def _rebuild(cls: type[Compiled], pickled: bytes) -> Compiled:
    return cls(**cloudpickle.loads(pickled))


class _CompiledType(types.Dummy):
    def __init__(self, key: str) -> None:
        self.lookup = key
        super().__init__(f"Compiled_{key}")


register_model(_CompiledType)(models.OpaqueModel)


@typeof_impl.register(Compiled)
def _type_of(value: Compiled, context: Any) -> _CompiledType:
    return _CompiledType(value.key)


@unbox(_CompiledType)  # type: ignore[untyped-decorator]
def _unbox(kind: Any, value: Any, unboxer: Any) -> Any:
    return NativeValue(unboxer.context.get_dummy_value())


@infer_getattr
class _Attributes(AttributeTemplate):
    key = _CompiledType

    def generic_resolve(self, kind: _CompiledType, name: str) -> Any:  # type: ignore[override]
        return self.context.resolve_value_type(getattr(_BY_KEY[kind.lookup], name))


@lower_getattr_generic(_CompiledType)  # type: ignore[untyped-decorator]
def _lower(context: Any, builder: Any, kind: _CompiledType, value: Any, name: str) -> Any:
    found = getattr(_BY_KEY[kind.lookup], name)
    if callable(found):
        return context.get_dummy_value()
    return context.get_constant(context.typing_context.resolve_value_type(found), found)
