"""Gazesmith for scripts in Blender. The panel's buttons and `gazesmith animate` call this too.

Every function works on the current scene. `character` is a character or any of its parts. Anything
that the caller can put right raises `AddonError` and leaves the scene as it was.
"""

from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any
from uuid import uuid4

import bpy
from bpy.types import Object
from numpy.typing import ArrayLike

from .blend.objects import require_editable
from .connection import anonymizing, photos, recordings, session
from .core.errors import AddonError
from .core.steps import finish
from .export import export_steps
from .export.clips import Exported
from .eyeballs import fit
from .eyeballs.store import Fitted, fitted_to
from .layer import attach, dialogue, freshness, markers, store, timeline
from .layer.bake import Baked, bake_steps
from .layer.crowd import crowd_steps
from .layer.dialogue import Acted, Audio, SpokenTurn
from .layer.freshness import Status
from .layer.job import Job, Report
from .layer.notes import Note, edited, new_note
from .layer.recording import Link, curve_of, link_of, link_to
from .layer.settings import Dials, Settings
from .protocol.performance import Curve
from .rig.find import find_characters

__all__ = [
    "Acted",
    "AddonError",
    "Baked",
    "Exported",
    "Fitted",
    "Note",
    "Report",
    "SpokenTurn",
    "Status",
    "act_dialogue",
    "add_crowd",
    "add_event",
    "add_life",
    "add_note",
    "anonymize",
    "bake",
    "characters",
    "dials",
    "edit_note",
    "export",
    "fitted_eyes",
    "forbid",
    "import_recording",
    "notes",
    "remove",
    "remove_dialogue",
    "remove_event",
    "remove_eyes",
    "remove_note",
    "replace_eyes",
    "set_turns",
    "settings",
    "show_markers",
    "status",
    "turns",
]

_SAMPLING_SHARE = 0.4  # of the progress bar
_PROGRESS_EVERY_S = 0.1
_FURTHEST_FRAME = 2**31 - 1  # that a .blend can store


def characters() -> list[Object]:
    """The characters in the scene."""
    return find_characters(bpy.context.scene)


def settings(character: Object) -> Settings:
    """The character's persona, style, seed and so on. Set them, then call `add_life`."""
    return _whole(character).gazesmith


def dials(character: Object) -> Dials:
    """The amounts that can be keyed. They are on an Empty of the layer, made here if need be."""
    return store.ensure_layer(_whole(character), bpy.context.scene).ensure_dials().gazesmith_dials


def add_life(
    character: Object,
    *,
    gaze: tuple[ArrayLike, ArrayLike] | Curve | None = None,
    signal: str = "eye",
    progress: Callable[[float], None] | None = None,
) -> Report:
    """Perform the character's eyes, on a layer that replaces any earlier one.

    gaze: times in seconds (N,) and angles in degrees (N, 2), to follow in place of the rig's keys.
        The first sample falls on the first frame, and the last is held. NaN marks a gap.
        Without it, a layer that `import_recording` made reads its recording again.
    signal: "eye", or "tracker" to keep the noise that an eye tracker would record.
    progress: called with 0 to 1. Raising from it cancels.
    """
    character, tell = _whole(character), progress or session.ignore_progress
    if gaze is None and (link := link_of(character)):
        return _follow(character, link, signal, tell)
    if gaze is not None and not isinstance(gaze, Curve):
        gaze = recordings.read_samples(curve_of(gaze), lambda _: tell(0.0))
    return _perform(Job(character, curve=gaze, signal=signal), tell)


def import_recording(
    character: Object,
    path: str | PathLike[str],
    *,
    head: bool = True,
    columns: str | None = None,
    screen_px: tuple[float, float] | None = None,
    screen_mm: tuple[float, float] | None = None,
    distance_mm: float | None = None,
    fov_deg: tuple[float, float] | None = None,
    sample_rate_hz: float | None = None,
    progress: Callable[[float], None] | None = None,
) -> Report:
    """Add life that follows an eye tracker's file: its gaze, and any lids, pupils and head.

    The recording starts on the first frame. The layer remembers the path, for `add_life`.

    head: False leaves the head to the animator.
    The rest says what the file does not, as for `gazesmith.read_gaze`.
    """
    link = link_to(
        path, head, columns=columns, screen_px=screen_px, screen_mm=screen_mm,
        distance_mm=distance_mm, fov_deg=fov_deg, sample_rate_hz=sample_rate_hz,
    )  # fmt: skip
    return _follow(_whole(character), link, "eye", progress or session.ignore_progress)


