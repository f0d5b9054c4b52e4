"""Where a dialogue comes from: the scene's sound strips, or files that are put among them."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Scene

from ..blend.curves import keyed_paths
from ..core.errors import AddonError
from ..protocol.dialogue import Clip, Soundtrack, is_transcript
from ..protocol.wire import MAX_FILE_BYTES
from .fingerprint import digest

_OURS = "gazesmith_dialogue"  # on a sound that we loaded


@dataclass(frozen=True)
class Sound:
    """A piece of a file on the timeline. Subtitles count too."""

    path: Path
    track: str
    frame: float  # on which it comes in
    skip_s: float = 0.0
    length_s: float | None = None
    volume: float = 1.0
    one_voice: bool = False
    labels: tuple[str, ...] = ()  # of its strip and so on, which may name a character
    packed_in: str = ""  # the name of the sound that holds the file, if the .blend does

    def read(self) -> bytes:
        if self.packed_in:
            return bytes(bpy.data.sounds[self.packed_in].packed_file.data)
        try:
            if not self.path.is_file():
                raise AddonError(f"There is no file {self.path}. Check the dialogue's path.")
            with self.path.open("rb") as file:
                return file.read(MAX_FILE_BYTES + 1)
        except OSError as error:
            raise AddonError(f"Cannot read {self.path}: {error.strerror}.") from error


def fps_of(scene: Scene) -> float:
    return float(scene.render.fps / scene.render.fps_base)


def on_timeline(scene: Scene) -> list[Sound]:
    """The sound strips that can be heard. Each channel is a track."""
    fps, sounds, keyed = fps_of(scene), [], keyed_paths(scene)
    for strip in _sound_strips(scene):
        channel = scene.sequence_editor.channels[strip.channel]
        meta = strip.parent_meta()
        # A keyed volume is a fade, and may be at 0 on this frame only.
        volume = 1.0 if strip.path_from_id("volume") in keyed else strip.volume
        if strip.mute or channel.mute or (meta and meta.mute) or not volume:
            continue
        origin = strip.frame_start - strip.animation_offset_start
        origin += fps * getattr(strip, "sound_offset", 0.0)  # since Blender 4.3
        frame = max(float(strip.frame_final_start), origin)
        times_s = (frame - origin) / fps, max(strip.frame_final_end - frame, 0) / fps
        sound = Sound(_path_of(strip), channel.name, frame, *times_s, volume)
        labels = strip.name, channel.name, sound.path.stem
        packed_in = strip.sound.name if strip.sound.packed_file else ""
        sounds.append(replace(sound, labels=labels, packed_in=packed_in))
    return sorted(sounds, key=lambda sound: (sound.frame, sound.track))


def placed(
    path: Path, track: str, one_voice: bool, scene: Scene, beside: Sequence[Path] = ()
) -> list[Sound]:
    """A file is heard where its strips play it, or else from the scene's first frame.

    Subtitles go with the strips of the one sound `beside` them, or else of a sound of their name.
    """
    playing = on_timeline(scene)
    strips = [sound for sound in playing if sound.path == path]
    if is_transcript(path.name):
        given = [each for each in beside if not is_transcript(each.name)]
        namesakes = [sound.path for sound in playing if sound.path.stem == path.stem]
        own = given if len(given) == 1 else namesakes[:1]
        strips = [replace(s, path=path, packed_in="") for s in playing if s.path in own]
    sounds = strips or [Sound(path, track, scene.frame_start)]
    return [replace(each, track=track, one_voice=one_voice) for each in sounds]


def layout(sounds: Sequence[Sound]) -> tuple[str, float]:
    """What stays the same when all are moved together, and where the first of them is."""
    first = min((sound.frame for sound in sounds), default=0.0)
    rows = [  # rounded, since a strip that starts between frames has other errors elsewhere
        (s.path.name, *(round(each, 3) for each in (s.frame - first, s.skip_s, s.length_s or 0)))
        for s in sounds
    ]
    return digest(sorted(map(str, rows))), first


def soundtrack(sounds: Sequence[Sound], scene: Scene, **choices: Any) -> Soundtrack:
    """What the backend needs to hear them. Its time starts with the first."""
    files = {sound.path: sound for sound in sounds}
    contents: list[bytes] = []
    for sound in files.values():
        contents.append(sound.read())
        if sum(map(len, contents)) > MAX_FILE_BYTES:
            raise AddonError(
                f"Blender can send {MAX_FILE_BYTES // 2**20} MB of sound at once. Export the "
                "dialogue alone as FLAC or MP3, and mute the other strips."
            )
    numbers, (_, first) = {path: at for at, path in enumerate(files)}, layout(sounds)
    clips = tuple(
        Clip(
            numbers[s.path], s.track, s.one_voice, (s.frame - first) / fps_of(scene), s.skip_s,
            s.length_s, s.volume,
        )
        for s in sounds
    )  # fmt: skip
    # Online access is off until it is asked for, and nobody can be asked in a script.
    online = bpy.app.online_access or (bpy.app.background and not bpy.app.online_access_override)
    names = tuple(path.name for path in files)
    return Soundtrack(names, tuple(contents), clips, may_download=online, **choices)


def add_strips(sounds: Sequence[Sound], scene: Scene, undo: ExitStack) -> None:
    """Let the animator hear these files. Those of an earlier dialogue are muted."""
    paths = {sound.path for sound in sounds if not is_transcript(sound.path.name)}
    if not (paths and bpy.app.build_options.audaspace):
        return
    for strip in _sound_strips(scene):
        if _OURS in strip.sound and _path_of(strip) not in paths and not strip.mute:
            strip.mute = True
            undo.callback(_unmute, scene, strip.name)
    playing = {sound.path for sound in on_timeline(scene)}
    editor = scene.sequence_editor_create()
    for sound in (each for each in sounds if each.path in paths - playing):
        channel = max((strip.channel for strip in _strips(editor)), default=0) + 1
        strip = _strips(editor).new_sound(sound.track, str(sound.path), channel, round(sound.frame))
        strip.sound[_OURS] = True
        undo.callback(_remove_strip, scene, strip.name)
        undo.callback(_name_channel, scene, channel, editor.channels[channel].name)
        _name_channel(scene, channel, sound.track)


def _sound_strips(scene: Scene) -> list[Any]:
    editor = scene.sequence_editor
    strips = _strips(editor, "_all") if editor else ()
    return [strip for strip in strips if strip.type == "SOUND" and strip.sound]


def _strips(editor: Any, suffix: str = "") -> Any:
    return getattr(editor, ("strips" if bpy.app.version >= (4, 4) else "sequences") + suffix)


def _path_of(strip: Any) -> Path:
    return Path(bpy.path.abspath(strip.sound.filepath, library=strip.sound.library)).resolve()


def _name_channel(scene: Scene, channel: int, name: str) -> None:
    scene.sequence_editor.channels[channel].name = name


def _unmute(scene: Scene, name: str) -> None:
    _strips(scene.sequence_editor, "_all")[name].mute = False


def _remove_strip(scene: Scene, name: str) -> None:
    strips = _strips(scene.sequence_editor)
    sound = strips[name].sound
    strips.remove(strips[name])
    bpy.data.sounds.remove(sound)
