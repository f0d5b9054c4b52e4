"""Ranges, directed events and cues, as they are planned."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gazesmith.motion.body.lids import close_lids
from gazesmith.motion.chance import Chance
from gazesmith.motion.intent import Intent
from gazesmith.motion.plan.blinks import plan_blinks
from gazesmith.motion.plan.notes import directed
from gazesmith.motion.plan.saccades import plan_saccades
from gazesmith.motion.plan.style import shipped_style, style_names
from gazesmith.motion.profile.habits import TYPICAL
from gazesmith_blender.protocol.performance import MOODS, Ban, Event, Notes, Range, Target

FPS = 24
FACE_DEG = np.array([[-1.5, 0], [1.5, 0], [0, -3.5]])


def planned(seconds, style="natural", seed=0, partner=False, head=0.0, **notes):
    time_s = np.arange(seconds * FPS + 1) / FPS
    rows = np.ones((len(time_s), 1, 1))
    intent = Intent(
        time_s,
        np.zeros((len(time_s), 2)),
        partner_deg=rows * FACE_DEG if partner else None,
        idle=True,
        limits_deg=(-35, 35, -25, 25),
        fps=FPS,
        dials={"head": np.full(len(time_s), head)},
        targets={
            "Bo": Target(rows * (FACE_DEG + np.array([25, 0]))),
            "cup": Target(rows * np.tile([-20.0, -15], (3, 1))),
            "door": Target(rows * np.tile([75.0, 0], (3, 1))),
        },
    )
    style, chance = shipped_style(style), Chance(seed)
    intent = directed(replace(intent, **notes), style, chance)
    plan = plan_saccades(intent, style, TYPICAL, chance)
    blinks = plan_blinks(intent, style, TYPICAL, chance, plan.events)
    totals_deg = np.cumsum([(0, 0), *plan.saccade_step_deg], axis=0)
    gaze_deg = plan.smooth_deg[np.searchsorted(plan.time_s, time_s)]
    return SimpleNamespace(
        time_s=time_s,
        gaze_deg=gaze_deg + totals_deg[np.searchsorted(plan.saccade_time_s, time_s)],
        lids=close_lids(intent, blinks, style.blinks, time_s)[0]["blink"],
        darts=[event for event in plan.events if event.kind == "dart"],
        blinks=sorted(blinks, key=lambda blink: blink.time_s),
        added={event.id for event in intent.added},
    )


def off_deg(take, start_s, end_s, place_deg=(0, 0)):
    return np.linalg.norm(take.gaze_deg[int(start_s * FPS) : int(end_s * FPS)] - place_deg, axis=1)


any_note = st.one_of(
    st.builds(Range, st.just("style"), st.just(6), st.just(9), st.sampled_from(style_names())),
    st.builds(Range, st.just("mood"), st.just(6), st.just(9), st.sampled_from(MOODS)),
    st.builds(Range, st.just("target"), st.just(6), st.just(9), st.sampled_from(["Bo", "cup"])),
    st.just(Range("contact", 6, 9, "eyes")),
    st.just(Event("dart", "note", 6, 3, 20, 5)),
    st.just(Event("dart", "note", 6, 3, target="cup")),
    st.just(Event("blink", "note", 7, 0.8, count=2)),
)


@pytest.mark.slow
@settings(max_examples=80)
@given(any_note, st.sampled_from(style_names()), st.integers(0, 2**31 - 1), st.booleans())
def test_a_note_leaves_the_frames_away_from_it_alone(note, style, seed, partner):
    noted = {"ranges" if isinstance(note, Range) else "added": (note,)}
    before, after = (planned(16, style, seed, partner, **notes) for notes in ({}, noted))
    away = (before.time_s < 5) | (before.time_s > 10.2)
    np.testing.assert_allclose(after.gaze_deg[away], before.gaze_deg[away], atol=1e-9)
    np.testing.assert_array_equal(after.lids[away], before.lids[away])


def test_a_style_range_plays_that_style_and_its_lids_fade_in():
    ranged = planned(20, ranges=(Range("style", 4, 16, "tired", blend_s=2),))
    inside = slice(7 * FPS, 13 * FPS)
    tired = planned(20, "tired")
    np.testing.assert_allclose(ranged.lids[inside], tired.lids[inside], atol=0.05)
    assert off_deg(ranged, 7, 13, tired.gaze_deg[inside]).max() < 0.2
    alone = planned(20, "faithful", ranges=(Range("style", 4, 16, "tired", blend_s=2),),
                    bans=(Ban("blink", 0, 20),))  # fmt: skip
    assert alone.lids[[4 * FPS, 5 * FPS, 6 * FPS]] == pytest.approx([0, 0.125, 0.25])


@pytest.mark.slow
def test_a_mood_changes_rates_and_not_sizes():
    def measured(mood):
        take = planned(200, "talking", ranges=(Range("mood", 0, None, mood),) if mood else ())
        sizes_deg = [np.hypot(dart.x_deg, dart.y_deg) for dart in take.darts]
        return np.array([len(take.darts), len(take.blinks), *np.percentile(sizes_deg, (50, 90))])

    nervous, calm = (measured(mood) / measured("") for mood in ("nervous", "calm"))
    assert (nervous[:2] > 1.5).all()
    assert (calm[:2] < 0.8).all()
    assert [*nervous[2:], *calm[2:]] == pytest.approx([1] * 4, abs=0.2)


def test_the_later_target_wins_and_the_head_lengthens_the_reach():
    ranges = (Range("target", 1, 8, "Bo"), Range("target", 3, 5, "door"), Range("contact", 0))
    for head, door_deg in ((0, 35), (1, 75)):
        take = planned(9, head=head, ranges=ranges)
        assert off_deg(take, 1.1, 2.9, (25, 0)).max() < 4
        assert off_deg(take, 3.1, 4.9, (door_deg, 0)).max() < 0.5
        assert off_deg(take, 5.1, 7.9, (25, 0)).max() < 4


@pytest.mark.parametrize("seed", range(3))
def test_contact_stays_on_the_eyes(seed):
    free, held = (
        planned(12, "nervous", seed, partner=True, ranges=ranges)
        for ranges in ((), (Range("contact", 2, 10, "eyes"),))
    )
    assert off_deg(free, 2.2, 9.8).max() > 5
    assert 1 < off_deg(held, 2.2, 9.8).max() < 2


def test_directed_glances_and_blinks():
    added = (
        Event("dart", "aside", 1, 1.5, -18, 6),
        Event("dart", "at", 4, 1, target="cup"),
        Event("blink", "half", 1, closure=0.5),
        Event("blink", "slow", 3, 0.9),
        Event("blink", "double", 5, count=2),
    )
    take = planned(7, "faithful", added=added)
    assert off_deg(take, 1.1, 2.45, (-18, 6)).max() < 0.5
    assert off_deg(take, 4.1, 4.95, (-20, -15)).max() < 0.5
    assert max(off_deg(take, 2.6, 3.9).max(), off_deg(take, 5.1, 7).max()) < 0.5
    assert take.lids[: 2 * FPS].max() == pytest.approx(0.5, abs=0.01)
    assert (take.lids[2 * FPS : 4 * FPS] > 0.5).sum() > 6
    assert take.lids[[120, 128]].min() > 0.99
    assert take.lids[120:128].min() < 0.2


CUES = Notes(
    (Range("contact", 0), Range("target", 0, None, "Bo")),
    (Event("dart", "away", 3, 2, -15, 0), Event("blink", "pause", 4), Event("nod", "yes", 4)),
)


@pytest.mark.parametrize(
    ("notes", "left_out"),
    [
        ({}, ""),
        ({"head": 0.0}, "yes"),
        ({"removed": frozenset(["away", "pause", "yes"])}, "away pause yes"),
        ({"bans": (Ban("dart", 4, 4.5), Ban("blink", 3, 5))}, "away pause"),
        ({"ranges": (Range("contact", 4, 6),)}, "away"),
        ({"ranges": (Range("target", 4, 6, "cup"),)}, "away"),
        ({"added": (Event("blink", "own", 4.2), Event("nod", "own", 4.5))}, "pause yes"),
        ({"keyed": 1.0 * (np.arange(8 * FPS + 1) > 100)}, "away"),
    ],
)
def test_the_animator_wins_over_cues(notes, left_out):
    take = planned(8, **{"head": 1.0, "cues": CUES} | notes)
    performed = take.added | {blink.id for blink in take.blinks}
    assert {"away", "pause", "yes"} - performed == set(left_out.split())


def test_keys_hide_a_cued_target_and_not_a_directed_one():
    keyed = 1.0 * (np.arange(8 * FPS + 1) >= 4 * FPS)
    cues = replace(CUES, events=())
    take = planned(8, "faithful", cues=cues, keyed=keyed, ranges=(Range("target", 6, 8, "cup"),))
    assert off_deg(take, 0, 3.9, (25, 0)).max() < 0.5
    assert off_deg(take, 4.1, 5.9).max() < 0.5
    assert off_deg(take, 6.1, 7.9, (-20, -15)).max() < 0.5


def test_cued_blinks_keep_the_rate_near_the_styles():
    cues = Notes(events=tuple(Event("blink", f"cue {at_s}", at_s) for at_s in range(3, 120, 6)))
    assert len(planned(120, cues=cues).blinks) == pytest.approx(len(planned(120).blinks), rel=0.2)
