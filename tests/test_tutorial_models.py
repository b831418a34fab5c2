"""The model researcher's tutorial, in its order, with a model that guesses for each real one."""

import csv
import re
from pathlib import Path

from support import manual

from thinslice.building.demo import make_stories

PAGE = manual.ROOT / "docs" / "tutorial-models.md"
GUESSER = "baseline:random"
REAL_MODEL = re.compile(r"hf:[\w./-]+")
NUMBER = re.compile(r"[-+<]?\d[\d.]*")


def lines_of(text, *, with_numbers=True):
    """The lines that hold words, however their columns are spaced."""
    text = REAL_MODEL.sub(GUESSER, text)
    if not with_numbers:
        text = NUMBER.sub("#", text)
    return {" ".join(line.split()) for line in text.splitlines() if re.search("[a-z]", line)}


def run_script(script, command, monkeypatch):
    """Run a shell block's commands, and give what they print."""
    printed = ""
    for program, *words in manual.shell_commands(REAL_MODEL.sub(GUESSER, script)):
        if program == "cd":
            monkeypatch.chdir(words[0])
        elif words[:1] == ["fetch"]:
            assert Path("data/nest").is_dir()  # The cartoons stand in for the download.
        elif program == "thinslice":
            done = command(*words, *(["--model", GUESSER] if words == ["demo"] else []))
            assert done.returncode == 0, done.stderr
            printed += done.stderr + done.stdout
    return printed


def test_the_tutorial_prints_what_it_shows_and_ends_in_a_table(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = printed = ""
    for language, block in manual.blocks(PAGE):
        if language in ("python", "toml"):
            name = block.splitlines()[0].removeprefix("# ")
            Path(name).write_text(re.sub(r"models = .*", f'models = ["{GUESSER}"]', block))
        elif language == "sh":
            script, printed = block, run_script(block, command, monkeypatch)
        elif language == "text":
            # The guesser's scores are not the real model's, so there only the words must match.
            is_exact = not re.search(r"demo|(score|compare) runs/nest", script)
            shown = lines_of(block, with_numbers=is_exact)
            assert shown - lines_of(printed, with_numbers=is_exact) == set(), script
        elif language == "latex":
            (table,) = re.findall(r"\\input\{(.*)\}", block)
            assert r"\toprule" in Path(table).read_text()

    exported = Path(table).with_suffix(".md").read_text().replace("**", "")
    table_shown = re.findall(r"^\|.*", PAGE.read_text().replace("**", ""), re.MULTILINE)
    header, _, *rows = table_shown
    (own_row,) = [row for row in rows if "backdrop" in row]
    assert lines_of(f"{header}\n{own_row}") <= lines_of(exported)
    with Path("answers.csv").open(encoding="utf-8-sig") as answers:
        assert len(list(csv.DictReader(answers))) == 3 * 113
    assert len(list(Path("runs/watching").glob("*/run.json"))) == 3
    assert Path("runs/watching/report.html").exists()


def test_the_api_pages_example_prints_what_it_shows(tmp_path, monkeypatch, capsys):
    (_, code), (_, shown), *_ = manual.blocks(manual.ROOT / "docs" / "api.md")
    make_stories(tmp_path / "demo-output" / "data" / "nest")
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    assert capsys.readouterr().out == shown
