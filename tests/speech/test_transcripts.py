"""Subtitles and RTTM files in place of the sound."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazesmith.core.errors import GazesmithError
from gazesmith.media.sources import Upload
from gazesmith.speech.hear import hear
from gazesmith_blender.protocol.dialogue import Clip

SRT = """1
00:00:01,000 --> 00:00:02,500
<i>ZOË: Listen to me:</i>
it is late.

2
00:00:03,000 --> 00:00:04,000
[door slams]

3
00:00:04,000 --> 00:00:06,000
- Old Tom (whispering): Why?
- Zoë: Go 2
"""
VTT = """WEBVTT

NOTE a remark

intro
00:01.000 --> 00:02.500 align:start
<v.loud ZOË>It is late.

00:04.000 --> 00:05.000
<v Old Tom>Why?</v>

00:05.000 --> 00:06.000
[ZOË] Go.
"""
ASS = """[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Dialogue: 0,0:00:01.00,0:00:02.50,Default,ZOË,0,0,0,,{\\i1}Well, it is\\Nlate.
Comment: 0,0:00:03.00,0:00:03.50,Default,Nobody,0,0,0,,Cut this
Dialogue: 0,0:00:04.00,0:00:05.00,Default,Old Tom,0,0,0,,Why?
Dialogue: 0,0:00:05.00,0:00:06.00,Default,ZOË,0,0,0,,Go.
"""


def heard(name, text, encoding="utf-8", speakers=None):
    speech = hear([Upload(name, text.encode(encoding))], [Clip(0, "all")], speakers)
    return [(speech.speakers[t.speaker], t.start_s, t.end_s) for t in speech.talk.turns]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(("name", "text"), [("a.srt", SRT), ("a.VTT", VTT), ("a.ass", ASS)])
def test_each_format_says_who_speaks(name, text, encoding):
    turns = heard(name, text.replace("\n", "\r\n"), encoding)
    assert turns == [("ZOË", 1, 2.5), ("Old Tom", 4, 5), ("ZOË", 5, 6)]


def test_line_ends_that_were_converted_twice():
    assert heard("a.srt", SRT.replace("\n", "\r\r\n")) == heard("a.srt", SRT)


def test_nameless_lines_take_turns_by_the_sentence():
    lines = ("If you go", "I go too.", "♪ la la ♪", "No!", "Yes.")
    text = "".join(f"0:0:{n},0 --> 0:0:{n},9\n{line}\n\n" for n, line in enumerate(lines))
    assert [name[-1] for name, *_ in heard("a.srt", text)] == ["1", "1", "2", "1"]
    assert [name[-1] for name, *_ in heard("a.srt", text, speakers=3)] == ["1", "1", "2", "3"]


def test_one_name_among_nameless_lines():
    def srt(*lines):
        return "".join(f"0:0:{n},0 --> 0:0:{n},9\n{line}\n\n" for n, line in enumerate(lines))

    turns = heard("a.srt", srt("Where?", "Look: there.", "I see."))
    assert [name for name, *_ in turns] == ["speaker1", "speaker2", "speaker1"]
    speech = hear([Upload("a.srt", srt("ADA: Where?", "There.").encode())], [Clip(0, "all")])
    assert speech.speakers == ("ADA",)
    assert "only ADA" in speech.notes[0]


def test_typed_names_may_have_spaces():
    text = "".join(f"SPEAKER x 1 {n} 1 <NA> <NA> Guard {n} <NA> <NA>\n" for n in (1, 2))
    assert heard("a.rttm", text) == [("Guard 1", 1, 2), ("Guard 2", 2, 3)]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.srt", "", "no spoken lines"),
        ("a.srt", "1\n00:00:05,000 --> 00:00:04,000\nHi", "Line 2"),
        ("a.srt", "10:00:05,000 --> 10:00:06,000\nHi", "one hour"),
        ("a.rttm", "SPEAKER x 1 nan 2 <NA> <NA> a <NA>", "Line 1"),
        ("a.rttm", "".join(f"SPEAKER x 1 {n} 1 <NA> <NA> p{n} <NA>\n" for n in range(7)), "not 7"),
    ],
)
def test_a_wrong_file_is_told_why(name, text, cause):
    with pytest.raises(GazesmithError, match=cause):
        heard(name, text)


@given(st.integers(0, len(SRT)), st.integers(0, 9), st.text("-:>[(<\n0,A ", max_size=4))
def test_a_damaged_file_gives_turns_or_a_message(place, cut, junk):
    try:
        turns = heard("a.srt", SRT[:place] + junk + SRT[place + cut :])
    except GazesmithError as error:
        assert "a.srt" in str(error)
    else:
        assert all(0 <= start_s < end_s for _, start_s, end_s in turns)
