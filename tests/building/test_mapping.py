import json
import shutil

import numpy as np
import pytest
from support.coders import elan_file
from support.data import read_lines
from support.sets import write_csv

import thinslice
from thinslice import InputError
from thinslice.benchmarks.preparing.derived import Made
from thinslice.building.questions import pipeline
from thinslice.building.questions.annotation_files import read_annotations
from thinslice.building.questions.kind_mapping import read_mapping
from thinslice.building.questions.names import with_colours
from thinslice.building.questions.outcome import AnnotationUse
from thinslice.media.encoding import write_video

PEOPLE = '[people]\nmother = "the mother, in a cardigan"\nchild = "a child in stripes"\n'
ATTENTION = """
[[tiers]]
kind = "attention"
tier = "Aufmerksamkeit"
codes = { B = "mutual gaze", O = "common object" }
"""
OPTIONS = {"B": "Mutual gaze", "O": "A common object", "none": "Neither"}


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp("video") / "v.mp4"
    write_video(path, (np.zeros((16, 16, 3), np.uint8) for _ in range(2400)), 2)
    return path


@pytest.fixture
def lab(video, tmp_path, monkeypatch):
    """A folder with `visit.mp4`, of 20 minutes. Segments are not cut."""
    monkeypatch.setattr(pipeline, "cut", lambda benchmark: Made(benchmark.folder))
    (tmp_path / "lab").mkdir()
    shutil.copy(video, tmp_path / "lab/visit.mp4")
    return tmp_path / "lab"


def mapping_file(lab, text):
    (lab / "mapping.toml").write_text(text)
    return lab / "mapping.toml"


def build(lab, mapping, files=None):
    path = mapping_file(lab, mapping)
    built = thinslice.build_questions(files or lab, lab.parent / "set", mapping=path, keep_all=True)
    return built, read_lines(built.folder / "questions.jsonl")


def answer(row):
    return {text[0]: text[3:] for text in json.loads(row["options"])}[row["ground_truth"]]


def episodes(codes):
    return [(4 * n, 4 * n + 4, code) for n, code in enumerate(codes)]


def test_each_episode_gets_a_segment_where_there_are_no_keyframes(lab):
    codes = (["B", "O", "none"] * 80)[:239]
    elan_file(lab / "visit.eaf", {"Aufmerksamkeit": episodes(codes)})
    built, rows = build(lab, PEOPLE + ATTENTION)
    assert [answer(row) for row in rows] == [OPTIONS[code] for code in codes]
    assert [row["keyframe"] for row in rows[:2]] == [4, 12]
    assert built.kinds == {"attention": AnnotationUse(239, 0, 0)}


def test_episodes_that_no_keyframe_falls_in_are_counted(lab, command):
    elan_file(lab / "visit.eaf", {"Aufmerksamkeit": episodes("BOBOB"), "keyframes": [(5, 6, "")]})
    mapping = mapping_file(lab, PEOPLE + ATTENTION)
    done = command(
        "build", "questions", lab, "--mapping", mapping, "--out", lab.parent / "set", "--keep-all"
    )
    assert "attention 5 1 0 4" in " ".join(done.stdout.split()), done.stderr


def test_a_build_without_a_question_says_why(lab):
    elan_file(lab / "visit.eaf", {"Aufmerksamkeit": episodes("BOB"), "setting": episodes("x")})
    with pytest.raises(InputError, match=r"3 annotations are not .* 1 questions lack three"):
        build(lab, ATTENTION)


@pytest.mark.parametrize("layout", ["files", "tiers", "annotators"])
def test_two_coders_are_kept_apart_and_compared(lab, layout):
    anna, ben, mapping = episodes("BBOO"), episodes("BOOO"), PEOPLE + ATTENTION
    if layout == "files":
        elan_file(lab / "visit_anna.eaf", {"Aufmerksamkeit": anna}, video="C:/anna/visit.mp4")
        elan_file(lab / "visit_ben.eaf", {"Aufmerksamkeit": ben}, video="/home/ben/visit.mp4")
    elif layout == "tiers":
        elan_file(lab / "visit.eaf", {"JA anna": anna, "JA ben": ben})
        mapping = mapping.replace("Aufmerksamkeit", "JA {coder}")
    else:
        tiers = {("Aufmerksamkeit", "anna"): anna, ("Aufmerksamkeit-ben", "ben"): ben}
        elan_file(lab / "visit.eaf", tiers)
    built, rows = build(lab, mapping)
    assert [answer(row) for row in rows] == [OPTIONS[code] for code in "BOO"]
    assert built.subtypes["shared_attention"].disputed == 1
    assert built.kinds["attention"] == AnnotationUse(8, 4, 0)
    (pair,) = built.agreement
    assert (pair.coders, pair.seconds) == (("anna", "ben"), 16)
    assert (pair.agreement, pair.kappa) == pytest.approx((0.75, 0.5))


def test_only_the_key_coders_descriptions_are_asked_about(lab):
    for coder in ("anna", "ben"):
        elan_file(lab / f"visit_{coder}.eaf", {"description": [(0, 9, f"By {coder}.")]})
    elan_file(lab / "visit_m.eaf", {"description": [(20, 29, "By it.")]}, coder="model: m")
    assert [row["ground_truth"] for row in build(lab, "")[1]] == ["By anna."]
    assert [row["ground_truth"] for row in build(lab, 'key_coders = "ben"')[1]] == ["By ben."]


def read(lab, mapping):
    (annotations,) = read_annotations(
        [lab], None, read_mapping(mapping_file(lab, mapping))
    ).values()
    return [(a.kind, a.person, a.start, a.end, a.text) for a in annotations if a.kind != "person"]


