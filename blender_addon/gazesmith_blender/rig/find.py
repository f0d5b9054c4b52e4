"""Which objects are characters, judged from names and sizes alone so that a panel can ask."""

from collections import defaultdict
from itertools import combinations

import bpy
from bpy.types import Object, Scene

from ..blend.objects import key_blocks, lineage, parent_of
from . import names, vrm
from .model import FITTED

Family = dict[Object, list[Object]]


def find_characters(scene: Scene) -> list[Object]:
    """The characters that seem to have eyes: armatures, or heads where there is no armature."""
    family = _family(scene.objects)
    faces = [obj for obj in scene.objects if _has_face(obj, family)]
    return sorted({_root(obj, family) or obj for obj in faces}, key=lambda obj: obj.name)


def character_of(obj: Object | None) -> Object | None:
    """The character that an object is a part of, if any."""
    if obj is None:
        return None
    family = _family_around(obj)
    if root := _root(obj, family):
        return root
    # A group above the character, or a body part beside a head that has no armature.
    relatives = _descendants(lineage(obj)[-1], family)
    found = {_root(each, family) for each in relatives if _has_face(each, family)}
    return found.pop() if len(found) == 1 else None


def character_shown_by(obj: Object) -> Object | None:
    """The character, for itself or a mesh that it deforms. What it merely carries is a thing."""
    character = character_of(obj)
    deformed = key_blocks(obj) or any(each.type == "ARMATURE" for each in obj.modifiers)
    return character if obj == character or deformed else None


def parts_of(character: Object) -> list[Object]:
    """A character and all that it carries, short of other characters."""
    family = _family_around(character)
    parts = [character]
    for part in parts:
        parts += [
            child
            for child in family[part]
            if child not in parts and not (child.pose and _has_face(child, family))
        ]
    return parts


def ball_pairs(objects: list[Object]) -> list[tuple[Object, Object]]:
    """Round meshes of one size that sit side by side, as eyeballs do."""
    balls = [obj for obj in objects if _diameter(obj)]
    if len(balls) > 12:  # beads or marbles
        return []
    return [(a, b) for a, b in combinations(balls, 2) if _are_paired(a, b)]


def _are_paired(a: Object, b: Object) -> bool:
    apart = (a.matrix_world.translation - b.matrix_world.translation).length / _diameter(a)
    return bool(abs(_diameter(a) - _diameter(b)) < 0.1 * _diameter(a) and 0.8 < apart < 8)


def _diameter(obj: Object) -> float:
    if obj.type != "MESH" or len(obj.data.vertices) < 24:
        return 0.0
    # One that is masked away turns the eyeball that we fitted.
    if obj.modifiers and not any(obj.dimensions):
        obj = next((child for child in obj.children if FITTED in child), obj)
    return max(obj.dimensions) if min(obj.dimensions) > 0.7 * max(obj.dimensions) else 0.0


def _family_around(obj: Object) -> Family:
    scenes = obj.users_scene
    return _family(scenes[0].objects if scenes else bpy.data.objects)


def _family(objects: list[Object]) -> Family:
    family: Family = defaultdict(list)
    for obj in objects:
        carrier = parent_of(obj)[0]
        if carrier and not names.is_ours(obj.name):
            family[carrier].append(obj)
    return family


def _descendants(obj: Object, family: Family) -> list[Object]:
    found = [obj]
    for each in found:
        found += [child for child in family[each] if child != obj]
    return found


def _root(obj: Object, family: Family) -> Object | None:
    chain = lineage(obj)
    armatures = [each for each in chain if each.pose and family[each]]
    if armatures:
        return next((each for each in armatures if _has_face(each, family)), armatures[0])
    faces = [index for index, each in enumerate(chain) if _has_face(each, family)]
    if not faces:
        return None
    # A group called "Eyes" is not the character; the head that carries it is.
    above = chain[faces[-1] :]
    return next((each for each in above if not names.is_eye(each.name)), above[-1])


def _has_face(obj: Object, family: Family) -> bool:
    if obj.instance_collection:
        inside = list(obj.instance_collection.all_objects)
        relatives = _family(inside)
        return any(_has_face(each, relatives) for each in inside if not each.instance_collection)
    if _has_eye_keys(obj) or vrm.PROPERTY in obj:
        return True
    children = family[obj]
    if obj.pose and children:
        if any(names.is_eye(bone.name) or names.is_lid(bone.name) for bone in obj.pose.bones):
            return True
        if any(_has_eye_keys(child) for child in children):
            return True
    eyes = [child for child in children if child.type == "MESH" or family[child]]
    return sum(names.is_eye(child.name) for child in eyes) >= 2 or bool(ball_pairs(children))


def _has_eye_keys(obj: Object) -> bool:
    return any(names.key_role(block.name) in ("blink", "look") for block in key_blocks(obj))
