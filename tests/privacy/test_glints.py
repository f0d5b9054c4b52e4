from dataclasses import replace

import cv2
import numpy as np
import pytest

from gazesmith.privacy.glints import (
    MAX_GLINTS,
    Glint,
    dim_highlights,
    draw_glints,
    find_glints,
    inpaint_glints,
)

RADIUS_PX = 70
ROWS, COLUMNS = np.mgrid[:200, :240]
LABELS = np.digitize(-np.hypot(COLUMNS - 120, ROWS - 100), [-95, -RADIUS_PX, -28]).astype(np.uint8)


def eye(seed, contrast=14):
    fibres = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=LABELS.shape), (0, 0), 2)
    levels = (
        np.array([150, 180, 105, 20])[LABELS] + (LABELS == 2) * contrast * fibres / fibres.std()
    )
    return np.clip(levels, 0, 255).astype(np.uint8)


def shine(picture, x, y, radius_px):
    """An overexposed spot, which is not how the product draws one."""
    light = 600 * np.exp(-((COLUMNS - x) ** 2 + (ROWS - y) ** 2) * 2 / radius_px**2)
    return np.clip(picture + light, 0, 255).astype(np.uint8)


def tracked(picture):
    """Where a tracker puts the glint: amid whatever is brighter than the sclera."""
    return np.argwhere(picture > 200).mean(axis=0)


@pytest.mark.parametrize("seed", range(8))
def test_a_glint_is_redrawn_within_half_a_pixel_of_where_a_tracker_saw_it(seed):
    random = np.random.default_rng(seed)
    lamp = random.uniform(-45, 45, 2) + np.array([120, 100])
    picture = shine(eye(seed), *lamp, random.uniform(2, 7))
    (glint,) = find_glints(picture, LABELS, RADIUS_PX)
    assert (glint.y, glint.x) == pytest.approx(tracked(picture), abs=0.5)
    drawn = draw_glints(np.zeros_like(LABELS), [glint])
    assert tracked(drawn) == pytest.approx(tracked(picture), abs=0.5)
    # On the pupil's edge the spot itself leans from its lamp, toward the brighter iris.
    if abs(np.hypot(*lamp - (120, 100)) - 28) >= 6:
        assert (glint.x, glint.y) == pytest.approx(lamp, abs=0.5)


def flecked(seed):
    """A lamp of two lobes, on a sensor that turns grey at its heart."""
    picture = eye(seed)
    cv2.circle(picture, (165, 110), 5, 215, -1)
    cv2.circle(picture, (172, 110), 3, 225, -1)
    flecks = np.random.default_rng(seed).random(LABELS.shape) < 0.2
    picture[flecks & (picture >= 215)] = 252
    return picture


@pytest.mark.parametrize("seed", range(4))
def test_a_threshold_sees_the_same_patches_before_and_after_and_wherever_they_are_moved(seed):
    picture, other = flecked(seed), eye(seed + 10)
    (glint,) = find_glints(picture, LABELS, RADIUS_PX)
    moved = replace(glint, x=glint.x - 31, y=glint.y + 7)
    for threshold in (240, 250):
        white = picture >= threshold
        assert np.array_equal(draw_glints(other, [glint]) >= threshold, white)
        assert np.array_equal(
            draw_glints(other, [moved]) >= threshold, np.roll(white, (7, -31), (0, 1))
        )


@pytest.mark.parametrize("radius_px", [1.5, 3, 6])
def test_a_glint_moves_smoothly_between_pixels_and_stays_white(radius_px):
    (glint,) = find_glints(shine(eye(0), 120, 100, radius_px), LABELS, RADIUS_PX)
    for step in np.linspace(0, 1, 9):
        moved = replace(glint, x=120 + step, y=100 - step)
        drawn = draw_glints(np.zeros_like(LABELS), [moved])
        moments = cv2.moments(drawn)
        centre = moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]
        assert centre == pytest.approx((moved.x, moved.y), abs=0.15)
        assert drawn.max() >= 250
    assert not draw_glints(np.zeros_like(LABELS), [replace(glint, x=-90)]).any()


def test_the_iris_inside_a_ring_of_light_is_not_carried():
    drawn = []
    for seed in (1, 2):
        picture = cv2.circle(eye(seed), (168, 100), 10, 255, 2)
        drawn.append(draw_glints(eye(9), find_glints(picture, LABELS, RADIUS_PX)))
    assert drawn[0][100, 178] == 255
    assert np.array_equal(*(each[95:106, 163:174] for each in drawn))


def test_a_window_in_a_colour_photograph_is_only_an_ellipse():
    (glint,) = find_glints(np.dstack([flecked(0)] * 3), LABELS, RADIUS_PX)
    assert glint.shine is None


def test_nothing_on_a_drawn_cornea_is_white_but_the_skin_far_from_it_stays_so():
    dimmed = dim_highlights(np.full_like(LABELS, 255), 120, 100, 40)
    assert dimmed[np.hypot(COLUMNS - 120, ROWS - 100) <= 40].max() <= 225
    assert dimmed[:30].min() == 255
    assert np.array_equal(dim_highlights(eye(0), 120, 100, 40), eye(0))


def test_neither_fibres_nor_noise_nor_shiny_skin_are_glints():
    noisy = eye(0) + np.random.default_rng(0).normal(0, 25, LABELS.shape)
    for picture in (eye(1, contrast=22), np.clip(noisy, 0, 255).astype(np.uint8)):
        assert find_glints(shine(picture, 12, 12, 4), LABELS, RADIUS_PX) == []


@pytest.mark.parametrize("gain", [1.4, 1.7, 2.0])
def test_an_overexposed_iris_gives_no_glints_that_would_copy_its_pattern(gain):
    picture = np.clip(gain * eye(2, contrast=16), 0, 255).astype(np.uint8)
    (glint,) = find_glints(shine(picture, 120, 100, 4), LABELS >= 2, RADIUS_PX)
    assert (glint.x, glint.y) == pytest.approx((120, 100), abs=0.5)


def test_a_glint_on_the_pupils_edge_is_painted_out_and_the_edge_stays():
    picture = shine(eye(0, contrast=0), 148, 100, 6)
    clean = inpaint_glints(picture, find_glints(picture, LABELS, RADIUS_PX), LABELS)
    assert clean[100, 143:154:10] == pytest.approx([20, 105], abs=12)
    assert np.array_equal(clean[:, :120], picture[:, :120])


def test_the_same_lamp_on_two_irises_gives_the_same_spot():
    spots = [
        draw_glints(eye(9), find_glints(shine(eye(seed), 165, 110, 5), LABELS, RADIUS_PX))
        for seed in (1, 2)
    ]
    difference = np.abs(spots[0].astype(int) - spots[1])
    assert spots[0][110, 165] > 245
    assert not difference[np.hypot(COLUMNS - 165, ROWS - 110) > 10].max() > 2


def test_colour_and_the_pictures_edge_and_too_many_glints():
    picture = eye(0)
    for x in range(60, 190, 25):
        for y in (70, 100, 130):
            picture = shine(picture, x, y, 2.5)
    rgb = np.dstack([picture] * 3)
    assert len(find_glints(rgb, LABELS, RADIUS_PX)) == MAX_GLINTS
    assert find_glints(rgb, np.zeros_like(LABELS), RADIUS_PX) == []
    corner = [Glint(0, 199, 4, 2, 30, 255)]
    assert inpaint_glints(draw_glints(rgb, corner), corner)[199, 0] == pytest.approx(150, abs=5)
