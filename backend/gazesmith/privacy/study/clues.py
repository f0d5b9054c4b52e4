"""What each part of a path says about whose file it is."""

import re
import unicodedata
from typing import NamedTuple

from gazesmith_blender.core.footage import PICTURE_SUFFIXES, suffix_of

ID = re.compile(r"[a-z]{0,3}\d{2,4}")

_LABEL = re.compile(
    r"(?<![^\W_])(?:sub-(?!stud)([^\W_]+)"
    r"|(?:sub|subj|subject|participant|person|proband|observer|user|pp|vp)[-_ ]?(\d+)"
    r"|(?:subject|participant)[-_ ]([a-z])(?![^\W_])"
    r"|p(\d{2,4})(?:[a-z]\d*)?(?![^\W_]))"
)
_YEAR = r"(?:19|20)\d\d"
_DATE = re.compile(
    rf"""(?<!\d)
    (?: (?: {_YEAR}[-_. ]?[01]\d[-_. ]?[0-3]\d | \d\d?[-_.]\d\d?[-_.]{_YEAR} )
        (?: [-_t ]\d\d[-_.: ]?\d\d[-_.: ]?\d\d )?
      | (?<![^/]) {_YEAR} (?: /[01]\d/[0-3]\d | -(?:0[1-9]|1[0-2]) ) (?=/)
      | (?<![^\W\d_]) (?:\d\d?[-_. ]?)?
        (?: jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?
          | sep(?:tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)? ) [-_. ]? {_YEAR}
        (?![-_.]\d)
    )(?!\d)""",
    re.VERBOSE | re.IGNORECASE,
)
# Alone these are folders of people, and with a number they are one person.
_GROUP = re.compile(r"(control|ctrl|patient|case|healthy|adult|child|children|infant|pilot)s?")
# Each of these may number its own people from 1.
_COHORT = re.compile(rf"{_GROUP.pattern}|(site|lab|cent(er|re)|group|cohort)([-_ ].+|.|\d+)")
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
        | left|right|od|os|both|cam|camera|ir|nir|rgb|world|scene|sensor|module|segment|ps
        | eyelink|tobii|neon|varjo|smi|cloud|core|timeserie|output|mask
        )s?\d* | [lrv]\d?""",
    re.VERBOSE,
)
_ALSO_NAMES = frozenset({"Iris", "Val", "Cam", "Day", "Read", "Case", "Child", "Weeks"})
_GLUED = re.compile(r"(?<=[a-z]{2})(?=[A-Z])|(?<=\d\d)(?=[LRST]\d*$)")  # aliceL, S1001L01


class Clue(NamedTuple):
    words: tuple[str, ...]
    in_folder: bool


def plain(text: str) -> str:
    """macOS spells an accent as a letter of its own."""
    return unicodedata.normalize("NFC", text).casefold()


def label_in(path: str) -> str | None:
    if not (match := _LABEL.search(plain(path))):
        return None
    return f"sub-{match[match.lastindex or 0].lstrip('0').zfill(2)}"


def without_label(name: str) -> str:
    return _LABEL.sub(" ", plain(name))


def cohort_in(path: str) -> str:
    return " ".join(filter(_COHORT.fullmatch, plain(path).split("/")[:-1]))


def clues_in(path: str) -> list[Clue]:
    """What could be a person's name in each part of a path, from the left."""
    path = unicodedata.normalize("NFC", path).removesuffix(".gz")
    *folders, stem = _DATE.sub(" date0 ", re.sub(r"\.[^./]*$", "", path)).split("/")
    clues = [Clue(_name_in(_words(folder), in_folder=True), True) for folder in folders]
    words, is_picture = _words(stem), suffix_of(path) in PICTURE_SUFFIXES
    if words and (counted := re.fullmatch(r"(\D*)(\d+)", words[-1])):
        # The last number counts a person's files, unless it is an ID: 7.csv, or mg01.png.
        letters, digits = counted.groups()
        counts = len(letters) > 3 or (is_picture and (not letters or len(digits) > 2))
        if counts and not _GROUP.fullmatch(letters.casefold()):
            words[-1:] = filter(None, [letters])
    clues.append(Clue(_name_in(words, in_folder=False), False))
    return [clue for clue in clues if clue.words]


def _words(name: str) -> list[str]:
    """A capital begins a word only if that word is nobody, so McRoe and mcroe are one name."""
    words = []
    for word in re.findall(r"[^\W_]+", re.sub("['\u2019]", "", name)):
        *start, end = _GLUED.split(word)
        is_glued = start and (_NOBODY.fullmatch(end.casefold()) or start[-1][-1].isdigit())
        words += ["".join(start), end] if is_glued else [word]
    return words


def _name_in(written: list[str], *, in_folder: bool) -> tuple[str, ...]:
    """The first run of words that could be a name. As folders, kid_01 is not kid_02."""
    name: list[str] = []
    words = [word.casefold() for word in written]
    for before, word, after, spelt in zip(
        ["", *words], words, [*words[1:], ""], written, strict=False
    ):
        serial = (after,) * (in_folder and after.isdigit() and 2 < len(after) < 6)  # 01-001
        if word.isdigit() and _GROUP.fullmatch(before):
            return (before + word,)
        if spelt in _ALSO_NAMES and not after.isdigit():
            name.append(word)
        elif _NOBODY.fullmatch(word) or _GROUP.fullmatch(word):
            if name:
                break
        elif word.isalpha():
            name.append(word)
        elif name:
            takes_number = word.isdigit() and (in_folder or len(before) <= 2)
            return (*name[:-1], "-".join([name[-1] + word, *serial])) if takes_number else (*name,)
        elif not (word.isdigit() and before.isalpha()):  # the 2 of day_2 is nobody
            return ("-".join([word, *serial]),)
    return tuple(name)
