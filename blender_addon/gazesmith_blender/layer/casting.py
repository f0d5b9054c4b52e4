"""Which character has which voice: by name where one is given, and else in order."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from bpy.types import Object

from ..core.errors import AddonError
from ..protocol.dialogue import MAX_SPEAKERS
from .turns import Cast

_SAYS_NOTHING = {"rig", "armature", "char", "character", "speaker", "channel", "the", "a"}


def named(labels: Iterable[str], characters: Sequence[Object]) -> Object | None:
    """The one character that a label names, as "ana_03.wav" names "Ana Rig"."""
    words = {character: _words(character.name) for character in characters}
    uses = Counter(word for own in words.values() for word in own)
    for label in labels:
        exact = [each for each in characters if each.name.casefold() == label.casefold()]
        telling = {word for word in _words(label) if uses[word] == 1}
        if len(found := exact or [each for each in characters if words[each] & telling]) == 1:
            return found[0]
    return None


def cast(voices: Sequence[str], characters: Sequence[Object], chosen: Cast) -> Cast:
    """Voices that are left over are off screen, and characters that are left over listen.

    `chosen` has voices that are cast already.
    """
    players = {name: obj for name, obj in chosen if name in voices}
    for voice in (each for each in voices if each not in players):
        if (character := named([voice], characters)) and character not in players.values():
            players[voice] = character
    free = [character for character in characters if character not in players.values()]
    if len(characters) > MAX_SPEAKERS:
        if len(players) < len(voices):
            raise too_many(characters)
        free = []  # the rest are extras
    speaking = [(v, players[v] if v in players else free.pop(0) if free else None) for v in voices]
    return speaking + [(each.name, each) for each in free[: MAX_SPEAKERS - len(voices)]]


def too_many(characters: Sequence[Object]) -> AddonError:
    return AddonError(
        f"A dialogue can have {MAX_SPEAKERS} characters, and there are {len(characters)}. "
        "Choose those who take part, or name each track after its character."
    )


def _words(name: str) -> set[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFC", name))
    return set(re.findall(r"[^\W\d_]+", spaced.casefold())) - _SAYS_NOTHING
