"""Give a character generated eyes, or take them away. Either finishes, or changes nothing."""

import dataclasses
from numbers import Integral, Real
from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from ..blend.objects import object_named
from ..core.errors import AddonError
from ..core.steps import Steps
from ..protocol.wire import Eyes, EyesRequest
from ..rig.model import FITTED
from . import replace, retexture, store
from .sockets import Socket, measure_sockets
from .store import Fitted
from .trim.fit import CHOICES

IRIS_SCALE_RANGE = (0.5, 2.0)
LIGHT_PX = 512
DIAL_RANGES = {"age": (0, 100), "redness": (0, 1), "wetness": (0, 1)}

Sockets = tuple[Socket, Socket]


def check_choices(
    seed: int,
    color: str | None,
    size_px: int,
    iris_scale: float,
    procedural_iris: bool,
    *,
    trim: str,
    light: bool,
    **dials: float,
) -> EyesRequest:
    """The backend knows the colours, and the ranges of the seed and the size."""
    size_px = min(size_px, LIGHT_PX) if light else size_px
    for name, value in (("seed", seed), ("size", size_px)):
        if not isinstance(value, Integral):
            raise AddonError(f"The {name} is {value!r}. It must be a whole number.")
    if not isinstance(color, str | None):
        raise AddonError(f'The colour is {color!r}. It must be text, such as "green" or "#5b7f3a".')
    ranges = {"iris's scale": IRIS_SCALE_RANGE} | DIAL_RANGES
    for name, amount in ({"iris's scale": iris_scale} | dials).items():
        low, high = ranges[name]
        if not (isinstance(amount, Real) and low <= amount <= high):
            raise AddonError(f"The {name} is {amount!r}. It must be from {low} to {high}.")
    if trim not in CHOICES:
        raise AddonError(f'The trim is {trim!r}. It must be "auto", "all" or "none".')
    amounts: dict[str, Any] = {name: round(float(amount), 6) for name, amount in dials.items()}
    wanted = int(seed), color or "", int(size_px), bool(procedural_iris)
    return EyesRequest(*wanted, **amounts, light=bool(light))


def prepare(character: Object, *, keep_eyeballs: bool) -> Steps[Sockets]:
    """Measure the character, or say why it cannot have new eyes."""
    store.check_removable(character)
    sockets = yield from measure_sockets(character)
    if keep_eyeballs and not all(socket.patches for socket in sockets):
        raise AddonError(
            f'The eyeballs of "{character.name}" are see-through, and would not show an iris. '
            "Replace them whole."
        )
    for socket in sockets:
        for part in map(object_named, socket.patches if keep_eyeballs else socket.vertices):
            store.require_local(part)
            if keep_eyeballs:
                retexture.check_paintable(character, part)
            else:
                store.check_maskable(part)
    return sockets


def install(
    character: Object,
    sockets: Sockets,
    eyes: Eyes,
    *,
    keep_eyeballs: bool,
    iris_scale: float,
    trim: str,
) -> Fitted:
    """Put eyes in sockets that were just measured, in place of any that we fitted before."""
    # The two old irises may have been measured a little apart.
    old_radius = np.mean([socket.iris_radius for socket in sockets])
    radius = float(np.clip(iris_scale * old_radius, *replace.IRIS_RANGE))
    sides = [(sockets[0], eyes.left, ".L"), (sockets[1], eyes.right, ".R")]
    fitted = Fitted(eyes.seed, eyes.color, keep_eyeballs, (), eyes.made_by)
    if keep_eyeballs:
        holders, notes = retexture.give_irises(character, sides, radius), list[str]()
    else:
        holders, parts, notes = replace.give_eyeballs(character, sides, eyes, radius, trim)
        dials = {name: getattr(eyes, name) for name in DIAL_RANGES}
        fitted = dataclasses.replace(fitted, **dials, trim=tuple(parts))
    if not all(socket.iris_seen for socket in sockets):
        notes.insert(0, "The old irises could not be made out, so the size of the new is a guess.")

    fitted = dataclasses.replace(fitted, notes=tuple(notes))
    record = store.to_json(fitted)
    for holder in holders:
        holder[store.IRISES if keep_eyeballs else FITTED] = record
    store.restore_rendering(bpy.context.scene)
    bpy.context.view_layer.update()
    return fitted


def remove(character: Object) -> None:
    store.check_removable(character)
    store.clear(character)
    for scene in character.users_scene:
        store.restore_rendering(scene)
    bpy.context.view_layer.update()
