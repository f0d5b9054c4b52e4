"""Several characters performed together: a dialogue, or a crowd."""

from collections.abc import Callable, Iterable

import bpy
from bpy.types import Object

from ..connection import session
from ..core.steps import finish
from ..layer import dialogue
from ..layer.crowd import crowd_steps
from ..layer.dialogue import Acted, Audio, SpokenTurn
from ..layer.job import Report
from ..layer.store import whole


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
    cast = None if characters is None else list(dict.fromkeys(map(whole, characters)))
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
    crowd = list(dict.fromkeys(map(whole, members)))
    things = None if look_at is None else list(look_at)
    steps = crowd_steps(crowd, things, bpy.context.scene, seed, head, session.perform)
    return finish(steps, progress)
