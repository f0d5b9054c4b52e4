"""Videos of rendered heads, through the shipped models."""

import socket
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np
import pytest

from gazesmith.capture.face.track import SeveralFacesError, watch
from gazesmith.core.errors import GazesmithError
from gazesmith.gaze.signals import HEAD
from support.faces import GAZE_DEG, SIDE_PX, played, scene, still
from support.namespaces import BOX_ADDRESS, two_computers
from support.videos import save_video

pytestmark = pytest.mark.slow

HOLDS = (
    ("ahead", 12), ("right", 5), ("left", 5), ("up", 5), ("down", 10), ("ahead", 5), ("shut", 3),
    ("ahead", 6), ("wink", 3), ("ahead", 6), ("turned", 5),
)  # fmt: skip
NAMES = np.array([name for name, count in HOLDS for _ in range(count)])
ASIDE = ("ahead", 4), ("right", 3)


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    return watch(save_video(tmp_path_factory.mktemp("face") / "take.mp4", played(*HOLDS)))


def assert_looks_right_at_last(path):
    track = watch(path).track(lens_s=0.0)
    assert track.gaze_deg[-1] == pytest.approx((15, 0), abs=4)
    assert abs(track.columns["head_roll_deg"][-1]) < 3
    return track


@pytest.mark.parametrize("name", ["ahead", "right", "left", "up", "down", "turned"])
def test_gaze_and_head_have_the_size_and_signs_of_the_csv(footage, name):
    track, frames = footage.track(), name == NAMES
    assert np.median(track.gaze_deg[frames], axis=0) == pytest.approx(GAZE_DEG[name], abs=4)
    head_deg = [np.median(track.columns[column][frames]) for column in HEAD]
    assert head_deg == pytest.approx((25 * (name == "turned"), 0, 0), abs=3)


def test_a_hold_holds_and_a_saccade_takes_one_frame(footage):
    x_deg = footage.track().gaze_deg[:, 0]
    assert np.ptp(x_deg[2:12]) < 0.5
    assert x_deg[12] - x_deg[11] > 12


def test_each_lid_shuts_when_it_does_and_not_in_a_look_down(footage):
    track = footage.track()
    shut, wink = NAMES == "shut", NAMES == "wink"
    for column, expected in (("left_blink", shut | wink), ("right_blink", shut), ("blink", shut)):
        assert ((track.columns[column] > 0.5) == expected).all()
    assert (track.seen == ~shut).all()
    assert track.made_by["landmarks"].startswith("mediapipe")


def test_a_mirror_image_swaps_sides(footage):
    plain, mirrored = footage.track(), footage.track(mirrored=True)
    np.testing.assert_allclose(mirrored.gaze_deg, plain.gaze_deg * (-1, 1))
    np.testing.assert_allclose(mirrored.columns["right_blink"], plain.columns["left_blink"])
    np.testing.assert_allclose(mirrored.columns["head_yaw_deg"], -plain.columns["head_yaw_deg"])


def test_a_named_moment_is_the_lens(footage):
    assert "from 0.0 to" in footage.track().notes[0]
    assert footage.track(lens_s=14 / 30).gaze_deg[14] == pytest.approx((0, 0), abs=1)
    with pytest.raises(GazesmithError, match="not seen with open eyes at 60 s"):
        footage.track(lens_s=60)


def test_someone_who_never_looks_into_the_lens_is_not_made_to(tmp_path):
    track = watch(save_video(tmp_path / "aside.mp4", played(("left", 5)))).track()
    assert track.gaze_deg[2, 0] == pytest.approx(-15, abs=4)
    assert "No look into the lens" in track.notes[0]


@pytest.mark.parametrize("rotation", [(-90,), None])
def test_a_phone_saves_its_picture_on_its_side(tmp_path, rotation):
    pictures = [np.ascontiguousarray(np.rot90(each)) for each in played(*ASIDE)]
    assert_looks_right_at_last(save_video(tmp_path / "a.mov", pictures, rotation=rotation))


