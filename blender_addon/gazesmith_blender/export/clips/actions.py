"""Which of a file's actions are a character's, and which of those play together as one clip."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import bpy
from bpy.types import ID, Action, FCurve, Object, Scene

from ...blend.curves import SLOTTED, curves_in
from ...blend.objects import joints_of, key_blocks, lineage, object_named
from ...rig import names
from ...rig.find import ball_pairs, character_of, find_characters, parts_of
from ...rig.model import Joint
from ...rig.scene import upstream

_POSE_S = 2.0  # how long a pose is held: an action of one frame, or of two from an .fbx
_LEAST_FIT = 0.5  # the share of an unassigned action's bones or shape keys that its owner must have
_CONTROL = re.compile(r'(pose\.bones|key_blocks)\["(?:[^"\\]|\\.)*"\]')
_UNNAMED_TRACK = re.compile(r"(NlaTrack|\[Action Stash\])(\.\d+)?")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_]+")


@dataclass(frozen=True)
class Part:
    """What an action holds for one data-block."""

    action: Action
    action_slot: Any  # None before Blender 4.4
    track: str = field(default="", compare=False)  # the NLA track's name, if someone chose it
    is_active: bool = field(default=False, compare=False)
    is_guessed: bool = field(default=False, compare=False)  # nothing is assigned to play it

    @property
    def curves(self) -> list[FCurve]:
        return [
            c for c in curves_in(self) if not (c.mute or c.is_empty or (c.group and c.group.mute))
        ]


@dataclass(eq=False)
class Clip:
    name: str
    parts: dict[ID, Part]  # the first is the one that gives the name
    characters: list[Object]

    def frames(self, scene: Scene) -> range:
        """The action's Manual Frame Range, or else from the first key of any part to the last."""
        parts = list(self.parts.values())
        spans = [curve.range() for part in parts for curve in part.curves]
        if parts and parts[0].action.use_frame_range:
            spans = [parts[0].action.frame_range]
        spans = spans or [(scene.frame_start, scene.frame_end)]
        first, last = round(min(span[0] for span in spans)), round(max(span[1] for span in spans))
        held = round(_POSE_S * scene.render.fps / scene.render.fps_base)
        return range(first, (last if last > first + 1 else first + held) + 1)


def find_clips(characters: list[Object], scene: Scene) -> list[Clip]:
    """In order of name. Characters' clips of one name are one clip."""
    parts, everyone = _parts_by_owner(), list(dict.fromkeys([*characters, *find_characters(scene)]))
    found = {character: _clips_of(character, parts) for character in everyone}
    joined = {
        part.action
        for clips in found.values()
        for clip in clips
        if clip.characters[0] in clip.parts
        for part in clip.parts.values()
    }
    merged: dict[str, Clip] = {}
    for character in characters:
        for clip in found[character]:
            # A face's action that fits several characters goes with the body that it is named for.
            lead = next(iter(clip.parts.values()), None)
            if lead and lead.is_guessed and lead.action in joined and character not in clip.parts:
                continue
            whole = merged.setdefault(clip.name, Clip(clip.name, {}, []))
            whole.parts |= clip.parts
            whole.characters.append(character)
    return [merged[name] for name in sorted(merged)]


def _clips_of(character: Object, parts: dict[ID, list[Part]]) -> list[Clip]:
    """The body's actions start clips. A face's join those or start more, and the rest only join."""
    own = parts_of(character)
    balls = {ball for pair in ball_pairs(own) for ball in pair}
    leads = [character, *(obj.data.shape_keys for obj in own if _is_face(obj))]
    leads += [
        obj for obj in own if obj in balls or names.is_eye(obj.name) or names.is_head(obj.name)
    ]
    carried = [*own, *(obj.data.shape_keys for obj in own if key_blocks(obj)), *lineage(character)]
    targets = [obj for obj in _read_by(own) if obj not in carried and not character_of(obj)]
    common = _words(" ".join(["action", *(obj.name for obj in (*own, *leads))]))

    clips: list[Clip] = []
    for owner in dict.fromkeys([*leads, *targets, *carried]):
        waiting = _join(owner, parts[owner], clips, common, owner in leads or owner in targets)
        if owner in leads:
            taken = {clip.name for clip in clips}
            fresh = {_name_of(part, owner): part for part in waiting}
            clips += [Clip(n, {owner: p}, [character]) for n, p in fresh.items() if n not in taken]
    looks = {obj: part for obj in targets for part in parts[obj] if part.is_active}
    return clips or [Clip("Idle", looks, [character])]


def _name_of(part: Part, owner: ID) -> str:
    """In a scene that is not yet a .blend, without what Blender's importers have added."""
    name: str = part.action.name
    if bpy.data.filepath:
        return name
    take = re.fullmatch(rf"{re.escape(owner.name)}\|(.+?)(\|(Base ?Layer|Layer\d*))?", name)
    return take[1] if take else part.track if name == f"{part.track}_{owner.name}" else name


