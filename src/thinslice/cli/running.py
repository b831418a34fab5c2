"""Commands that run models."""

import logging
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

from typer import Exit, Option, Typer

import thinslice
from thinslice.cli import options
from thinslice.core.errors import InputError

if TYPE_CHECKING:
    from thinslice.media.sampling import Clock

commands = Typer()
log = logging.getLogger("thinslice")


@commands.command()
def run(
    bench: options.Bench,
    model: Annotated[
        str, Option(metavar="SPEC", help="hf:REPO_OR_FOLDER or baseline:random.")
    ] = "hf:default",
    data: options.Data = None,
    out: Annotated[
        Path | None, Option(metavar="RUN", help="The run folder. [default: under runs/]")
    ] = None,
    inputs: Annotated[
        str | None, Option(metavar="LIST", help="none, or any of video, audio, transcript.")
    ] = None,
    arm: Annotated[
        str | None, Option(help="FriendBench's text, audio or video arm, in place of --inputs.")
    ] = None,
    frames: options.Frames = None,
    fps: options.Fps = None,
    max_size: options.MaxSize = None,
    clock: options.Clock = None,
    transcriber: Annotated[
        str | None, Option(metavar="SPEC", help="Take transcripts from this Whisper model.")
    ] = None,
    protocol: Annotated[str, Option(metavar="fast", help="Wording and decoding.")] = "fast",
    max_tokens: Annotated[int | None, Option(help="The longest reply to generate.")] = None,
    seed: Annotated[int, Option(help="For sampled replies and baseline:random.")] = 0,
    split: options.Split = None,
    group: Annotated[list[str] | None, Option(help="Only these question groups.")] = None,
    subtype: Annotated[list[str] | None, Option(help="Only these subtypes.")] = None,
    corpus: Annotated[
        list[str] | None, Option("--corpus", "--dataset", help="Only these source corpora.")
    ] = None,
    limit: Annotated[int | None, Option(metavar="N", help="Only the first N questions.")] = None,
    device: options.Device = "auto",
    dtype: options.Dtype = "auto",
    plain: Annotated[
        bool, Option("--plain", help="Ask a local model one question at a time.")
    ] = False,
    decode_timeout: options.DecodeTimeout = None,
) -> None:
    """Ask a model a benchmark's questions. The same command again resumes."""
    benchmark = thinslice.load_benchmark(bench, data, split=split).select(
        limit,
        question_group=options.listed(group),
        subtype=options.listed(subtype),
        dataset=options.listed(corpus),
    )
    if arm is not None and inputs is not None:
        raise InputError("Give --arm or --inputs, not both.")
    settings = thinslice.Settings(
        inputs=inputs if arm is None else benchmark.rules.arm_inputs(arm),
        frames=frames,
        fps=fps,
        max_size=max_size,
        clock=cast("Clock | None", clock),
        transcriber=transcriber,
        protocol=protocol,
        max_tokens=max_tokens,
        seed=seed,
        decode_timeout=decode_timeout,
    )
    backend = thinslice.load_model(model, device=device, dtype=dtype, plain=plain)
    try:
        outcome = thinslice.run(benchmark, backend, out, settings)
    except KeyboardInterrupt:
        log.warning("Stopped. Every finished answer is stored; the same command goes on.")
        raise Exit(130) from None
    counts = [f"{count:,} {status}" for status, count in outcome.statuses.items()]
    log.info(", ".join(counts + [f"{outcome.kept:,} already stored"] * bool(outcome.kept)) + ".")
    if not outcome.is_complete:
        log.warning("The run is incomplete. The same command asks the rest again.")
    log.info(f"Next: thinslice score {shlex.quote(str(outcome.folder))}")
    print(outcome.folder)
    raise Exit(0 if outcome.is_complete else 1)
