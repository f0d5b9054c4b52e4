import numpy as np
import pytest

from gazesmith import GazesmithError, enrich
from gazesmith.motion.assets import STYLES
from gazesmith.motion.chance import Chance
from gazesmith.motion.intent import Intent
from gazesmith.motion.plan.blinks import plan_blinks
from gazesmith.motion.plan.style import load_style, parse_style, style_names
from gazesmith.motion.profile.habits import TYPICAL
from gazesmith_blender.protocol.performance import Event
from support.curves import still


def test_the_shipped_styles():
    assert " ".join(style_names()) == (
        "natural faithful listening nervous reading stylized talking thinking tired"
    )
    assert all(load_style(name).description for name in style_names())


@pytest.mark.parametrize(
    ("name", "per_minute"), [("faithful", 0), ("natural", 17), ("talking", 26), ("reading", 4.5)]
)
def test_blink_rates_are_the_human_norms(name, per_minute):
    hour = Intent(np.array([0.0, 3600.0]), np.zeros((2, 2)))
    blinks = plan_blinks(hour, load_style(name), TYPICAL, Chance(0), [])
    assert len(blinks) / 60 == pytest.approx(per_minute, rel=0.08)
    if blinks:
        assert 0.2 < np.mean([blink.closure < 1 for blink in blinks]) < 0.55


@pytest.mark.parametrize(
    ("size_deg", "least", "most"), [(5, 0, 0.1), (22, 0.2, 0.4), (40, 0.45, 0.6)]
)
def test_larger_shifts_bring_more_blinks(size_deg, least, most):
    shifts = [Event("shift", "", time_s, x_deg=size_deg) for time_s in np.arange(1.0, 1000, 2)]
    shot = Intent(np.array([0.0, 1000.0]), np.zeros((2, 2)))
    blinks = plan_blinks(shot, load_style("natural"), TYPICAL, Chance(0), shifts)
    with_shifts = sum(abs(blink.time_s % 2 - 1) < 0.1 for blink in blinks)
    assert least <= with_shifts / len(shifts) <= most


def test_an_edited_copy_of_a_style_takes_effect(tmp_path):
    text = (
        (STYLES / "natural.toml").read_text(encoding="utf-8").replace("droop = 0.0", "droop = 0.5")
    )
    (tmp_path / "mine.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert enrich(still(2), style=tmp_path / "mine.toml").columns["blink"].min() == 0.5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gain = 1", "version = 1"),
        ("version = 2", "Update Gazesmith"),
        ("version = 1\ngain = ", "line 2|end of document"),
        ("version = 1\ngain = nan", "gain is nan. Give a number from 0 to 4"),
        ("version = 1\ndarts = 3", r"\[darts\]"),
        ("version = 1\n[darts]\nrate = 3", "darts.rate is not a setting. Use per_minute"),
        ("version = 1\n[blinks]\nper_minute = '9'", "blinks.per_minute is '9'"),
    ],
)
def test_a_bad_style_names_the_setting(text, message):
    with pytest.raises(GazesmithError, match=message):
        parse_style(text, "mine.toml")