def _is_face(obj: Object) -> bool:
    blocks = key_blocks(obj)
    skinned = any(modifier.type == "ARMATURE" for modifier in obj.modifiers)
    return bool(blocks) and (skinned or any(names.key_role(block.name) for block in blocks))


def _read_by(objects: list[Object]) -> list[Object]:
    """Whatever their constraints and drivers follow, such as a look target."""
    joints = [Joint(obj.name) for obj in objects]
    joints += [Joint(obj.name, bone.name) for obj in objects if obj.pose for bone in obj.pose.bones]
    return list(map(object_named, dict.fromkeys(joint.object for joint in upstream(joints))))


def _join(
    owner: ID, parts: list[Part], clips: list[Clip], common: set[str], plays_along: bool
) -> list[Part]:
    """Add each part to the clip that it matches best. Returns those that match none."""

    def match(part: Part, lead: Part) -> tuple[bool, bool, float, bool]:
        mine, theirs = _words(part.action.name), _words(lead.action.name)
        telling = theirs - common or theirs
        return (
            part.action == lead.action,
            part.track == lead.track != "",
            len(telling) + 1 / (2 + len(mine ^ theirs)) if telling and telling <= mine else 0,
            plays_along and part.is_active and lead.is_active,
        )

    pairs = [(match(p, next(iter(clip.parts.values()))), p, clip) for p in parts for clip in clips]
    waiting = list(parts)
    for matches, part, clip in sorted(pairs, key=lambda pair: pair[0], reverse=True):
        if any(matches) and part in waiting and owner not in clip.parts:
            clip.parts[owner] = part
            waiting.remove(part)
    return waiting


def _words(name: str) -> set[str]:
    return {word.casefold() for word in _WORD.findall(name)}


def _parts_by_owner() -> dict[ID, list[Part]]:
    """What each object and set of shape keys plays or has stashed, and what else fits it best."""
    holders = {obj: obj for obj in bpy.data.objects if obj.users_scene}
    holders |= {obj.data.shape_keys: obj for obj in holders if key_blocks(obj)}
    parts: dict[ID, list[Part]] = defaultdict(list)
    for owner in holders:
        parts[owner] = [part for part in dict.fromkeys(_assigned(owner)) if part.curves]
    assigned = {part for each in parts.values() for part in each}
    constraints = (c for obj in bpy.data.objects for j in joints_of(obj) for c in j.constraints)
    rigging = {constraint.action for constraint in constraints if constraint.type == "ACTION"}
    for action in bpy.data.actions:
        is_pose = action.asset_data and action.frame_range[1] - action.frame_range[0] <= 1
        for slot in action.slots if SLOTTED else [None]:
            part = Part(action, slot, is_guessed=True)
            if not (part in assigned or action in rigging or is_pose) and part.curves:
                for owner in _best_fits(part, holders):
                    parts[owner].append(part)
    return parts


def _assigned(owner: ID) -> Iterator[Part]:
    animation = owner.animation_data
    if animation is None:
        return
    users = [
        (strip, "" if _UNNAMED_TRACK.fullmatch(track.name) else track.name)
        for track in animation.nla_tracks
        for strip in _unpacked(track.strips)
    ]
    for user, track in [*users, (animation, "")]:
        if user.action:
            slot = user.action_slot if SLOTTED else None
            yield Part(user.action, slot, track, is_active=user.action == animation.action)


def _unpacked(strips: Iterable[Any]) -> list[Any]:
    """With the strips that are inside meta strips."""
    return [inner for strip in strips for inner in (strip, *_unpacked(strip.strips))]


def _best_fits(part: Part, holders: dict[ID, Object]) -> list[ID]:
    """Of those that have its bones or keys: the one it is named for, or that has the most of them.

    Any object could play mere transforms, so those need the name.
    """
    paths = {curve.data_path for curve in part.curves}
    controls = {match[0] for path in paths if (match := _CONTROL.match(path))}
    words, slot = _words(part.action.name), part.action_slot
    ranks = {}
    for owner, holder in holders.items():
        if controls and owner == holder and not holder.pose:
            continue
        share = sum(has_path(owner, path) for path in controls or paths) / len(controls or paths)
        if share >= _LEAST_FIT:
            known_as = [holder, character_of(holder) or holder] if controls else [holder]
            mentions = [len(name) for each in known_as if (name := _words(each.name)) <= words]
            has_slot = bool(slot) and slot.name_display in (owner.name, holder.name)
            rank = max(mentions, default=0), has_slot
            if controls or any(rank):
                ranks[owner] = (*rank, share) if controls else (*rank[::-1], share)
    return [owner for owner, rank in ranks.items() if rank == max(ranks.values())]


def has_path(owner: ID, path: str) -> bool:
    try:
        owner.path_resolve(path)
    except ValueError:
        return False
    return True
