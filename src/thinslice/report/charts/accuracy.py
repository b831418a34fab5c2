"""Each respondent's score: in all, and by kind of question."""

from collections.abc import Mapping, Sequence

from thinslice.analysis.raters.crowd import RatingsScore
from thinslice.analysis.raters.leaderboard import Entry, Leaderboard
from thinslice.analysis.scoring.runs import ScoredRun
from thinslice.benchmarks import Rules
from thinslice.report.charts.drawing import MUTED, Chart
from thinslice.report.charts.marks import PEOPLE, SERIES, SHIPPED, Style
from thinslice.report.charts.rows import Dot, Row, RowChart

MAX_KINDS = 30
NOT_RANKED = "Not ranked"
RESPONDENTS = {"run": "Runs", "people": "People", "shipped": "Shipped models"}
UNRANKED = Style("circle", MUTED, "white")
STYLES = {"run": SERIES[0], "people": PEOPLE, "shipped": SHIPPED}


def headline_name(rules: Rules) -> str:
    """What an axis calls a set's headline score."""
    return "Macro mean" if rules.macro_levels else "Accuracy"


def headlines(board: Leaderboard, chance: float | None) -> Chart:
    """Each respondent's headline score, with its interval."""
    rows = []
    for entry in board.entries:
        if entry.headline is not None:
            name, interval = _name(entry, board), entry.macro_interval or entry.interval
            dot = Dot(
                name, entry.headline, interval, STYLES[entry.kind] if entry.is_ranked else UNRANKED
            )
            rows.append(Row(name, [dot], group=_group(entry, board)))
    kinds = [kind for kind in RESPONDENTS if any(entry.kind == kind for entry in board.entries)]
    axis = headline_name(board.rules)
    return RowChart(
        title=f"{board.rules.title} {axis.lower()}",
        note="With 95% intervals." + ("" if chance is None else " The dashed line is chance."),
        axis=axis,
        rows=rows,
        key={RESPONDENTS[kind]: STYLES[kind] for kind in kinds} if len(kinds) > 1 else {},
        chance=chance,
    ).drawn()


def _name(entry: Entry, board: Leaderboard) -> str:
    name = f"{entry.name} (trained)" if entry.is_trained else entry.name
    if board.rules.arms:
        has_namesakes = entry.kind == "shipped" and not entry.is_ranked
    else:
        has_namesakes = entry.kind == "people" and len(board.people) > 1
    if has_namesakes:
        name += f" · {entry.modality}"
    return name if entry.is_ranked else f"{name} ({entry.unranked_because})"


def _group(entry: Entry, board: Leaderboard) -> str:
    if not entry.is_ranked:
        return NOT_RANKED
    return entry.modality.capitalize() if board.rules.arms else ""


def by_kind(runs: Sequence[ScoredRun], tag: str, raters: RatingsScore | None) -> Chart:
    """The first few runs' accuracy on each kind of question, beside chance and people."""
    shown, rules = runs[: len(SERIES)], runs[0].rules  # More marks cannot be told apart.
    styles = {run.name: style for run, style in zip(shown, SERIES, strict=False)}
    people: Mapping[str, float | None] = {}
    whose = "People, as published"
    if raters:
        people = {kind: level.accuracy for kind, level in raters.by_subtype.items()}
        whose = "Your raters"
    elif rules.published:
        people = rules.published.people_by_kind or {}

    rows = []
    for kind in sorted({kind for run in shown for kind in run.score.by.get(tag, {})}):
        dots, chances = [], []
        if (share := people.get(kind)) is not None:
            dots.append(Dot(whose, share, None, PEOPLE))
            styles[whose] = PEOPLE
        for run in shown:
            if rate := run.score.by.get(tag, {}).get(kind):
                chances.append(rate.chance)
                if rate.accuracy is not None:
                    dots.append(Dot(run.name, rate.accuracy, rate.interval, styles[run.name]))
        rows.append(Row(kind, dots, chance=chances[0]))
    note = "With 95% intervals. Grey ticks are chance."
    if len(runs) > len(shown):
        note += f" The best {len(shown)} of {len(runs):,} runs are shown."
    title = f"{rules.title} accuracy by {tag}"
    return RowChart(title=title, note=note, axis="Accuracy", rows=rows, key=styles).drawn()
