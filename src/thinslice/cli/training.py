"""Fine-tuning."""

import logging
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option, Typer

import thinslice
from thinslice.cli import options
from thinslice.cli.option_groups import options_of, with_options
from thinslice.cli.running import resumable
from thinslice.core.errors import bulleted
from thinslice.runs.settings import SETTINGS, Settings

if TYPE_CHECKING:
    from thinslice import Benchmark
    from thinslice.training import Trained

commands = Typer()
log = logging.getLogger("thinslice")


@commands.command()
@with_options(options_of(Settings, only=lambda setting: setting.about.in_training))
def train(
    settings: Settings,
    bench: options.Bench,
    out: Annotated[Path, Option(metavar="ADAPTER", help="The adapter's folder.")],
    model: Annotated[
        str, Option(metavar="SPEC", help="The model to tune, as hf:REPO_OR_FOLDER.")
    ] = "hf:default",
    data: options.Data = None,
    rank: Annotated[int, Option(help="LoRA's rank.")] = 16,
    alpha: Annotated[float | None, Option(help="LoRA's scale. [default: twice the rank]")] = None,
    dropout: Annotated[float, Option(help="The dropout before each LoRA layer.")] = 0.05,
    target_modules: Annotated[
        list[str] | None,
        Option(metavar="LIST", help="The layers to tune, such as q_proj,v_proj. [default: all]"),
    ] = None,
    learning_rate: Annotated[
        float, Option("--learning-rate", "--lr", help="The learning rate at its peak.")
    ] = 2e-4,
    epochs: Annotated[int, Option(help="Passes over the examples.")] = 3,
    max_steps: Annotated[
        int | None, Option(metavar="N", help="The number of steps, in place of --epochs.")
    ] = None,
    accumulation: Annotated[int, Option(metavar="N", help="Examples a step, over all GPUs.")] = 8,
    validation_share: Annotated[
        float, Option(help="The share to hold out, by source video.")
    ] = 0.1,
    seed: Annotated[int, Option(help="Seeds the held-out videos, the order and the weights.")] = 0,
    gradient_checkpointing: Annotated[
        bool | None,
        Option(help="Train more slowly, in less memory. [default: on, except on a CPU]"),
    ] = None,
    checkpoint_every: Annotated[
        int, Option(metavar="STEPS", help="Save this often, and after each epoch.")
    ] = 10,
    limit: options.Limit = None,
    skip_bad_rows: options.SkipBadRows = False,
    device: options.Device = "auto",
    dtype: options.Dtype = "auto",
) -> None:
    """Fine-tune a local model on a benchmark's training rows with LoRA. It resumes as runs do."""
    from thinslice.benchmarks import rules_of
    from thinslice.training import how_to_train

    how = how_to_train(rules_of(bench))
    examples = thinslice.load_benchmark(bench, data, split=how.split, skip_bad_rows=skip_bad_rows)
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
            examples.select(limit), model, out, settings, training, device=device, dtype=dtype
        )
    _report(trained, "captions" if how.captions_only else "questions")
    log.info(f"Next: {_evaluation(examples, out, settings)}")
    print(out)
    raise Exit(1 if trained.left_out else 0)


def _report(trained: "Trained", unit: str) -> None:
    if trained.left_out:
        reasons = [f"{name}: {why}" for name, why in trained.left_out.items()]
        log.warning(bulleted(f"{len(reasons):,} {unit} were left out:", reasons))
    kept = f"Kept step {trained.best_step} of {trained.steps}, on {trained.train_examples} {unit}."
    if trained.validation_loss is not None:
        kept += (
            f" Loss on {trained.validation_examples} held out: {trained.validation_loss:.3f}, "
            f"from {trained.base_validation_loss:.3f}."
        )
    log.info(f"{kept} The curve is in {trained.folder / 'loss.svg'}.")


def _evaluation(examples: "Benchmark", adapter: Path, settings: Settings) -> str:
    """The command that tests the adapter under the settings that it was trained with."""
    training = examples.rules.training
    held_out = "HELD_OUT_SET"
    if training and training.held_out_split:
        held_out = f"{examples.as_arguments} --split {training.held_out_split}"
    words = ["--adapter", str(adapter)]
    for setting in SETTINGS:
        value = getattr(settings, setting.name)
        if setting.about.recorded and value != setting.default:
            words += [setting.flag, str(value)]
    return f"thinslice run {held_out} {shlex.join(words)}"
