"""Writing ELAN files, and telling whether one is still as it was written."""

import contextlib
import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from pympi import Elan

from thinslice.core import VERSION

# ELAN's own names. It calls every other kind of video `video/*`.
MIME_TYPES = {
    ".mp4": "video/mp4",
    ".m4v": "video/mp4",
    ".mov": "video/quicktime",
    ".mpg": "video/mpeg",
    ".mpeg": "video/mpeg",
    ".wav": "audio/x-wav",
} | dict.fromkeys((".mp3", ".m4a", ".flac", ".ogg", ".opus", ".aac"), "audio/*")
# A vocabulary needs a language, and a codebook does not state one.
LANGUAGE = "und"
FREE_TEXT = "default-lt"
NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# A hash of the rest of the file, which any later change to it outdates.
SEAL_PROPERTY = "thinslice-sha256"
SEAL = re.compile(f'(?<=<PROPERTY NAME="{SEAL_PROPERTY}">)[0-9a-f]{{64}}'.encode())
BLANK_SEAL = f"{0:064}"


class Stretch(NamedTuple):
    """A text with its place in a recording."""

    start: float
    """When it begins, in seconds."""
    end: float
    """When it ends."""
    text: str
    """Its code or description; empty for one that a person is to fill in."""


@dataclass(frozen=True, slots=True)
class Vocabulary:
    """The codes that ELAN offers when a person edits an annotation."""

    description: str
    """What they are for, such as the question that they answer."""
    entries: Mapping[str, str]
    """Each code with its definition, which may be empty."""


@dataclass(frozen=True, slots=True)
class ElanTier:
    """A tier to write."""

    name: str
    """What ELAN shows it as."""
    stretches: Sequence[Stretch]
    """Its annotations. They may overlap."""
    vocabulary: Vocabulary | None = None
    """The codes that it may hold; `None` for free text."""


def elan_text(tiers: Sequence[ElanTier], annotator: str, video: Path, destination: Path) -> str:
    """The content of an ELAN file that is to lie at `destination` and to play `video`.

    ELAN forbids overlap on a tier, so what overlaps on `gaze` goes on `gaze #2` and so on.
    """
    eaf = Elan.Eaf(author=f"thinslice {VERSION}")
    eaf.remove_tier("default")
    # pympi's own date is malformed in time zones that are not whole hours from UTC.
    eaf.adocument["DATE"] = datetime.now().astimezone().isoformat(timespec="seconds")
    eaf.header["TIME_UNITS"] = "milliseconds"
    eaf.add_language(LANGUAGE, lang_label="undetermined (und)")
    _link(eaf, video, destination)
    for tier in tiers:
        _add_tier(eaf, tier, annotator)
    # ELAN numbers the annotations that a person adds from here on.
    eaf.properties = [("lastUsedAnnotationId", eaf.maxaid), (SEAL_PROPERTY, BLANK_SEAL)]

    document = Elan.to_adocument(eaf, pretty=False)
    _order_time_slots(document)
    _refer_to_entries(document, eaf)
    ElementTree.indent(document)
    text = f'<?xml version="1.0" encoding="UTF-8"?>\n{_serialised(document)}\n'
    blank = f">{BLANK_SEAL}</PROPERTY>"
    return text.replace(blank, f">{hashlib.sha256(text.encode()).hexdigest()}</PROPERTY>")


def is_as_written(path: Path) -> bool:
    """Whether a file came from `elan_text`, and nobody has changed or saved it since."""
    content = path.read_bytes()
    seal = SEAL.search(content)
    unsealed = SEAL.sub(BLANK_SEAL.encode(), content)
    return seal is not None and seal[0].decode() == hashlib.sha256(unsealed).hexdigest()


def fits_xml(text: str) -> bool:
    """Whether a text is written as it is. Characters that XML cannot hold are spelled out."""
    return NOT_IN_XML.search(text) is None