def test_a_mapping_gives_people_codes_and_what_gaps_mean(lab, caplog):
    tiers = {
        "gaze-CHILD": [(0, 1, "m"), (1, 2, "x"), (4, 5, "M"), (5, 6, "")],
        "Notizen": [(0, 1, "?")],
    }
    elan_file(lab / "a.eaf", tiers, video="file:///C:/Studie/visit.wav")
    mapping = """
        [[tiers]]
        kind = "looking"
        tier = "gaze-{participant}"
        codes = { M = "the mother" }
        unusable = "X"
        uncoded = "nothing"
    """
    assert read(lab, PEOPLE + mapping) == [
        ("looking", "child", 0, 1, "the mother"),
        ("looking", "child", 2, 4, "nothing"),
        ("looking", "child", 4, 5, "the mother"),
    ]
    assert "what they hold: Notizen" in caplog.text
    assert "tier gaze-CHILD (1)" in caplog.text


def test_an_elan_slot_without_a_time_lies_between_its_neighbours(lab):
    path = elan_file(lab / "visit.eaf", {"setting": [(2, 5, "garden"), (5, 10, "kitchen")]})
    xml = path.read_text().replace('TIME_SLOT_REF1="ts4"', 'TIME_SLOT_REF1="ts3"')
    path.write_text(xml.replace(' TIME_VALUE="5000"', ""))
    assert read(lab, "") == [("setting", "", 2, 6, "garden"), ("setting", "", 6, 10, "kitchen")]


def test_a_file_that_is_named_for_its_person_keeps_them(lab):
    elan_file(lab / "visit_child.eaf", {"looking@child": [(0, 1, "a cup")]})
    assert read(lab, PEOPLE) == [("looking", "child", 0, 1, "a cup")]


def test_any_format_is_taken(lab):
    (lab / "visit_anna.srt").write_text("1\n00:00:01,000 --> 00:00:03,000\nThey play.\n")
    mapping = '[[tiers]]\nkind = "description"\ntier = "*"'
    assert read(lab, mapping) == [("description", "", 1, 3, "They play.")]


def test_a_real_elan_file_is_used_under_its_own_tiers_names(lab, real):
    shutil.copy(real / "annotations/elan_dependent_tiers.eaf", lab / "visit.eaf")
    with pytest.raises(InputError, match="the tiers 'text', 'words-timesub'"):
        read(lab, "")
    descriptions = read(lab, '[[tiers]]\nkind = "description"\ntier = "text"')
    assert len(descriptions) == 399


@pytest.mark.parametrize(
    ("mapping", "message"),
    [
        (
            'kind = "attention"\ntier = "JA"',
            "no file has a tier 'JA'. The files have the tiers 'Blick'",
        ),
        ('kind = "attention"\ntier = "Blick"', "attention is 'B'.* codes are 'B', 'O'"),
        (
            'kind = "setting"\ntier = "Blick"\ncodes = { B = "bath" }',
            "what 'O' stands for.* are 'B', 'O'",
        ),
        ('kind = "looking"\ntier = "Blick"', "give participant in --mapping"),
        (
            'kind = "looking"\ntier = "Blick"\nparticipant = "dad"',
            r"what dad looks like.*\[people\]",
        ),
        ('kind = "mood"', "is 'mood'; use person, age"),
        ('kind = "action"\nuncoded = "rests"', "only for setting"),
        ('kind = "action"\nteir = "a"', "the nearest is tier"),
    ],
)
def test_a_wrong_mapping_is_refused_with_what_the_file_has(lab, mapping, message):
    elan_file(lab / "visit.eaf", {"Blick": episodes("BO")})
    with pytest.raises(InputError, match=message):
        read(lab, f"[[tiers]]\n{mapping}")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The mother hugs the child.", "Red hugs Blue."),
        ("looks at mother", "looks at Red"),
        (
            "Mother smiles while the child is taking her mother's cup",
            "Red smiles while Blue is taking Red's cup",
        ),
        ("gives child the ball", "gives Blue the ball"),
        ("climbs into the child seat", None),
        ("points at another child", None),
        ("points at the other child", None),
        ("a picture of a mother and child", None),
        ("sings about the mother duck", None),
        ("mother-child play", None),
        ("hugs the doll's mother", None),
    ],
)
def test_a_role_is_replaced_only_where_it_is_a_name(text, expected):
    assert with_colours(text, {"mother": "red", "child": "blue"}) == (expected or text)


def test_a_name_is_replaced_however_its_accents_are_stored(lab):
    elan_file(lab / "visit.eaf", {"description": [(0, 9, "Zoe\u0308 waves.")]})
    _, (row,) = build(lab, '[people]\n"Zo\u00eb" = "tall"')
    (colour,) = json.loads(row["descriptions"])
    assert row["ground_truth"] == f"{colour.title()} waves."


def test_people_named_by_role_keep_their_descriptions_and_places(lab):
    places = ["mother and child group", "the child's bedroom", "a bus", "a park"]
    rows = [
        {"video": "visit", "type": "setting", "start": start, "end": end, "text": place}
        for start, end, place in ((20 * n, 20 * n + 9, place) for n, place in enumerate(places))
    ]
    _, questions = build(lab, PEOPLE, write_csv(lab / "a.csv", rows))
    assert [answer(row).lower() for row in questions] == places
    looks = set(json.loads(questions[0]["descriptions"]).values())
    assert looks == {"the mother, in a cardigan", "a child in stripes"}
