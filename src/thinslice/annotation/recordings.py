"""Which recording an annotation file is about."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from thinslice.annotation.notes import Notes
from thinslice.annotation.records import AnnotationFile, Tier
from thinslice.core.names import caseless, composed

WORD = re.compile(r"[^\W_]+")  # visit01 and anna, in visit01_anna
ENDS_IN_A_NAME = re.compile(r"(?P<recording>.*[^\W_])[\W_]+[^\W\d_]+\d?")  # visit01_anna, v2 ra1

OF_NO_RECORDING = (
    "These files are left out, as they are about none of the recordings, or could be about "
    "several. Link each to its video, or name it alike"
)
NAMED_OTHERWISE = "These files are named for one recording and link another. Check each"


def words_of(name: str) -> tuple[str, ...]:
    """A name's runs of letters and digits, in lower case."""
    return tuple(WORD.findall(caseless(name)))


class Recordings:
    """The recordings that files may be about. One whose name is taken has folders: `day1/a`."""

    def __init__(self, names: Collection[str]) -> None:
        self._exact = {composed(name): name for name in names}
        self._by_words: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for name in names:
            self._by_words[_last_words(name)].append(name)

    def meant_by(
        self, file: AnnotationFile, tier: Tier, notes: Notes, *, is_only_one: bool
    ) -> str | None:
        """The recording that a tier states or, in a file of only one, that its name gives."""
        paths = (tier.media, str(file.path.absolute()))
        stated = self._exact.get(composed(tier.recording))
        stated = stated or _only_one(self._by_words.get(_last_words(tier.recording), []), paths)
        named = self._named_for(file, paths) if is_only_one else None

        if not tier.media:
            recording = stated or named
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
        """The recording with the longest name that is in the file's, or else is its folder's."""
        words = words_of(file.path.stem)
        for length in range(len(words), 0, -1):
            runs = {words[first : first + length] for first in range(len(words) - length + 1)}
            if names := [name for run in runs for name in self._by_words.get(run, [])]:
                return _only_one(names, paths)
        folder = words_of(file.path.absolute().parent.name)
        return _only_one(self._by_words.get(folder, []), paths)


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
    """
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
    shortened = {
        name: match["recording"]
        for name in unlinked
        if uses[caseless(name)] == 1 and (match := ENDS_IN_A_NAME.fullmatch(name))
    }
    uses.update(map(caseless, shortened.values()))
    for name, recording in shortened.items():
        if uses[caseless(recording)] > 1:
            del spellings[caseless(name)]
            spellings.setdefault(caseless(recording), recording)
    return sorted(spellings.values())
