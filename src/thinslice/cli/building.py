"""Commands that make new sets."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

import thinslice
from thinslice.cli import options
from thinslice.cli.data import report_made
from thinslice.cli.jobs import Subcommands
from thinslice.cli.model_options import AllowUpload, Loader, with_model_options
from thinslice.cli.option_groups import with_options
from thinslice.cli.running import resumable
from thinslice.core.errors import InputError, abridged

if TYPE_CHECKING:
    from thinslice.building import Design, RenderSettings, ScanSettings
    from thinslice.building.dyads.scan import Scanned

commands = Typer()
build = Typer(
    cls=Subcommands, no_args_is_help=True, help="Make a new set from recordings or annotations."
)
commands.add_typer(build, name="build")
log = logging.getLogger("thinslice")

GOES_ON = "The same command goes on."
Source = Annotated[Path, Argument(help="A Seamless folder, or a table of your recordings.")]
Folder = Annotated[Path, Option(metavar="DIR", help="The new data folder.")]
File = Annotated[Path, Option(metavar="FILE", help="The table to write.")]
Screen = Annotated[
    str | None,
    Option(
        "--screen",
        "--model",
        metavar="SPEC",
        help="A model that checks that the talk keeps to the prompt.",
    ),
]
Rotations = Annotated[
    Path | None,
    Option(metavar="FILE", help="A table of file_id and its rotation, in degrees clockwise."),
]
Download = Annotated[bool, Option("--download", help="Get from Seamless what is needed.")]
Mirror = Annotated[
    str | None, Option(metavar="URL", help="Download from this copy of Seamless instead.")
]
Listed = list[str] | None


def _scanning(
    prompts: Annotated[
        Listed, Option(metavar="LIST", help="The prompts to keep: prompt_hash numbers, or all.")
    ] = None,
    sites: Annotated[
        Listed, Option(metavar="LIST", help="Only these sites, such as V00,V02.")
    ] = None,
    tables: Annotated[
        Path | None, Option(metavar="DIR", help="The folder of Seamless's CSV files.")
    ] = None,
    genders: Annotated[
        Path | None, Option(metavar="FILE", help="A table of site, participant_id and gender.")
    ] = None,
    rotations: Rotations = None,
    seconds: Annotated[float, Option(help="A clip's length, give or take a quarter.")] = 20,
    min_turns: Annotated[int, Option(help="The fewest turns that a clip may have.")] = 4,
    min_speech: Annotated[
        float, Option(help="The fewest seconds that each person must speak in a clip.")
    ] = 2,
    max_silence: Annotated[
        float, Option(help="The largest share of a clip that may be silent.")
    ] = 0.4,
    max_clipping: Annotated[
        float, Option(help="The largest share of a microphone's samples that may clip.")
    ] = 0.001,
    max_length_gap: Annotated[
        float, Option(help="The most seconds by which a pair's files may differ in length.")
    ] = 0.1,
    transcriber: Annotated[str, Option(metavar="SPEC", help="A Whisper model.")] = "hf:default",
    language: Annotated[
        str | None, Option(help="The language spoken, such as en. [default: detect]")
    ] = None,
    allow_upload: AllowUpload = False,
    download: Download = False,
    mirror: Mirror = None,
    enough: Annotated[
        int | None, Option(metavar="N", help="How many dyads to download for each site and label.")
    ] = None,
) -> "ScanSettings":
    """The options of a scan, which `scan` and `dyads` share."""
    return thinslice.ScanSettings(
        prompts=options.listed(prompts) or thinslice.ScanSettings().prompts,
        sites=options.listed(sites),
        tables=tables,
        genders=genders,
        rotations=rotations,
        seconds=seconds,
        min_turns=min_turns,
        min_speech=min_speech,
        max_silence=max_silence,
        max_clipping=max_clipping,
        max_length_gap=max_length_gap,
        transcriber=transcriber,
        language=language,
        allow_upload=allow_upload,
        download=download,
        mirror=mirror,
        enough=enough,
    )


def _design(
    per_cell: Annotated[int, Option(metavar="N", help="Dyads in each cell.")] = 8,
    seed: Annotated[int, Option(metavar="S", help="Seeds the selection.")] = 0,
    label: Annotated[
        str, Option(metavar="COLUMN", help="The column that respondents are to tell.")
    ] = "relationship",
    factors: Annotated[
        str, Option(metavar="LIST", help="Columns to cross with the label, or none.")
    ] = "vendor_id,gender_config",
    keep: Annotated[
        Listed, Option(metavar="COLUMN=VALUES", help="Only dyads with one of these values.")
    ] = None,
) -> "Design":
    """The options of a selection, which `select` and `dyads` share."""
    allowed = {}
    for restriction in keep or ():
        name, equals, values = restriction.partition("=")
        if not equals:
            raise InputError(f"--keep is {restriction!r}; write it like vendor_id=V00,V02.")
        allowed[_column(name)] = options.listed([values])
    return thinslice.Design(
        per_cell=per_cell,
        seed=seed,
        label=_column(label),
        factors=[_column(name) for name in options.listed([factors]) if name != "none"],
        keep=allowed,
    )


def _column(name: str) -> str:
    """A column as a user types it, spelled as the candidates' table has it."""
    column = "_".join(name.casefold().split())
    return "vendor_id" if column == "site" else column


