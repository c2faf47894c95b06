"""Running a command's jobs in order, while the next one is read and the last one written."""

from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from impasto.cli.console import complain, progress_bar, showing_notices
from impasto.errors import ImpastoError, cause_of
from impasto.media.files import identity
from impasto.overlap import prefetch
from impasto.progress import Report


@dataclass(frozen=True)
class Job:
    source: Path
    target: Path


class Staged(Protocol):
    """A job whose source has been read."""

    def run(self, report: Report) -> None: ...

    def write(self) -> None: ...


Work = Callable[[Job, Report], None]
ReadAhead = Callable[[Job], Staged | None]


class JobRunner:
    """Carries on past jobs that fail, and never overwrites an input or another job's result.

    `read_ahead` is called in another thread. A job for which it gives None, or raises, is left to
    `work`, which does all of it at once. `inputs` holds the `identity` of each file that is read.
    """

    def __init__(
        self,
        work: Work,
        read_ahead: ReadAhead,
        inputs: Collection[object],
        also_written: Callable[[Path], Sequence[Path]],
        announce: Callable[[Path], None],
    ) -> None:
        self.work = work
        self.read_ahead = read_ahead
        self.inputs = inputs
        self.also_written = also_written
        self.announce = announce
        self.written: dict[object, Path] = {}
        """The source of each result, by the result's `identity`."""
        self.writing: tuple[Job, Future[None]] | None = None
        self.failed = False

    def run(self, jobs: Sequence[Job]) -> bool:
        """Whether all jobs succeeded. Results and failures are told in the jobs' order."""
        staged_jobs = ((job, self._staged(job) if len(jobs) > 1 else None) for job in jobs)
        with ThreadPoolExecutor(1) as writer, closing(prefetch(staged_jobs, 1)) as ready:
            try:
                for number, (job, staged) in enumerate(ready, 1):
                    count = f"{number}/{len(jobs)} " if len(jobs) > 1 else ""
                    self._run(job, staged, count + job.source.name, writer)
            finally:
                self._finish_writing()
        return not self.failed

    def _staged(self, job: Job) -> Staged | None:
        with suppress(Exception):
            return self.read_ahead(job)
        return None

    def _run(self, job: Job, staged: Staged | None, title: str, writer: ThreadPoolExecutor) -> None:
        if staged is None:
            self._finish_writing()
        with self._reporting_failure(job):
            self._check_targets(job)
            with showing_notices(job.source), progress_bar(title) as report:
                if staged:
                    staged.run(report)
                else:
                    self.work(job, report)
            if staged:
                # Only once the last result exists can this job's target be known to be that file.
                self._finish_writing()
                self._check_targets(job)
                self.writing = job, writer.submit(staged.write)
            else:
                self._note_written(job)

    def _finish_writing(self) -> None:
        if self.writing is None:
            return
        job, future = self.writing
        self.writing = None
        with self._reporting_failure(job):
            future.result()
            self._note_written(job)

    def _targets(self, job: Job) -> list[Path]:
        return [job.target, *self.also_written(job.target)]

    def _check_targets(self, job: Job) -> None:
        for target in self._targets(job):
            if identity(target) in self.inputs:
                raise ImpastoError("is an input, and is never overwritten", target)
            if rival := self.written.get(identity(target)):
                raise ImpastoError(f"{target} holds the result of {rival}", job.source)

    def _note_written(self, job: Job) -> None:
        for target in self._targets(job):
            self.written[identity(target)] = job.source
            self.announce(target)

    @contextmanager
    def _reporting_failure(self, job: Job) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._finish_writing()
            is_named = isinstance(error, ImpastoError) and error.file
            complain(error if is_named else f"{job.source}: {cause_of(error)}")
            self.failed = True
