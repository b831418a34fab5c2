"""Charts as SVG. Each point's numbers are also in a table."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import altair as alt
import vl_convert

from thinslice.analysis.raters.crowd import RatingsScore
from thinslice.analysis.raters.leaderboard import Leaderboard
from thinslice.analysis.scoring.runs import ScoredRun
from thinslice.benchmarks.definition import CROWD
from thinslice.core.console import printable
from thinslice.stats.intervals import Interval

WIDTH = 520
MAX_KINDS = 30
# In pixels. The runs of a sweep have long names, which differ only at their ends.
LONGEST_LABEL = 700
# In characters. With any longer name, a legend has one column.
SHORT_LABEL = 36
# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"]
RESPONDENTS = {"run": "Runs", "people": "People", "shipped": "Shipped models"}
Point = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Chart:
    """A finished chart."""

    title: str
    """Its heading, which also names its file when exported."""
    svg: str
    """The picture."""
    is_small: bool = False
    """Whether it may stand beside others on a wide page."""


def _point(name: str, rate: float | None, interval: Interval | None, **more: Any) -> Point:
    low, high = interval or (rate, rate)
    return {"name": printable(name), "rate": rate, "low": low, "high": high, **more}


def chart_of(points: Sequence[Point]) -> Any:
    """A chart of these points, as yet without marks."""
    return alt.Chart({"values": list(points)})


def _rate_axis(field: str, title: str) -> Any:
    return alt.X(
        f"{field}:Q", title=title, scale=alt.Scale(domain=[0, 1]), axis=alt.Axis(format="%")
    )


def _colour(field: str, values: Sequence[str]) -> Any:
    legend = None
    if len(values) > 1:
        columns = 3 if max(map(len, values)) <= SHORT_LABEL else 1
        legend = alt.Legend(
            orient="top", columns=columns, labelLimit=LONGEST_LABEL, symbolOpacity=1
        )
    return alt.Color(
        f"{field}:N", title=None, legend=legend, scale=alt.Scale(domain=list(values), range=COLOURS)
    )


def finished(title: str, subtitle: str, *layers: Any, height: Any, width: int = WIDTH) -> Chart:
    """Draw the layers under a title."""
    chart = alt.layer(*layers).properties(
        title=alt.Title(printable(title), subtitle=subtitle, anchor="start"),
        width=width,
        height=height,
    )
    chart = chart.configure(font="sans-serif")
    chart = chart.configure_axis(labelFontSize=12, labelLimit=LONGEST_LABEL)
    svg = vl_convert.vegalite_to_svg(chart.to_dict(validate=False), allowed_base_urls=[])
    return Chart(title, re.sub(r"^<\?xml.*?\?>", "", svg))


def _respondent_colour(points: Sequence[Point]) -> Any:
    present = {point["kind"] for point in points}
    return _colour("kind", [kind for kind in RESPONDENTS.values() if kind in present])


def headlines(board: Leaderboard, chance: float | None) -> Chart:
    """Each respondent's headline score, with its interval."""
    points = []
    for entry in board.entries:
        has_several_rows = board.rules.arms or entry.kind == "people" or entry.is_sample
        name = f"{entry.name} · {entry.modality}" if has_several_rows else entry.name
        if entry.is_trained:
            name += " (trained)"
        interval = entry.macro_interval or entry.interval
        points.append(_point(name, entry.headline, interval, kind=RESPONDENTS[entry.kind]))
    axis = "Macro mean" if board.rules.macro_levels else "Accuracy"
    x = _rate_axis("rate", axis)
    rows = chart_of(points).encode(
        y=alt.Y("name:N", sort=None, title=None), color=_respondent_colour(points)
    )
    return finished(
        f"{board.rules.title} {axis.lower()}",
        "With 95% intervals. The dashed line is chance.",
        chart_of([{"rate": chance}]).mark_rule(strokeDash=[4, 4], color="grey").encode(x=x),
        rows.mark_rule(size=2).encode(x=_rate_axis("low", axis), x2="high:Q"),
        rows.mark_point(filled=True, size=80, opacity=1).encode(x=x),
        height=alt.Step(24),
    )


