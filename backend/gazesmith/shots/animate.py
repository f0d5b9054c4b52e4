"""Animating a scene file and rendering it, from outside Blender.

The readers are imported on first use: scipy takes longer to load than many shots take to make.
"""

import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image

from gazesmith.core.errors import GazesmithError
from gazesmith.media.sound import CLIP_RATE_HZ, Samples, mix
from gazesmith.media.sources import check_file
from gazesmith.media.video import write_clip
from gazesmith.motion.plan.style import load_style, style_names
from gazesmith.shots.blender import Blender
from gazesmith.shots.scenes import Report
from gazesmith.shots.scenes.job import TIMELINE, Direction, Outcome, Played, View, credit
from gazesmith_blender.core.files import atomic_path, scratch_path
from gazesmith_blender.core.outputs import Run
from gazesmith_blender.protocol import wire
from gazesmith_blender.protocol.dialogue import Clip
from gazesmith_blender.protocol.performance import Curve

if TYPE_CHECKING:
    from gazesmith.capture.recording import Filming
    from gazesmith.gaze.source import Options

OUTPUT_SUFFIXES = (".blend", ".glb", ".fbx")


@dataclass(frozen=True)
class GazeFile:
    """A gaze curve to follow in place of the scene's keys."""

    path: Path
    options: "Options | None" = None
    head: bool = True
    filming: "Filming | None" = None
    curve: Curve | None = field(default=None, compare=False, repr=False)  # if it has been read

    def read(self, report: Report) -> Curve:
        from gazesmith.capture.recording import Filming, read_recording
        from gazesmith.gaze.source import Options
        from gazesmith.motion.recorded import curve_for_shot

        if self.curve:
            return self.curve
        how = self.options or Options(), self.filming or Filming()
        tracking = partial(report, f"Tracking {self.path.name}")
        curve = curve_for_shot(read_recording(self.path, *how, tracking))
        return curve if self.head else replace(curve, head_deg=None)

    def files(self) -> list[Path]:
        from gazesmith.gaze.read import files_of

        return files_of(self.path)


@dataclass(frozen=True)
class SceneShot:
    """All that decides the keys and the pixels."""

    scene: Path
    direction: Direction = field(default_factory=Direction)
    recording: GazeFile | None = None
    view: View = field(default_factory=View)

    def files(self) -> list[Path]:
        """The scene, then the other files that are named here."""
        choices = self.direction.choices.items()
        chosen = [Path(path) for name, path in choices if name.endswith("_path") and path]
        chosen += (Path(path) for _, path in self.direction.dialogue or ())
        return [self.scene, *chosen, *(self.recording.files() if self.recording else ())]


@dataclass(frozen=True)
class Outputs:
    stem: str  # of the frames' names
    scenes: tuple[Path, ...] = ()  # .blend, .glb or .fbx
    frames: Path | None = None  # a folder
    clip: Path | None = None  # made of the frames
    keep_frames: bool = False  # those that are there already are of this very shot
    replaced: Path | None = None  # by a scene, and so no file that the shot may depend on

    def pictures(self, frames: tuple[int, int]) -> dict[int, Path]:
        assert self.frames
        return {
            frame: self.frames.absolute() / f"{self.stem}_{frame:04d}.png"
            for frame in range(frames[0], frames[1] + 1)
        }


def choose(profile: str | None, style: str | None) -> dict[str, str]:
    """Check a persona or profile file and a style or style file, and give `Direction.choices`."""
    choices: dict[str, str] = {}
    if profile is not None:
        from gazesmith.motion.profile.store import load_profile, persona_names

        load_profile(profile)
        if profile in persona_names():
            choices |= {"persona": profile, "profile_path": ""}
        else:
            choices["profile_path"] = str(Path(profile).absolute())
    if style is not None:
        load_style(style)
        if style in style_names():
            choices |= {"style": style, "style_path": ""}
        else:
            choices["style_path"] = str(Path(style).absolute())
    return choices


def dialogue_of(
    given: Iterable[str], locate: Callable[[str], Path] = Path
) -> tuple[tuple[str, str], ...]:
    """Check each [CHARACTER=]FILE, and give `Direction.dialogue`."""
    given = list(given)
    if given == [TIMELINE]:
        return ()
    tracks = []
    for text in given:
        name, file = ("", text) if locate(text).exists() or "=" not in text else text.split("=", 1)
        check_file(locate(file))
        tracks.append((name, str(locate(file).absolute())))
    return tuple(tracks)


