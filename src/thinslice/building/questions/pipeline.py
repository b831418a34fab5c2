"""A NEST-format set, from a lab's timed annotations."""

import json
import random
import re
import string
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from thinslice.benchmarks import load_benchmark
from thinslice.benchmarks.built import SetRecord
from thinslice.benchmarks.nest import GROUPS, SUBTYPES
from thinslice.benchmarks.preparing import cut
from thinslice.benchmarks.preparing.derived import Made
from thinslice.building.folders import work_folder
from thinslice.building.questions.annotation_files import read_annotations
from thinslice.building.questions.annotations import BEHAVIOUR
from thinslice.building.questions.coders import coder_agreement, opinions, ranked_coders
from thinslice.building.questions.distractors import Letters, balanced, give_distractors
from thinslice.building.questions.kind_mapping import read_mapping
from thinslice.building.questions.outcome import (
    BuiltQuestions,
    Yield,
    annotation_use,
    why_no_question,
)
from thinslice.building.questions.segments import Segment, find_segments, length_of
from thinslice.building.questions.templates import (
    FIXED_OPTIONS,
    OPEN,
    REACTIONS,
    Draft,
    drafts_of,
    pattern,
)
from thinslice.core.errors import InputError, MediaError
from thinslice.core.files import write_text
from thinslice.core.tables.writing import write_csv
from thinslice.media.timeline import Timeline, read_timeline
from thinslice.media.worker import MediaWorkers

# For each subtype without fixed options, the kinds of annotation that its distractors come from.
DRAWN_FROM = {
    "C2": ("setting",),
    "C3": ("activity",),
    "B2": ("looking",),
    "B3": BEHAVIOUR,
    "I1": BEHAVIOUR,
    "I2": BEHAVIOUR,
}

Location = str | PathLike[str]


