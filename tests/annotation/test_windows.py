from collections import Counter
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from thinslice import InputError
from thinslice.annotation import Annotation, AnnotationFile, Tier, read_annotations
from thinslice.annotation.mapping import TierMapping
from thinslice.annotation.reading import tier_of
from thinslice.annotation.variables import Variable
from thinslice.annotation.windows import code_as_they_are, code_windows
from thinslice.core.records import TimeSpan

THIRDS = [TimeSpan(0, 10), TimeSpan(10, 20), TimeSpan(20, 30)]


def file(path, *marks, format="ELAN", empty=(), **common):
    """Each mark is a start, an end, a text, and perhaps other fields. The tier is `gaze`."""
    shared = {"recording": Path(path).stem, "tier": "gaze"} | common
    annotations = [
        Annotation(start=start, end=end, text=text, **shared | (more[0] if more else {}))
        for start, end, text, *more in marks
    ]
    tiers = [Tier(recording=shared["recording"], name=name) for name in empty]
    tiers += dict.fromkeys(map(tier_of, annotations))
    return AnnotationFile(
        path=Path(path), format=format, tiers=tuple(tiers), annotations=tuple(annotations)
    )


def gaze(**mapping):
    return Variable("gaze", options=("face", "toy", "away"), mapping=TierMapping(**mapping))


def scale(**mapping):
    return Variable("gaze", scale=(1, 5), mapping=TierMapping(**mapping))


def coded(files, variable=None, recordings=("v1",), windows=THIRDS):
    """Each coder's values by recording, and the notes as one text."""
    result = code_windows(files, [variable or gaze()], dict.fromkeys(recordings, windows))
    values = {}
    for code in result.codes:
        values.setdefault((code.coder, code.recording), []).append(code.value)
    return values, " ".join(result.notes)


def values_of(variable, *marks, windows=THIRDS):
    values, notes = coded([file("v1_anna.eaf", *marks)], variable, windows=windows)
    return values["anna", "v1"], notes


def by_counting(marks, start, end, rule, uncoded):
    """A window's value, from a list of what holds in each of its tenths of a second."""
    tenths = [{code for a, b, code in marks if a <= tenth < b} for tenth in range(start, end)]
    points = Counter(code for a, b, code in marks if a == b and start <= a < end and code != "?")
    time = Counter(code for codes in tenths for code in codes - {"?"})
    occurring = {code: (time[code], points[code]) for code in time + points if code != uncoded}
    if rule == "any" and occurring:
        weights = occurring
    elif points and not any(tenths):
        weights = points
    else:
        known = [codes - {"?"} if codes or not uncoded else {uncoded} for codes in tenths]
        if 2 * sum(map(bool, known)) < len(known):
            return None
        weights = Counter(code for codes in known for code in codes)
    if rule == "mean":
        mean = Fraction(sum(int(code) * n for code, n in weights.items()), weights.total())
        return int(mean + Fraction(1, 2))
    best = [code for code in weights if weights[code] == max(weights.values())]
    return int(best[0]) if len(best) == 1 else None


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    spans=st.lists(
        st.tuples(
            st.integers(0, 70), st.sampled_from([0, 1, 3, 5, 10, 31]), st.sampled_from("125?")
        ),
        min_size=1,
        max_size=12,
    ),
    length=st.sampled_from([2, 6, 20]),
    step=st.integers(1, 12),
    rule_and_uncoded=st.sampled_from(
        [("most", None), ("most", "1"), ("mean", None), ("mean", "3"), ("any", "1")]
    ),
)
def test_windows_get_what_counting_each_moment_gives(spans, length, step, rule_and_uncoded):
    rule, uncoded = rule_and_uncoded
    marks = [(start, start + lasting, code) for start, lasting, code in spans]
    windows = [(start, start + length) for start in range(0, 60, step)]
    values, _ = values_of(
        scale(rule=rule, uncoded=uncoded, unusable=["?"]),
        *((start / 10, end / 10, code) for start, end, code in marks),
        windows=[TimeSpan(start / 10, end / 10) for start, end in windows],
    )
    assert values == [by_counting(marks, *window, rule, uncoded) for window in windows]