def _rendering(
    height: Annotated[int, Option(metavar="PIXELS", help="The height of the videos.")] = 720,
    fps: Annotated[int, Option(help="The frame rate of the videos.")] = 30,
    rotations: Rotations = None,
    licence: Annotated[
        str | None, Option("--licence", "--license", help="The licence of your own recordings.")
    ] = None,
    question: Annotated[
        str | None, Option(help="The question, in place of the usual wording.")
    ] = None,
    download: Download = False,
    mirror: Mirror = None,
) -> "RenderSettings":
    """The options of rendering, which `render` and `dyads` share."""
    return thinslice.RenderSettings(
        height=height,
        fps=fps,
        rotations=rotations,
        licence=licence,
        question=question,
        download=download,
        mirror=mirror,
    )


@build.command()
@with_model_options
@with_options(_scanning, _design, _rendering)
def dyads(
    scanning: "ScanSettings",
    design: "Design",
    rendering: "RenderSettings",
    loader: Loader,
    source: Source,
    out: Folder,
    screen: Screen = None,
) -> None:
    """Make a FriendBench-format set: scan, select and render. The same command resumes."""
    from thinslice.building.views import funnel_section, selection_section
    from thinslice.cli import printing

    with resumable(GOES_ON), loader.if_named(screen) as model:
        built = thinslice.build_dyads(source, out, design, scanning, rendering, screen=model)
    printing.show(False, None, [funnel_section(built.scanned), selection_section(built.selection)])
    report_made(built.made)
    _finish_scan(built.scanned)


@build.command()
@with_model_options
@with_options(_scanning)
def scan(
    scanning: "ScanSettings", loader: Loader, source: Source, out: File, screen: Screen = None
) -> None:
    """Find candidate clips, and give a reason for every dyad that has none."""
    from thinslice.building.views import funnel_section
    from thinslice.cli import printing

    with resumable(GOES_ON), loader.if_named(screen) as model:
        scanned = thinslice.scan_dyads(source, out, scanning, screen=model)
    printing.print_section(funnel_section(scanned))
    _finish_scan(scanned)


@build.command()
@with_options(_design)
def select(
    design: "Design",
    candidates: Annotated[Path, Argument(help="The table that `build scan` wrote.")],
    out: File,
) -> None:
    """Fill each cell with dyads, half early and half late, with nobody twice."""
    from thinslice.building.views import selection_section
    from thinslice.cli import printing

    printing.print_section(selection_section(thinslice.select_dyads(candidates, out, design)))