def test_uneven_frames_of_ten_bits_keep_their_times(tmp_path):
    stamps = [0, 33, 50, 100, 500, 517, 600]
    options = {"tick": Fraction(1, 1000), "layout": "yuv420p10le"}
    track = assert_looks_right_at_last(
        save_video(tmp_path / "a.mp4", played(*ASIDE), stamps, **options)
    )
    assert track.time_s * 1000 == pytest.approx(stamps)


def test_a_small_face_is_found_in_a_large_picture(tmp_path):
    pictures = [
        cv2.copyMakeBorder(each, 100, 300, 3400, 120, cv2.BORDER_REPLICATE)
        for each in played(("ahead", 1), ("right", 1))
    ]
    assert_looks_right_at_last(
        save_video(tmp_path / "a.avi", pictures, codec="mjpeg", layout="yuvj444p")
    )


def test_a_lost_face_is_missing_and_comes_back_as_the_same(tmp_path):
    pictures = played(("ahead", 6), (None, 6)) + [scene(("right", 40))] * 6
    track = watch(save_video(tmp_path / "a.mp4", pictures)).track(lens_s=0.0)
    assert np.isnan([column[6:12] for column in track.columns.values()]).all()
    assert track.gaze_deg[-1] == pytest.approx((15, 0), abs=4)
    assert any("lost in" in note for note in track.notes)


def test_a_cut_to_someone_else_is_another_face(tmp_path):
    footage = watch(save_video(tmp_path / "a.mp4", played(("ahead", 6), ("man", 6))))
    assert sorted(face.first_s for face in footage.faces) == pytest.approx([0, 0.2])


def test_no_face_is_refused(tmp_path):
    with pytest.raises(GazesmithError, match=r"No face was found in a\.mp4"):
        watch(save_video(tmp_path / "a.mp4", played((None, 2)))).track()


@pytest.mark.parametrize("behind", ["man left", "left"])  # a stranger, and a twin
def test_people_who_cross_are_not_swapped(tmp_path, behind):
    places = np.linspace(0, SIDE_PX, 30)
    pictures = [scene((behind, SIDE_PX - x), ("right", x), width=2 * SIDE_PX) for x in places]
    footage = watch(save_video(tmp_path / "a.mp4", pictures, tick=Fraction(1, 15)))
    with pytest.raises(SeveralFacesError, match=r"2 faces.*1: on the left.*2: on the right"):
        footage.track()
    for number, sign in ((1, 1), (2, -1)):
        track = footage.track(number)
        assert track.seen[[0, -1]].all()
        assert (sign * track.gaze_deg[track.seen, 0] > 0).all()
    with pytest.raises(GazesmithError, match="has no face 3"):
        footage.track(3)


TRACKING = """
import sys
from pathlib import Path
from gazesmith.capture.face.track import watch
{}
print(watch(Path(sys.argv[1])).track().seen.sum())
"""


def run(prelude, tmp_path):
    path = save_video(tmp_path / "a.mp4", [still("ahead")] * 2)
    command = [sys.executable, "-c", TRACKING.format(prelude), path]
    return subprocess.run(command, capture_output=True, text=True)


def test_tracking_tries_no_connection(tmp_path):
    with two_computers() as (_, artist), artist.entered():
        artist.ip("link", "set", "eth0", "down")
        before = _attempts()
        done = run("", tmp_path)
        assert (done.stdout, done.stderr, _attempts()) == ("2\n", "", before)
        with socket.socket(type=socket.SOCK_DGRAM) as probe, pytest.raises(OSError):
            probe.sendto(b"", (BOX_ADDRESS, 9))
        assert _attempts() > before


def test_without_the_extra_the_message_names_it(tmp_path):
    assert "gazesmith[face]" in run("sys.modules['ai_edge_litert'] = None", tmp_path).stderr


def _attempts():
    """The kernel's count, for this namespace, of what was sent or had no route. It sees C too."""
    folder = Path("/proc/thread-self/net")
    names, values = (line.split() for line in (folder / "snmp").read_text().splitlines()[:2])
    counts = dict(zip(names, values, strict=True))
    if (folder / "snmp6").exists():
        counts |= dict(line.split() for line in (folder / "snmp6").read_text().splitlines())
    return sum(
        int(counts.get(name, 0)) for name in ("OutRequests", "OutNoRoutes", "Ip6OutNoRoutes")
    )
