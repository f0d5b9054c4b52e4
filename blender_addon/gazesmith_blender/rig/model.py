"""What probing and sampling find out about a character. Plain data: nothing here needs Blender.

The head's frame has its origin between the eyes, +X to the character's right, +Y forward and +Z
up. Pairs are ordered left, right, and angles follow `protocol`. Things in the scene are held by
name, so that a description outlives an undo.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from ..protocol.performance import HEAD_LIMITS_DEG, Array, Shot
from .geometry import unit

# Constraints, shape keys and objects whose names start with this are ours, and are never measured.
OWN_PREFIX = "Gazesmith"
# The custom property of an eyeball that we fitted. It is measured, but is never a joint.
FITTED = "gazesmith_eyeball"
# That of the tear line, caruncle and lid shadow that go with one. They are never measured.
TRIM = "gazesmith_trim"

FOLLOWS = 0.35  # an upper lid that rises this much per degree of gaze follows it by itself
STEERING_DEG = np.linspace(-45.0, 45.0, 37)  # the turns of an eye joint at which keys are read
# Of a head's turn as a rotation vector: pitch up, roll clockwise, and yaw to the left.
MOST_HEAD_RAD = np.radians([HEAD_LIMITS_DEG[3], 35.0, HEAD_LIMITS_DEG[1]])


@dataclass(frozen=True)
class Joint:
    """Something that takes a constraint: an object, or a bone of one."""

    object: str
    bone: str = ""

    def __str__(self) -> str:
        return self.bone or self.object


@dataclass(frozen=True)
class Key:
    """A shape key of a mesh object."""

    object: str
    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Manual:
    """The user's own choice of eyes, in place of the search."""

    left_eye: Joint | None = None
    right_eye: Joint | None = None


@dataclass(frozen=True, eq=False)
class Eye:
    """One eye at rest. Lengths are in the head's frame, where the eyes are 1 apart."""

    centre: Array  # (3,)
    radius: float
    joint: Joint | None = None  # None: look keys turn it, or nothing does
    axes: Array | None = None  # (3, 3): the joint's own axes in the head's frame
    weight: float = 1.0  # the joint's share of the eyeball's skinning; 0 if it only drives keys
    copies_other: bool = False  # the joint takes on whatever turn the other eye's joint makes


@dataclass(frozen=True, eq=False)
class Shape:
    """What a shape key does at value 1, together with its repeats on other meshes."""

    keys: tuple[Key, ...]
    role: str  # what its name suggested: "blink", "look", "wide", "squint", "pupil" or ""
    turn_deg: Array  # (2, 2): eye, then how far the eyeball turns in x and y
    lids_deg: Array  # (2, 2): eye, then how far the upper and lower lids rise
    closure: Array  # (2,): the part of each eye's opening that it covers
    pupil: Array  # (2,): the relative change in each pupil's diameter
    scales_iris: bool = False  # it changes the whole iris with the pupil, as in anime
    span: tuple[float, float] = (0.0, 1.0)  # the values that a look key may be given
    # (2, 2, S): what its driver adds as each eye's joint turns by STEERING_DEG in x, and in y
    steering: Array | None = None

    def __str__(self) -> str:
        return self.keys[0].name

    @property
    def ends_deg(self) -> Array:
        """The `turn_deg` (2, 2, 2) at each end of its span."""
        return np.multiply.outer(self.span, self.turn_deg)

    def likeness(self, other: "Shape") -> float:
        """1 if two look keys turn the eyes the same way, and -1 if they are opposed."""
        return float(unit(self.turn_deg.ravel()) @ unit(other.turn_deg.ravel()))

    @property
    def shares(self) -> Array:
        """Of a blink key: 1 for each eye (2,) that it shuts, and else 0."""
        return (self.closure > 0.5 * self.closure.max()).astype(float)


