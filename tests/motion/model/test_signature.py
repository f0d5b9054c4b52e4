import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

from gazesmith import GazeTrack, enrich, fit_profile
from gazesmith.motion.model.signature import (
    FIXATION_SIZE,
    SHAPES_AT,
    SIGNATURE_SIZE,
    measure_signature,
    mix_signatures,
    noise_deg_s,
    shows_fixations,
    shows_saccades,
    signature_velocity,
    spectra_of,
)
from gazesmith.motion.model.template import DECAY, leaky_sum, template_velocity
from gazesmith.training.motion.augment import at_rate
from support.curves import looks

LENGTH = 30_000
MIDDLE = np.arange(300.0, LENGTH - 300, 400)
STEP_DEG = np.outer(np.resize([4.0, -4.0], len(MIDDLE)), (1, 0))


def recording(noise_deg_s=2.0):
    """Someone whose saccades to the right bow upwards, and whose others are straight."""
    velocity = template_velocity(MIDDLE, STEP_DEG, LENGTH)
    velocity[:, 1] = 2 * np.gradient(velocity[:, 0].clip(min=0))
    return velocity + noise_deg_s * np.random.default_rng(0).normal(size=velocity.shape)


def bow_deg(signature, step_deg):
    """How far to the left of its way a saccade swings."""
    added = signature_velocity(signature, np.array([200.0]), np.array([step_deg]), 400)
    return (
        (np.cumsum(added, axis=0) @ (-step_deg[1], step_deg[0])).max() / np.hypot(*step_deg) / 1e3
    )


def test_each_direction_keeps_its_own_shape_and_an_unseen_one_lies_between():
    velocity = recording()
    signature, true_deg = measure_signature(velocity), 2 * velocity[:, 0].max() / 1000
    assert bow_deg(signature, (4, 0)) == pytest.approx(true_deg, rel=0.15)
    assert bow_deg(signature, (-4, 0)) < 0.1 * true_deg
    assert bow_deg(signature, (0, 4)) == pytest.approx(true_deg / 2, rel=0.2)


def test_twice_the_noise_is_four_times_the_power_in_every_band():
    quiet, noisy = (measure_signature(recording(level)) for level in (2.0, 4.0))
    np.testing.assert_allclose(spectra_of(noisy) - spectra_of(quiet), np.log(4), atol=0.1)
    np.testing.assert_allclose(noise_deg_s(noisy), 4, rtol=0.15)


def test_saccades_that_differ_from_each_other_widen_the_spread():
    uneven = recording()
    for at in MIDDLE[::3].astype(int):  # a third of them swing out and back
        uneven[at - 10 : at + 10, 1] += np.repeat([150, -150], 10)
    even, varied = (
        measure_signature(each)[FIXATION_SIZE:SHAPES_AT] for each in (recording(), uneven)
    )
    assert varied[1] > even[1] + 1


@pytest.mark.parametrize(
    ("rate_hz", "noise_deg", "saccades"), [(60, 0.01, False), (250, 0.01, True), (250, 0.15, False)]
)
def test_what_a_tracker_did_not_show_stays_out_of_a_blend(rate_hz, noise_deg, saccades):
    slower = at_rate(recording(), rate_hz, noise_deg, np.random.default_rng(0))
    full, slow = measure_signature(recording()), measure_signature(slower)
    assert (shows_fixations(full), shows_fixations(slow), shows_saccades(slow)) == (
        True,
        False,
        saccades,
    )
    mixed = mix_signatures(np.array([full, slow]), np.array([0.8, 0.2]))
    np.testing.assert_allclose(mixed[:FIXATION_SIZE], full[:FIXATION_SIZE])
    assert mixed[-1] == pytest.approx(0.8 * full[-1] + 0.2 * slow[-1] if saccades else full[-1])


@pytest.mark.slow
def test_fixations_get_the_spectrum_of_an_unusual_tracker():
    """It is noisy only up and down, as no reader's is."""
    track = enrich(looks(20))
    noise_deg = np.random.default_rng(0).normal(size=track.gaze_deg.shape) * (0, 0.012)
    profile = fit_profile(GazeTrack(track.time_s, track.gaze_deg + noise_deg))
    made = fit_profile(enrich(looks(20), profile=profile, seed=1))
    np.testing.assert_allclose(
        spectra_of(made.signature)[2:], spectra_of(profile.signature)[2:], atol=0.4
    )


@pytest.mark.parametrize("kind", ["frozen", "no saccades", "never still"])
def test_any_movement_has_a_signature(kind):
    velocity = {
        "frozen": np.zeros((5000, 2)),
        "no saccades": np.random.default_rng(0).normal(size=(5000, 2)),
        "never still": template_velocity(np.arange(50.0, 5000, 110), np.ones((45, 2)), 5000),
    }[kind]
    signature = measure_signature(velocity)
    assert signature.shape == (SIGNATURE_SIZE,)
    assert np.isfinite(signature).all()


@settings(max_examples=40)
@given(
    st.lists(st.tuples(st.floats(-200, 800), st.floats(-40, 40), st.floats(-40, 40)), max_size=5)
)
def test_saccades_add_up_however_they_overlap_or_leave_the_signal(saccades):
    rows = np.array(sorted(saccades)).reshape(-1, 3)
    signature = np.random.default_rng(0).normal(size=SIGNATURE_SIZE)
    for draw in (template_velocity, lambda *plan: signature_velocity(signature, *plan)):
        apart = [draw(row[:1] + 500, row[None, 1:], 1600)[500:1100] for row in rows]
        together = draw(rows[:, 0], rows[:, 1:], 600)
        np.testing.assert_allclose(together, sum(apart, np.zeros((600, 2))), atol=1e-5)


@pytest.mark.parametrize("shape", [(300,), (300, 2)])
def test_the_leaky_sum_is_scipys_one_pole_filter(shape):
    values = np.random.default_rng(0).normal(size=shape)
    np.testing.assert_allclose(leaky_sum(values), lfilter([1], [1, -DECAY], values, axis=0))
