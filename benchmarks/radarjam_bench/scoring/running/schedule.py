"""Do the jobs that a results folder still lacks, and save each as it finishes."""

import sys
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from radarjam_bench.scoring.backends import BACKENDS, Execute
from radarjam_bench.scoring.records.folder import Meanings, locked, mixture, read_all, save
from radarjam_bench.scoring.records.formats import Saved
from radarjam_bench.scoring.running.agent_spec import AgentSpec
from radarjam_bench.scoring.running.inputs import changed_inputs
from radarjam_bench.scoring.running.process import Call
from radarjam_envs.core.settings import Count, InputError, NonNegative, Positive, Settings, look_up


class Schedule(Settings):
    """How jobs are run. None of it but `seeds` affects the results."""

    seeds: Annotated[Count, Field(le=10_000)] = 10
    workers: Count | None = None
    backend: str = "local"
    timeout_s: Annotated[Positive, Field(le=1e8)] = 3600.0
    gpus: NonNegative = 0.0
    """How many GPUs Ray reserves for each job. Local jobs see them all."""

    def model_post_init(self, context: Any) -> None:
        look_up("backend", self.backend, BACKENDS)

    def portable(self, specs: Sequence[AgentSpec]) -> list[AgentSpec]:
        """The agents, with their source files if they may run on other machines."""
        return [each.with_sources() if self.backend.casefold() == "ray" else each for each in specs]


class _Results:
    """The records of a locked folder, and the rules for adding one. Threads share it."""

    def __init__(self, folder: Path, kind: type[Saved]) -> None:
        kept = [each for each in read_all(kind, folder) if each.status == "done"]
        self.folder, self.meanings = folder, Meanings(folder, kept)
        self.records = {each.place(): each for each in kept}
        self.stop, self._lock = threading.Event(), threading.Lock()

    def refuse_stale(self, planned: Sequence[Saved], folders: Mapping[str, str]) -> None:
        """Raise if a name now means something else, or if a file that it read has changed."""
        for record in planned:
            self.meanings.add(record)
        digests: dict[str, str] = {}
        for name in dict.fromkeys(name for record in planned for name in record.identities()):
            inputs = self.meanings.known[name].inputs
            if changed := changed_inputs(inputs, folders.get(name, ""), digests):
                raise mixture(self.folder, name, f"{changed[0]} has changed")

    def do(self, job: Any, execute: Execute, timeout_s: float) -> Saved:
        """Run a job and save its record."""
        with self._lock:
            finished = list(self.records.values())
        job = job.informed_by(finished)
        refusals = (  # One seed is enough to find that a pairing cannot work.
            {"status": each.status, "message": each.message}
            for each in finished
            if each.status == "unsupported" and each.names() == job.record.names()
        )
        outcome = next(refusals, None) or execute(Call.of(job, timeout_s), self.stop)
        with self._lock:
            try:
                record: Saved = job.record.parse(dict(job.record) | outcome)
                if record.status == "done":
                    self.meanings.add(record)
            except InputError as error:  # A return is NaN, or a file changed between two jobs.
                record = job.record.model_copy(update={"message": str(error)})
            if not (self.stop.is_set() and record.status == "failed"):
                save(record, self.folder)
                self.records[record.place()] = record
        return record


def complete(
    jobs: Sequence[Any], folder: Path, schedule: Schedule, agent_folders: Mapping[str, str]
) -> list[Any]:
    """The record of each job, in order. `agent_folders` has the keys of `Saved.identities`."""
    planned: list[Saved] = [job.record for job in jobs]
    with locked(folder):
        results = _Results(folder, type(planned[0]))
        results.refuse_stale(planned, agent_folders)
        todo = [job for job in jobs if job.record.place() not in results.records]
        reused, kind = len(jobs) - len(todo), planned[0].noun
        print(f"Reused {reused} of {len(jobs)} {kind} results in {folder}.", file=sys.stderr)
        if todo:
            _run_all(todo, results, schedule)
    return [results.records[record.place()] for record in planned]


def _run_all(jobs: Sequence[Any], results: _Results, schedule: Schedule) -> None:
    backend = look_up("backend", schedule.backend, BACKENDS)
    with (
        backend(schedule.workers, schedule.gpus) as (execute, at_once),
        ThreadPoolExecutor(at_once) as pool,  # Each thread only waits for a process.
    ):
        try:
            futures = [pool.submit(results.do, job, execute, schedule.timeout_s) for job in jobs]
            for count, future in enumerate(as_completed(futures), 1):
                print(f"[{count}/{len(jobs)}] {_line(future.result())}", file=sys.stderr)
        finally:
            results.stop.set()
            pool.shutdown(cancel_futures=True)


def _line(record: Saved) -> str:
    world, *agents = record.names()
    job = f"{' against '.join(agents)} on {world}, seed {record.seed}"
    if record.status == "failed":
        return f"{job}: FAILED\n{record.message}\n"
    if record.status == "unsupported":
        return f"{job}: unsupported, {record.message}"
    return f"{job}: {record.summary()} ({record.seconds:.1f} s)"
