"""`gazesmith dataset --like`, on frames that were made with a known camera."""

import io
import json
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import gazesmith as package
from gazesmith.capture.detector import load_detector
from gazesmith.core.errors import GazesmithError
from gazesmith.dataset.config import build_config, load_config
from gazesmith.dataset.like import sides
from gazesmith.dataset.like.draft import Draft, span_of
from gazesmith.dataset.like.fit import fit_camera
from gazesmith.dataset.like.report import summary
from gazesmith.dataset.like.room import room_in
from gazesmith.dataset.like.samples import Sample, evenly, is_tinted, list_frames
from gazesmith.dataset.like.tone import _levels
from gazesmith.dataset.make import make_items
from gazesmith.dataset.renderers import Tracer

LAMPS_MM = [[-14, -12, 34], [10, -12, 36]]
CAMERA = {"size_px": [240, 180], "focal_px": 330, "position_mm": [8, -14, 38], "roll_deg": 12}
TRUE = {
    "eyes": "left",
    "seed": 3,
    "people": 4,
    "gaze": {"x_deg": [-15, 15], "y_deg": [-10, 10]},
    "stills": {"per_session": 4, "blinking": 0},
    "camera": CAMERA,
    "slippage": {"fit_mm": 0.5, "fit_deg": 0.5},
    "lights": {"positions_mm": LAMPS_MM},
    "sensor": {"level": 70, "read_noise": 3, "shot_noise": 3, "black_level": 8},
    "rim": {"radii_px": 112},
}
CALIBRATION = {"camera_matrix": [[330, 0, 120], [0, 330, 90], [0, 0, 1]], "dist_coefs": [0.0] * 5}


def made(table, count):
    return [picture for _, picture, _ in make_items(build_config(table), Tracer(), range(count))]


def save(folder, pictures):
    folder.mkdir()
    for index, picture in enumerate(pictures):
        Image.fromarray(picture).save(folder / f"secret-{index}.png")
    return folder


def angle_deg(first, second):
    return np.degrees(
        np.arccos(np.dot(first, second) / np.prod(np.linalg.norm([first, second], axis=1)))
    )


@pytest.fixture(scope="module")
def frames():
    return made(TRUE, 16)


@pytest.fixture(scope="module")
def likeness(frames, tmp_path_factory):
    folder = tmp_path_factory.mktemp("like")
    save(folder / "secret", [np.zeros_like(frames[0]), *frames])
    (folder / "lens.json").write_text(json.dumps(CALIBRATION))  # with no size, as most are saved
    (folder / "own.toml").write_text("version = 1\npeople = 1\n[gaze]\npupil_mm = 7")
    return package.dataset_like(
        folder / "secret", folder / "eyes", 2,
        config=folder / "own.toml", calibration=folder / "lens.json", workers=1,
    )  # fmt: skip


@pytest.mark.slow
def test_it_finds_the_camera_that_made_the_frames(likeness):
    config = load_config(likeness.config)
    assert (config.eyes, config.camera.size_px) == ("left", (240, 180))
    assert angle_deg(config.camera.position_mm, CAMERA["position_mm"]) < 10
    assert np.linalg.norm(config.camera.position_mm) == pytest.approx(41.3, rel=0.12)
    assert config.camera.roll_deg == pytest.approx(12, abs=6)
    assert config.rim.radii_px == pytest.approx((112, 112), abs=5)
    assert np.mean(config.sensor.level) == pytest.approx(70, abs=8)
    assert np.mean(config.sensor.read_noise) == pytest.approx(3, rel=0.4)
    for found_mm, true_mm in zip(config.lights.positions_mm, LAMPS_MM, strict=True):
        assert angle_deg(found_mm, true_mm) < 12


