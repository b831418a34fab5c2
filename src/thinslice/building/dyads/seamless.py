"""Pair the files of a Seamless Interaction download, and join its tables."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from thinslice.building.dyads.records import (
    FILE_ID,
    Dyad,
    PersonKey,
    Reason,
    Recording,
    RejectedError,
    Rejection,
    check_stable,
    seamless_key,
    site_key,
)
from thinslice.building.dyads.settings import ScanSettings
from thinslice.core.errors import InputError, abridged
from thinslice.core.files import located
from thinslice.core.tables import Row, find_table, read_table

LABELS = ("naturalistic", "improvised")
SPLITS = ("train", "dev", "test")
ENDINGS = ("wav", "mp4", "json", "jsonl")
PROMPT_COLUMNS = ("participant_a_prompt_text", "participant_b_prompt_text")


class _Session(NamedTuple):
    """A visit, spelled without the letters and zeros on which ids and tables differ."""

    site: str
    number: str


@dataclass(slots=True)
class _Files:
    """One person's files of one interaction."""

    id: str
    folder: Path
    """Where those that are missing would go."""
    label: str = ""
    split: str = ""
    on_disk: dict[str, Path] = field(default_factory=dict)
    """By kind: `wav`, `mp4`, `json`, `transcript` or `vad`."""

    def part(self, name: str) -> str:
        """The `site`, `session`, `prompt` or `participant` in the id."""
        parts = FILE_ID.fullmatch(self.id)
        assert parts
        return parts[name]

    @property
    def session(self) -> _Session:
        return _Session(site_key(self.part("site")), self.part("session").lstrip("0"))

    def add(self, kind: str, path: Path) -> None:
        """Note a file. Refuses a second recording of the same name that cannot be a copy."""
        earlier = self.on_disk.get(kind)
        if earlier and kind in ("wav", "mp4") and _differ_in_size(earlier, path):
            raise InputError(
                f"{earlier} and {path} differ, and both are named as {self.id}. "
                "Move one out of the download."
            )
        self.on_disk[kind] = path

    def recording(self) -> Recording:
        def metadata(kind: str) -> Path:
            default = self.on_disk.get("json") or self.folder / f"{self.id}.{kind}.jsonl"
            return self.on_disk.get(kind, default)

        return Recording(
            id=self.id,
            participant=self.part("participant"),
            video=self.on_disk.get("mp4", self.folder / f"{self.id}.mp4"),
            audio=self.on_disk.get("wav", self.folder / f"{self.id}.wav"),
            transcript=metadata("transcript"),
            activity=metadata("vad"),
            remote=f"{self.label}/{self.split}" if self.split else "",
        )


def _differ_in_size(first: Path, second: Path) -> bool:
    return first.is_file() and second.is_file() and first.stat().st_size != second.stat().st_size


def find_seamless_table(root: Path, name: str, settings: ScanSettings) -> Path | None:
    """One of Seamless's tables: in the settings' folder, in the download, or in its `assets/`."""
    folders = [root, root / "assets"]
    if settings.tables:
        folders.insert(0, located(Path(settings.tables)))
    for folder in folders:
        if path := find_table(folder, name):
            return path
    return None


def read_seamless(root: Path, settings: ScanSettings) -> tuple[list[Dyad], list[Rejection]]:
    """A download's dyads, and the rejections of those that its names and tables rule out."""
    relationships = _read_relationships(root, settings)
    prompts = _read_wanted_prompts(root, settings)
    interactions: dict[str, list[_Files]] = defaultdict(list)
    for files in _index(root, settings):
        interaction, _, _ = files.id.rpartition("_")
        interactions[interaction].append(files)
    if not interactions:
        raise InputError(
            f"{root} has no file named like V00_S0809_I00000582_P0947.wav. Give a Seamless "
            "Interaction download, add --download, or give a table of your own recordings."
        )
    sessions = _sessions_by_pair(interactions.values(), relationships)
    dyads = []
    rejections = []
    for name, group in sorted(interactions.items()):
        try:
            dyad = _dyad(name, group, prompts, relationships)
            check_stable(group[0].session.number, sessions[_pair(group)])
            dyads.append(dyad)
        except RejectedError as error:
            rejections.append(Rejection(name, error.reason, error.detail))
    return dyads, rejections


