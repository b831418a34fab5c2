"""What a test needs of the machine."""

import os

import pytest

from support.programs import find


def need(is_there, what):
    """Skip on a user's machine, and fail in CI."""
    __tracebackhide__ = True  # The report names the test, not this line.
    if not is_there:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def program(*commands):
    """The path of the first of these commands that is on PATH. The test needs one of them."""
    path = find(*commands)
    need(path, f"{commands[0]} on PATH, which `make programs` gets")
    return path
