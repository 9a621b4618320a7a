"""Finishing jobs on this machine's cores, or on a Dask cluster."""

from collections.abc import Callable, Sequence
from functools import partial

from htmlib.data.dataset import Dataset
from htmlib.study.keys import Job
from htmlib.study.store import Finished


def run_jobs(
    compute: Callable[..., list[dict]], data: Dataset, scheduler: str | None, n_jobs: int | None, jobs: Sequence[Job]
) -> Finished:
    """Give each job with the rows of `compute(data, **job, n_jobs=…)`, as it finishes."""
    if not scheduler:
        yield from ((job, compute(data, **job, n_jobs=n_jobs)) for job in jobs)
        return
    try:
        from distributed import Client, as_completed
    except ImportError as error:
        raise ImportError("Running on a cluster needs Dask: install htmlib with its [cluster] extra.") from error
    with Client(scheduler, set_as_default=False) as client:
        # A task, unlike scattered data, is made again if the worker that holds it dies.
        sent = client.submit(Dataset, data.name, data.train, data.test)
        futures = {client.submit(partial(compute, **job, n_jobs=1), sent, pure=False): job for job in jobs}
        for future in as_completed(futures, loop=client.loop):
            yield futures[future], future.result()
