import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gazesmith.gaze.holds import find_holds, speed_ratios
from gazesmith.gaze.saccades import typical_duration_s
from gazesmith.gaze.samples import measured_samples
from gazesmith.gaze.track import interpolate
from support.curves import keyed, looks


def scanning(rate_hz, noise_deg, seed=0, pursuit_deg_s=0.0):
    """The times, the gaze, and each saccade's middle and step."""
    random = np.random.default_rng(seed)
    middle_s = random.uniform(0.25, 0.6, 30).cumsum()
    size_deg, angle = random.uniform(2, 8, 30), random.uniform(0, 2 * np.pi, 30)
    step_deg = size_deg[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    time_s = np.arange(0, middle_s[-1] + 0.5, 1 / rate_hz)
    phase = np.clip((time_s[:, None] - middle_s) / typical_duration_s(size_deg) + 0.5, 0, 1)
    gaze_deg = (phase - np.sin(2 * np.pi * phase) / (2 * np.pi)) @ step_deg
    gaze_deg += np.outer(time_s, (pursuit_deg_s, 0))
    return time_s, random.normal(gaze_deg, noise_deg), middle_s, step_deg


@pytest.mark.parametrize("pursuit_deg_s", [0, 12])
@pytest.mark.parametrize(("rate_hz", "noise_deg"), [(24, 0.02), (60, 0.15), (120, 0.2), (500, 0.1)])
def test_every_saccade_is_found_within_a_part_of_a_sample(rate_hz, noise_deg, pursuit_deg_s):
    time_s, gaze_deg, middle_s, step_deg = scanning(rate_hz, noise_deg, 0, pursuit_deg_s)
    holds = find_holds(measured_samples(time_s, gaze_deg))
    large = np.hypot(*holds.step_deg.T) > 1
    assert holds.middle_s[large] == pytest.approx(middle_s, abs=max(rate_hz**-1 / 3, 0.003))
    assert np.abs(holds.step_deg[large] - step_deg).mean() < 0.15
    assert (~large).sum() <= 2


@pytest.mark.parametrize(("rate_hz", "noise_deg"), [(24, 0.03), (30, 0.3), (120, 0.15)])
def test_noise_is_measured_between_the_saccades(rate_hz, noise_deg):
    samples = measured_samples(*scanning(rate_hz, noise_deg)[:2])
    assert samples.noise_deg == pytest.approx(noise_deg, rel=0.3)


def test_noise_makes_saccades_no_faster():
    clean, noisy = (speed_ratios(measured_samples(*scanning(120, n)[:2])) for n in (0.01, 0.2))
    assert np.median(noisy) == pytest.approx(np.median(clean), rel=0.04)


def test_a_spike_is_no_saccade_and_a_bridged_gap_is_one():
    time_s = np.arange(240) / 60
    gaze_deg = np.random.default_rng(0).normal(np.outer(time_s > 3, (5, 0)), 0.05)
    gaze_deg[60] += 9
    seen = np.abs(time_s - 3) > 0.2
    holds = find_holds(measured_samples(time_s, interpolate(time_s, time_s[seen], gaze_deg[seen])))
    assert holds.middle_s == pytest.approx([3], abs=0.02)
    assert np.abs(holds.smooth_deg).max() < 0.1


def test_pursuit_does_not_run_on_through_a_long_gap():
    time_s = np.arange(1800) / 60
    x_deg = np.interp(time_s, (0, 2, 28, 30), (-20, 0, 0, 20))
    noise_deg = np.random.default_rng(0).normal(0, 0.05, (1800, 2)) * (x_deg != 0)[:, None]
    holds = find_holds(measured_samples(time_s, np.outer(x_deg, (1, 0)) + noise_deg))
    assert np.abs(holds.step_deg).sum() < 2


@pytest.mark.parametrize("rate_hz", [24, 30, 60, 1000])
@pytest.mark.parametrize("every_s", [0.125, 0.3, 1.0])
@pytest.mark.parametrize("decimals", [2, 4, 12])
def test_baked_keys_are_no_measurement(rate_hz, every_s, decimals):
    places_deg = np.random.default_rng(0).uniform(-9, 9, (30, 2))
    eased = keyed([(n * every_s, *place) for n, place in enumerate(places_deg)], rate_hz)
    for track in (eased, looks(8, every_s=every_s)):
        assert measured_samples(track.time_s, track.gaze_deg.round(decimals)) is None


@pytest.mark.slow
@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.integers(20, 200), st.sampled_from([5, 30, 250]), st.floats(0.01, 5))
def test_any_noise_gives_finite_saccades_in_order(seed, count, rate_hz, noise_deg):
    random = np.random.default_rng(seed)
    time_s = random.uniform(0.6, 1.4, count).cumsum() / rate_hz
    if samples := measured_samples(time_s, noise_deg * random.standard_t(2, (count, 2))):
        holds = find_holds(samples)
        assert np.isfinite(holds.smooth_deg).all()
        assert (np.diff([time_s[0] - 1, *holds.middle_s, time_s[-1] + 1]) >= 0).all()
