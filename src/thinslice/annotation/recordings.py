"""Which recording an annotation file is about."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from thinslice.annotation.formats.naming import named_after
from thinslice.annotation.notes import Notes
from thinslice.annotation.records import AnnotationFile, Tier
from thinslice.core.names import caseless, composed

WORD = re.compile(r"[^\W_]+")  # visit01 and anna, in visit01_anna
ENDS_IN_A_NAME = re.compile(r"(?P<recording>.*[^\W_])[\W_]+(?P<coder>[^\W\d_]+\d?)")  # v01_anna
CODER_ALONE = re.compile(  # anna, coder_b or rater2, and not visit2 or garden_anna
    r"[^\W\d_]+|(?:coder|rater|observer|annotator|ra)[\W_]*(?:\d|[^\W\d_]+)", re.IGNORECASE
)
UNNAMED = "the recording"
"""What a recording is called if no file names it."""

OF_NO_RECORDING = (
    "These files are left out, as they are about none of the recordings, or could be about "
    "several. Link each to its video, or name it alike"
)
NAMED_OTHERWISE = "These files are named for one recording and link another. Check each"
OF_THE_ONLY_RECORDING = (
    "These files neither link a video nor name one, and are each taken as one coder's work on the "
    "same recording"
)


def words_of(name: str) -> tuple[str, ...]:
    """A name's runs of letters and digits, in lower case."""
    return tuple(WORD.findall(caseless(name)))


class Recordings:
    """The recordings that files may be about. One whose name is taken has folders: `day1/a`."""

    def __init__(self, names: Collection[str], files: Sequence[AnnotationFile] = ()) -> None:
        """`files` are all that will be asked about, for those that have only a coder's name."""
        self._exact = {composed(name): name for name in names}
        self._by_words: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for name in names:
            self._by_words[_last_words(name)].append(name)
        self._by_path: dict[Path, str] = {}
        of_coders = _named_after_coders(files)
        if len(names) == 1 and not any(self._names_in(file.path.stem) for file in of_coders):
            self._by_path = {file.path: next(iter(names)) for file in of_coders}

    def meant_by(
        self, file: AnnotationFile, tier: Tier, notes: Notes, *, is_only_one: bool
    ) -> str | None:
        """The recording that a tier states or, in a file of only one, that its name gives."""
        paths = (tier.media, str(file.path.absolute()))
        stated = self._exact.get(composed(tier.recording))
        stated = stated or _only_one(self._by_words.get(_last_words(tier.recording), []), paths)
        named = self._named_for(file, paths) if is_only_one else None

        if not tier.media:
            recording = stated or named or _only_one(self._names_in(tier.recording), paths)
            if recording is None and (recording := self._by_path.get(file.path)):
                notes.add(OF_THE_ONLY_RECORDING, str(file.path))
        elif _has_run(words_of(file.path.stem), words_of(tier.recording)):
            recording = stated  # visit01_b_anna.eaf, which links visit01_b, is not about visit01.
        else:
            recording = stated or named
            if named and named != stated:
                place = f"{file.path} (links {tier.recording}, taken as {recording})"
                notes.add(NAMED_OTHERWISE, place)
        if recording is None:
            notes.add(OF_NO_RECORDING, f"{file.path} ({tier.recording})")
        return recording

    def _named_for(self, file: AnnotationFile, paths: Sequence[str]) -> str | None:
        """The recording whose name is in the file's, or else is its folder's."""
        folder = words_of(file.path.absolute().parent.name)
        return _only_one(self._names_in(file.path.stem) or self._by_words.get(folder, []), paths)

    def _names_in(self, text: str) -> list[str]:
        """The recordings with the longest name that is in the text, by whole words."""
        words = words_of(text)
        for length in range(len(words), 0, -1):
            runs = {words[first : first + length] for first in range(len(words) - length + 1)}
            if names := [name for run in runs for name in self._by_words.get(run, [])]:
                return names
        return []


def _named_after_coders(files: Sequence[AnnotationFile]) -> list[AnnotationFile]:
    """The files that link no video, if each has a coder's name and no other: `anna`, `coder2`."""
    unlinked = [file for file in files if not any(tier.media for tier in file.tiers)]
    for file in unlinked:
        names_no_recording = all(tier.recording == named_after(file.path) for tier in file.tiers)
        if not (names_no_recording and CODER_ALONE.fullmatch(composed(file.path.stem))):
            return []
    are_distinct = len({caseless(file.path.stem) for file in unlinked}) == len(unlinked)
    return unlinked if are_distinct else []


def _last_words(recording: str) -> tuple[str, ...]:
    return words_of(recording.rpartition("/")[2])


def _only_one(names: Sequence[str], paths: Sequence[str]) -> str | None:
    """The only name, or else the only one whose folders are in one of the paths."""
    if len(names) == 1:
        return names[0]
    for path in map(words_of, paths):
        fitting = [name for name in names if _has_run(path, words_of(name.rpartition("/")[0]))]
        if len(fitting) == 1:
            return fitting[0]
    return None


def _has_run(words: tuple[str, ...], run: tuple[str, ...]) -> bool:
    return any(words[first : first + len(run)] == run for first in range(len(words) + 1))


def recordings_in(files: Sequence[AnnotationFile]) -> list[str]:
    """The recordings that these files are about, going by the files alone.

    Files that link no video, and are called `visit01_anna` and `visit01_ben`, are about `visit01`.
    `visit02_anna` is then about `visit02`, though Ben skipped it.
    """
    if len(files) > 1 and len(_named_after_coders(files)) == len(files):
        return [UNNAMED]
    spellings: dict[str, str] = {}
    uses = Counter[str]()
    unlinked = []
    for file in files:
        for name, media in {tier.recording: tier.media for tier in file.tiers}.items():
            spellings.setdefault(caseless(name), name)
            uses[caseless(name)] += 1
            if not media:
                unlinked.append(name)

    # A name that several files have is a recording's, and its last word is no coder.
    splits = [
        match
        for name in unlinked
        if uses[caseless(name)] == 1 and (match := ENDS_IN_A_NAME.fullmatch(name))
    ]
    uses.update(caseless(split["recording"]) for split in splits)
    coders = {
        caseless(split["coder"]) for split in splits if uses[caseless(split["recording"])] > 1
    }
    for split in splits:
        if caseless(split["coder"]) in coders:
            del spellings[caseless(split.string)]
            spellings.setdefault(caseless(split["recording"]), split["recording"])
    return sorted(spellings.values())
