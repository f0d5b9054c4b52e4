"""What the server offers, in the wire format: its catalog, curves, speech, profiles and eyes."""

from collections.abc import Mapping, Sequence
from pathlib import PureWindowsPath
from typing import TYPE_CHECKING

from gazesmith.core.progress import Progress
from gazesmith.core.version import __version__
from gazesmith.gaze.read import read_source
from gazesmith.gaze.screen import Screen
from gazesmith.gaze.source import Options, Source
from gazesmith.gaze.track import GazeTrack
from gazesmith.motion.plan.style import shipped_style, style_names
from gazesmith.motion.profile.fit import fit_profile
from gazesmith.motion.profile.store import load_persona, persona_names, profile_to_json
from gazesmith.motion.recorded import curve_for_shot
from gazesmith_blender.protocol import wire
from gazesmith_blender.protocol.dialogue import Soundtrack, Speech
from gazesmith_blender.protocol.performance import Curve

if TYPE_CHECKING:  # the server answers before it has loaded the eye model
    from gazesmith_eye.textures.mesh import Eyeball


def shipped_catalog() -> wire.Catalog:
    """The shipped personas and styles, as the handshake and the add-on's zip list them."""
    return wire.Catalog(
        tuple(wire.Choice(name, load_persona(name).description) for name in persona_names()),
        tuple(wire.Choice(name, shipped_style(name).description) for name in style_names()),
    )


def make_profile(recordings: Sequence[wire.Recording], device: str, progress: Progress) -> str:
    """The text of a profile file."""
    tracks = []
    for done, recording in enumerate(recordings):
        progress(done / (len(recordings) + 1))
        tracks.append(_read(recording))
    return profile_to_json(fit_profile(tracks, device=device))


def make_curve(recording: wire.Recording) -> Curve:
    return curve_for_shot(_read(recording))


def _read(sent: wire.Recording) -> GazeTrack:
    name = PureWindowsPath(sent.name).name
    companions = tuple(Source(other, content) for other, content in sent.companions.items())
    screen = Screen(sent.screen_px, sent.screen_mm, sent.distance_mm, sent.fov_deg)
    options = Options(sent.columns, screen, sent.sample_rate_hz)
    return read_source(Source(name, sent.content, companions), options, _label(name))


def make_speech(sent: Soundtrack, progress: Progress) -> Speech:
    from gazesmith.media.sources import Upload
    from gazesmith.speech.hear import hear

    files = list(map(Upload, map(_label, sent.names), sent.contents))
    return hear(files, sent.clips, sent.speakers, sent.most_speakers, sent.may_download, progress)


def _label(name: str) -> str:
    """For messages. It has no odd character, so that it is never a path."""
    plain = "".join(c if c.isalnum() or c in " .-" else "_" for c in name)
    return plain[-60:].strip(". ") or "recording"


def make_eyes(request: wire.EyesRequest, progress: Progress) -> wire.Eyes:
    from gazesmith.eyeballs.make import eye_made_by, iris_grower, refusing_impossible_eyes
    from gazesmith_eye.textures.eye import build_eye
    from gazesmith_eye.textures.light import light_ball, light_pngs
    from gazesmith_eye.textures.white import Condition

    wanted = request.seed, request.color or None, request.size_px
    grow = iris_grower(request.procedural_iris)
    with refusing_impossible_eyes():
        how = grow, Condition(request.age, request.redness, request.wetness)
        left = build_eye(*wanted, "left", lambda done: progress(0.45 * done), *how)
        right = build_eye(*wanted, "right", lambda done: progress(0.45 * (1 + done)), *how)
    made_by = {"gazesmith": __version__, **eye_made_by(request.procedural_iris)}
    forms = [
        (light_ball(eye), light_pngs(eye)) if request.light else (eye.ball, eye.pngs())
        for eye in (left, right)
    ]
    balls = [wire_eyeball(*form, left.condition.roughness) for form in forms]
    return wire.Eyes(balls[0], balls[1], request.seed, left.colour, made_by, **vars(left.condition))


def read_colour(photo: wire.Photo) -> str:
    from gazesmith.eyeballs.like import colour_in_photo
    from gazesmith.media.sources import Upload

    return colour_in_photo(Upload(_label(photo.name), photo.content))


def make_thumbnails(request: wire.ThumbnailsRequest, progress: Progress) -> tuple[bytes, ...]:
    from gazesmith.eyeballs.make import iris_grower, refusing_impossible_eyes
    from gazesmith_eye.textures.eye import thumbnail

    grow = iris_grower(request.procedural_iris)
    pictures: list[bytes] = []
    with refusing_impossible_eyes():
        for seed in request.seeds:
            progress(len(pictures) / len(request.seeds))
            pictures.append(thumbnail(seed, request.color or None, grow=grow))
    return tuple(pictures)


def wire_eyeball(ball: "Eyeball", pngs: Mapping[str, bytes], roughness: float) -> wire.Eyeball:
    """As the add-on's meshes and materials take it, which is without the height maps."""
    cornea, sclera, iris = (
        wire.Surface(*(array.astype(float) for array in vars(surface).values()))
        for surface in (ball.cornea, ball.sclera, ball.iris)
    )
    maps = {name: png for name, png in pngs.items() if not name.endswith("_height")}
    return wire.Eyeball(
        cornea, sclera, iris, ball.dilation_mm.astype(float), ball.ior, maps, roughness
    )
