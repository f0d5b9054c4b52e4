"""Performing the add-on's shot: its intent in, its take out."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from gazesmith.gaze.angles import listing_torsion_deg
from gazesmith.gaze.track import Array, GazeTrack, interpolate
from gazesmith.motion.body.binocular import EYE_ANGLES
from gazesmith.motion.body.lids import EACH_LID, LID_TURNS
from gazesmith.motion.intent import Intent, bridged_gaze_deg
from gazesmith.motion.perform import Performance, perform
from gazesmith.motion.plan.dialogue import with_dialogue
from gazesmith.motion.plan.style import parse_style, shipped_style
from gazesmith.motion.profile.persona import fresh_persona
from gazesmith.motion.profile.store import DEFAULT_PERSONA, load_persona, parse_profile
from gazesmith_blender.protocol.performance import DRAWN_PERSONA, Curve, Shot, Take, Target

RIG_PUPIL_MM = (1.5, 8.5)


def perform_shot(shot: Shot, device: str, progress: Callable[[float], None]) -> Take:
    """A shot's persona and style are only names, and are never opened as paths."""
    if shot.profile_json:
        profile = parse_profile(shot.profile_json, "The profile")
    elif drawn := re.fullmatch(DRAWN_PERSONA + "([0-9]+)", shot.persona):
        profile = fresh_persona(int(drawn[1]))
    else:
        profile = load_persona(shot.persona or DEFAULT_PERSONA)
    if shot.style_toml:
        style = parse_style(shot.style_toml, "The style file")
    else:
        style = shipped_style(shot.style)
    intent = intent_of(shot)
    if shot.part:
        intent = with_dialogue(intent, shot.part, style, shot.seed)
    performance = perform(
        intent, profile, style, signal=shot.signal, seed=shot.seed, device=device, progress=progress
    )
    return take_of(performance, shot.key_time_s)


def warm_up(device: str) -> dict[str, str]:
    """Load the models and run them once, so that the first real job is as quick as the rest."""
    still = Shot(np.zeros(1), np.zeros((1, 2, 2)), np.zeros(1), fps=24.0)
    return perform_shot(still, device, lambda fraction: None).made_by


def intent_of(shot: Shot) -> Intent:
    """The shot's keys, or else its curve, under the animator's direction."""
    keyed = _keyed(shot)
    line = Intent.following(_over(shot.time_s, shot.curve)) if shot.curve else keyed

    def along(values: Array | None) -> Array | None:
        return None if values is None else interpolate(line.time_s, shot.time_s, values)

    dials = shot.amounts | {"brightness": shot.brightness, "arousal": shot.arousal}
    separations = None if shot.distance_m is None else shot.distance_m / shot.eye_separation_m
    return replace(
        line,
        apart_deg=along(keyed.apart_deg) if line.apart_deg is None else line.apart_deg,
        separations=along(separations),
        partner_deg=along(shot.partner_deg),
        limits_deg=shot.limits_deg,
        fps=shot.fps,
        dials={name: dial for name in dials if (dial := along(dials[name])) is not None},
        added=shot.added,
        removed=frozenset(shot.removed),
        bans=shot.bans,
        cuts_s=shot.cuts_s,
        ranges=shot.ranges,
        cues=shot.cues,
        targets={
            name: Target(
                interpolate(line.time_s, shot.time_s, target.face_deg), along(target.distance_m)
            )
            for name, target in shot.targets.items()
        },
        keyed=along(shot.keyed),
        eye_separation_m=shot.eye_separation_m,
        head_limits_deg=shot.head_limits_deg,
        neck_deg=along(shot.neck_deg),
    )


def take_of(performance: Performance, at_s: Array) -> Take:
    """The channels at these times. Those that have no field of their own go by name."""
    channels, nearness = performance.channels_at(at_s), performance.nearness

    def packed(names: tuple[str, ...]) -> Array:
        return np.column_stack([channels.pop(name) for name in names])

    eyes_deg = packed(EYE_ANGLES).reshape(-1, 2, 2)
    return Take(
        time_s=at_s,
        eyes_deg=np.dstack([eyes_deg, listing_torsion_deg(eyes_deg)]),
        blink=channels.pop("blink").clip(0, 1),
        lids_deg=packed(LID_TURNS),
        pupil_mm=channels.pop("pupil_mm").clip(*RIG_PUPIL_MM),
        events=performance.events,
        made_by=performance.made_by,
        eye_blinks=packed(EACH_LID).clip(0, 1) if EACH_LID[0] in channels else None,
        channels=channels,
        nearness=None if nearness is None else np.interp(at_s, performance.time_s, nearness),
    )


def _keyed(shot: Shot) -> Intent:
    time_s, wxyz = shot.time_s, shot.head_wxyz
    eyes = [bridged_gaze_deg(GazeTrack(time_s, shot.eyes_deg[:, eye])) for eye in (0, 1)]
    gaze_deg = np.mean(eyes, axis=0)
    return Intent(
        time_s,
        gaze_deg,
        head=None if wxyz is None else Rotation.from_quat(np.roll(wxyz, -1, axis=1)),
        apart_deg=np.stack(eyes, axis=1) - gaze_deg[:, None],
        idle=shot.idle,
        recording=Curve(time_s, gaze_deg, **vars(shot.recorded)) if shot.recorded else None,
    )


def _over(shot_s: Array, curve: Curve) -> Curve:
    """The curve from the shot's start to its end. If it is shorter, its last sample is held."""
    curve_s = curve.time_s - curve.time_s[0] + shot_s[0]
    # One sample past the end is kept, so that the last frame lies on the curve.
    kept_s = curve_s[: np.searchsorted(curve_s, shot_s[-1]) + 1]
    time_s = np.append(kept_s, shot_s[shot_s > curve_s[-1] + 1e-6])
    rows = np.minimum(np.arange(len(time_s)), len(kept_s) - 1)
    parts = {name: part[rows] for name, part in vars(curve).items() if isinstance(part, np.ndarray)}
    if "closure" in parts:
        parts["closure"][len(kept_s) :] = np.nan  # the style blinks from there on
    parts |= {"time_s": time_s, "gaze_deg": bridged_gaze_deg(GazeTrack(time_s, parts["gaze_deg"]))}
    return replace(curve, **parts)
