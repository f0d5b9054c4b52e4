"""Add Life in three steps, so that a modal operator can spread it out: sample, ask, apply.

Only the last step changes the scene, and it either finishes or puts everything back.
"""

import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, replace

import bpy
import numpy as np
from bpy.types import Object

from ..blend.curves import curve_times
from ..blend.objects import object_named
from ..core.errors import AddonError
from ..core.steps import Steps, finish, within
from ..protocol.performance import Array, Curve, Event, Shot, Take
from ..rig.geometry import FORWARD, resampled
from ..rig.model import Joint, Key, Offsets, Rig, Samples
from ..rig.neck import find_neck, head_control
from ..rig.offsets import offsets_for
from . import (
    attach,
    blur,
    freshness,
    head,
    markers,
    recording,
    request,
    sampling,
    seeds,
    store,
    timeline,
    turns,
)
from .attach.ties import Tie, ties_on, update_strength
from .direction import Direction, Known
from .fingerprint import dials_digest, key_spans, motion_digest, node_of
from .slide import Slide, bans_of, find_slide, note_frames

PROBING_SHARE = 0.4  # of what `Job.sample` reports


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
        curve: Curve | None = None,
        signal: str = "eye",
        link: recording.Link | None = None,
        known: Known | None = None,
    ) -> None:
        """Jobs that share `known` probe each character, and follow each target, only once."""
        scene = self._scene = bpy.context.scene
        self._name = character.name
        self._curve, self._link = curve, link  # the link says where an imported curve came from
        earlier, self._slide, self._edits = self._read_direction(character)
        self._own_seed, self._seed = character.gazesmith.seed, seeds.seed_for(character, scene)
        self._request = request.read_request(
            character.gazesmith, scene, signal, self._seed, earlier, self._slide
        )
        self._part = turns.part(character, scene, self._request.origin)
        cued = turns.looks(self._part, scene, self._request.origin, self._seed)
        self._known, notes = known or Known(), self._slide.notes(character, scene)
        self._direction = Direction(self._request, notes, cued, self._known)
        # Each input's digest as it was read, so that a change meanwhile leaves the layer stale.
        self._digests = freshness.setting_digests(character, scene) | {"signal": signal}
        self._notes: list[str] = []
        if earlier.from_curve and not self._curve:
            self._notes = ["The last layer followed a gaze curve. This one follows the rig's keys."]
        self._recorded = Offsets({})  # the head's turn
        self._turned: head.Turned | None = None
        self._progress = 0.0
        self._steps = self._read_rig()

    def _read_direction(self, character: Object) -> tuple[store.Record, Slide, markers.Edits]:
        """The last take, and what the animator has done to it on the timeline."""
        scene, earlier = self._scene, seeds.own_record(character, self._scene)
        slide = find_slide(store.layer_of(character), earlier, scene, self._curve is not None)
        moves = slide.frames, slide.marker_frames
        return earlier, slide, markers.read_edits(scene, earlier.uid, earlier.edits, *moves)

    def _read_rig(self) -> Steps[None]:
        scene, probed = self._scene, self._known.rigs
        steps_to_rig = sampling.character_steps(self._character(), probed)
        rig = self.rig = yield from within(0.0, 0.25, steps_to_rig)
        partner = yield from within(0.25, 0.33, sampling.partner_steps(self._character(), probed))
        yield from within(0.33, PROBING_SHARE, self._direction.probe(self._name))
        neck = self._neck = find_neck(rig)
        amount = self._dials().get("head", np.zeros(len(self._request.frames)))
        if amount.any() and not neck:
            self._notes.append(head.NO_HEAD)
        if self._curve:
            self._curve = self._follow(self._curve, amount)

        controls: list[Joint | Key | None] = [rig.head, *(eye.joint for eye in rig.eyes)]
        controls += [lid.joint for lid in rig.lids]
        controls += [key for shape in rig.shapes for key in shape.keys]
        controls += [partner.head if partner else None, *self._direction.joints]
        controls += neck.carried if neck and amount.any() else ()
        self._watched = list(dict.fromkeys(filter(None, controls)))  # the take depends on these
        watched = list(map(node_of, self._watched))
        self._digests["motion"] = motion_digest(watched)
        self._digests["eyeballs"] = freshness.eyeballs_digest(self._character())
        self._key_spans = key_spans(self._character(), watched, scene)
        yield PROBING_SHARE

        focus = self._character().gazesmith.focus
        steps = sampling.sample_rig(self._request, rig, scene, partner, focus, self._recorded, neck)
        self._on_frames, self._samples = yield from within(PROBING_SHARE, 0.9, steps)
        yield from within(0.9, 0.99, self._direction.sample(rig, partner, self._on_frames, scene))

    def _follow(self, curve: Curve, amount: Array) -> Curve:
        """The curve as far as the rig reaches. Its own head wins over the Head amount."""
        has_head = curve.head_deg is not None and (self._link is None or self._link.head)
        if amount.any() and not has_head:
            curve = replace(curve, head_deg=None)
        reach_deg = head.reach_deg(self.rig, None if has_head else self._neck, amount)
        curve = recording.within_limits(curve, reach_deg, self._request.fps)
        self._notes += curve.notes
        if has_head and (joint := head_control(self.rig)):
            turn = recording.head_turn(self.rig, joint, curve, self._request)
            self._recorded = Offsets({joint: turn}, moved=("head",))
        elif has_head:
            self._notes.append("The recorded head was left out: no bone or object is named head.")
        return curve

    def _dials(self) -> dict[str, Array]:
        layer = store.layer_of(self._character())
        frames = self._request.frames - self._slide.frames * self._slide.dials_left
        return sampling.sample_dials(layer and layer.dials, self._scene, frames)

    def sample(self, budget_s: float) -> float:
        """Sample for about this long. Returns the part that is done, which ends at exactly 1."""
        self._character()
        deadline = time.monotonic() + budget_s
        try:
            while self._progress < 1.0:
                self._progress = next(self._steps)
                if time.monotonic() >= deadline:
                    break
        except StopIteration:
            self._progress = 1.0
        return self._progress

    def close(self) -> None:
        self._steps.close()

    def shot(self) -> Shot:
        """What to ask the backend for, once sampling is done."""
        layer, dials = store.layer_of(self._character()), self._dials()
        if layer and layer.dials:
            self._digests["dials"] = dials_digest(layer.dials)
        rig, neck, samples = self.rig, self._neck, self._on_frames
        shot = self._request.shot(rig, samples, dials, self._edits, self._curve)
        shot = head.with_neck(shot, rig, neck, samples)
        amount = shot.amounts.get("head", np.zeros(len(shot.time_s)))
        reach_deg = head.reach_deg(rig, neck, amount, samples)
        self._shot, self._warnings = self._direction.onto(replace(shot, part=self._part), reach_deg)
        return self._shot

    def turn_head(self, take: Take) -> Steps[None]:
        """The slow part of applying a take that turns the head, for those who would show it."""
        if self._neck and take.nearness is not None and not self._turned:
            self._character()
            self._turned = yield from head.turn_steps(
                self.rig, self._neck, self._scene, self._request, self._on_frames, take
            )

    def apply(self, take: Take) -> Report:
        """Put the take on a layer, in place of any earlier one."""
        character, scene = self._character(), self._scene
        earlier, slide, edits = self._read_direction(character)  # markers may have moved meanwhile
        if slide.frames != self._slide.frames:
            raise AddonError("The shot was moved in time meanwhile. Refresh again.")
        offsets = self._offsets(take)
        outgoing = attach.leftovers(character)

        with ExitStack() as undo:
            channels, notes = attach.attach(offsets, character, undo)
            held = sampling.held_keys(self._samples, self._request.key_frames)
            if not attach.animate(channels, curve_times(scene, self._request.key_frames), held):
                raise AddonError(
                    f'Nothing on "{character.name}" would move. '
                    + " ".join([*self.rig.lacks, *notes] or ["Raise the amounts."])
                )
            blurred = blur.set_up(scene, character, undo) if self._request.parts > 1 else []
            report = self._report(take, offsets, notes)
            carriers = list(dict.fromkeys(channel.carrier for channel in channels))
            owners = [object_named(joint.object) for joint in offsets.turns]
            record, objects = self._record(earlier, edits, report, carriers + owners, blurred)
            undo.pop_all()

        self._install(record, objects, outgoing, edited=edits != self._edits)
        return report

    def _character(self) -> Object:
        """Looked up anew at each step, since the animator may work on in between."""
        character = object_named(self._name)
        if bpy.context.scene != self._scene or self._scene not in character.users_scene:
            raise AddonError(f'"{character.name}" is not in the current scene. Go to its scene.')
        return character

    def _offsets(self, take: Take) -> Offsets:
        finish(self.turn_head(take))
        turned = self._turned or head.Turned(self._recorded, self._samples, take)
        return offsets_under(turned, self.rig, self._request)

    def _report(self, take: Take, offsets: Offsets, notes: list[str]) -> Report:
        rig, shot, wanted = self.rig, self._shot, self._request
        in_step = seeds.in_step(self._character(), wanted.take_name, self._scene)
        asked = shot.eyes_deg.mean(axis=1), shot.time_s
        if shot.curve:
            asked = shot.curve.gaze_deg, shot.curve.time_s + shot.time_s[0]
        origin_s = wanted.origin / wanted.fps
        return Report(
            character=rig.character,
            moved=offsets.moved,
            notes=(*rig.lacks, *notes, *in_step, *self._notes, *self._warnings),
            made_by=take.made_by,
            time_s=wanted.key_frames / wanted.fps,
            before_deg=resampled(*asked, shot.key_time_s),
            after_deg=head.sight_deg(take),
            events=tuple(replace(event, time_s=event.time_s + origin_s) for event in take.events),
        )

    def _record(
        self,
        earlier: store.Record,
        edits: markers.Edits,
        report: Report,
        tied: list[Object],  # the carriers, and what they turn
        blurred: list[blur.Change],
    ) -> tuple[store.Record, list[Object]]:
        rig, wanted = self.rig, self._request
        objects = list(dict.fromkeys(tied))

        def index(obj: Object) -> int:
            if obj not in objects:
                objects.append(obj)
            return objects.index(obj)

        shown = object_named(rig.character).gazesmith.markers
        generated = markers.generated_marks(report.events, self._edits, shown, wanted.fps)
        watched = [
            [
                index(object_named(c.object)),
                *(("bone", c.bone) if isinstance(c, Joint) else ("key", c.name)),
            ]
            for c in self._watched
        ]
        sights = [
            [index(object_named(joint.object)), joint.bone, np.linalg.solve(axes, FORWARD).tolist()]
            for joint, axes in ((eye.joint, eye.axes) for eye in rig.eyes)
            if joint and axes is not None
        ]
        record = replace(
            earlier,
            version=store.FORMAT_VERSION,
            made_by=report.made_by,
            frames=[int(frame) for frame in wanted.frames[[0, -1]]],
            from_curve=self._curve is not None,
            watched=watched,
            found=rig.summary(),
            notes=list(report.notes),
            sights=sights,
            eye_radius=rig.eyes[0].radius * self._samples.eye_separation,
            counts={kind: sum(e.kind == kind for e in report.events) for kind in markers.KINDS},
            edits=markers.to_store(edits, generated, wanted.take_name),
            origin=wanted.origin,
            span_s=wanted.take_s(wanted.frames[[0, -1]]).tolist(),
            cuts_s=list(wanted.direction["cuts_s"]),
            key_spans=self._key_spans,
            blur=[[index(obj) if obj else None, path, before] for obj, path, before in blurred],
            attached=sum(tie.carrier in tied for tie in ties_on(objects)),
        )
        return record, objects

    def _install(
        self, record: store.Record, objects: list[Object], outgoing: list[Tie], *, edited: bool
    ) -> None:
        """Swap the finished layer for the earlier one."""
        character, scene = self._character(), self._scene
        layer = store.ensure_layer(character, scene)
        blurred, retired = list(blur.changes_of(layer)), layer.carriers
        attach.detach(outgoing)
        for carrier in retired:
            store.delete_empty(carrier)
        changed = self._catch_up(character, layer, record.uid) | ({"markers": ""} if edited else {})
        markers.show(scene, record.uid, record.edits, markers.prefix_for(character, scene))
        record.bans = bans_of(character.gazesmith)
        record.note_frames = note_frames(character, scene)
        record.digests = self._digests | freshness.digests(layer, record.uid, scene) | changed
        layer.write(record, objects)
        timeline.show(character, scene)
        recording.remember(layer, self._link)
        for carrier in layer.carriers:
            layer.collection.objects.link(carrier)
        blur.restore(scene, blurred)
        attach.tidy_names(layer)
        character.gazesmith.version = store.FORMAT_VERSION
        update_strength(character)
        bpy.context.view_layer.update()

    def _catch_up(self, character: Object, layer: store.Layer, uid: str) -> dict[str, str]:
        """Make the settings say what was performed. Returns blank digests for what has changed."""
        dials = layer.ensure_dials()
        now = freshness.digests(layer, uid, self._scene)
        outdated = {name: "" for name in now if now[name] != self._digests.get(name, now[name])}
        self._slide.catch_up(character.gazesmith, dials, self._scene)
        if self._part:
            turns.catch_up(self._scene)
        if character.gazesmith.seed == self._own_seed:
            seeds.claim(character.gazesmith, self._seed)
        return outdated


