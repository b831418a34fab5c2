"""The options that put a command's model on a Ray cluster."""

import contextlib
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Annotated

from typer import Option

import thinslice
from thinslice.core.errors import InputError

if TYPE_CHECKING:
    from thinslice.models import Backend

Ray = Annotated[
    str | None, Option(metavar="ADDRESS", help="Use a Ray cluster: local, auto or HOST:PORT.")
]
Workers = Annotated[int | None, Option(metavar="N", help="With --ray. [default: all that fit]")]
WorkerCpus = Annotated[int | None, Option(metavar="N", help="With --ray. [default: up to 4]")]
WorkerGpus = Annotated[float | None, Option(metavar="N", help="With --ray. [default: 1, if any]")]


@contextlib.contextmanager
def loading_on(
    ray: str | None, workers: int | None, cpus: int | None, gpus: float | None
) -> Iterator[Callable[..., "Backend"]]:
    """Give `load_model`, for this machine or for the cluster."""
    if ray is None:
        if (workers, cpus, gpus) != (None, None, None):
            raise InputError("--workers, --worker-cpus and --worker-gpus need --ray.")
        yield thinslice.load_model
        return
    with thinslice.Cluster(ray, workers=workers, worker_cpus=cpus, worker_gpus=gpus) as cluster:
        yield cluster.load_model