@pytest.mark.parametrize(
    ("variable", "marks", "expected", "note"),
    [
        (
            gaze(),
            [(0, 4, "FACE"), (4, 7, "toy"), (7, 21, " Face")],
            ["face", "face", None],
            "too little",
        ),
        (gaze(coverage=0), [(0, 21, "toy")], ["toy"] * 3, ""),
        (gaze(), [(0, 5, "face"), (5, 20, "toy")], [None, "toy", None], "equally long"),
        (gaze(uncoded="Away"), [(7, 16, "toy")], ["away", "toy", "away"], ""),
        (
            gaze(uncoded="away", rule="any"),
            [(9, 10, "toy"), (20, 20, "face")],
            ["toy", "away", "face"],
            "",
        ),
        (gaze(uncoded="away"), [(3, 3, "toy")], ["toy", "away", "away"], ""),
        (gaze(), [(0, 30, "toy"), (3, 3, "face")], ["toy"] * 3, "Point events do not count"),
        (
            gaze(codes={"a": "face", "A": "toy", "*": "away"}),
            [(0, 10, "a"), (10, 20, "A"), (20, 30, "")],
            ["face", "toy", "away"],
            "",
        ),
        (
            gaze(uncoded="away", ignore=["*"], unusable=["x"]),
            [(0, 10, "eats"), (10, 20, "X"), (20, 30, "toy")],
            ["away", None, "toy"],
            "too little",
        ),
        (
            gaze(),
            [(0, 30, "toy"), (None, None, "face")],
            ["toy"] * 3,
            "without a time are left out: v1_anna.eaf tier gaze (1)",
        ),
        (gaze(), [(0, 10, ""), (10, 30, "toy")], [None, "toy", "toy"], "without a code"),
        (gaze(), [(0, 30, "toy"), (30, 4000, "face")], ["toy"] * 3, "(1, up to 4000 s of 30)"),
        (
            gaze(),
            [(0, 12, "toy"), (8, 30, "face")],
            ["toy", "face", "face"],
            "anna in v1 (1, first at 8 s)",
        ),
        (scale(), [(0, 8, "1"), (8, 15, "5"), (15, 30, "2,0")], [2, 4, 2], ""),
        (
            scale(codes={"hi": "5"}),
            [(5, 5, "hi"), (12, 12, "1"), (13, 13, "3")],
            [5, 2, None],
            "nothing marked",
        ),
        (
            gaze(uncoded="away", within="coded"),
            [(10, 29.8, "", {"tier": "coded"}), (10, 20, "toy")],
            [None, "toy", "away"],
            "outside",
        ),
    ],
)
def test_timed_codes_become_a_windows_code(variable, marks, expected, note):
    values, notes = values_of(variable, *marks)
    assert values == expected
    assert note in notes if note else not notes


def test_overlapping_windows_that_were_coded_one_by_one_keep_their_own_codes():
    windows = [TimeSpan(start, start + 10) for start in (0, 2, 4)]
    values, notes = values_of(scale(), (0, 10, "1"), (4, 14, "5"), windows=windows)
    assert (values, "overlap" in notes) == ([1, None, 5], False)


