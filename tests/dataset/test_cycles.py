"""Cycles draws the eye that the tracer labels."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from gazesmith.dataset import renderers
from gazesmith.dataset.renderers import Cycles, Setup, visibility_of
from gazesmith_eye.anatomy import sample_anatomy
from gazesmith_eye.camera import Camera
from gazesmith_eye.distortion import Distortion
from gazesmith_eye.face.eyeball import Albedo
from gazesmith_eye.face.render import render
from gazesmith_eye.face.spectacles import Spectacles
from gazesmith_eye.face.surface import RINGS, SPOKES, Face
from gazesmith_eye.face.visibility import Lighting
from gazesmith_eye.pose import Pose
from gazesmith_eye.solver import solve
from gazesmith_eye.tracer import BACKGROUND, IRIS, PUPIL, SCLERA, Light

pytest.importorskip("bpy", reason="needs the blender extra")
pytestmark = pytest.mark.slow

AIM = (0, 0, -4)
# Below the eye and rolled, with oblong pixels and its principal point off the middle.
HEADSET = Setup(
    person=3,
    face=Face.draw(3, "left"),
    anatomy=sample_anatomy(3, "left"),
    pose=Pose(8, -6, 15, 2.4, 0.0),
    camera=Camera((150, 110), (230, 205), (4, -14, 34), AIM, (0.2, 1, 0), (68.3, 58.6), 850),
    lights=(Light((18, -14, 22), 0.8), Light((-12, -18, 24), 0.8)),
    ambient=0.7,
    colour=True,
)
FROM_THE_SIDE = Setup(
    person=8,
    face=Face.draw(8, "right"),
    anatomy=sample_anatomy(8, "right"),
    pose=Pose(-5, 10, 0, 1.3, 0.15),
    camera=Camera((150, 110), 3600, (-300, -60, 520), AIM, wavelength_nm=555),
    lights=(Light((350, 0, 500), 20),),
    ambient=0.7,
    colour=True,
)
SHUT = replace(HEADSET, pose=Pose(lid_closure=1.0), camera=Camera((64, 40), 90, (4, -14, 34), AIM))


@pytest.fixture(scope="module")
def painted():
    """Skin is red, sclera green and iris blue, so that a pixel's colour names what it shows."""
    red, green, blue = 0.8 * np.eye(3, dtype=np.float32)
    grow_hair = renderers.grow_hair

    def no_lashes(face, skin):
        hair = grow_hair(face, skin)
        return replace(hair, radii_mm=0 * hair.radii_mm)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(renderers, "skin_albedo", lambda *_: np.tile(red, (RINGS * SPOKES, 1)))
        patch.setattr(renderers, "grow_hair", no_lashes)
        patch.setattr(
            Albedo, "draw", lambda *_: Albedo(*(np.tile(c, (4, 4, 1)) for c in (blue, green)))
        )
        setups = HEADSET, FROM_THE_SIDE, SHUT
        renderings = list(Cycles(samples=16).render(setups))
    return {setup: each.light for setup, each in zip(setups, renderings, strict=True)}


def miss_px(seen, labelled):
    """How far the worst disputed pixel is from one on the other side of the label's edge."""
    depth = ndimage.distance_transform_edt(labelled) + ndimage.distance_transform_edt(~labelled)
    return depth[seen != labelled].max(initial=0)


def on_eyeball(visible):
    """The labels count the caruncle as sclera too, and here it is painted as skin."""
    shown = np.zeros(visible.labels.shape, bool)
    shown[visible.window] = visible.on_ball
    return shown


@pytest.mark.parametrize("setup", [HEADSET, FROM_THE_SIDE], ids=["headset", "side"])
def test_lids_limbus_and_pupil_are_where_the_labels_have_them(painted, setup):
    light, visible = painted[setup], visibility_of(setup)
    red, green, blue = np.moveaxis(light - light.min(axis=2, keepdims=True), 2, 0)
    labels = np.where(on_eyeball(visible), visible.labels, BACKGROUND)
    assert min((labels == part).sum() for part in (SCLERA, IRIS, PUPIL)) > 150
    near = ndimage.binary_dilation(labels > 0, iterations=8) & (light.min(axis=2) < 0.1)
    ball = (green + blue > red) | (red < 0.02)
    assert miss_px(np.where(near, ball, labels > 0), labels > 0) < 1.5

    clear = near & ndimage.binary_erosion(labels > 0, iterations=2)
    # The limbus is where each shows at half its own level, and the cornea brightens the iris.
    whiter = green / np.median(green[labels == SCLERA]) > blue / np.median(blue[labels == IRIS])
    white = np.where(clear & (labels != PUPIL), whiter, labels == SCLERA)
    assert miss_px(white, labels == SCLERA) < 1.5
    dark = (green + blue < np.median(blue[labels == IRIS]) / 2) & (labels >= IRIS)
    middle = clear & ndimage.binary_erosion(labels >= IRIS, iterations=4)
    assert miss_px(np.where(middle, dark, labels == PUPIL), labels == PUPIL) <= 1


