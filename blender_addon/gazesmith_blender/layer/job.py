"""Add Life in three steps, so that a modal operator can spread it out: sample, ask, apply.

Only the last step changes the scene, and it either finishes or puts everything back.
"""

import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

import bpy
from bpy.types import Object

from ..errors import AddonError
from ..protocol import Array, Curve, Event, Shot, Take
from ..rig.find import parts_of
from ..rig.model import Joint, Offsets
from ..rig.scene import object_named
from ..settings import FORMAT_VERSION
from . import attach, blur, freshness, head, markers, recording, request, sight, store, timing
from .curves import curve_times
from .link import Link, remember
from .sampling import probe_character, probe_partner, sample_rig
from .shot import build_shot, sample_dials


@dataclass(frozen=True, eq=False)
class Report:
    """What Add Life did."""

    character: str
    moved: tuple[str, ...]  # any of "eyes", "lids", "blinks", "pupils" and "head"
    notes: tuple[str, ...]  # what the rig lacks, and anything else worth knowing
    made_by: dict[str, str]
    time_s: Array  # (M,): scene seconds
    before_deg: Array  # (M, 2): the eye line that was asked for
    after_deg: Array  # (M, 2): the one performed
    events: tuple[Event, ...]

    @property
    def summary(self) -> str:
        counts = Counter(event.kind for event in self.events)
        shown = [
            kind for kind, part in (("dart", "eyes"), ("blink", "blinks")) if part in self.moved
        ]
        tally = "".join(f", {counts[kind]} {kind}{'s' * (counts[kind] != 1)}" for kind in shown)
        seconds = self.time_s[-1] - self.time_s[0]
        return f"{self.character}: {', '.join(self.moved)} ({seconds:.1f} s{tally})"


