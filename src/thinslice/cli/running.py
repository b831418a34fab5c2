"""Commands that run models."""

import contextlib
import logging
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option, Typer

import thinslice
from thinslice.cli import options
from thinslice.cli.cluster_options import Placement, cluster_options
from thinslice.cli.model_options import AllowUpload, Loader, Spec, model_options
from thinslice.cli.option_groups import with_options
from thinslice.core.errors import InputError, bulleted
from thinslice.runs.settings import Settings

if TYPE_CHECKING:
    from thinslice import Benchmark, Estimates, Outcome

commands = Typer()
log = logging.getLogger("thinslice")

DryRun = Annotated[
    bool, Option("--dry-run", help="Show the requests, tokens and cost, and store nothing.")
]
money_options = options.settings_named("max_cost", "price_input", "price_cached", "price_output")
Listed = list[str] | None


@contextlib.contextmanager
def resumable(
    how: str = "Every finished answer is stored; the same command goes on.",
) -> Iterator[None]:
    """On Ctrl-C, say how to go on, and exit with 130."""
    try:
        yield
    except KeyboardInterrupt:
        log.warning(f"Stopped. {how}")
        raise Exit(130) from None


@dataclass(frozen=True, slots=True)
class _Selection:
    tags: list[tuple[str, str]]
    limit: int | None

    def of(self, benchmark: "Benchmark") -> "Benchmark":
        """A tag's text is a comma list of values, unless it is itself one of the set's values."""
        values: dict[str, list[str]] = {}
        for tag, text in self.tags:
            is_one_value = any(question.tags.get(tag) == text for question in benchmark.questions)
            values.setdefault(tag, []).extend([text] if is_one_value else options.listed([text]))
        return benchmark.where(values, self.limit)


def _selection(
    where: Annotated[
        Listed, Option(metavar="TAG=VALUES", help="Only questions with one of these values.")
    ] = None,
    group: Annotated[
        Listed, Option(metavar="LIST", help="Short for --where question_group=...")
    ] = None,
    subtype: Annotated[Listed, Option(metavar="LIST", help="Short for --where subtype=...")] = None,
    corpus: Annotated[
        Listed,
        Option("--corpus", "--dataset", metavar="LIST", help="Short for --where dataset=..."),
    ] = None,
    limit: options.Limit = None,
) -> _Selection:
    shorthands = {"question_group": group, "subtype": subtype, "dataset": corpus}
    tags = [(tag, text) for tag, texts in shorthands.items() for text in texts or ()]
    for item in where or ():
        tag, _, text = item.partition("=")
        if not options.listed([text]):
            raise InputError(f"--where is {item!r}; write it as TAG=VALUES, like site=V00,V02.")
        tags.append((tag, text))
    return _Selection(tags, limit)


@commands.command()
@with_options(options.run_settings, _selection, model_options, cluster_options)
def run(
    settings: Settings,
    selection: _Selection,
    loader: Loader,
    placement: Placement,
    bench: options.Bench,
    model: Annotated[str, Spec] = "hf:default",
    data: options.Data = None,
    out: Annotated[
        Path | None, Option(metavar="RUN", help="The run folder. [default: under runs/]")
    ] = None,
    split: options.Split = None,
    skip_bad_rows: options.SkipBadRows = False,
    dry_run: DryRun = False,
    timed: Annotated[
        bool | None,
        Option(
            "--timed/--untimed",
            help="With --dry-run: load a local model and have it answer a few clips, to tell how "
            "long all will take. [default: for a codebook]",
        ),
    ] = None,
) -> None:
    """Ask a model a benchmark's or a codebook's questions. The same command again resumes."""
    is_here = isinstance(placement, contextlib.nullcontext)
    if timed and not (dry_run and is_here):
        raise InputError("--timed needs --dry-run, and times only this machine, without --ray.")
    benchmark = thinslice.load_benchmark(bench, data, split=split, skip_bad_rows=skip_bad_rows)
    benchmark = selection.of(benchmark)
    if dry_run:
        from thinslice.cli import printing
        from thinslice.report.views.estimate import estimate_section

        if timed is None:
            # A benchmark's dry run is often made on a machine that cannot hold its model.
            timed = is_here and benchmark.rules.is_codebook
        with contextlib.closing(loader(model)) as backend:
            estimate = thinslice.estimate(benchmark, backend, out, settings, timed=timed)
        printing.print_section(estimate_section(estimate, settings.max_cost))
        return
    with (
        resumable(),
        placement as load_model,
        contextlib.closing(load_model(model, **loader.options)) as backend,
    ):
        outcome = thinslice.run(benchmark, backend, out, settings)
    _report_outcome(outcome, benchmark)
    raise Exit(0 if outcome.is_complete else 1)


def _report_outcome(outcome: "Outcome", benchmark: "Benchmark") -> None:
    counts = [f"{count:,} {status}" for status, count in outcome.statuses.items()]
    if outcome.kept:
        counts.append(f"{outcome.kept:,} already stored")
    log.info(f"{', '.join(counts)}.")
    if not outcome.is_complete:
        log.warning("The run is incomplete. The same command asks the rest again.")
    folder = shlex.quote(str(outcome.folder))
    if benchmark.is_blind:
        log.info(f"Next: thinslice score {folder} --key FILE")
    elif benchmark.is_keyless and benchmark.rules.is_codebook:
        log.info(f"Next: thinslice score {folder}, or thinslice export {folder} --out codes.csv")
    elif benchmark.is_keyless:
        log.info(f"Next: thinslice export {folder} --out answers.csv")
    else:
        log.info(f"Next: thinslice score {folder}")
    print(outcome.folder)


