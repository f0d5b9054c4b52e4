"""Record what joints and shape keys show, as the values that their own properties would need."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from bpy.types import ID, Constraint, Depsgraph, FCurve, Object, PoseBone
from mathutils import Matrix, Vector

from ...blend.objects import joint_on, rotation_channel, world_matrix
from ...core.errors import AddonError
from ...protocol.performance import Array
from ...rig.model import Joint
from ...rig.names import is_head, is_neck, is_shoulder
from ...rig.relays import driven_data, riggers_drivers, variables_of
from ...rig.scene import aims_of, constraints_of
from ..attach.ties import JointTie, Twin

_DEG_PER_RAD = 180 / np.pi
_DEG_PER_SHAPE_VALUE = 50.0  # a blink key moves a lid by about this much, and a look key by less
_UNCHANGED_DEG = 0.005
_HEAD_CARE = 0.1  # errors add up along a neck, and a head is ten times as far across as an eye
_TRACK_AXES = {
    f"TRACK_{word}{name}": sign * axis
    for name, axis in zip("XYZ", Matrix.Identity(3), strict=True)
    for word, sign in (("", 1), ("NEGATIVE_", -1))
}


@dataclass(frozen=True, eq=False)
class Group:
    """One property of a joint or a shape key, over N frames."""

    struct: Any
    name: str  # or, with an `index`, a whole data path
    values: Array  # (N, C): as they are to be keyed
    own: Array  # (N, C): as the property itself has them
    deg_per_unit: float  # at most how far an eye or a lid turns for a change of 1
    index: int | None = None  # of the one driven number that it is

    @property
    def owner(self) -> ID:
        return self.struct.id_data

    @property
    def data_path(self) -> str:
        return self.struct.path_from_id(self.name) if self.index is None else self.name

    @property
    def differs(self) -> bool:
        return self.furthest_deg(self.own) > _UNCHANGED_DEG

    def furthest_deg(self, values: Array) -> float:
        return float(np.linalg.norm(self.values - values, axis=1).max() * self.deg_per_unit)


@dataclass(frozen=True, eq=False)
class Poses:
    """Two ways to key what one joint or shape key shows."""

    shown: list[Group]  # right once its constraints are off
    under_constraints: list[Group]  # may be right with them left on; empty if it has none
    care: float = 1.0  # its share of the tolerance

    def error_deg(self, other: "Poses") -> float:
        return max(a.furthest_deg(b.values) for a, b in zip(self.shown, other.shown, strict=True))


class ShapeRecorder:
    """A shape key together with its twin."""

    def __init__(self, twin: Twin) -> None:
        self._keys = twin.owner.data.shape_keys
        if twin.source is None:
            raise AddonError(f'A shape key of "{twin.owner.name}" is gone. Refresh, then bake.')
        self._names = (twin.source.name, twin.name)
        self._rows: list[list[float]] = []

    def read(self, depsgraph: Depsgraph) -> None:
        blocks = self._keys.evaluated_get(depsgraph).key_blocks
        self._rows.append([blocks[name].value for name in self._names])

    def poses(self) -> Poses:
        rows = np.array(self._rows)
        source, total = self._keys.key_blocks[self._names[0]], rows.sum(axis=1, keepdims=True)
        return Poses([Group(source, "value", total, rows[:, :1], _DEG_PER_SHAPE_VALUE)], [])


class DrivenRecorder:
    """A driven number, which is keyed if its driver would not give the same after a bake."""

    def __init__(self, curve: FCurve) -> None:
        self._owner, self._path, self._index = curve.id_data, curve.data_path, curve.array_index
        self._values: list[float] = []

    def read(self, _: Depsgraph) -> None:
        value = self._owner.path_resolve(self._path)  # Blender copies driven values back to it
        self._values.append(value[self._index] if hasattr(value, "__len__") else value)

    def poses(self) -> Poses:
        values = np.array(self._values, float)[:, None]
        gain = _DEG_PER_SHAPE_VALUE / max(np.ptp(values), 1e-3)
        group = Group(self._owner, self._path, values, values + np.inf, gain, self._index)
        return Poses([group], [])


class JointRecorder:
    """An object or a bone."""

    def __init__(self, tie: JointTie, eye_radius: float) -> None:
        self._tie, self._eye_radius = tie, eye_radius
        self._constraints = constraints_of(tie.joint)
        self._aim = _own_aim(tie, self._constraints)
        self._own: list[list[Any]] = []
        self._shown: list[list[Any]] = []
        self._under: list[list[Any]] = []
        self._aim_places: list[tuple[Vector, Vector]] = []  # as wanted, and as the animator has it
        self._parent_scale = 1.0
        self._aim_distance = np.inf

    def read(self, depsgraph: Depsgraph) -> None:
        obj = self._tie.owner.evaluated_get(depsgraph)
        joint = joint_on(obj, self._tie.bone)
        world = world_matrix(obj, self._tie.bone)
        basis = _bone_basis(joint, joint.matrix) if self._tie.bone else _object_basis(obj)
        self._parent_scale = world.median_scale / (basis.median_scale or 1.0)
        self._own.append([getattr(joint, name)[:] for name in _property_names(joint)])
        self._shown.append(_as_properties(basis, joint))
        if self._aim:
            offset = self._read_aim(self._aim, joint, basis)
        else:
            carried = self._tie.struct.target.evaluated_get(depsgraph).matrix_world
            offset = Matrix().lerp(carried, self._tie.struct.influence)
        self._under.append(_as_properties(joint.matrix_basis @ offset, joint))

    def _read_aim(self, aim: Constraint, eye: Any, basis: Matrix) -> Matrix:
        """Note where the look target must go. Returns the roll, which a target cannot give."""
        target = eye.id_data.pose.bones[aim.subtarget]
        axis = _TRACK_AXES[aim.track_axis]
        distance = (target.head - eye.head).length
        moved = target.matrix.copy()
        moved.translation = eye.head + distance * (eye.matrix.to_3x3() @ axis).normalized()
        self._aim_places.append((_bone_basis(target, moved).translation, target.location.copy()))
        self._aim_distance = min(self._aim_distance, distance)
        own, shown = eye.matrix_basis.to_quaternion(), basis.to_quaternion()
        tracked = (own @ axis).rotation_difference(shown @ axis) @ own
        return (tracked.inverted() @ shown).to_matrix().to_4x4()

    def poses(self) -> Poses:
        under = self._groups(self._under) if self._constraints else []
        if self._aim:
            target = self._tie.owner.pose.bones[self._aim.subtarget]
            wanted, own = np.array(self._aim_places).swapaxes(0, 1)
            gain = _DEG_PER_RAD / max(self._aim_distance, 1e-9)
            under.append(Group(target, "location", wanted, own, gain))
        name = self._tie.joint.name
        care = _HEAD_CARE if is_head(name) or is_neck(name) or is_shoulder(name) else 1.0
        return Poses(self._groups(self._shown), under, care)

    def _groups(self, rows: list[list[Any]]) -> list[Group]:
        joint = self._tie.joint
        names = _property_names(joint)
        # A turn is at most twice the change in a quaternion, and root 2 times that in Euler angles.
        per_turn = np.sqrt(2) if names[1] == "rotation_euler" else 2.0
        gains = (self._parent_scale / self._eye_radius, per_turn, 1.0)
        columns = zip(
            names, zip(*rows, strict=True), zip(*self._own, strict=True), gains, strict=True
        )
        return [
            Group(joint, name, np.array(values), np.array(own), gain * _DEG_PER_RAD)
            for name, values, own, gain in columns
        ]


def _own_aim(tie: JointTie, constraints: list[Constraint]) -> Constraint | None:
    """An eye bone's one Damped Track, if it aims at a control that serves nothing else."""
    if not tie.bone or [each.type for each in constraints] != ["DAMPED_TRACK"]:
        return None
    (aim,) = constraints
    bones = tie.owner.pose.bones
    if aim.target != tie.owner or aim.subtarget not in bones or bones[aim.subtarget].children:
        return None
    target = Joint(tie.owner.name, aim.subtarget)
    others = (each for bone in bones for each in bone.constraints if each.type != "COPY_SCALE")
    users = sum(target in aims_of(each) for each in others)
    return aim if users == 1 and not _is_read(bones[aim.subtarget]) else None


