"""Look for a large selection by swapping clips. Finding one is proof; failing proves nothing."""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence

STEPS_FOR_EACH_CLIP = 100

Place = tuple[int, int]
"""A cell and a position."""


def find_by_swapping(
    clips: Sequence[Sequence[int]], places: Mapping[Place, int]
) -> list[int] | None:
    """`clips` are rows of (number, cell, position, person, person). `places` has each one's quota.

    Where nearly everyone is needed, this takes a second, and an integer program minutes.
    """
    rng, wanted = random.Random(0), sum(places.values())
    options: dict[int, list[tuple[int, Place, int]]] = defaultdict(list)
    for number, cell, position, first, second in clips:
        if places[cell, position]:
            options[first].append((number, (cell, position), second))
            options[second].append((number, (cell, position), first))
    free, taken = list(options), dict[int, tuple[int, Place, int]]()
    chosen: dict[Place, dict[int, int]] = {place: {} for place in places}  # A person, by clip.

    def release(person: int) -> None:
        number, place, partner = taken.pop(person)
        del taken[partner], chosen[place][number]
        free.extend((person, partner))

    def has_room(place: Place) -> bool:
        return len(chosen[place]) < places[place]

    for _ in range(STEPS_FOR_EACH_CLIP * wanted):
        if not free:
            break
        person = rng.choice(free)
        gains = (each for each in options[person] if each[2] not in taken and has_room(each[1]))
        number, place, partner = next(gains, None) or rng.choice(options[person])
        if partner in taken:  # Each other move gives up exactly one clip for this one.
            if not has_room(place) and taken[partner][1] != place:
                continue
            release(partner)
        elif not has_room(place):
            release(rng.choice(list(chosen[place].values())))
        taken[person], taken[partner] = (number, place, partner), (number, place, person)
        chosen[place][number] = person
        free.remove(person)
        free.remove(partner)
        if len(taken) == 2 * wanted:
            return [number for own in chosen.values() for number in own]
    return None
