"""Gazesmith for scripts in Blender. The panel's buttons and `gazesmith animate` call this too.

Every function works on the current scene. `character` is a character or any of its parts. Anything
that the caller can put right raises `AddonError` and leaves the scene as it was.
"""

from ..core.errors import AddonError
from ..export.clips import Exported
from ..eyeballs.store import Fitted
from ..layer.bake import Baked
from ..layer.dialogue import Acted, SpokenTurn
from ..layer.freshness import Status
from ..layer.job import Report
from ..layer.notes import Note
from .direction import (
    add_event,
    add_note,
    edit_note,
    forbid,
    notes,
    remove_event,
    remove_note,
    show_markers,
)
from .ensemble import act_dialogue, add_crowd, remove_dialogue, set_turns, turns
from .eyes import fitted_eyes, remove_eyes, replace_eyes
from .files import anonymize, export
from .life import add_life, bake, characters, dials, import_recording, remove, settings, status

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