def build_questions(
    annotations: Location | Sequence[Location],
    out: Location,
    *,
    videos: Location | None = None,
    dataset: str = "lab",
    reach: float = 6,
    seed: int = 0,
    keep_all: bool = False,
    mapping: Location | None = None,
) -> BuiltQuestions:
    """Write a NEST-format set from annotation files in any format, or folders of them.

    `reach` is the seconds on either side of a keyframe. `keep_all` leaves answers unbalanced.
    `mapping` is a TOML file that says which kind of annotation each of the lab's tiers holds.
    """
    if not re.fullmatch(r"[A-Za-z][\w-]{0,40}", dataset):
        raise InputError(f"--dataset is {dataset!r}; use letters, digits, - and _.")
    if not 0.5 <= reach <= 300:
        raise InputError(f"--reach is {reach:g}; it must be from 0.5 to 300 seconds.")
    out = Path(out)
    paths = [annotations] if isinstance(annotations, str | PathLike) else annotations
    kinds = read_mapping(Path(mapping) if mapping else None)
    by_video = read_annotations(list(map(Path, paths)), Path(videos) if videos else None, kinds)
    coders = ranked_coders(by_video, kinds.key_coders)
    by_coder = {video: opinions(by_video[video], coders) for video in by_video}
    video_ids = {video: f"{dataset}{number:04}" for number, video in enumerate(by_video, 1)}
    segments: list[Segment] = []
    lengths = {}
    for video, timeline in _timelines(by_video):
        lengths[video] = length_of(timeline)
        segments += find_segments(video, video_ids[video], timeline, by_coder[video], reach, seed)

    drafts = [draft for segment in segments for draft in drafts_of(segment)]
    rows: list[dict[str, object]] = []
    subtypes = {}
    for code in [*SUBTYPES, OPEN]:
        rng = random.Random(f"{seed} {code}")
        of_subtype = [draft for draft in drafts if draft.code == code]
        finished, counts = _with_options(code, of_subtype, segments, rng, keep_all)
        rows += _rows(finished, dataset, Letters(rng))
        subtypes[SUBTYPES.get(code, "open")] = counts
    uses = annotation_use(by_coder, drafts)
    if not rows:
        raise InputError(why_no_question(uses, subtypes))

    SetRecord(made_by="questions").claim(out)
    write_text(out / "questions.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    files = ({"video_id": video_id, "file": video} for video, video_id in video_ids.items())
    write_csv(work_folder(out) / "videos.csv", ["video_id", "file"], files)
    used_ids = {row["segment_id"] for row in rows}
    used = [segment for segment in segments if segment.id in used_ids]
    made = _cut_segments(used, dataset, out)
    return BuiltQuestions(out, subtypes, made, uses, coder_agreement(by_video, lengths, coders))


def _timelines(videos: Iterable[Path]) -> Iterator[tuple[Path, Timeline]]:
    with MediaWorkers() as workers:
        for video in videos:
            try:
                yield video, workers.call(video, read_timeline, video)
            except MediaError as error:
                raise InputError(str(error)) from None


def _cut_segments(segments: Sequence[Segment], dataset: str, out: Path) -> Made:
    """Cut each segment into the set, and remove those that only an earlier build had."""
    clips = {segment.id: segment.clip(dataset) for segment in segments}
    made = cut(replace(load_benchmark("nest", out), clips=clips))
    for path in out.glob("segments/*/*/*.mp4"):
        if path.stem not in made.clips:
            path.unlink()
    return made


def _with_options(
    code: str, drafts: list[Draft], segments: Sequence[Segment], rng: random.Random, keep_all: bool
) -> tuple[list[Draft], Yield]:
    """Balance one subtype's drafts and set their options. Give those that are left, and counts."""
    disputed = sum(draft.is_disputed for draft in drafts)
    drafts = [draft for draft in drafts if not draft.is_disputed]
    if code == OPEN or not drafts:
        return drafts, Yield(len(drafts), disputed=disputed)
    levels = FIXED_OPTIONS.get(code)
    if keep_all:
        kept, offered = drafts, levels or []
    else:
        kept, offered = balanced(drafts, levels, rng)
    if levels:
        for draft in kept:
            draft.options = [draft.answer, *(level for level in offered if level != draft.answer)]
    else:
        give_distractors(kept, _patterns(segments, DRAWN_FROM[code]), rng)
    finished = [draft for draft in kept if draft.options]
    counts = Yield(
        written=len(finished),
        unbalanced=len(drafts) - len(kept),
        without_distractors=len(kept) - len(finished),
        disputed=disputed,
    )
    return finished, counts


def _patterns(segments: Sequence[Segment], kinds: Sequence[str]) -> Iterator[str]:
    """Every annotation of these kinds that could be an option: `none` and `unclear` cannot."""
    for segment in segments:
        for annotation in segment.of(*kinds):
            text = pattern(segment, annotation)
            if text.casefold() not in REACTIONS:
                yield text


def _rows(drafts: Sequence[Draft], dataset: str, letters: Letters) -> Iterator[dict[str, object]]:
    """One subtype's questions, in NEST's columns."""
    for number, draft in enumerate(drafts, 1):
        question_id = f"{draft.code}_{number:04}"
        segment = draft.segment
        truth = draft.answer
        options = None
        if draft.options:
            texts, right_place = letters.arrange(question_id, draft.options)
            truth = string.ascii_uppercase[right_place]
            lettered = zip("ABCD", texts, strict=False)
            options = json.dumps([f"{letter}. {text}" for letter, text in lettered])
        yield {
            "question_id": question_id,
            "segment_id": segment.id,
            "video_id": segment.video_id,
            "dataset": dataset,
            "start_frame": segment.frames.start,
            "end_frame": segment.frames.stop,
            "keyframe": segment.keyframe,
            "descriptions": json.dumps(draft.people),
            "prefix": draft.prefix or None,
            "question_text": draft.text,
            "ground_truth": truth,
            "question_group": GROUPS[draft.code[0]],
            "subtype": SUBTYPES.get(draft.code),
            "question_type": "multiple_choice" if options else "open_ended",
            "options": options,
        }
