"""Run a function in a forked child, so that nothing it does, or fails to do, reaches the caller."""

import faulthandler
import os
import pickle
import signal
import sys
import tempfile
import threading
import time
import traceback
import warnings
from collections.abc import Callable
from typing import IO, NoReturn, TypeVar

Result = TypeVar("Result")


class Failure(Exception):
    """The child raised, hung or died. The message holds its traceback."""


def die_with(parent: int) -> None:
    """End this process when its parent ends, even if that is killed outright."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _child(
    work: Callable[[], object], seconds: float | None, out: IO[bytes], log: IO[bytes]
) -> NoReturn:
    status = 1
    try:
        faulthandler.enable(log, all_threads=False)
        if seconds:
            # Both are C handlers, so they work even while the agent holds the GIL.
            faulthandler.unregister(signal.SIGALRM)  # The parent may be such a child too.
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            faulthandler.register(signal.SIGALRM, log, all_threads=False, chain=True)
            signal.setitimer(signal.ITIMER_REAL, seconds)
        pickle.dump(work(), out)
        out.flush()
        status = 0
    except BaseException as error:
        log.write((str(error) if isinstance(error, Failure) else traceback.format_exc()).encode())
        log.flush()
    finally:
        try:
            sys.stdout.flush()
            sys.stderr.flush()
        finally:
            os._exit(status)


def isolated(work: Callable[[], Result], seconds: float | None = None) -> Result:
    """`work()` in a copy of this process, given at most `seconds`. Raise `Failure` if it fails."""
    sys.stdout.flush()
    sys.stderr.flush()
    parent = os.getpid()
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as log:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            child = os.fork()  # Python warns if there are other threads, as workers have.
        if child == 0:
            die_with(parent)
            _child(work, seconds, out, log)
        try:
            code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        except BaseException:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
            raise
        out.seek(0)
        log.seek(0)
        if code == 0 and (payload := out.read()):
            return pickle.loads(payload)  # type: ignore[no-any-return]
        report = log.read().decode(errors="replace").rstrip()
    if code == -signal.SIGALRM:
        raise Failure(f"{report}\nTimeoutError: still running after {seconds:.3g} s".strip())
    raise Failure(
        report if code == 1 and report else f"{report}\nThe process died with status {code}".strip()
    )