def _follow(character: Object, link: Link, signal: str, tell: Callable[[float], None]) -> Report:
    curve = recordings.read_recording(link.file(), link.options, lambda _: tell(0.0))
    return _perform(Job(character, curve=curve, signal=signal, link=link), tell)


def _perform(job: Job, tell: Callable[[float], None]) -> Report:
    session.start_early()
    with closing(job):
        while (done := job.sample(_PROGRESS_EVERY_S)) < 1.0:
            tell(_SAMPLING_SHARE * done)
    take = session.perform(job.shot(), lambda done: tell(_SAMPLING_SHARE * (1 - done) + done))
    tell(1.0)
    return job.apply(take)


def remove(character: Object) -> None:
    """Take the layer off, with its dials and markers. The character's settings stay."""
    attach.remove_layer(_whole(character), bpy.context.scene)


def status(character: Object) -> Status:
    """Whether the character has a layer, and whether that still fits. Changes nothing."""
    return freshness.status(_whole(character), bpy.context.scene)


def add_event(character: Object, kind: str, frame: float) -> None:
    """Put a "blink" or a "dart" on the nearest whole frame, for the next `add_life`."""
    _check_events(kind, frame)
    character, scene = _whole(character), bpy.context.scene
    uid = store.ensure_layer(character, scene).read().uid
    timeline.show(character, scene)
    prefix = markers.prefix_for(character, scene)
    markers.place(scene, uid, markers.Mark(kind, "new", round(frame)), prefix)


def remove_event(character: Object, kind: str, frame: float) -> None:
    """Delete the marker of the "blink" or "dart" nearest to a frame, for the next `add_life`."""
    _check_events(kind, frame)
    character = _whole(character)
    layer = store.layer_of(character)
    timeline.show(character, bpy.context.scene)
    if not (layer and markers.remove_nearest(bpy.context.scene, layer.read().uid, kind, frame)):
        raise AddonError(f'"{character.name}" has no {kind} on the timeline to delete.')


def forbid(character: Object, kind: str, frame_start: float, frame_end: float) -> None:
    """Have the next `add_life` make no "blink", or no "dart", of its own on these frames."""
    _check_events(kind, frame_start, frame_end)
    frames = sorted((round(frame_start), round(frame_end)))
    ban = settings(character).bans.add()
    ban.name = uuid4().hex  # an override saves only one of the items that share a name
    ban.kind, ban.frame_start, ban.frame_end = kind, *frames


def add_note(
    character: Object, kind: str, frame_start: float, frame_end: float | None = None, **choices: Any
) -> Note:
    """Direct the character, from the next `add_life` on. Of two notes of a kind, the later wins.

    A range with no `frame_end` goes on to the end. These are the kinds, and the choices of each:

    "style": a range. style="thinking", blend_s=0.5.
    "mood": a range. mood="nervous" (or "calm", "focused", "distracted"), amount=1, blend_s=0.5.
    "target": a range. target= another character, or any object.
    "contact": a range in which the eyes stay on the partner's, or on those of target=.
    "glance": direction="left" (or "up", "down right" and so on) and size_deg=15, or else target=;
        hold_s=0.8.
    "blink": blink="slow" (or "half", "double").
    "nod": count=1, size_deg=6.
    """
    character = _whole(character)
    frames = {"frame_start": frame_start} | ({} if frame_end is None else {"frame_end": frame_end})
    note = new_note(kind, character, **frames, **choices)
    return _keep(character, [*notes(character), note], note)


def notes(character: Object) -> list[Note]:
    """The character's notes, oldest first, where their markers now are. Changes nothing."""
    return timeline.read_notes(_whole(character), bpy.context.scene)


def edit_note(character: Object, note: Note, **changes: Any) -> Note:
    """Change a note's frames, or any of the choices of `add_note`, and return it as it now is."""
    character = _whole(character)
    listed = notes(character)
    place = _place_of(note, listed, character)
    listed[place] = edited(listed[place], character, **changes)
    return _keep(character, listed, listed[place])


def remove_note(character: Object, note: Note) -> None:
    """Take a note and its markers away."""
    character = _whole(character)
    listed = notes(character)
    del listed[_place_of(note, listed, character)]
    timeline.write_notes(character, bpy.context.scene, listed)
    if len(notes(character)) > len(listed):
        raise AddonError(f'"{note.label}" comes from the character\'s library. Remove it there.')


def show_markers(character: Object) -> None:
    """Show this character on the timeline, which in a crowd shows one at a time."""
    timeline.show(_whole(character), bpy.context.scene)


