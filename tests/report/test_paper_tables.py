"""The tables that papers print, on runs whose scores are known."""

import re
from dataclasses import replace

import pytest
from support.data import Scripted
from support.papers import (
    compiled,
    exported,
    nine_subtypes,
    number_of,
    read_rows,
    run_of,
    ship_dyads,
)
from support.sets import dyad_folder, write_csv

import thinslice
from thinslice.analysis.scoring.conditions import Place, grid_of
from thinslice.analysis.scoring.runs import open_runs
from thinslice.analysis.scoring.wordings import name_wordings
from thinslice.report.paper import conditions
from thinslice.report.paper.marks import highest
from thinslice.report.views.layout import hundredths
from thinslice.runs.store.sweeps import write_sweep

LONG_NAME = "Qwen3-VL-8B-Instruct_video_32frames_reasoned_look_closely_猫"


@pytest.fixture(scope="module")
def nest(tmp_path_factory):
    """Two whole runs that have a judge each, a perfect one on one video, and two raters."""
    folder = tmp_path_factory.mktemp("nest")
    benchmark = nine_subtypes(folder / "data", is_release=True)
    runs = [
        run_of(benchmark.select(limit=10), folder / "few", 0),
        run_of(benchmark, folder / LONG_NAME, {"age": 9, "cause": 1}),
        run_of(benchmark, folder / "good", {"cause": 3}),
    ]
    for run, verdict in zip(runs[1:], "32", strict=True):
        judge = Scripted(lambda _, verdict=verdict: verdict, f"gives-{verdict}")
        thinslice.judge(run, judge, metrics=["similarity"])
    ratings = [
        {"rater_id": rater, "question_id": question.id, "response": response}
        for rater in ("R1", "R2")
        for question in benchmark.questions
        if question.wording.options
        for response in ["A" if (rater, number_of(question)) == ("R1", 1) else question.reference]
    ]
    return exported(runs, folder / "out", ratings=write_csv(folder / "ratings.csv", ratings))


