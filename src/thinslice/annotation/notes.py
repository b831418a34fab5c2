"""Gather what a user should know about their annotations, to say each thing once."""

from thinslice.core.errors import abridged

MAX_PLACES = 6


class Notes:
    """Things to report, each with the places where it was met."""

    def __init__(self) -> None:
        self._places: dict[str, dict[str, None]] = {}

    def add(self, heading: str, place: str) -> None:
        """Note one more place under a heading, which is a sentence without its full stop."""
        self._places.setdefault(heading, {})[place] = None

    def sentences(self) -> tuple[str, ...]:
        """Each heading with its first few places, and a count of the rest."""
        return tuple(
            f"{heading}: {abridged(list(places), MAX_PLACES)}."
            for heading, places in self._places.items()
        )
