"""The demo's cartoons: two people look, give and react, among things that are easy to name."""

import random
from collections.abc import Iterable
from dataclasses import dataclass

from thinslice.building.demo.drawing import PLACES, Canvas, Gaze
from thinslice.building.demo.people import CHILD, COMPANIONS, FACES, person
from thinslice.building.demo.scenes import SceneQuestion
from thinslice.building.demo.things import GAMES, GIFTS, SIGHTS, SURPRISES, Pen

SECONDS = 6
SURPRISE_SECOND = 2
GIFT_SECOND = 4
REACTION_SECOND = 5
FEET = 330
PEOPLE = {"child": "on the left, in a red shirt", "companion": "on the right"}
PREFIX = "The child is on the left, in a red shirt."


@dataclass(frozen=True, slots=True)
class Story:
    """What happens in one cartoon. Its pictures and its answers both follow from this."""

    place: str
    """The backdrop, from `PLACES`."""
    companion: str
    """Who is with the child, from `COMPANIONS`."""
    game: str
    """What the child does at first, from `GAMES`."""
    sight: str
    """What both look at meanwhile, from `SIGHTS`."""
    surprise: str
    """What then appears overhead, from `SURPRISES`."""
    gift: str
    """What the companion then gives the child, from `GIFTS`."""
    reaction: str
    """What the child does last, from `FACES`."""

    def draw(self, second: float, canvas: Canvas) -> None:
        """Draw the people and things as they are at this moment."""
        # Within a second of the surprise, the toy and the sight sink out of the picture.
        surprised = _progress(second, since=SURPRISE_SECOND)
        if surprised < 1:
            GAMES[self.game](Pen(canvas, 172, 275 + 300 * surprised, 1.05))
            SIGHTS[self.sight](Pen(canvas, 305, 275 + 300 * surprised, 1.05))
        if second >= SURPRISE_SECOND:
            SURPRISES[self.surprise](Pen(canvas, 220, -80 + 160 * surprised, 1.15))

        is_giving = second >= GIFT_SECOND
        if is_giving:
            gaze = Gaze(1, 0.3)
        elif second >= SURPRISE_SECOND:
            gaze = Gaze(0.5, -0.9)
        else:
            gaze = Gaze(0.9, 0.5)
        face = self.reaction if second >= REACTION_SECOND else None
        is_reaching = second < SURPRISE_SECOND or is_giving  # For the toy, or for the gift.
        person(Pen(canvas, 60, FEET), CHILD, gaze, face, reach=1 if is_reaching else 0)
        look, mirrored = COMPANIONS[self.companion], Gaze(-gaze.across, gaze.down)
        person(Pen(canvas, 415, FEET), look, mirrored, reach=-1 if is_giving else 0)
        if is_giving:
            handed = _progress(second, since=GIFT_SECOND)
            GIFTS[self.gift](Pen(canvas, 310 - 125 * handed, 255, 1.3))

    def choice_questions(self) -> list[SceneQuestion]:
        """One multiple-choice question of each of NEST's subtypes."""
        asked = (
            ("C1", "Who is the person on the right?", self.companion, COMPANIONS),
            ("C2", "Where does this take place?", self.place, PLACES),
            ("C3", "What is the main activity?", self.game, GAMES),
            ("B1", "What do the two look at together, at the start?", self.sight, SIGHTS),
            ("B2", "What is the child looking at, at 4.5 seconds?", self.gift, GIFTS),
            ("B3", "What appears overhead at 2.0 seconds?", self.surprise, SURPRISES),
            ("I1", "After the two look up, what is the child given?", self.gift, GIFTS),
            ("I2", "What makes the two look up?", self.surprise, SURPRISES),
            ("I3", "What does the child do on getting the gift?", self.reaction, FACES),
        )
        return [
            SceneQuestion(code, text, answer, list(options))
            for code, text, answer, options in asked
        ]

    def open_question(self) -> SceneQuestion:
        """The request for a description, with the story as its answer."""
        told = (
            f"A child is {self.game.lower()}, until {self.surprise.lower()} appears. "
            f"{self.companion} gives the child {self.gift.lower()}, "
            f"and the child {self.reaction.lower()}."
        )
        return SceneQuestion("O", "Describe the interaction in this clip.", told, [])


def _progress(second: float, since: float) -> float:
    """How much is over of a move that takes one second, from 0 to 1."""
    return min(1.0, max(0.0, second - since))


def deal_stories(repeats: int, rng: random.Random) -> list[Story]:
    """Random stories, in which each of a factor's four levels comes `repeats` times."""

    def deck(levels: Iterable[str]) -> list[str]:
        cards = list(levels) * repeats
        rng.shuffle(cards)
        return cards

    factors: list[Iterable[str]] = [PLACES, COMPANIONS, GAMES, SIGHTS, SURPRISES, GIFTS, FACES]
    decks = [deck(levels) for levels in factors]
    return [Story(*levels) for levels in zip(*decks, strict=True)]
