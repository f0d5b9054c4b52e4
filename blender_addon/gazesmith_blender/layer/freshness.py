"""Whether a layer still fits the scene under it. Read-only, and quick enough for a panel."""

import hashlib
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import bpy
from bpy.types import Object, Scene

from ..blend.curves import TIMING
from ..core.errors import AddonError
from ..rig.find import parts_of
from ..rig.model import FITTED
from . import facing, markers, timeline, turns
from .attach import has_new_readers, migrate
from .attach.ties import ties_of
from .fingerprint import dials_digest, digest, motion_digest, nodes_of
from .recording import is_imported
from .request import eased_ends, file_path
from .settings import Dials
from .slide import Slide, bans_of
from .store import Layer, Record, layer_of

_CHANGES = {
    "timing": "The frame rate or range has changed.",
    "settings": "The settings have changed.",
    "others": "The partner or the focus has changed.",
    "profile": "The profile file has changed.",
    "style": "The style file has changed.",
    "notes": "The notes, or what they look at, have changed.",
    "dialogue": "The turns or the cast of the dialogue have changed.",
    "dials": "The amounts have changed.",
    "markers": "Blinks or darts have been edited.",
}
_PLAIN_SETTINGS = ("persona", "style", "seed", "subframes", "markers", "use_range")
_OPTIONAL_SETTINGS = ("profile_path", "style_path", "partner", "focus")

_states: dict[int, tuple[str, str]] = {}  # by the character's session_uid


@dataclass(frozen=True)
class Status:
    """How a character's layer stands."""

    state: str  # "none", "fresh", "stale" (refresh it) or "detached" (re-attach it)
    message: str = ""  # why it is stale or detached
    dials: Dials | None = None
    made_by: dict[str, str] = field(default_factory=dict)
    found: dict[str, str] = field(default_factory=dict)  # what moves "eyes", "lids" and so on
    notes: tuple[str, ...] = ()
    blinks: int = 0
    darts: int = 0


def setting_digests(character: Object, scene: Scene) -> dict[str, str]:
    """Digests of the settings and the files that a performance is made from."""
    settings = character.gazesmith
    frames = Slide().frame_range(settings, scene)
    timing = [getattr(scene.render, name) for name in TIMING]
    plain = [getattr(settings, name) for name in _PLAIN_SETTINGS]
    chosen = [bool(getattr(settings, name)) for name in _OPTIONAL_SETTINGS]
    eyes = [settings.left_eye, settings.right_eye]
    others = [(obj, "") for obj in (settings.partner, settings.focus) if obj]
    found = {
        "timing": digest([*timing, frames, eased_ends(*frames, scene)]),
        "settings": digest([plain, chosen, eyes, bans_of(settings)]),
        "others": motion_digest(others) + facing.facing_digest(character, scene),
        "notes": _notes_digest(character, scene),
        "dialogue": turns.part_digest(character, scene),
    }
    for name in ("profile", "style"):
        if content := _file_digest(getattr(settings, f"{name}_path")):
            found[name] = content
    return found


def _notes_digest(character: Object, scene: Scene) -> str:
    """A target counts by how it moves, so that it may be renamed."""
    notes = timeline.read_notes(character, scene)
    targets = {note.target for note in notes if note.target}
    moves = {target: motion_digest([(target, "")]) for target in targets if target.users_scene}
    return digest(vars(note) | {"target": moves.get(note.target)} for note in notes)


def eyeballs_digest(character: Object) -> str:
    """Empty for a character that has its own eyeballs."""
    records = sorted(part[FITTED] for part in parts_of(character) if FITTED in part)
    return digest(records) if records else ""


def digests(layer: Layer, uid: str, scene: Scene) -> dict[str, str]:
    """Those of the settings, and of what the animator can change on the layer itself."""
    return setting_digests(layer.character, scene) | {
        "dials": dials_digest(layer.dials),
        "markers": digest(markers.placed(scene, uid)),
    }


def _file_digest(setting: str) -> str:
    """Empty for a file that is not here: a profile often stays behind when a shot is passed on."""
    path = file_path(setting)
    try:
        if not (setting and path.is_file()):
            return ""
        return _content_digest(path, path.stat().st_mtime_ns)
    except (OSError, ValueError):
        return ""


@lru_cache(maxsize=64)
def _content_digest(path: Path, _modified_ns: int) -> str:
    with path.open("rb") as file:
        return hashlib.sha256(file.read(1 << 24)).hexdigest()[:16]


def status(character: Object, scene: Scene, *, remember: bool = False) -> Status:
    """With `remember`, as for a panel, the scene is looked at again only once it has changed."""
    layer = layer_of(character)
    if layer is None:
        return Status("none")
    try:
        record = layer.read()
    except AddonError as error:
        return Status("detached", str(error))
    dials = layer.dials.gazesmith_dials if layer.dials else None
    if not record.frames:
        return Status("none", dials=dials)
    if not (remember and character.session_uid in _states):
        _states[character.session_uid] = _check_motion(layer, record)
    state, message = _states[character.session_uid]
    if state == "fresh":
        now = digests(layer, record.uid, scene)
        if markers.folded_by(scene, record.uid) == 0:
            now["markers"] = digest(markers.as_stored(record.edits))
        then = {"notes": digest([]), "dialogue": ""} | record.digests  # older layers had neither
        if changed := [name for name in now if now[name] != then.get(name)]:
            state, message = "stale", _CHANGES[changed[0]]
    counts = (record.counts["blink"], record.counts["dart"])
    return Status(state, message, dials, record.made_by, record.found, (*record.notes,), *counts)


def is_repeatable(character: Object, scene: Scene) -> bool:
    """Whether there is a layer, and adding life again would give the performance that it has."""
    layer = layer_of(character)
    if layer is None or status(character, scene).state != "fresh":
        return False
    record = layer.read()
    can_refresh = not record.from_curve or is_imported(layer)
    return can_refresh and record.digests.get("signal") == "eye"


def _check_motion(layer: Layer, record: Record) -> tuple[str, str]:
    """The slow part of the check: it goes through every bone that the eyes depend on."""
    if eyeballs_digest(layer.character) != record.digests.get("eyeballs", ""):
        return "stale", "The eyeballs have changed."
    if len(ties_of(layer)) < record.attached:
        return "detached", "The layer has come off the rig, as it does when a rig is regenerated."
    if motion_digest(nodes_of(record.watched, layer.objects)) != record.digests["motion"]:
        return "stale", "The animation has changed."
    if has_new_readers(layer):
        return "stale", "A new driver reads the eyes or the lids."
    return "fresh", ""


@bpy.app.handlers.persistent
def _forget(*_: object) -> None:
    _states.clear()


@bpy.app.handlers.persistent
def _migrate(*_: object) -> None:
    migrate()


# Playback and scrubbing call none of these.
_EDITS = ("depsgraph_update_post", "undo_post", "redo_post", "load_post")
_HANDLERS = [("load_post", _migrate), *((event, _forget) for event in _EDITS)]


def register() -> None:
    for event, handler in _HANDLERS:
        getattr(bpy.app.handlers, event).append(handler)


def unregister() -> None:
    for event, handler in _HANDLERS:
        getattr(bpy.app.handlers, event).remove(handler)
