"""What a dialogue's turns become: who has the floor, whom to look at, and the cues."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gazesmith.motion.intent import Intent
from gazesmith.motion.plan.dialogue import with_dialogue
from gazesmith.motion.plan.style import shipped_style
from gazesmith_blender.protocol.dialogue import Part, Stress, Talk, Turn
from gazesmith_blender.protocol.floor import attention, floors

LONG = tuple(Turn(n % 2, 8.0 * n + 1, 8.0 * n + 8.5) for n in range(40))
any_turns = st.lists(
    st.builds(
        lambda speaker, start_s, length_s: Turn(speaker, start_s, start_s + length_s),
        st.integers(0, 3),
        st.floats(-5, 30),
        st.floats(0, 9),
    ),
    max_size=12,
).map(tuple)


def cues(talk, kind, style="natural", length_s=321):
    intent = Intent(np.array([0.0, length_s]), np.zeros((2, 2)))
    events = with_dialogue(intent, Part(talk, 0), shipped_style(style), 3).cues.events
    return [event for event in events if event.kind == kind and "wander" not in event.id]


def away(looks, at_s):
    return np.mean([any(0 <= s - e.time_s < e.duration_s for e in looks) for s in at_s])


def test_a_murmur_or_a_pause_does_not_take_the_floor():
    turns = [Turn(0, 0, 3), Turn(1, 1, 2), Turn(1, 3, 3.3), Turn(0, 3.4, 5), Turn(0, 6, 7)]
    assert floors([*turns, Turn(1, 7.2, 7.5)]) == [Turn(0, 0, 7), Turn(1, 7.2, 7.5)]


def test_a_speaker_answers_the_last_and_ends_on_the_next():
    looks = attention([Turn(1, 0, 3), Turn(0, 3.5, 7), Turn(2, 7.5, 11)], 0, range(3), seed=0)
    assert [look.at for look in looks] == [1, 2]
    assert 4.5 < looks[1].start_s < 6


def test_looks_away_open_a_turn_and_contact_closes_it():
    looks, own = cues(Talk(LONG), "dart"), LONG[::2]
    assert away(looks, [turn.start_s + 0.3 for turn in own]) > 0.55
    assert away(looks, [turn.end_s - 0.5 for turn in own]) == 0
    speaking, listening = (
        away(looks, np.concatenate([np.arange(t.start_s, t.end_s, 0.25) for t in turns]))
        for turns in (own, LONG[1::2])
    )
    assert 0.1 < listening < 0.3 < speaking < 0.6
    assert len(cues(Talk(LONG), "dart", "nervous")) > len(cues(Talk(LONG), "dart", "tired"))


def test_beats_fall_on_own_stresses_and_nods_and_blinks_on_the_others_pauses():
    talk = Talk(
        LONG, tuple(t.start_s + 3 for t in LONG), tuple(Stress(t.start_s + 2, 1) for t in LONG)
    )
    peaks_s = [beat.time_s + 0.4 * beat.duration_s for beat in cues(talk, "beat")]
    assert peaks_s == pytest.approx([turn.start_s + 2 for turn in LONG[::2]])
    nods_s = np.array([nod.time_s for nod in cues(talk, "nod")])
    assert len(nods_s) > 3
    assert (np.abs(nods_s[:, None] % 16 - (12, 8.5)).min(axis=1) < 0.35).all()
    after_s = np.array([blink.time_s for blink in cues(talk, "blink")]) % 16 - 12
    echoes_s = after_s[np.abs(after_s) < 2]
    assert 0.25 <= echoes_s.min() < echoes_s.max() <= 0.5


def test_correcting_one_turn_leaves_the_rest():
    corrected = (*LONG[:20], Turn(0, 163, 166), *LONG[21:])
    for kind in ("dart", "blink", "nod", "beat"):
        before, after = (set(cues(Talk(turns), kind)) for turns in (LONG, corrected))
        assert all(155 < event.time_s < 175 for event in before ^ after)


@settings(max_examples=40)
@given(any_turns)
def test_any_turns_give_looks_that_follow_one_another(turns):
    looks = attention(turns, 0, range(4), seed=1)
    assert all(a.start_s < a.end_s == b.start_s and 0 != a.at != b.at for a, b in pairwise(looks))
    spans_s = sorted(
        (e.time_s, e.time_s + e.duration_s) for e in cues(Talk(turns), "dart", length_s=30)
    )
    assert all(a[0] < a[1] < b[0] for a, b in pairwise(spans_s))
