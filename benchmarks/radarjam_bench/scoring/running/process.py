"""Do a job in a fresh Python process. Nothing is forked, so this works on every system."""

import faulthandler
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import psutil

from radarjam_agents.base import UnsupportedEnv
from radarjam_agents.files import atomic_write
from radarjam_envs.core.settings import InputError

CallResult: TypeAlias = dict[str, Any]
"""Fields of a result, among them `status` and, unless that is "done", a `message`."""
Caller: TypeAlias = Callable[[Callable[[Path], CallResult]], CallResult]
"""Does some work in a fresh process, and gives its outcome."""

_INSIDE_A_RUN = "RADARJAM_INSIDE_A_RUN"
_THREAD_LIMITS = "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"
_SECONDS_TO_EXIT = 5.0
_LONGEST_TIMER_S = 1e6


class Call(NamedTuple):
    """`work(scratch_folder)`, with the working folder and import path of the user's command."""

    work: Callable[[Path], CallResult]
    timeout_s: float
    spent_s: float
    """How much of the time its job's earlier calls have taken."""
    folder: str
    path: list[str]

    @classmethod
    def of(
        cls, work: Callable[[Path], CallResult], timeout_s: float, spent_s: float = 0.0
    ) -> "Call":
        """A call that is made as if from this process."""
        if _INSIDE_A_RUN in os.environ:
            raise InputError(
                "importing the agent starts another benchmark: "
                "put that call under if __name__ == '__main__':"
            )
        return cls(work, timeout_s, spent_s, str(Path.cwd()), _import_path())


def _import_path() -> list[str]:
    return [str(Path(each).absolute()) for each in sys.path]


def _kill(processes: Iterable[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()


def _descendants(process: psutil.Process) -> list[psutil.Process]:
    with suppress(psutil.Error):
        return process.children(recursive=True)
    return []


def in_fresh_process(call: Call, stop: threading.Event | None = None) -> CallResult:
    """The outcome of a call, whatever it does. No process that it started outlives it."""
    # One thread and one hash seed, so that a result does not depend on how many runs go at once.
    environment = os.environ | dict.fromkeys(_THREAD_LIMITS, "1") | {_INSIDE_A_RUN: "1"}
    environment |= {"PYTHONHASHSEED": "0", "PYTHONPATH": os.pathsep.join(_import_path())}
    started = time.monotonic()
    left_s = call.timeout_s - call.spent_s
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        scratch = Path(name)
        (scratch / "call").write_bytes(pickle.dumps((call, time.time() + left_s)))
        command = [sys.executable, "-P", "-u", "-m", f"{__package__}.start", name, str(os.getpid())]
        child = psutil.Popen(command, env=environment, stdin=subprocess.DEVNULL)
        status = _wait(child, scratch / "outcome", started + left_s, stop)
        timing = {"seconds": round(time.monotonic() - started, 2)}
        with suppress(FileNotFoundError):
            return pickle.loads((scratch / "outcome").read_bytes()) | timing  # type: ignore[no-any-return]
        log = "".join(file.read_text(errors="replace") for file in scratch.glob("log"))
    late = f"TimeoutError: still running after {call.timeout_s:,g} s; --timeout gives more"
    ending = late if status is None else f"The process died with status {int(status)}"
    return {"status": "failed", "message": f"{log}{ending}"} | timing


def _wait(
    child: psutil.Popen, outcome: Path, deadline: float, stop: threading.Event | None
) -> int | None:
    """The child's exit status, or None if it had to be killed."""
    family = set[psutil.Process]()
    try:
        while time.monotonic() < deadline and not (stop and stop.is_set()):
            with suppress(psutil.TimeoutExpired):
                status = child.wait(0.5) or 0
                psutil.wait_procs(family, 0.5)  # Some tidy up as they end.
                return status
            family.update(_descendants(child))
            if outcome.exists():  # A thread of the agent's may keep it from exiting.
                deadline = min(deadline, time.monotonic() + _SECONDS_TO_EXIT)
        return None
    finally:
        _kill({child, *family, *_descendants(child)})
        child.wait()


def _die_with(parent: psutil.Process) -> None:
    with suppress(psutil.Error):
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    _kill(_descendants(psutil.Process()))
    os._exit(1)


def serve() -> None:
    """The fresh process's side: make the call, and leave its outcome in the scratch folder."""
    scratch = Path(sys.argv.pop(1))
    parent = psutil.Process(int(sys.argv.pop(1)))
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C stops.
    threading.Thread(target=_die_with, args=(parent,), daemon=True).start()
    log = os.open(scratch / "log", os.O_WRONLY | os.O_CREAT)
    faulthandler.enable(log)
    try:
        call, deadline = pickle.loads((scratch / "call").read_bytes())
        # This shows where it hangs just before it is killed, even if the agent holds the GIL.
        seconds = min(max(0.01, deadline - time.time() - 0.5), _LONGEST_TIMER_S)
        faulthandler.dump_traceback_later(seconds, file=log)
        sys.path += [each for each in (*call.path, call.folder) if each not in sys.path]
        with suppress(OSError):  # Another machine may not have it.
            os.chdir(call.folder)
        outcome = {"status": "done"} | call.work(scratch)
    except UnsupportedEnv as error:
        outcome = {"status": "unsupported", "message": str(error)}
    except BaseException:
        outcome = {"status": "failed", "message": traceback.format_exc().rstrip()}
    with atomic_write(scratch / "outcome") as file:
        pickle.dump(outcome, file)
