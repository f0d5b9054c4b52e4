"""Calibration files, as OpenCV, ROS and Pupil Labs write them."""

import gzip
import json
import pickle
import re
import zlib

import cv2
import msgpack
import numpy as np
import pytest
from pytest import approx

from gazesmith.core.errors import GazesmithError
from gazesmith.dataset.config import config_text, load_config
from gazesmith.dataset.folder import Folder
from gazesmith.dataset.items import plan_item
from support.datasets_made import configure
from support.trackers import TRACKER_DATA

MATRIX = np.array([[410.5, 0, 203.25], [0, 408, 147.5], [0, 0, 1]])
COEFFICIENTS = [-0.2, 0.05, 1e-3, -2e-3, 0.01, 0.02, 0.0, 0.003, 1e-3, 0.0, -1e-3, 0.0, 0.01, -0.02]
REAL_NEON = TRACKER_DATA / "pupil_neon_native" / "calibration.bin"
ROS = """image_width: 400
image_height: 300
camera_name: eye
camera_matrix:
  rows: 3
  cols: 3
  data: [410.5, 0., 203.25,
         0., 408., 147.5, 0, 0, 1]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [-0.2, 5e-2, 0.001, -0.002, 0.01]
"""


def store(path, coefficients, flags=0, **more):
    """As OpenCV's calibration sample does."""
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE | flags)
    storage.write("calibration_time", "Tue Mar  4 10:01:02 2025")
    storage.writeComment("flags: +fix_aspectRatio")
    entries = {"image_width": 400, "image_height": 300, "camera_matrix": MATRIX, **more}
    for name, value in (entries | {"distortion_coefficients": np.array(coefficients)}).items():
        storage.write(name, value)
    storage.release()
    return path


def assert_is_the_camera(lens, count, model="pinhole"):
    assert (lens.size_px, lens.focal_px, lens.principal_px) == (
        (400, 300),
        (410.5, 408),
        (203.25, 147.5),
    )
    assert (lens.distortion, lens.model) == (tuple(COEFFICIENTS[:count]), model)


@pytest.mark.parametrize("suffix", [".yml", ".xml", ".json", ".yml.gz", ".xml.gz"])
def test_opencvs_own_files(tmp_path, suffix):
    path = tmp_path / f"eye{suffix}"
    for count in (4, 5, 8, 12, 14):
        assert_is_the_camera(load_config(None, store(path, COEFFICIENTS[:count])).camera, count)
    store(path, COEFFICIENTS[:4], fisheye_model=1)
    assert_is_the_camera(load_config(None, path).camera, 4, "fisheye")
    store(path, COEFFICIENTS, cv2.FILE_STORAGE_BASE64)
    assert_is_the_camera(load_config(None, path).camera, 14)


