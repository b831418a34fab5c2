"""A study's exports, as pandas, SPSS's format and thinslice's own commands read them."""

import contextlib
import itertools
import json
import random
import re
import shutil
import sqlite3
from pathlib import Path
from unittest import mock

import pandas as pd
import pyreadstat
import pytest
from support import study as raters
from support.study import Study, exported, visit_codebook, visit_set

import thinslice
from thinslice.analysis.agreement.panels import read_panels
from thinslice.analysis.agreement.records import Choices
from thinslice.analysis.raters.export_names import is_bookkeeping
from thinslice.core.errors import InputError
from thinslice.core.tables.header import loosely
from thinslice.study.column_names import RESERVED, valid_names
from thinslice.study.serving import open_study

STORED = Path(__file__).parents[1] / "stored" / "1"
QUESTIONS = """
[[questions]]
id = "2nd look"
text = "Which code fits?"
options = ["0", "1", "3"]

[[questions]]
id = "age"
text = "How old is the child?"
options = { NA = "Not seen", "under 2" = "", older = "" }

[[questions]]
id = "笑い"
text = "How much do they laugh?"
scale = { from = 0, to = 1, low = "never", high = "often" }

[[questions]]
id = "lead"
text = "Who leads?"
scale = { from = -50, to = 50, low = "the child", high = "the adult", anchors = { 0 = "both" } }

[[questions]]
id = "what happens"
text = "What happens?"
"""
KINDS = {"2nd look": "category", "age": "category", "笑い": "scale", "lead": "scale"}
# Few and repeated, so that they would pass for categories.
TEXTS = ["=1+1", 'a\n"b",\tc', "笑🙂" * 200, "007"]
CLIPS, RATERS = 4, 3


@pytest.fixture(scope="module")
def rated(tmp_path_factory):
    """A folder with a codebook, a run of it, and a study in which rater n gave `lead` as -n."""
    folder = tmp_path_factory.mktemp("rated")
    benchmark = thinslice.load_benchmark(
        visit_codebook(folder, keys="window = 1", questions=QUESTIONS)
    )
    thinslice.run(benchmark, "baseline:random", folder / "run", thinslice.Settings(inputs="none"))
    settings = thinslice.StudySettings(modalities=["text"], requests_a_second=1e6)
    texts, usual = itertools.cycle(TEXTS), raters.answer_to_ask
    with open_study(benchmark, folder / "study.db", settings) as served:
        study = Study(served)
        for number in range(1, RATERS + 1):

            def answer(ask, rng, lead=-number):
                if ask["type"] == "text":
                    return next(texts)
                return lead if ask["type"] == "slider" else usual(ask, rng)

            with mock.patch.object(raters, "answer_to_ask", answer):
                study.go(study.join(f"?participant=SECRET{number}"))
    return folder


@pytest.fixture
def old_db(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "old.db")) as database:
        database.executescript((STORED / "study.sql").read_text())
    return tmp_path / "old.db"


def export(rated, out, **options):
    return thinslice.export_study(rated / "study.db", out, **options)


def panels(*sources, **choices):
    read = read_panels(list(map(Path, sources)), None, Choices(**choices))
    return {panel.name: panel for panel in read.panels}


READERS = {
    ".csv": lambda path: pd.read_csv(path, keep_default_na=False, na_values=""),
    ".xlsx": lambda path: pd.read_excel(path, keep_default_na=False, na_values=""),
    ".sav": lambda path: pyreadstat.read_sav(path)[0],
}


@pytest.mark.parametrize("ending", READERS)
def test_numbers_are_numbers_and_texts_are_whole(rated, tmp_path, ending):
    long = READERS[ending](export(rated, tmp_path / f"long{ending}").table)
    done = export(rated, tmp_path / f"wide{ending}", wide=True)
    wide = READERS[ending](done.table)
    assert (len(long), len(wide), done.trials) == (60, 12, 12)
    assert list(wide.columns[7:12]) == ["q_2nd_look", "q_age", "笑い", "lead", "what_happens"]
    assert wide["lead"].sum() == long["rating"][long["variable"] == "lead"].sum() == -24
    assert wide["end"].sum() == 18

    texts = ["'=1+1", *TEXTS[1:]] if ending == ".csv" else TEXTS
    assert set(wide["what_happens"]) == set(long["response"][long["kind"] == "text"]) == set(texts)
    assert "SECRET" not in long.to_csv() + wide.to_csv()
    assert list(READERS[ending](done.dictionary)["column"]) == list(wide.columns)


def test_the_dictionary_gives_each_variables_id_wording_range_and_labels(rated, tmp_path):
    for wide, holders in ((True, ["q_age", "lead"]), (False, ["response", "rating"])):
        entries = exported(export(rated, tmp_path / "r.csv", wide=wide).dictionary)
        by_id = {entry["id"]: entry for entry in entries}
        age, lead = by_id["age"], by_id["lead"]
        assert [age["column"], lead["column"]] == holders
        assert (age["type"], age["question"]) == ("category", "How old is the child?")
        assert json.loads(age["labels"]) == {"NA": "Not seen", "under 2": "", "older": ""}
        assert (lead["type"], lead["minimum"], lead["maximum"]) == ("scale", "-50", "50")
        assert json.loads(lead["labels"]) == {"-50": "the child", "0": "both", "50": "the adult"}
        assert lead["instructions"] == "The adult is on the left."


