"""The iris's and the sclera's maps."""

from dataclasses import fields
from functools import cache

import cv2
import numpy as np
import pytest
from matplotlib.colors import rgb_to_hsv

from gazesmith_eye.anatomy import Anatomy
from gazesmith_eye.errors import EyeError
from gazesmith_eye.textures.eye import HEIGHT_RANGE_MM, build_eye, iris_maps, sclera_maps, thumbnail
from gazesmith_eye.textures.iris import grow_iris
from gazesmith_eye.textures.pigment import (
    NAMES,
    Colouring,
    choose_colour,
    colour_iris,
    parse_colour,
    to_srgb,
)
from gazesmith_eye.textures.white import Condition

PUPIL = 1.75 / 5.55
grow = cache(grow_iris)


def strip(seed, side="right"):
    return grow(seed, side, (132, 960))  # as for a map of 384 px


@cache
def flat(colour, size_px=384):
    return iris_maps(3, Anatomy(), parse_colour(colour, "right"), size_px, grow)


def polar(size_px):
    across = (2 * np.arange(size_px) + 1) / size_px - 1
    return np.hypot(across, across[:, None]), np.arctan2(-across[:, None], across)


def ring(image, inner, outer):
    radius, _ = polar(len(image))
    return image[(radius > inner) & (radius < outer)]


