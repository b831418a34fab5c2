"""Getting the tests' programs, against stand-ins for the package managers; and the tests' lists."""

import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest
from support import programs, schedule

TESTS = Path(__file__).parent
QUICK = [line.removeprefix("tests/") for line in (TESTS / "quick.txt").read_text().splitlines()]
STAND_INS = {
    "apt-get": """
        case "$*" in *--simulate*"${UNKNOWN_TO_APT:-no such package}"*) exit 100 ;; esac
        case "$*" in *--simulate*) exit 0 ;; esac""",
    "sudo": "",
    "micromamba": "",
    "dpkg-query": """
        case " $INSTALLED " in *" $3 "*) printf installed ;; esac
        exit 0""",
}
AS_USER = """
import os, runpy, sys
os.geteuid = lambda user=int(sys.argv.pop(1)): user
sys.argv.pop(0)
runpy.run_path(sys.argv[0], run_name="__main__")
"""
ROOT, SOMEONE = 0, 1000


@pytest.fixture
def get(tmp_path):
    """Run the script with only stand-ins on PATH. Give what it said and what they were asked."""
    folder, log = tmp_path / "bin", tmp_path / "log"
    folder.mkdir()
    log.touch()

    def call(user, lacking, typed=None, managers=STAND_INS, **variables):
        there = [each.commands[0] for each in programs.PROGRAMS if each.commands[0] not in lacking]
        for name in (*there, *managers):
            script = f'#!/bin/sh\n{STAND_INS.get(name, "")}\necho {name} "$@" >> "{log}"\n'
            (folder / name).write_text(script)
            (folder / name).chmod(0o755)
        keyboard, terminal = pty.openpty()
        os.write(keyboard, f"{typed}\n".encode())
        done = subprocess.run(
            [sys.executable, "-c", AS_USER, str(user), programs.__file__, tmp_path / "programs"],
            env={"PATH": str(folder), **variables},
            stdin=subprocess.DEVNULL if typed is None else terminal,
            capture_output=True,
            text=True,
            check=True,
        )
        os.close(keyboard)
        os.close(terminal)
        return done.stdout, log.read_text().splitlines()

    return call


def test_nothing_is_asked_for_when_all_are_there(get):
    assert get(ROOT, lacking=[]) == ("", [])


def test_root_installs_only_the_missing_packages(get):
    _, (update, install) = get(ROOT, lacking=["Xvfb", "chromium"])
    assert update.startswith("apt-get update")
    assert install.endswith("--no-install-recommends chromium fonts-liberation xvfb")


def test_a_package_that_apt_lacks_does_not_stop_the_others(get):
    _, (_, install) = get(ROOT, lacking=["Xvfb", "firefox-esr"], UNKNOWN_TO_APT="firefox-esr")
    assert install.endswith("--no-install-recommends xvfb")


def test_debians_latex_is_not_ready_without_its_packages(get):
    _, (_, install) = get(ROOT, lacking=[], INSTALLED="texlive-latex-base")
    assert install.endswith("texlive-latex-recommended")


@pytest.mark.parametrize("typed", [None, "", "n"])
def test_sudo_never_runs_without_a_yes(get, typed):
    said, asked = get(SOMEONE, lacking=["Xvfb"], typed=typed)
    assert asked == []
    assert "sudo apt-get install" in said
    assert "Still missing: Xvfb." in said


def test_sudo_runs_the_commands_that_were_shown(get):
    said, asked = get(SOMEONE, lacking=["Xvfb"], typed="y")
    assert asked == [line.strip() for line in said.splitlines() if line.startswith("  sudo")]
    assert len(asked) == 2


def test_without_root_conda_forge_gives_what_it_has(get):
    _, (asked,) = get(SOMEONE, lacking=["ffmpeg", "geckodriver", "chromium"])
    assert asked.startswith("micromamba create")
    assert asked.endswith("--channel conda-forge --override-channels ffmpeg geckodriver")


def test_with_no_package_manager_the_missing_are_named(get):
    said, _ = get(SOMEONE, lacking=["ffmpeg", "chromium"], managers=[])
    assert "Still missing: ffmpeg, chromium." in said
    assert "micromamba" in said


@pytest.mark.parametrize("listed", [*QUICK, *schedule.LONG_FILES])
def test_what_is_listed_exists(listed):
    file, _, test = listed.partition("::")
    assert (TESTS / file).exists()
    assert not test or f"def {test}(" in (TESTS / file).read_text()


def test_the_quick_subset_reaches_every_part_that_works_without_torch():
    parts = {path.parent.name for path in TESTS.glob("*/test_*.py")}
    reached = {listed.partition("/")[0] for listed in QUICK}
    assert parts - reached == {"training"}
