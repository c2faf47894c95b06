"""How many threads Impasto uses, and a pool that shares one piece of work among them."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import cache

import torch

MAX_HELPER_THREADS = 16
"""More would only queue for the GIL, and each holds a picture in memory."""

_SETTING_THREADS = threading.Lock()
_local = threading.local()


def core_count() -> int:
    """The cores to use. It is torch's setting, so OMP_NUM_THREADS applies to it too."""
    with _SETTING_THREADS:
        return getattr(_local, "cores", None) or torch.get_num_threads()


def helper_threads(device: torch.device | None = None) -> int:
    """Threads for work that feeds a network on `device`, such as reading or optical flow.

    A network on the CPU needs most of the cores for itself. With no `device`, none is running.
    """
    is_shared = device is not None and device.type == "cpu"
    cores = core_count() // 4 if is_shared else os.cpu_count() or 1
    return min(max(cores, 1), MAX_HELPER_THREADS)


def parallel_for[Task](work: Callable[[Task], object], tasks: Sequence[Task]) -> None:
    """Call `work` on every task, in any order and on all cores. It should release the GIL.

    No task may be None. torch runs on one thread within `work`, and in inference mode. After an
    error or Ctrl-C no further task starts, and those under way end before the error is raised.
    """
    remaining = list(reversed(tasks))

    @torch.inference_mode()
    def take_tasks() -> None:
        try:
            while (task := _pop(remaining)) is not None:
                work(task)
        finally:
            remaining.clear()

    with single_threaded_torch():
        cores = core_count()
        helpers = [_pool(cores).submit(take_tasks) for _ in range(min(cores, len(tasks)) - 1)]
        try:
            take_tasks()
        finally:
            # A helper that has not begun is busy with another caller's work.
            started = [helper for helper in helpers if not helper.cancel()]
            for helper in started:
                helper.exception()
    for helper in started:
        helper.result()


def single_threaded_torch() -> AbstractContextManager[None]:
    """Within the block, torch starts no threads for this one. Other threads are not affected.

    torch's own threads spin for milliseconds after each call, on cores that `parallel_for` and the
    stages of a clip need. `core_count` stays as it was.
    """
    return _torch_threads(1)


def multi_threaded_torch() -> AbstractContextManager[None]:
    """Undoes `single_threaded_torch` within the block, for a network that torch runs itself."""
    return _torch_threads(core_count())


@contextmanager
def _torch_threads(count: int) -> Iterator[None]:
    cores = core_count()
    before = torch.get_num_threads()
    if count == before:
        yield
        return
    cores_before = getattr(_local, "cores", None)
    _local.cores = cores
    try:
        _set_own_torch_threads(count, cores)
        yield
    finally:
        _set_own_torch_threads(before, cores)
        _local.cores = cores_before


def _set_own_torch_threads(count: int, usual: int) -> None:
    """Set this thread's count, and leave `usual` as the one for new threads.

    torch keeps a count for each thread, and gives a new thread the one that was set last.
    """
    with _SETTING_THREADS:
        # A thread takes its count at its first use of torch, which must not come afterwards.
        torch.get_num_threads()
        torch.set_num_threads(count)
        if count != usual:
            restorer = threading.Thread(target=torch.set_num_threads, args=(usual,))
            restorer.start()
            restorer.join()


def _pop[Task](tasks: list[Task]) -> Task | None:
    try:
        return tasks.pop()
    except IndexError:
        return None


@cache
def _pool(cores: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(cores - 1, "impasto", _set_own_torch_threads, (1, cores))


if hasattr(os, "register_at_fork"):
    # A pool's threads do not exist in a forked child.
    os.register_at_fork(after_in_child=_pool.cache_clear)
