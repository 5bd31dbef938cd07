"""Ordered work on several threads, in bounded memory."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import NAMING, Naming, tr

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

# Each thread holds a tile's working arrays, so the limit also bounds memory.
_MOST_THREADS = 8


def thread_count() -> int:
    """The value of FIELDWALKER_THREADS, or else one per core."""
    chosen = os.environ.get("FIELDWALKER_THREADS", "").strip()
    if chosen.lower() in ("", "auto"):
        return min(os.cpu_count() or 1, _MOST_THREADS)
    if not chosen.isdecimal():
        message = tr("The environment variable FIELDWALKER_THREADS is '{}'. Set it to a whole number, or to auto.")
        raise FieldwalkerError(message.format(chosen))
    return max(1, int(chosen))


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


def _prepare_thread(naming: Naming) -> None:
    NAMING.set(naming)
    # OpenMP keeps its number of threads for each thread apart.
    _libraries().limit(limits=1)


def in_threads(
    function: Callable[[_Item], _Result], items: Iterable[_Item], threads: int | None = None
) -> Generator[_Result, None, None]:
    """Like `map`, working only a few items ahead of the consumer.

    >>> list(in_threads(abs, [-3, 2, -1]))
    [3, 2, 1]
    """
    threads = threads or thread_count()
    pool = ThreadPoolExecutor(threads, initializer=_prepare_thread, initargs=(NAMING.get(),))
    try:
        # The cores are all in use, so the matrix library's own threads would only get in the way.
        with _libraries().limit(limits=1):
            yield from in_order(lambda item: pool.submit(function, item), items, 2 * threads)
    finally:
        pool.shutdown(cancel_futures=True)


def in_order(submit: Callable[[_Item], Future[_Result]], items: Iterable[_Item], ahead: int) -> Iterator[_Result]:
    """The results of submitting the items, with no more than `ahead` of them waiting."""
    pending: deque[Future[_Result]] = deque()
    for item in items:
        pending.append(submit(item))
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()
