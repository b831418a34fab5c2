"""The demo's runs, and the few lines that sum them up."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from thinslice.analysis.scoring import score
from thinslice.analysis.scoring.comparison import compare
from thinslice.benchmarks import Benchmark, load_benchmark
from thinslice.building.demo.dyads import make_dyads
from thinslice.building.demo.story_set import make_stories
from thinslice.report.views import layout
from thinslice.report.views.layout import Block, Section, Table
from thinslice.runs.settings import Settings

OPEN_ANSWER_TOKENS = 48


class DemoRun(NamedTuple):
    """One of the runs that the demo makes."""

    name: str
    """Its folder's name."""
    layout: str
    """The benchmark whose layout its cartoons are in."""
    shown: str
    """What the model is given, in words."""
    settings: Settings
    """How it is asked."""


WITH_VIDEO = DemoRun(
    "nest-video", "nest", "2 frames", Settings(frames=2, max_tokens=OPEN_ANSWER_TOKENS)
)
WITHOUT_VIDEO = DemoRun(
    "nest-blind", "nest", "no video", Settings(inputs=(), max_tokens=OPEN_ANSWER_TOKENS)
)
RUNS = (
    WITH_VIDEO,
    WITHOUT_VIDEO,
    DemoRun("friendbench-text", "friendbench", "transcript", Settings(arm="text")),
    DemoRun("friendbench-still", "friendbench", "1 frame", Settings(inputs=("video",), frames=1)),
)


def make_sets(folder: Path, seed: int) -> Mapping[str, Benchmark]:
    """Write the demo's two sets into the folder, and give each by the name of its layout."""
    stories = make_stories(folder / "nest", seed)
    dyads = make_dyads(folder / "friendbench", seed=seed, even_letters=True)
    return {
        "nest": load_benchmark("nest", stories),
        "friendbench": load_benchmark("friendbench", dyads),
    }


def summary(runs: Path, model: str) -> Section:
    """The score of each of the demo's runs in this folder, and what the video is worth."""
    scores = {run.name: score(runs / run.name) for run in RUNS}
    rows = []
    for run in RUNS:
        result = scores[run.name]
        right = f"{result.correct} of {result.questions}"
        rates = [layout.percent(result.accuracy), layout.percent_range(result.interval)]
        rows.append([run.name, run.shown, right, *rates, layout.percent(result.chance)])
    columns = ["Run", "Given", "Right", "Accuracy", "95% CI", "Chance"]
    blocks: list[Block] = [Table(columns, rows, text_columns=2)]
    if scores[WITH_VIDEO.name].complete and scores[WITHOUT_VIDEO.name].complete:
        (comparison,) = compare(runs / WITH_VIDEO.name, against=runs / WITHOUT_VIDEO.name)
        accuracy = comparison.measures[0]
        blocks.append(
            f"With the video minus without it: {layout.points(accuracy.difference)} points "
            f"(95% CI {layout.points_range(accuracy.interval)})."
        )
    return Section(f"{model} on cartoons", blocks)
