"""Seeing what Gazesmith makes of a rig, before trusting it with a shot."""

import time

import bpy
from bpy.types import Context, Object

from ..layer.sampling import probe_character
from ..layer.trial import DURATION_S, Trial
from ..rig.model import Rig
from .subject import CharacterOperator, OnCharacter
from .tasks import Steps, TaskOperator

_MAX_STEP_S = 0.1  # a slow viewport slows the test down, and skips no pose

# Probing moves the rig, which drawing may not do, so the panel shows the last result.
_probed: dict[tuple[int, str, str], Rig] = {}


def remember(character: Object, rig: Rig) -> None:
    _probed[_key(character)] = rig


def last_found(character: Object) -> Rig | None:
    return _probed.get(_key(character))


def _key(character: Object) -> tuple[int, str, str]:
    return character.session_uid, character.gazesmith.left_eye, character.gazesmith.right_eye


class GAZESMITH_OT_find_eyes(CharacterOperator):
    """Try the rig's controls, and list what moves the eyes, lids and pupils"""

    bl_idname = "gazesmith.find_eyes"
    bl_label = "Find Eyes"
    bl_options = {"INTERNAL"}

    def change(self, context: Context, character: Object) -> str:
        rig = probe_character(character)
        remember(character, rig)
        found = [part for part, controls in rig.summary().items() if controls]
        return f"Found {', '.join(found)}"


class GAZESMITH_OT_test(OnCharacter, TaskOperator):
    """Look to the character's left, look up and blink, then put everything back"""

    bl_idname = "gazesmith.test"
    bl_label = "Test"

    holds_scene = True

    def steps(self, context: Context) -> Steps[str]:
        character = self.find_character(context)
        with Trial(character) as trial:
            time_s = 0.0
            while time_s < DURATION_S:
                shown_at_s = time.monotonic()
                yield time_s / DURATION_S, trial.show(time_s)
                waited_s = _MAX_STEP_S if bpy.app.background else time.monotonic() - shown_at_s
                time_s += min(waited_s, _MAX_STEP_S)
            return trial.summary


CLASSES = (GAZESMITH_OT_find_eyes, GAZESMITH_OT_test)