@commands.command()
@with_options(money_options, cluster_options)
def sweep(
    money: Settings,
    placement: Placement,
    file: Annotated[Path, Argument(metavar="FILE", help="TOML: a benchmark, models and settings.")],
    allow_upload: AllowUpload = False,
    dry_run: DryRun = False,
) -> None:
    """Run every combination that a file lists, and write one report. It resumes as runs do."""
    from thinslice.runs.job import prices_in

    max_cost, prices = money.max_cost, prices_in(money)
    if dry_run:
        _print_estimates(thinslice.estimate_sweep(file, max_cost=max_cost, prices=prices), file)
        return
    with resumable(), placement as load_model:
        outcome = thinslice.sweep(
            file, allow_upload=allow_upload, load=load_model, max_cost=max_cost, prices=prices
        )
    summary = f"{sum(run.is_complete for run in outcome.runs)} runs are complete"
    if outcome.skipped:
        summary += f", {len(outcome.skipped)} skipped"
    log.info(f"{summary}.")
    if not outcome.is_complete:
        log.warning("The sweep is incomplete. The same command asks the rest again.")
    if outcome.report:
        print(outcome.report)
    raise Exit(0 if outcome.is_complete else 1)


def _print_estimates(estimates: "Estimates", title: object) -> None:
    from thinslice.cli import printing
    from thinslice.report.views.estimate import estimates_section

    printing.print_section(estimates_section(estimates, str(title)))


@commands.command()
@with_options(money_options, model_options)
def judge(
    money: Settings,
    loader: Loader,
    run: Annotated[Path, Argument(metavar="RUN", help="A run's folder.")],
    model: Annotated[str, Spec],
    metric: Annotated[Listed, Option(help="Only similarity, or only recall.")] = None,
    rubric: Annotated[
        Path | None, Option(metavar="FILE", help="Your own meanings for the scores 0 to 3.")
    ] = None,
    allow_upload: AllowUpload = False,
    key: options.Key = None,
    dry_run: DryRun = False,
) -> None:
    """Score a run's open answers with a model. The same command again resumes."""
    from thinslice.cli import printing
    from thinslice.models.spending import Budget
    from thinslice.report.views.estimate import estimate_section
    from thinslice.report.views.layout import Section
    from thinslice.report.views.score import open_blocks
    from thinslice.runs.job import prices_in
    from thinslice.runs.store.verdicts import METRICS

    prices = prices_in(money)
    Budget(money.max_cost).require_prices(prices)
    how: dict[str, Any] = {
        "metrics": options.listed(metric) or METRICS,
        "rubric": rubric,
        "key": key,
        "prices": prices,
    }
    with resumable(), contextlib.closing(loader(model)) as backend:
        if dry_run:
            estimate = thinslice.estimate_judge(run, backend, **how)
            printing.print_section(estimate_section(estimate, money.max_cost))
            return
        judged = thinslice.judge(
            run, backend, allow_upload=allow_upload, max_cost=money.max_cost, **how
        )
    printing.print_section(Section(str(run), list(open_blocks(thinslice.score(run, key=key).open))))
    if judged.failures:
        heading = f"{len(judged.failures):,} verdicts failed. The same command asks only those."
        log.warning(bulleted(heading, judged.failures))
        raise Exit(1)


@commands.command()
@with_options(options.run_settings, _selection, model_options)
def audit(
    settings: Settings,
    selection: _Selection,
    loader: Loader,
    bench: options.Bench,
    data: options.Data = None,
    model: Annotated[str | None, Spec] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="For the controls' runs. [default: under runs/]")
    ] = None,
    split: options.Split = None,
    skip_bad_rows: options.SkipBadRows = False,
    key: options.Key = None,
    json: options.Json = False,
    dry_run: DryRun = False,
) -> None:
    """Look for ways to score without watching. With a model, also run controls."""
    from thinslice.cli import printing
    from thinslice.report.views.audit import controls_section, shortcuts_section

    benchmark = thinslice.load_benchmark(
        bench, data, split=split, skip_bad_rows=skip_bad_rows, key=key
    )
    benchmark = selection.of(benchmark)
    if model is None and loader.options["adapter"]:
        model = "hf:default"
    with resumable(), loader.if_named(model) as backend:
        if dry_run:
            if backend is None:
                raise InputError("--dry-run counts the controls' requests. Give --model.")
            estimates = thinslice.estimate_audit(benchmark, backend, out, settings)
            _print_estimates(estimates, f"an audit of {backend.name}")
            return
        result = thinslice.audit(benchmark, backend, out, settings)
    sections = [shortcuts_section(result)]
    if model:
        sections.append(controls_section(result))
    printing.show(json, result.to_dict(), sections)
    if result.folder:
        log.info(f"To include this in a report: --audit {shlex.quote(result.folder)}")
    raise Exit(0 if result.complete else 1)
