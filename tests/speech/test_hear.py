"""Who speaks, from sound: with the model on real speech, and by loudness where there is none."""

import numpy as np
import pytest

from gazesmith.core.errors import GazesmithError
from gazesmith.media.sound import read_sound
from gazesmith.speech.hear import hear
from gazesmith.speech.segmenter import FILE, NoModelError, load_segmenter
from gazesmith.speech.transcripts import read_transcript
from gazesmith_blender.protocol.dialogue import clips_of
from support.talk import RATE_HZ, buzz, real_clip, write_rttm, write_sound

pytestmark = pytest.mark.slow


@pytest.fixture
def model():
    try:
        return load_segmenter()
    except NoModelError:
        pytest.skip("needs the speech model, from the hub")


@pytest.fixture
def offline(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)


def heard(*paths, **options):
    return hear(paths, clips_of(paths), **options)


def speaking(spans_s, length_s=30):
    time_s = np.arange(length_s * RATE_HZ) / RATE_HZ
    return sum(((time_s >= a) & (time_s < b) for a, b in spans_s), np.zeros(len(time_s))) > 0


def by_speaker(speech):
    return [
        [(turn.start_s, turn.end_s) for turn in speech.talk.turns if turn.speaker == speaker]
        for speaker in range(len(speech.speakers))
    ]


def call():
    """The sound, and when each of its two speakers speaks."""
    lines = read_transcript(real_clip("call.rttm"))
    truth = [
        speaking([(line.start_s, line.end_s) for line in lines if line.speaker == name])
        for name in ("speaker90", "speaker91")
    ]
    return read_sound(real_clip("call.wav"), RATE_HZ)[0, : 30 * RATE_HZ], np.array(truth)


def test_two_real_voices_are_told_apart_even_when_the_sides_cancel(model, tmp_path):
    sound, truth = call()
    speech = heard(write_sound(tmp_path / "a.mp3", [0.1 * sound, -0.1 * sound], "mp3", 44_100))
    assert speech.made_by == {"speech": "pyannote-segmentation-3.0"}
    assert (np.array([*map(speaking, by_speaker(speech))]) == truth).mean() > 0.9
    assert 10 < len(speech.talk.stresses) < 50


def test_tracks_with_bleed_and_a_silent_one(model, tmp_path):
    sound, truth = call()
    first, second = sound * (truth & ~truth[::-1])
    tracks = {"a": first + 0.25 * second, "b": 0.2 * (second + 0.25 * first), "c": 0 * first}
    speech = heard(*(write_sound(tmp_path / f"{n}.wav", each) for n, each in tracks.items()))
    found = np.array([*map(speaking, by_speaker(speech))])
    assert (found[:2] == (truth & ~truth[::-1])).mean() > 0.95
    assert not found[2].any()
    assert "track c has no speech" in speech.notes[0]


@pytest.mark.parametrize("kind", ["silence", "noise", "music", "click"])
def test_what_is_no_speech_is_refused(model, tmp_path, kind):
    time_s, rng = np.arange(6 * RATE_HZ) / RATE_HZ, np.random.default_rng(0)
    pitch_hz = np.repeat(220 * 2 ** (rng.integers(0, 12, 12) / 12), RATE_HZ // 2)
    notes = sum(np.sin(2 * np.pi * n * pitch_hz * time_s) / n for n in (1, 2, 3, 4))
    sounds = {
        "silence": 0 * time_s,
        "noise": rng.normal(0, 0.1, len(time_s)),
        "music": 0.2 * notes * np.exp(-4 * (time_s % 0.5)),
        "click": np.ones(20),
    }
    with pytest.raises(GazesmithError, match="No speech was found"):
        heard(write_sound(tmp_path / "a.wav", sounds[kind]))


def test_with_no_network_tracks_are_heard_and_a_mix_is_told_what_to_do(offline, tmp_path):
    ada, bo = buzz([(0.5, 3), (6, 7)]), buzz([(2.5, 5.5)], 220)
    paths = [
        write_sound(tmp_path / "ada.wav", ada + 0.2 * bo),
        write_sound(tmp_path / "bo.wav", 0.3 * (bo + 0.2 * ada)[: 7 * RATE_HZ + 999]),
    ]
    speech = heard(*paths)
    assert speech.made_by == {"speech": "loudness"}
    found = [np.ravel(spans_s) for spans_s in by_speaker(speech)]
    assert found == [pytest.approx([0.5, 3, 6, 7], abs=0.1), pytest.approx([2.5, 5.5], abs=0.1)]
    with pytest.raises(GazesmithError, match=r"could not be downloaded.*GAZESMITH_MODELS"):
        heard(paths[0])
    with pytest.raises(GazesmithError, match="Allow Online Access"):
        heard(paths[0], may_download=False)
    with pytest.raises(GazesmithError, match="same sound"):
        heard(paths[0], write_sound(tmp_path / "copy.wav", 0.5 * (ada + 0.2 * bo)))


def test_a_folder_of_models_comes_first_and_is_checked(offline, monkeypatch, tmp_path):
    (tmp_path / FILE).parent.mkdir()
    (tmp_path / FILE).write_bytes(b"half a download")
    monkeypatch.setenv("GAZESMITH_MODELS", str(tmp_path))
    with pytest.raises(GazesmithError, match="damaged"):
        load_segmenter()


def test_sound_beside_a_transcript_gives_the_pauses_and_stresses(offline, tmp_path):
    sound = buzz([(0.5, 1.9), (2.3, 5.4)]) + 1.6 * buzz([(3.9, 4.1)])
    turns = write_rttm(tmp_path / "a.rttm", [("Ada", 0.5, 5.4)])
    talk = heard(write_sound(tmp_path / "a.wav", sound), turns).talk
    assert talk.pauses_s == pytest.approx([1.9], abs=0.05)
    assert [stress.time_s for stress in talk.stresses] == pytest.approx([4.0], abs=0.05)