def offsets_under(turned: head.Turned, rig: Rig, wanted: request.Request) -> Offsets:
    """The head's offsets, and those of the eyes that are in that head."""
    eyes = wanted.faded(_offsets_by_eye(rig, turned.samples, wanted.key_frames, turned.take))
    return replace(
        eyes,
        turns=eyes.turns | turned.offsets.turns,
        shifts=eyes.shifts | turned.offsets.shifts,
        moved=eyes.moved + turned.offsets.moved,
    )


def _offsets_by_eye(rig: Rig, samples: Samples, frames: Array, take: Take) -> Offsets:
    """As `offsets_for`, with each eye's own lid. A control that moves both does what both do."""
    both = offsets_for(rig, samples, frames, take)
    if take.eye_blinks is None:
        return both
    for eye in (0, 1):
        own = offsets_for(rig, samples, frames, replace(take, blink=take.eye_blinks[:, eye]))
        for lid in (each for each in rig.lids if each.eye == eye):
            both.turns[lid.joint] = own.turns[lid.joint]
            both.shifts[lid.joint] = own.shifts[lid.joint]
        for shape in (*rig.blinks, *rig.lid_shapes):
            moves = np.abs(shape.lids_deg).sum(axis=1)
            if moves[1 - eye] < 0.2 * moves[eye]:
                both.values.update({k: own.values[k] for k in shape.keys if k in own.values})
                both.blinks.update({k: own.blinks[k] for k in shape.keys if k in own.blinks})
        if "blinks" in own.moved and "blinks" not in both.moved:
            both = replace(both, moved=(*both.moved, "blinks"))
    return both