def animate_file(
    shot: SceneShot,
    output: Path,
    blender: Blender,
    render: Path | None = None,
    overwrite: bool = False,
    written: Callable[[Outcome], None] = lambda outcome: None,
) -> Path | None:
    """Check the paths, then start `blender` for `animate_shot`. Returns any clip's path."""
    if not shot.scene.is_file():
        raise GazesmithError(f"There is no file {shot.scene}. Check the path.")
    if output.suffix.lower() not in OUTPUT_SUFFIXES:
        raise GazesmithError(f"Cannot write {output.name}. End its name in .blend, .glb or .fbx.")
    if render and render.absolute().is_relative_to(output.absolute()):
        raise GazesmithError(f"{output} is the output file. Give --render a folder.")
    stem = output.stem
    with Run("animate", [shot.scene], reads=shot.files(), overwrite=overwrite) as run:
        outputs = Outputs(stem, (run.file(output),), replaced=output.absolute())
        if render:
            numbered = re.escape(stem) + r"_(\d{4,}|-\d{3,})\.png"
            stage = run.folder(render, [f"{stem}.mp4"], pattern=numbered, series=stem)
            outputs = replace(outputs, frames=stage)

        def show_scene(outcome: Outcome) -> None:
            run.publish()
            written(outcome)

        def show_frames(label: str, done: float) -> None:
            if label == "Rendering":
                run.publish()
            blender.report(label, done)

        with replace(blender, report=show_frames) as running:
            outcome = animate_shot(shot, outputs, running, show_scene)
            if render:
                run.publish()
                _encode(replace(outputs, frames=render), outcome, stage / f"{stem}.mp4", running)
    return render and render / f"{stem}.mp4"


def animate_shot(
    shot: SceneShot, outputs: Outputs, blender: Blender, written: Callable[[Outcome], None]
) -> Outcome:
    """Write the scenes and call `written`, then render if asked.

    A render that fails or is stopped leaves the scenes and the finished frames.
    """
    curve_path, staged_path = blender.scratch / "curve.json", blender.scratch / "staged.blend"
    if shot.recording:
        curve_path.write_bytes(wire.encode(shot.recording.read(blender.report)))
    with ExitStack() as writing:
        scratches = [
            writing.enter_context(_blender_output(path.absolute(), blender.scratch))
            for path in outputs.scenes
        ]
        arguments = {
            "path": shot.scene.absolute(),
            "outputs": scratches,
            "replaced": outputs.replaced,
            "direction": asdict(shot.direction),
            "view": asdict(shot.view),
            "gaze_path": curve_path if shot.recording else None,
            "staged_path": staged_path if outputs.frames else None,
        }
        outcome: Outcome = blender.call("gazesmith.shots.scenes.animate:animate_scene", arguments)
    written(outcome)
    if outputs.frames:
        _render(staged_path, outputs.pictures(outcome["frames"]), outputs.keep_frames, blender)
        if outputs.clip:
            _encode(outputs, outcome, outputs.clip, blender)
    return outcome


@contextmanager
def _blender_output(path: Path, folder: Path) -> Iterator[Path]:
    """Yield where Blender is to write."""
    with atomic_path(path) as scratch:
        if path.suffix.lower() == ".blend":  # its relative paths start from where it is saved
            yield scratch
        else:
            yield folder / path.name
            shutil.copyfile(folder / path.name, scratch)


def _render(staged: Path, pictures: dict[int, Path], keep: bool, blender: Blender) -> None:
    missing = [(frame, path) for frame, path in pictures.items() if not (keep and _is_whole(path))]
    if not missing:
        return
    folder = missing[0][1].parent
    folder.mkdir(parents=True, exist_ok=True)
    with scratch_path(folder, ".png") as scratch:
        arguments = {"path": staged, "pictures": missing, "scratch": scratch}
        blender.call("gazesmith.shots.scenes.render:render_shot", arguments)


def _encode(outputs: Outputs, outcome: Outcome, clip: Path, blender: Blender) -> None:
    paths = outputs.pictures(outcome["frames"]).values()

    def pictures() -> Iterator[Image.Image]:
        for index, path in enumerate(paths):
            blender.watch()
            blender.report("Encoding", index / len(paths))
            with Image.open(path) as picture:
                yield picture

    sound = _sound(outcome.get("sound", []), len(paths) / outcome["fps"])
    write_clip(clip, pictures(), outcome["fps"], credit(outcome["characters"][0]["made_by"]), sound)


def _sound(played: list[Played], length_s: float) -> Samples | None:
    """As much of it as plays while the frames do."""
    files, clips = list(dict.fromkeys(Path(each["path"]) for each in played)), []
    for each in played:
        start_s = max(each["start_s"], 0.0)
        end_s = length_s if each["length_s"] is None else each["start_s"] + each["length_s"]
        if (lasts_s := min(end_s, length_s) - start_s) > 0:
            times_s = start_s, each["skip_s"] + start_s - each["start_s"], lasts_s
            clips.append(Clip(files.index(Path(each["path"])), "", False, *times_s, each["volume"]))
    return mix(files, clips, CLIP_RATE_HZ) if clips else None


def _is_whole(path: Path) -> bool:
    """A power cut can leave a picture short, even one that was renamed into place."""
    try:
        with Image.open(path) as picture:
            picture.verify()
    except (OSError, SyntaxError):
        return False
    return True