def _link(eaf: Elan.Eaf, video: Path, destination: Path) -> None:
    """Link the video as ELAN does: it reads a URL as a path, so nothing is percent-encoded."""
    path = video.absolute().as_posix()
    url = f"file:{path}" if path.startswith("//") else f"file:///{path.lstrip('/')}"
    relative = None
    with contextlib.suppress(ValueError):  # Windows has no way from one drive to another.
        relative = Path(os.path.relpath(video, destination.parent.resolve())).as_posix()
    if relative and not relative.startswith("../"):
        relative = f"./{relative}"
    eaf.add_linked_file(url, relative, MIME_TYPES.get(video.suffix.casefold(), "video/*"))


def _add_tier(eaf: Elan.Eaf, tier: ElanTier, annotator: str) -> None:
    tier_type = FREE_TEXT
    if tier.vocabulary:
        tier_type = f"{tier.name} codes"
        _add_type(eaf, tier_type, tier.vocabulary)
    for number, lane in enumerate(_lanes(tier.stretches), start=1):
        name = tier.name if number == 1 else f"{tier.name} #{number}"
        eaf.add_tier(name, tier_type, ann=annotator)
        for stretch in lane:
            eaf.add_annotation(name, *_milliseconds(stretch), stretch.text)


def _add_type(eaf: Elan.Eaf, name: str, vocabulary: Vocabulary) -> None:
    """Add a type of tier, and its vocabulary under the same name."""
    eaf.add_controlled_vocabulary(name)
    eaf.add_cv_description(name, LANGUAGE, vocabulary.description)
    for number, (code, definition) in enumerate(vocabulary.entries.items()):
        eaf.add_cv_entry(name, f"cveid{number}", [(code, LANGUAGE, definition or None)])
    eaf.add_linguistic_type(name)
    eaf.linguistic_types[name]["CONTROLLED_VOCABULARY_REF"] = name


def _milliseconds(stretch: Stretch) -> tuple[int, int]:
    """Its times as ELAN keeps them, where nothing can be shorter than a millisecond."""
    start = round(stretch.start * 1000)
    return start, max(round(stretch.end * 1000), start + 1)


def _lanes(stretches: Sequence[Stretch]) -> list[list[Stretch]]:
    """The stretches in as few lists as keep overlapping ones apart, and at least one."""
    lanes: list[list[Stretch]] = [[]]
    for stretch in sorted(stretches):
        start, _ = _milliseconds(stretch)
        for lane in lanes:
            if not lane or _milliseconds(lane[-1])[1] <= start:
                lane.append(stretch)
                break
        else:
            lanes.append([stretch])
    return lanes


def _order_time_slots(document: ElementTree.Element) -> None:
    """List the times in order, as ELAN does. pympi lists them tier by tier."""
    for order in document.iter("TIME_ORDER"):
        order[:] = sorted(order, key=lambda slot: int(slot.attrib["TIME_VALUE"]))


def _refer_to_entries(document: ElementTree.Element, eaf: Elan.Eaf) -> None:
    """Tie each code to its entry in the vocabulary, which pympi cannot."""
    for tier in document.iter("TIER"):
        tier_type = tier.attrib["LINGUISTIC_TYPE_REF"]
        if tier_type == FREE_TEXT:
            continue
        _, entries, _ = eaf.controlled_vocabularies[tier_type]
        entry_ids = {code: entry_id for entry_id, ([(code, _, _)], _) in entries.items()}
        for annotation in tier.iter("ALIGNABLE_ANNOTATION"):
            if entry_id := entry_ids.get(annotation.findtext("ANNOTATION_VALUE")):
                annotation.set("CVE_REF", entry_id)


def _serialised(document: ElementTree.Element) -> str:
    text = ElementTree.tostring(document, encoding="unicode")
    text = text.replace("\r", "&#13;")  # A bare one would be read as a line feed.
    return NOT_IN_XML.sub(lambda character: ascii(character[0])[1:-1], text)
