import re
from pathlib import Path

import pytest

from gazesmith.core.errors import GazesmithError
from gazesmith.dataset.config import PRESETS, config_text, load_config
from support.datasets_made import configure

EXAMPLES = Path(__file__).parents[2] / "examples" / "dataset"
STORED = Path(__file__).with_name("stored")


def test_a_file_changes_only_what_it_names_and_flags_change_the_file(tmp_path):
    own = configure(tmp_path, "preset = 'glasses'\nseed = 3\n[sensor]\ngamma = 2")
    preset = load_config(preset="glasses")
    assert (own.seed, own.sensor.gamma) == (3, (2, 2))
    assert (own.camera, own.sensor.blur_px) == (preset.camera, preset.sensor.blur_px)
    flagged = load_config(tmp_path / "config.toml", seed=0, preset="remote", renderer=None)
    assert (flagged.seed, flagged.preset, flagged.sensor.gamma) == (0, "remote", (2, 2))


@pytest.mark.parametrize(
    "source",
    [*PRESETS, *sorted(EXAMPLES.glob("*.toml")), *sorted(STORED.glob("*.toml"))],
    ids=lambda source: Path(source).name,
)
def test_the_cards_text_of_a_config_reads_back_the_same(source, tmp_path):
    config = load_config(preset=source) if source in PRESETS else load_config(source)
    (tmp_path / "again.toml").write_text(config_text(config))
    assert load_config(tmp_path / "again.toml") == config


def test_another_size_keeps_the_presets_view_unless_the_focal_length_is_given(tmp_path):
    small = "[camera]\nsize_px = [320, 320]\n"
    assert configure(tmp_path, small).camera.focal_px[0] == load_config().camera.focal_px[0] / 2
    assert configure(tmp_path, small).sensor.blur_px == (0.5, 0.7)
    assert configure(tmp_path, f"{small}focal_px = 99").camera.focal_px == (99, 99)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_reads_the_same_however_it_was_saved(encoding, tmp_path):
    text = "version = 1  # é\r\nspectrum = 'Color'\r\npeople = 5.0\r\n"
    (tmp_path / "saved.toml").write_bytes(text.encode(encoding))
    wanted = configure(tmp_path, "spectrum = 'colour'\npeople = 5")
    assert load_config(tmp_path / "saved.toml") == wanted


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("peple = 3", "peple is not a setting. Use preset, seed, people"),
        ("people = 0", "people is 0. Give a whole number from 1"),
        ("people = true", "people is True"),
        ("preset = 'phone'", "Give one of headset, glasses, remote, webcam"),
        ("camera = 3", "Write it as [camera]"),
        ("[[camera]]", "Write it as [camera]"),
        ("[camera]\nsize_px = 640", "Give a list [width, height]"),
        ("[camera]\nsize_px = [640, 1e9]", "from 16 to 4,096"),
        ("[camera]\nposition_mm = [0, 0, -30]", "then a number from 10 to 10000"),
        ("[gaze]\nx_deg = [20, -20]", "or a list [low, high]"),
        ("[sensor]\ngamma = nan", "sensor.gamma is nan"),
        ("[lights]\npositions_mm = [1, 2, 30]", "each a list [x, y, z]"),
        ("[lights]\npositions_mm = []", "there are no lamps"),
        ("[sequences]\nstyle = 'odd'", "Give one of natural"),
        ("[stills]\n[sequences]", "Keep one of them"),
        ("[sensor]\nlevel = [30, 90]\nblack_level = [0, 35]", "pictures may be blank"),
        ("seed = ", "is not valid TOML"),
        ("a = " + "[" * 5000, "is not valid TOML"),
        ("#" * 70_000, "too large"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_config_is_refused_with_its_cure(text, message, tmp_path):
    with pytest.raises(GazesmithError, match=re.escape(message)):
        configure(tmp_path, text)


@pytest.mark.parametrize(("text", "message"), [("", "Put `version = 1`"), ("version = 2", "newer")])
def test_a_config_must_be_of_this_version(text, message, tmp_path):
    (tmp_path / "config.toml").write_text(text)
    with pytest.raises(GazesmithError, match=message):
        load_config(tmp_path / "config.toml")


def test_a_presets_lenses_make_room_for_those_that_are_asked_for(tmp_path):
    def shares(text):
        wear = configure(tmp_path, f"preset = 'vr'\n[wear]\n{text}").wear
        return wear.spectacles, wear.contacts

    assert shares("spectacles = 1") == (1, 0)
    assert shares("contacts = 0.95") == (0.05, 0.95)
    assert shares("spectacles = 0.5") == (0.5, 0.12)
    with pytest.raises(GazesmithError, match="nobody wears both"):
        shares("spectacles = 0.6\ncontacts = 0.6")
