"""Describe a character's eyes by moving each likely control on a copy and measuring the mesh.

`examine` lists the stages, and each has a module here. The copy stands on a `bench`. Names give the
`candidates`; moving them finds the `eyeballs`, and so the `head`; each eye's `opening` then shows
what the `lids` and the `shapes` do. Last come the `limits`, and the seam where the lids meet.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

import bpy
from bpy.types import Object

from ...blend.objects import object_named, require_not_editing
from ...core.errors import AddonError
from ...core.steps import Steps, finish, within
from ..find import parts_of
from ..model import TRIM, Manual, Rig
from ..scene import resolve
from ..stage import Stage, stage
from . import lids, limits, shapes
from .bench import Bench
from .candidates import find_candidates
from .eyeballs import Pair, find_eyeballs
from .head import enter_head
from .opening import find_openings

_AUTOMATIC = Manual()


@dataclass(frozen=True, eq=False)
class Findings:
    """A probed character, still on its bench, in the head's frame."""

    rig: Rig
    bench: Bench
    balls: Pair


def probe(character: Object, manual: Manual = _AUTOMATIC) -> Rig:
    return finish(probe_steps(character, manual))


def probe_steps(
    character: Object,
    manual: Manual = _AUTOMATIC,
    *,
    editable: bool = True,
    probed: dict[str, Rig] | None = None,
) -> Steps[Rig]:
    """What moves a character's eyes, lids and pupils. The file is left exactly as it was.

    With `editable` off, as for a character that is only looked at, it may be linked or motionless.
    `probed` has the rigs that are known already, by name, and gains this one.
    """
    probed, name = {} if probed is None else probed, character.name
    if name not in probed:
        with stage() as scratch:
            bench = on_bench(scratch, character, manual, editable=editable)
            probed[name] = (yield from examine(bench, manual)).rig
    elif editable:
        _check_editable(parts_of(character))
    rig = probed[name]
    if editable and not any(rig.summary().values()):
        raise AddonError(f'Nothing moves the eyes of "{rig.character}". {" ".join(rig.lacks)}')
    return rig


def on_bench(
    scratch: Stage,
    character: Object,
    manual: Manual,
    *,
    editable: bool,
    without: Collection[Object] = (),
) -> Bench:
    """Copy a character as it is now, as if it lacked some parts."""
    if (manual.left_eye is None) != (manual.right_eye is None):
        raise AddonError("Only one eye is chosen. Choose both, or neither to have them found.")
    bpy.context.view_layer.update()  # a script may just have moved something
    parts = parts_of(character)
    for joint in filter(None, (manual.left_eye, manual.right_eye)):
        resolve(joint)
        parts += parts_of(object_named(joint.object))
    parts = [part for part in dict.fromkeys(parts) if part not in without and TRIM not in part]
    if editable:
        _check_editable(parts)
    return Bench(scratch, parts)


def examine(bench: Bench, manual: Manual) -> Steps[Findings]:
    """Probe a character's copy, and keep it for more measurements."""
    yield 0.05
    candidates = find_candidates(bench.parts)
    yield 0.1
    yield from within(0.1, 0.4, bench.set_up(candidates))
    pair, faults = yield from within(0.4, 0.5, find_eyeballs(bench, manual))
    rig, pair = yield from within(0.5, 0.5, enter_head(bench, pair))

    lid_moves = yield from within(0.5, 0.65, lids.try_joints(bench, rig.eyes))
    closers = [*bench.moves_of("blink").values(), *lid_moves[0].values(), *lid_moves[1].values()]
    seen = yield from within(0.65, 0.65, find_openings(bench, pair, closers))
    openings = [*filter(None, seen)]
    rig, closure = yield from within(0.65, 0.8, lids.fit_lids(bench, rig, lid_moves, openings))

    views = [*zip(rig.eyes, (ball.vertices for ball in pair), seen, strict=True)]
    measured = yield from within(0.8, 0.9, shapes.measure_shapes(bench, views))
    eyes, measured = yield from within(0.9, 1.0, shapes.steer(bench, rig.eyes, measured))
    follow = lids.self_follow(bench, eyes, openings)
    rig = replace(rig, eyes=eyes, shapes=tuple(measured), lids_follow=follow)
    rig, closure = shapes.choose_sets(rig, closure)
    yield 1.0
    rig = limits.with_limits(rig, openings, candidates.declared)
    rig, reached = yield from within(1.0, 1.0, lids.fit_seam(bench, rig, openings))
    lacks = limits.lacks_of(rig, max(closure, reached), bool(candidates.lids))
    return Findings(replace(rig, lacks=(*faults, *lacks)), bench, pair)


def _check_editable(parts: list[Object]) -> None:
    """Refuse a character on which a layer would do nothing."""
    character = parts[0]
    if character.library or character.instance_collection:
        raise AddonError(
            f'"{character.name}" is linked or instanced, so its eyes cannot be changed here. '
            "Select it and use Object > Library Override > Make, or Apply > Make Instances Real."
        )
    for part in parts:
        require_not_editing(part)
    if character.pose and character.data.pose_position == "REST":
        raise AddonError(
            f'"{character.name}" is in Rest Position, where bones do not move. '
            "Choose Pose Position in its Armature properties."
        )
