"""Tell what each SOURCE of `cues measure` is, and read its conversations."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from thinslice.annotation.table import annotation_files_in
from thinslice.core.console import log
from thinslice.core.errors import InputError, abridged
from thinslice.core.files import located
from thinslice.core.names import caseless
from thinslice.cues.lines import Line, by_dyad, gather
from thinslice.cues.merged import is_doubled
from thinslice.cues.recordings import is_recorded, read_recorded
from thinslice.cues.records import Conversation
from thinslice.cues.turn_annotations import read_annotated
from thinslice.cues.turn_tables import is_turn_table, read_turn_table

KINDS = "a table of turns, annotation files, recordings or a FriendBench-format set"


def read_conversations(
    sources: Sequence[Path], *, tiers: Sequence[str] = (), split: str | None = None
) -> list[Conversation]:
    """The conversations of every source, in the order of their ids."""
    if not sources:
        raise InputError(f"There is nothing to measure. Give {KINDS}.")
    recorded: list[Path] = []
    written: list[Path] = []
    for source in dict.fromkeys(map(located, sources)):
        if is_recorded(source):
            recorded.append(source)
        elif source.exists():
            written.append(source)
        else:
            raise InputError(f"{source} does not exist. Give {KINDS}.")
    if split and not recorded:
        raise InputError(f"--split chooses a part of a set, and {written[0]} is not a set.")

    lines = list(_lines(written, tiers))
    conversations = gather(lines)
    if doubled := [dyad for dyad, spoken in by_dyad(lines).items() if is_doubled(spoken)]:
        log.warning(
            f"In {abridged(doubled)}, a person's utterances often overlap each other, and are "
            "joined. If they are of several conversations, give each its own dyad_id."
        )
    if recorded:
        conversations += read_recorded(recorded, split=split)
    if not conversations:
        raise InputError(
            f"No speech was found in {abridged(list(map(str, sources)))}. "
            "If it is on tiers of other names, name them with --tier."
        )
    _check_distinct(conversations)
    return sorted(conversations, key=lambda conversation: conversation.id)


def _lines(sources: Sequence[Path], tiers: Sequence[str]) -> Iterator[Line]:
    annotation_files = []
    for path in {path.resolve(): path for path in annotation_files_in(sources)}.values():
        if is_turn_table(path):
            yield from read_turn_table(path)
        else:
            annotation_files.append(path)
    if tiers and not annotation_files:
        raise InputError("--tier chooses among the tiers of annotation files, and none is given.")
    yield from read_annotated(annotation_files, tiers)


def _check_distinct(conversations: Sequence[Conversation]) -> None:
    uses = Counter(caseless(conversation.id) for conversation in conversations)
    twice = [one.id for one in conversations if uses[caseless(one.id)] > 1]
    if twice:
        raise InputError(
            f"The sources have these dyads more than once: {abridged(sorted(set(twice)))}. "
            "Give one source for each, or rename them."
        )
