"""Where a build keeps what is not to be published."""

from pathlib import Path


def work_folder(out: Path) -> Path:
    """Beside the set and not in it: it holds file names, rejected clips and finer labels."""
    whole = out if out.name not in ("", "..") else out.resolve()
    return whole.with_name(f"{whole.name}-work")
