"""A face video stays on its computer: it is named to a backend there, and never sent to a box."""

import gzip

import numpy as np
import pytest

from gazesmith_blender.connection import box, client, recordings, session
from gazesmith_blender.core.errors import AddonError
from gazesmith_blender.core.footage import opening_digest
from gazesmith_blender.protocol import wire
from gazesmith_blender.protocol.dialogue import Clip, Soundtrack
from support.boxes import address_of, new_code, open_box
from support.videos import save_video


@pytest.fixture
def video(tmp_path):
    return save_video(tmp_path / "take 1.mov", [np.zeros((32, 32, 3), np.uint8)] * 2)


def carry_on(fraction):
    pass


@pytest.mark.parametrize("name", ["take", "take.csv", "take.MOV"])
def test_a_video_under_any_name_is_tracked_and_not_sent(server, video, name):
    with pytest.raises(AddonError, match=r"[Nn]o face"):
        recordings.load_recordings([video.rename(video.with_name(name))], {})


@pytest.mark.parametrize("name", ["take.csv.gz", "take.mxf", "portrait.jpg"])
def test_footage_that_cannot_be_tracked_is_not_sent_either(video, name):
    video.with_name(name).write_bytes(gzip.compress(video.read_bytes()))
    with pytest.raises(AddonError, match="is not sent"):
        recordings.load_recordings([video.with_name(name)], {})


def test_a_video_is_no_companion_of_a_recording(video):
    video.rename(video.with_name("gaze overlay.mp4"))
    video.with_name("gaze ps1.raw").touch()
    (sent,) = recordings.load_recordings([video.with_name("gaze ps1.raw")], {})
    assert not sent.companions


def test_the_backend_opens_only_what_the_client_can_read(server, video):
    def refusal(path, digest):
        with pytest.raises(AddonError, match="does not see that video") as refused:
            client.track_face(server, wire.FaceVideo(str(path), digest), carry_on)
        return str(refused.value)

    missing = video.with_name("missing.mov")
    assert refusal(video, "0" * 64) == refusal(missing, opening_digest(video))


@pytest.mark.slow
def test_a_box_has_no_route_for_a_video_and_is_sent_none(video, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    for name in ("GAZESMITH_CONNECTION", "GAZESMITH_PYTHON"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(session, "state", session.State(use_box=True, is_online=lambda: True))
    monkeypatch.setattr(session, "is_available_here", lambda: False)  # as in an artist's Blender
    with open_box() as served:
        paired = box.pair(address_of(served), new_code(served))
        with pytest.raises(AddonError, match="too old for this"):
            client.track_face(paired, wire.FaceVideo(str(video), opening_digest(video)), carry_on)
        with pytest.raises(AddonError, match=r"never leaves this computer.*Set Up Backend"):
            recordings.read_recording(video, {})
        with pytest.raises(AddonError, match="not sent to the studio box"):
            session.hear(Soundtrack((video.name,), (video.read_bytes(),), (Clip(0, "", False),)))
