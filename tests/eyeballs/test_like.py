"""The colouring that `--like` takes from a photograph, and what it leaves."""

import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageDraw

from gazesmith import GazesmithError, make_eye
from gazesmith.eyeballs.like import colour_in_photo, read_rings
from gazesmith.eyeballs.make import iris_grower
from gazesmith.eyeballs.portrait import SeenEye, find_open_eyes
from gazesmith.media.sources import Upload
from gazesmith_eye.anatomy import Anatomy
from gazesmith_eye.errors import EyeError
from gazesmith_eye.textures.eye import build_eye, iris_maps
from gazesmith_eye.textures.pigment import parse_colour, to_linear, to_srgb
from gazesmith_eye.textures.rings import Rings

PHOTOS = Path(__file__).resolve().parents[3] / "shared" / "data" / "eyes" / "commons"
needs_photos = pytest.mark.skipif(not PHOTOS.is_dir(), reason="needs ../shared/data/eyes")
HAZEL = "rings:664625,75532e,735d3c,6f6448,66614b,3f3c30"
BLUE = "rings:4a6a88,4a6a88,4a6a88,4a6a88,40607a,283848"


def levels(rings):
    return np.array([list(bytes.fromhex(code)) for code in rings.colours])


def seen(colour, lamp=(1, 1, 1), mirrored=(0, 0, 0)):
    """A flat iris on a white, under a coloured lamp, with a window in it and a lid over it."""
    iris = iris_maps(3, Anatomy(), parse_colour(colour, "right"), 256).colour
    radius = np.hypot(*(np.mgrid[:320, :320] - 159.5))
    labels = (1 + (radius < 128) + (radius < 40.4).astype(int)).astype(np.uint8)
    light = to_linear(np.pad(iris, ((32, 32), (32, 32), (0, 0))) / 255) + mirrored
    light[labels == 1], light[150:200, 215:260] = (0.62, 0.57, 0.54), 0.9
    light[:80], labels[:80] = (0.6, 0.3, 0.2), 0
    view = np.rint(255 * to_srgb(light * lamp)).astype(np.uint8)
    pupil, limbus = (np.array([159.5, 159.5, each, each, 0]) for each in (40.4, 128))
    return SeenEye(view, labels, pupil, limbus, 1.0, 0j, 128.0)


