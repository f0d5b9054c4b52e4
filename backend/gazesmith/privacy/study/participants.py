"""Telling from the paths of a study's files whose each one is.

A path is read from the left, and the first word that says nothing of sessions, tasks, dates or
devices is the person. A label such as sub-01 or P07 wins wherever it stands.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import PurePosixPath
from typing import NamedTuple

from gazesmith.core.errors import GazesmithError
from gazesmith_blender.core.footage import PICTURE_SUFFIXES, suffix_of

UNNAMED = "(unnamed)"
MAX_PATTERN = 200  # characters
_MAX_WILDCARDS = 8

_LABEL = re.compile(
    r"(?<![^\W_])(?:sub-([^\W_]+)"
    r"|(?:sub|subj|subject|participant|person|proband|observer|user|pp|vp)[-_ ]?(\d+)"
    r"|p(\d{2,4})(?![^\W_]))"
)
_ID = re.compile(r"[a-z]{0,3}\d{2,4}")
_DATE = re.compile(
    r"(?<!\d)(?:(?:19|20)\d\d[-_. ]?[01]\d[-_. ]?[0-3]\d|\d\d?[-_.]\d\d?[-_.](?:19|20)\d\d)"
    r"(?:[-_t ]\d\d[-_.: ]?\d\d[-_.: ]?\d\d)?(?!\d)"
)
# Alone these are folders of people, and with a number they are one person.
_GROUP = re.compile(r"(control|ctrl|patient|case|healthy|adult|child|children|infant|pilot)s?")
_NOBODY = re.compile(
    r"""( session|sess?|visit|day|week|month|wave|round|time|timepoint|run|trial|block|take|part
        | phase|pre|post|before|after|baseline|follow|up|followup|test|retest|train|val|practice
        | morning|evening|(mon|tues|wednes|thurs|fri|satur|sun)day|date
        | task|cond|condition|exp|experiment|study|site|lab|group|cohort|batch|stimulus|stimuli
        | read|reading|search|fixation|saccade|antisaccade|pursuit|free|viewing|rest|text
        | calib|calibration|validation
        | data|dataset|raw|rawdata|sourcedata|derivative|export|original|source|result|backup|copy
        | subject|participant|people|person|beh|file|log|sample|report|csv|tsv|asc|edf|png|jpg|mp
        | recording|rec|video|vid|clip|movie|image|img|dsc|picture|pic|photo|frame|still|capture
        | eye|eyetrack|eyetracking|tracker|tracking|et|gaze|gazedata|livedata|position|pupil|iris
        | left|right|l|r|od|os|both|cam|camera|ir|nir|rgb|world|scene|sensor|module|segment|ps|v
        | eyelink|tobii|neon|varjo|smi|cloud|core|timeserie|output|mask
        )s?\d*""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Grouping:
    of_file: dict[str, str]  # each file's participant; one that a pattern misses is not here
    assumed: str  # in words, for the user to check


class _Clue(NamedTuple):
    words: tuple[str, ...]
    in_folder: bool


_Clues = dict[str, list[_Clue]]  # of each path


def group(paths: Sequence[str], pattern: str | None) -> Grouping:
    """`paths` are relative to the study's folder. Without a `pattern`, the layout is guessed."""
    if pattern is not None:
        return _by_pattern(paths, pattern)
    labelled = {path: label for path in paths if (label := _label(path))}
    clues = _without_shared({path: _clues(path) for path in paths if path not in labelled})
    firsts = _firsts(_without_sessions(_without_pools(clues)))
    names = dict.fromkeys(clues, UNNAMED) | _without_tasks(firsts) | labelled
    ways = {
        "by a label such as sub-01 or P01": bool(labelled),
        "by the name of a folder": any(clue.in_folder for clue in firsts.values()),
        "by how a file's name begins": not all(clue.in_folder for clue in firsts.values()),
    }
    told = " and ".join(way for way, used in ways.items() if used)
    assumed = f"They were told apart {told}." if told else "No path tells people apart."
    if told and (unnamed := len(clues) - len(firsts)):
        assumed += f" Whatever names nobody ({unnamed:,} of the files) is taken for one person."
    return Grouping({path: names[path] for path in paths}, assumed)


