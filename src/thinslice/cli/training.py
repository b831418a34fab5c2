"""Fine-tuning."""

import logging
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

from typer import Exit, Option, Typer

import thinslice
from thinslice.cli import options
from thinslice.cli.running import resumable
from thinslice.core.errors import InputError, bulleted

if TYPE_CHECKING:
    from thinslice.media.sampling import Clock

commands = Typer()
log = logging.getLogger("thinslice")


@commands.command()
def train(
    bench: options.Bench,
    out: Annotated[Path, Option(metavar="ADAPTER", help="The adapter's folder.")],
    model: Annotated[str, Option(metavar="SPEC", help="hf:REPO_OR_FOLDER.")] = "hf:default",
    data: options.Data = None,
    inputs: options.Inputs = None,
    frames: options.Frames = None,
    fps: options.Fps = None,
    max_size: options.MaxSize = None,
    clock: options.Clock = None,
    protocol: options.Protocol = "fast",
    template: options.Template = None,
    rank: Annotated[int, Option(help="LoRA's rank.")] = 16,
    alpha: Annotated[float | None, Option(help="LoRA's scale. [default: twice the rank]")] = None,
    dropout: Annotated[float, Option(help="Before each LoRA layer.")] = 0.05,
    target_modules: Annotated[
        list[str] | None, Option(metavar="LIST", help="Such as q_proj,v_proj. [default: all]")
    ] = None,
    learning_rate: Annotated[float, Option("--learning-rate", "--lr", help="Its peak.")] = 2e-4,
    epochs: Annotated[int, Option(help="Passes over the captions.")] = 3,
    max_steps: Annotated[int | None, Option(metavar="N", help="In place of --epochs.")] = None,
    accumulation: Annotated[int, Option(metavar="N", help="Clips a step, over all GPUs.")] = 8,
    validation_share: Annotated[float, Option(help="Held out, by source video.")] = 0.1,
    seed: Annotated[int, Option(help="For the held-out videos, the order and the weights.")] = 0,
    gradient_checkpointing: Annotated[
        bool | None, Option(help="Slower, in less memory. [default: on, except on a CPU]")
    ] = None,
    checkpoint_every: Annotated[int, Option(metavar="STEPS", help="And after each epoch.")] = 10,
    limit: options.Limit = None,
    skip_bad_rows: options.SkipBadRows = False,
    device: options.Device = "auto",
    dtype: options.Dtype = "auto",
    decode_timeout: options.DecodeTimeout = None,
) -> None:
    """Fine-tune a local model on the data's train table with LoRA. The same command resumes."""
    if bench.casefold() != "nest":
        raise InputError("Only nest has captions to train on. Use: thinslice train nest")
    captions = thinslice.load_benchmark(bench, data, split="train", skip_bad_rows=skip_bad_rows)
    settings = thinslice.Settings(
        inputs=inputs,
        frames=frames,
        fps=fps,
        max_size=max_size,
        clock=cast("Clock | None", clock),
        protocol=protocol,
        template=template,
        decode_timeout=decode_timeout,
    )
    training = thinslice.TrainSettings(
        rank=rank,
        alpha=alpha,
        dropout=dropout,
        target_modules=options.listed(target_modules),
        learning_rate=learning_rate,
        epochs=epochs,
        max_steps=max_steps,
        accumulation=accumulation,
        validation_share=validation_share,
        seed=seed,
        gradient_checkpointing=gradient_checkpointing,
        checkpoint_every=checkpoint_every,
    )
    with resumable("The same command goes on from the last checkpoint."):
        trained = thinslice.train(
            captions.select(limit), model, out, settings, training, device=device, dtype=dtype
        )
    if trained.left_out:
        reasons = [f"{name}: {why}" for name, why in trained.left_out.items()]
        log.warning(bulleted(f"{len(reasons):,} captions were left out:", reasons))
    kept = (
        f"Kept step {trained.best_step} of {trained.steps}, on {trained.train_examples} captions."
    )
    if trained.validation_loss is not None:
        kept += (
            f" Loss on {trained.validation_examples} held out: {trained.validation_loss:.3f}, "
            f"from {trained.base_validation_loss:.3f}."
        )
    log.info(f"{kept} The curve is in {out / 'loss.svg'}.")
    given = {"data": data, "inputs": inputs, "frames": frames, "fps": fps, "max-size": max_size}
    given |= {"clock": clock, "protocol": protocol * (protocol != "fast"), "template": template}
    words = [word for name, value in given.items() if value for word in (f"--{name}", str(value))]
    same = shlex.join(["--adapter", str(out), *words])
    log.info(f"Next: thinslice run nest --split test_nest_no_overlap {same}")
    print(out)
    raise Exit(1 if trained.left_out else 0)
