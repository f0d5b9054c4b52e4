"""Characters who look at each other: each aims at where the other's Head amount puts its face.

That place is foreseen, and not read from the other's layer, so the order in which they are given
life does not matter.
"""

import numpy as np
from bpy.types import Object, Scene

from ..blend.curves import curves_of
from ..protocol.performance import HEAD_LIMITS_DEG, Array
from ..rig import geometry
from ..rig.find import character_of
from ..rig.turning import PIVOT
from . import sound, store, turns
from .fingerprint import digest
from .sampling import sample_dials

# How far a typical person turns their head, for a look that is held so far aside.
_ASIDE_DEG, _TURN_DEG = (0, 10, 20, 40, 75, 100), (0, 1, 7, 24, 54, HEAD_LIMITS_DEG[1])
_TURN_S = 0.5


def facing_dials(character: Object, scene: Scene) -> dict[str, Object]:
    """By name, the dials of those who turn their heads as this character looks at them."""
    cast = {obj for _, obj in turns.cast_of(scene) if obj}
    others = cast - {character} if character in cast else set()
    partner = character_of(character.gazesmith.partner)
    if partner and partner not in cast and character_of(partner.gazesmith.partner) == character:
        others.add(partner)
    layers = {other.name: store.layer_of(other) for other in others}
    dials = {name: layer.dials for name, layer in layers.items() if layer and layer.dials}
    return {name: empty for name, empty in dials.items() if _head_keys(empty)}


def facing_digest(character: Object, scene: Scene) -> str:
    """Of their Head amounts, and of the seeds that choose among several faces. Empty for nobody."""
    dials = facing_dials(character, scene)
    amounts = sorted(map(_head_keys, dials.values()))
    cast = [obj for _, obj in turns.cast_of(scene) if obj]
    seeds = [obj.gazesmith.seed for obj in cast if obj.name in dials and len(cast) > 2]
    return digest([*amounts, *seeds]) if amounts else ""


def watched(
    other: Object, scene: Scene, origin: int, frames: Array, own: Array, faces: dict[str, Array]
) -> Array:
    """The place (N, 3) that another's head is turned to: one of `faces` by name, or else `own`."""
    part = turns.part(other, scene, origin)
    turn_frames = _TURN_S * sound.fps_of(scene)

    def turned_since(frame: float) -> Array:
        done = np.clip((frames - frame) / turn_frames, 0, 1)
        return done * done * (3 - 2 * done)

    place = own.copy()
    for first, last, target in turns.looks(part, scene, origin, other.gazesmith.seed):
        if target.name in faces:
            share = turned_since(first) - (0 if last is None else turned_since(last + 1))
            place += share[:, None] * (faces[target.name] - own)
    return place


def _head_keys(empty: Object) -> list[tuple[float, float]]:
    """The Head amount's keys, or else its one value. Empty if it is never raised."""
    dials = empty.gazesmith_dials
    path = dials.path_from_id("head")
    curves = [each for each in curves_of(empty) if each.data_path == path and not each.mute]
    keys = [point.co[:] for curve in curves for point in curve.keyframe_points]
    return keys or [(0.0, dials.head)] * (dials.head > 0)


def turned(dials: Object, scene: Scene, frames: Array, heads: Array, looker: Array) -> Array:
    """Head frames (N, 4, 4), once these dials have turned them towards a place (N, 3)."""
    amount = sample_dials(dials, scene, frames)["head"]
    seen = np.linalg.pinv(heads) @ np.pad(looker, ((0, 0), (0, 1)), constant_values=1)[..., None]
    aside_deg = geometry.direction_deg(seen[:, :3, 0])
    turn_deg = np.sign(aside_deg) * np.interp(np.abs(aside_deg), _ASIDE_DEG, _TURN_DEG)
    turn = geometry.fick_rotation(np.pad(amount[:, None] * turn_deg, ((0, 0), (0, 1))))
    return heads @ geometry.about(PIVOT, turn)
