"""Sorting a study's files into pictures, videos and recordings, and what is none of those."""

import zlib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Literal

from gazesmith.core.errors import GazesmithError
from gazesmith.gaze.formats import bids, eyelink, tabular, tobii
from gazesmith.gaze.read import COMPANIONS, IN_A_FOLDER
from gazesmith.gaze.source import Options
from gazesmith.gaze.track import GazeTrack
from gazesmith.media.sources import Source, open_source
from gazesmith.privacy.anonymize_file import gaze_source, read_gaze
from gazesmith_blender.core import footage
from gazesmith_blender.core.provenance import digest_of

Kind = Literal["recording", "video", "picture"]

_ALWAYS_GAZE = (".asc", ".edf", ".npz")
_UNKNOWN = "It is not a picture, a video or a gaze recording that Gazesmith reads."
_UNKNOWN_TABLE = "It is no gaze format that Gazesmith knows. If it holds gaze, give --columns."


@dataclass(frozen=True)
class Item:
    """One thing to anonymize."""

    name: str  # its path within the study
    kind: Kind
    source: Source
    companions: tuple[Source, ...] = ()  # what a recording's reader may open besides

    @property
    def folder(self) -> str:
        return self.name.rpartition("/")[0]

    def digest(self) -> str:
        digests = []
        for source in (self.source, *self.companions):
            with open_source(source) as file:
                digests.append(digest_of(file))
        return " ".join(digests)

    def read_gaze(self, options: Options) -> GazeTrack:
        return read_gaze(self.source, self.companions, options)


@dataclass
class Contents:
    items: list[Item] = field(default_factory=list)  # in the natural order of their names
    left_out: dict[str, str] = field(default_factory=dict)  # each with the reason


def sort_files(files: Mapping[str, Source], options: Options) -> Contents:
    contents, read_with = Contents(), dict[str, str]()
    beside = [*COMPANIONS, *(name for each in tabular.known_layouts() for name in each.beside)]
    companions: dict[PurePosixPath, list[str]] = defaultdict(list)
    for name in files:
        path = PurePosixPath(name)
        if any(fnmatchcase(path.name, pattern) for pattern in beside):
            companions[path.parent].append(name)
    for name in sorted(files, key=footage.natural_order):
        suffix = footage.suffix_of(name)
        if suffix in footage.PICTURE_SUFFIXES:
            contents.items.append(Item(name, "picture", files[name]))
        elif suffix in footage.VIDEO_SUFFIXES:
            contents.items.append(Item(name, "video", files[name]))
        elif suffix not in footage.RECORDING_SUFFIXES or name in read_with:
            contents.left_out[name] = _UNKNOWN
        elif _is_recording(files[name], options):
            others = [each for each in _family(name, companions) if each in files]
            family = tuple(files[each] for each in others)
            contents.items.append(Item(name, "recording", files[name], family))
            read_with |= dict.fromkeys(others, name)
        else:
            contents.left_out[name] = _UNKNOWN_TABLE
    for name in read_with.keys() & contents.left_out.keys():
        contents.left_out[name] = f"It goes with {read_with[name]}, and has no result of its own."
    return contents


def _is_recording(file: Source, options: Options) -> bool:
    """From its name and first lines, so that a list of participants is not taken for one."""
    source, suffix = gaze_source(file), footage.suffix_of(file.name)
    if suffix == ".raw":
        return source.name in IN_A_FOLDER
    if suffix in _ALWAYS_GAZE or bids.is_bids(source):
        return True
    if any(source.name in layout.beside for layout in tabular.known_layouts()):
        return False
    try:
        lines = source.first_lines()
        known = tabular.has_header(lines) or eyelink.is_asc(lines) or tobii.glasses_version(lines)
    except (GazesmithError, OSError, EOFError, zlib.error):
        return True  # and reading it will say what is wrong
    return bool(known or options.columns)


def _family(name: str, companions: Mapping[PurePosixPath, list[str]]) -> list[str]:
    """The other files of a recording. BIDS has one table for each eye, and inherits sidecars."""
    path = PurePosixPath(name)
    if "_physio.tsv" not in path.name:
        near = [each for each in companions.get(path.parent, []) if "_physio." not in each]
        return [each for each in (*near, f"{name}.json") if each != name]
    parts = {part for part in path.name.split("_") if not part.startswith("recording-")}

    def belongs(other: PurePosixPath) -> bool:
        own = {part for part in other.name.split("_") if not part.startswith("recording-")}
        if other.suffix == ".json":
            return own - {"physio.json", "events.json"} <= parts
        return own == parts and other.parent == path.parent and other != path

    above = (each for folder in reversed(path.parents) for each in companions.get(folder, []))
    return [each for each in above if belongs(PurePosixPath(each))]
