"""The commands, grouped by the job that they do, for `--help` and the command reference."""

from typing import Any, NamedTuple

from typer.core import TyperGroup


class Job(NamedTuple):
    """Something that a user wants to get done, and the commands for it."""

    title: str
    """The heading that its commands stand under."""
    summaries: dict[str, str]
    """Each command's name, and what it does in words that fit one line of a terminal."""


JOBS = (
    Job(
        "Try it out",
        {
            "demo": "Run a small model on cartoons, and write a report.",
            "practice": "Make videos and coders' files for the coding tutorial.",
        },
    ),
    Job(
        "Get and prepare data",
        {
            "fetch": "Download a benchmark.",
            "check": "Look for bad rows and bad media.",
            "transcribe": "Transcribe each clip with Whisper.",
            "frames": "Write the frames that a model would see.",
            "cut": "Write each clip as a file, for other tools.",
            "websafe": "Write audio and video that browsers can play.",
            "cache": "Show or clear the caches.",
        },
    ),
    Job(
        "Run models",
        {
            "run": "Ask a model a benchmark's or a codebook's questions.",
            "sweep": "Run many models and settings from one file.",
            "judge": "Score a run's open answers with a model.",
            "import": "Make a run from predictions or another tool's log.",
            "train": "Fine-tune a local model with LoRA.",
        },
    ),
    Job(
        "Read the results",
        {
            "score": "Show how well a run did.",
            "compare": "Test whether runs really differ.",
            "leaderboard": "Rank runs beside people and published scores.",
            "audit": "Look for ways to score without watching.",
            "report": "Write one page, and tables and charts for a paper.",
            "export": "Write every answer as a table, or codes for ELAN.",
        },
    ),
    Job(
        "Work with coders and raters",
        {
            "annotations": "List what ELAN, BORIS and similar files hold.",
            "agreement": "Measure agreement among coders and models.",
            "study": "Plan, serve and export a rating study in the browser.",
            "ratings": "Score human raters, alone and as a crowd.",
        },
    ),
    Job(
        "Work with your own recordings",
        {
            "cues": "Measure what gives a relationship away, and who uses it.",
            "build": "Make a new set from recordings or annotations.",
        },
    ),
)


# The context and the formatter are Click's or Typer's own, depending on Typer's version.
class CommandsByJob(TyperGroup):
    """The top command, whose help lists the others under their jobs."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """Write a section for each job."""
        width = max(map(len, self.commands))
        for job in JOBS:
            with formatter.section(job.title):
                formatter.write_dl(
                    [(name.ljust(width), summary) for name, summary in job.summaries.items()]
                )


class Subcommands(TyperGroup):
    """A command such as `build`, whose help describes its subcommands without cutting them off."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """Write each subcommand's whole description."""
        with formatter.section("Commands"):
            formatter.write_dl([(name, item.help or "") for name, item in self.commands.items()])