@build.command()
@with_options(_rendering)
def render(
    rendering: "RenderSettings",
    selection: Annotated[Path, Argument(help="The table that `build select` wrote.")],
    out: Folder,
) -> None:
    """Write a selection's sound, video, transcripts, manifest and card."""
    with resumable(GOES_ON):
        report_made(thinslice.render_dyads(selection, out, rendering))


@build.command()
def questions(
    annotations: Annotated[
        list[Path], Argument(help="Annotation files in any format, or folders of them.")
    ],
    out: Folder,
    videos: Annotated[
        Path | None,
        Option(metavar="DIR", help="The folder of videos. [default: beside the annotations]"),
    ] = None,
    dataset: Annotated[
        str, Option(metavar="NAME", help="The name that starts each video's id.")
    ] = "lab",
    reach: Annotated[
        float,
        Option(metavar="SECONDS", help="How far a clip reaches on each side of its keyframe."),
    ] = 6,
    seed: Annotated[int, Option(help="Seeds the distractors, letters and colours.")] = 0,
    keep_all: Annotated[bool, Option("--keep-all", help="Do not balance the answers.")] = False,
    mapping: Annotated[
        Path | None, Option(metavar="FILE", help="TOML that says what your tiers and codes hold.")
    ] = None,
) -> None:
    """Make a NEST-format set from timed annotations."""
    from thinslice.building.views import questions_sections
    from thinslice.cli import printing

    with resumable(GOES_ON):
        built = thinslice.build_questions(
            annotations,
            out,
            videos=videos,
            dataset=dataset,
            reach=reach,
            seed=seed,
            keep_all=keep_all,
            mapping=mapping,
        )
    printing.show(False, None, questions_sections(built))
    benchmark = thinslice.load_benchmark("nest", out)
    has_choices = any(question.wording.options for question in benchmark.questions)
    alarms = thinslice.audit(benchmark).alarms if has_choices else 0
    if alarms:
        log.warning(f"The set has {alarms} shortcuts. See: thinslice audit nest --data {out}")
    report_made(built.made)


@build.command()
def example(
    out: Annotated[Path, Option(metavar="DIR", help="Where to write.")] = Path("example"),
) -> None:
    """Write generated videos and their annotations, to try `build questions` on."""
    from thinslice.building.demo import make_annotations

    table = make_annotations(out)
    print(table)
    log.info(f"Next: thinslice build questions {table} --out {out / 'set'}")


@build.command()
def blind(
    bench: options.Bench,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the public part.")],
    key: Annotated[Path, Option(metavar="FILE", help="The private key, to keep elsewhere.")],
    data: options.Data = None,
    split: options.Split = None,
    drop_revealed: Annotated[
        bool, Option("--drop-revealed", help="Leave out questions that another one answers.")
    ] = False,
) -> None:
    """Split a set into a public part without labels, and a key for `score --key`."""
    benchmark = thinslice.load_benchmark(bench, data, split=split)
    with resumable(GOES_ON):
        built = thinslice.build_blind(benchmark, out, key, drop_revealed=drop_revealed)
    if built.revealed:
        fate = "They are left out." if drop_revealed else "--drop-revealed leaves them out."
        log.warning(
            f"Someone who reads all of a clip's questions can answer {len(built.revealed):,} from "
            f"the wording of others: {abridged(built.revealed)}. {fate}"
        )
    log.info(f"{built.questions:,} questions. Keep {built.key} private.")
    report_made(built.made)


def _finish_scan(scanned: "Scanned") -> None:
    """End the command: with status 1 if a dyad could not be checked, or no clip was found."""
    from thinslice.building.dyads.records import Reason

    if failed := scanned.funnel.get(Reason.FAILED):
        log.warning(f"{failed:,} dyads could not be checked. The same command tries them again.")
    raise Exit(1 if failed or not scanned.clips else 0)
