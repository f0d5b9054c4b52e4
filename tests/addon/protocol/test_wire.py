import contextlib
import dataclasses
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from gazesmith_blender.protocol import wire
from gazesmith_blender.protocol.performance import AMOUNT_NAMES, Ban, Curve, Event, Shot, Take
from gazesmith_blender.protocol.validation import MAX_SAMPLES, ProtocolError, check_shot, check_take
from support.shots import glance

kinds = st.sampled_from(["dart", "blink"])
angles = st.floats(-90, 90)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.dictionaries(st.sampled_from(["shape", "data", "kind", "darts"]), inner)
    ),
    max_leaves=6,
)


@st.composite
def shots(draw):
    count = draw(st.integers(1, 6))

    def array(shape, elements):
        return arrays(np.float64, (count, *shape), elements=elements)

    time_s = draw(st.floats(-1e5, 1e5)) + np.cumsum(draw(array((), st.floats(0.001, 10))))
    eyes_deg = draw(array((2, 2), angles | st.just(np.nan)))
    eyes_deg[0, 0] = 0.0
    return Shot(
        time_s,
        eyes_deg,
        time_s[::2],
        draw(st.floats(1, 240)),
        distance_m=draw(st.none() | array((), st.floats(0.01, 100))),
        partner_deg=draw(st.none() | array((3, 2), angles)),
        idle=draw(st.booleans()),
        amounts=draw(st.dictionaries(st.sampled_from(AMOUNT_NAMES), array((), st.floats(0, 1)))),
        style_toml=draw(st.text()),
        seed=draw(st.integers(0, 2**31 - 1)),
        added=tuple(draw(st.lists(st.builds(Event, kinds, st.text(), angles), max_size=3))),
        removed=tuple(draw(st.lists(st.text(), max_size=3))),
        bans=(Ban(draw(kinds), 1.0, 2.5),),
    )


def places(value):
    """Every (container, key) in parsed JSON."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


@pytest.mark.slow
@settings(max_examples=60)
@given(shots())
def test_a_shot_arrives_exactly_as_it_was_sent(shot):
    arrived = wire.decode(Shot, wire.encode(shot))
    check_shot(arrived)
    np.testing.assert_equal(dataclasses.asdict(arrived), dataclasses.asdict(shot))


@pytest.mark.slow
@settings(max_examples=300)
@given(st.data(), json_values)
def test_a_damaged_shot_is_refused_or_is_still_well_formed(data, junk):
    whole = glance(0.1, amounts={"darts": np.ones(3)}, added=(Event("blink", "", 0.1),))
    message = json.loads(wire.encode(whole))
    container, key = data.draw(st.sampled_from(list(places(message))))
    container[key] = junk
    with contextlib.suppress(ProtocolError):
        shot = wire.decode(Shot, json.dumps(message).encode())
        check_shot(shot)
        assert shot.eyes_deg.shape == (len(shot.time_s), 2, 2)
        assert np.isfinite([shot.fps, *shot.limits_deg, *shot.time_s]).all()
        assert type(shot.seed) is int


@pytest.mark.parametrize(
    "body", [b"", b"\xff", b"[]", b"{}", b"[" * 100_000, b"9" * 5000], ids=lambda body: body[:3]
)
def test_what_is_not_a_shot_is_refused(body):
    with pytest.raises(ProtocolError):
        wire.decode(Shot, body)


def test_numpy_numbers_and_views_are_sent_as_plain_values():
    eyes_deg = np.arange(18, dtype=np.float32).reshape(3, 2, 3)[..., :2]
    shot = glance(0.1, eyes_deg=eyes_deg, seed=np.int64(7), idle=np.True_)
    arrived = wire.decode(Shot, wire.encode(shot))
    assert (arrived.seed, arrived.idle) == (7, True)
    np.testing.assert_array_equal(arrived.eyes_deg, eyes_deg)


def test_an_unknown_field_is_refused_in_a_request_and_ignored_in_a_reply():
    body = json.dumps({"name": "a", "description": "b", "mood": "c"}).encode()
    assert wire.decode(wire.Choice, body, strict=False) == wire.Choice("a", "b")
    with pytest.raises(ProtocolError, match="unknown field, 'mood'"):
        wire.decode(wire.Choice, body)


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"time_s": np.array([])}, "time_s is empty"),
        ({"time_s": np.array([0.0, 0.0, 1.0])}, "time_s must rise"),
        ({"time_s": np.array([0.0, np.nan, 1.0])}, "time_s must be from"),
        ({"time_s": np.zeros((3, 1))}, "time_s has the shape"),
        ({"key_time_s": np.array([0.0, 3700.0])}, "limit is 60"),
        ({"key_time_s": np.linspace(0, 1, MAX_SAMPLES + 1)}, "limit is 1,000,000"),
        ({"eyes_deg": np.zeros((3, 2))}, "eyes_deg has the shape"),
        ({"eyes_deg": np.full((3, 2, 2), np.inf)}, "eyes_deg must be from"),
        ({"eyes_deg": np.full((3, 2, 2), np.nan)}, "no direction on any frame"),
        ({"head_wxyz": np.zeros((3, 4))}, "length of head_wxyz"),
        ({"distance_m": np.zeros(3)}, "distance_m"),
        ({"partner_deg": np.full((3, 3, 2), np.nan)}, "partner_deg"),
        ({"brightness": np.full(3, 1.5)}, "brightness must be from 0 to 1, not 1.5"),
        ({"arousal": np.zeros(2)}, "arousal has the shape"),
        ({"amounts": {"darts": np.full(3, 5.0)}}, "amount darts"),
        ({"amounts": {"winks": np.ones(3)}}, "not 'winks'"),
        ({"limits_deg": (10.0, -10.0, 0.0, 0.0)}, "limits_deg"),
        ({"eye_separation_m": np.nan}, "eye_separation_m"),
        ({"seed": -1}, "seed"),
        ({"signal": "ear"}, "signal"),
        ({"persona": "x" * 201}, "persona is longer"),
        ({"added": (Event("shift", "", 0.0),)}, "kind must be one of dart, blink"),
        ({"added": (Event("blink", "", 0.0, closure=2.0),)}, "closure"),
        ({"removed": ("a",) * 20_001}, "edits"),
        ({"bans": (Ban("blink", 2.0, 1.0),)}, "end_s"),
        ({"curve": Curve(np.arange(2.0), np.full((2, 2), np.nan))}, "gaze_deg must be from"),
        ({"curve": Curve(np.array([0.0, 1e6]), np.zeros((2, 2)))}, "curve's length"),
    ],
)
def test_a_bad_shot_is_refused_by_name(fields, complaint):
    with pytest.raises(ProtocolError, match=complaint):
        check_shot(glance(0.1, **fields))


@pytest.mark.parametrize("name", ["time_s", "eyes_deg", "blink", "lids_deg", "pupil_mm", "nod_deg"])
def test_a_take_with_a_nan_is_never_keyed(name):
    take = Take(np.arange(2.0), np.zeros((2, 2, 3)), np.zeros(2), np.eye(2), np.ones(2), (), {})
    take.channels["nod_deg"] = np.zeros(2)
    check_take(take)
    (vars(take) | take.channels)[name].flat[-1] = np.nan
    with pytest.raises(ProtocolError, match=name):
        check_take(take)
