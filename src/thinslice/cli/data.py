"""Commands that get, check and convert data."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

import thinslice
from thinslice.cli import options
from thinslice.cli.option_groups import with_options
from thinslice.core.errors import abridged, bulleted
from thinslice.runs.settings import Settings

if TYPE_CHECKING:
    from thinslice.benchmarks.preparing.derived import Made

commands = Typer()
log = logging.getLogger("thinslice")


@commands.command()
def fetch(
    bench: options.Bench,
    data: options.Data = None,
    revision: Annotated[
        str | None, Option(metavar="REV", help="A Hub commit, tag or branch. [default: as before]")
    ] = None,
    config: Annotated[str | None, Option(help="FriendBench: which set.")] = None,
    modality: Annotated[
        list[str] | None, Option(help="FriendBench: only text, audio or video.")
    ] = None,
    videos: Annotated[bool, Option(help="NEST: also get the source videos.")] = True,
    corpus: Annotated[list[str] | None, Option(help="NEST: only childes or childplay.")] = None,
    mapping: Annotated[
        str | None, Option(metavar="FILE|URL", help="NEST: the table of video addresses.")
    ] = None,
    cookies: Annotated[
        Path | None, Option(metavar="FILE", help="NEST: YouTube cookies, in Netscape format.")
    ] = None,
    talkbank_login: Annotated[
        str | None,
        Option(
            metavar="URL",
            help="NEST: TalkBank's login address, if it moves. Also TALKBANK_LOGIN_URL.",
        ),
    ] = None,
    retries: options.Retries = 5,
) -> None:
    """Download a benchmark at one recorded revision. The same command again resumes."""
    from thinslice.benchmarks import data_folder

    offered = {
        "config": config,
        "modality": options.listed(modality),
        "no_videos": not videos,
        "corpus": options.listed(corpus),
        "mapping": mapping,
        "cookies": cookies,
        "talkbank_login": talkbank_login,
    }
    chosen = {name: value for name, value in offered.items() if value}
    origin = thinslice.fetch(bench, data, revision=revision, retries=retries, **chosen)
    print(f"{data_folder(bench, data)}: {origin.repository} at {origin.revision}")
    _finish(origin.unavailable, "videos are unavailable. Every score will say so.")


@commands.command()
@with_options(options.settings_named("decode_timeout"))
def check(
    settings: Settings,
    bench: options.Bench,
    data: options.Data = None,
    split: options.Split = None,
    json: options.Json = False,
) -> None:
    """Look for bad rows and bad media, and compare counts with the card's."""
    from thinslice.cli import printing
    from thinslice.report.views.check import check_section

    checked = thinslice.check(bench, data, split=split, decode_timeout=settings.decode_timeout)
    printing.show(json, checked.to_dict(), [check_section(checked)])
    raise Exit(0 if checked.ok else 1)


@commands.command()
@with_options(options.settings_named("frames", "fps", "max_size", "clock", "decode_timeout"))
def frames(
    settings: Settings,
    video: Annotated[Path, Argument(metavar="VIDEO", help="A video file.")],
    out: Annotated[Path, Option(metavar="DIR", help="Where to write NNNNNN.png.")],
    start_frame: Annotated[int, Option(metavar="N", help="The first frame, counted from 0.")] = 0,
    end_frame: Annotated[int | None, Option(metavar="N", help="The frame after the last.")] = None,
) -> None:
    """Write the frames that a model would see."""
    sampling = thinslice.Sampling(
        frames=settings.frames,
        fps=settings.fps,
        max_size=settings.max_size,
        clock=settings.clock or "card",
    )
    written = thinslice.write_frames(
        video,
        out,
        sampling,
        start_frame=start_frame,
        end_frame=end_frame,
        decode_timeout=settings.decode_timeout,
    )
    for path, seconds in written.items():
        print(f"{path}\t{seconds:.3f} s")


