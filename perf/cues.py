"""How long measuring and fitting cues take, how measuring scales, and whether long gaps are right.

    python perf/cues.py ../shared/real/conversations

The folder has turns.csv, dyads.csv and published_long_gaps.csv. Each command runs in a process of
its own, so its time includes starting Python.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl

COPIES = 10
IDS = {"dyad_id": pl.String, "participant_id": pl.String}


def processor_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def timed(title: str, *arguments: object) -> float:
    """Run a `cues` command, print what it took, and give its processor time."""
    began, used = time.perf_counter(), processor_seconds()
    command = [sys.executable, "-m", "thinslice", "cues", *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    seconds = processor_seconds() - used
    print(f"{title}: {seconds:.1f} s of processor time, {time.perf_counter() - began:.1f} s in all")
    return seconds


def read(path: Path) -> pl.DataFrame:
    return pl.read_csv(path, schema_overrides=IDS)


def compare_long_gaps(cues: Path, folder: Path) -> None:
    table = read(cues)
    for name in ("published_long_gaps.csv", "dyads.csv"):
        table = table.join(read(folder / name), on="dyad_id")
    equal = (table["long_gaps"] == table["published_long_gaps"]).sum()
    print(f"long_gaps equals the published count in {equal} of {table.height} dyads")
    for (label,), rows in table.sort("relationship").group_by("relationship", maintain_order=True):
        print(f"  {label}: {rows['long_gaps'].mean():.2f} on average, in {rows.height} dyads")


def more_dyads(turns: pl.DataFrame) -> pl.DataFrame:
    """Copies of every conversation, each by other people."""
    return pl.concat(turns.with_columns(pl.col(*IDS) + f"-{copy}") for copy in range(COPIES))


def one_long_conversation(turns: pl.DataFrame) -> pl.DataFrame:
    """All the conversations end to end, as if two people had held them."""
    offset = pl.col("dyad_id").rank("dense") * (pl.col("end").max() + 1)
    return turns.with_columns(
        pl.col("start", "end") + offset,
        participant_id=pl.col("participant_id").rank("dense").over("dyad_id"),
        dyad_id=pl.lit("all"),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    with tempfile.TemporaryDirectory() as scratch:
        cues, source = Path(scratch, "cues.csv"), Path(scratch, "turns.csv")
        measuring = timed("Measuring", "measure", folder / "turns.csv", "--out", cues)
        compare_long_gaps(cues, folder)
        fitting = timed("Fitting", "fit", cues, "--labels", folder / "dyads.csv")
        print(f"Both: {measuring + fitting:.1f} s of processor time")

        turns = read(folder / "turns.csv")
        larger = {f"{COPIES} times the dyads": more_dyads, "As one": one_long_conversation}
        for title, enlarged in larger.items():
            enlarged(turns).write_csv(source)
            print(
                f"  {timed(title, 'measure', source, '--out', cues) / measuring:.1f} times as long"
            )
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
        print(f"Most memory: {peak:,.0f} MB")
