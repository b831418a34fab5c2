"""Get the programs that the tests run. `make programs` calls this, with any Python.

Usage: programs.py FOLDER

Debian's builds come first. What is still missing then comes from conda-forge, into FOLDER.
Nothing runs under sudo unless a person at the terminal has agreed to the commands.
"""

import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Program:
    """A program that some tests run, and where it comes from."""

    commands: tuple[str, ...]
    """The names that it may have on PATH."""
    debian: tuple[str, ...] = ()
    """Its Debian package, and then those that the tests need with it."""
    conda: str | None = None
    """Its conda-forge package, where that build serves the tests."""


CHROMIUM = Program(
    ("chromium", "chromium-browser", "google-chrome"), ("chromium", "fonts-liberation")
)
PROGRAMS = (
    Program(("ffmpeg",), ("ffmpeg",), conda="ffmpeg"),
    CHROMIUM,
    Program(("firefox-esr", "firefox"), ("firefox-esr",)),
    Program(("geckodriver",), conda="geckodriver"),
    Program(("pulseaudio",), ("pulseaudio",)),  # With no sound device, Firefox plays no sound.
    Program(
        ("WebKitWebDriver",),
        ("webkit2gtk-driver", "gstreamer1.0-libav", "gstreamer1.0-plugins-good"),
    ),
    Program(("Xvfb",), ("xvfb",)),  # WebKit needs a display.
    Program(("pdflatex",), ("texlive-latex-base", "texlive-latex-recommended")),
    Program(("pdftotext",), ("poppler-utils",), conda="poppler"),
)
CONDA_CLIENTS = "micromamba", "mamba", "conda"
APT_UPDATE = ["apt-get", "update", "-qq"]
APT_INSTALL = ["apt-get", "install", "-y", "-qq", "--no-install-recommends"]


def find(*commands):
    """The path of the first of these commands that is on PATH, or `None`."""
    return next(filter(None, map(shutil.which, commands)), None)


def add_to_path(folder):
    """Let this process and its children find the programs from conda-forge, after the system's."""
    os.environ["PATH"] += f"{os.pathsep}{folder / 'bin'}"


def is_installed(package):
    """Whether this Debian package is installed."""
    if not find("dpkg-query"):
        return False
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status}", package]
    return subprocess.run(query, capture_output=True, text=True).stdout == "installed"


def is_ready(program):
    """Whether a program is there. Debian's build counts only with the packages that go with it."""
    if not find(*program.commands):
        return False
    if program.debian and is_installed(program.debian[0]):
        return all(map(is_installed, program.debian[1:]))
    return True


def missing():
    """The programs that are not ready."""
    return [program for program in PROGRAMS if not is_ready(program)]


def debian_packages(programs):
    """All the Debian packages of these programs."""
    return [package for program in programs for package in program.debian]


def is_offered(program):
    """Whether apt can install it. Ubuntu lacks some of Debian's packages."""
    trial = [*APT_INSTALL, "--simulate", *program.debian]
    return subprocess.run(trial, capture_output=True).returncode == 0


def agrees_to_sudo(packages):
    """Show the commands that need root, and ask whoever is at the terminal."""
    print("The tests need programs that only root can install:")
    for command in (APT_UPDATE, [*APT_INSTALL, *packages]):
        print(f"  sudo {shlex.join(command)}")
    if not (sys.stdin.isatty() and find("sudo")):
        return False
    print("Run these now? [y/N] ", end="", flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def run(command):
    """Show a command and run it. If it fails, its program is later listed as missing."""
    print(shlex.join(command), flush=True)
    environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
    subprocess.run(command, env=environment, check=False)


def get_from_debian(programs):
    """Install those that apt offers, as root or with consent."""
    programs = [program for program in programs if program.debian]
    if not programs or not find("apt-get"):
        return
    as_root = []
    if os.geteuid() != 0:
        if not agrees_to_sudo(debian_packages(programs)):
            return
        as_root = ["sudo"]
    run([*as_root, *APT_UPDATE])
    if packages := debian_packages(filter(is_offered, programs)):
        run([*as_root, *APT_INSTALL, *packages])


def get_from_conda_forge(programs, folder):
    """Install those that conda-forge has into the folder, which needs no rights."""
    packages = [program.conda for program in programs if program.conda]
    client = find(*CONDA_CLIENTS)
    if not packages or not client:
        return
    verb = "install" if (folder / "conda-meta").is_dir() else "create"
    channel = ["--channel", "conda-forge", "--override-channels"]
    run([client, verb, "--yes", "--quiet", "--prefix", str(folder), *channel, *packages])


def get(folder):
    """Get what can be had, and name the rest."""
    add_to_path(folder)
    get_from_debian(missing())
    get_from_conda_forge(missing(), folder)
    if lacking := missing():
        print(f"Still missing: {', '.join(program.commands[0] for program in lacking)}.")
        print("Their tests will be skipped. Put them on PATH, or run `make programs` again.")
        if any(program.conda for program in lacking) and not find(*CONDA_CLIENTS):
            print("With micromamba on PATH, it gets some of them without root.")


if __name__ == "__main__":
    get(Path(sys.argv[1]).resolve())
