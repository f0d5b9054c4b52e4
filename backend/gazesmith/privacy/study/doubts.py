"""Where a guess of who is who may have made one person of two, or two of one."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice, takewhile

from gazesmith.privacy.study.clues import ID, Clue, clues_in, cohort_in, label_in
from gazesmith_blender.core.footage import PICTURE_SUFFIXES, suffix_of

UNNAMED = "(unnamed)"
_CURE = "If they are not, give --participants."


def doubts_about(
    names: Mapping[str, str], clues: Mapping[str, Sequence[Clue]], chosen: Mapping[str, Clue]
) -> list[str]:
    """One of each kind at most. By path: the person, all clues, and the clue that was believed."""
    files = defaultdict(list)
    for path, name in names.items():
        files[name].append(path)
    kinds = (
        _unnamed(files), _numbered_twice(files), _shortened(names, chosen),
        _passed_over(names, clues, chosen), _crossed(names, clues), _alike(files),
    )  # fmt: skip
    return [f"{doubt} {_CURE}" for kind in kinds for doubt in islice(kind, 1)]


def _same(paths: Collection[str]) -> Iterator[str]:
    if len(paths) > 1:
        yield f"{' and '.join(islice(paths, 2))} are taken for one person's."


def _different(paths: Collection[str]) -> Iterator[str]:
    if len(paths) > 1:
        yield f"{' and '.join(islice(paths, 2))} are taken for two people's."


def copies_among(names: Mapping[str, str], digests: Mapping[str, str]) -> list[str]:
    """Of the first file that two people have, if there is one. Both arguments are by path."""
    firsts: dict[str, str] = {}
    for path, digest in digests.items():
        if names[first := firsts.setdefault(digest, path)] != names[path]:
            return [f"{first} and {path} are the same file, but are taken for two people's."]
    return []


def _unnamed(files: Mapping[str, list[str]]) -> Iterator[str]:
    """Where nothing tells people apart. One folder of pictures is most often a sequence."""
    paths = files.get(UNNAMED, [])
    if len(files) == 1 and not paths:
        (its,) = files.values()
        yield from _same({path.split("/")[0]: path for path in its if "/" in path}.values())
    takes = {
        path.rpartition("/")[0] if suffix_of(path) in PICTURE_SUFFIXES else path: path
        for path in paths
    }
    yield from _same(takes.values())


def _numbered_twice(files: Mapping[str, list[str]]) -> Iterator[str]:
    """Oslo/P01 and Lima/P01, or the 000 with which Pupil Capture starts each day."""
    for name, paths in files.items():
        above: dict[object, str] = {}
        for path in paths:
            parts = path.split("/")
            if label_in(path):
                folders = takewhile(lambda part: not label_in(part), parts)
                above[tuple(clues_in("/".join([*folders, ""])))] = path
            elif name == "000" and name in parts:
                above[tuple(parts[: parts.index(name)])] = path
        yield from _same(above.values())


def _shortened(names: Mapping[str, str], chosen: Mapping[str, Clue]) -> Iterator[str]:
    """roe_faces and roe_scenes have the shape of jane_roe and jane_doe."""
    spellings: dict[str, dict[frozenset[str], str]] = defaultdict(dict)
    for path, clue in chosen.items():
        spellings[names[path]][frozenset(clue.words)] = path
    for paths in spellings.values():
        yield from _same(paths.values())


def _passed_over(
    names: Mapping[str, str], clues: Mapping[str, Sequence[Clue]], chosen: Mapping[str, Clue]
) -> Iterator[str]:
    """A folder that was taken for a site or a session may be a person."""
    inside: dict[Clue, dict[str, str]] = defaultdict(dict)
    for path, clue in chosen.items():
        if clue != clues[path][0] and not cohort_in(path):
            inside[clues[path][0]][names[path]] = path
    for paths in inside.values():
        yield from _different(paths.values())


def _crossed(names: Mapping[str, str], clues: Mapping[str, Sequence[Clue]]) -> Iterator[str]:
    """faces/roe.csv and roe/faces.csv have the same shape."""
    under: dict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
    for path, found in clues.items():
        if len(found) > 1 and names[path] == " ".join(found[0].words) and not ID.match(names[path]):
            under[found[1].words][names[path]] = path
    repeated = [paths for words, paths in under.items() if len(paths) > 1 and len(words[0]) > 1]
    people = {name for paths in repeated for name in paths}
    stems = {name.rstrip("0123456789") for name in people}
    if len(repeated) > len(people) or (len(repeated) == len(people) and len(stems) == 1):
        yield from _different(repeated[0].values())


def _alike(files: Mapping[str, list[str]]) -> Iterator[str]:
    """roe and roe maze, or roe1 and roe2 beside doe1. P1 and P12 are not alike."""
    stems: dict[str | None, list[str]] = defaultdict(list)
    for name in files:
        if match := re.fullmatch(r"(.+) \S+|([^\W\d]{3,})\d+", name):
            if (stem := match[1] or match[2]) in files:
                yield from _different([files[stem][0], files[name][0]])
            stems[match[2]].append(name)
    stems.pop(None, None)
    for names in stems.values() if len(stems) > 1 else ():
        yield from _different([files[name][0] for name in names])