def _place_of(note: Note, listed: list[Note], character: Object) -> int:
    ids = [each.id for each in listed]
    if not (isinstance(note, Note) and note.id in ids):
        raise AddonError(f'"{character.name}" has no such note. `notes` lists those that it has.')
    return ids.index(note.id)


def _keep(character: Object, listed: list[Note], note: Note) -> Note:
    styles = [style.name for style in session.catalog().styles]
    if note.kind == "style" and styles and note.style not in styles:
        raise AddonError(f"style must be one of {', '.join(styles)}, not {note.style!r}.")
    require_editable(character)
    timeline.write_notes(character, bpy.context.scene, listed)
    timeline.show(character, bpy.context.scene)
    return next(each for each in notes(character) if each.id == note.id)


def act_dialogue(
    audio: Audio | None = None,
    *,
    characters: Iterable[Object] | None = None,
    speakers: int | None = None,
    again: bool = False,
    progress: Callable[[float], None] | None = None,
) -> Acted:
    """Hear who speaks, put the turns on the timeline, and add life to the whole cast.

    audio: one mixed track, a list of tracks, or a dict of characters and their tracks. Subtitles or
        an RTTM file can stand in for them, or go beside them. A file starts on the first frame,
        unless a strip plays it already. None hears the scene's sound strips, or if they were heard,
        acts the turns as they now stand.
    characters: who takes part, up to six. Default: the cast so far, or else all, by name. A voice
        that is named after none of them goes to the next in this order, as the voices first speak.
    speakers: how many voices a mixed track has, if you know.
    again: hear the strips again, in place of any corrections.
    progress: called with 0 to 1. Raising from it cancels.
    """
    scene = bpy.context.scene
    cast = None if characters is None else list(dict.fromkeys(map(_whole, characters)))
    script = dialogue.script_for(scene, audio, cast, speakers, again)
    session.start_early()
    return finish(dialogue.act_steps(script, scene, session.hear, session.perform), progress)


def turns() -> tuple[SpokenTurn, ...]:
    """The dialogue's turns in order, as their markers now stand. Changes nothing."""
    return dialogue.spoken_turns(bpy.context.scene)


def set_turns(spoken: Iterable[SpokenTurn]) -> None:
    """Replace the dialogue's turns, or write some with no sound, for the next `act_dialogue`."""
    dialogue.set_turns(bpy.context.scene, spoken)


def remove_dialogue() -> None:
    """Take the turns and the cast away. The sound stays, and the layers want a refresh."""
    dialogue.remove(bpy.context.scene)


def add_crowd(
    members: Iterable[Object],
    look_at: Iterable[Object] | None = None,
    *,
    seed: int = 0,
    head: float = 1.0,
    progress: Callable[[float], None] | None = None,
) -> list[Report]:
    """Give each of these characters a persona and a seed of its own, and add life to them all.

    look_at: objects or characters, to which the crowd turns one after another. Each member notices
        in its own time, and gets notes that say when, in place of those of an earlier crowd.
        None puts two Empties ahead of them, which can be moved.
    seed: another seed is another crowd.
    head: the Head amount of those whose own was never set.
    progress: called with 0 to 1. Raising from it cancels.
    """
    session.start_early()
    whole = list(dict.fromkeys(map(_whole, members)))
    things = None if look_at is None else list(look_at)
    steps = crowd_steps(whole, things, bpy.context.scene, seed, head, session.perform)
    return finish(steps, progress)


def bake(character: Object, *, tolerance_deg: float = 0.25) -> Baked:
    """Turn the layer into few ordinary keys, in copies of the actions, and remove it."""
    return finish(bake_steps(_whole(character), bpy.context.scene, tolerance_deg))


def export(
    path: str | PathLike[str],
    *,
    clips: bool = False,
    loop: bool = False,
    characters: Iterable[Object] | None = None,
    signal: str = "eye",
    overwrite: bool = False,
    progress: Callable[[float], None] | None = None,
) -> list[Exported]:
    """Write the scene to a .glb or .fbx file, with the eyes and the blinks in one clip.

    clips: write a clip for each of the characters' actions instead, and return what was made. Each
        is performed anew, with the character's settings and dials. It needs no layer.
    loop: make each clip's end meet its start.
    characters: whose actions become clips. Default: everyone's.
    signal: as for `add_life`.
    overwrite: also replace a file that was not exported from this .blend. A scene that was never
        saved is known by its characters' names.
    progress: called with 0 to 1. Raising from it cancels.
    """
    if clips:
        session.start_early()
    steps = export_steps(
        Path(bpy.path.abspath(str(path))),
        session.perform,
        clips=clips,
        loop=loop,
        overwrite=overwrite,
        characters=None if characters is None else list(dict.fromkeys(map(_whole, characters))),
        signal=signal,
    )
    return finish(steps, progress)


