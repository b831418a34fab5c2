"""ELAN's .eaf files."""

import graphlib
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple
from urllib.parse import unquote

from thinslice.annotation.formats.naming import named_after
from thinslice.annotation.records import Annotation, Contents, Tier
from thinslice.core.errors import InputError
from thinslice.core.names import composed

SCHEMA_LOCATION = "{http://www.w3.org/2001/XMLSchema-instance}noNamespaceSchemaLocation"
NEEDED_BY_PYMPI = {".": SCHEMA_LOCATION, "LICENSE": "LICENSE_URL", "HEADER/PROPERTY": "NAME"}
"""Attributes that a valid file may lack, by the element that they belong to."""

Slots = dict[str, float | None]
"""The milliseconds of each time slot, in the file's order; `None` for one that is unaligned."""


class _Tier(NamedTuple):
    """A tier as pympi holds it."""

    aligned: dict[str, tuple[str, str, str, Any]]
    """The first slot, last slot and text of each annotation that has slots, by its id."""
    dependent: dict[str, tuple[str, str, str | None, Any]]
    """The parent, text and previous sibling of each of the others."""
    attributes: dict[str, str]
    number: int


class _Timed(NamedTuple):
    """An annotation, in milliseconds."""

    start: float | None
    end: float | None
    text: str


def read(path: Path) -> Contents:
    """Every tier's annotations, on the clock of the linked video."""
    document = _parse(path)
    tiers = {name: _Tier(*parts) for name, parts in document.tiers.items()}
    link = _main_link(document.media_descriptors)
    address = link.get("RELATIVE_MEDIA_URL") or link.get("MEDIA_URL")
    media = unquote(address or document.header.get("MEDIA_FILE") or "").removeprefix("file://")
    recording = composed(PureWindowsPath(media).stem) or named_after(path)
    try:
        origin = int(link.get("TIME_ORIGIN") or 0)
        by_tier = _timed_annotations(tiers, document.timeslots)
    except (KeyError, ValueError) as error:
        raise InputError(
            f"{path} has a broken reference or offset ({error}). Open it in ELAN and save it again."
        ) from None

    def seconds(milliseconds: float | None) -> float | None:
        return None if milliseconds is None else round((milliseconds + origin) / 1000, 6)

    contents = Contents(annotations=[])
    for name, (_, _, attributes, _) in tiers.items():
        kind = document.linguistic_types.get(attributes.get("LINGUISTIC_TYPE_REF"), {})
        tier = Tier(
            recording=recording,
            name=name.strip(),
            participant=attributes.get("PARTICIPANT", "").strip(),
            coder=attributes.get("ANNOTATOR", "").strip(),
            may_be_speech="CONTROLLED_VOCABULARY_REF" not in kind,
            parent=attributes.get("PARENT_REF", "").strip(),
            media=media,
        )
        contents.tiers.append(tier)
        for annotation_id, timed in by_tier[name].items():
            annotation = Annotation(
                recording=recording,
                tier=tier.name,
                participant=tier.participant,
                coder=tier.coder,
                start=seconds(timed.start),
                end=seconds(timed.end),
                text=timed.text.strip(),
                media=media,
                place=f"tier {tier.name}, annotation {annotation_id}",
            )
            contents.annotations.append(annotation)
    return contents


def _parse(path: Path) -> Any:
    """The file as pympi's document. pympi gets a copy that is known to be safe and complete."""
    import defusedxml.ElementTree
    import pympi

    try:
        tree = defusedxml.ElementTree.parse(path)
    except defusedxml.DefusedXmlException:
        raise InputError(
            f"{path} defines XML entities, which can expand without limit or name other files. "
            "ELAN writes none. Remove its DOCTYPE."
        ) from None
    except (defusedxml.ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path} cannot be read ({error}). Save it again from ELAN.") from None
    if next(tree.iter()).tag != "ANNOTATION_DOCUMENT":
        raise InputError(f"{path} is XML, but not ELAN's. Check that it is the right file.")
    for elements, attribute in NEEDED_BY_PYMPI.items():
        for element in tree.iterfind(elements):
            element.attrib.setdefault(attribute, "")
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "copy.eaf")
        try:
            tree.write(copy, encoding="utf-8")
            return pympi.Elan.Eaf(str(copy), suppress_version_warning=True)
        except (LookupError, ValueError, RecursionError) as error:
            raise InputError(
                f"{path} cannot be read ({error!r}). Save it again from ELAN."
            ) from None


def _main_link(links: Sequence[Mapping[str, str]]) -> Mapping[str, str]:
    """The first linked video, or else the first sound."""
    videos = [link for link in links if "audio" not in link.get("MIME_TYPE", "")]
    return next(iter([*videos, *links]), {})


def _timed_annotations(tiers: Mapping[str, _Tier], slots: Slots) -> dict[str, dict[str, _Timed]]:
    """Each tier's annotations by their ids. Parents are timed before those that hang from them."""
    parents = {name: [tier.attributes.get("PARENT_REF", "")] for name, tier in tiers.items()}
    among_all_slots = _interpolated(slots, slots)
    by_id: dict[str, _Timed] = {}
    by_tier = {}
    for name in graphlib.TopologicalSorter(parents).static_order():
        if name in tiers:
            aligned = _aligned(tiers[name], slots, among_all_slots)
            by_tier[name] = aligned | _dependent(tiers[name], by_id)
            by_id |= by_tier[name]
    return by_tier


def _aligned(tier: _Tier, slots: Slots, among_all_slots: Slots) -> dict[str, _Timed]:
    """Annotations that have slots. Unaligned ones get a time in `slots`, for the tiers below."""
    tier_slots = [slot for first, last, *_ in tier.aligned.values() for slot in (first, last)]
    # At a tier's ends, an unaligned slot's only neighbours are on other tiers.
    for slot in tier_slots[:1] + tier_slots[-1:]:
        if slots[slot] is None:
            slots[slot] = among_all_slots[slot]
    slots |= _interpolated(tier_slots, slots)
    return {
        annotation_id: _Timed(slots[first], slots[last], text)
        for annotation_id, (first, last, text, _) in tier.aligned.items()
    }


def _interpolated(names: Iterable[str], slots: Slots) -> Slots:
    """These slots, with each run of unaligned ones spaced evenly between its two neighbours."""
    times = {name: slots[name] for name in names}
    order = list(times)
    known = [(place, time) for place, time in enumerate(times.values()) if time is not None]
    for (first, start), (last, end) in pairwise(known):
        for place in range(first + 1, last):
            times[order[place]] = start + (end - start) * (place - first) / (last - first)
    return times


def _dependent(tier: _Tier, by_id: Mapping[str, _Timed]) -> dict[str, _Timed]:
    """Annotations without slots. Those of one parent share its time evenly, in their order."""
    families: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for annotation_id, (parent_id, _, previous, _) in tier.dependent.items():
        families[parent_id][annotation_id] = [previous] if previous else []
    timed = {}
    for parent_id, family in families.items():
        start, end, _ = by_id[parent_id]
        in_order = graphlib.TopologicalSorter(family).static_order()
        siblings = [annotation_id for annotation_id in in_order if annotation_id in family]
        for place, annotation_id in enumerate(siblings):
            text = tier.dependent[annotation_id][1]
            if start is None or end is None:
                timed[annotation_id] = _Timed(None, None, text)
            else:
                share = (end - start) / len(siblings)
                timed[annotation_id] = _Timed(
                    start + share * place, start + share * (place + 1), text
                )
    return timed
