"""Running the stages of a pipeline at once, with bounded memory between them."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial


def prefetch[Item](items: Iterator[Item], depth: int) -> Generator[Item]:
    """Yield `items`, which another thread fetches up to `depth` in advance. No item may be None."""
    pool = ThreadPoolExecutor(1)
    try:
        waiting = deque(pool.submit(next, items, None) for _ in range(depth))
        while (item := waiting.popleft().result()) is not None:
            waiting.append(pool.submit(next, items, None))
            yield item
    finally:
        pool.shutdown(cancel_futures=True)


def thread_map[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Generator[Result]:
    """`map` in order, with `threads` items under way."""
    with ThreadPoolExecutor(threads) as pool:
        waiting: deque[Future[Result]] = deque()
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


@contextmanager
def in_background[**Parameters](
    work: Callable[Parameters, None], depth: int
) -> Iterator[Callable[Parameters, None]]:
    """Gives a function that queues a call of `work` for another thread, and raises its errors.

    However the block ends, the queued calls are made first. None is made after one has failed.
    """
    waiting: deque[Future[None]] = deque()
    has_failed = False

    def attempt(call: Callable[[], None]) -> None:
        nonlocal has_failed
        if not has_failed:
            # The flag stays set only if the call raises.
            has_failed = True
            call()
            has_failed = False

    def submit_call(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> None:
        waiting.append(pool.submit(attempt, partial(work, *arguments, **keywords)))
        while waiting and (len(waiting) > depth or waiting[0].done()):
            waiting.popleft().result()

    with ThreadPoolExecutor(1) as pool:
        yield submit_call
    for future in waiting:
        future.result()