@dataclass(frozen=True, eq=False)
class Lid:
    """A joint that moves one lid. We swing it about the eye's centre, on the head's X axis."""

    joint: Joint
    eye: int  # 0 left, 1 right
    lid: int  # 0 upper, 1 lower
    rest: Array  # (4, 4): the joint in the head's frame
    shut_deg: float  # the swing, upwards, with which it does its part in shutting the eye
    travel_deg: float  # how far the lid's edge has risen by then

    def __str__(self) -> str:
        return str(self.joint)


@dataclass(frozen=True, eq=False)
class Seam:
    """How far each eye (2,) must blink for its lids to meet. A whole blink is 1."""

    reach: Array = field(default_factory=lambda: np.ones(2))  # with every other key at 0
    # The part of that which a key at 1 does; negative if it widens. Else its `closure` stands in.
    holds: dict[Shape, Array] = field(default_factory=dict)
    # (2, 2): the part that the eye joints do for each degree down, and up
    holds_per_deg: Array = field(default_factory=lambda: np.zeros((2, 2)))


@dataclass(frozen=True, eq=False)
class Rig:
    """A probed character."""

    character: str  # the object that stands for it
    head: Joint
    head_matrix: Array  # (4, 4): the head's frame in the space of the `head` joint
    eyes: tuple[Eye, Eye]
    limits_deg: tuple[float, float, float, float] = Shot.limits_deg
    sideways_gains: tuple[float, float] = (1.0, 1.0)  # of a look, for the eye turning out and in
    # (2,): degrees that the upper and lower lids rise by themselves, per degree of the eye joints
    lids_follow: Array = field(default_factory=lambda: np.zeros(2))
    shapes: tuple[Shape, ...] = ()  # every key that does something to the eyes
    looks: tuple[Shape, ...] = ()  # the set that we turn the eyes with, if they have no joints
    blinks: tuple[Shape, ...] = ()  # the set that we blink with; if empty, `lids` do it
    lid_shapes: tuple[Shape, ...] = ()  # the set that follows gaze; if empty, `lids` do it
    lids: tuple[Lid, ...] = ()
    seam: Seam = field(default_factory=Seam)
    pupils: tuple[Shape, ...] = ()
    lacks: tuple[str, ...] = ()  # plain sentences for the user

    @property
    def lids_carried(self) -> bool:
        """Whether what turns the eyes takes the upper lids along by itself."""
        keyed = [(shape.lids_deg[:, 0], shape.turn_deg[:, 1]) for shape in self.looks]
        down = np.searchsorted(STEERING_DEG, -10.0)
        steered = [(s, s.steering[:, 1, down].sum()) for s in self.shapes if s.steering is not None]
        if steered:
            joint_deg = STEERING_DEG[down]
            lid = sum((v * s.lids_deg[:, 0] for s, v in steered), joint_deg * self.lids_follow[0])
            y = np.array([joint_deg * eye.weight for eye in self.eyes])
            keyed.append((lid, sum((v * s.turn_deg[:, 1] for s, v in steered), y)))
        by_keys = any(abs(y).max() > 2 and lid @ y >= FOLLOWS * (y @ y) for lid, y in keyed)
        return by_keys or bool(self.lids_follow[0] >= FOLLOWS)

    def shapes_for(self, role: str) -> list[Shape]:
        return [shape for shape in self.shapes if shape.role == role]

    def summary(self) -> dict[str, str]:
        """What moves the "eyes", "lids", "blinks" and "pupils"; empty where nothing does."""

        def listed(controls: Iterable[object]) -> str:
            return ", ".join(map(str, controls))

        eyes = listed(eye.joint for eye in self.eyes if eye.joint) or listed(self.looks)
        return {
            "eyes": eyes,
            "lids": eyes if self.lids_carried else listed(self.lid_shapes or self.lids),
            "blinks": listed(self.blinks or self.lids),
            "pupils": listed(self.pupils),
        }


