"""How the numerical work uses the cores.

The matrices are small, so the libraries' own thread pools mostly spin against each other.
Each operation gets one thread instead, and long jobs run in chunks side by side.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar

CHUNK = 4096
"""Rows worked on at a time: enough to hide most of Python's overhead, with little memory."""

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def _pools() -> Any:
    import numpy as np
    import scipy.linalg  # noqa: F401  (It brings a pool of its own, beside numpy's.)
    import threadpoolctl

    # Once glibc has freed a block this large, it stops handing smaller ones back to the system.
    # Fetching their pages again for every array would take a quarter of the time.
    np.empty(30_000_000, np.int8)
    return threadpoolctl.ThreadpoolController()


def one_thread_per_operation() -> AbstractContextManager[object]:
    return _pools().limit(limits=1)


def in_threads(
    function: Callable[[Item], Result], items: Iterable[Item], all_at_once: bool = False
) -> Iterator[Result]:
    """``map`` over a few cores. Beyond four, Python's interpreter lock is the limit.

    Items that wait for each other need ``all_at_once``, or the waiting ones would idle the cores.
    """
    with ThreadPoolExecutor(32 if all_at_once else min(os.cpu_count() or 1, 4)) as pool:
        yield from pool.map(function, items)
