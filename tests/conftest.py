import contextlib
import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings
from support import chromium, loopback, make_videos, programs, providers
from support.needs import need, program
from support.server import serve

from thinslice import cli
from thinslice.building.demo import make_dyads, make_scenes

pytest_plugins = ["support.schedule"]

programs.add_to_path(Path(sys.prefix, "programs"))  # Where `make programs` puts them.

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("THINSLICE_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def unwritable_cache(tmp_path, monkeypatch):
    """A cache below a regular file, which not even root can write."""
    (tmp_path / "not a folder").touch()
    monkeypatch.setenv("THINSLICE_CACHE", str(tmp_path / "not a folder" / "cache"))
    return tmp_path / "not a folder" / "cache"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Guard each test from before its fixtures are set up, whatever their scope."""
    downloads_models = "model_hub" in item.fixturenames
    with contextlib.nullcontext() if downloads_models else loopback.guard():
        return (yield)


@pytest.fixture(autouse=True)
def loopback_only():
    """Fail a test that tried to reach another machine, even if the guard's error was swallowed."""
    yield loopback.refused
    hosts = loopback.refused.copy()
    loopback.refused.clear()
    assert not hosts, f"tried to reach {hosts}"


@pytest.fixture(scope="session")
def model_hub():
    """Lifts the loopback guard. Only a test or fixture that downloads a real model asks for it."""


@pytest.fixture(scope="session")
def real():
    need((SHARED / "real").is_dir(), "the third-party samples in ../shared/real")
    return SHARED / "real"


@pytest.fixture(scope="session")
def ffmpeg():
    program("ffmpeg")
    return make_videos.ffmpeg


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """Fill a folder once for all the workers of a test run. No test may change it."""
    root = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        root = root.parent

    def folder_of(name, fill):
        folder, finished = root / name, root / f"{name}.finished"
        with FileLock(root / f"{name}.lock"):
            if not finished.exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                fill(folder)
                finished.touch()
        return folder

    return folder_of


@pytest.fixture(scope="session")
def videos(ffmpeg, made_once):
    """Awkward but ordinary videos whose frames show their own index."""

    def fill(folder):
        subprocess.run([sys.executable, make_videos.__file__, folder], check=True)

    return made_once("videos", fill)


@pytest.fixture(scope="session")
def synthetic(made_once):
    def fill(folder):
        make_scenes(folder / "nest")
        make_dyads(folder / "friendbench", dyads=8)

    return made_once("synthetic", fill)


@pytest.fixture
def scenes(synthetic, tmp_path):
    """A NEST-format folder that the test may change: 5 clips, 43 + 5 questions."""
    return shutil.copytree(synthetic / "nest", tmp_path / "nest")


@pytest.fixture
def dyads(synthetic, tmp_path):
    """A FriendBench snapshot that the test may change: 8 dyads in the config `synthetic`."""
    return shutil.copytree(synthetic / "friendbench", tmp_path / "friendbench")


@pytest.fixture
def command(monkeypatch, capsys):
    """Run the thinslice command in this process."""

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["thinslice", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as end:
            cli.main()
        return subprocess.CompletedProcess(arguments, end.value.code or 0, *capsys.readouterr())

    return call


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The SPEC of a tiny random model of the named architecture."""
    from support import tiny_models

    @functools.cache
    def spec(name):
        return f"hf:{tiny_models.save(name, tmp_path_factory.mktemp(name))}"

    return spec


@pytest.fixture
def hosted(monkeypatch):
    """Start a provider on loopback. It gets the `arguments` that point a command at it."""
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"):
        monkeypatch.setenv(name, providers.KEY)
    with contextlib.ExitStack() as servers:

        def start(kind=providers.OpenAI):
            provider = kind()
            provider.url = servers.enter_context(serve(provider)) + provider.path
            provider.arguments = "--model", provider.spec, "--base-url", provider.url
            return provider

        yield start


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield chromium.launch(playwright)
