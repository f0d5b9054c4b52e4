"""From a character's notes and partner to its shot: whom and what it looks at, and when."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from bpy.types import Object, Scene

from ..blend.objects import object_named
from ..core.errors import AddonError
from ..core.steps import Steps, within
from ..protocol.performance import Array, Notes, Range, Shot, Target
from ..protocol.validation import MAX_TARGETS
from ..rig import geometry
from ..rig.find import character_shown_by
from ..rig.model import Joint, Rig, Samples
from ..rig.probe import probe_steps
from ..rig.sample import face_points, sample_joints
from . import facing, look_at
from .fingerprint import node_of, steered_spans
from .notes import Note, span_s
from .request import Request, manual_of

Look = tuple[float, float | None, Object]  # a first frame, a last one, and what is looked at

_NOTICED_DEG = 8.0  # a crowd's member ignores what is further than this beyond its reach
_SHORTEST_LOOK_S = 0.5


@dataclass(frozen=True, eq=False)
class Known:
    """What jobs that run together have found out, so that none finds it out again."""

    rigs: dict[str, Rig] = field(default_factory=dict)  # by character
    tracks: dict[bytes, dict[Joint, Array]] = field(default_factory=dict)  # by their frames


@dataclass(frozen=True, eq=False)
class _Sight:
    """Something to look at: the joint that carries it, and its eyes and mouth on that joint."""

    name: str  # for the user
    joint: Joint
    points: Array  # (3, 3)
    rig: Rig | None = None  # of a character

    def placed(self, world: Array) -> Array:
        """Its points (N, 3, 3), for its joint's frames (N, 4, 4)."""
        return self.points @ geometry.transposed(world[:, :3, :3]) + world[:, None, :3, 3]


