"""The options that put a command's model on a Ray cluster."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Annotated

from typer import Option

import thinslice
from thinslice.core.errors import InputError
from thinslice.models import Backend

Placement = contextlib.AbstractContextManager[Callable[..., Backend]]
"""Gives, inside `with`, a `load_model` for this machine or for the cluster."""


def cluster_options(
    ray: Annotated[
        str | None, Option(metavar="ADDRESS", help="Use a Ray cluster: local, auto or HOST:PORT.")
    ] = None,
    workers: Annotated[
        int | None,
        Option(metavar="N", help="With --ray: how many workers. [default: all that fit]"),
    ] = None,
    worker_cpus: Annotated[
        int | None, Option(metavar="N", help="With --ray: each worker's CPUs. [default: up to 4]")
    ] = None,
    worker_gpus: Annotated[
        float | None,
        Option(metavar="N", help="With --ray: each worker's GPUs. [default: 1, if any]"),
    ] = None,
    worker_timeout: Annotated[
        float | None,
        Option(
            metavar="SECONDS",
            help="With --ray: replace a worker that spends this long on a clip. [default: 3600]",
        ),
    ] = None,
) -> Placement:
    """Where the command's models are to run. Nothing is started yet."""
    if ray is None:
        if (workers, worker_cpus, worker_gpus) != (None, None, None):
            raise InputError("--workers, --worker-cpus and --worker-gpus need --ray.")
        if worker_timeout is not None:
            raise InputError("--worker-timeout needs --ray.")
        return contextlib.nullcontext(thinslice.load_model)

    @contextlib.contextmanager
    def on_cluster() -> Iterator[Callable[..., Backend]]:
        with thinslice.Cluster(
            ray,
            workers=workers,
            worker_cpus=worker_cpus,
            worker_gpus=worker_gpus,
            worker_timeout=worker_timeout,
        ) as cluster:
            yield cluster.load_model

    return on_cluster()
