"""Tracking a face video for a client on this computer, which names the file and sends no frame."""

import io
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from gazesmith.capture.recording import Filming, read_recording, watched
from gazesmith.core.errors import GazesmithError
from gazesmith.gaze.source import Options
from gazesmith.gaze.write import reading_of, sidecar_text, write_rows
from gazesmith_blender.core.footage import holds_video, opening_digest
from gazesmith_blender.protocol import wire

TABLE = "face.csv"


def track(video: wire.FaceVideo, progress: Callable[[float], None]) -> wire.Tracked:
    """What `gazesmith convert` would write, or else the faces from which to choose."""
    path = _clients_own(video)
    faces = watched(path, progress).faces
    if video.face is None and len(faces) > 1:
        shown = (wire.Face(face.number, str(face), face.portrait.astype(float)) for face in faces)
        return wire.Tracked(faces=tuple(shown))
    gaze = read_recording(path, Options(), Filming(video.face, video.lens_s, video.mirrored))
    table = io.BytesIO()
    write_rows(gaze, table)
    sidecar = sidecar_text(gaze, **reading_of(gaze)).encode()
    return wire.Tracked(wire.Recording(TABLE, table.getvalue(), {f"{TABLE}.json": sidecar}))


def _clients_own(video: wire.FaceVideo) -> Path:
    """The digest shows that the client can read the file. Of any other, it learns nothing."""
    path = Path(video.path)
    with suppress(OSError, ValueError):
        if path.is_absolute() and holds_video(path) and opening_digest(path) == video.digest:
            return path
    raise GazesmithError(
        "The backend does not see that video, and a face video is never sent. "
        "Use a backend that runs on this computer, as this user."
    )
