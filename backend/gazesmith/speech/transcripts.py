"""Files that stand in for the sound: RTTM, and SubRip, WebVTT or SubStation subtitles."""

import html
import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import PurePath

from gazesmith.core.errors import GazesmithError
from gazesmith.core.text import encoding_of
from gazesmith.media.sources import Source, open_source
from gazesmith_blender.protocol.validation import MAX_SPAN_S

MAX_BYTES = 4 * 2**20

_CLOCK = r"(?:\d{1,3}:)?\d{1,2}:\d{1,2}(?:[.,]\d{1,6})?"
_TIMING = re.compile(rf"\s*({_CLOCK})\s*-->\s*({_CLOCK})")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s([^<>]+)>")
_MARKUP = re.compile(r"<[^<>]*>|\{[^{}]*\}")
_DASH = re.compile(r"^(?:[-–—]|>>)\s*")
_NAME = re.compile(r"\[?([^\W\d][^:：()\[\],!?]{0,40})\]? ?(?:\([^()]*\))? ?[:：](?!\d)")
_TAG = re.compile(r"\[([^\[\]]{1,30})\]\s*(?=\w)")
_NOT_SPOKEN = re.compile(r"\[[^\[\]]*\]|\([^()]*\)|[♪♫][^♪♫]*[♪♫]?")
_ENDS_SENTENCE = re.compile(r"""[.!?。！？]["'”’]?$""")


@dataclass(frozen=True)
class Line:
    start_s: float
    end_s: float
    speaker: str = ""  # empty if the file does not say
    text: str = ""


def read_transcript(source: Source) -> list[Line]:
    """The spoken lines, in order of time."""
    with open_source(source) as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise GazesmithError(f"{source} is over 4 MB, too large for one scene's lines. Split it.")
    text = content.decode(encoding_of(content), errors="replace").lstrip("\ufeff")
    text = text.replace("\r\r\n", "\n")  # Windows line ends that were converted once more
    rows = unicodedata.normalize("NFC", text).splitlines()
    readers = {".rttm": _rttm, ".ass": _substation, ".ssa": _substation}
    read = readers.get(PurePath(source.name).suffix.lower(), _subtitles)
    lines = []
    for number, found in read(rows):
        if not all(0 <= line.start_s <= line.end_s for line in found):
            raise GazesmithError(
                f"Line {number} of {source} has no start and end that can be read, or ends before "
                "it starts. Correct it."
            )
        lines += [line for line in found if line.end_s > line.start_s]
    if not lines:
        raise GazesmithError(
            f"{source} holds no spoken lines. Check that it is an RTTM, SRT, VTT or ASS file."
        )
    if len({line.speaker for line in lines}) == 2 and not lines[0].speaker:
        # One name that comes late is an aside's, or only a word before a colon.
        lines = [replace(line, speaker="") for line in lines]
    if max(line.end_s for line in lines) > MAX_SPAN_S:
        raise GazesmithError(
            f"{source} runs past one hour. Give one scene's lines, with times that start from 0."
        )
    return sorted(lines, key=lambda line: line.start_s)


def with_speakers(lines: list[Line], count: int) -> list[Line]:
    """A line with no name is its named forerunner's. With no names at all, `count` take turns."""
    first = next((line.speaker for line in lines if line.speaker), "")
    named, turn = [], 0
    for line in lines:
        if first:
            first = line.speaker or first
        named.append(replace(line, speaker=first or f"speaker{turn % count + 1}"))
        turn += bool(_ENDS_SENTENCE.search(line.text)) and not line.text.endswith("..")
    if not first and turn == 0:  # nor any punctuation
        return [replace(line, speaker=f"speaker{at % count + 1}") for at, line in enumerate(lines)]
    spellings = {line.speaker.casefold(): line.speaker for line in reversed(named)}
    return [replace(line, speaker=spellings[line.speaker.casefold()]) for line in named]


def _rttm(rows: list[str]) -> Iterator[tuple[int, list[Line]]]:
    for number, fields in enumerate(map(str.split, rows), 1):
        if fields[:1] == ["SPEAKER"]:
            start_s, length_s = map(_seconds, fields[3:5] if len(fields) > 7 else ("", ""))
            speaker = " ".join(fields[7 : max(len(fields) - 2, 8)])  # a typed name may have spaces
            yield number, [Line(start_s, round(start_s + length_s, 6), speaker)]


def _substation(rows: list[str]) -> Iterator[tuple[int, list[Line]]]:
    for number, row in enumerate(rows, 1):
        if row.startswith("Dialogue:") and len(fields := row.split(",", 9)) == 10:
            whole = Line(_seconds(fields[1]), _seconds(fields[2]), fields[4].strip())
            yield number, _spoken(whole, fields[9].split("\\N"))


def _subtitles(rows: list[str]) -> Iterator[tuple[int, list[Line]]]:
    timed = [number for number, row in enumerate(rows, 1) if "-->" in row]
    for number, following in zip(timed, [*timed[1:], len(rows) + 1], strict=False):
        texts = [*map(str.strip, rows[number : following - 1]), ""]
        timing = _TIMING.match(rows[number - 1])
        start_s, end_s = map(_seconds, timing.groups() if timing else ("", ""))
        yield number, _spoken(Line(start_s, end_s), texts[: texts.index("", 1 if texts[1:] else 0)])


def _spoken(whole: Line, texts: list[str]) -> list[Line]:
    """One subtitle may hold several speakers' lines, which share its time by their lengths."""
    said: list[tuple[str, str]] = []
    for marked in texts:
        text, dashes = _DASH.subn("", html.unescape(_MARKUP.sub("", marked)).strip())
        name = _NAME.match(text)
        name = name if name and _is_name(name[1]) else None
        name = name or _TAG.match(text)
        voice = _VOICE.search(marked) or name
        text = _NOT_SPOKEN.sub("", text[name.end() :] if name else text).strip()
        if said and not (dashes or voice):
            said[-1] = said[-1][0], f"{said[-1][1]} {text}".strip()
        else:
            said.append((voice[1].strip() if voice else whole.speaker, text))
    said = [(speaker, text) for speaker, text in said if re.search(r"\w", text)]
    lines, start_s, letters = [], whole.start_s, sum(len(text) for _, text in said)
    for speaker, text in said:
        end_s = round(start_s + (whole.end_s - whole.start_s) * len(text) / letters, 6)
        lines.append(Line(start_s, end_s, speaker, text))
        start_s = end_s
    return lines


def _is_name(words: str) -> bool:
    """As "Old Tom" is, and "Listen to me" is not."""
    return len(words.split()) <= 3 and not any(word[0].islower() for word in words.split())


def _seconds(text: str) -> float:
    """Of "1:02:03,5" or "3723.5". NaN if it is neither."""
    try:
        parts = [float(part) for part in text.replace(",", ".").split(":")]
    except ValueError:
        return math.nan
    return sum(part * 60**place for place, part in enumerate(reversed(parts)))
