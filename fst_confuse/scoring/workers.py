"""Map a function over blocks of work: inline, on threads, or on a `concurrent.futures` executor."""

import os
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

from fst_confuse.errors import ConfuseError, InputError, import_extra, log_warning

Shared = TypeVar("Shared")
Block = TypeVar("Block")
Result = TypeVar("Result")

Workers = int | Executor | None
"""A number of threads, an executor, or None for a thread on every core."""

_MAX_PENDING_EXTERNAL_BLOCKS = (
    64  # the most pending blocks on an external executor, whose size is unknown
)
_PENDING_BLOCKS_PER_THREAD = 4  # keeps threads busy while results are consumed in order


def get_thread_count(workers: Workers) -> int:
    """Return `workers` if it is a number, and otherwise the number of available cores."""
    if not isinstance(workers, int):
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1
    if workers < 1:
        raise InputError(f"workers must be at least 1, not {workers}")
    return workers


def map_blocks(
    function: Callable[[Shared, Block], Result],
    shared: Shared,
    blocks: Iterable[Block],
    workers: Workers,
) -> Iterator[Result]:
    """Yield `function(shared, block)` for each block, in order.

    `blocks` is consumed only a little ahead of the results, so memory stays bounded and later
    blocks can depend on earlier results.
    """
    if not isinstance(workers, Executor) and get_thread_count(workers) == 1:
        yield from (function(shared, block) for block in blocks)
        return
    with ExitStack() as stack:
        argument: Any = shared
        if isinstance(workers, Executor):
            executor, max_pending = workers, _MAX_PENDING_EXTERNAL_BLOCKS
            if client := getattr(executor, "_client", None):
                # Dask then sends it once to each worker, and again if that worker is lost.
                argument = client.submit(_return_argument, shared, pure=False)
        else:
            executor = stack.enter_context(ThreadPoolExecutor(get_thread_count(workers)))
            max_pending = _PENDING_BLOCKS_PER_THREAD * get_thread_count(workers)
        pending: deque[Future[Result]] = deque()
        stack.callback(lambda: [future.cancel() for future in pending])
        for block in blocks:
            pending.append(executor.submit(function, argument, block))
            if len(pending) >= max_pending:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


@contextmanager
def connect_to_cluster(address: str) -> Iterator[Executor]:
    """Yield an executor on the Dask scheduler at `address`."""
    distributed = import_extra("distributed", "cluster")
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        message = f"no Dask scheduler answers at {address}; start one with: dask scheduler"
        raise InputError(message) from error
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # the columns, sent once
        if not client.nthreads():
            log_warning(f"waiting for a worker; start one with: dask worker {address}")
        try:
            yield client.get_executor(pure=False)
        except (
            CancelledError,
            distributed.KilledWorker,
            distributed.comm.CommClosedError,
        ) as error:
            message = f"the cluster at {address} stopped working; see its logs, and run this again"
            raise ConfuseError(message) from error


def _return_argument(shared: Shared) -> Shared:
    return shared
