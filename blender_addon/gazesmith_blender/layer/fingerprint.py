"""A digest of everything that moves some bones, objects and shape keys, without evaluating them.

It follows parents, constraints and drivers, bone by bone, so keys on a hand or the lips do not
count. It holds no names and no animated values, so renaming and scrubbing do not count either.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

import bpy
import numpy as np
from bpy.types import ID, FCurve, Object, Scene

from ..blend.arrays import read_array, read_ints
from ..blend.curves import curves_in, drivers_of, strips_of, time_stretch
from ..blend.objects import CHANNELS, object_named
from ..rig.find import parts_of
from ..rig.model import OWN_PREFIX, Joint, Key
from ..rig.relays import is_relay, variables_of
from ..rig.scene import bone_in, upstream
from .settings import Dials

# A data-block, and the data path of a bone, a shape key or the dials on it; "" for the rest of it.
Node = tuple[ID, str]
Span = tuple[float, float]  # a first and a last frame

DIALS_PATH = "gazesmith_dials"
_PART = re.compile(DIALS_PATH + r'|(pose\.bones|key_blocks)\["(?:[^"\\]|\\.)*"\]')
_READS_TIME = re.compile(r"\bframe(_current|_float|\b)")
_DELTAS = ("delta_location", "delta_rotation_euler", "delta_rotation_quaternion", "delta_scale")
_STRIP = ("frame_start", "frame_end", "action_frame_start", "scale", "repeat", "blend_type")
_UNMOVING = ("hide_", "color", "modifiers")
_IGNORED = {"name", "active", "show_expanded", "subtarget", "enabled"}  # "mute" mirrors "enabled"


def _bone_node(obj: Object, bone: str) -> Node:
    named = bone and obj.type == "ARMATURE"
    return obj, f'pose.bones["{bpy.utils.escape_identifier(bone)}"]' if named else ""


def _key_node(obj: Object, name: str) -> Node:
    keys = getattr(obj.data, "shape_keys", None)
    return (keys, f'key_blocks["{bpy.utils.escape_identifier(name)}"]') if keys else (obj, "")


def node_of(control: Joint | Key) -> Node:
    obj = object_named(control.object)
    if isinstance(control, Joint):
        return _bone_node(obj, control.bone)
    return _key_node(obj, control.name)


def nodes_of(parts: list[list[Any]], objects: list[Object | None]) -> list[Node]:
    """The nodes of a record's parts, less those whose objects have been deleted."""
    nodes = {"bone": _bone_node, "key": _key_node}
    return [nodes[kind](objects[index], name) for index, kind, name in parts if objects[index]]


def digest(facts: Iterable[object]) -> str:
    hashed = hashlib.sha256()
    for fact in facts:
        hashed.update(fact if isinstance(fact, bytes) else repr(fact).encode())
    return hashed.hexdigest()[:16]


def _part_of(data_path: str) -> str:
    match = _PART.match(data_path)
    return match.group() if match else ""


@cache
def _setting_names(rna: Any) -> list[str]:
    """The plain, editable properties of a type of constraint or of curve modifier."""
    return [
        prop.identifier
        for prop in rna.properties
        if not (prop.is_readonly or prop.type == "POINTER" or prop.identifier in _IGNORED)
    ]


def _plain(value: Any) -> Any:
    if isinstance(value, set):
        return sorted(value)
    if isinstance(value, int | float | str):
        return value
    return [_plain(item) for item in value] if hasattr(value, "__len__") else None


def _curve_facts(curve: FCurve) -> Iterator[object]:
    yield curve.data_path, curve.array_index, curve.mute, curve.extrapolation
    points = curve.keyframe_points
    for name in ("co", "handle_left", "handle_right"):
        yield read_array(points, name, 2).tobytes()
    for name in ("interpolation", "easing"):
        yield read_ints(points, name).tobytes()
    for modifier in curve.modifiers:
        yield [_plain(getattr(modifier, name)) for name in _setting_names(modifier.bl_rna)]