def test_spss_gets_labelled_numbers_and_numbered_categories_keep_theirs(rated, tmp_path):
    frame, about = pyreadstat.read_sav(export(rated, tmp_path / "r.sav", wide=True).table)
    rows = exported(export(rated, tmp_path / "r.csv", wide=True).table)
    labels = about.variable_value_labels
    assert labels["q_age"] == {1: "NA: Not seen", 2: "under 2", 3: "older"}
    assert about.column_names_to_labels["lead"] == "Who leads?"
    assert list(frame["q_2nd_look"]) == [int(row["q_2nd_look"]) for row in rows]
    assert [labels["q_age"][n].split(":")[0] for n in frame["q_age"]] == [r["q_age"] for r in rows]


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("ending", [".csv", ".xlsx", ".parquet"])
def test_agreement_reads_an_export_alone_and_beside_a_run(rated, tmp_path, ending, wide):
    table = export(rated, tmp_path / f"r{ending}", wide=wide).table
    for sources, count in (([table], RATERS), ([tmp_path, rated / "run"], RATERS + 1)):
        read = panels(*sources)
        assert {name: panel.kind for name, panel in read.items()} == KINDS
        assert all(panel.is_given.sum() == CLIPS * count for panel in read.values())
        assert sorted(read["lead"].ratings[0, :RATERS]) == [-3, -2, -1]


def test_agreement_and_plan_take_the_export_from_the_command_line(rated, command, tmp_path):
    minutes = []
    for layout in ([], ["--wide"]):
        out = tmp_path / "r.csv"
        done = command("study", "export", "--db", rated / "study.db", "--out", out, *layout)
        assert done.stdout.startswith(f"{out}: 12 trials\n")
        plan = command("study", "plan", out, "--json")
        assert plan.returncode == 0, plan.stderr
        minutes.append(plan.stdout.replace(str(out), ""))
    assert minutes[0] == minutes[1]
    compared = command("agreement", out, rated / "run", "--variable", "2nd look", "--json")
    assert '"2nd look"' in compared.stdout


def test_without_its_dictionary_the_long_layout_still_says_each_kind(rated, tmp_path):
    done = export(rated, tmp_path / "r.csv")
    done.dictionary.unlink()
    assert {name: panel.kind for name, panel in panels(done).items()} == KINDS
    assert panels(done, kinds={"lead": "ordinal"})["lead"].kind == "ordinal"
    assert (
        "r.dictionary.csv is not beside it" in read_panels([done.table], None, Choices()).notes[0]
    )


def test_without_its_dictionary_the_wide_layout_compares_no_bookkeeping(rated, tmp_path):
    done = export(rated, tmp_path / "r.csv", wide=True, keep_excluded=True)
    done.dictionary.unlink()
    assert list(panels(done)) == ["q_2nd_look", "q_age", "笑い", "lead", "what_happens"]


def test_an_export_that_was_worked_on_in_a_spreadsheet(rated, tmp_path):
    done = export(rated, tmp_path / "r.csv", wide=True)
    frame = READERS[".csv"](done.table).drop(columns="what_happens").assign(checked=1)
    frame.loc[0, "modality"] = "Transcript"
    frame.to_csv(done.table, sep=";")
    read = read_panels([done.table], None, Choices())
    assert {panel.name: panel.kind for panel in read.panels} == KINDS
    assert read.notes[0].endswith("Not taken as ratings: checked (not in the dictionary).")


