"""Two eyes, lids, pupils and direction, as the server's jobs make them."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gazesmith.gaze.angles import to_angles, to_vector
from gazesmith.motion.shot import perform_shot
from gazesmith_blender.protocol.performance import AMOUNT_NAMES, REST_PUPIL_MM, Ban, Event, Shot
from support.curves import keyed, still


def shot_of(track, **options):
    eyes_deg = np.repeat(track.gaze_deg[:, None], 2, axis=1)
    return Shot(track.time_s, eyes_deg, track.time_s, 24.0, **options)


def perform(shot):
    return perform_shot(shot, "cpu", lambda fraction: None)


def of_kind(take, kind):
    return [event for event in take.events if event.kind == kind]


def constant(shot, value):
    return np.full(len(shot.time_s), value)


@pytest.fixture(scope="module")
def held():
    shot = shot_of(still(15), style="talking", seed=3)
    return shot, perform(shot)


def test_both_eyes_share_saccades_and_not_all_their_drift(held):
    left, right = held[1].eyes_deg[:, :, 0].T
    assert np.corrcoef(left, right)[0, 1] > 0.999
    assert 0.01 < np.std(left - right) < 0.1


@pytest.mark.parametrize(("distance_m", "vergence_deg"), [(0.5, 7.21), (50, 0.07), (0.01, 18.92)])
def test_vergence_follows_distance_and_stops_short_of_crossing(distance_m, vergence_deg):
    shot = shot_of(still(2), style="faithful")
    left, right = perform(replace(shot, distance_m=constant(shot, distance_m))).eyes_deg[..., 0].T
    assert np.mean(left - right) == pytest.approx(vergence_deg, abs=0.05)


def test_the_animators_own_vergence_is_kept():
    shot = shot_of(still(2))
    take = perform(replace(shot, eyes_deg=shot.eyes_deg + np.array([[2, 0], [-2, 0]])))
    np.testing.assert_allclose(take.eyes_deg[:, 0, 0] - take.eyes_deg[:, 1, 0], 4, atol=0.15)


def test_torsion_obeys_listings_law():
    x, y, torsion = perform(shot_of(still(1, 20, 20), style="faithful")).eyes_deg[:, 0].T
    eye = Rotation.from_euler("ZXY", np.column_stack([-x, y, torsion]), degrees=True)
    assert np.abs(eye.as_rotvec()[:, 1]).max() < 1e-9
    assert torsion.mean() == pytest.approx(3.56, abs=0.1)


def test_eyes_keep_inside_the_limits_unless_the_animator_leaves_them():
    limits_deg = (-10.0, 10.0, -5.0, 5.0)
    inside = perform(shot_of(still(8, 9.9, -4.9), style="nervous", limits_deg=limits_deg)).eyes_deg
    assert inside[..., 0].max() <= 10
    assert inside[..., 1].min() >= -5
    assert np.ptp(inside[..., 0]) > 3
    outside = perform(shot_of(still(2, 30, 0), style="faithful", limits_deg=limits_deg)).eyes_deg
    np.testing.assert_allclose(outside[..., 0], 30, atol=0.6)


@pytest.mark.parametrize("idle", [False, True])
def test_holding_a_look_through_a_head_turn_stops_at_the_limits(idle):
    track = keyed([(0, 0, 0), (1, 0, 0), (1.5, 30, 0), (3, 30, 0)])
    yaw_deg = track.gaze_deg[:, 0] * (6 if idle else 0.2)
    head = Rotation.from_rotvec(np.outer(yaw_deg, (0, 0, -1)), degrees=True)
    options = {"head_wxyz": np.roll(head.as_quat(), 1, axis=1), "limits_deg": (-31, 31, -9, 9)}
    shot = shot_of(still(3) if idle else track, idle=idle, **options)
    # In any one take, drift may keep the eyes just inside.
    takes = [perform(replace(shot, seed=seed)) for seed in range(4)]
    assert np.abs([take.eyes_deg[..., 0] for take in takes]).max() == pytest.approx(31)


def test_lids_follow_vertical_gaze():
    take = perform(
        shot_of(keyed([(0, 0, 10), (1, 0, 10), (1.1, 0, -20), (2, 0, -20)]), style="faithful")
    )
    np.testing.assert_allclose(take.lids_deg[[12, -1]], [[9, 3.5], [-18, -7]], atol=0.5)


def test_a_blink_closes_fast_opens_slowly_and_shuts_on_a_frame(held):
    _, take = held
    for blink in of_kind(take, "blink"):
        assert take.blink[round(blink.time_s * 24)] == pytest.approx(blink.closure)
    fine_s = np.arange(2000) / 1000
    one = replace(shot_of(still(2), style="faithful"), key_time_s=fine_s)
    moving_s = fine_s[perform(replace(one, added=(Event("blink", "mine", 1.0),))).blink > 0]
    assert 0.07 <= 1 - moving_s[0] <= 0.1
    assert 0.15 <= moving_s[-1] - 1 <= 0.25


def test_pupils_answer_light_late_and_dilate_more_slowly():
    shot = shot_of(still(16), style="faithful")
    plain_mm = perform(shot).pupil_mm
    assert plain_mm.mean() == pytest.approx(REST_PUPIL_MM, abs=0.1)
    assert 0.1 < np.ptp(plain_mm) < 0.7
    lit = (shot.time_s >= 2) & (shot.time_s < 8)
    change_mm = perform(replace(shot, brightness=np.where(lit, 1, 0.5))).pupil_mm - plain_mm
    assert abs(change_mm[round(2.15 * 24)]) < 1e-3
    assert REST_PUPIL_MM + change_mm[7 * 24] == pytest.approx(2.3, abs=0.1)
    closed_mm, reopened_mm = (abs(change_mm[s * 24 + 12] - change_mm[s * 24]) for s in (2, 8))
    assert closed_mm > 3 * reopened_mm
    assert (perform(replace(shot, arousal=constant(shot, 1))).pupil_mm > plain_mm + 1).all()


@pytest.mark.parametrize("idle", [False, True])
def test_with_every_amount_at_zero_nothing_moves(idle):
    shot = shot_of(still(6, 5, 5), style="nervous", idle=idle)
    take = perform(replace(shot, amounts={name: constant(shot, 0) for name in AMOUNT_NAMES}))
    np.testing.assert_allclose(take.eyes_deg[..., :2], 5, atol=1e-6)
    assert not (take.events or take.blink.any() or take.lids_deg.any() or np.ptp(take.pupil_mm))


def test_an_amount_can_be_keyed(held):
    shot, take = held
    later = perform(replace(shot, amounts={"darts": np.where(shot.time_s < 8, 0.0, 1.0)}))
    assert np.abs(later.eyes_deg[: 7 * 24, :, :2]).max() < 0.7
    np.testing.assert_allclose(later.eyes_deg[11 * 24 :], take.eyes_deg[11 * 24 :], atol=0.02)


@pytest.mark.parametrize("style", ["faithful", "natural", "thinking", "nervous", "reading"])
@pytest.mark.parametrize("seed", [0, 1])
def test_changing_a_key_leaves_everything_a_second_away_alone(style, seed):
    keys = [(0, 0, 0), (2, 0, 0), (2.2, 9, 3), (5, 9, 3), (5.2, -20, 0), (10, -20, 0)]
    moved = [*keys[:3], (4.5, 9, 3), (4.6, 25, -8), (5.2, 25, -8), (5.4, -20, 0), keys[-1]]
    before, after = (perform(shot_of(keyed(k), style=style, seed=seed)) for k in (keys, moved))
    far = (before.time_s < 3.5) | (before.time_s > 6.4)
    np.testing.assert_allclose(after.eyes_deg[far], before.eyes_deg[far], atol=0.02)
    np.testing.assert_array_equal(after.blink[far], before.blink[far])


@pytest.mark.parametrize("kind", ["dart", "blink"])
def test_deleting_or_moving_an_event_leaves_the_others(held, kind):
    shot, take = held
    chosen = of_kind(take, kind)[2]
    without = perform(replace(shot, removed=(chosen.id,)))
    assert of_kind(without, kind) == [event for event in of_kind(take, kind) if event != chosen]
    far = np.abs(take.time_s - chosen.time_s) > 1 + chosen.duration_s
    np.testing.assert_allclose(without.eyes_deg[far], take.eyes_deg[far], atol=0.02)

    moved = replace(chosen, time_s=chosen.time_s + 0.25)
    again = perform(replace(shot, removed=(chosen.id,), added=(moved,)))
    frame = round(moved.time_s * 24)
    if kind == "blink":
        assert again.blink[frame] == pytest.approx(moved.closure)
    else:
        np.testing.assert_allclose(
            again.eyes_deg[frame + 2, 0, :2], (moved.x_deg, moved.y_deg), atol=0.7
        )


def test_a_ban_holds_to_its_edges(held):
    shot, take = held
    banned = perform(replace(shot, bans=(Ban("dart", 4, 10), Ban("blink", 4, 10))))
    inside = (take.time_s >= 4) & (take.time_s <= 10)
    assert take.blink[inside].any()
    assert not banned.blink[inside].any()
    assert np.abs(banned.eyes_deg[inside, :, :2]).max() < 0.8


@pytest.mark.slow
def test_darts_visit_a_partners_eyes_and_mouth():
    shot = shot_of(still(90), style="listening", idle=True)
    face_deg = np.array([[13.0, 2.0], [17.0, 2.0], [15.0, -3.0]])
    take = perform(replace(shot, partner_deg=np.tile(face_deg, (len(shot.time_s), 1, 1))))
    gaze_deg = take.eyes_deg[..., :2].mean(axis=1)
    on_feature = np.linalg.norm(gaze_deg[:, None] - face_deg, axis=2) < 0.6
    assert (on_feature.mean(axis=0) > 0.04).all()


def test_with_no_keys_the_character_looks_about_and_holds_its_looks_in_the_world():
    shot = shot_of(still(12), idle=True)
    assert np.ptp(perform(shot).eyes_deg[..., 0]) > 10
    head = Rotation.from_rotvec(np.outer(shot.time_s, (0, 0, -10)), degrees=True)
    take = perform(replace(shot, head_wxyz=np.roll(head.as_quat(), 1, axis=1)))
    world_deg = to_angles(head.apply(to_vector(take.eyes_deg[:, 0, :2])))
    assert np.median(np.abs(np.diff(world_deg[:, 0]))) * 24 < 2
    assert np.abs(take.eyes_deg[..., 0]).max() < 30
