"""Having a face video tracked. It is named to a backend on this computer, and is never sent."""

from pathlib import Path
from typing import Any

from ..core.errors import AddonError
from ..core.footage import opening_digest
from ..protocol import wire
from . import client, session

FILMING = ("face", "lens_s", "mirrored")  # the options that are for a video

_NONE_HERE = (
    "A face video never leaves this computer, so the studio box cannot track it. Press Set Up "
    "Backend and then Add Face Tracking in the add-on's preferences, or import the gaze CSV that "
    "`gazesmith convert` makes of it."
)


class SeveralFacesError(AddonError):
    """A video shows more than one face, and none was chosen."""

    def __init__(self, video: Path, faces: tuple[wire.Face, ...]) -> None:
        listed = "; ".join(face.description for face in faces)
        super().__init__(f"{video.name} shows {len(faces)} faces ({listed}). Choose one by `face`.")
        self.faces = faces


def track(video: Path, options: dict[str, Any], progress: client.Progress) -> wire.Recording:
    """Its gaze, lids and head as a table, which any backend reads as it would a tracker's."""
    if not session.is_available_here():
        raise AddonError(_NONE_HERE if session.uses_box() else session.NOT_SET_UP)
    filming = {name: options[name] for name in FILMING if name in options}
    try:
        request = wire.FaceVideo(str(video.absolute()), opening_digest(video), **filming)
    except OSError as error:
        raise AddonError(f"Cannot read {video}: {error.strerror}.") from error
    with session.on_this_computer(progress) as backend:
        tracked = client.track_face(backend, request, progress)
    if tracked.recording is None:
        raise SeveralFacesError(video, tracked.faces)
    table, rate_hz = tracked.recording, options.get("sample_rate_hz")
    return wire.Recording(table.name, table.content, table.companions, sample_rate_hz=rate_hz)