@pytest.mark.parametrize(
    ("path", "fields", "expected"),
    [
        ("coding/v1_anna.eaf", {}, ("anna", "v1")),
        ("coding/Anna - V1.eaf", {}, ("Anna", "v1")),
        ("coding/v1_b_anna.eaf", {}, ("anna", "v1_b")),
        ("coding/v10.anna.eaf", {}, ("anna", "v10")),
        ("anna/v1.eaf", {}, ("anna", "v1")),
        ("v1/anna.eaf", {}, ("anna", "v1")),
        ("anna/v1/v1.eaf", {}, ("anna", "v1")),
        ("x/v1_final.eaf", {"coder": "AB"}, ("AB", "v1")),
        ("x/anna.eaf", {"recording": "v10", "media": "C:/v10.mp4"}, ("anna", "v10")),
        ("x/p07_ra2.eaf", {"recording": "v10", "media": "v10.mp4"}, ("ra2", "v10")),
        ("anna/p07.eaf", {"recording": "v10", "media": "v10.mp4"}, ("anna", "v10")),
        ("day2/a_anna.eaf", {}, ("anna", "day2/a")),
        ("day2/anna.eaf", {"recording": "a", "media": "../day1/a.mp4"}, ("anna", "day1/a")),
    ],
)
def test_a_file_is_matched_to_its_recording_and_coder(path, fields, expected):
    recordings = ("v1", "v1_b", "v10", "day1/a", "day2/a")
    values, _ = coded([file(path, (0, 30, "toy"), **fields)], recordings=recordings)
    assert list(values) == [expected]


@pytest.mark.parametrize(
    ("path", "link", "recording", "note"),
    [
        ("v2_ben.eaf", "v1", "v1", "v2_ben.eaf (links v1, taken as v1)"),
        ("v2_ben.eaf", "GOPR7", "v2", "v2_ben.eaf (links GOPR7, taken as v2)"),
        ("v2_b_ben.eaf", "v2_b", None, "left out"),
        ("v1_v2_ben.eaf", "", None, "left out"),
    ],
)
def test_a_doubtful_match_is_reported(path, link, recording, note):
    fields = {"recording": link, "media": f"{link}.mp4"} if link else {}
    files = [file("v1_anna.eaf", (0, 30, "toy")), file(path, (0, 30, "toy"), coder="ben", **fields)]
    values, notes = coded(files, recordings=("v1", "v2"))
    assert [name for coder, name in values if coder == "ben"] == ([recording] if recording else [])
    assert note in notes


def test_coders_are_told_by_their_tiers_names():
    marks = [(0, 30, "toy", {"tier": "Blick_anna"}), (0, 30, "face", {"tier": "blick_ben"})]
    values, _ = coded([file("v1.eaf", *marks)], gaze(tier=["blick_{coder}"]))
    assert values == {("anna", "v1"): ["toy"] * 3, ("ben", "v1"): ["face"] * 3}
    signed = [(0, 30, "toy", {"tier": f"gaze ({name})", "coder": name}) for name in ("AB", "CD")]
    assert list(coded([file("v1.eaf", *signed)])[0]) == [("AB", "v1"), ("CD", "v1")]


def test_two_files_with_one_annotator_are_kept_apart_unless_they_are_parts():
    first = file("v1_anna.eaf", (0, 20, "toy"), coder="lab")
    values, notes = coded([first, file("v1_ben.eaf", (0, 30, "face"), coder="LAB")])
    assert (list(values), "a copy" in notes) == ([("lab (anna)", "v1"), ("lab (ben)", "v1")], True)
    values, notes = coded([first, file("v1_2.eaf", (20, 30, "face"), coder="lab")])
    assert (values, "joined" in notes) == ({("lab", "v1"): ["toy", "toy", "face"]}, True)


def test_files_of_one_name_are_told_apart_by_their_folders():
    link = {"recording": "v1", "media": "v1.mp4"}
    values, _ = coded([file(f"{name}/x.eaf", (0, 30, "toy"), **link) for name in ("anna", "ben")])
    assert list(values) == [("anna", "v1"), ("ben", "v1")]


def test_a_skipped_recording_is_reported_and_never_taken_as_uncoded():
    files = [
        file("anna/v1.eaf", (0, 30, "toy")),
        file("anna/v2.eaf", empty=["gaze"]),
        file("anna/v3.eaf", (0, 1, "hi", {"tier": "speech"}), empty=["gaze"]),
        file("ben/v1.eaf", (0, 30, "toy"), tier="gaez"),
    ]
    values, notes = coded(files, gaze(uncoded="away"), recordings=("v1", "v2", "v3", "v4"))
    assert values == {("anna", "v1"): ["toy"] * 3, ("anna", "v3"): ["away"] * 3}
    assert "anna did not code gaze in v2, v4." in notes
    assert "uncoded throughout: gaze by anna in v3" in notes
    assert "ben/v1.eaf (has 'gaez')" in notes