@pytest.mark.slow
def test_the_room_past_the_temple_tells_how_near_the_camera_is():
    camera = {"size_px": [160, 160], "focal_px": 130, "position_mm": [17, -6, 18]}
    device = {"camera": camera, "lights": {"positions_mm": [[20, 4, 20]]}, "sensor": {"level": 130}}
    table = {key: value for key, value in TRUE.items() if key != "rim"} | device
    config = fit_camera([("", each) for each in made(table, 16)], {}).config
    assert (config.eyes, config.faces.extent) == ("left", "head")
    assert angle_deg(config.camera.position_mm, camera["position_mm"]) < 15
    assert np.linalg.norm(config.camera.position_mm) == pytest.approx(25.5, rel=0.3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("quarters", "camera", "words"),
    [(2, {"roll_deg": -168}, "upside down"), (1, {"turn_deg": 90}, "on its side")],
)
def test_the_user_may_say_which_way_is_up(frames, monkeypatch, quarters, camera, words):
    monkeypatch.delattr(sides, "upright_odds")
    turned = [("", np.rot90(each, quarters).copy()) for each in frames]
    config = fit_camera(turned, {"camera": camera}).config
    assert config.eyes == "left" and words in summary(config)
    assert config.camera.roll_deg == pytest.approx(camera.get("roll_deg", 12), abs=6)
    assert angle_deg(config.camera.position_mm, CAMERA["position_mm"]) < 15


@pytest.mark.slow
def test_the_room_tells_which_eye_it_is_when_the_lashes_do_not(frames, monkeypatch):
    monkeypatch.setattr(sides, "cues", lambda sample, roll_rad: np.zeros(5))
    samples = [Sample.of("", each, load_detector("cpu").measure(each)) for each in frames[:2]]
    on_the_left = np.tile(np.arange(10) < 2, (10, 1))
    assert (sides.find_right_eyes(samples, [on_the_left] * 2, 0) > 0).all()
    assert (sides.find_right_eyes(samples, [on_the_left[:, ::-1]] * 2, 0) < 0).all()
    assert (sides.find_right_eyes(samples, [on_the_left] * 2, np.pi) < 0).all()


@pytest.mark.parametrize("gains", [(1.3, 0.8, 1.6), (2.5, 1.5, 3), (1.1, 0.9, 1)])
def test_infrared_is_known_in_any_hue_though_burnt_out_and_compressed(frames, gains):
    tinted = (frames[0][..., None] * np.array(gains)).clip(0, 255).astype(np.uint8)
    Image.fromarray(tinted).save(stored := io.BytesIO(), "JPEG", quality=75)
    assert is_tinted(tinted) and is_tinted(np.array(Image.open(stored)))


