"""Start a study's server."""

import contextlib
import socket
from collections.abc import Iterator
from os import PathLike
from pathlib import Path

from thinslice.benchmarks import Benchmark
from thinslice.core.console import log
from thinslice.core.errors import InputError, require_extra
from thinslice.core.journal import sole_writer
from thinslice.study.database import Database, require_sqlite
from thinslice.study.file_watch import check_clips_without_source
from thinslice.study.hosts import LOOPBACK, as_in_url, is_ipv6
from thinslice.study.materials import prepare_materials
from thinslice.study.raters import Raters
from thinslice.study.settings import StudySettings
from thinslice.study.setup import began_with_choices, register
from thinslice.study.workload import describe_workload

JSPSYCH_SCRIPTS = 4  # The library and three plug-ins.


@contextlib.contextmanager
def open_study(benchmark: Benchmark, db: Path, settings: StudySettings) -> Iterator[Raters]:
    """Prepare a study's media and database, which no other server may use during the block."""
    require_sqlite()  # Before the clips are made, which may take long.
    db.parent.mkdir(parents=True, exist_ok=True)
    with sole_writer(db.with_name(f".{db.name}.lock"), f"the study {db}"):
        media = db.with_name(f"{db.name}-media")
        materials = prepare_materials(
            benchmark, settings, media, only_choices=began_with_choices(db)
        )
        with Database(db, create=True) as database:
            check_clips_without_source(database, materials)
            register(database, materials, settings)
            yield Raters(database, materials, settings)


def serve_study(
    benchmark: Benchmark,
    db: str | PathLike[str],
    settings: StudySettings | None = None,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
) -> None:
    """Serve until interrupted. The raters' link and the progress page's go to stdout."""
    require_extra("study", "The rater study", "fastapi", "uvicorn")
    import uvicorn

    from thinslice.study.app import STATIC, create_app

    settings = settings or StudySettings()
    if len(list(STATIC.glob("jspsych/*.js"))) < JSPSYCH_SCRIPTS:
        raise InputError(
            "jsPsych could not be fetched when thinslice was installed. Install it again where the "
            "npm registry, or the one in NPM_CONFIG_REGISTRY, can be reached."
        )
    if host not in LOOPBACK and not settings.public_url:
        raise InputError(
            f"--host {host} would show the clips to anyone who can reach this machine. Set "
            "public_url and consent in the study's file, so that raters need an invitation."
        )
    with _bound(host, port) as listener, open_study(benchmark, Path(db), settings) as raters:
        if not settings.consent:
            log.warning("There is no consent text, so this is only a trial. See --settings.")
        if not settings.scale and raters.materials.has_forced_choices:
            log.info("No scale is set, so the tsis columns will be blank.")
        if raters.materials.has_rating_trials:
            describe_workload(raters.materials, settings)
        listener.listen()
        _print_links(raters, f"http://{as_in_url(host)}:{listener.getsockname()[1]}")
        # No access log: it would hold raters' addresses and platform ids.
        config = uvicorn.Config(
            create_app(raters),
            log_level="warning",
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=5,
        )
        uvicorn.Server(config).run([listener])


def _print_links(raters: Raters, local_url: str) -> None:
    public_url = raters.settings.public_url
    base = (public_url or local_url).rstrip("/")
    query = f"?invitation={raters.database.fact('invitation')}" if public_url else ""
    print(f"Raters:   {base}/{query}")
    print(f"Progress: {base}/progress?secret={raters.database.fact('progress_secret')}", flush=True)


def _bound(host: str, port: int) -> socket.socket:
    """A socket on the port. Made before the clips are, so that a port in use is known at once."""
    family = socket.AF_INET6 if is_ipv6(host) else socket.AF_INET
    # With the protocol named, asyncio turns Nagle's delay off for each connection.
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except (OSError, OverflowError) as error:
        listener.close()
        raise InputError(
            f"Cannot serve on {host}:{port} ({error}). Choose another --port."
        ) from None
    return listener