def replace_eyes(
    character: Object,
    *,
    seed: int = 0,
    color: str | None = None,
    like: str | PathLike[str] | None = None,
    size_px: int | None = None,
    iris_scale: float = 1.0,
    keep_eyeballs: bool = False,
    procedural_iris: bool = False,
    age: float = 30.0,
    redness: float = 0.3,
    wetness: float = 0.5,
    trim: str = "auto",
    light: bool = False,
    progress: Callable[[float], None] | None = None,
) -> Fitted:
    """Fit generated eyeballs in place of the character's own, which are hidden.

    A layer that was up to date is performed again, so that it moves the new pupils.

    color: as for `gazesmith eye make`. None leaves it to the seed.
    like: a close-up or a portrait, whose irises give the colouring and nothing else.
    size_px: of each map. Default: 1024, or 512 for a light eye.
    iris_scale: the new irises' size, as a multiple of the old ones'.
    keep_eyeballs: only paint new irises on the character's own eyeballs.
    procedural_iris: draw the irises without ControlEye.
    age: in years, from 0 to 100.
    redness, wetness: from 0 to 1.
    trim: a tear line, a caruncle and a lid shadow. "auto" makes those that the rig lacks, "all"
        hides its own, and "none" makes none.
    light: for a game engine, one opaque mesh with one material, and no trim unless that is "all".
    progress: called with 0 to 1. Raising from it cancels.
    """
    character = _whole(character)
    if light and keep_eyeballs:
        raise AddonError("A light eye replaces the whole eyeball. Leave out keep_eyeballs.")
    if like is not None:
        color = photos.colour_in(photos.read_photo(like, color))
    dials = {"age": age, "redness": redness, "wetness": wetness}
    request = fit.check_choices(
        seed, color, size_px, iris_scale, procedural_iris, trim=trim, light=light, **dials
    )
    session.start_early()
    sockets = finish(fit.prepare(character, keep_eyeballs=keep_eyeballs))
    eyes = session.make_eyes(request, progress)
    repeatable = freshness.is_repeatable(character, bpy.context.scene)
    fitted = fit.install(
        character, sockets, eyes, keep_eyeballs=keep_eyeballs, iris_scale=iris_scale, trim=trim
    )
    if repeatable and status(character).state != "fresh":
        with suppress(AddonError):  # the eyes are in, and `status` says that the layer is stale
            add_life(character)
    return fitted


def remove_eyes(character: Object) -> None:
    """Bring the character's own eyeballs and irises back. A layer stays, and wants a refresh."""
    fit.remove(_whole(character))


def fitted_eyes(character: Object) -> Fitted | None:
    """What `replace_eyes` gave the character, if anything. Changes nothing."""
    return fitted_to(_whole(character))


def anonymize(
    source: str | PathLike[str],
    output: str | PathLike[str],
    *,
    mode: str = "full",
    movement: str | None = None,
    participants: str | None = None,
    seed: int | None = None,
    overwrite: bool = False,
    progress: Callable[[float], None] | None = None,
) -> dict[str, Any]:
    """Anonymize a picture, a video, a gaze recording or a study, and return the private report.

    output: the folder to write in. The key goes beside it, in OUTPUT-private.
    mode: "full", or "iris" to replace only the iris. The skin then still identifies people.
    movement: "keep" or "replace". Pictures and a single video keep it by default.
    participants: a path in the study with {} for the person, as in "*/{}". None guesses.
    seed: the same one and the same source give the same result. None draws a fresh one.
    overwrite: also replace files that were not made from this source.
    progress: called with 0 to 1. Raising from it cancels.
    """
    file, folder = (Path(bpy.path.abspath(str(path))).absolute() for path in (source, output))
    return anonymizing.anonymize(
        file,
        folder,
        progress or session.ignore_progress,
        mode=mode,
        movement=movement,
        participants=participants,
        seed=seed,
        overwrite=overwrite,
    )


def _whole(obj: Object) -> Object:
    """An object that is no part of a known character stands for itself: its eyes can be named."""
    return store.character_with(obj) or obj


def _check_events(kind: str, *frames: float) -> None:
    if kind not in markers.KINDS:
        raise AddonError(f'The kind must be "blink" or "dart", not {kind!r}.')
    for frame in frames:
        if not (isinstance(frame, Real) and abs(float(frame)) <= _FURTHEST_FRAME):
            raise AddonError(
                f"A frame must be a number from -{_FURTHEST_FRAME:,} to {_FURTHEST_FRAME:,}, "
                f"not {frame!r}."
            )