def test_a_gzipped_file_that_is_cut_short_or_vast_is_refused(tmp_path):
    path = store(tmp_path / "eye.yml.gz", COEFFICIENTS)
    cases = {"cut short": path.read_bytes()[:-20], "too much": gzip.compress(bytes(1 << 22))}
    for cause, content in cases.items():
        path.write_bytes(content)
        with pytest.raises(GazesmithError, match=cause):
            load_config(None, path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_ros_files_are_found_beside_the_config(tmp_path, encoding):
    (tmp_path / "ost.yaml").write_text(ROS, encoding, newline="\r\n")
    assert_is_the_camera(configure(tmp_path, "[camera]\ncalibration = 'ost.yaml'").camera, 5)


def test_a_script_that_names_neither_size_nor_model_needs_the_config_to(tmp_path):
    np.savez(tmp_path / "eye.npz", K=MATRIX, D=COEFFICIENTS[:4])
    text = "[camera]\ncalibration = 'eye.npz'\n"
    for cure, line in (
        ("camera.model", "model = 'fisheye'\n"),
        ("size_px", "size_px = [400, 300]"),
    ):
        with pytest.raises(GazesmithError, match=cure):
            configure(tmp_path, text)
        text += line
    assert_is_the_camera(configure(tmp_path, text).camera, 4, "fisheye")


def test_pupil_cores_file_gives_the_mode_of_the_size_asked_for(tmp_path):
    def mode(size, zoom, count, kind):
        matrix, coefficients = MATRIX * [[zoom], [zoom], [1]], [COEFFICIENTS[:count]]
        entry = {"camera_matrix": matrix.tolist(), "dist_coefs": coefficients, "cam_type": kind}
        return {str(size): entry | {"resolution": size}}

    modes = mode((400, 300), 1, 5, "radial") | mode((1280, 720), 3, 4, "fisheye")
    (tmp_path / "eye0.intrinsics").write_bytes(msgpack.packb({"version": 1} | modes))
    text = "[camera]\ncalibration = 'eye0.intrinsics'\n"
    assert_is_the_camera(configure(tmp_path, f"{text}size_px = [400, 300]").camera, 5)
    assert configure(tmp_path, f"{text}size_px = [200, 150]").camera.focal_px == (205.25, 204)
    largest = configure(tmp_path, text).camera
    assert (largest.size_px, largest.model) == ((1280, 720), "fisheye")


def lens_bytes(focal_px, x, y, extrinsics):
    numbers = [focal_px, 0, x, 0, focal_px, y, 0, 0, 1, *COEFFICIENTS[:8]]
    return np.append(numbers, np.eye(extrinsics)).tobytes()


def neon_bytes():
    lenses = (888, 805, 618), (140, 96, 100), (138, 94, 92)
    body = b"\x01123456" + b"".join(lens_bytes(*lens, 4) for lens in lenses)
    return body + zlib.crc32(body).to_bytes(4, "little")


def test_each_of_neons_eyes_has_its_own_camera(tmp_path):
    (tmp_path / "calibration.bin").write_bytes(neon_bytes())
    config = configure(tmp_path, "eyes = 'both'\n[camera]\ncalibration = 'calibration.bin'")
    left, right = (plan_item(config, index).camera for index in range(2))
    assert (left.size_px, left.focal_px, left.centre_px) == ((192, 192), (138, 138), (94, 92))
    assert (right.focal_px, right.centre_px) == ((140, 140), (96, 100))
    (tmp_path / "again.toml").write_text(config_text(config))
    assert load_config(tmp_path / "again.toml") == config


@pytest.mark.skipif(not REAL_NEON.exists(), reason="needs ../shared/data/trackers")
def test_a_real_neons_file():
    assert load_config(None, REAL_NEON).camera.focal_px == approx((139.58, 139.48), abs=0.01)


def test_the_scene_cameras_of_invisible_and_of_pupil_cloud(tmp_path):
    (tmp_path / "calibration.bin").write_bytes(b"ab123" + lens_bytes(766, 543, 566, 3))
    assert load_config(None, tmp_path / "calibration.bin").camera.size_px == (1088, 1080)
    cloud = {"camera_matrix": [[888, 0, 805], [0, 888, 618], [0, 0, 1]], "serial_number": "1"}
    for key in ("dist_coefs", "distortion_coefficients"):
        (tmp_path / "scene_camera.json").write_text(json.dumps(cloud | {key: [COEFFICIENTS[:8]]}))
        lens = load_config(None, tmp_path / "scene_camera.json").camera
        assert (lens.size_px, lens.distortion) == ((1600, 1200), tuple(COEFFICIENTS[:8]))


@pytest.mark.parametrize(
    ("size", "resize", "kept"),
    [
        ((800, 600), "", (0, 400)),
        ((100, 150), "stretch", (0, 400)),
        ((150, 150), "crop", (50, 350)),
    ],
)
def test_another_size_follows_the_picture_as_opencv_resizes_it(tmp_path, size, resize, kept):
    (tmp_path / "ost.yaml").write_text(ROS)
    text = f"[camera]\ncalibration = 'ost.yaml'\nsize_px = {list(size)}\n"
    lens = configure(tmp_path, text + (resize and f"resize = '{resize}'")).camera
    x, y = np.meshgrid(np.arange(400.0), np.arange(300.0))
    slopes = np.dstack([(x - 203.25) / 410.5, (y - 147.5) / 408])[:, slice(*kept)]
    wanted = np.subtract((40, 60), lens.principal_px) / lens.focal_px
    assert cv2.resize(slopes, size)[60, 40] == approx(wanted, abs=1e-6)


def test_a_dataset_does_not_carry_on_once_its_calibration_has_changed(tmp_path):
    path, output = tmp_path / "eye.yml", tmp_path / "eyes"
    (output / "images").mkdir(parents=True)
    Folder(output, load_config(None, store(path, COEFFICIENTS[:5])), {}).declare(0)
    Folder(output, load_config(None, path), {}).open(1)
    with pytest.raises(GazesmithError, match=r"was made with camera\.distortion"):
        Folder(output, load_config(None, store(path, COEFFICIENTS[:8])), {}).open(1)


BOMB = "a0: &a0 [1, 1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
FAULTS = {
    "is empty": "",
    "is not a calibration": "A line of prose",
    "is not valid YAML: .* line 7": ROS[:115],
    "is not valid XML": "<opencv_storage><camera_matrix>",
    "is not valid JSON": '{"camera_matrix": [1, 2',
    "has no camera_matrix": ROS.replace("camera_matrix", "matrix"),
    "has no distortion_coefficients": ROS.replace("distortion_coefficients", "other"),
    "said to be 3 × 3, and has 8": ROS.replace(", 0, 0, 1]", ", 0, 1]"),
    "holds '.nan'": ROS.replace("410.5", ".nan"),
    "holds an entry": BOMB + "K: *a60",
    "must be in pixels": ROS.replace("410.5", "-4"),
    "transposing": "K: [[400, 0, 0], [0, 400, 0], [200, 150, 1]]",
    "There are 6 distortion": ROS.replace("cols: 5", "cols: 6").replace("0.01]", "0.01, 0]"),
    "A fisheye has 4": ROS.replace("plumb_bob", "equidistant"),
    "model is 'double_sphere'": ROS.replace("plumb_bob", "double_sphere"),
    "does not suit a picture of 40 × 300": ROS.replace("400", "40"),
    "folds back": ROS.replace("-0.2", "-9"),
    "stereo pair": "M1: [1]\nM2: [1]",
    "Python pickle": pickle.dumps({"camera_matrix": MATRIX}),
    "cut short or damaged": msgpack.packb({"(400, 300)": {"cam_type": "radial"}})[:-3],
    "too large": " " * 3_000_000,
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_malformed_file_is_refused_with_the_cause(tmp_path, cause):
    content = FAULTS[cause]
    (tmp_path / "eye.cal").write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(GazesmithError, match=cause):
        load_config(None, tmp_path / "eye.cal")


@pytest.mark.parametrize(
    ("content", "cause"),
    [(neon_bytes()[:500], "has 500 bytes"), (neon_bytes().replace(b"123", b"124"), "checksum")],
    ids=["short", "changed"],
)
def test_a_damaged_calibration_bin_is_refused(tmp_path, content, cause):
    (tmp_path / "calibration.bin").write_bytes(content)
    with pytest.raises(GazesmithError, match=cause):
        load_config(None, tmp_path / "calibration.bin")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("focal_px = 300", "both camera.calibration and camera.focal_px"),
        ("model = 'fisheye'", "camera.model says fisheye"),
        ("size_px = [300, 300]", "Set camera.resize"),
    ],
)
def test_a_config_that_contradicts_its_calibration_is_refused(tmp_path, line, message):
    (tmp_path / "ost.yaml").write_text(ROS)
    with pytest.raises(GazesmithError, match=re.escape(message)):
        configure(tmp_path, f"[camera]\ncalibration = 'ost.yaml'\n{line}")
