"""Ordered work on a Dask cluster whose workers see the same files."""

import uuid
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import lru_cache
from typing import Any, TypeVar

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.feedback import log
from fieldwalker.core.geo.datums import choose_operations, chosen_operations
from fieldwalker.core.parallel import in_order
from fieldwalker.core.version import code_digest

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_CONNECT_SECONDS, _WORKER_SECONDS = 10, 60
# Enough to keep the others busy while one worker's lost tiles are done again.
_AHEAD_PER_THREAD = 16


def in_cluster(
    address: str, function: Callable[[_Item], _Result], items: Iterable[_Item]
) -> Generator[_Result, None, None]:
    """Like `in_threads`, on the workers of the scheduler at `address`. Each gets a copy of `function`, once."""
    try:
        import cloudpickle
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise FieldwalkerError(
            tr(
                "SCHEDULER needs Dask, which is not installed. Run 'Set up Fieldwalker' and tick 'Also install "
                "Dask', or install the extra 'cluster' into your own Python."
            )
        ) from error
    try:
        client: Any = Client(address.strip(), timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise FieldwalkerError(
            tr("No Dask scheduler answers at '{}'. Give an address such as tcp://host:8786.").format(address)
        ) from error
    with client:
        try:
            threads = _threads_of(client)
            # As a task's result, not scattered, so that it outlives any worker. The id keeps runs apart.
            job = client.submit(bytes, cloudpickle.dumps((uuid.uuid4(), function, chosen_operations())), pure=False)
            for outcome in in_order(
                lambda item: client.submit(_work, job, _Opaque(item), pure=False), items, _AHEAD_PER_THREAD * threads
            ):
                if isinstance(outcome, FieldwalkerError):
                    raise outcome
                yield outcome
        except (OSError, CancelledError, KilledWorker) as error:
            raise FieldwalkerError(
                tr("The cluster at '{}' failed: {}. Check its log and its memory, and run again.").format(
                    address, str(error).rstrip(".")
                )
            ) from error
        finally:
            with suppress(OSError, RuntimeError):
                client.run(_forget, on_error="ignore")


def _threads_of(client: Any) -> int:
    log.info(tr("Waiting for the cluster's workers."))
    try:
        client.wait_for_workers(1, _WORKER_SECONDS)
    except TimeoutError as error:
        raise FieldwalkerError(tr("The scheduler has no worker. Start some with 'dask worker'.")) from error
    for worker, digest in client.run(code_digest, on_error="return").items():
        if digest != code_digest():
            raise FieldwalkerError(
                tr("The worker {} lacks this version of Fieldwalker. Install it there and restart it.").format(worker)
            )
    threads = client.nthreads()
    log.info(
        tr("Working on the cluster. Workers: {}. Threads in total: {}.").format(len(threads), sum(threads.values()))
    )
    return int(sum(threads.values()))


class _Opaque:
    """Dask would look inside a tuple for tasks."""

    def __init__(self, item: Any) -> None:
        self.item = item


def _work(job: bytes, wrapped: _Opaque) -> Any:
    try:
        function, operations = _loaded(job)
        choose_operations(operations)
        return function(wrapped.item)
    except FieldwalkerError as error:
        # Raised, it would travel with GDAL's own error as its cause, which Dask cannot copy.
        return FieldwalkerError(str(error))


@lru_cache(maxsize=2)
def _loaded(job: bytes) -> Any:
    import cloudpickle

    return cloudpickle.loads(job)[1:]


def _forget() -> None:
    """Close the job's files on a worker."""
    _loaded.cache_clear()