class Job:
    """One run of Add Life. To cancel it, call `close` or drop it."""

    def __init__(
        self,
        character: Object,
        *,
        gaze: Curve | tuple[Any, Any] | None = None,
        signal: str = "eye",
        link: Link | None = None,
    ) -> None:
        scene, settings = bpy.context.scene, character.gazesmith
        self._scene = scene
        self._link = link  # where the curve came from, if it was imported
        self._curve = (
            gaze if gaze is None or isinstance(gaze, Curve) else recording.check_curve(gaze)
        )
        self._request = request.read_request(settings, scene, signal)
        layer = store.layer_of(character)
        self._earlier = layer.read() if layer else store.Record()
        self._edits = markers.read_edits(scene, self._earlier.uid, self._earlier.edits)
        self.rig = probe_character(character)
        partner = probe_partner(character)
        self._notes: list[str] = []
        self._head: dict[Joint, Array] = {}  # its recorded turn
        if self._curve:
            self._curve = recording.within_limits(self._curve, self.rig)
            self._notes = list(self._curve.notes)
            if self._curve.head_deg is not None and (link is None or link.head):
                self._plan_head(self._curve)
        elif self._earlier.from_curve:
            self._notes = ["The last layer followed a gaze curve. This one follows the rig's keys."]

        controls = freshness.watched_by(self.rig) + ([partner.head] if partner else [])
        self._watched = [
            (c.object, "bone", c.bone) if isinstance(c, Joint) else (c.object, "key", c.name)
            for c in dict.fromkeys(controls)
        ]
        watched = [(object_named(obj), kind, name) for obj, kind, name in self._watched]
        self._digests = freshness.setting_digests(character, scene)
        self._digests["motion"] = freshness.watched_digest(watched)
        self._digests["eyeballs"] = freshness.eyeballs_digest(character)
        self._digests["signal"] = signal
        self._progress = 0.0
        self._steps = sample_rig(
            self._request, self.rig, scene, partner, settings.focus, self._head
        )

    def _plan_head(self, curve: Curve) -> None:
        if joint := head.head_control(self.rig):
            self._head[joint] = head.head_turn(self.rig, joint, curve, self._request)
        else:
            self._notes.append("The recorded head was left out: no bone or object is named head.")

    def sample(self, budget_s: float) -> float:
        """Sample for about this long. Returns the part that is done, which ends at exactly 1."""
        self._character()
        deadline = time.monotonic() + budget_s
        try:
            while self._progress < 1.0:
                self._progress = next(self._steps)
                if time.monotonic() >= deadline:
                    break
        except StopIteration as end:
            self._on_frames, self._samples = end.value
            self._progress = 1.0
        return self._progress

    def close(self) -> None:
        self._steps.close()

    def shot(self) -> Shot:
        """What to ask the backend for, once sampling is done."""
        layer = store.layer_of(self._character())
        dials = sample_dials(layer.dials if layer else None, self._scene, self._request.frames)
        shot = build_shot(self._request, self.rig, self._on_frames, dials, self._edits)
        self._shot = recording.following(shot, self._curve) if self._curve else shot
        return self._shot

    def apply(self, take: Take) -> Report:
        """Put the take on a layer, in place of any earlier one."""
        character, scene = self._character(), self._scene
        offsets = self._offsets(take)
        outgoing = attach.leftovers(character)
        for tie in outgoing:
            attach.require_not_editing(tie.owner)

        with ExitStack() as undo:
            channels, notes = attach.attach(offsets, character, scene, undo)
            held = timing.held_keys(self._samples, self._request.key_frames)
            if not attach.animate(channels, curve_times(scene, self._request.key_frames), held):
                raise AddonError(
                    f'Nothing on "{character.name}" would move. '
                    + " ".join([*self.rig.lacks, *notes] or ["Raise the amounts."])
                )
            blurred = []
            if self._request.parts > 1:
                blurred = blur.set_up(scene, parts_of(character), undo)
            report = self._report(take, offsets, notes)
            carriers = list(dict.fromkeys(channel.carrier for channel in channels))
            record, objects = self._record(report, carriers, blurred)
            undo.pop_all()

        self._install(character, record, objects, outgoing)
        return report

    def _character(self) -> Object:
        """Looked up anew at each step, since the animator may work on in between."""
        character = object_named(self.rig.character)
        if bpy.context.scene != self._scene or self._scene not in character.users_scene:
            raise AddonError(f'"{character.name}" is not in the current scene. Go to its scene.')
        return character

    def _offsets(self, take: Take) -> Offsets:
        offsets = recording.offsets_by_eye(self.rig, self._samples, self._request.key_frames, take)
        offsets = timing.eased(offsets, take.time_s, self._request.eased_s)
        moved = offsets.moved + ("head",) * len(self._head)
        return replace(offsets, turns=offsets.turns | self._head, moved=moved)

    def _report(self, take: Take, offsets: Offsets, notes: list[str]) -> Report:
        rig, shot = self.rig, self._shot
        twinned, _ = attach.keys_to_twin(offsets, self._character(), self._scene)
        # Shape keys on a mesh that another character shares are left out, and so is what they move.
        by_joints = {
            "eyes": any(eye.joint for eye in rig.eyes),
            "lids": bool(rig.lids) and not rig.lid_shapes,
            "blinks": bool(rig.lids) and not rig.blinks,
            "head": True,
        }
        return Report(
            character=rig.character,
            moved=tuple(part for part in offsets.moved if twinned or by_joints.get(part)),
            notes=(*rig.lacks, *notes, *self._in_step(), *self._notes),
            made_by=take.made_by,
            time_s=take.time_s,
            before_deg=timing.resampled(shot.eyes_deg.mean(axis=1), shot.time_s, take.time_s),
            after_deg=take.eyes_deg[..., :2].mean(axis=1),
            events=take.events,
        )

    def _in_step(self) -> list[str]:
        """A warning if another character has this take: every seed starts as 0."""
        others = [
            layer.character.name
            for layer in store.layers_in(self._scene)
            if layer.character not in (None, self._character())
            and request.take_name(layer.character.gazesmith) == self._request.take_name
        ]
        return [
            f'"{name}" has the same seed and style, so the two move in step. Choose another seed.'
            for name in others[:1]
        ]

    def _record(
        self, report: Report, carriers: list[Object], blurred: list[blur.Change]
    ) -> tuple[store.Record, list[Object]]:
        rig, wanted = self.rig, self._request
        objects = list(carriers)

        def index(obj: Object) -> int:
            if obj not in objects:
                objects.append(obj)
            return objects.index(obj)

        shown = object_named(rig.character).gazesmith.markers
        generated = markers.generated_marks(report.events, self._edits, shown, wanted.fps)
        watched = [[index(object_named(obj)), kind, name] for obj, kind, name in self._watched]
        sights = [
            [index(object_named(j.object)), j.bone, *line] for j, *line in sight.lines_of(rig)
        ]
        record = replace(
            self._earlier,
            version=FORMAT_VERSION,
            made_by=report.made_by,
            frames=[int(frame) for frame in wanted.frames[[0, -1]]],
            from_curve=self._curve is not None,
            watched=watched,
            found=rig.summary(),
            notes=list(report.notes),
            sights=sights,
            eye_radius=rig.eyes[0].radius * self._samples.eye_separation,
            counts={kind: sum(e.kind == kind for e in report.events) for kind in markers.KINDS},
            edits=markers.to_store(self._edits, generated, wanted.take_name),
            blur=[[index(obj) if obj else None, path, before] for obj, path, before in blurred],
            attached=sum(tie.carrier in carriers for tie in attach.ties_on(objects)),
        )
        return record, objects

    def _install(
        self, character: Object, record: store.Record, objects: list[Object], outgoing: list[Any]
    ) -> None:
        """Swap the finished layer for the earlier one."""
        scene = self._scene
        layer = store.ensure_layer(character, scene)
        blurred, retired = list(blur.changes_of(layer)), layer.carriers
        attach.detach(outgoing)
        for carrier in retired:
            store.delete_empty(carrier)
        layer.ensure_dials()
        markers.show(scene, record.uid, record.edits, markers.prefix_for(character, scene))
        record.digests = self._digests | freshness.layer_digests(layer, record.uid, scene)
        layer.write(record, objects)
        remember(layer, self._link)
        for carrier in layer.carriers:
            layer.collection.objects.link(carrier)
        blur.restore(scene, blurred)
        attach.tidy_names(layer)
        character.gazesmith.version = FORMAT_VERSION
        attach.update_strength(character)
        bpy.context.view_layer.update()
