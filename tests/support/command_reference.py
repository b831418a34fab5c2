"""Makes docs/commands.md from the commands themselves.

`python tests/support/command_reference.py` writes the page.
"""

import re
from pathlib import Path

import typer

from thinslice.cli import app
from thinslice.cli.jobs import JOBS

PAGE = Path(__file__).parents[2] / "docs" / "commands.md"
OPENING = """\
# Commands

<!-- Generated. Change a command's help, then run: python tests/support/command_reference.py -->

Look up any command's arguments and options here. `thinslice COMMAND --help` prints the same in the
terminal. Each command links to the page that shows it at work, and the [glossary](glossary.md)
explains the terms.

`thinslice --version` shows the version, and `thinslice --debug COMMAND` shows an error's traceback.
[Formats](formats.md#exit-status) lists the exit statuses.
"""
GUIDES = {
    "demo": "tutorial-models.md",
    "practice": "tutorial.md",
    "fetch": "nest.md friendbench.md",
    "check": "nest.md",
    "transcribe": "media.md#transcripts",
    "frames": "media.md",
    "cut": "nest.md",
    "websafe": "friendbench.md#browser-media",
    "cache": "formats.md#caches",
    "run": "models.md experiments.md",
    "sweep": "experiments.md",
    "judge": "judging.md",
    "import": "importing.md",
    "train": "finetuning.md",
    "score": "results.md#scores",
    "compare": "results.md#comparing-runs",
    "leaderboard": "results.md#leaderboards",
    "audit": "results.md#audits",
    "report": "reports.md",
    "export": "exporting.md#the-table-of-answers",
    "annotations": "annotations.md",
    "agreement": "agreement.md",
    "study serve": "study.md study-serving.md",
    "study export": "study-export.md",
    "study withdraw": "study-serving.md#withdrawal",
    "study plan": "study-plan.md",
    "ratings": "results.md#human-ratings",
    "cues measure": "cues.md",
    "cues fit": "cues-fitting.md",
    "cues lens": "cues-lens.md",
    "cues curve": "cues-lens.md",
    "build dyads": "building.md#dyads",
    "build scan": "building.md#scan",
    "build select": "building.md#select",
    "build render": "building.md#render",
    "build questions": "building.md#questions",
    "build example": "building.md#questions",
    "build blind": "building.md#blind-sets",
}
# A default that only words can give, as in "The data folder. [default: data/BENCH]".
DEFAULT_IN_WORDS = re.compile(r"\s*\[default: (.*)\]$")
# What is typed, in a sentence of help: `code`, a --flag, a prefix:NAME, or a glob's star.
TYPED = re.compile(r"`[^`]*`|--[a-z][a-z-]*(?: \w+=\.\.\.)?|\b\w+:[\w:]+|\*")


def leaves(name, command):
    """The commands that can be run under this one, by their full names."""
    if not hasattr(command, "commands"):
        return {name: command}
    found = {}
    for inner_name, inner in command.commands.items():
        found |= leaves(f"{name} {inner_name}".strip(), inner)
    return found


def described(parameter):
    """A parameter's help, less any default that it gives in words."""
    return DEFAULT_IN_WORDS.sub("", parameter.help or "")


def page(top=None):
    """The whole reference, as Markdown."""
    top = top or typer.main.get_command(app)
    index, sections = [], []
    for job in JOBS:
        commands = {}
        for name in job.summaries:
            commands |= leaves(name, top.commands[name])
        links = [f"[`{name}`](#{name.replace(' ', '-')})" for name in commands]
        index.append([job.title, ", ".join(links)])
        sections.append(f"## {job.title}\n")
        sections += [_section(name, command) for name, command in commands.items()]
    return "\n".join([OPENING, _table(["Job", "Commands"], index), *sections])


def _section(name, command):
    guides = " and ".join(f"[{guide.partition('#')[0]}]({guide})" for guide in GUIDES[name].split())
    parameters = [parameter for parameter in command.params if not parameter.hidden]
    arguments = [parameter for parameter in parameters if _is_argument(parameter)]
    options = [parameter for parameter in parameters if not _is_argument(parameter)]
    required = [option for option in options if option.required]
    optional = [option for option in options if not option.required]

    usage = ["thinslice", name, *map(_spelling, arguments)]
    usage += [f"{option.opts[0]} {_placeholder(option)}" for option in required]
    if optional:
        usage.append("[OPTIONS]")
    rows = [
        [f"`{_spelling(parameter)}`", _with_code(described(parameter)), _default(parameter)]
        for parameter in arguments + required + optional
    ]
    return "\n".join(
        [
            f"### {name}\n",
            f"{_with_code(command.help)} See {guides}.\n",
            f"```text\n{' '.join(usage)}\n```\n",
            _table(["Give", "Meaning", "Default"], rows),
        ]
    )


def _is_argument(parameter):
    return parameter.param_type_name == "argument"


def _placeholder(parameter):
    return parameter.metavar or parameter.name.upper()


def _spelling(parameter):
    if not _is_argument(parameter):
        flags = ", ".join(parameter.opts + parameter.secondary_opts)
        return flags if parameter.is_flag else f"{flags} {_placeholder(parameter)}"
    if parameter.metavar:
        return parameter.metavar
    word = _placeholder(parameter) if parameter.required else f"[{_placeholder(parameter)}]"
    return f"{word}..." if parameter.nargs == -1 else word


def _default(parameter):
    if parameter.required:
        return "Required"
    if in_words := DEFAULT_IN_WORDS.search(parameter.help or ""):
        return _with_code(in_words[1])
    if parameter.default is True:
        return f"`{parameter.opts[0]}`"
    if parameter.default is None or parameter.default is False or parameter.default == "":
        return ""
    return f"`{parameter.default}`"


def _with_code(text):
    return TYPED.sub(lambda typed: f"`{typed[0].strip('`')}`", " ".join(text.split()))


def _table(header, rows):
    lines = [" | ".join(cell.replace("|", r"\|") for cell in row) for row in [header, *rows]]
    lines = [f"| {line} |" for line in lines]
    lines.insert(1, "|" + "---|" * len(header))
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
