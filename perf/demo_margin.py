"""How far the demo's run with the video leads its run without, on several seeds of the cartoons.

python perf/demo_margin.py --seeds 0 1 2 3
"""

import argparse
import contextlib
import tempfile
from collections import Counter
from pathlib import Path

import thinslice
from thinslice.building.demo import make_stories
from thinslice.building.demo.showing import WITH_VIDEO, WITHOUT_VIDEO
from thinslice.cli.demo import MODEL
from thinslice.report.views.layout import percent, points, points_range

AIM = 0.15


def run_both(model, seed: int, folder: Path) -> dict[str, Path]:
    """Make one seed's cartoons, and give the folders of the demo's two runs on them."""
    benchmark = thinslice.load_benchmark("nest", make_stories(folder / "data", seed))
    for run in (WITH_VIDEO, WITHOUT_VIDEO):
        outcome = thinslice.run(benchmark, model, folder / run.name, run.settings)
        assert outcome.is_complete, "a failed run's score means nothing"
    return {run.name: folder / run.name for run in (WITH_VIDEO, WITHOUT_VIDEO)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2, 3])
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--out", type=Path, help="a folder to keep the runs in, and resume from")
    args = parser.parse_args()
    right, asked, margins = Counter(), Counter(), []
    with (
        tempfile.TemporaryDirectory() as scratch,
        contextlib.closing(thinslice.load_model(args.model)) as model,
    ):
        for seed in args.seeds:
            runs = run_both(model, seed, Path(args.out or scratch, f"seed{seed}"))
            (pair,) = thinslice.compare(runs[WITH_VIDEO.name], against=runs[WITHOUT_VIDEO.name])
            accuracy = pair.measures[0]
            margins.append(accuracy.difference)
            print(
                f"Seed {seed}: {percent(accuracy.second)} with the video, "
                f"{percent(accuracy.first)} without, {points(accuracy.difference)} points "
                f"({points_range(accuracy.interval)})",
                flush=True,
            )
            for name, run in runs.items():
                for subtype, rate in thinslice.score(run).by["subtype"].items():
                    right[name, subtype] += rate.correct
                    asked[name, subtype] += rate.questions
    for name, subtype in asked:
        print(f"{name:10} {subtype:19} {right[name, subtype]:3} of {asked[name, subtype]}")
    verdict = "met" if min(margins) >= AIM else "missed"
    print(f"The smallest margin is {points(min(margins))}. The aim of {points(AIM)} is {verdict}.")


if __name__ == "__main__":
    main()
