"""Do the jobs that a results folder still lacks, and save each as it goes."""

import sys
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Annotated, Generic, Protocol

from pydantic import Discriminator, Field, Tag

from radarjam_bench.scoring.backends import BACKENDS, Execute
from radarjam_bench.scoring.records.folder import IdentitiesByName, ResultsFolder
from radarjam_bench.scoring.records.formats import AnyRecord, JobRecord
from radarjam_bench.scoring.running.agent_spec import AgentSpec
from radarjam_bench.scoring.running.behaviour import Survey
from radarjam_bench.scoring.running.process import Call, Caller, CallResult
from radarjam_envs.core.settings import (
    Count,
    Index,
    InputError,
    NonNegative,
    Positive,
    Settings,
    look_up,
)

_MOST_SEEDS = 10_000

_Seeds = Annotated[
    Annotated[Count, Field(le=_MOST_SEEDS), Tag("<count>")]
    | Annotated[list[Index], Field(min_length=1, max_length=_MOST_SEEDS), Tag("<list>")],
    Discriminator(lambda given: "<list>" if isinstance(given, Iterable) else "<count>"),
]
Timeout = Annotated[Positive, Field(le=1e8)] | None


def default_timeout_s(steps: int) -> float:
    """An hour, and a second for each hundred steps of training."""
    return 3600 + steps / 100


class Schedule(Settings):
    """Which jobs are run, and how. Only the seeds affect the results."""

    seeds: _Seeds = 10
    first_seed: Annotated[Index, Field(le=2**31 - _MOST_SEEDS)] = 0
    resume: bool = False
    workers: Count | None = None
    backend: str = "local"
    timeout_s: Timeout = None
    gpus: NonNegative = 0.0
    """How many GPUs Ray reserves for each job. Local jobs see them all."""

    def model_post_init(self, context: object) -> None:
        look_up("backend", self.backend, BACKENDS)
        if self.first_seed and isinstance(self.seeds, list):
            raise InputError("give first_seed with a count of seeds, or else list the seeds")

    def each_seed(self) -> list[int]:
        """The seeds to run."""
        if isinstance(self.seeds, list):
            return list(dict.fromkeys(self.seeds))
        return list(range(self.first_seed, self.first_seed + self.seeds))


class Job(Protocol[AnyRecord]):
    """A run or a match."""

    @property
    def record(self) -> AnyRecord:
        """What is known of the job beforehand."""

    @property
    def survey(self) -> Survey:
        """The task or game that it plays."""

    @property
    def agents(self) -> Sequence[AgentSpec]:
        """Its agents, in the order of the record's `names`."""

    @property
    def steps(self) -> int:
        """How much training it allows."""

    def is_finished(self, record: AnyRecord) -> bool:
        """Whether a saved record leaves nothing to do."""

    def execute(
        self, call: Caller, earlier: AnyRecord | None, same_seed: AnyRecord | None
    ) -> Iterator[AnyRecord]:
        """Do what `earlier` has not, and yield the record whenever there is more of it to save."""


def _names_of_users_code(job: Job[AnyRecord]) -> list[str]:
    """The keys in the record's `identities` that only the user can vouch for."""
    world, *agents = job.record.identities()
    names = [name for name, spec in zip(agents, job.agents, strict=True) if spec.folder]
    return [*names, world] if job.survey.plays_users_agents else names


def _add(job: Job[AnyRecord], identities: IdentitiesByName) -> None:
    """Raise if one of a job's names meant something else, or if a source file has changed."""
    identities.add(job.record)
    _, *agents = job.record.identities()
    for name, spec in zip(agents, job.agents, strict=True):
        known = identities.known[name]
        later = known.inputs.keys() - spec.inputs.keys()  # Only a run finds that it imports these.
        identities.check(name, known._replace(inputs=spec.inputs_now(later)))