def likeness(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


def pattern(field):
    return field - field.mean(axis=1, keepdims=True)


def detail(image, size_px):
    """What is left of a picture without its broad shading."""
    grey = cv2.resize(
        image[..., 1].astype(np.float32), (size_px,) * 2, interpolation=cv2.INTER_AREA
    )
    return grey - cv2.GaussianBlur(grey, (0, 0), 2)


@pytest.mark.slow
def test_the_strip_has_no_seam():
    for field in fields(strip(0)):
        steps = sum(
            np.abs(values - np.roll(values, 1, axis=1)).mean(axis=0)
            for values in (getattr(strip(seed), field.name) for seed in range(4))
        )
        assert steps[0] <= steps[1:].max(), field.name


@pytest.mark.slow
def test_a_seed_is_the_same_eye_at_every_size():
    small, large = (detail(flat("blue", size_px).colour, 192) for size_px in (192, 768))
    assert likeness(ring(small, 0.4, 0.9), ring(large, 0.4, 0.9)) > 0.97
    small, large = (
        detail(sclera_maps(3, Anatomy(), Colouring("blue"), size_px).colour, 192)
        for size_px in (192, 768)
    )
    assert likeness(ring(small, 0.35, 0.9), ring(large, 0.35, 0.9)) > 0.95


@pytest.mark.slow
def test_the_same_request_gives_the_same_bytes():
    assert build_eye(5, None, 64).pngs() == build_eye(5, None, 64).pngs()


@pytest.mark.slow
def test_a_pair_shares_its_build_but_not_its_pattern():
    def build(iris):
        return iris.height_mm.mean(axis=1)

    for seed in range(3):
        right, left = strip(seed), strip(seed, "left")
        for other in (left.stroma, left.stroma[:, ::-1], strip(seed + 1).stroma):
            assert abs(likeness(pattern(right.stroma), pattern(other))) < 0.15
    pairs = [np.abs(build(strip(seed)) - build(strip(seed, "left"))).mean() for seed in range(3)]
    strangers = [np.abs(build(strip(seed)) - build(strip(seed + 1))).mean() for seed in range(3)]
    assert np.mean(pairs) < 0.5 * np.mean(strangers)


@pytest.mark.parametrize(
    ("name", "hue_deg", "saturation", "value"),
    [
        ("blue", (190, 225), (0.2, 0.6), (0.35, 0.65)),
        ("grey", (0, 360), (0, 0.15), (0.3, 0.6)),
        ("green", (60, 130), (0.15, 0.55), (0.28, 0.55)),
        ("hazel", (35, 65), (0.3, 0.75), (0.25, 0.5)),
        ("amber", (28, 48), (0.55, 0.9), (0.32, 0.6)),
        ("brown", (12, 35), (0.55, 0.95), (0.18, 0.4)),
    ],
)
def test_each_name_is_its_colour(name, hue_deg, saturation, value):
    for seed in range(4):
        mean = to_srgb(colour_iris(strip(seed), Colouring(name), seed))[10:110].mean(axis=(0, 1))
        found = rgb_to_hsv(mean) * (360, 1, 1)
        for number, (low, high) in zip(found, (hue_deg, saturation, value), strict=True):
            assert low <= number <= high, (seed, found)


@pytest.mark.parametrize(
    "colour", ["#5b7f3a", "#3b2314", "#8040c0", "#ff0000", "#000000", "#ffffff"]
)
def test_an_iris_averages_to_its_hex_colour(colour):
    mean = ring(flat(colour).colour, PUPIL + 0.005, 1).mean(axis=0)
    assert mean == pytest.approx(list(bytes.fromhex(colour[1:])), abs=2)


def test_heterochromia():
    def browned(colour):
        red, _, blue = np.moveaxis(flat(colour).colour.astype(int), -1, 0)
        return red > blue + 15

    assert ring(browned("central:blue,brown"), 0.36, 0.45).mean() > 0.95
    assert ring(browned("central:blue,brown"), 0.78, 0.9).mean() < 0.1
    wedge = ring(browned("sectoral:blue,brown") & ~browned("blue"), 0.4, 0.9)
    assert 0.1 < wedge.mean() < 0.3
    assert abs(np.exp(1j * ring(polar(384)[1], 0.4, 0.9)[wedge]).mean()) > 0.8
    assert parse_colour("complete:blue,brown", "right") == Colouring("blue")
    assert parse_colour("Complete: Gray, #A50", "left") == Colouring("#aa5500")


@pytest.mark.slow
def test_infrared_is_grey_and_lighter_than_brown():
    eye = build_eye(3, "infrared", 384)
    assert np.ptp(eye.iris.colour, axis=-1).max() == np.ptp(eye.sclera.colour, axis=-1).max() == 0
    assert eye.iris.colour.mean() > 1.5 * flat("brown").colour.mean()


def test_a_seed_chooses_among_all_the_colours():
    assert {choose_colour(seed) for seed in range(100)} == set(NAMES)


def test_the_flat_iris_fills_its_square_round_a_black_pupil():
    colour = flat("grey").colour
    assert ring(colour, 0, PUPIL - 0.006).max() == 0
    assert ring(colour, PUPIL + 0.006, 1).max(axis=-1).min() > 0
    assert ring(colour, 0.97, 2).mean() < 0.45 * ring(colour, 0.6, 0.8).mean()


def test_the_flat_iris_is_the_strip_turned_from_x_toward_y():
    radius, angle = (ring(values, 0.4, 0.9) for values in polar(384))
    rows = ((radius - PUPIL) / (1 - PUPIL) * 132).astype(int)
    columns = (angle / (2 * np.pi) % 1 * 960).astype(int)
    expected = to_srgb(colour_iris(strip(3), Colouring("grey"), 3))[rows, columns]
    assert likeness(ring(flat("grey").colour, 0.4, 0.9), expected) > 0.95


def test_the_normal_map_is_the_height_maps_slope_with_green_up():
    maps = flat("grey")
    height_mm = maps.height / 65535 * np.ptp(HEIGHT_RANGE_MM)
    up, right = (slope[::-1] for slope in np.gradient(height_mm[::-1], 11.1 / 384))
    expected = np.dstack([-right, -up, np.ones_like(up)])
    expected /= np.linalg.norm(expected, axis=-1, keepdims=True)
    assert np.abs(maps.normal / 127.5 - 1 - expected).max() < 0.01
    assert ring(up, 0.4, 0.9).std() > 0.05


@pytest.mark.slow
def test_the_sclera_has_vessels_and_a_soft_limbus():
    colour = sclera_maps(0, Anatomy(), Colouring("blue"), 1024).colour
    vessels = ring(detail(colour, 1024), 0.35, 0.7) < -4
    assert 0.01 < vessels.mean() < 0.2
    outward = colour[512, 512:700, 1]
    assert 0.3 < ((outward > 200).argmax() - (outward > 70).argmax()) * 48 / 1024 < 1  # mm
    assert outward[-1] < outward.max() - 8  # pinker toward the corner


def test_the_dials_redden_yellow_and_smooth_one_and_the_same_white():
    def white(**dials):
        return sclera_maps(2, Anatomy(), Colouring("blue"), 384, Condition(**dials))

    def tint(maps, channel):
        return np.mean(maps.colour[160:224, 260:290, channel] / maps.colour[160:224, 260:290, 0])

    usual, sore = white(), white(redness=1)
    assert tint(sore, 1) < tint(usual, 1) - 0.1 < tint(white(redness=0), 1) - 0.12
    assert tint(white(age=90), 2) < tint(usual, 2) - 0.04 < tint(white(age=2), 2) - 0.06
    assert white(wetness=0).normal[..., 0].std() > 1.1 * white(wetness=1).normal[..., 0].std()
    courses = (ring(detail(maps.colour, 384), 0.35, 0.7) for maps in (usual, sore))
    assert np.corrcoef(*courses)[0, 1] > 0.8
    with pytest.raises(EyeError, match="The redness is 2"):
        Condition(redness=2)


def test_a_thumbnail_is_the_round_iris():
    image = cv2.imdecode(np.frombuffer(thumbnail(3, "blue", 192), np.uint8), cv2.IMREAD_UNCHANGED)
    assert np.array_equal(image[..., 2::-1], flat("blue", 192).colour)
    assert (image[0, 0, 3], image[96, 96, 3]) == (0, 255)


@pytest.mark.parametrize(
    "text", ["", "purple", "#12345", "#gggggg", "central:blue", "central:blue,infrared", "a:b,c"]
)
def test_an_impossible_colour_is_named_with_the_choices(text):
    with pytest.raises(EyeError, match=f"colour is '{text}'.*hazel.*#000000 to #ffffff"):
        parse_colour(text, "right")
