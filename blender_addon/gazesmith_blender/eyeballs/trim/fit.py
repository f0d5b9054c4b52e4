"""Give one eye the parts of the trim that its rig lacks."""

from contextlib import ExitStack
from dataclasses import dataclass, field

import numpy as np
from bpy.types import Object

from ...blend.objects import object_named
from ...core.errors import AddonError
from ...protocol.wire import Eyeball, Eyes
from ...rig.geometry import length
from .. import store
from . import sheets
from .follow import add_trim
from .lids import Lids
from .looks import trim_materials
from .margin import Margin, find_margin, profile_of
from .own import Piece
from .sheets import CARUNCLE, PARTS, SHADOW, TEAR_LINE

CHOICES = ("auto", "all", "none")


@dataclass
class Trimmed:
    made: Object | None = None
    parts: list[str] = field(default_factory=list)
    displaced: list[Piece] = field(default_factory=list)  # of the rig's own, for the caller to hide
    notes: list[str] = field(default_factory=list)


def give_trim(
    lids: Lids | None,
    pieces: tuple[Piece, ...],
    fitted: Eyeball,
    eyeball: Object,
    eyes: Eyes,
    suffix: str,
    choice: str,
    undo: ExitStack,
) -> Trimmed:
    """`fitted` is the `eyeball` in the socket's frame."""
    if choice == "none":
        return Trimmed()
    iris_radius = float(length(fitted.cornea.vertices_mm[:, :2]).max())
    white = fitted.sclera.vertices_mm
    outside = np.r_[fitted.cornea.vertices_mm, white[length(white[:, :2]) > iris_radius]]
    nasal = -1 if suffix == ".L" else 1
    margin = lids and find_margin(lids.shown, profile_of(outside), nasal)
    if not (lids and margin):
        return Trimmed(notes=["No lids lie on the eyeballs, so there is no tear line."])

    trimmed = _share_out(pieces, margin, give_way=choice == "auto")
    if fitted.is_light and choice == "auto":  # which still needs an opaque film out of its way
        trimmed.parts = []
    rng = np.random.default_rng([eyes.seed, nasal + 1])
    every = {
        SHADOW: sheets.lid_shadow(margin),
        CARUNCLE: sheets.caruncle(margin, iris_radius, eyes.redness, rng),
        TEAR_LINE: sheets.tear_line(margin, lids.tone, eyes.redness, eyes.wetness, rng),
    }
    if chosen := {part: every[part] for part in trimmed.parts}:
        materials = trim_materials(chosen, fitted.roughness, suffix, rng, undo)
        name = f"Lid trim{suffix}"
        trimmed.made = add_trim(name, [*chosen.values()], materials, lids, eyeball, undo)
        trimmed.notes += [
            f'The lid trim does not follow the modifier "{name}".'
            for name in lids.mounts[0].unfollowed
        ]
    return trimmed


def _share_out(pieces: tuple[Piece, ...], margin: Margin, *, give_way: bool) -> Trimmed:
    """Which parts are ours to make. A film with no material hides the eye, and counts as none."""
    trimmed, kept = Trimmed(), set()
    for piece in pieces:
        if piece.finish == "invisible" or not (role := piece.role(margin)):
            continue
        unfinished = piece.finish == "blank" and role != CARUNCLE
        if (unfinished or not give_way) and _can_hide(piece):
            trimmed.displaced.append(piece)
            if give_way:
                trimmed.notes.append(
                    f'"{piece.label}" was an opaque film on the eye, and is hidden.'
                )
        else:
            kept.add(role)
    trimmed.parts = [part for part in PARTS if part not in kept]
    trimmed.notes += [f"The rig keeps its own {part}." for part in PARTS if part in kept]
    return trimmed


def _can_hide(piece: Piece) -> bool:
    try:
        store.require_local(owner := object_named(piece.owner))
        store.check_maskable(owner)
    except AddonError:
        return False
    return True
