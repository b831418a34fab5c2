"""A model's answers as ratings: from its run, or from the table that `export` made of it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from thinslice.analysis.agreement.catalogue import item_of, variable_of
from thinslice.analysis.agreement.records import RESPONSE, Item, Rating
from thinslice.analysis.scoring.coded import code_of
from thinslice.analysis.scoring.runs import ScoredRun
from thinslice.annotation.coders import MODEL_PREFIX, is_model
from thinslice.core.records import VARIABLE, Status
from thinslice.core.tables import RowFaults, Table

EXPORT_COLUMNS = {"run", "question_id", "source", "choice", "status"}


def as_model(name: str) -> str:
    """What a rater is called that is a model."""
    return name if is_model(name) else f"{MODEL_PREFIX} {name}"


def ratings_of_run(run: ScoredRun) -> Iterator[Rating]:
    """A rating for each question that has options. It is blank where none was chosen."""
    for trial in run.trials:
        if trial.is_open:
            continue
        question = trial.question
        if question.window:
            value = code_of(trial).value
        else:
            value = _commonest(order.choice for order in trial.orders)
        item, text = item_of(question, trial.source), "" if value is None else str(value)
        yield Rating(variable_of(question), as_model(run.name), item, text, run.name)


def is_export(header: Sequence[str]) -> bool:
    """Whether a table's columns are those that `export` writes."""
    return EXPORT_COLUMNS.issubset(header)


def ratings_of_export(table: Table, taken: Collection[str]) -> list[Rating]:
    """The same ratings from an export. A run whose name is `taken` gains the file's."""
    choices: dict[Rating, list[str]] = defaultdict(list)
    with RowFaults(table.path) as faults:
        for row in table.rows:
            if row["status"] == Status.ANSWERED and not row["choice"]:
                continue  # An open question.
            rater = as_model(row["run"])
            if rater in taken:
                rater = f"{rater} ({table.path.name})"
            with faults.at(row):
                variable, item = RESPONSE, Item(row["source"], row["question_id"])
                if row[VARIABLE] and row["end"]:
                    variable = row[VARIABLE]
                    item = Item(row["source"], start=row.seconds("start"), end=row.seconds("end"))
                choices[Rating(variable, rater, item, "", str(table.path))].append(row["choice"])
    return [rating._replace(text=_commonest(texts)) for rating, texts in choices.items()]


def _commonest(choices: Iterable[str | None]) -> str:
    """The choice in most orders of a question's options, and of several the earliest."""
    votes = Counter(filter(None, choices))
    return max(votes, key=votes.__getitem__, default="")
