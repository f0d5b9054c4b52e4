"""Generated eyeballs on a character."""

from collections.abc import Callable
from contextlib import suppress
from os import PathLike

import bpy
from bpy.types import Object

from ..connection import photos, session
from ..core.errors import AddonError
from ..core.steps import finish
from ..eyeballs import fit
from ..eyeballs.store import Fitted, fitted_to
from ..layer import freshness
from ..layer.store import whole
from .life import add_life, status


def replace_eyes(
    character: Object,
    *,
    seed: int = 0,
    color: str | None = None,
    like: str | PathLike[str] | None = None,
    size_px: int = 1024,
    iris_scale: float = 1.0,
    keep_eyeballs: bool = False,
    procedural_iris: bool = False,
    age: float = 30.0,
    redness: float = 0.3,
    wetness: float = 0.5,
    trim: str = "auto",
    light: bool = False,
    progress: Callable[[float], None] | None = None,
) -> Fitted:
    """Fit generated eyeballs in place of the character's own, which are hidden.

    A layer that was up to date is performed again, so that it moves the new pupils.

    color: as for `gazesmith eye make`. None leaves it to the seed.
    like: a close-up or a portrait, whose irises give the colouring and nothing else.
    size_px: of each map. A light eye's are 512 at most.
    iris_scale: the new irises' size, as a multiple of the old ones'.
    keep_eyeballs: only paint new irises on the character's own eyeballs.
    procedural_iris: draw the irises without ControlEye.
    age: in years, from 0 to 100.
    redness, wetness: from 0 to 1.
    trim: a tear line, a caruncle and a lid shadow. "auto" makes those that the rig lacks, "all"
        hides its own, and "none" makes none.
    light: for a game engine, one opaque mesh with one material, and no trim unless that is "all".
    progress: called with 0 to 1. Raising from it cancels.
    """
    character = whole(character)
    if light and keep_eyeballs:
        raise AddonError("A light eye replaces the whole eyeball. Leave out keep_eyeballs.")
    if like is not None:
        color = photos.colour_in(photos.read_photo(like, color))
    dials = {"age": age, "redness": redness, "wetness": wetness}
    request = fit.check_choices(
        seed, color, size_px, iris_scale, procedural_iris, trim=trim, light=light, **dials
    )
    session.start_early()
    sockets = finish(fit.prepare(character, keep_eyeballs=keep_eyeballs))
    eyes = session.make_eyes(request, progress)
    repeatable = freshness.is_repeatable(character, bpy.context.scene)
    fitted = fit.install(
        character, sockets, eyes, keep_eyeballs=keep_eyeballs, iris_scale=iris_scale, trim=trim
    )
    if repeatable and status(character).state != "fresh":
        with suppress(AddonError):  # the eyes are in, and `status` says that the layer is stale
            add_life(character)
    return fitted


def remove_eyes(character: Object) -> None:
    """Bring the character's own eyeballs and irises back. A layer stays, and wants a refresh."""
    fit.remove(whole(character))


def fitted_eyes(character: Object) -> Fitted | None:
    """What `replace_eyes` gave the character, if anything. Changes nothing."""
    return fitted_to(whole(character))