def by_kind(runs: Sequence[ScoredRun], tag: str, raters: RatingsScore | None) -> Chart:
    """The first few runs' accuracy on each kind of question, beside chance and people."""
    shown, rules = runs[: len(COLOURS)], runs[0].rules  # More colours cannot be told apart.
    points = [
        _point(kind, rate.accuracy, rate.interval, run=printable(run.name))
        for run in shown
        for kind, rate in run.score.by.get(tag, {}).items()
    ]
    chance = {kind: rate.chance for kind, rate in runs[0].score.by[tag].items()}
    notes = ["With 95% intervals. Grey ticks are chance."]
    people: Mapping[str, float | None] = {}
    if raters:
        people = {kind: level.accuracy for kind, level in raters.by_subtype.items()}
        notes.append("Diamonds are your raters.")
    elif rules.published and rules.published.people_by_kind:
        people = rules.published.people_by_kind
        notes.append("Diamonds are people, as published.")
    if len(runs) > len(shown):
        notes.append(f"The best {len(shown)} runs are shown.")

    x, y = _rate_axis("rate", "Accuracy"), alt.Y("name:N", title=None)
    ticks = chart_of([_point(kind, rate, None) for kind, rate in chance.items()])
    diamonds = chart_of([_point(kind, people[kind], None) for kind in people if kind in chance])
    series = chart_of(points).encode(
        y=y,
        yOffset=alt.YOffset("run:N", sort=None),
        color=_colour("run", [printable(run.name) for run in shown]),
    )
    return finished(
        f"{rules.title} accuracy by {tag}",
        " ".join(notes),
        ticks.mark_tick(color="grey", thickness=2, size=22).encode(x=x, y=y),
        series.mark_rule(opacity=0.55).encode(x=_rate_axis("low", "Accuracy"), x2="high:Q"),
        series.mark_point(filled=True, size=55, opacity=1).encode(x=x),
        diamonds.mark_point(shape="diamond", filled=True, color="black", size=90, opacity=1).encode(
            x=x, y=y
        ),
        height=len({point["name"] for point in points}) * max(32, 9 * len(shown) + 10),
    )


def sensitivity_and_bias(board: Leaderboard) -> Chart:
    """Each respondent's d′ against its criterion. The runs and the crowd are labelled."""
    points = []
    names_at: dict[tuple[float, float], list[str]] = {}  # Points that coincide share one label.
    for entry in board.entries:
        criterion, d_prime = entry.detection.criterion, entry.detection.d_prime
        if criterion is None or d_prime is None:
            continue
        about = {"kind": RESPONDENTS[entry.kind], "modality": entry.modality}
        points.append({"c": criterion, "d": d_prime, **about})
        if entry.kind == "run" or entry.name == CROWD:
            names_at.setdefault((criterion, d_prime), []).append(printable(entry.name))
    labels = [{"c": c, "d": d, "name": ", ".join(names)} for (c, d), names in names_at.items()]
    reach = max([1.0, *(1.15 * abs(entry.detection.criterion or 0) for entry in board.entries)])
    x = alt.X(
        "c:Q",
        title=f"Criterion: leans to {board.rules.signal} ← → leans away from it",
        scale=alt.Scale(domain=[-reach, reach]),
    )
    y = alt.Y("d:Q", title="Sensitivity, d′", scale=alt.Scale(padding=24))
    zero = chart_of([{"c": 0, "d": 0}]).mark_rule(color="grey", strokeDash=[4, 4])
    dots = chart_of(points).mark_point(filled=True, size=100, opacity=0.85)
    return finished(
        "Sensitivity against bias",
        "Higher tells the two apart better; nearer the middle is more even-handed.",
        zero.encode(x=x),
        zero.encode(y=y),
        dots.encode(
            x=x, y=y, color=_respondent_colour(points), shape=alt.Shape("modality:N", title=None)
        ),
        chart_of(labels).mark_text(dy=-12, fontSize=11).encode(x=x, y=y, text="name:N"),
        height=300,
    )


def crowd_sizes(title: str, people: Mapping[str, RatingsScore]) -> Chart:
    """The accuracy of a majority vote against the number of raters, for each modality."""
    points = [
        _point(modality, level.accuracy, level.interval, size=level.value)
        for modality, score in people.items()
        for level in score.by_crowd_size
    ]
    x = alt.X("size:Q", title="Raters in the crowd", axis=alt.Axis(tickMinStep=1, format="d"))
    lines = chart_of(points).encode(
        x=x, color=_colour("name", [printable(name) for name in people])
    )
    y: dict[str, Any] = {
        "title": "Accuracy",
        "axis": alt.Axis(format="%"),
        "scale": alt.Scale(zero=False),
    }
    return finished(
        f"{title} accuracy by crowd size",
        "The majority's expected accuracy, with 95% intervals.",
        lines.mark_area(opacity=0.12).encode(y=alt.Y("low:Q", **y), y2="high:Q"),
        lines.mark_line().encode(y=alt.Y("rate:Q", **y)),
        height=240,
    )


def loss_curve(history: Sequence[Mapping[str, Any]], best_step: int) -> Chart:
    """The loss of a training, step by step."""
    series = {"Training": "loss", "Held-out videos": "validation_loss"}
    points = [
        {"step": row["step"], "loss": row[column], "name": name}
        for name, column in series.items()
        for row in history
        if row.get(column) is not None
    ]
    x = alt.X("step:Q", title="Step", axis=alt.Axis(tickMinStep=1, format="d"))
    lines = chart_of(points).encode(
        x=x, y=alt.Y("loss:Q", title="Loss a caption token"), color=_colour("name", list(series))
    )
    return finished(
        "Loss",
        f"The dashed line is step {best_step}, whose weights are kept.",
        chart_of([{"step": best_step}]).mark_rule(color="grey", strokeDash=[4, 4]).encode(x=x),
        lines.mark_line(size=1.5),
        lines.transform_filter("datum.name != 'Training'").mark_point(filled=True, opacity=1),
        height=260,
    )