def compile_pattern(pattern: str) -> re.Pattern[str]:
    """`{}` is the participant, `*` any text within one name, and `**/` any folders."""
    pieces = re.split(r"(\{\w*\}|\*\*/|\*+)", _plain(pattern).replace("\\", "/").rstrip("/"))
    if len(pattern) > MAX_PATTERN or len(pieces) > 2 * _MAX_WILDCARDS or not any(pieces):
        raise GazesmithError(
            f"--participants must have 1 to {MAX_PATTERN} characters and under {_MAX_WILDCARDS} "
            'wildcards. Mark the person in a path with {}, as in "*/{}" or "{}_*".'
        )
    parts = [re.escape(piece) for piece in pieces]
    parts[1::2] = [
        "([^/]+?)" if mark[0] == "{" else "(?:[^/]+/)*?" if mark == "**/" else "[^/]*?"
        for mark in pieces[1::2]
    ]
    return re.compile("".join(parts) + r"(?:/|(?:\.[^/.]+)?$)")


def _by_pattern(paths: Sequence[str], pattern: str) -> Grouping:
    compiled = compile_pattern(pattern)
    matches = {path: match for path in paths if (match := compiled.match(_plain(path)))}
    if not matches:
        raise GazesmithError(
            f'--participants "{pattern}" fits no file, such as {paths[0]}. Write such a path with '
            '{} for the person and * for what varies, as in "*/{}" or "{}_*".'
        )
    names = {path: " ".join(match.groups()) or UNNAMED for path, match in matches.items()}
    return Grouping(names, f'They were told apart by the pattern "{pattern}".')


def _plain(text: str) -> str:
    """macOS spells an accent as a letter of its own."""
    return unicodedata.normalize("NFC", text).casefold()


def _label(path: str) -> str | None:
    if not (match := _LABEL.search(_plain(path))):
        return None
    return f"sub-{(match[1] or match[2] or match[3]).lstrip('0').zfill(2)}"


def _clues(path: str) -> list[_Clue]:
    """What could be a person's name in each part of a path, from the left."""
    file = PurePosixPath(_plain(path).removesuffix(".gz"))
    clues = [_Clue(_name_in(_words(folder), numbered=True), True) for folder in file.parent.parts]
    words, is_picture = _words(file.stem), file.suffix in PICTURE_SUFFIXES
    if words and (counted := re.fullmatch(r"(\D*)(\d+)", words[-1])):
        # The last number counts a person's files, unless it is an ID: 7.csv, or mg01.png.
        letters, digits = counted.groups()
        if len(letters) > 3 or (is_picture and (not letters or len(digits) > 2)):
            words[-1:] = filter(None, [letters])
    clues.append(_Clue(_name_in(words, numbered=False), False))
    return [clue for clue in clues if clue.words]


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", _DATE.sub(" date0 ", name))


def _name_in(words: list[str], *, numbered: bool) -> tuple[str, ...]:
    """The first run of words that could be a name. If `numbered`, kid_01 is not kid_02."""
    name: list[str] = []
    for before, word in zip(["", *words], words, strict=False):
        if word.isdigit() and _GROUP.fullmatch(before):
            return (before + word,)
        if _NOBODY.fullmatch(word) or _GROUP.fullmatch(word):
            if name:
                break
        elif word.isalpha():
            name.append(word)
        elif name:
            takes_number = word.isdigit() and (numbered or len(before) <= 2)
            return (*name[:-1], name[-1] + word) if takes_number else tuple(name)
        elif not (word.isdigit() and before.isalpha()):  # the 2 of day_2 is nobody
            return (word,)
    return tuple(name)


