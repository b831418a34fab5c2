"""`agreement` on tables of ratings: every shape gives the same, and bad ones say what to do."""

import json
import random

import pytest

import thinslice
from thinslice.core.errors import InputError
from thinslice.stats.agreement import cohen_kappa

RATERS = ("anna", "ben", "cy")
CLIPS = range(24)
_random = random.Random(0)
WARMTH = {(c, r): min(5, c % 5 + _random.choice([1, 1, 2])) for c in CLIPS for r in RATERS}
GAZE = {(c, r): ["face", "toy", "none"][(c + (_random.random() < 0.2)) % 3] for c, r in WARMTH}


def written(folder, name, header, rows):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
    return path


def codes(clip, rater):
    return WARMTH[clip, rater], GAZE[clip, rater]


def window(clip):
    return f"v{clip // 4}", clip % 4 * 10, clip % 4 * 10 + 10


def usual(folder, header="clip_id,rater,warmth,gaze", more=lambda clip, rater: ()):
    rows = [(f"c{c}", r, *codes(c, r), *more(c, r)) for c, r in WARMTH]
    return [written(folder, "ratings.csv", header, rows)]


def long(folder):
    rows = [
        (r, f"c{c}", name, value)
        for c, r in WARMTH
        for name, value in zip(("warmth", "gaze"), codes(c, r), strict=True)
    ]
    return [written(folder, "long.csv", "Coder,Item,Variable,Value", rows)]


def raters_across(folder):
    rows = [(f"c{c}", "warmth", *(WARMTH[c, r] for r in RATERS)) for c in CLIPS]
    rows += [(f"c{c}", "gaze", *(GAZE[c, r] for r in RATERS)) for c in CLIPS]
    return [written(folder, "across.csv", "item,variable,anna,ben,cy", rows)]


def crossed(heading):
    def write(folder):
        names = [
            heading.format(variable=variable, rater=rater, number=number)
            for number, rater in enumerate(RATERS, 1)
            for variable in ("warmth", "gaze")
        ]
        rows = [(f"c{c}", *(code for r in RATERS for code in codes(c, r))) for c in CLIPS]
        return [written(folder, "wide.csv", ",".join(["Episode", *names]), rows)]

    return write


def file_for_each_coder(name):
    def write(folder):
        rows = {r: [(f"c{c}", *codes(c, r)) for c in CLIPS] for r in RATERS}
        rows["ben"] = [(f"{clip.upper()}.mp4", *rest) for clip, *rest in reversed(rows["ben"])]
        return [written(folder, name.format(r), "clip,warmth,gaze", rows[r]) for r in RATERS]

    return write


def file_for_each_variable(folder):
    return [
        written(folder, name, "coder1,coder2,coder3", [[of[c, r] for r in RATERS] for c in CLIPS])
        for name, of in {"warmth.csv": WARMTH, "gaze.csv": GAZE}.items()
    ]


def by_window(folder):
    rows = [(*window(c), r, *codes(c, r)) for c, r in WARMTH]
    return [written(folder, "windows.csv", "video,start,end,coder,warmth,gaze", rows)]


def by_window_and_coder(folder):
    for rater in RATERS:
        rows = [(*window(c), *codes(c, rater)) for c in CLIPS]
        written(folder, f"{rater}.csv", "recording,start,end,warmth,gaze", rows)
    return [folder]