def _is_read(bone: PoseBone) -> bool:
    """Whether a driver reads where a bone is."""
    drivers = (curve for data in driven_data() for curve in riggers_drivers(data))
    return any(
        target.data_path.startswith(bone.path_from_id("location"))
        if variable.type == "SINGLE_PROP"
        else target.bone_target == bone.name
        for curve in drivers
        for variable in variables_of(curve)
        for target in variable.targets
        if target.id == bone.id_data
    )


def _property_names(joint: Any) -> tuple[str, str, str]:
    return "location", rotation_channel(joint), "scale"


def _bone_basis(bone: Any, pose_matrix: Matrix) -> Matrix:
    return bone.id_data.convert_space(
        pose_bone=bone, matrix=pose_matrix, from_space="POSE", to_space="LOCAL"
    )


def _object_basis(obj: Object) -> Matrix:
    """The matrix that an object's own location, rotation and scale would have to make."""
    basis = obj.matrix_local.copy()
    if obj.parent:
        basis = obj.matrix_parent_inverse.inverted_safe() @ basis
    if obj.rotation_mode == "QUATERNION":
        delta = obj.delta_rotation_quaternion.to_matrix()
    else:
        delta = obj.delta_rotation_euler.to_matrix()
    linear = delta.transposed() @ basis.to_3x3() @ Matrix.Diagonal(obj.delta_scale).inverted_safe()
    return Matrix.Translation(basis.translation - obj.delta_location) @ linear.to_4x4()


def _as_properties(basis: Matrix, joint: Any) -> list[Any]:
    """Location, rotation and scale, written as nearly as can be like the joint's present ones."""
    linear = basis.to_3x3()
    scale = Vector(np.copysign([column.length for column in linear.col], joint.scale))
    if (linear.determinant() < 0) != (scale.x * scale.y * scale.z < 0):
        scale.negate()
    turn = (linear @ Matrix.Diagonal(scale).inverted_safe()).to_quaternion()
    if joint.rotation_mode == "QUATERNION":
        rotation = turn[:] if turn.dot(joint.rotation_quaternion) >= 0 else (-turn)[:]
    elif joint.rotation_mode == "AXIS_ANGLE":
        axis, angle = turn.to_axis_angle()
        rotation = (angle, *axis)
    else:
        rotation = turn.to_euler(joint.rotation_mode, joint.rotation_euler)[:]
    return [basis.translation[:], rotation, scale[:]]
