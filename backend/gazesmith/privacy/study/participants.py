"""Telling from the paths of a study's files whose each one is.

A path is read from the left, and the first word that says nothing of sessions, tasks, dates or
devices is the person. A label such as sub-01 or P07 wins wherever it stands.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import PurePosixPath

from gazesmith.core.errors import GazesmithError
from gazesmith.privacy.study.clues import (
    ID,
    Clue,
    clues_in,
    cohort_in,
    label_in,
    plain,
    without_label,
)
from gazesmith.privacy.study.doubts import UNNAMED, doubts_about
from gazesmith_blender.core.footage import PICTURE_SUFFIXES, VIDEO_SUFFIXES, suffix_of

MAX_PATTERN = 200  # characters
_MAX_WILDCARDS = 8


@dataclass(frozen=True)
class Grouping:
    of_file: dict[str, str]  # each file's participant; one that a pattern misses is not here
    assumed: str  # in words, for the user to check
    doubts: list[str] = field(default_factory=list)


_Clues = dict[str, list[Clue]]  # of each path


def group(paths: Sequence[str], pattern: str | None) -> Grouping:
    """`paths` are relative to the study's folder. Without a `pattern`, the layout is guessed."""
    if pattern is not None:
        return _by_pattern(paths, pattern)
    labelled = {path: label for path in paths if (label := label_in(path))}
    found = _without_shared({path: clues_in(path) for path in paths if path not in labelled})
    clues = _without_sessions(_without_pools(_without_kinds(found)))
    firsts = _firsts(clues)
    names = dict.fromkeys(clues, UNNAMED) | _spelt_alike(_without_tasks(firsts), labelled)
    names = _with_cohorts({path: labelled.get(path) or names[path] for path in paths})
    ways = {
        "by a label such as sub-01 or P01": bool(labelled),
        "by the name of a folder": any(clue.in_folder for clue in firsts.values()),
        "by how a file's name begins": not all(clue.in_folder for clue in firsts.values()),
    }
    told = " and ".join(way for way, used in ways.items() if used)
    assumed = f"They were told apart {told}." if told else "No path tells people apart."
    if told and (unnamed := len(clues) - len(firsts)):
        assumed += f" Whatever names nobody ({unnamed:,} of the files) is taken for one person."
    return Grouping(names, assumed, doubts_about(names, found, firsts))


def compile_pattern(pattern: str) -> re.Pattern[str]:
    """`{}` is the participant, `*` any text within one name, and `**/` any folders."""
    pieces = re.split(r"(\{\w*\}|\*\*/|\*+)", plain(pattern).replace("\\", "/").rstrip("/"))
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
    matches = {path: match for path in paths if (match := compiled.match(plain(path)))}
    if not matches:
        raise GazesmithError(
            f'--participants "{pattern}" fits no file, such as {paths[0]}. Write such a path with '
            '{} for the person and * for what varies, as in "*/{}" or "{}_*".'
        )
    names = {path: " ".join(match.groups()) or UNNAMED for path, match in matches.items()}
    return Grouping(names, f'They were told apart by the pattern "{pattern}".')


def _without_shared(clues: _Clues, levels: int = 4) -> _Clues:
    """A folder or a prefix that everyone shares is the study's name, if people follow it."""
    firsts = _firsts(clues)
    inside = {path: clue for path, clue in firsts.items() if clue.in_folder} or firsts
    names = {clue.words for clue in inside.values()}
    if not levels or len({words[0] for words in names}) != 1 or ID.fullmatch(min(names)[0]):
        return clues
    if len(names) > 1 and any(clue.in_folder for clue in inside.values()):
        return clues
    rest = {path: clues[path][1:] or _clues_after(path, clue) for path, clue in inside.items()}
    rest = _without_shared(rest, levels - 1)
    return clues | rest if _are_people(list(_firsts(rest).values())) else clues


def _without_kinds(clues: _Clues) -> _Clues:
    """The only folder of videos, say, is nobody if they are named as people are elsewhere."""
    held: dict[Clue, set[tuple[str, ...]]] = defaultdict(set)
    holders: dict[tuple[bool, bool], set[Clue]] = defaultdict(set)
    for path, found in clues.items():
        if found[1:]:
            held[found[0]].add(found[1].words)
            suffix = suffix_of(path)
            holders[suffix in PICTURE_SUFFIXES, suffix in VIDEO_SUFFIXES].add(found[0])
    shared = {folder for folders in holders.values() if len(folders) > 1 for folder in folders}
    alone = {folder: names for folder, names in held.items() if folder not in shared}
    named = Counter(name for names in alone.values() for name in names)
    named.update({clue.words for clue in _firsts(clues).values()})

    def is_kind(folder: Clue) -> bool:
        known = sum(named[name] > 1 and len(name[0]) > 1 for name in held[folder])
        return known > max(1, len(held[folder]) / 2) and not ID.fullmatch(folder.words[0])

    return _passing_over(clues, set(filter(is_kind, alone)))


