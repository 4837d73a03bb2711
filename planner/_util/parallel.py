"""Independent jobs on all of this machine's cores, or on a Dask cluster."""

from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import CancelledError
from contextlib import closing
from functools import partial
from typing import Any, TypeVar

from lab_data.errors import Refusal
from planner._util.extras import require
from planner._util.progress import track

Item = TypeVar("Item")
Output = TypeVar("Output")

PATIENCE = 10.0
"""Seconds for a cluster to answer, and again for its first worker."""


def parallel_map(
    function: Callable[[Item], Output],
    items: Iterable[Item],
    cluster: str | None = None,
    description: str = "",
) -> list[Output]:
    """``[function(item) for item in items]``, in parallel and with a progress bar.

    ``cluster`` is the address of a Dask scheduler, whose machines need the same packages as this
    one. An error in a job is raised here, and the remaining jobs are dropped.
    """
    jobs = [partial(function, item) for item in items]
    with closing(_on_cluster(jobs, cluster) if cluster else _on_cores(jobs)) as results:
        return list(track(results, description, len(jobs)))


def _on_cores(jobs: Sequence[Callable[[], Any]]) -> Generator[Any, None, None]:
    from joblib import Parallel, cpu_count, delayed

    # With one worker, joblib starts no process.
    workers = max(1, min(cpu_count(), len(jobs)))
    yield from Parallel(workers, return_as="generator")(delayed(job)() for job in jobs)


def _on_cluster(jobs: Sequence[Callable[[], Any]], address: str) -> Generator[Any, None, None]:
    distributed = require("distributed", "cluster")
    try:
        client = distributed.Client(address, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Refusal(
            f"No Dask cluster answers at {address}. Give the address that `dask scheduler` prints, "
            "such as tcp://127.0.0.1:8786, or none to use this machine's cores."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError as error:
            raise Refusal(
                f"The Dask cluster at {address} has no workers. Run `dask worker {address}`."
            ) from error
        futures = [client.submit(job, pure=False) for job in jobs]
        try:
            for future in futures:
                yield future.result()
        except (CancelledError, distributed.KilledWorker) as error:
            raise Refusal(
                f"The Dask cluster at {address} lost the work ({error}). Check its logs and retry."
            ) from error