class Direction:
    """Made when a job begins. Probe, then sample, then put it onto the shot."""

    def __init__(
        self, request: Request, notes: list[Note], cued: Sequence[Look], known: Known
    ) -> None:
        """`cued` looks give way to the animator's keys and notes."""
        self._request, self._known = request, known
        self._warnings = [
            f'The note "{note.label}" on frame {note.frame_start} was left out: '
            "its target is not in the scene. Choose another, or remove the note."
            for note in notes
            if note.lacks_target
        ]
        first, last = request.frames[[0, -1]]
        self._notes = [
            note
            for note in notes
            if not note.lacks_target
            and note.frame_start <= last
            and (note.frame_end is None or note.frame_end >= first)
            and (note.is_range or note.kind == "glance" or note.frame_start >= first)
        ]
        self._cued = cued
        seen = [*(note.target for note in self._notes), *(target for *_, target in cued)]
        self._names = {obj: str(n) for n, obj in enumerate(dict.fromkeys(filter(None, seen)))}
        if len(self._names) > MAX_TARGETS:
            raise AddonError(
                f"The notes name {len(self._names)} targets, and the limit is {MAX_TARGETS}. "
                "Move one target about in place of several."
            )
        self._sights: dict[str, _Sight] = {}
        self._targets: dict[str, Target] = {}
        self._steered: list[tuple[float, float]] | None = None

    @property
    def joints(self) -> list[Joint]:
        """What carries the targets."""
        return [sight.joint for sight in self._sights.values()]

    def probe(self, character: str) -> Steps[None]:
        """Find each target's face."""
        for done, (target, name) in enumerate(self._names.items()):
            other = character_shown_by(target)
            if other is None or other.name == character:
                is_mesh = target.type == "MESH"
                middle = np.mean(target.bound_box, axis=0) if is_mesh else np.zeros(3)
                sight = _Sight(target.name, Joint(target.name), np.tile(middle, (3, 1)))
            else:
                steps = probe_steps(
                    other, manual_of(other), editable=False, probed=self._known.rigs
                )
                share = 1 / len(self._names)
                rig = yield from within(done * share, (done + 1) * share, steps)
                sight = _Sight(other.name, rig.head, face_points(rig), rig)
            self._sights[name] = sight

    def sample(self, rig: Rig, partner: Rig | None, samples: Samples, scene: Scene) -> Steps[None]:
        """Follow the targets through the frames of these samples."""
        self._rig, self._partner, self._samples = rig, partner, samples
        if partner or self._cued or any(note.from_crowd for note in self._notes):
            looks = [key for shape in rig.shapes if shape.turn_deg.any() for key in shape.keys]
            eyes = [node_of(each) for each in (*(eye.joint for eye in rig.eyes), *looks) if each]
            heads = [node_of(each.head) for each in (rig, partner) if each]
            self._steered = steered_spans(eyes, heads, scene)
        dials = facing.facing_dials(object_named(rig.character), scene)
        head_axes = geometry.rotation(geometry.rotation_vector(samples.head_wxyz))
        middle = samples.eyes_world.mean(axis=1)
        tracks = self._known.tracks.setdefault(samples.frames.tobytes(), {})
        if unknown := [joint for joint in self.joints if joint not in tracks]:
            tracks |= yield from sample_joints(scene, unknown, samples.frames)
        tracks.setdefault(rig.head, samples.tracks[rig.head])
        faces = {
            sight.name: sight.placed(tracks[sight.joint])[:, :2].mean(axis=1)
            for sight in self._sights.values()
        }

        def target(sight: _Sight, world: Array) -> Target:
            if sight.rig and sight.name in dials:
                heads = world @ sight.rig.head_matrix
                other, origin = object_named(sight.name), self._request.origin
                place = facing.watched(other, scene, origin, samples.frames, middle, faces)
                heads = facing.turned(dials[sight.name], scene, samples.frames, heads, place)
                world = heads @ np.linalg.inv(sight.rig.head_matrix)
            towards = sight.placed(world) - middle[:, None]
            distance = geometry.length(towards[:, :2].mean(axis=1)).clip(min=1e-6)
            return Target(geometry.direction_deg(towards @ head_axes), distance)

        if partner and partner.character in dials:
            sight = _Sight(partner.character, partner.head, face_points(partner), partner)
            face = target(sight, samples.tracks[partner.head])
            distance = samples.distance if self._request.has_focus else face.distance_m
            self._samples = replace(samples, partner_deg=face.face_deg, distance=distance)
        self._targets = {n: target(s, tracks[s.joint]) for n, s in self._sights.items()}

    def onto(self, shot: Shot, reach_deg: Array) -> tuple[Shot, list[str]]:
        """The shot with its notes, and what the user should know about them."""
        clock = self._request.origin, self._request.fps
        ranges, events, cues = [], [], []
        for note in self._notes:
            name = self._names.get(note.target, "")
            if note.from_crowd:
                cues += self._in_reach(note.ranges(*clock, name)[0], shot.time_s, reach_deg)
            else:
                ranges += note.ranges(*clock, name)
                events += note.events(*clock, name)
        cues += [Range("target", *span_s(a, b, *clock), self._names[at]) for a, b, at in self._cued]
        shot = replace(
            self._on_partner(shot, reach_deg),
            ranges=tuple(ranges),
            added=(*shot.added, *events),
            cues=Notes(tuple(cues)),
            targets=self._targets,
        )
        return shot, self._warnings + self._out_of_reach(shot, reach_deg)

    def _on_partner(self, shot: Shot, reach_deg: Array) -> Shot:
        """Put the eyes on the partner's, wherever the animator's keys do not have them."""
        if shot.curve:
            return replace(shot, keyed=np.ones(len(shot.time_s)))
        if self._steered is None:
            return shot
        samples = self._samples
        eyes_deg, keyed = look_at.eye_line(samples, self._steered, shot.fps, reach_deg)
        converges = self._request.has_focus or not keyed.any()
        return replace(
            shot,
            eyes_deg=eyes_deg,
            partner_deg=samples.partner_deg,
            keyed=keyed.astype(float),
            idle=not keyed.any() if self._partner else shot.idle,
            distance_m=samples.distance if converges else None,
        )

    def _in_reach(self, look: Range, time_s: Array, reach_deg: Array) -> list[Range]:
        """The parts of a look in which its target can be seen."""
        short_deg = look_at.short_deg(self._targets[look.name].face_deg, reach_deg)
        edges_s = np.append(time_s, time_s[-1] + 1 / self._request.fps) - 0.5 / self._request.fps
        return [
            replace(look, start_s=edges_s[start], end_s=edges_s[stop])
            for start, stop in geometry.runs(_during(look, time_s) & (short_deg < _NOTICED_DEG))
            if edges_s[stop] - edges_s[start] >= _SHORTEST_LOOK_S
        ]

    def _out_of_reach(self, shot: Shot, reach_deg: Array) -> list[str]:
        free = np.ones(len(shot.time_s), bool) if shot.keyed is None else shot.keyed == 0
        looked_at = np.where(free, "partner", "").astype(object)
        for look in shot.cues.ranges:
            looked_at[_during(look, shot.time_s) & free] = look.name
        glances = [
            Range("target", event.time_s, event.time_s + event.duration_s, event.target)
            for event in shot.added
            if event.target
        ]
        for look in (each for each in (*shot.ranges, *glances) if each.kind == "target"):
            looked_at[_during(look, shot.time_s)] = look.name

        faces = {key: (self._sights[key].name, t.face_deg) for key, t in self._targets.items()}
        if self._partner and shot.partner_deg is not None:
            faces["partner"] = self._partner.character, shot.partner_deg
        warnings, head_helps = [], bool(np.any(shot.amounts.get("head", 0)))
        for key, (name, face_deg) in faces.items():
            short_deg = look_at.short_deg(face_deg, reach_deg) * (looked_at == key)
            warnings += look_at.out_of_reach(name, short_deg, self._samples.frames, head_helps)
        return warnings


def _during(look: Range, time_s: Array) -> geometry.Mask:
    return (time_s >= look.start_s) & (time_s < (np.inf if look.end_s is None else look.end_s))