@dataclass(frozen=True, eq=False)
class Link:
    """The head's joint, or one of the neck's."""

    joint: Joint
    parent: Joint | None
    rest: Array  # (3, 3): its axes in its parent's, when it is not posed
    reach_rad: Array  # (2, 3): the least and the most of the turn that it can take
    bounds_rad: Array | None  # (2, 3): of its own Euler angles, if the rig limits them
    shoulders: tuple[Joint, ...]  # which some rigs hang from the neck
    off_centre: bool  # an object whose origin is no pivot for a head


@dataclass(frozen=True, eq=False)
class Neck:
    links: tuple[Link, ...]  # from the chest up; the last is the head
    chest: Joint | None  # what they turn on
    rest: Array | None  # (3, 3): the head's frame in the chest's; objects have no rest pose
    handles: tuple[Joint, ...]  # IK targets, which would pull the head back if they stayed
    aims: tuple[Joint, ...]  # what the eyes track

    @property
    def limits_deg(self) -> tuple[float, float, float, float]:
        """The lowest and highest yaw, then pitch."""
        reach_rad = sum(link.reach_rad for link in self.links)
        low, high = np.degrees(np.clip(reach_rad, -MOST_HEAD_RAD, MOST_HEAD_RAD)).tolist()
        return -high[2], -low[2], low[0], high[0]

    @property
    def carried(self) -> list[Joint]:
        """What the layer moves besides the links."""
        return [*self.handles, *(joint for link in self.links for joint in link.shoulders)]

    @property
    def joints(self) -> list[Joint]:
        """All that must be sampled."""
        chain = [joint for link in self.links for joint in (link.joint, link.parent)]
        return list(filter(None, (*chain, self.chest, *self.carried, *self.aims)))


@dataclass(frozen=True, eq=False)
class Samples:
    """What the animator made of a rig at N frames, with our own layer left out."""

    frames: Array  # (N,), rising
    eyes_deg: Array  # (N, 2, 3): eye, then x, y and torsion, whatever drives it
    joints: Array  # (N, 2, 3, 3): each eye joint's turn from rest, in the head's frame
    lids: Array  # (N, L, 4, 4): each of the rig's lid joints in the head's frame
    head_wxyz: Array  # (N, 4): the head's frame in the world
    eyes_world: Array  # (N, 2, 3): the eyes' centres
    closure: Array  # (N, 2): how far the animator has each eye shut
    values: dict[Key, Array]  # (N,) for each of the rig's shape keys
    idle: bool  # nothing drives the eyes
    partner_deg: Array | None = None  # (N, 3, 2), as in `Shot`
    distance: Array | None = None  # (N,): to the target, or else the partner, in world units
    tracks: dict[Joint, Array] = field(default_factory=dict)  # (N, 4, 4): in the world

    @property
    def eye_separation(self) -> float:
        """The mean distance between the eyes, in world units."""
        apart = self.eyes_world[:, 0] - self.eyes_world[:, 1]
        return float(((apart**2).sum(-1) ** 0.5).mean())


@dataclass(frozen=True, eq=False)
class Offsets:
    """What to add to the animator's work, at a take's M times, for the rig to show the take.

    A joint's world matrix is to become `matrix @ Translation(shift) @ Rotation(turn)`. For a joint
    with no shift that is Copy Rotation with mix AFTER; with one, Copy Transforms with mix
    AFTER_FULL. Both go last in the stack, from a parentless Empty, whose space is WORLD.
    """

    turns: dict[Joint, Array]  # (M, 4): wxyz, with no sign flips
    shifts: dict[Joint, Array] = field(default_factory=dict)  # (M, 3): of joints in `turns`
    values: dict[Key, Array] = field(default_factory=dict)  # (M,): added; may be negative
    # (M,): the key's value v is to become v + blink * (1 - v)
    blinks: dict[Key, Array] = field(default_factory=dict)
    moved: tuple[str, ...] = ()  # any of "eyes", "lids", "blinks", "pupils" and "head"