def test_the_raters_of_two_studies_stay_apart(rated, tmp_path):
    both = export(rated, tmp_path / "a.csv"), export(rated, tmp_path / "b.csv", wide=True)
    assert len(panels(*both)["lead"].raters) == 2 * RATERS


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("r.csv", ",lead,scale,-1,-1,", ",lead,scale,-1,77,", "lead takes a number from -50 to 50"),
        ("r.csv", ",lead,scale,", ",lead,,", r"row \d+: it needs a variable, and a kind"),
        ("r.csv", ",ann,", ",,", "recording, start or end is blank"),
        ("r.dictionary.csv", "-50,50", ",50", "lead lacks its type, range or labels"),
        ("r.dictionary.csv", '""older"": ""', "older", "the labels of age are not JSON"),
    ],
)
def test_a_damaged_export_is_refused(rated, tmp_path, file, old, new, message):
    done = export(rated, tmp_path / "r.csv")
    (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        panels(done)


def test_a_database_of_format_1_exports_as_before_and_wide(old_db, tmp_path):
    done = thinslice.export_study(old_db, tmp_path / "long.csv")
    assert done.table.read_text() == (STORED / "human_ratings.csv").read_text()
    entries = {entry["column"]: entry for entry in exported(done.dictionary)}
    assert entries["tsis2"]["meaning"].endswith("already reversed")
    assert json.loads(entries["tsis2"]["labels"]) == {"1": "Very well", "7": "Very poorly"}

    wide = thinslice.export_study(old_db, tmp_path / "wide.xlsx", wide=True)
    (row,) = pd.read_excel(wide.table).to_dict("records")
    assert (row["response_sample_001"], row["correct_sample_001"]) == ("familiar", 0)
    assert (row["confidence_sample_000"], row["tsis_mean"], row["verbal_style"]) == (3, 4.143, 5)


def test_an_open_question_of_a_table_is_exported_and_not_compared(start, tmp_path):
    set_file = visit_set(tmp_path / "set", ["transcript"], {"the mood": "calm"}, keyed=False)
    study = start(thinslice.load_benchmark(set_file), open_questions=True)
    for _ in range(2):
        study.go(study.join())
    done, rows = study.export()
    assert [row["confidence"] for row in rows if row["question_id"] == "open"] == ["", ""]
    assert [item.name for item in panels(done)["response"].items] == ["early", "late"]
    frame, _ = pyreadstat.read_sav(thinslice.export_study(study.db, tmp_path / "r.sav").table)
    assert set(frame["the_mood"]) == {"calm"}


@pytest.mark.parametrize("ending", [".csv", ".xlsx", ".parquet", ".jsonl", ".sav", ".txt"])
def test_only_an_earlier_export_is_replaced(old_db, tmp_path, ending):
    out = tmp_path / f"r{ending}"
    for wide in (True, False, True):
        thinslice.export_study(old_db, out, payments=tmp_path / "pay.csv", wide=wide)
    out.write_text("qid,question\nq1,Who leads?\n")
    with pytest.raises(InputError, match="is not an earlier export"):
        thinslice.export_study(old_db, out)
    assert out.read_text().startswith("qid")


@pytest.mark.parametrize(("ending", "read"), [(".xlsx", pd.read_excel), (".sav", pd.read_spss)])
def test_payments_are_in_the_format_that_their_ending_names(old_db, tmp_path, ending, read):
    for name in ("pay.csv", f"pay{ending}", f"pay{ending}"):
        thinslice.export_study(old_db, tmp_path / "r.csv", payments=tmp_path / name)
    columns = ["receipt", "finished", "failed_checks", "minutes"]
    expected = pd.read_csv(tmp_path / "pay.csv")[columns].to_numpy().tolist()
    assert expected
    assert read(tmp_path / f"pay{ending}")[columns].to_numpy().tolist() == expected


def test_no_export_replaces_the_database_or_a_benchmarks_ratings(old_db, tmp_path):
    theirs = tmp_path / "human_ratings.csv"
    theirs.write_text("rater_id,sample_id,modality,response\nR001,s1,text,familiar\n")
    db = shutil.copy(old_db, tmp_path / "r.dictionary.csv")
    for out, payments in (
        (theirs, None),
        (tmp_path / "new.csv", theirs),
        (tmp_path / "r.csv", None),
        (f"{db}-wal", None),
        (old_db, None),
        (tmp_path / "new.csv", tmp_path / "new.dictionary.csv"),
    ):
        with pytest.raises(InputError, match=r"different files|not an earlier export"):
            thinslice.export_study(db, out, payments=payments)
    assert sorted(tmp_path.iterdir()) == [theirs, old_db, db]
    assert thinslice.export_study(db, tmp_path / "new.csv").trials == 2


def test_any_ids_get_names_that_are_valid_and_distinct():
    rng = random.Random(0)
    pieces = [
        "vocal",
        "to",
        "NA",
        "age",
        "q",
        "_",
        " ",
        "-",
        "2",
        "é",
        "笑" * 11,
        "²",
        "$",
        "a",
        "A",
    ]
    for _ in range(200):
        ids = list(dict.fromkeys("".join(rng.choices(pieces, k=rng.randint(1, 3))) for _ in pieces))
        names = valid_names(ids, is_bookkeeping)
        assert list(names) == ids
        assert len(set(map(loosely, names.values()))) == len(ids)
        for name in names.values():
            assert re.fullmatch(r"[^\W\d_](\w*[^\W_])?", name)
            assert len(name.encode()) <= 64
            assert name.casefold() not in RESERVED
            assert not is_bookkeeping(name)


def test_an_id_that_is_valid_keeps_its_name():
    names = valid_names(["eye contact", "eye_contact", "vocal!", "vocal"], is_bookkeeping)
    assert list(names.values()) == ["eye_contact_2", "eye_contact", "q_vocal_2", "vocal"]


def test_a_workbook_opens_whatever_a_rater_typed(start, tmp_path):
    questions = '[[questions]]\nid = "notes"\ntext = "What happens?"'
    study = start(thinslice.load_benchmark(visit_codebook(tmp_path, ["ann"], "", questions)))
    with mock.patch.object(raters, "answer_to_ask", return_value="a\uffffb"):
        study.go(study.join())
    table = thinslice.export_study(study.db, tmp_path / "r.xlsx").table
    assert list(pd.read_excel(table)["response"]) == ["a_xFFFF_b"]  # As Excel spells it.
