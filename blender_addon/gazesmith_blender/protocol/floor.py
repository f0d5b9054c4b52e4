"""Who has the floor, and so whom everyone looks at.

Both ends need this: the add-on to know whose face to sample, and the backend to act around it.
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from .dialogue import Turn
from .validation import MAX_SPAN_S

HOLDS_FLOOR_S = 2.0  # through a silence this long, if nobody else takes it
MURMUR_S = 0.6  # so short a turn between two of another's is only "mm"
REACTION_S = (0.1, 0.5)  # from a new voice until a listener's eyes go to it
FORESEEN_S, FORESEEN_SHARE = (-0.45, -0.1), 0.3  # listeners often see a turn coming
ADDRESS_S = (2.2, 4.0)  # on one listener of several
HAND_OVER_S = 1.6  # at least this much of a turn's end goes to whoever speaks next
SHORTEST_LOOK_S = 1.0
DRAWS_ALL_S = 1.5  # a shorter turn draws only some of the listeners' eyes


@dataclass(frozen=True)
class Look:
    """At one speaker."""

    start_s: float
    at: int
    end_s: float | None = None  # None goes on to the end

    @property
    def span_s(self) -> tuple[float, float | None]:
        return self.start_s, self.end_s


def floors(turns: Sequence[Turn]) -> list[Turn]:
    """The turns that lead the talk, in order, joined across their own pauses."""
    joined: list[Turn] = []
    for turn in sorted(turns, key=lambda turn: (turn.start_s, -turn.end_s)):
        if joined and joined[-1].speaker != turn.speaker and turn.end_s <= joined[-1].end_s:
            continue
        if len(joined) > 1 and _goes_on(joined[-2], turn, MURMUR_S) and _is_murmur(joined[-1]):
            joined.pop()
        if joined and _goes_on(joined[-1], turn, HOLDS_FLOOR_S):
            joined[-1] = replace(joined[-1], end_s=max(joined[-1].end_s, turn.end_s))
        else:
            joined.append(turn)
    return joined


def attention(turns: Sequence[Turn], me: int, cast: Sequence[int], seed: int) -> list[Look]:
    """Whom one of `cast` attends to, from long before the first word."""
    others, leading = [each for each in cast if each != me], floors(turns)
    if not others:
        return []
    # Before the first word, all watch whoever is about to speak, who watches whoever will answer.
    opening = next((floor.speaker for floor in leading if floor.speaker != me), others[0])
    looks = [Look(min((turn.start_s for turn in turns), default=0.0) - 2 * MAX_SPAN_S, opening)]
    for place, floor in enumerate(leading):
        # Seeded anew, so that correcting one turn changes no other's looks.
        chance = random.Random(f"{seed} {round(floor.start_s * 1000)}")
        if floor.speaker != me:
            delay_s = FORESEEN_S if chance.random() < FORESEEN_SHARE else REACTION_S
            wanted = [Look(floor.start_s + chance.uniform(*delay_s), floor.speaker)]
            wanted *= chance.random() < (floor.end_s - floor.start_s) / DRAWS_ALL_S
        else:
            askers = (leading[at].speaker for at in reversed(range(place)))
            answerers = (leading[at].speaker for at in range(place, len(leading)))
            asker = next((each for each in askers if each != me), opening)
            answerer = next((each for each in answerers if each != me), None)
            wanted = list(_addressed(floor, asker, answerer, others, chance))
        for look in wanted:
            if look.at != looks[-1].at:
                start_s = max(look.start_s, looks[-1].start_s + SHORTEST_LOOK_S)
                looks += [Look(start_s, look.at)] * (start_s < floor.end_s + REACTION_S[1])
    return [*(replace(look, end_s=then.start_s) for look, then in pairwise(looks)), looks[-1]]


def _addressed(
    floor: Turn, asker: int, answerer: int | None, others: list[int], chance: random.Random
) -> Iterator[Look]:
    """A speaker answers whoever spoke last, takes in the others, and ends on who speaks next."""
    yield Look(floor.start_s, asker)
    last_s = max(floor.end_s - HAND_OVER_S - chance.random(), (floor.start_s + floor.end_s) / 2)
    time_s, at = floor.start_s + chance.uniform(*ADDRESS_S), asker
    while len(others) > 1 and time_s < last_s - ADDRESS_S[0] / 2:
        rest = [each for each in others if each != at]
        at = rest[int(chance.random() * len(rest))]
        yield Look(time_s, at)
        time_s += chance.uniform(*ADDRESS_S)
    if answerer is not None:
        yield Look(last_s, answerer)


def _goes_on(earlier: Turn, turn: Turn, within_s: float) -> bool:
    return earlier.speaker == turn.speaker and turn.start_s - earlier.end_s < within_s


def _is_murmur(turn: Turn) -> bool:
    return turn.end_s - turn.start_s < MURMUR_S
