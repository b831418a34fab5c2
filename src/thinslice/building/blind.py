"""Split a set into a public part that leads to no label, and a private key."""

import hmac
import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from thinslice.benchmarks import Benchmark
from thinslice.benchmarks.built import Entry, Key, SetRecord
from thinslice.benchmarks.definition import BlindLayout
from thinslice.benchmarks.preparing.derived import Made, derive
from thinslice.benchmarks.transcripts import TranscriptFiles
from thinslice.building.folders import work_folder
from thinslice.core.errors import InputError, MediaError
from thinslice.core.files import digest, replacing, write_text
from thinslice.core.records import Clip, Question
from thinslice.media.clips import content_of, media_hash, read_sound
from thinslice.media.encoding import wav_bytes, write_span
from thinslice.media.sound import read_track
from thinslice.media.spans import read_excerpt
from thinslice.media.worker import MediaWorkers

CRF = 16


@dataclass(frozen=True, slots=True)
class BuiltBlind:
    """A blind set that was built. It can be used as its folder's path."""

    folder: Path
    """The public part."""
    key: Path
    """The private key."""
    questions: int
    """How many questions the public part has."""
    revealed: Sequence[str]
    """Original ids of the questions whose answer another question on the clip spells out."""
    made: Made
    """The clips that were written, and those that failed."""

    def __fspath__(self) -> str:
        return str(self.folder)


def build_blind(
    benchmark: Benchmark,
    out: str | PathLike[str],
    key: str | PathLike[str],
    *,
    drop_revealed: bool = False,
) -> BuiltBlind:
    """Write a copy of a set without its answers to `out`, and the answers to `key`.

    Ids, order and option letters are new, and media are encoded again without metadata.
    """
    out, key_file, questions = Path(out), Path(key), benchmark.selected
    if benchmark.is_blind:
        raise InputError(
            f"{benchmark.folder} is blind already. Give the set that it was made from."
        )
    benchmark.require_references("a blind set")
    layout = benchmark.definition.blind_layout(out)
    earlier = _earlier_key(key_file, out)
    revealed = sorted({*_quoted_answers(questions), *layout.revealed(questions)})
    if drop_revealed:
        questions = [question for question in questions if question.id not in revealed]
    replace(SetRecord.read(benchmark.folder), made_by="blind").claim(out)

    def alias(*parts: object) -> str:
        return hmac.new(earlier.secret.encode(), digest(*parts).encode(), "sha256").hexdigest()[:12]

    # By content too, so that after a rebuild no earlier id stands for another clip or question.
    clip_ids = {
        name: f"{layout.stem}_{alias(name, content_of(benchmark.clips[name]))}"
        for name in {question.clip_id for question in questions}
    }
    public, entries = [], dict(earlier.entries)
    for question in questions:
        clip_id, wording = clip_ids[question.clip_id], asdict(question.wording)
        disguised = layout.disguised(
            question, clip_id, alias(clip_id, wording), alias(clip_id, wording, "order")
        )
        public.append(disguised)
        entries[disguised.id] = Entry(
            question.id, str(disguised.reference), benchmark.source_of(question), question.tags
        )
    Key(earlier.secret, entries).write(key_file)
    clips = [replace(benchmark.clips[old], id=new) for old, new in clip_ids.items()]
    made = _write_media(clips, layout, out)
    made.failures.update(_write_transcripts(benchmark, clip_ids, layout))
    frames = {name: facts["frames"] for name, facts in made.clips.items()}
    layout.write_table(sorted(public, key=lambda question: question.id), frames)
    return BuiltBlind(out, key_file, len(questions), revealed, replace(made, folder=out))


def _earlier_key(path: Path, out: Path) -> Key:
    """The key of an earlier build into `out`, or else a new and empty one."""
    if path.resolve().is_relative_to(out.resolve()):
        raise InputError(f"--key {path} would be published with {out}. Put it somewhere else.")
    key = Key.read(path) if path.exists() else Key(secrets.token_hex(32), {})
    was_built = SetRecord.read(out).is_blind
    if key.entries and not was_built:
        raise InputError(f"{path} is the key of a set that is not in {out}. Choose another --key.")
    if was_built and not key.entries:
        raise InputError(
            f"{out} is a blind set with another key. Give that --key, or another --out."
        )
    return key


def _write_media(clips: Sequence[Clip], layout: BlindLayout, out: Path) -> Made:
    # In the order of the new ids, so that the files' times follow no label.
    clips = sorted(clips, key=lambda clip: clip.id)
    made = derive(clips, work_folder(out), layout.media, copy_clip, fingerprint=fingerprint)
    wanted = {clip.id for clip in clips}
    for path in out.rglob(f"{layout.stem}_*.*"):
        if path.stem not in wanted:
            path.unlink()
    return made


def _write_transcripts(
    benchmark: Benchmark, clip_ids: Mapping[str, str], layout: BlindLayout
) -> dict[str, str]:
    """Write each clip's own words, with no header or time to say whose they are. Gives failures."""
    texts = {}
    failures = {}
    with MediaWorkers() as workers, TranscriptFiles(benchmark, workers) as transcripts:
        for name, clip in benchmark.clips.items():
            if name in clip_ids and clip.transcript and clip.transcript.is_file():
                try:
                    path = layout.transcript(replace(clip, id=clip_ids[name]))
                    texts[path] = transcripts.words(clip)
                except MediaError as error:
                    failures[clip_ids[name]] = str(error)
    for path in sorted(texts):  # As with the media, so that the files' times follow no label.
        write_text(path, f"{texts[path]}\n")
    return failures


def _quoted_answers(questions: Sequence[Question]) -> Iterator[str]:
    """Ids of the questions whose right option, and no other, the clip's other questions quote."""
    by_clip: dict[str, list[Question]] = {}
    for question in questions:
        by_clip.setdefault(question.clip_id, []).append(question)
    for question in questions:
        others = [other.wording for other in by_clip[question.clip_id] if other is not question]
        their_words = _words(" ".join(f"{other.prefix} {other.text}" for other in others))
        quoted = [
            option.key
            for option in question.wording.options
            if _words(option.text.partition("(")[0]) in their_words
        ]
        if quoted == [question.reference]:
            yield question.id


def _words(text: str) -> str:
    """The text's words with a space on either side, so that only whole ones match."""
    return " ".join(["", *re.findall(r"[^\W_]+", text.casefold()), ""])


def fingerprint(clip: Clip) -> str:
    """A hash of the clip's pictures and sound."""
    return media_hash(clip, ["video", "audio"])


def copy_clip(clip: Clip, mp4: Path, wav: Path | None = None) -> dict[str, Any]:
    """Encode the clip anew, and its sound apart if `wav` is given."""
    timeline, frames = read_excerpt(clip)
    sound = read_track(clip.video, timeline.span_seconds(frames))
    if sound is None and clip.sound and clip.sound.exists():
        sound = read_track(clip.sound)
    write_span(mp4, timeline, frames, timeline.size, sound, crf=CRF)
    if wav and (mono := read_sound(clip, ["audio"], "card")) is not None:
        with replacing(wav) as scratch:
            scratch.write_bytes(wav_bytes(mono))
    return {"frames": len(frames)}