@pytest.mark.parametrize("setup", [HEADSET, FROM_THE_SIDE], ids=["headset", "side"])
def test_each_glint_is_where_the_solver_has_it(painted, setup):
    lights_mm = [light.position_mm for light in setup.lights]
    features = solve(setup.anatomy, replace(setup.pose, lid_closure=None), setup.camera, lights_mm)
    white = painted[setup].min(axis=2)
    for x, y in features.glints:
        rows, columns = np.indices(white.shape)
        spot = (white - 0.05).clip(0) * (np.hypot(columns - x, rows - y) < 5)
        assert spot.max() > 0.3
        assert ndimage.center_of_mass(spot) == pytest.approx((y, x), abs=0.3)


def test_shut_lids_show_no_eyeball(painted):
    assert not (visibility_of(SHUT).labels >= IRIS).any()
    red, green, blue = np.moveaxis(painted[SHUT], 2, 0)
    assert not (np.maximum(green, blue) > red + 0.02).any()


def test_it_is_the_tracers_person_in_the_tracers_light_whatever_came_before():
    close = Camera((80, 80), 750, (0, -10, 120), AIM, wavelength_nm=555)
    setup = replace(HEADSET, person=4, face=Face.draw(4, "left"), camera=close, ambient=0.2)
    infrared = replace(setup, camera=Camera((32, 24), 70, (0, -10, 120), AIM), colour=False)
    first, grey, again = (each.light for each in Cycles(16).render([setup, infrared, setup]))
    assert np.array_equal(first, again)
    assert (grey.shape, grey.dtype) == ((24, 32, 1), np.float32)

    visible, lighting = visibility_of(setup), Lighting(setup.lights, setup.ambient)
    skin = np.median(render(visibility_of(infrared), lighting, colour=False))
    assert np.median(grey) == pytest.approx(skin, rel=0.3)
    traced = render(visible, lighting, colour=True)
    ours, theirs = (np.median(each[visible.labels == IRIS], axis=0) for each in (first, traced))
    assert ours == pytest.approx(theirs, rel=0.4, abs=0.01)
    iris = ndimage.binary_erosion(visible.labels == IRIS, iterations=4) & (traced.max(axis=2) < 0.6)
    soft = [ndimage.gaussian_filter(np.log(each[..., 0]), 1) for each in (first, traced)]
    patterns = [(each - ndimage.gaussian_filter(each, 3))[iris] for each in soft]
    assert np.corrcoef(patterns)[0, 1] > 0.6


def test_a_distorted_picture_through_spectacles_lies_on_its_labels():
    worn, lens = Spectacles.draw(3, "left", -8, 0, (0, 0, 0)), Distortion((-0.9, 0.5, 0.02, 0))
    camera = replace(HEADSET.camera, size_px=(90, 70), principal_px=(15, 12), distortion=lens)
    setup = replace(HEADSET, camera=worn.camera_behind(replace(camera, target_mm=(-7, 7, -4))))
    (rendering,) = Cycles(8).render([replace(setup, colour=False, lights=(), ambient=1.0)])
    light, labels = rendering.light[..., 0], rendering.labels
    dark = light < (np.median(light[labels == PUPIL]) + np.median(light[labels == IRIS])) / 2
    pupil = dark & ndimage.binary_dilation(labels == PUPIL, iterations=2)
    wanted = ndimage.center_of_mass(labels == PUPIL)
    assert ndimage.center_of_mass(pupil) == pytest.approx(wanted, abs=0.5)
    assert pupil.sum() == pytest.approx((labels == PUPIL).sum(), rel=0.15)
