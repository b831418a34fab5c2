"""`--help`, and the command reference that is made from it."""

import pytest
import typer
from support import command_reference as reference

from thinslice.cli import app
from thinslice.cli.jobs import JOBS

TOP = typer.main.get_command(app)
COMMANDS = reference.leaves("", TOP)


def test_every_command_has_one_job():
    assert sorted(name for job in JOBS for name in job.summaries) == sorted(TOP.commands)


def test_help_gives_each_command_one_line_under_its_job(command, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    paragraphs = [text.splitlines() for text in command("--help").stdout.split("\n\n")]
    listed = {title: [line.split(maxsplit=1) for line in lines] for title, *lines in paragraphs}
    for job in JOBS:
        assert dict(listed[f"{job.title}:"]) == job.summaries


@pytest.mark.parametrize("group", ["build", "cues", "study"])
def test_no_subcommands_description_is_cut_off(command, group):
    printed = " ".join(command(group, "--help").stdout.split())
    for name, subcommand in TOP.commands[group].commands.items():
        assert f"{name} {subcommand.help}" in printed


def test_every_argument_and_option_says_what_it_is():
    unexplained = [
        f"{name} {parameter.opts[0]}"
        for name, command in COMMANDS.items()
        for parameter in command.params
        if not reference.described(parameter)
    ]
    assert unexplained == []


def test_every_command_has_a_page_that_shows_it():
    assert reference.GUIDES.keys() == COMMANDS.keys()


def test_the_reference_is_up_to_date():
    is_fresh = reference.PAGE.read_text(encoding="utf-8") == reference.page()
    assert is_fresh, "docs/commands.md is stale. Run: python tests/support/command_reference.py"


def test_the_reference_follows_a_changed_default():
    changed = typer.main.get_command(app)
    (retries,) = [option for option in changed.commands["fetch"].params if option.name == "retries"]
    retries.default = 17
    new_lines = set(reference.page(changed).splitlines()) - set(reference.page().splitlines())
    assert new_lines == {f"| `--retries N` | {retries.help} | `17` |"}