def saved(image, kind="JPEG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return Upload("photo", file.getvalue())


def test_rings_are_read_as_they_are_written():
    random = np.random.default_rng(0)
    for _ in range(50):
        *colours, sector = (random.bytes(3).hex() for _ in range(7))
        right = Rings(tuple(colours), sector, int(random.integers(100)))
        left = Rings(tuple(colours[::-1]))
        assert parse_colour(f"{right}/{left}", "right").rings == right
        assert parse_colour(f"{right}/{left}", "left").rings == left
    for text in ("rings:", "rings:4a6a88,4a6a88", f"{BLUE}+freckles=100", f"{BLUE}/brown"):
        with pytest.raises(EyeError, match="six hex colours"):
            parse_colour(text, "right")


@pytest.mark.slow
def test_the_rings_come_back_whatever_the_lamp_and_the_reflections():
    wanted = levels(Rings.parse(HAZEL))
    for light in ({}, {"lamp": (0.8, 0.6, 0.4)}, {"mirrored": (0.005, 0.01, 0.015)}):
        found = read_rings(seen(HAZEL, **light))
        assert np.abs(levels(found) - wanted).mean() < 8
        assert found.sector is None


@pytest.mark.slow
def test_a_wedge_and_freckles_come_back():
    plain, marked = (read_rings(seen(f"{BLUE}+{more}")) for more in ("freckles=0", "freckles=16"))
    assert (plain.freckles, plain.sector) == (0, None)
    assert 6 <= marked.freckles <= 24
    red, _, blue = bytes.fromhex(read_rings(seen(f"{BLUE}+sector=5a3414")).sector)
    assert red > 2 * blue


@pytest.mark.parametrize(
    ("tint", "options", "message"),
    [
        ((1, 1, 1), {}, "infrared or black and white"),
        ((0.9, 0.6, 1), {}, "infrared or black and white"),
        (None, {}, "No eye was found"),
        (None, {"color": "blue"}, "one or the other"),
    ],
)
@pytest.mark.slow
def test_a_photo_with_no_colour_or_no_eye_is_refused(tmp_path, tint, options, message):
    x, y = np.meshgrid(np.linspace(20, 230, 160), np.linspace(20, 230, 120))
    pixels = x[..., None] * tint if tint else np.dstack([x, y, 250 - x])
    Image.fromarray(pixels.astype(np.uint8)).save(tmp_path / "photo.jpg")
    with pytest.raises(GazesmithError, match=message):
        make_eye(tmp_path / "eye", like=tmp_path / "photo.jpg", size=64, **options)
    assert not (tmp_path / "eye").exists()


@needs_photos
@pytest.mark.slow
def test_the_seed_and_the_recorded_colour_are_all_that_goes_into_the_eye(tmp_path):
    made = make_eye(tmp_path, like=PHOTOS / "cc01_blue.jpg", size=128, seed=3)
    (red, _, blue), *_, (outer_red, _, outer_blue), _ = levels(Rings.parse(made["color"]))
    assert red > blue
    assert outer_red < outer_blue
    again = build_eye(3, made["color"], 128, grow=iris_grower(False)).iris.colour
    assert np.array_equal(np.array(Image.open(tmp_path / "iris.png")), again)
    assert not any(b"cc01" in path.read_bytes() for path in tmp_path.iterdir())


@needs_photos
@pytest.mark.slow
def test_a_turn_and_a_colour_profile_change_nothing():
    photo = Image.open(PHOTOS / "cc04_olive.jpg")
    exif = Image.Exif()
    exif[0x0112] = 6
    # sRGB with its red and blue primaries exchanged.
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    profile = profile.replace(b"rXYZ", b"....", 1).replace(b"bXYZ", b"rXYZ", 1)
    profile = profile.replace(b"....", b"bXYZ", 1)
    odd = Image.merge("RGB", photo.rotate(90, expand=True).split()[::-1])
    files = saved(photo, "PNG"), saved(odd, "PNG", exif=exif, icc_profile=profile)
    plain, found = (levels(Rings.parse(colour_in_photo(file))) for file in files)
    assert np.abs(found - plain).max() <= 2


@needs_photos
@pytest.mark.slow
def test_two_eyes_that_differ_each_keep_their_colour():
    both = Image.new("RGB", (1000, 500), (190, 140, 115))
    both.paste(Image.open(PHOTOS / "cc01_blue.jpg"), (100, 110))
    both.paste(Image.open(PHOTOS / "cc06_brown.jpg").resize((256, 192)), (620, 140))
    colour = colour_in_photo(saved(both))
    right, left = (levels(parse_colour(colour, side).rings)[3] for side in ("right", "left"))
    assert right[0] < right[2]
    assert left[0] > left[2]


@needs_photos
@pytest.mark.slow
def test_small_eyes_are_found_among_other_dark_spots():
    random = np.random.default_rng(0)
    scene = Image.new("RGB", (900, 700), (190, 140, 115))
    for x, y, radius in random.uniform((0, 330, 4), (900, 700, 20), (40, 3)):
        ImageDraw.Draw(scene).ellipse((x - radius, y - radius, x + radius, y + radius), "#302018")
    assert find_open_eyes(np.array(scene)) == []
    eye = Image.open(PHOTOS / "cc01_blue.jpg").resize((70, 70))
    for left in (500, 630):
        scene.paste(eye, (left, 120))
    found = [each.centre_px for each in find_open_eyes(np.array(scene))]
    assert found == pytest.approx([530 + 154j, 660 + 154j], abs=4)
