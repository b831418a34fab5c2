import itertools
import time
from datetime import datetime, timedelta
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from thinslice.annotation.elan_writing import (
    ElanTier,
    Stretch,
    Vocabulary,
    elan_text,
    fits_xml,
    is_as_written,
)

# The order of ELAN's schema (EAF 2.8), for the elements that are written.
SCHEMA_ORDER = [
    "HEADER",
    "TIME_ORDER",
    "TIER",
    "LINGUISTIC_TYPE",
    "LANGUAGE",
    "CONSTRAINT",
    "CONTROLLED_VOCABULARY",
]
# Its keys: an element, the attribute that is unique, and the attributes that refer to that.
SCHEMA_KEYS = [
    ("TIER", "TIER_ID", []),
    ("ALIGNABLE_ANNOTATION", "ANNOTATION_ID", []),
    ("TIME_SLOT", "TIME_SLOT_ID", ["TIME_SLOT_REF1", "TIME_SLOT_REF2"]),
    ("LINGUISTIC_TYPE", "LINGUISTIC_TYPE_ID", ["LINGUISTIC_TYPE_REF"]),
    ("CONTROLLED_VOCABULARY", "CV_ID", ["CONTROLLED_VOCABULARY_REF"]),
    ("LANGUAGE", "LANG_ID", ["LANG_REF"]),
]
texts = st.text(st.characters(codec="utf-8"), max_size=8).filter(fits_xml)
stretches = st.builds(
    lambda start, length, text: Stretch(start / 1000, (start + length) / 1000, text),
    st.integers(0, 30) | st.integers(0, 36_000_000),
    st.integers(1, 20),
    texts,
)


def written(*tiers, video="/lab/a.mp4", destination="/lab/a.eaf"):
    text = elan_text(tiers, "model: m", Path(video), Path(destination))
    return ElementTree.fromstring(text.encode())


def stretches_on(tier, document):
    seconds = {
        slot.get("TIME_SLOT_ID"): int(slot.get("TIME_VALUE")) / 1000
        for slot in document.iter("TIME_SLOT")
    }
    return [
        (
            seconds[each.get("TIME_SLOT_REF1")],
            seconds[each.get("TIME_SLOT_REF2")],
            each[0].text or "",
        )
        for each in tier.iter("ALIGNABLE_ANNOTATION")
    ]


@given(texts.filter(bool), st.lists(stretches, max_size=12))
def test_any_tier_keeps_the_schemas_rules_and_all_its_stretches(name, stretches):
    vocabulary = Vocabulary(name, {stretch.text: name for stretch in stretches if stretch.text})
    document = written(ElanTier(name, stretches, vocabulary), ElanTier("a description", []))

    assert [tag for tag, _ in itertools.groupby(child.tag for child in document)] == SCHEMA_ORDER
    for tag, key, references in SCHEMA_KEYS:
        ids = [element.attrib[key] for element in document.iter(tag)]
        assert len(set(ids)) == len(ids)
        referred_to = {each.get(reference) for each in document.iter() for reference in references}
        assert referred_to - {None} <= set(ids)
    times = [int(slot.get("TIME_VALUE")) for slot in document.iter("TIME_SLOT")]
    assert times == sorted(times)

    *tiers, _ = document.iter("TIER")
    lanes = [stretches_on(tier, document) for tier in tiers]
    assert tiers[0].get("TIER_ID") == name
    assert sorted(itertools.chain(*lanes)) == sorted(stretches)
    assert all(one[1] <= other[0] for lane in lanes for one, other in itertools.pairwise(lane))
    deepest = max(
        (sum(s.start <= t.start < s.end for s in stretches) for t in stretches), default=1
    )
    assert len(lanes) == deepest

    codes = {entry.get("CVE_ID"): entry[0].text for entry in document.iter("CV_ENTRY_ML")}
    last_used = int(document.findtext("HEADER/PROPERTY[@NAME='lastUsedAnnotationId']"))
    for annotation in document.iter("ALIGNABLE_ANNOTATION"):
        assert codes.get(annotation.get("CVE_REF")) == annotation[0].text
        assert int(annotation.get("ANNOTATION_ID").removeprefix("a")) <= last_used


def test_what_xml_cannot_hold_is_spelled_out():
    document = written(ElanTier("a\x00", [Stretch(0, 0.0001, "<b>\x1b[0m\ud83d\uffff\r\n")]))
    tier = document.find("TIER")
    assert tier.get("TIER_ID") == r"a\x00"
    assert stretches_on(tier, document) == [(0, 0.001, "<b>\\x1b[0m\\ud83d\\uffff\r\n")]


@pytest.mark.parametrize(
    ("video", "relative", "mime_type"),
    [
        ("/lab/coding/a.mp4", "./a.mp4", "video/mp4"),
        ("/lab/Besuch 1/Zoë #2 & 50%.MOV", "../Besuch 1/Zoë #2 & 50%.MOV", "video/quicktime"),
        ("/lab/coding/映像/a.webm", "./映像/a.webm", "video/*"),
        ("/lab/coding/a.wav", "./a.wav", "audio/x-wav"),
    ],
)
def test_the_video_is_linked_as_elan_links_it(video, relative, mime_type):
    link = written(video=video, destination="/lab/coding/a.eaf").find("HEADER/MEDIA_DESCRIPTOR")
    assert link.attrib == {
        "MEDIA_URL": f"file://{video}",
        "RELATIVE_MEDIA_URL": relative,
        "MIME_TYPE": mime_type,
    }


def test_the_date_is_well_formed_in_india(monkeypatch):
    with monkeypatch.context() as changed:
        changed.setenv("TZ", "IST-5:30")
        time.tzset()
        date = written().get("DATE")
    time.tzset()
    assert date.endswith("+05:30")
    assert datetime.fromisoformat(date).utcoffset() == timedelta(hours=5.5)


def test_any_change_to_a_written_file_shows(tmp_path):
    path = tmp_path / "a.eaf"
    tier = ElanTier("gaze", [Stretch(0, 1, "toy"), Stretch(1, 2, "0" * 64)])
    content = elan_text([tier], "model: m", tmp_path / "a.mp4", path).encode()
    path.write_bytes(content)
    assert is_as_written(path)
    for changed in (content.replace(b"toy", b"face"), content + b"\n", b"", b"\xff\xfe"):
        path.write_bytes(changed)
        assert not is_as_written(path)