class _Animation:
    """One data-block's curves and drivers, by the bone or shape key that they are on."""

    def __init__(self, owner: ID) -> None:
        data = getattr(owner, "animation_data", None)
        self.curves: dict[str, list[tuple[FCurve, object]]] = defaultdict(list)
        self.drivers: dict[str, list[FCurve]] = defaultdict(list)
        self.animated: dict[str, set[int]] = defaultdict(set)
        if data is None:
            return
        players = [(data, (data.action_blend_type, data.action_influence))]
        players += [(s, [getattr(s, name) for name in _STRIP]) for s in strips_of(owner)]
        for player, manner in players:
            for curve in curves_in(player):
                self.curves[self._note(curve)].append((curve, manner))
        for curve in (each for each in data.drivers if not is_relay(each)):
            self.drivers[self._note(curve)].append(curve)

    def _note(self, curve: FCurve) -> str:
        path = curve.data_path
        if not curve.mute:
            self.animated[path].add(curve.array_index)
        return _part_of(path)

    def unless_animated(self, path: str, value: Any) -> Any:
        value = _plain(value)
        if path not in self.animated:
            return value
        indices = self.animated[path]
        return isinstance(value, list) and [v for i, v in enumerate(value) if i not in indices]


class _Walk:
    """From some nodes to all that moves them."""

    def __init__(self, roots: list[Node]) -> None:
        self.nodes: list[Node] = []
        self.properties: set[Node] = set()  # those that drivers read
        self._seen: set[Node] = set()
        self.animation = cache(_Animation)
        self.follow(roots)

    def follow(self, nodes: list[Node]) -> None:
        fresh = [node for node in nodes if node not in self._seen]
        joints = [
            Joint(owner.name, bone_in(path))
            for owner, path in fresh
            if isinstance(owner, Object) and path != DIALS_PATH
        ]
        fresh += [_bone_node(object_named(joint.object), joint.bone) for joint in upstream(joints)]
        self.nodes += [node for node in dict.fromkeys(fresh) if node not in self._seen]
        self._seen.update(fresh)

    def facts(self) -> Iterator[object]:
        for owner, path in self.nodes:  # the list grows as it is read
            try:
                part = owner.path_resolve(path) if path else owner
            except ValueError:
                yield "gone"
                continue
            animation = self.animation(owner)
            for curve, manner in animation.curves[path]:
                if not curve.data_path.startswith(_UNMOVING):
                    yield manner
                    yield from _curve_facts(curve)
            for curve in animation.drivers[path]:
                yield from self._driver(curve)
            if isinstance(part, bpy.types.ShapeKey):
                yield from self._settings(part, ("value", "mute"))
            elif isinstance(part, Dials):
                # Head counts once it is raised, so that layers from before it stay fresh.
                raised = animation.unless_animated(f"{DIALS_PATH}.head", part.head)
                names = [name for name in Dials.__annotations__ if raised or name != "head"]
                yield from self._settings(part, names)
            elif isinstance(part, Object | bpy.types.PoseBone):
                yield from self._joint(part)

    def _settings(self, struct: Any, names: Iterable[str]) -> Iterator[object]:
        animation = self.animation(struct.id_data)
        prefix = "" if isinstance(struct, ID) else struct.path_from_id() + "."
        yield [animation.unless_animated(prefix + name, getattr(struct, name)) for name in names]

    def _joint(self, joint: Any) -> Iterator[object]:
        yield from self._settings(joint, (*CHANNELS, "rotation_mode"))
        if isinstance(joint, Object):
            yield from self._settings(joint, (*_DELTAS, "matrix_parent_inverse"))
            if joint.type == "CURVE":  # a path to follow is timed on its data
                self.follow([(joint.data, "")])
        else:
            yield joint.bone.head_local[:], joint.bone.tail_local[:]
        for constraint in joint.constraints:
            if not constraint.name.startswith(OWN_PREFIX):
                yield from self._settings(constraint, _setting_names(constraint.bl_rna))
                for curve in curves_in(constraint) if constraint.type == "ACTION" else ():
                    yield from _curve_facts(curve)

    def _driver(self, curve: FCurve) -> Iterator[object]:
        yield from _curve_facts(curve)
        yield curve.driver.type, curve.driver.expression
        for variable in variables_of(curve):
            for target in variable.targets:
                if target.id is None:
                    continue
                if variable.type != "SINGLE_PROP":
                    yield target.transform_type, target.transform_space
                    self.follow([_bone_node(target.id, target.bone_target)])
                    continue
                self.follow([(target.id, _part_of(target.data_path))])
                yield self._read(target.id, target.data_path)

    def _read(self, owner: ID, data_path: str) -> Any:
        """A property that a driver reads, unless it changes with time."""
        path = re.sub(r"(\[\d+\]|\.[wxyz])$", "", data_path)
        if re.search(r"(^|\.)(frame_(current|float)|matrix)", path):
            return None
        self.properties.add((owner, path))
        try:
            return self.animation(owner).unless_animated(path, owner.path_resolve(path))
        except ValueError:
            return None


