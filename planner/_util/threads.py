"""How the numerical work uses the cores.

The matrices are small, so the libraries' own thread pools mostly spin against each other.
Each operation gets one thread instead, and long jobs run in chunks side by side.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import TypeVar

import scipy.linalg  # noqa: F401  (It brings a pool of its own, beside numpy's.)
import threadpoolctl

CHUNK = 4096
"""Rows worked on at a time: enough to hide most of Python's overhead, with little memory."""

Item = TypeVar("Item")
Output = TypeVar("Output")


_pools = cache(threadpoolctl.ThreadpoolController)


def one_thread_per_operation() -> AbstractContextManager[object]:
    return _pools().limit(limits=1)


def in_threads(function: Callable[[Item], Output], items: Iterable[Item]) -> Iterator[Output]:
    """``map`` over a few cores. Beyond four, Python's interpreter lock is the limit."""
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
        yield from pool.map(function, items)