def _without_shared(clues: _Clues, levels: int = 4) -> _Clues:
    """A folder or a prefix that everyone shares is the study's name, if people follow it."""
    firsts = _firsts(clues)
    inside = {path: clue for path, clue in firsts.items() if clue.in_folder} or firsts
    names = {clue.words for clue in inside.values()}
    if not levels or len({words[0] for words in names}) != 1 or _ID.fullmatch(min(names)[0]):
        return clues
    if len(names) > 1 and any(clue.in_folder for clue in inside.values()):
        return clues
    rest = {path: clues[path][1:] or _clues_after(path, clue) for path, clue in inside.items()}
    rest = _without_shared(rest, levels - 1)
    return clues | rest if _are_people(list(_firsts(rest).values())) else clues


def _without_pools(clues: _Clues) -> _Clues:
    """A folder of mg01_1, mg01_2, mg02_1 holds several people, unless others have those too."""
    ids: dict[_Clue, list[str]] = defaultdict(list)
    for path, found in clues.items():
        if len(found) == 2 and not found[1].in_folder:
            word = found[1].words[0]
            is_frame = word.isdigit() and suffix_of(path) in PICTURE_SUFFIXES
            ids[found[0]] += [word] * bool(_ID.fullmatch(word) and not is_frame)
    folders_with = Counter(word for words in ids.values() for word in set(words))
    pools = {
        folder
        for folder, words in ids.items()
        if 1 < len(set(words)) < len(words) and all(folders_with[word] == 1 for word in words)
    }
    return {
        path: found[1:] if found[1:] and found[0] in pools else found
        for path, found in clues.items()
    }


def _firsts(clues: _Clues) -> dict[str, _Clue]:
    return {path: found[0] for path, found in clues.items() if found}


def _clues_after(path: str, clue: _Clue) -> list[_Clue]:
    """In a file's name, beyond the first word of `clue`."""
    name = _plain(PurePosixPath(path).name)
    return [] if clue.in_folder else _clues(name.partition(clue.words[0])[2].lstrip("_-. "))


def _are_people(clues: list[_Clue]) -> bool:
    """Files with unrelated names, one of each, are more likely one person's than several's."""
    counts = Counter(clue.words for clue in clues)
    return len(counts) > 1 and any(
        clue.in_folder or counts[clue.words] > 1 or not clue.words[-1].isalpha() for clue in clues
    )


def _without_sessions(clues: _Clues) -> _Clues:
    """Where the same names come back under each folder, the more numerous are the people.

    Files and plain numbers are more often stimuli and trials, unless they are under S1 or T2.
    """
    deep = {path: found for path, found in clues.items() if len(found) > 1}
    pairs = {(found[0].words, found[1]) for found in deep.values()}
    outer, inner = {words for words, _ in pairs}, {clue for _, clue in pairs}
    if all(re.fullmatch(r"[st]\d", words[0]) for words in outer):
        are_people = len(inner) >= len(outer) and all(
            clue.in_folder or len(clue.words[0]) > 2 for clue in inner
        )
    else:
        are_people = len(inner) > len(outer) and all(
            clue.in_folder and not clue.words[0].isdigit() for clue in inner
        )
    if are_people and len(pairs) >= 1.5 * len(inner) and 2 * len(deep) > len(clues):
        return clues | {path: found[1:] for path, found in deep.items()}
    return clues


def _without_tasks(clues: dict[str, _Clue]) -> dict[str, str]:
    """In roe_faces and doe_faces the second word is a task, and in roe_jane it is a name."""
    names = {clue.words for clue in clues.values()}
    following = Counter(word for words in names for word in set(words[1:]))
    people = len({words[0] for words in names})
    tasks = {word for word, count in following.items() if count > max(1, people / 2)}
    return {
        path: " ".join([words[0], *takewhile(lambda word: word not in tasks, words[1:])])
        for path, (words, _) in clues.items()
    }
