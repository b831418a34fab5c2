import os

import pytest


def need(is_there, what):
    """Skip on a user's machine, and fail in CI."""
    if not is_there:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
