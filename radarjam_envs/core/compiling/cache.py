"""Compiled kernels on disk: one file each, named by all that went into it.

Numba's own cache misses edits to other files, numbers its files without a lock, raises on a
damaged one and deletes nothing. Loading through it also imports its whole compiler, which
doubles the time to a first step.
"""

import hashlib
import os
import pickle
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime.nrt import rtsys
from numba.core.serialize import dumps
from numba.misc.appdirs import user_cache_dir

MAX_ENTRIES = 1000
MAX_IDLE_DAYS = 30

_VERSIONS = numba.__version__, llvmlite.__version__, np.__version__, sys.version
_SETTINGS = [
    str(getattr(numba.config, name)) for name in ("BOUNDSCHECK", "OPT", "DEBUGINFO_DEFAULT")
]
_OWN_SOURCE = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
_COMPILER = hashlib.sha256(repr((_VERSIONS, _SETTINGS, _OWN_SOURCE)).encode()).hexdigest()
_CHECKSUM_BYTES = 32


def cache_folder() -> Path:
    """`radarjam-kernels` in `NUMBA_CACHE_DIR`, or else in the user's cache folder."""
    return Path(vars(numba.config)["CACHE_DIR"] or user_cache_dir(), "radarjam-kernels")


def prune(folder: Path) -> None:
    """Delete the entries that have long been idle, and the least recently used past the limit."""
    used = sorted((path.stat().st_mtime, path) for path in folder.iterdir())
    for place, (when, path) in enumerate(reversed(used)):
        if place >= MAX_ENTRIES or time.time() - when > MAX_IDLE_DAYS * 86_400:
            path.unlink(missing_ok=True)


class KernelCache(NullCache):
    """The cache of one kernel. An entry that can't be read or written only costs a compilation."""

    def __init__(self, key: str) -> None:
        self._key = key

    def _path(self, codegen: Any) -> Path:
        processor = codegen.magic_tuple()
        name = hashlib.sha256(repr((self._key, processor, _COMPILER)).encode()).hexdigest()[:32]
        return cache_folder() / f"{name}.kernel"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        path = self._path(target_context.codegen())
        content = b""
        with suppress(OSError):
            content = path.read_bytes()
            os.utime(path)
        checksum = content[:_CHECKSUM_BYTES]
        payload = content[_CHECKSUM_BYTES:]
        if hashlib.sha256(payload).digest() != checksum:
            return None
        return CompileResult._rebuild(target_context, *pickle.loads(payload))

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:  # It holds addresses that are this process's alone.
            return
        path = self._path(cres.codegen)
        payload = dumps(cres._reduce())
        draft = path.with_name(f"{uuid.uuid4().hex}.tmp")
        with suppress(OSError):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            draft.write_bytes(hashlib.sha256(payload).digest() + payload)
            draft.replace(path)
            prune(path.parent)