def motion_digest(roots: list[Node]) -> str:
    return digest(_Walk(roots).facts())


def dials_digest(empty: Object | None) -> str:
    return motion_digest([(empty, DIALS_PATH)] if empty else [])


def key_spans(character: Object, roots: list[Node], scene: Scene) -> list[Span]:
    """From its first key to its last, for each curve that is the character's or moves the roots."""
    parts = parts_of(character)
    owners = [*parts, *filter(None, (getattr(part.data, "shape_keys", None) for part in parts))]
    own = {(owner, path) for owner in owners for path in _Animation(owner).curves}
    keyed = [span for span, _ in _spans(own | _reached(roots), scene) if span]
    return sorted(set(keyed))


def steered_spans(roots: list[Node], carriers: list[Node], scene: Scene) -> list[Span]:
    """When something moves the roots other than what moves their carriers. It may have no end."""
    nodes = _reached(roots) - _reached(carriers)
    always = (-np.inf, np.inf)
    spans = {always if endless else span for span, endless in _spans(nodes, scene)}
    for owner in {owner for owner, _ in nodes}:
        for curve in (each for each in drivers_of(owner) if _is_on(nodes, each, owner)):
            paths = [each.data_path for name in curve.driver.variables for each in name.targets]
            if _READS_TIME.search(" ".join([curve.driver.expression, *paths])):
                spans.add(always)
    return sorted(filter(None, spans))


def _reached(roots: list[Node]) -> set[Node]:
    walk = _Walk(roots)
    digest(walk.facts())  # drivers are followed as they are read
    return {*walk.nodes, *walk.properties}


def _is_on(nodes: set[Node], curve: FCurve, owner: ID) -> bool:
    path = curve.data_path
    on_node = (owner, _part_of(path)) in nodes or (owner, path) in nodes
    return on_node and not (curve.mute or path.startswith(_UNMOVING))


def _spans(nodes: set[Node], scene: Scene) -> Iterator[tuple[Span | None, bool]]:
    """For each curve on these nodes: when its keys play, and whether it goes on moving after."""
    stretch = time_stretch(scene)
    for owner in {owner for owner, _ in nodes if getattr(owner, "animation_data", None)}:
        strips = [inner for strip in strips_of(owner) for inner in strip.strips or [strip]]
        for strip in (None, *strips):
            for curve in curves_in(strip or owner.animation_data):
                if not _is_on(nodes, curve, owner):
                    continue
                endless = bool(curve.modifiers) or curve.extrapolation == "LINEAR"
                first, last = curve.range()
                if strip:
                    outside = first - strip.action_frame_start, strip.action_frame_end - last
                    lead, tail = (0, 0) if endless else np.maximum(outside, 0) * strip.scale
                    lead, tail = (tail, lead) if strip.use_reverse else (lead, tail)
                    first, last, endless = strip.frame_start + lead, strip.frame_end - tail, False
                plays = first <= last and bool(curve.keyframe_points or curve.sampled_points)
                yield (float(first / stretch), float(last / stretch)) if plays else None, endless