@pytest.fixture(scope="module")
def dyads(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dyads")
    benchmark = dyad_folder(folder / "pairs")
    errors = {"R1": 12, "R2": 24, "R3": 48}
    raters = {(rater, arm): errors[rater] for rater in errors for arm in ("text", "video")}
    models = {("a", "text"): 36, ("a", "audio"): 48, ("b", "audio"): 48, ("a", "video"): 36}
    ship_dyads(benchmark, raters, models)
    runs = [
        run_of(benchmark, folder / "mine", 12, inputs="transcript"),
        run_of(benchmark.select(limit=5), folder / "few", 0, inputs="transcript"),
    ]
    return exported(runs, folder / "out")


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    """Two models at three temperatures, one of which the small model lacks."""
    folder = tmp_path_factory.mktemp("sweep")
    benchmark = dyad_folder(folder / "pairs")
    errors = {("small", 0): 48, ("small", 1): 24, ("big", 0): 12, ("big", 1): 15, ("big", 2): 0}
    runs = {
        (model, heat): run_of(benchmark, folder / f"{model}-{heat}", n, model, temperature=heat)
        for (model, heat), n in errors.items()
    }
    against = {run: runs[model, 0] for (model, heat), run in runs.items() if heat}
    write_sweep(folder, list(runs.values()), against)
    return exported([folder], folder / "out")


def only(folder, pattern):
    (path,) = folder.glob(pattern)
    return path


def markdown_rows(path):
    return [line.strip("| ").split(" | ") for line in path.read_text().splitlines()]


def test_subtypes_stand_under_their_groups_in_the_papers_order(nest):
    assert markdown_rows(nest / "nest-by-subtype-model.md")[0][:11] == [
        "Model",
        *(f"Contextual: {kind}" for kind in ("Age", "Location", "Activity")),
        *(f"Behavioral: {kind}" for kind in ("Object", "Shared", "Event")),
        *(f"Interpersonal: {kind}" for kind in ("Reaction", "Cause", "Consequence")),
        "All",
    ]


def test_people_are_on_top_and_a_run_on_few_questions_is_apart(nest):
    rows = read_rows(nest / "nest-by-subtype-model.csv")
    assert [(row["Listed under"], row["Model"]) for row in rows] == [
        ("People", "Human (published, v1)"),
        ("People", "Human raters"),
        ("Models", "good"),
        ("Models", LONG_NAME),
        ("Not ranked", "few"),
    ]
    assert [float(row["Contextual Age"]) for row in rows] == [0.879, 0.95, 1, 0.1, 1]
    assert [float(row["All"]) for row in rows] == pytest.approx([0.87, 0.95, 87 / 90, 80 / 90, 1])


def test_only_the_best_ranked_models_are_bold(nest):
    rows = markdown_rows(nest / "nest-by-subtype-model.md")
    age, location, cause = ([row[at] for row in rows[3:] if row[1:]] for at in (1, 2, 8))
    assert age == ["87.9", "95.0", "**100.0**", "10.0", "100.0"]
    assert location == ["90.6", "95.0", "100.0", "100.0", "100.0"]
    assert cause == ["86.1", "95.0", "70.0", "**90.0**", "100.0"]


def test_scores_that_look_the_same_are_both_bold():
    rows = [[hundredths(score) for score in (0.7001, 0.7, 0.69, None)]]
    assert highest(rows, [(0, column) for column in range(4)]) == {(0, 0), (0, 1)}


def test_each_judge_has_columns_of_its_own(nest):
    good, other = read_rows(nest / "nest-by-subtype-model.csv")[2:4]
    columns = [name for name in good if name.endswith("Similarity")]
    assert [name.split("-")[:2] for name in columns] == [["Judge gives", "2"], ["Judge gives", "3"]]
    assert [[row[name] for name in columns] for row in (good, other)] == [["2", ""], ["", "3"]]


def test_a_mean_over_few_open_answers_is_marked_and_never_bold(tmp_path):
    benchmark = nine_subtypes(tmp_path / "lab", 4)
    some_open = {q.id for q in benchmark.questions if q.wording.options} | {"O_0"}
    sets = {"a": benchmark, "b": benchmark, "c": replace(benchmark, selection=frozenset(some_open))}
    runs = [run_of(asked, tmp_path / name, 0) for name, asked in sets.items()]
    for run, verdict in zip(runs, "123", strict=True):
        judge = Scripted(lambda _, verdict=verdict: verdict)
        thinslice.judge(run, judge, metrics=["similarity"])
    rows = markdown_rows(only(exported(runs, tmp_path), "*-by-subtype-model.md"))[2:]
    assert {row[0]: row[11] for row in rows} == {"a": "1.00", "b": "**2.00**", "c": "3.00†"}


def test_a_run_on_few_questions_is_marked_in_a_sweep(tmp_path):
    benchmark = dyad_folder(tmp_path / "pairs")
    base = run_of(benchmark, tmp_path / "base", 48, "a")
    few = run_of(benchmark.select(limit=4), tmp_path / "few", 0, "b")
    warm = run_of(benchmark, tmp_path / "warm", 48, "a", temperature=1)
    tables = exported([few, warm], tmp_path, against=base)
    assert markdown_rows(only(tables, "*-by-condition-model.md"))[2][:2] == ["b", "100.0†"]


def test_a_labs_own_set_borrows_no_published_people(tmp_path):
    run = run_of(nine_subtypes(tmp_path / "lab", 4), tmp_path / "run", {"reaction": 1})
    (row,) = read_rows(only(exported([run], tmp_path), "*-by-subtype-model.csv"))
    assert (row["Model"], row["Interpersonal Reaction"]) == ("run", "0.75")


def test_the_best_model_meets_the_crowd_and_single_raters_in_each_modality(dyads):
    rows = read_rows(only(dyads, "*-by-modality-modality.csv"))
    names = ["Modality", "Best model", "Best model tied with", "Best model Score", "Crowd Score"]
    assert [[row[name] for name in names] for row in rows] == [
        ["text", "mine", "0", "0.875", "0.75"],
        ["audio", "a", "1", "0.5", ""],
        ["video", "a", "0", "0.625", "0.75"],
    ]
    assert float(rows[0]["Single raters Score"]) == pytest.approx(1 - 28 / 96)
    assert [row["Model minus crowd Difference"] for row in rows] == ["0.125", "", "-0.125"]


def test_the_highest_of_a_modality_is_bold(dyads):
    text = only(dyads, "*-by-modality-modality.md").read_text()
    assert re.findall(r"\*\*(.*?)\*\*", text) == ["87.5", "75.0"]


def test_a_sweep_is_models_by_condition(sweep):
    assert markdown_rows(only(sweep, "*-by-condition-model.md"))[2:] == [
        ["small", "50.0", "75.0", r"+25.0\*", "–", "–"],
        ["big", "**87.5**", "**84.4**", "-3.1", "100.0", r"+12.5\*"],
    ]
    assert "minus the same model's with temperature 0" in re.sub(
        r"\n% ", " ", only(sweep, "*-by-condition-model.tex").read_text()
    )


def test_a_sweeps_numbers_name_their_runs_and_agree_with_compare(sweep):
    big = read_rows(only(sweep, "*-by-condition-model.csv"))[1]
    of_condition = {
        name.partition(" ")[2].partition(" ")[2]: value
        for name, value in big.items()
        if name.startswith("temperature 1")
    }
    test = next(test for test in thinslice.compare(sweep.parents[1]) if test.second == "big-1")
    measure = test.measures[0]
    assert (of_condition["Score run"], of_condition["Change against"]) == ("big-1", "big-0")
    numbers = ["Change", "Change 95% CI low", "Change 95% CI high", "Change p (Holm)"]
    assert [float(of_condition[name]) for name in numbers] == pytest.approx(
        [-3 / 96, *measure.interval, measure.p_holm]
    )


def test_many_conditions_go_down_the_side(sweep, tmp_path, monkeypatch):
    monkeypatch.setattr(conditions, "MAX_CONDITIONS_ACROSS", 2)
    tables = exported([sweep.parents[1]], tmp_path)
    rows = markdown_rows(only(tables, "*-by-condition-condition.md"))[2:]
    assert [row[1:] for row in rows] == [
        ["50.0", "base", "**87.5**", "base"],
        ["75.0", r"+25.0\*", "**84.4**", "-3.1"],
        ["–", "–", "100.0", r"+12.5\*"],
    ]


def test_a_condition_is_named_by_what_tells_it_apart(tmp_path):
    benchmark = nine_subtypes(tmp_path / "data", 1)
    settings = [{}, {"system": "Look.", "max_tokens": 9}, {}]
    folders = [
        run_of(benchmark, tmp_path / f"{model}{place}", 0, model, **chosen)
        for model in "ab"
        for place, chosen in enumerate(settings)
    ]
    runs = open_runs(folders)
    grid = grid_of(runs, name_wordings(runs), [])
    assert (grid.conditions, grid.also_varying) == (
        ["wording default", "wording W1"],
        ["max_tokens"],
    )
    assert grid.outcomes[Place("a (a2)", "wording default")].run == "a2"
    assert grid_of(runs[:2], name_wordings(runs), []) is None  # One model, and no baseline.


@pytest.mark.parametrize("report", ["nest", "dyads", "sweep"])
def test_every_exported_table_fits_the_page(report, request, tmp_path):
    tables = sorted(request.getfixturevalue(report).glob("*.tex"))
    assert len(tables) > 8
    assert "Overfull" not in compiled("\n".join(path.read_text() for path in tables), tmp_path)


def test_the_papers_tables_stay_in_one_piece(nest, dyads, sweep):
    tables = [
        only(nest, "*-by-subtype-*.tex"),
        only(dyads, "*-by-modality-*.tex"),
        only(sweep, "*-by-condition-*.tex"),
    ]
    assert [path.read_text().count(r"\toprule") for path in tables] == [1, 1, 1]


@pytest.mark.parametrize("report", ["nest", "dyads", "sweep"])
def test_no_exported_number_is_formatted_for_display(report, request):
    formatted = re.compile(r"n/a|–|'?[<+-]?[\d.,]+(%.*|–.*|[*†]| (to|of) .*| \(.*|,\d+)")
    for path in request.getfixturevalue(report).glob("*.csv"):
        if "checklist" not in path.name:
            cells = {cell for row in read_rows(path) for cell in row.values()}
            assert list(filter(formatted.fullmatch, cells)) == [], path.name


def test_each_runs_files_and_rows_name_it(sweep):
    for run, accuracy in (("big-0", 84 / 96), ("big-1", 81 / 96)):
        rows = read_rows(only(sweep, f"{run}-*-by.csv"))
        assert {row["Run"] for row in rows} == {run}
        assert float(rows[0]["Accuracy"]) == accuracy


def test_a_models_first_run_keeps_the_name_without_a_run(sweep):
    (unnamed,) = (path for path in sweep.glob("*-big-by.csv") if not path.name.startswith("big"))
    assert unnamed.read_text() == only(sweep, "big-0-*-by.csv").read_text()