def test_boris_gives_a_subjects_behaviours_and_modifiers():
    def event(subject, behaviour, modifier, start=0):
        return start, 30, behaviour, {"participant": subject, "codes": {"modifiers": modifier}}

    events = [
        event("child", "looks", "toy", 10),
        event("mum", "looks", "face"),
        event("", "looks", "face"),
    ]
    files = [
        file("v1_anna.tsv", *events, format="BORIS", tier="Looking"),
        file("v1_ben.tsv", event("child", "eats", ""), format="BORIS", tier="Feeding"),
    ]
    variable = gaze(tier=["looking"], participant="Child", code_from="Modifiers", uncoded="away")
    assert coded(files, variable)[0] == {
        ("anna", "v1"): ["away", "toy", "toy"],
        ("ben", "v1"): ["away"] * 3,
    }


def test_a_tier_for_each_option_is_read_by_its_name():
    marks = [(0, 10, "", {"tier": "face"}), (10, 30, "", {"tier": "toy"})]
    values, _ = values_of(gaze(tier=["face", "toy"], code_from="tier"), *marks)
    assert values == ["face", "toy", "toy"]


def test_a_models_tiers_take_none_of_the_labs_mapping():
    marks = [
        (0, 10, "toy"),
        (10, 20, "", {"tier": "gaze #2"}),
        (0, 9, "?", {"tier": "check: gaze"}),
    ]
    files = [
        file("v1.eaf", *marks, coder="model: m"),
        file("v1_anna.eaf", (0, 30, "toy"), tier="g"),
    ]
    values, _ = coded(files, gaze(tier=["g"], codes={"toy": "face"}, uncoded="away"))
    assert values == {("anna", "v1"): ["face"] * 3, ("model: m", "v1"): ["toy", None, None]}


@pytest.mark.parametrize(
    ("mapping", "message"),
    [
        ({}, r"tier gaze has 'T', first at 5 s, and gaze takes one of 'face'.* are 'face', 'T'\."),
        (
            {"tier": ["Blick"]},
            "no file has a tier 'Blick'. The files have the tiers 'gaze', 'talk'",
        ),
        ({"participant": "dad"}, "the participants 'kid'"),
        ({"code_from": "eye"}, "Choose from 'hand', 'tier'"),
        ({"within": "coded"}, "within: no file has a tier 'coded'"),
        ({"codes": {"T": "ball"}}, "'ball', which is no answer to it. Use one of 'face'"),
        ({"rule": "any"}, "needs uncoded"),
        ({"rule": "mean"}, "is for scales"),
    ],
)
def test_what_a_mapping_gets_wrong_is_refused_with_what_the_file_has(mapping, message):
    marks = [(0, 5, "face", {"codes": {"hand": "l"}}), (5, 9, "T"), (0, 1, "hi", {"tier": "talk"})]
    with pytest.raises(InputError, match=message):
        coded([file("v1.eaf", *marks, participant="kid")], gaze(**mapping))


@pytest.mark.parametrize("code", ["6", "nan", "warm"])
def test_a_code_that_is_not_on_the_scale_is_refused(code):
    with pytest.raises(InputError, match="takes a number from 1 to 5"):
        values_of(scale(), (0, 30, code))


def test_without_a_codebook_tiers_are_variables_and_unmarked_time_is_a_code():
    files = [
        file("visit_1_anna.TextGrid", (0, 2, "Toy")),
        file("visit_1_ben.TextGrid", (1, 2, "toy"), (2, 2.7, ""), tier="Gaze_ben"),
    ]
    result = code_as_they_are(files)
    assert {(code.recording, code.variable) for code in result.codes} == {("visit_1", "gaze")}
    assert [(code.coder, code.start, code.value) for code in result.codes] == [
        ("anna", 0, "Toy"), ("anna", 1, "Toy"), ("anna", 2, "(unmarked)"),
        ("ben", 0, "(unmarked)"), ("ben", 1, "Toy"), ("ben", 2, "(no text)"),
    ]  # fmt: skip