def _dyad(
    name: str,
    group: Sequence[_Files],
    prompts: Mapping[str, Row],
    relationships: Mapping[_Session, Row],
) -> Dyad:
    """Join one interaction's files to the tables, or raise `RejectedError`."""
    first = group[0]
    if any(files.label != "naturalistic" for files in group):
        raise RejectedError(Reason.NOT_NATURALISTIC, first.label or "in no such folder")
    prompt = first.part("prompt").lstrip("0")
    if prompt not in prompts:
        raise RejectedError(Reason.OTHER_PROMPT, prompt)
    if len(group) != 2 or len(_pair(group)) != 2:
        raise RejectedError(Reason.NO_PARTNER, abridged([files.id for files in group]))
    row = relationships.get(first.session)
    if row is None or not row.label("relationship"):
        raise RejectedError(Reason.NO_RELATIONSHIP)
    left_prompt, right_prompt = (
        " ".join(prompts[prompt][column].split()) for column in PROMPT_COLUMNS
    )
    return Dyad(
        id=name,
        site=first.part("site"),
        session=first.part("session"),
        people=(first.recording(), group[1].recording()),
        relationship=row.label("relationship"),
        prompts=(left_prompt, right_prompt),
        extra={"relationship_detail": row.label("relationship_detail")},
    )


def _read_relationships(root: Path, settings: ScanSettings) -> dict[_Session, Row]:
    rows = _rows(root, "relationships", settings, ["vendor_id", "session_id", "relationship"])
    return {
        _Session(site_key(row["vendor_id"]), row["session_id"].lstrip("Ss0")): row for row in rows
    }


def _read_wanted_prompts(root: Path, settings: ScanSettings) -> dict[str, Row]:
    """The rows of the prompts that the settings keep, by number."""
    rows = _rows(root, "interactions", settings, ["prompt_hash", *PROMPT_COLUMNS])
    prompts = {row["prompt_hash"].lstrip("0"): row for row in rows}
    wanted = {prompt.lstrip("Ii0") for prompt in settings.prompts}
    if unknown := wanted - {*prompts, "all"}:
        raise InputError(f"interactions.csv has no prompt_hash {min(unknown)}. Check --prompts.")
    return prompts if "all" in wanted else {number: prompts[number] for number in wanted}


def _rows(root: Path, name: str, settings: ScanSettings, columns: Sequence[str]) -> Sequence[Row]:
    path = find_seamless_table(root, name, settings)
    if path is None:
        raise InputError(
            f"{root} has no {name}.csv. Give its folder with --tables (it is assets/ in "
            "facebookresearch/seamless_interaction), or add --download."
        )
    return read_table(path, columns, ["relationship_detail"]).rows


def _index(root: Path, settings: ScanSettings) -> list[_Files]:
    """Everyone's files in order of id: those on disk and, when downloading, those to be had."""
    index = _on_disk(root.absolute())
    file_list = find_seamless_table(root, "filelist", settings)
    if file_list:
        archive_columns = ["batch_idx", "archive_idx"]
        for row in read_table(file_list, ["file_id", "label", "split"], archive_columns).rows:
            file_id = row["file_id"]
            label = row.label("label")
            split = row.label("split")
            if not FILE_ID.fullmatch(file_id) or label not in LABELS or split not in SPLITS:
                continue
            if file_id in index:
                index[file_id].label = label
                index[file_id].split = split
            elif settings.download:
                numbers = [row[name].zfill(4) for name in archive_columns if row[name].isdecimal()]
                folder = root.absolute().joinpath(label, split, *numbers)
                index[file_id] = _Files(file_id, folder, label, split)
    return [index[file_id] for file_id in sorted(index)]


def _on_disk(root: Path) -> dict[str, _Files]:
    """The download's files by id alone, as partners mostly lie in different archives."""
    index: dict[str, _Files] = {}
    for parent, _, names in os.walk(root, followlinks=True):
        folder = Path(parent)
        label = _innermost(folder, LABELS)
        split = _innermost(folder, SPLITS)
        for name in names:
            file_id, *endings = name.split(".")
            if FILE_ID.fullmatch(file_id) and endings and endings[-1] in ENDINGS:
                # Metadata is either vad/ID.jsonl or ID.vad.jsonl.
                kind = folder.name if endings == ["jsonl"] else endings[0]
                files = index.setdefault(file_id, _Files(file_id, folder, label, split))
                files.add(kind, folder / name)
    return index


def _innermost(folder: Path, names: Collection[str]) -> str:
    """The last part of the path that is one of these names; empty if none is."""
    return next((part for part in reversed(folder.parts) if part in names), "")


def _pair(group: Sequence[_Files]) -> frozenset[PersonKey]:
    return frozenset(seamless_key(files.part("site"), files.part("participant")) for files in group)


def _sessions_by_pair(
    interactions: Iterable[Sequence[_Files]], relationships: Mapping[_Session, Row]
) -> dict[frozenset[PersonKey], dict[str, str]]:
    """Each pair's relationship in each of their sessions, the earliest first."""

    def session_number(group: Sequence[_Files]) -> int:
        return int(group[0].part("session"))

    sessions: dict[frozenset[PersonKey], dict[str, str]] = defaultdict(dict)
    for group in sorted(interactions, key=session_number):
        session = group[0].session
        if session in relationships:
            sessions[_pair(group)][session.number] = relationships[session].label("relationship")
    return sessions
