"""What is wrong with a data folder, before any money or GPU time is spent on it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from os import PathLike
from typing import Any

from thinslice.benchmarks import Benchmark, Rules, read_benchmark
from thinslice.benchmarks.transcripts import TranscriptFiles
from thinslice.core.console import progress
from thinslice.core.errors import InputError, MediaError, MissingMediaError
from thinslice.core.records import Clip
from thinslice.media.clips import read_sound_file, verify_video
from thinslice.media.sampling import clip_range
from thinslice.media.sound import has_sound
from thinslice.media.timeline import Timeline, read_timeline
from thinslice.media.worker import MediaWorkers

MAX_CLOCK_GAP_SECONDS = 0.5
# A run is right in spite of these.
NOTICES = frozenset({"clock_difference"})


@dataclass(frozen=True, slots=True)
class Finding:
    """One thing that is wrong, or worth knowing."""

    kind: str
    """`schema`, `missing_media`, `damaged_media`, `past_end` or `clock_difference`."""
    message: str
    """What and where it is."""
    clip_id: str | None = None
    """The clip that it concerns, if it is about media."""


@dataclass(frozen=True, slots=True)
class Count:
    """How many of something the set has, beside what its card states."""

    name: str
    """`questions`, `clips`, `sources`, or a tag and its value."""
    found: int
    """How many the table has."""
    card: int | None
    """How many the card states, if it does."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Checked:
    """What `check` found."""

    benchmark: str
    """The benchmark's name."""
    title: str
    """The set's title."""
    table: str
    """The path of its table."""
    revision: str | None
    """The Hub commit, for a folder that `fetch` made."""
    ok: bool
    """Whether a run would meet no fault."""
    matches_card: bool | None
    """Whether the counts are the card's; `None` where the card gives none."""
    counts: Sequence[Count]
    """The numbers of questions, clips and sources, and of questions by tag."""
    findings: Sequence[Finding]
    """Every fault and notice."""

    def to_dict(self) -> dict[str, Any]:
        """What `check --json` prints."""
        return asdict(self)


def check(
    name: str | PathLike[str],
    data: str | PathLike[str] | None = None,
    *,
    split: str | None = None,
    decode_timeout: float | None = None,
) -> Checked:
    """Look for bad rows and bad media in a benchmark or set file, and count its questions."""
    benchmark = read_benchmark(name, data, split=split)
    # A codebook has no rows: its faults are recordings that cannot be read.
    kind = "damaged_media" if benchmark.rules.is_codebook else "schema"
    findings = [Finding(kind, fault) for fault in benchmark.faults]
    if not benchmark.questions and not findings:
        findings.append(Finding("schema", "the table has a header but no rows"))
    clips = sorted(benchmark.clips.values(), key=lambda clip: clip.video)
    with (
        MediaWorkers(decode_timeout) as workers,
        TranscriptFiles(benchmark, workers) as transcripts,
        progress("Clips", len(clips)) as advance,
    ):
        for clip in clips:
            try:
                of_clip = workers.call(clip.video, inspect_clip, clip, benchmark.rules)
            except MediaError as error:
                of_clip = [_unreadable(clip, error)]
            of_clip += _inspect_transcript(clip, transcripts, of_clip)
            cause = benchmark.unavailable.get(clip.source)
            findings += [_with_cause(finding, cause) for finding in of_clip]
            advance(1)
    return Checked(
        benchmark=benchmark.rules.name,
        title=benchmark.rules.title,
        table=str(benchmark.table),
        revision=benchmark.revision,
        ok=all(finding.kind in NOTICES for finding in findings),
        matches_card=benchmark.matches_card(),
        counts=_counts(benchmark),
        findings=findings,
    )


def inspect_clip(clip: Clip, rules: Rules) -> list[Finding]:
    """What is wrong with one clip's video and sound."""
    findings = []
    for inspect in (_inspect_video, _inspect_sound):
        try:
            findings.extend(inspect(clip, rules))
        except (MediaError, InputError) as error:
            findings.append(_unreadable(clip, error))
    return findings


def _inspect_video(clip: Clip, rules: Rules) -> list[Finding]:
    if "video" not in rules.inputs:
        return []
    timeline = read_timeline(clip.video)
    try:
        frames = clip_range(timeline, clip.span)
    except MediaError as error:
        return [Finding("past_end", str(error), clip.id)]
    verify_video(clip.video, frames)
    findings = []
    if "audio" in rules.default_inputs and not has_sound(clip.video):
        findings.append(Finding("damaged_media", f"{clip.video} has no sound track.", clip.id))
    if rules.has_paper_clock and (difference := _clock_difference(timeline, clip, frames)):
        findings.append(Finding("clock_difference", difference, clip.id))
    return findings


def _inspect_sound(clip: Clip, rules: Rules) -> list[Finding]:
    if clip.sound is None:
        return []
    is_needed = clip.needs_sound_file or "audio" in rules.default_inputs
    if is_needed or (clip.sound.exists() and has_sound(clip.sound)):
        read_sound_file(clip, clip.sound, "card")
    return []


def _inspect_transcript(
    clip: Clip, transcripts: TranscriptFiles, known: Sequence[Finding]
) -> list[Finding]:
    """A transcript's fault, unless it is the video's, which is needed to cut it to frames."""
    try:
        if clip.transcript:
            transcripts.words(clip)
    except MediaError as error:
        if all(finding.message != str(error) for finding in known):
            return [_unreadable(clip, error)]
    return []


def _clock_difference(timeline: Timeline, clip: Clip, frames: range) -> str | None:
    """How the clip differs on the paper clock, if it does by much."""
    try:
        official = clip_range(timeline, clip.span, "paper")
    except MediaError:
        return "on the paper clock it runs past the end"
    ends = zip(timeline.span_seconds(official), timeline.span_seconds(frames), strict=True)
    gap = max((paper - card for paper, card in ends), key=abs)
    if abs(gap) <= MAX_CLOCK_GAP_SECONDS:
        return None
    return f"the paper clock is {abs(gap):.2f} s {'later' if gap > 0 else 'earlier'}"


def _unreadable(clip: Clip, error: Exception) -> Finding:
    kind = "missing_media" if isinstance(error, MissingMediaError) else "damaged_media"
    return Finding(kind, str(error), clip.id)


def _with_cause(finding: Finding, cause: str | None) -> Finding:
    if finding.kind != "missing_media" or not cause:
        return finding
    return Finding(finding.kind, f"{finding.message} When fetched: {cause}", finding.clip_id)


def _counts(benchmark: Benchmark) -> list[Count]:
    counts, card = benchmark.counts(), benchmark.rules.card_counts.get(benchmark.split, {})
    return [Count(name, counts.get(name, 0), card.get(name)) for name in {**counts, **card}]
