"""Running jobs on a backend that has shaken hands. Raising from `progress` cancels any of them."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..core.errors import AddonError
from ..protocol import wire
from ..protocol.dialogue import Soundtrack, Speech
from ..protocol.performance import Curve, Shot, Take
from ..protocol.transport import SHORT_TIMEOUT_S, Backend, Connection, call
from ..protocol.validation import ProtocolError, check_curve, check_take, check_talk

Progress = Callable[[float], None]

_POLL_S = 0.1
_QUEUED_POLL_S = 2.0  # many may be waiting, and each poll takes time from the running job


def perform(backend: Backend, shot: Shot, progress: Progress) -> Take:
    take: Take = _result(backend, "/v1/performances", shot, "take", progress)
    if not np.array_equal(take.time_s, shot.key_time_s):
        raise ProtocolError("The backend answered with other frames than it was asked for.")
    try:
        check_take(take)
    except ProtocolError as error:
        raise AddonError(
            f"The backend's answer cannot be keyed: {error} Try another seed, and report this."
        ) from error
    return take


def read_recording(backend: Backend, recording: wire.Recording, progress: Progress) -> Curve:
    curve: Curve = _result(backend, "/v1/curves", recording, "curve", progress)
    check_curve(curve)
    return curve


def track_face(backend: Connection, video: wire.FaceVideo, progress: Progress) -> wire.Tracked:
    return _result(backend, "/v1/faces", video, "tracked", progress)


def hear(backend: Backend, soundtrack: Soundtrack, progress: Progress) -> Speech:
    speech: Speech = _result(backend, "/v1/speeches", soundtrack, "speech", progress)
    check_talk(speech.talk)
    return speech


def make_profile(backend: Backend, recordings: Sequence[wire.Recording], progress: Progress) -> str:
    request = wire.ProfileRequest(tuple(recordings))
    return _result(backend, "/v1/profiles", request, "profile_json", progress)


def make_eyes(backend: Backend, request: wire.EyesRequest, progress: Progress) -> wire.Eyes:
    return _result(backend, "/v1/eyes", request, "eyes", progress)


def read_colour(backend: Backend, photo: wire.Photo, progress: Progress) -> str:
    return _result(backend, "/v1/colors", photo, "color", progress)


def make_thumbnails(
    backend: Backend, request: wire.ThumbnailsRequest, progress: Progress
) -> tuple[bytes, ...]:
    return _result(backend, "/v1/thumbnails", request, "thumbnails", progress)


def anonymize(
    backend: Backend, request: wire.AnonymizeRequest, progress: Progress
) -> wire.Anonymized:
    return _result(backend, "/v1/anonymizations", request, "anonymized", progress)


def _result(backend: Backend, route: str, message: object, field: str, progress: Progress) -> Any:
    """Run a job to its end, and return the field of its status that holds the result."""
    body = wire.encode(message)
    if len(body) > wire.MAX_REQUEST_BYTES:
        raise AddonError("That is more than the backend takes at once. Send a shorter part.")
    status = wire.decode(wire.JobStatus, call(backend, "POST", route, body), strict=False)
    job = f"/v1/jobs/{status.id}"
    wait_s = _POLL_S
    try:
        while status.state in ("queued", "running"):
            progress(status.progress)
            reply = call(backend, "GET", f"{job}?wait_s={wait_s}")
            status = wire.decode(wire.JobStatus, reply, strict=False)
            wait_s = _QUEUED_POLL_S if status.state == "queued" else _POLL_S
    finally:
        with contextlib.suppress(AddonError):
            call(backend, "DELETE", job, timeout_s=SHORT_TIMEOUT_S)
    if status.state != "done":
        raise AddonError(status.error)
    if not (result := getattr(status, field)):
        raise ProtocolError(f"The backend's answer lacks its result, `{field}`.")
    return result