def trials_of_children(folder):
    rows = [(c // 4, c % 4, r, *codes(c, r)) for c, r in WARMTH]
    return [written(folder, "trials.csv", "child,trial,observer,warmth,gaze", rows)]


def online_form(folder):
    rows = [
        (f"3/1/2026 10:{place % 60:02}:00", r, f"c{c}", *codes(c, r))
        for place, (c, r) in enumerate(WARMTH)
    ]
    return [written(folder, "form.csv", "Study 2\n\nTimestamp,Coder,Video,warmth,gaze", rows)]


def mean_kappa(ratings, **options):
    pairs = [("anna", "ben"), ("anna", "cy"), ("ben", "cy")]
    columns = {rater: [ratings[clip, rater] for clip in CLIPS] for rater in RATERS}
    return sum(cohen_kappa(columns[a], columns[b], **options) for a, b in pairs) / 3


@pytest.mark.parametrize(
    ("shape", "recordings"),
    [
        (usual, None),
        (long, None),
        (raters_across, None),
        (crossed("{variable}_{rater}"), None),
        (crossed("{rater} {variable}"), None),
        (crossed("R{number}_{variable}"), None),
        (crossed("{variable} (Coder {number})"), None),
        (file_for_each_coder("{}.csv"), None),
        (file_for_each_coder("{}/ratings.csv"), None),
        (file_for_each_variable, None),
        (by_window, 6),
        (by_window_and_coder, 6),
        (trials_of_children, 6),
        (online_form, 24),
    ],
)
def test_every_shape_gives_the_same(tmp_path, shape, recordings):
    variables = thinslice.agreement(*shape(tmp_path)).variables
    assert sorted(variables) == ["gaze", "warmth"]
    warmth, gaze = variables["warmth"], variables["gaze"]
    assert (warmth.kind, warmth.raters, warmth.items) == ("scale", 3, 24)
    assert (gaze.kind, gaze.missing, gaze.icc, gaze.recordings) == ("category", 0, None, recordings)
    assert warmth.kappa == pytest.approx(mean_kappa(WARMTH, weighted=True))
    assert gaze.kappa == pytest.approx(mean_kappa(GAZE))


def test_the_published_values_of_long_gaps(real, command):
    result = json.loads(command("agreement", real / "ratings" / "long_gaps.csv", "--json").stdout)
    assert list(result) == ["awkward", "connected", "topics", "laughter", "gestures"]
    assert {(figures["raters"], figures["items"]) for figures in result.values()} == {(3, 100)}
    published = {
        "laughter": [0.832496, 0.832496, 0.869792, 0.844928],
        "gestures": [0.585153, 0.262899, 0.249758, 0.365937],
    }
    for name, kappas in published.items():
        found = [*(pair["kappa"] for pair in result[name]["pairs"]), result[name]["kappa"]]
        assert found == pytest.approx(kappas, abs=1e-6)
        assert result[name]["icc"] is None
    published = {
        "awkward": [0.673529, 0.676358, 0.694410, 0.860902, 0.862439, 0.872075],
        "connected": [0.628025, 0.628885, 0.633278],
        "topics": [0.811067, 0.811568, 0.818064],
    }
    for name, iccs in published.items():
        assert list(result[name]["icc"]) == ["1", "2", "3", "1k", "2k", "3k"]
        assert list(result[name]["icc"].values())[: len(iccs)] == pytest.approx(iccs, abs=1e-6)


@pytest.mark.parametrize(
    ("kinds", "alpha"),
    [({}, 0.849107), ({"rating": "ordinal"}, 0.815388), ({"rating": "category"}, 0.743421)],
)
def test_krippendorffs_example(real, kinds, alpha):
    result = thinslice.agreement(real / "ratings" / "krippendorff_example.csv", kinds=kinds)
    rating = result.variables["rating"]
    assert rating.alpha == pytest.approx(alpha, abs=1e-6)
    assert (rating.items, rating.lone_items, sum(rating.blanks.values())) == (11, 1, 7)


def test_trials_without_ids_are_clustered_by_their_subject(real):
    rating = thinslice.agreement(real / "ratings" / "confcontr.csv").variables["rating"]
    assert (rating.rater_names, rating.items, rating.recordings) == (["sayold", "isold"], 3100, 31)
    assert rating.exact_agreement == pytest.approx(0.69645, abs=1e-5)


def test_columns_that_are_no_ratings_are_named_and_left_out(tmp_path):
    def more(clip, rater):
        age = 20 + RATERS.index(rater)
        return "", f"2026-03-{clip + 1:02}", age, f"{rater} saw {clip}", 900 + clip, "AB"[clip % 2]

    header = "clip_id,rater,warmth,gaze,Notes,when,age,seen,rt_ms,condition"
    result = thinslice.agreement(*usual(tmp_path, header, more))
    assert list(result.variables) == ["warmth", "gaze", "condition"]
    assert "never differ" in result.variables["condition"].notes[0]
    for column in ("Notes (comments)", "when (a time)", "age (never", "seen (free text)", "rt_ms"):
        assert column in result.notes[0]
    chosen = thinslice.agreement(tmp_path / "ratings.csv", variables=["RT ms"])
    assert list(chosen.variables) == ["rt_ms"]


@pytest.mark.parametrize("blank", ["", "NA", "n/a", "NaN", "None", ".", "-99"])
def test_a_missing_rating_is_left_out_and_counted(tmp_path, blank):
    rows = [(c, r, blank if (c, r) == (3, "cy") else WARMTH[c, r]) for c, r in WARMTH]
    path = written(tmp_path, "gap.csv", "item,rater,warmth", rows)
    warmth = thinslice.agreement(path, missing=["-99"]).variables["warmth"]
    without = written(tmp_path, "no.csv", "item,rater,warmth", [row for row in rows if row[0] != 3])
    assert (warmth.items, warmth.missing, warmth.blanks) == (24, 1, {"cy": 1})
    assert [pair.items for pair in warmth.pairs] == [24, 23, 23]
    assert warmth.icc_items == 23
    assert warmth.icc == pytest.approx(thinslice.agreement(without).variables["warmth"].icc)


def test_a_number_that_looks_like_a_missing_marker_is_pointed_out(tmp_path):
    rows = [(c, r, 99 if (c, r) == (3, "cy") else WARMTH[c, r]) for c, r in WARMTH]
    result = thinslice.agreement(written(tmp_path, "spss.csv", "item,rater,warmth", rows))
    assert "--missing=99" in result.variables["warmth"].notes[0]


def test_raters_who_take_turns_get_only_the_one_way_icc(tmp_path):
    rows = [(c, r, WARMTH[c, r]) for c, r in WARMTH if RATERS[c % 3] != r]
    warmth = thinslice.agreement(written(tmp_path, "turns.csv", "item,rater,warmth", rows))
    icc = warmth.variables["warmth"].icc
    assert [form for form, value in icc.items() if value is not None] == ["1", "1k"]
    assert icc["1k"] == pytest.approx(2 * icc["1"] / (1 + icc["1"]))


def test_spellings_of_a_code_or_rater_are_one_and_said_to_be(tmp_path):
    rows = [(1, "Anna", "Yes"), (1, "ben", "yes"), (2, "anna", "no."), (2, "ben", "\uff4eo")]
    result = thinslice.agreement(written(tmp_path, "case.csv", "item,rater,smile", rows))
    assert result.variables["smile"].kappa == 1
    assert "Anna = anna" in result.notes[1]
    assert "Yes = yes" in result.variables["smile"].notes[0]


def test_the_order_of_the_rows_changes_no_figure(tmp_path):
    (path,) = by_window(tmp_path)
    before = thinslice.agreement(path).variables["warmth"]
    header, *rows = path.read_text().splitlines()
    path.write_text("\n".join([header, *random.Random(1).sample(rows, len(rows))]))
    after = thinslice.agreement(path).variables["warmth"]
    assert after.kappa_interval == pytest.approx(before.kappa_interval)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "no row that names its columns"),
        ("1,2\n2,2", {}, "no row that names its columns"),
        ("item,rater,x", {}, "no ratings"),
        ("item,rater,x\n1,a,1\n2,a,2", {}, "only a rated them: x"),
        ("item,rater,x\n1,a,1\n2,b,2", {}, "a has '1', b has '2'"),
        ("item,rater,x\n1,a,1\n1,b,2\n1,a,3", {}, "'1' in .*row 2, and '3' in .*row 4"),
        ("item,rater,x\n1,a,1\n1,,2", {}, "row 3: rater is blank"),
        ("item,rater,x\n1,a,1\n,b,2", {}, "row 3: item is blank"),
        ("item,rater,x\n1,a,1\n1,b,3?\n2,a,4\n2,b,4", {}, r"(?s)--kind x=category.*row 3: b has"),
        ("item,rater,x\n1,a,1\n1,b,1e99\n2,a,4", {}, "takes numbers"),
        ("rater,x\na,1\nb,2", {}, "--column item=NAME"),
        ("item,rater,notes\n1,a,x\n1,b,y", {}, r"no column of ratings.*notes \(comments\)"),
        ("item,warmth,gaze\n1,3,toy\n2,4,face", {}, "nothing to compare"),
        ("item,a,b\n1,1,1", {"variables": ["x"]}, "--variable names 'x'"),
        ("item,a,b\n1,1,1", {"models": ["x"]}, "--model names 'x', and the sources have a, b"),
        ("item,a,b\n1,1,1", {"kinds": {"rating": "odd"}}, "category, ordinal, scale"),
        ("item,a,b\n1,1,1", {"columns": {"rater": "who"}}, "columns found: item, a, b"),
        ("item,a,b\n1,1,1", {"columns": {"who": "a"}}, "no column 'who' to map"),
        ("item,a,b\n1,1,1", {"window": 0}, "above 0"),
        ("item,a,b\n1,1,1", {"window": 2}, "no source has any"),
    ],
)
def test_bad_input_says_where_and_what_to_do(tmp_path, text, options, message):
    (tmp_path / "bad.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        thinslice.agreement(tmp_path / "bad.csv", **options)


@pytest.mark.parametrize(
    ("limit", "message"),
    [("sources.MAX_RATINGS", "over 50 ratings"), ("panels.MAX_CELLS", "the limit is 50")],
)
def test_the_limits(tmp_path, monkeypatch, limit, message):
    monkeypatch.setattr(f"thinslice.analysis.agreement.{limit}", 50)
    with pytest.raises(InputError, match=message):
        thinslice.agreement(*usual(tmp_path))


def test_a_source_is_not_compared_with_itself_or_overwritten(tmp_path, command):
    (path,) = usual(tmp_path)
    content = path.read_text()
    assert "given twice" in command("agreement", path, tmp_path).stderr
    assert "one of the sources" in command("agreement", path, "--out", path).stderr
    assert path.read_text() == content


def test_the_users_own_names_for_columns(tmp_path, command):
    (path,) = usual(tmp_path, "what,initials,warmth,gaze")
    flags = ["--column", "rater=Initials", "--column", "item=what", "--rater", "anna,cy"]
    result = json.loads(command("agreement", path, *flags, "--json").stdout)
    assert result["gaze"]["rater_names"] == ["anna", "cy"]


@pytest.mark.parametrize("seed", range(25))
def test_any_small_table_gives_strict_json_or_a_message(tmp_path, seed):
    rng = random.Random(seed)
    values = rng.choice([["1"], ["0", "1", ""], ["1", "2", "7.5", "NA"], ["a", "b", ""]])
    raters = ["a", "b", "c", "model"][-rng.randint(2, 4) :]
    rows = [
        (f"v{item % rng.choice([1, 9])}", f"i{item}", *(rng.choice(values) for _ in raters))
        for item in range(rng.choice([1, 2, 3, 6, 12]))
    ]
    path = written(tmp_path, "any.csv", ",".join(["video", "item", *raters]), rows)
    try:
        result = thinslice.agreement(path, raters=raters)
    except InputError as error:
        assert "nothing to compare" in str(error)
        return
    (figures,) = json.loads(json.dumps(result.to_dict(), allow_nan=False)).values()
    for name in ("exact_agreement", "kappa", "alpha"):
        if interval := figures[f"{name}_interval"]:
            assert interval[0] - 1e-9 <= figures[name] <= interval[1] + 1e-9 <= 1 + 1e-9


def test_a_spreadsheets_own_sums_are_neither_raters_nor_items(tmp_path):
    rows = [(c, WARMTH[c, "anna"], WARMTH[c, "ben"], 3, WARMTH[c, "ben"]) for c in CLIPS]
    path = written(tmp_path, "sheet.csv", "clip,anna,ben,Mean rating,consensus", rows)
    result = thinslice.agreement(path)
    assert result.variables["rating"].rater_names == ["anna", "ben"]
    assert "Not taken as ratings: Mean rating, consensus" in result.notes[0]
    path.write_text(f"{path.read_text()}\nTotal,70,71,,")
    with pytest.raises(InputError, match="row 26: clip is 'Total'"):
        thinslice.agreement(path)


def test_a_long_tables_questions_are_variables_unless_they_are_free_text(tmp_path):
    rows = [(f"c{c}", r, "gaze", GAZE[c, r]) for c, r in GAZE]
    rows += [(f"c{c}", r, "story", f"{r} saw {c}") for c, r in GAZE]
    result = thinslice.agreement(written(tmp_path, "q.csv", "clip,rater,question,answer", rows))
    assert list(result.variables) == ["gaze"]
    assert result.notes[-1] == "Not compared, as they hold free text: story."


def test_a_crowd_with_few_ratings_each_gets_alpha(tmp_path):
    rows = [(c, f"p{c}{r}{n}", WARMTH[c, r]) for c, r in WARMTH for n in range(3)]
    path = written(tmp_path, "crowd.csv", "stimulus,participant_id,warmth", rows)
    warmth = thinslice.agreement(path).variables["warmth"]
    assert (warmth.raters, warmth.kappa, warmth.pairs) == (216, None, [])
    assert warmth.alpha == pytest.approx(warmth.icc["1"], abs=0.01)


@pytest.mark.parametrize("twice", [range(4), range(0, 24, 6)])
def test_a_second_coder_may_rate_only_some_windows(tmp_path, twice):
    rows = [(*window(c), "anna", GAZE[c, "anna"]) for c in CLIPS]
    rows += [(*window(c), "ben", GAZE[c, "ben"]) for c in twice]
    path = written(tmp_path, "some.csv", "video,start,end,coder,gaze", rows)
    gaze = thinslice.agreement(path).variables["gaze"]
    assert (gaze.items, gaze.lone_items) == (4, 20)


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet", "jsonl"])
def test_only_an_earlier_reliability_table_is_replaced(tmp_path, ending):
    result = thinslice.agreement(*usual(tmp_path))
    for _ in range(2):
        result.write_table(tmp_path / f"reliability.{ending}")
    with pytest.raises(InputError, match="is no reliability table"):
        result.write_table(written(tmp_path, "pilot.csv", "item,rater,warmth", [(1, "anna", 4)]))


def test_a_dash_beside_a_plus_is_a_code(tmp_path):
    rows = [(item, rater, code) for item, code in enumerate("+-0-") for rater in RATERS]
    result = thinslice.agreement(written(tmp_path, "ratings.csv", "item,rater,affect", rows))
    assert result.variables["affect"].items == 4
