"""A pytest plug-in that orders the tests, marks the heavy ones, and keeps the workers lean."""

import gc
import os

import pytest

LONG_FILES = (
    "runs/test_cluster.py",
    "building/test_dyads.py",
    "study/browser/test_whole_studies.py",
    "models/test_local_models.py",
    "training/test_training.py",
    "study/browser/test_other_browsers.py",
    "study/browser/test_page_mishaps.py",
    "study/browser/test_rating_page.py",
    "study/browser/test_taps_and_playing.py",
    "models/test_hosted_faults.py",
    "media/test_frames.py",
    "models/test_releases.py",
    "runs/test_budget.py",
    "study/test_study_set_files.py",
    "study/test_study.py",
    "cli/test_commands.py",
    "test_extending.py",
    "test_tutorial.py",
    "training/test_examples.py",
    "sweeps/test_experiments.py",
    "sweeps/test_sweeps.py",
)
"""These start first and in this order, so that no worker is left alone with one at the end."""

HEAVY_FIXTURES = {"browser", "ffmpeg", "model_hub", "tiny"}
"""A test that uses one of these needs a program, a download or torch."""


@pytest.hookimpl(tryfirst=True)  # `-m` must see the marks.
def pytest_collection_modifyitems(config, items):
    for item in items:
        if HEAVY_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.heavy)
    ranks = {config.rootpath / "tests" / name: rank for rank, name in enumerate(LONG_FILES)}
    items.sort(key=lambda item: ranks.get(item.path, len(ranks)))


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes():
    """Give each worker one thread of NumPy and torch, or they fight over the cores."""
    os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="module", autouse=True)
def frozen_imports():
    """Hide what is already loaded from the garbage collector.

    With torch and transformers imported, a collection is slow, and closing a model makes one.
    """
    gc.collect()
    gc.freeze()