@commands.command()
@with_options(options.settings_named("clock"))
def cut(
    settings: Settings,
    bench: options.Bench,
    data: options.Data = None,
    split: options.Split = None,
    skip_bad_rows: options.SkipBadRows = False,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Where segments/ goes. [default: the data folder]")
    ] = None,
) -> None:
    """Write each segment as a file, with and without sound, in the official layout."""
    benchmark = thinslice.load_benchmark(bench, data, split=split, skip_bad_rows=skip_bad_rows)
    made = thinslice.cut(benchmark, out, clock=settings.clock or "card")
    if mute := [clip for clip, facts in made.clips.items() if not facts["has_sound"]]:
        log.warning(f"{len(mute)} clips' sources have no sound, so both of their files are silent.")
    report_made(made)


@commands.command()
def websafe(
    bench: options.Bench,
    data: options.Data = None,
    split: options.Split = None,
    abr: Annotated[str, Option("--abr", "--bitrate", help="The MP3 bitrate.")] = "192k",
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Where to write. [default: CONFIG/websafe]")
    ] = None,
) -> None:
    """Write loudness-normalised MP3 and 720p video for browsers, and measure them."""
    made = thinslice.websafe(thinslice.load_benchmark(bench, data, split=split), out, bitrate=abr)
    if levels := [facts["mp3_lufs"] for facts in made.clips.values() if not facts["is_silent"]]:
        apart = sum(facts["per_speaker"] for facts in made.clips.values())
        print(
            f"Measured loudness: {min(levels):.1f} to {max(levels):.1f} LUFS. "
            f"{apart} of {len(made.clips)} clips had a channel per speaker."
        )
    if silent := [clip for clip, facts in made.clips.items() if facts["is_silent"]]:
        log.warning(bulleted("These are silent, and were not made louder:", silent))
    report_made(made)


@commands.command()
@with_options(options.settings_named("clock"))
def transcribe(
    settings: Settings,
    bench: options.Bench,
    data: options.Data = None,
    split: options.Split = None,
    skip_bad_rows: options.SkipBadRows = False,
    model: Annotated[str, Option(metavar="SPEC", help="A Whisper model.")] = "hf:default",
    language: Annotated[
        str | None, Option(help="The language spoken, such as en. [default: detect]")
    ] = None,
    device: options.Device = "auto",
    dtype: options.Dtype = "auto",
    json: options.Json = False,
) -> None:
    """Transcribe each clip with Whisper, for --inputs transcript."""
    from thinslice.cli import printing
    from thinslice.core.console import printable

    result = thinslice.transcribe(
        thinslice.load_benchmark(bench, data, split=split, skip_bad_rows=skip_bad_rows),
        model,
        language=language,
        clock=thinslice.Sampling(clock=settings.clock or "card").clock,
        device=device,
        dtype=dtype,
    )
    if json:
        printing.print_json(result.to_dict())
    else:
        for clip, text in result.texts.items():
            print(f"{printable(clip)}\t{printable(text)}")
    log.info(f"{len(result.texts):,} transcripts by {result.transcriber}; {result.kept:,} cached.")
    _finish({clip: str(why) for clip, why in result.failures.items()}, "clips have no transcript.")


@commands.command()
def cache(
    clear: Annotated[
        list[str] | None, Option(metavar="NAME|all", help="Empty these caches first.")
    ] = None,
) -> None:
    """Show the size of each cache, or clear some."""
    from thinslice.core.caches import CLEARABLE, cache_sizes, clear_caches
    from thinslice.core.files import cache_folder

    clear_caches(CLEARABLE if clear == ["all"] else options.listed(clear))
    for name, size in cache_sizes().items():
        print(f"{size / 1e6:10,.1f} MB  {cache_folder(name)}")


def report_made(made: "Made") -> None:
    """Say how many clips were made, and exit with 1 if any failed."""
    print(f"{made.folder}: {len(made.clips):,} clips, {made.kept:,} of them already up to date")
    _finish(made.failures, "clips failed.")


def _finish(failures: dict[str, str], heading: str) -> None:
    """Name each cause once, with what it befell, and exit with 1 if there is any."""
    by_cause: dict[str, list[str]] = {}
    for name, cause in failures.items():
        by_cause.setdefault(cause, []).append(name)
    if by_cause:
        lines = [f"{abridged(names)}: {cause}" for cause, names in by_cause.items()]
        log.warning(bulleted(f"{len(failures):,} {heading}", lines))
        raise Exit(1)
