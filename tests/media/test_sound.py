"""Sound in the forms that people save it in, laid out in time, and carried by a clip."""

import numpy as np
import pytest
from PIL import Image

from gazesmith.core.errors import GazesmithError
from gazesmith.media.sound import CLIP_RATE_HZ, mix, read_sound
from gazesmith.media.video import write_clip
from gazesmith_blender.protocol.dialogue import Clip
from support.talk import RATE_HZ, buzz, write_sound

VOICE = buzz([(0.25, 0.75)], length_s=1)


def sounding_s(sound):
    loud = np.flatnonzero(np.abs(sound).max(axis=0) > 0.2 * np.abs(sound).max())
    return pytest.approx(loud[[0, -1]] / RATE_HZ, abs=0.02)


@pytest.mark.parametrize(
    ("name", "codec", "rate_hz", "channels"),
    [
        ("a.wav", "pcm_u8", 8000, 1),
        ("a.wav", "pcm_s24le", 96_000, 6),
        ("a.wav", "pcm_f32le", 44_100, 2),
        ("a.aiff", "pcm_s16be", 22_050, 1),
        ("a.flac", "flac", 48_000, 2),
        ("a.mp3", "mp3", 44_100, 2),
        ("a.ogg", "libopus", 48_000, 1),
        ("a.m4a", "aac", 48_000, 2),
    ],
)
def test_every_format_keeps_its_time(tmp_path, name, codec, rate_hz, channels):
    path = write_sound(tmp_path / name, [VOICE] * channels, codec, rate_hz)
    sound = read_sound(path, RATE_HZ)
    assert len(sound) == (2 if channels == 2 else 1)
    assert sounding_s(sound) == [0.25, 0.75]


def test_what_is_no_sound_is_refused_and_a_playlist_opens_nothing(tmp_path):
    write_sound(tmp_path / "real.wav", VOICE)
    (tmp_path / "list.wav").write_text("ffconcat version 1.0\nfile real.wav\n")
    write_clip(tmp_path / "mute.mp4", [Image.new("RGB", (16, 16))], 24, "")
    for name, cause in (("list.wav", "is not sound"), ("mute.mp4", "no sound track")):
        with pytest.raises(GazesmithError, match=cause):
            read_sound(tmp_path / name, RATE_HZ)


def test_clips_play_where_they_are_put(tmp_path):
    files = [write_sound(tmp_path / "a.wav", VOICE), write_sound(tmp_path / "b.wav", [VOICE] * 2)]
    clips = [Clip(0, "", start_s=1, skip_s=0.5), Clip(1, "", start_s=2, length_s=0.5)]
    assert sounding_s(mix(files, clips, RATE_HZ)) == [1.0, 2.5]


def test_a_clip_carries_its_sound_for_as_long_as_it_lasts(tmp_path):
    sound = read_sound(write_sound(tmp_path / "a.wav", VOICE), CLIP_RATE_HZ)
    write_clip(tmp_path / "a.mp4", [Image.new("RGB", (16, 16))] * 12, 24, "", sound)
    assert sounding_s(read_sound(tmp_path / "a.mp4", RATE_HZ)) == [0.25, 0.5]