class _Scheduler(Generic[AnyRecord]):
    """One command's work on a folder, to which others may be adding too. Threads share it."""

    def __init__(self, folder: ResultsFolder[AnyRecord], schedule: Schedule) -> None:
        self._folder = folder
        self._schedule = schedule
        self.stop = threading.Event()
        self._unsupported: dict[tuple[str, ...], str] = {}

    def admit(self, jobs: Sequence[Job[AnyRecord]]) -> None:
        """Raise unless each name means what it did, as far as we know or the user vouches."""
        identities = self._folder.identities
        stored = set(identities.known)
        for job in {job.record.names(): job for job in jobs}.values():
            _add(job, identities)
        for job in jobs:
            self._refuse_unvouched([name for name in _names_of_users_code(job) if name in stored])

    def _refuse_unvouched(self, names: list[str]) -> None:
        if names and not self._schedule.resume:
            raise InputError(
                f"{self._folder.path} already holds results of {names[0]}. Only you can tell "
                "whether the files and variables that your code reads are as they were. If so, "
                "keep those results with --resume (resume=True). If not, choose another folder, "
                "or another label as in new=mine.py:Agent"
            )

    def earlier(self, job: Job[AnyRecord]) -> AnyRecord | None:
        """The furthest that this very job has got before."""
        for record in self._folder.attempts(job.record):
            so_far = IdentitiesByName(self._folder.path, [record])
            try:
                _add(job, so_far)
            except InputError:
                if record.status == "done":
                    raise
                continue  # The attempt was of other code, which has been mended since.
            self._refuse_unvouched(_names_of_users_code(job))
            return record
        return None

    def do(self, job: Job[AnyRecord], execute: Execute) -> AnyRecord:
        """Run a job, unless another command has done it meanwhile, and save its record."""
        with self._folder.claim(job.record, self.stop):
            earlier = self.earlier(job)
            if earlier and job.is_finished(earlier):
                return earlier
            # One seed is enough to find that a pairing cannot work.
            if cause := self._unsupported.get(job.record.names()):
                record = job.record.model_copy(update={"status": "unsupported", "message": cause})
                self._folder.save(record)
                return record
            record = self._execute_and_save(job, earlier, self._caller(job, execute))
        if record.status == "unsupported":
            self._unsupported[record.names()] = record.message
        return record

    def _execute_and_save(
        self, job: Job[AnyRecord], earlier: AnyRecord | None, call: Caller
    ) -> AnyRecord:
        record = earlier or job.record
        so_far = IdentitiesByName(self._folder.path, [record])
        try:
            for further in job.execute(call, earlier, self._folder.same_seed(job.record)):
                if self.stop.is_set() and further.status == "failed":
                    break
                so_far.add(further)
                self._folder.save(further)
                record = further
        except InputError as error:  # A return is NaN, or a file changed between two processes.
            record = record.model_copy(update={"status": "failed", "message": str(error)})
            self._folder.save(record)
        return record

    def _caller(self, job: Job[AnyRecord], execute: Execute) -> Caller:
        """A job's processes share its time."""
        limit_s = self._schedule.timeout_s or default_timeout_s(job.steps)
        spent_s = 0.0

        def call(work: Callable[[Path], CallResult]) -> CallResult:
            nonlocal spent_s
            outcome = {"seconds": 0.0} | execute(Call.of(work, limit_s, spent_s), self.stop)
            spent_s += outcome["seconds"]
            return outcome

        return call


def run_jobs(jobs: Sequence[Job[AnyRecord]], path: Path, schedule: Schedule) -> list[AnyRecord]:
    """Do the jobs that the folder at `path` lacks, and return every job's record, in order."""
    scheduler = _Scheduler(ResultsFolder(path, type(jobs[0].record)), schedule)
    scheduler.admit(jobs)
    records = {}
    for job in jobs:
        if (earlier := scheduler.earlier(job)) and job.is_finished(earlier):
            records[earlier.relative_path()] = earlier
    noun = jobs[0].record.noun
    print(f"Reused {len(records)} of {len(jobs)} {noun} results in {path}.", file=sys.stderr)
    if todo := [job for job in jobs if job.record.relative_path() not in records]:
        with closing(_as_they_end(todo, scheduler, schedule)) as ending:
            for count, record in enumerate(ending, 1):
                print(f"[{count}/{len(todo)}] {_progress_line(record)}", file=sys.stderr)
                records[record.relative_path()] = record
    return [records[job.record.relative_path()] for job in jobs]


def _as_they_end(
    jobs: Sequence[Job[AnyRecord]], scheduler: _Scheduler[AnyRecord], schedule: Schedule
) -> Generator[AnyRecord, None, None]:
    backend = look_up("backend", schedule.backend, BACKENDS)
    ended: SimpleQueue[Future[AnyRecord]] = SimpleQueue()
    with (
        backend(schedule.workers, schedule.gpus) as (execute, at_once),
        ThreadPoolExecutor(at_once) as pool,  # Each thread only waits for a process.
    ):
        try:
            for job in jobs:
                pool.submit(scheduler.do, job, execute).add_done_callback(ended.put)
            for _ in jobs:
                yield _next(ended).result()
        finally:
            scheduler.stop.set()
            pool.shutdown(cancel_futures=True)


def _next(ended: SimpleQueue[Future[AnyRecord]]) -> Future[AnyRecord]:
    while True:
        with suppress(Empty):
            return ended.get(timeout=0.5)  # On Windows, Ctrl-C cannot end a wait without a timeout.


def _progress_line(record: JobRecord) -> str:
    if record.status == "failed":
        return f"{record.title()}: FAILED\n{record.message}\n"
    if record.status == "unsupported":
        return f"{record.title()}: unsupported, {record.message}"
    return f"{record.title()}: {record.summary()} ({record.seconds:.1f} s)"