def test_a_face_in_colour_is_not_taken_for_infrared_however_dark():
    for picture in made({"preset": "webcam", "stills": {"per_session": 1, "blinking": 0}}, 4):
        assert not is_tinted(picture) and not is_tinted(picture // 8)


@given(
    st.lists(st.floats(0, 255), min_size=1, max_size=5),
    st.floats(0, 120),
    st.fixed_dictionaries({"level": st.floats(1, 254)})
    | st.fixed_dictionaries({"black_level": st.floats(0, 128)})
    | st.just({}),
)
def test_a_fitted_level_and_black_keep_clear_of_each_other_and_the_users(medians, black, own):
    draft = Draft({"sensor": own}, "left", {"sensor": {"black_level": 0}})
    fitted = _levels(draft, np.array(medians), np.array(medians) / 2, black)
    sensor = draft.with_fitted(sensor=fitted).config.sensor
    assert sensor.black_level[1] < sensor.level[0]


def test_a_level_under_a_presets_black_is_not_refused_before_the_fit(tmp_path):
    (tmp_path / "own.toml").write_text("version = 1\n[sensor]\nlevel = 15")
    with pytest.raises(GazesmithError, match="png does not exist"):
        package.dataset_like(
            tmp_path / "missing.png", tmp_path / "eyes", 1, config=tmp_path / "own.toml"
        )


def test_dark_corners_are_no_room():
    sensor = {"level": 90, "vignette": 0.99, "shading": [0, 0, -2, 0, -2], "gamma": 1}
    table = TRUE | {"faces": {"extent": "boundless"}, "sensor": sensor}
    del table["rim"]
    for picture in made(table, 2):
        sample = Sample.of("", picture, load_detector("cpu").measure(picture))
        assert np.mean(picture < 0.35 * np.median(picture)) > 0.05
        assert not room_in(sample, np.ones(picture.shape, bool)).any()


@pytest.mark.slow
def test_what_the_user_gave_is_kept(likeness):
    config = load_config(likeness.config)
    assert (config.camera.focal_px, config.gaze.pupil_mm, config.people) == ((330, 330), (7, 7), 1)


@pytest.mark.slow
def test_the_config_gives_the_same_pictures(likeness):
    config = load_config(likeness.config)
    _, picture, _ = next(make_items(config, Tracer(), [1]))
    stored = Image.open(likeness.config.with_name("eyes") / "images/0000/0000001.png")
    assert np.array_equal(picture, stored)


@pytest.mark.slow
def test_the_dataset_holds_neither_the_frames_nor_their_names(likeness):
    dataset = likeness.config.with_name("eyes")
    assert likeness.contact_sheet.is_file() and dataset not in likeness.contact_sheet.parents
    for file in [likeness.config, *filter(type(dataset).is_file, dataset.rglob("*"))]:
        assert b"secret" not in file.read_bytes()
        assert str(dataset.parent).encode() not in file.read_bytes()


@pytest.mark.slow
def test_an_edited_config_is_not_replaced(likeness):
    original = likeness.config.read_text()
    likeness.config.write_text(original + "# mine\n")
    with pytest.raises(GazesmithError, match="has been changed since"):
        package.dataset_like(
            likeness.config.with_name("secret"), likeness.config.with_name("eyes"), 2
        )
    likeness.config.write_text(original)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda frames: [frames[0], frames[1].T], "different cameras.*240 × 180.*180 × 240"),
        (lambda frames: [np.full_like(frames[0], 90)] * 3, "No eye was found in 3 of the 3"),
    ],
)
def test_frames_that_cannot_be_fitted_are_refused(gazesmith, tmp_path, frames, change, cause):
    files = save(tmp_path / "frames", change(frames)).iterdir()
    status, _, error = gazesmith("dataset", "-n", 1, "-o", "eyes", "--like", *files)
    assert status and re.search(cause, " ".join(error.split()))
    assert [path.name for path in tmp_path.iterdir()] == ["frames"]


@pytest.mark.slow
def test_two_cameras_of_one_size_are_told_apart(frames):
    other = {"preset": "remote", "people": 1, "camera": {"size_px": [240, 180], "focal_px": 1900}}
    other["sensor"] = {"borders_px": 8, "read_noise": 0.3, "shot_noise": 0.3}
    mixed = [("ours", each) for each in frames[:5]] + [("theirs", each) for each in made(other, 5)]
    with pytest.raises(GazesmithError, match="seem to come from different cameras"):
        fit_camera(mixed, {})


def test_a_folder_of_videos_still_gives_them_once_a_run_has_left_its_sheet_there(tmp_path):
    for name in ("eye.mp4", "eyes-camera.png", "eyes-camera.toml"):
        (tmp_path / name).touch()
    assert list_frames([tmp_path]) == [tmp_path / "eye.mp4"]


def test_frames_inside_the_dataset_are_refused(tmp_path):
    folder = save(tmp_path / "eyes", [np.zeros((32, 32), np.uint8)])
    with pytest.raises(GazesmithError, match="must stay out of a dataset"):
        package.dataset_like(folder, folder, 1)


@given(st.lists(st.floats(0, 300), min_size=1), st.floats(0, 50))
def test_a_span_is_in_order_and_within_its_limits(values, least_half):
    low, high = span_of(values, least_half, (2, 250))
    assert 2 <= low <= high <= 250


@given(st.integers(1, 500), st.integers(1, 60))
def test_frames_are_taken_once_and_from_all_over(count, most):
    taken = evenly(range(count), most)
    assert len(set(taken)) == min(count, most)
    assert np.diff([-1, *taken, count]).max() <= count / len(taken) + 1
