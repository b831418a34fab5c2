"""Reads the manual as GitHub shows it: each page's anchors, links, prose and commands."""

import functools
import re
import shlex
from collections import Counter
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MARKDOWN = MarkdownIt("commonmark").enable("table")


@functools.cache
def _tokens(page):
    return MARKDOWN.parse(page.read_text(encoding="utf-8"))


def _words(inline, kinds=("text", "code_inline")):
    return "".join(
        " " if part.type == "softbreak" else part.content
        for part in inline.children
        if part.type in (*kinds, "softbreak")
    )


def anchors(page):
    """Each heading's anchor. A repeated one gains -1, -2 and so on."""
    tokens, seen, found = _tokens(page), Counter(), set()
    for place, token in enumerate(tokens):
        if token.type == "heading_open":
            anchor = re.sub(r"[^\w\- ]", "", _words(tokens[place + 1]).lower()).replace(" ", "-")
            found.add(f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor)
            seen[anchor] += 1
    return found


def links(page):
    """Where its links and pictures point, apart from other sites."""
    parts = [part for token in _tokens(page) for part in token.children or ()]
    targets = [part.attrGet("href") or part.attrGet("src") for part in parts]
    return [target for target in targets if target and "://" not in target]


def leads_somewhere(target, page):
    """Whether a link on this page names a file that exists, and a heading that it has."""
    name, _, anchor = target.partition("#")
    file = page.parent / name if name else page
    return file.exists() and (not anchor or anchor in anchors(file.resolve()))


def prose(page):
    """Each paragraph, heading and table cell, without its code."""
    return [_words(token, ["text"]) for token in _tokens(page) if token.type == "inline"]


def blocks(page):
    """The language and the text of each block of code, in order."""
    return [(token.info, token.content) for token in _tokens(page) if token.type == "fence"]


def shell_commands(script):
    """The words of each command in a shell block, without comments."""
    lines = script.replace("\\\n", " ").splitlines()
    commands = [command for line in lines for command in line.split(" && ")]
    return [words for command in commands if (words := shlex.split(command, comments=True))]
