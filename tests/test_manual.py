"""The manual's links lead somewhere, its commands exist, and its terms keep their meaning."""

import re

import pytest
import typer
from support import manual
from support.manual import PAGES, ROOT

import thinslice
from thinslice.cli import app

TOP = typer.main.get_command(app)
EACH_PAGE = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
# "Blind" is said of a set whose key is withheld, and never of a run without inputs.
# After a hyphen it is part of another word or a folder's name, as in nest-blind.
OTHER_BLIND = re.compile(r"(?<!-)\bblind\b(?! (sets?|cop(y|ies))\b)", re.IGNORECASE)


def unknown_words(words):
    """The subcommand or flags in a thinslice command that it does not have."""
    command, rest = TOP, [word for word in words[1:] if word != "--debug"]
    while hasattr(command, "commands") and rest and not rest[0].startswith("-"):
        name, *rest = rest
        if name not in command.commands:
            return [name]
        command = command.commands[name]
    flags = {flag for option in command.params for flag in option.opts + option.secondary_opts}
    given = [word.partition("=")[0] for word in rest if word.startswith("--")]
    return [flag for flag in given if flag not in {*flags, "--help"}]


@EACH_PAGE
def test_every_link_leads_somewhere(page):
    assert [link for link in manual.links(page) if not manual.leads_somewhere(link, page)] == []


def test_a_dead_link_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A run's `--out`\n## Keys\n## Keys\n```toml\n# comment\n```\n"
        "[a](#a-runs---out) [b](page.md#keys-1) [c](#comment) [d](gone.md) ![e](gone.png)\n\n"
        "| Cell |\n|---|\n| [f](#keys-2) |\n"
    )
    dead = [link for link in manual.links(page) if not manual.leads_somewhere(link, page)]
    assert dead == ["#comment", "gone.md", "gone.png", "#keys-2"]


def test_every_page_that_the_source_names_exists():
    sources = [*(ROOT / "src").rglob("*.py"), *(ROOT / "perf").glob("*.py")]
    text = "\n".join(source.read_text(encoding="utf-8") for source in sources)
    named = set(re.findall(r"\bdocs/[\w-]+\.md(?:#[\w-]+)?", text))
    assert named
    assert [link for link in named if not manual.leads_somewhere(link, PAGES[0])] == []


def test_the_readme_lists_every_page():
    readme, *docs = PAGES
    assert {f"docs/{page.name}" for page in docs} - set(manual.links(readme)) == set()


@EACH_PAGE
def test_every_command_shown_exists_with_its_flags(page):
    scripts = [text for language, text in manual.blocks(page) if language == "sh"]
    for language, text in manual.blocks(page):
        if language == "console":
            scripts += re.findall(r"^\$ (.*[^\\\n])$", text, re.MULTILINE)
    commands = [words for script in scripts for words in manual.shell_commands(script)]
    shown = [words for words in commands if words[0] == "thinslice"]
    assert [words for words in shown if unknown_words(words)] == []


@pytest.mark.parametrize(
    ("script", "unknown"),
    [
        ("thinslice run nest \\\n  --frames 2 --frame 3  # --comment", ["--frame"]),
        ("thinslice study serves nest", ["serves"]),
        ("thinslice --debug fetch nest --no-videos", []),
    ],
)
def test_an_unknown_command_or_flag_is_noticed(script, unknown):
    assert [unknown_words(words) for words in manual.shell_commands(script)] == [unknown]


def test_blind_is_said_only_of_a_set():
    # The glossary explains the other use, and the reference has a heading for `build blind`.
    pages = [page for page in PAGES if page.name != "glossary.md"]
    texts = [(page.name, text) for page in pages for text in manual.prose(page)]
    misused = [(name, text) for name, text in texts if OTHER_BLIND.search(text)]
    assert misused == [("commands.md", "build blind")]


def test_the_api_page_names_all_that_is_exported():
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    in_code = set(re.findall(r"\w+", " ".join(re.findall(r"`[^`\n]+`", page))))
    assert set(thinslice.__all__) - in_code - {"__version__"} == set()