def test_recordings_whose_names_end_in_a_word_are_not_taken_for_coders():
    names = [f"{coder}/p1_{task}.csv" for coder in ("anna", "ben") for task in ("play", "snack")]
    result = code_as_they_are([file(name, (0, 1, "toy")) for name in names])
    assert [f"{code.coder}/{code.recording}.csv" for code in result.codes] == names


def test_times_in_the_wrong_unit_are_refused_before_windows_are_made():
    with pytest.raises(InputError, match="Check that its times are seconds"):
        code_as_they_are([file("v1.csv", (0, 3_600_000_000, "toy"))])


def test_a_real_datavyu_file_gives_one_of_its_named_codes(real):
    project = read_annotations(real / "annotations/datavyu.opf")
    first = project.annotations[0]
    mapping = TierMapping(tier=["childhands"], code_from="hand")
    variable = Variable("hand", options=("left", "right", "both"), mapping=mapping)
    result = code_windows([project], [variable], {"datavyu": [TimeSpan(0, 20), TimeSpan(30, 50)]})
    assert [code.value for code in result.codes] == [None, first.codes["hand"]]
    names = [variable.name for variable in code_as_they_are([project], window=60).variables]
    assert names == ["childhands.hand", "childhands.look", "parenthands.hand", "parenthands.look"]


def coders_and_recordings(result):
    return sorted({(code.coder, code.recording) for code in result.codes})


@pytest.mark.parametrize("coders", [("anna", "ben"), ("coder1", "coder2"), ("rater_a", "rater_b")])
def test_files_named_after_their_coders_alone_are_about_the_only_recording(coders):
    files = [file(f"{coder}.TextGrid", (0, 30, "toy")) for coder in coders]
    result = code_as_they_are(files)
    assert coders_and_recordings(result) == [(coder, "the recording") for coder in coders]
    assert "on the same recording" in result.notes[0]
    assert list(coded(files)[0]) == [(coder, "v1") for coder in coders]
    with pytest.raises(InputError, match="is about any of the recordings"):
        coded(files, recordings=("v1", "v2"))


@pytest.mark.parametrize("other", ["garden", "visit2", "garden_anna"])
def test_another_recordings_file_is_not_taken_for_a_coders(other):
    files = [file(f"anna/{name}.eaf", (0, 30, "toy")) for name in ("kitchen", other)]
    values, notes = coded(files, recordings=("kitchen",))
    assert list(values) == [("anna", "kitchen")]
    assert "left out" in notes


def test_a_coders_name_is_known_where_the_other_coder_skipped_a_recording():
    files = [file(f"{name}.eaf", (0, 1, "toy")) for name in ("v1_anna", "v1_ben", "v2_anna")]
    result = code_as_they_are(files)
    assert coders_and_recordings(result) == [("anna", "v1"), ("anna", "v2"), ("ben", "v1")]
    assert result.notes == ("ben did not code gaze in v2.",)


def test_an_observations_id_gives_its_recording_and_coder():
    by_anna, by_ben = ((0, 30, "toy", {"recording": f"v1_{coder}"}) for coder in ("anna", "ben"))
    for files in (
        [file("export.csv", by_anna, by_ben)],
        [file("anna.csv", by_anna), file("ben.csv", by_ben)],
    ):
        assert coders_and_recordings(code_as_they_are(files)) == [("anna", "v1"), ("ben", "v1")]


@pytest.mark.parametrize("written", ["-2", "\u22122", "\u20132", "\u22122,0"])
def test_a_negative_rating_is_read_with_any_minus(written):
    assert Variable("valence", scale=(-3, 3)).meaning_of(written) == -2
