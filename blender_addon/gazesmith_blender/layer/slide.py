"""Notice that a shot has been slid in time, so that its take and its direction go along.

A take has a clock of its own, which starts on the record's `origin`, and a slide moves that. An
edit can look like a slide in the keys, the markers or the range alone, so two must usually agree.
"""

from dataclasses import dataclass, field

import numpy as np
from bpy.types import Object, Scene
from numpy.typing import NDArray

from ..blend.arrays import read_array, write_array
from ..blend.curves import curve_times, curves_in, curves_of, time_stretch
from ..protocol.performance import Array
from . import markers, timeline
from .fingerprint import Span, dials_digest, key_spans, nodes_of
from .notes import Note
from .settings import Settings
from .store import Layer, Record

Ban = tuple[str, int, int]  # the kind, the first frame and the last

_EXACT_FRAMES = 0.01
_LONGEST_EDIT_S = 2.0


@dataclass(frozen=True)
class Slide:
    """How far a shot has moved since its last take, and what was left behind."""

    frames: int = 0
    marker_frames: int = 0  # how far its markers were moved
    bans_left: frozenset[Ban] = frozenset()
    range_left: tuple[int, int] | None = None  # the character's own Frame Range
    dials_left: bool = False
    note_frames: dict[str, list[int | None]] = field(default_factory=dict)  # in the last take

    def notes(self, character: Object, scene: Scene) -> list[Note]:
        """The character's notes, once they have caught up."""
        return [
            note.moved(self.frames) if self.note_frames.get(note.id) == _ends(note) else note
            for note in timeline.read_notes(character, scene)
        ]

    def bans(self, settings: Settings) -> list[Ban]:
        """The character's bans, once they have caught up."""
        return [
            (kind, first + self.frames, last + self.frames)
            if (kind, first, last) in self.bans_left
            else (kind, first, last)
            for kind, first, last in bans_of(settings)
        ]

    def frame_range(self, settings: Settings, scene: Scene) -> tuple[int, int]:
        """The frames to perform, once they have caught up."""
        source = settings if settings.use_range else scene
        first, last = source.frame_start, source.frame_end
        behind = self.frames if settings.use_range and (first, last) == self.range_left else 0
        return first + behind, last + behind

    def catch_up(self, settings: Settings, dials: Object, scene: Scene) -> None:
        """Move what was left behind."""
        if not self.frames:
            return
        for ban, (_, first, last) in zip(settings.bans, self.bans(settings), strict=True):
            ban.frame_start, ban.frame_end = first, last
        timeline.write_notes(settings.id_data, scene, self.notes(settings.id_data, scene))
        if settings.use_range:
            settings.frame_start, settings.frame_end = self.frame_range(settings, scene)
        if self.dials_left and dials.animation_data:
            _move_keys(dials, curve_times(scene, np.array([self.frames, 0.0])))


def bans_of(settings: Settings) -> list[Ban]:
    return [(ban.kind, ban.frame_start, ban.frame_end) for ban in settings.bans]


def note_frames(character: Object, scene: Scene) -> dict[str, list[int | None]]:
    return {note.id: _ends(note) for note in timeline.read_notes(character, scene)}


def _ends(note: Note) -> list[int | None]:
    return [note.frame_start, note.frame_end]


def find_slide(layer: Layer | None, record: Record, scene: Scene, follows_curve: bool) -> Slide:
    """Compare the keys, the markers, the range and the layer's own keys with the record."""
    if layer is None or layer.character is None or not record.frames:
        return Slide()
    settings = layer.character.gazesmith
    frame_range = Slide().frame_range(settings, scene)
    marker_frames, marker_count = markers.moved_together(scene, record.uid, record.edits)
    frames = _slid_frames(layer, record, scene, frame_range, marker_frames, marker_count)
    marker_frames = marker_frames if marker_frames == frames else 0
    range_will_follow = settings.use_range and list(frame_range) == record.frames
    if record.from_curve and follows_curve and not range_will_follow:
        frames = frame_range[0] - record.frames[0]  # a recording starts on the first frame
    bans = bans_of(settings) if record.bans is None else [(k, a, b) for k, a, b in record.bans]
    return Slide(
        frames=frames,
        marker_frames=marker_frames,
        bans_left=frozenset(bans),
        range_left=(record.frames[0], record.frames[1]),
        dials_left=dials_digest(layer.dials) == record.digests.get("dials"),
        note_frames=record.note_frames,
    )


def cuts_s(record: Record, take: str, span_s: Span, slid: bool, fps: float) -> list[float]:
    """Where a take opens and closes, on its own clock. No dart or blink spans a cut.

    Earlier cuts stay, so that a longer shot keeps the frames that were approved. For that reason
    an end that falls among those frames is no cut either, unless the start was trimmed to there.
    """
    if record.edits.get("take") != take:
        return list(span_s)
    start_s, end_s = record.span_s or [frame / fps for frame in record.frames]
    cuts = {at_s for at_s in span_s if not start_s <= at_s <= end_s}
    if span_s[0] != start_s and not slid:
        cuts.add(span_s[0])
    return sorted(cuts.union(record.cuts_s))


def _slid_frames(
    layer: Layer,
    record: Record,
    scene: Scene,
    frame_range: tuple[int, int],
    marker_frames: int,
    marker_count: int,
) -> int:
    own = np.array([curve.range()[:] for each in layer.carriers for curve in curves_of(each)])
    if own.size and (frames := _common(own / time_stretch(scene) - record.frames)):
        return frames

    before = np.reshape(record.key_spans, (-1, 2))
    watched = nodes_of(record.watched, layer.objects)
    now = np.reshape(key_spans(layer.character, watched, scene), (-1, 2))
    range_frames = _common(np.subtract(frame_range, record.frames))
    keys_moved = [frames for frames in (marker_frames, range_frames) if _moved(before, now, frames)]
    if keys_moved:
        return keys_moved[0]
    if marker_frames and marker_frames == range_frames:
        return marker_frames
    if not before.size:
        return marker_frames if marker_count > 1 else 0
    # The keys alone, if there are too many of them for this to be the retiming of one move.
    fps = scene.render.fps / scene.render.fps_base
    most_edited = max(np.ptp(record.frames) / 2, _LONGEST_EDIT_S * fps)
    return _common(now - before) if now.shape == before.shape and np.ptp(now) > most_edited else 0


def _common(moves: Array) -> int:
    """The whole number of frames that all of these moves are, or else 0."""
    frames = round(float(moves.flat[0]))
    return frames if np.abs(moves - frames).max() < _EXACT_FRAMES else 0


def _moved(before: Array, now: Array, frames: int) -> bool:
    """Whether a first or a last key has left its place for one that is this far away."""

    def found(shift: int) -> NDArray[np.bool_]:
        return (np.abs(before[:, None] + shift - now) < _EXACT_FRAMES).any(axis=1)

    return bool((found(frames) & ~found(0)).any())


def _move_keys(owner: Object, step: Array) -> None:
    for track in owner.animation_data.nla_tracks:
        for strip in sorted(track.strips, key=lambda strip: -step[0] * strip.frame_start):
            strip.frame_start_ui += step[0]
    for curve in curves_in(owner.animation_data):
        for name in ("co", "handle_left", "handle_right"):
            moved = read_array(curve.keyframe_points, name, 2) + step
            write_array(curve.keyframe_points, name, moved)
        curve.update()
