"""The tutorial's commands, in its order, with a model that guesses in place of the real one."""

import re
import shlex
from pathlib import Path

import openpyxl
from support import examples

PAGE = (examples.DOCS / "tutorial.md").read_text()
BLOCK = re.compile(r"```(\w+)\n(.*?)```", re.DOTALL)


def test_the_tutorial_ends_in_a_reliability_table(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = ""
    for language, block in BLOCK.findall(
        re.sub(r"--model hf:\S+", "--model baseline:random", PAGE)
    ):
        if language == "toml":
            Path("codebook.toml").write_text(block)
        for line in block.splitlines() if language == "sh" else ():
            program, *words = shlex.split(line)
            if program == "cd":
                monkeypatch.chdir(words[0])
            elif program == "thinslice":
                done = command(*words)
                assert done.returncode == 0, done.stderr
                printed += done.stdout

    (tiers_shown,) = [block for _, block in BLOCK.findall(PAGE) if block.startswith("Tier")]
    assert tiers_shown in printed
    header, *cells = openpyxl.load_workbook("reliability.xlsx").active.values
    rows = [dict(zip(header, row, strict=True)) for row in cells]
    of_coders = {r["variable"]: r["kappa"] for r in rows if r["comparison"] == "coder1 and coder2"}
    shown = re.findall(r"^(company|energy) +run .* ([\d.]+)$", PAGE, re.MULTILINE)
    assert {name: f"{kappa:.2f}" for name, kappa in of_coders.items()} == dict(shown)
    assert [row["verdict"] for row in rows if row["verdict"]] == ["less well", "less well"]
    assert len(list(Path("model").glob("*.eaf"))) == 8


def test_practice_writes_into_no_folder_that_is_in_use(command, tmp_path):
    (tmp_path / "notes.txt").write_text("Mine")
    done = command("practice", tmp_path)
    assert (done.returncode, "is not empty" in done.stderr) == (2, True)
    assert not (tmp_path / "visits").exists()
