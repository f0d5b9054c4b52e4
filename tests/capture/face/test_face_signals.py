"""The rules for lids, the lens and steadiness, on made signals."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gazesmith.capture.face.lens import likeliest_look
from gazesmith.capture.face.lids import lids_of
from gazesmith.capture.face.steady import steadied
from gazesmith.gaze.track import runs

BLINK = [(1.0, 1), (1.07, 0), (1.1, 0), (1.3, 1)]


def spells_s(keys, rate_hz, darkness=None, pitch_deg=0.0):
    """When the lids count as shut, given (time, opening) keys."""
    time_s = np.arange(0, 4, 1 / rate_hz)
    opening = np.interp(time_s, *np.transpose(keys))
    dark = 0.2 + 0.15 * np.interp(time_s, *np.transpose(darkness or keys))
    opening, dark = (np.column_stack([each, each]) for each in (opening, dark))
    lids = lids_of(opening, 1 - opening, np.full(len(time_s), pitch_deg), dark, time_s)
    return runs(lids.closure.min(axis=1) > 0.5) / rate_hz


@pytest.mark.parametrize("rate_hz", [24, 30, 60, 240])
class TestLids:
    def test_a_blink_counts_also_from_narrow_eyes(self, rate_hz):
        for rest in (1, 0.45):
            keys = [(time_s, opening * rest) for time_s, opening in BLINK]
            assert spells_s(keys, rate_hz).ravel() == pytest.approx([1.04, 1.2], abs=0.05)

    def test_a_double_blink_is_two(self, rate_hz):
        assert len(spells_s(BLINK + [(t + 0.35, each) for t, each in BLINK], rate_hz)) == 2

    @pytest.mark.parametrize("held_s", [0.35, 0.7, 2])
    def test_eyes_that_stay_shut_are_one_closure(self, rate_hz, held_s):
        keys = [(1, 1), (1.1, 0), (1.1 + held_s, 0), (1.3 + held_s, 1)]
        assert spells_s(keys, rate_hz).ravel() == pytest.approx([1.05, 1.2 + held_s], abs=0.06)

    @pytest.mark.parametrize("held_s", [0.35, 2])
    def test_a_look_down_or_a_squint_is_none(self, rate_hz, held_s):
        keys = [(1, 1), (1.07, 0.3), (1.07 + held_s, 0.3), (1.15 + held_s, 1)]
        assert not len(spells_s(keys, rate_hz))

    def test_a_look_far_down_parts_the_blinks_at_its_ends(self, rate_hz):
        keys = [(1, 1), (1.07, 0), (2.5, 0), (2.6, 1)]
        darkness = [(1, 1), (1.07, 0), (1.15, 0), (1.2, 0.4), (2.35, 0.4), (2.4, 0), *keys[2:]]
        spells = spells_s(keys, rate_hz, darkness)
        assert spells.mean(axis=1) == pytest.approx([1.1, 2.5], abs=0.08)


def test_the_first_look_near_the_lens_beats_a_longer_one_beside_it():
    time_s = np.arange(300) / 30
    sight_deg = np.repeat([(1.0, 4.0), (0, -5), (20, 0)], [30, 60, 210], axis=0)
    look, _ = likeliest_look(sight_deg, np.ones(300, bool), time_s)
    assert look.tolist() == list(range(30))


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.floats(4, 30), st.sampled_from([24, 60, 120]))
def test_steadying_halves_jitter_and_keeps_a_step(seed, step_deg, rate_hz):
    time_s = np.arange(2 * rate_hz) / rate_hz
    true_deg = np.outer(time_s >= 1, (step_deg, 0))
    noise_deg = np.random.default_rng(seed).normal(0, 0.4, true_deg.shape)
    steady_deg = steadied(true_deg + noise_deg, time_s, 0.15, 0.8)
    assert (steady_deg - true_deg).std() < 0.6 * noise_deg.std()
    assert steady_deg[rate_hz, 0] - steady_deg[rate_hz - 1, 0] > 0.75 * step_deg
