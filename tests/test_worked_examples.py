"""The worked examples on running models print what their pages show."""

import shutil

import pytest
from support import manual
from support.outputs import lines_not_printed, worked_examples

from thinslice.building.demo.showing import make_sets

PAGES = ["nest", "friendbench", "models", "hosted", "judging", "importing"]
LOGS = "tests/runs/logs"


@pytest.fixture
def checkout(made_once, tmp_path, monkeypatch):
    """A folder like the checkout after `thinslice demo`, as the working directory."""
    demo = made_once("demo-output", lambda folder: make_sets(folder / "data", seed=0))
    shutil.copytree(demo, tmp_path / "demo-output")
    shutil.copytree(manual.ROOT / LOGS, tmp_path / LOGS)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", PAGES)
def test_a_worked_example_prints_what_its_page_shows(page, checkout, command):
    examples = worked_examples(page)
    assert examples
    for script, shown in examples:
        printed = ""
        for _, *words in manual.shell_commands(script):
            done = command(*words)
            printed += done.stderr + done.stdout
        assert lines_not_printed(shown, printed) == [], printed


def test_a_stale_figure_is_noticed():
    shown = "all  26.0%\n…\nCost: $0.15 …\n13 answered.\n"
    printed = "all  25.0%\nCost: $0.15 with a cache\n113 answered.\n"
    assert lines_not_printed(shown, printed) == ["all  26.0%", "13 answered."]
