"""Work in a background thread, with its progress, its stop signal, its notices and its error."""

import logging
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from impasto.errors import NOTICES, ImpastoError, cause_of
from impasto.progress import Report

Work = Callable[[Report], object]
MIN_ESTIMATE_SECONDS = 3
"""The time left is estimated only after watching the progress for this long."""


class Progress(NamedTuple):
    share: float
    """From 0 to 1."""
    note: str


class Task:
    """Starts `work` in a thread of its own.

    After `stop`, the work's next progress report raises `KeyboardInterrupt`. The library takes that
    as Ctrl-C, and saves what is finished. The process waits for all but `daemon` tasks as it exits.
    """

    def __init__(self, work: Work, *, daemon: bool = False) -> None:
        self.progress = Progress(0, "")
        self.notices: list[str] = []
        self.error: str | None = None
        self.interrupted = False
        self._baseline_share = 0.0
        self._baseline_time = time.monotonic()
        self._stop_requested = threading.Event()
        self._thread = threading.Thread(target=self._run, args=[work], daemon=daemon)
        self._thread.start()

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    @property
    def stopping(self) -> bool:
        return self.running and self._stop_requested.is_set()

    @property
    def seconds_left(self) -> float | None:
        """Extrapolated from the progress since it last left 0, or None if it is too soon to say."""
        elapsed = time.monotonic() - self._baseline_time
        share = self.progress.share
        if elapsed < MIN_ESTIMATE_SECONDS or share <= self._baseline_share:
            return None
        return elapsed * (1 - share) / (share - self._baseline_share)

    def stop(self) -> None:
        self._stop_requested.set()

    def wait(self, timeout: float | None = None) -> None:
        self._thread.join(timeout)

    def _report(self, share: float, note: str = "", /) -> None:
        if self._stop_requested.is_set():
            raise KeyboardInterrupt
        if self.progress.share == 0:
            self._baseline_share = share
            self._baseline_time = time.monotonic()
        self.progress = Progress(share, note)

    def _run(self, work: Work) -> None:
        collector = _NoticeCollector(self.notices)
        NOTICES.addHandler(collector)
        try:
            work(self._report)
        except KeyboardInterrupt:
            self.interrupted = True
        except Exception as error:
            self.error = message_of(error)
        finally:
            NOTICES.removeHandler(collector)


class SharedTask:
    """Work that is done once, however many callers need it. After a failure it is tried again."""

    def __init__(self, work: Work, *, daemon: bool = False) -> None:
        self._work = work
        self._daemon = daemon
        self._task: Task | None = None
        self._lock = threading.Lock()

    def poll(self) -> Progress | None:
        """Start the work if need be. Give its progress, or None if it is done, or its error."""
        with self._lock:
            if self._task is None:
                self._task = Task(self._work, daemon=self._daemon)
            task = self._task
            if task.running:
                return task.progress
            if task.error:
                self._task = None
                raise ImpastoError(task.error)
            return None


class _NoticeCollector(logging.Handler):
    """Appends to a list the notices that are logged by the thread which made this handler."""

    def __init__(self, notices: list[str]) -> None:
        super().__init__()
        self._notices = notices
        self._thread_id = threading.get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if record.thread == self._thread_id and message not in self._notices:
            self._notices.append(message)


def message_of(error: Exception) -> str:
    """One line for the page. It names a file without the temporary folder that holds it."""
    if isinstance(error, ImpastoError) and error.file:
        return f"{Path(error.file).name}: {error.cause}"
    return cause_of(error)