def _without_pools(clues: _Clues) -> _Clues:
    """Oslo/roe and Oslo/doe are two people, and so are mg01_1, mg01_2 and mg02_1 in one folder.

    Tasks, stimuli and trials would come back under other folders.
    """
    inner: dict[Clue, list[Clue]] = defaultdict(list)
    for path, found in clues.items():
        if found[1:] and found[1].words[0] != found[0].words[0]:
            word, in_folder = found[1].words[0], found[1].in_folder
            counts = not cohort_in(path) if in_folder else suffix_of(path) in PICTURE_SUFFIXES
            if (ID.fullmatch(word) and not (word.isdigit() and counts)) or (
                in_folder and word.isalpha()
            ):
                inner[found[0]].append(found[1])
    folders_with = Counter(clue for held in inner.values() for clue in set(held))
    own = {each for each, held in inner.items() if all(folders_with[clue] == 1 for clue in held)}
    pools = {
        folder
        for folder in own
        if 1 < len(set(held := inner[folder])) < len(held) + all(clue.in_folder for clue in held)
    }
    of_folders = {folder for folder in own if all(clue.in_folder for clue in inner[folder])}
    if pools & of_folders:  # a level of groups has no person's own folder among them
        are_groups = of_folders == {clue for clue in _firsts(clues).values() if clue.in_folder}
        pools = pools | of_folders if are_groups else pools - of_folders
    return _passing_over(clues, pools)


def _passing_over(clues: _Clues, folders: set[Clue]) -> _Clues:
    return {
        path: found[1:] if found[1:] and found[0] in folders else found
        for path, found in clues.items()
    }


def _firsts(clues: _Clues) -> dict[str, Clue]:
    return {path: found[0] for path, found in clues.items() if found}


def _clues_after(path: str, clue: Clue) -> list[Clue]:
    """In a file's name, beyond the first word of `clue`."""
    name = plain(PurePosixPath(path).name)
    return [] if clue.in_folder else clues_in(name.partition(clue.words[0])[2].lstrip("_-. "))


def _are_people(clues: list[Clue]) -> bool:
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


def _without_tasks(clues: dict[str, Clue]) -> dict[str, str]:
    """In roe_faces and doe_faces the second word is a task, and in roe_jane it is a name."""
    names = {clue.words for clue in clues.values()}
    following = Counter(word for _, word in {(n[0], word) for n in names for word in n[1:]})
    people = len({words[0] for words in names})
    tasks = {word for word, count in following.items() if count > max(1, people / 2)}
    return {
        path: " ".join([words[0], *takewhile(lambda word: word not in tasks, words[1:])])
        for path, (words, _) in clues.items()
    }


def _spelt_alike(names: dict[str, str], labelled: dict[str, str]) -> dict[str, str]:
    """Jane Roe is Roe Jane, s01 is s1, and beside a P07_Roe, Roe is P07."""

    def gist(name: str) -> frozenset[str]:
        return frozenset(re.sub(r"(?<!\d)0+(?=\d)", "", name).split())

    labels = defaultdict(set)
    for path, label in labelled.items():
        folder = next(filter(label_in, path.split("/")[:-1]), "")
        for clue in clues_in(f"{without_label(folder)}/"):
            labels[gist(" ".join(clue.words))].add(label)
    spellings = {name: min(its) for name, its in labels.items() if len(its) == 1}
    for name in sorted(set(names.values())):
        spellings.setdefault(gist(name), name)
    return {path: spellings[gist(name)] for path, name in names.items()}


def _with_cohorts(names: dict[str, str]) -> dict[str, str]:
    """patients/01 is not controls/01."""
    cohorts = {path: cohort_in(path) for path, name in names.items() if name[-1].isdigit()}
    counts = Counter(
        name for name, _ in {(names[path], its) for path, its in cohorts.items() if its}
    )
    return {
        path: f"{cohorts[path]} {name}".strip() if counts[name] > 1 else name
        for path, name in names.items()
    }
