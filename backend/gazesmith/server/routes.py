"""The routes. They only decode, queue and encode."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import StreamingResponse

from gazesmith.core.device import best_device
from gazesmith.core.version import __version__
from gazesmith.motion.shot import perform_shot, warm_up
from gazesmith.server import work
from gazesmith.server.guard import Admit, Guard, refusal
from gazesmith.server.jobs import JobQueue, QueueFullError, Work
from gazesmith_blender.protocol import wire
from gazesmith_blender.protocol.dialogue import Soundtrack
from gazesmith_blender.protocol.performance import PROTOCOL_VERSION, Shot
from gazesmith_blender.protocol.validation import ProtocolError, check_shot, check_soundtrack

MAX_WAIT_S = 10.0

_NO_SUCH_JOB = "There is no such job. It was deleted, or nobody asked after it for too long."
_PIECE_BYTES = 256 * 2**10


@dataclass(frozen=True)
class Service:
    """The warm models and their queue, which all of a server's ports share."""

    device: str
    made_by: dict[str, str]
    jobs: JobQueue
    fallback: str = ""  # why "auto" passed a GPU over, if it did


async def _read_body(request: Request) -> bytes:
    return await request.body()


Body = Annotated[bytes, Depends(_read_body)]


def load_service(device: str) -> Service:
    fallback = best_device()[1] if device == "auto" else ""
    return Service(device, warm_up(device), JobQueue(), fallback)


def create_app(service: Service, admit: Admit, instance: str) -> FastAPI:
    app = FastAPI(
        title="Gazesmith",
        version=__version__,
        openapi_url="/v1/openapi.json",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        # A collector that the host has set up would be sent exceptions, which may quote a profile.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.include_router(_work_routes(service, instance))
    app.add_middleware(Guard, admit=admit)
    for kind in (HTTPException, RequestValidationError, ProtocolError, ClientDisconnect):
        app.add_exception_handler(kind, _refuse)
    return app


def new_router() -> APIRouter:
    return APIRouter(
        prefix="/v1",
        dependencies=[Depends(HTTPBearer())],  # for the description; the guard does the checking
        responses={"4XX": _describe(wire.Refusal)},
    )


def described(
    request: type, answer: type = wire.JobStatus, status: int = HTTPStatus.ACCEPTED
) -> dict[str, Any]:
    """A route's options for OpenAPI."""
    return {
        "status_code": status,
        "responses": {int(status): _describe(answer)},
        "openapi_extra": {"requestBody": {"required": True, **_describe(request)}},
    }


def reply(message: object, status: int = HTTPStatus.OK) -> Response:
    """In pieces, or uvicorn would call it sent at once, and hang up on a slow network."""
    body = wire.encode(message)

    async def pieces() -> AsyncIterator[bytes]:
        for start in range(0, len(body), _PIECE_BYTES):
            yield body[start : start + _PIECE_BYTES]

    headers = {"Content-Length": str(len(body))}
    return StreamingResponse(pieces(), status, headers, "application/json")


def local_routes(service: Service) -> APIRouter:
    """Those that a studio box's port lacks."""
    router = new_router()

    @router.post("/faces", **described(wire.FaceVideo))
    def start_face(http: Request, body: Body) -> Response:
        """Queue a face video on this computer to be tracked. The finished job holds `tracked`."""
        from gazesmith.server import faces  # FFmpeg and OpenCV would slow every start

        video = wire.decode(wire.FaceVideo, body)
        return _submit(service.jobs, http, "tracked", partial(faces.track, video))

    return router


def _submit(jobs: JobQueue, http: Request, result: str, job: Work) -> Response:
    size_bytes = int(http.headers["content-length"])
    try:
        return reply(jobs.submit(job, http.user, size_bytes, result), HTTPStatus.ACCEPTED)
    except QueueFullError as error:
        message = f"{error} Try again when one has ended."
        raise HTTPException(HTTPStatus.TOO_MANY_REQUESTS, message) from None


def _work_routes(service: Service, instance: str) -> APIRouter:
    greeting = wire.Hello(
        PROTOCOL_VERSION, instance, service.made_by, work.shipped_catalog(), service.fallback
    )
    device, jobs, router = service.device, service.jobs, new_router()
    submit = partial(_submit, jobs)

    @router.get("/hello", responses={200: _describe(wire.Hello)})
    def hello() -> Response:
        """The versions, the device, the personas and the styles."""
        return reply(greeting)

    @router.post("/performances", **described(Shot))
    def start_performance(http: Request, body: Body) -> Response:
        """Queue a shot. The finished job holds `take`."""
        shot = wire.decode(Shot, body)
        check_shot(shot)
        return submit(http, "take", partial(perform_shot, shot, device))

    @router.post("/profiles", **described(wire.ProfileRequest))
    def start_profile(http: Request, body: Body) -> Response:
        """Queue one person's recordings. The finished job holds `profile_json`."""
        recordings = wire.decode(wire.ProfileRequest, body).recordings
        if not 0 < len(recordings) <= wire.MAX_RECORDINGS:
            raise ProtocolError(f"Send from 1 to {wire.MAX_RECORDINGS} recordings.")
        return submit(http, "profile_json", partial(work.make_profile, recordings, device))

    @router.post("/curves", **described(wire.Recording))
    def start_curve(http: Request, body: Body) -> Response:
        """Queue a recording to be read. The finished job holds `curve`."""
        recording = wire.decode(wire.Recording, body)
        return submit(http, "curve", lambda progress: work.make_curve(recording))

    @router.post("/speeches", **described(Soundtrack))
    def start_speech(http: Request, body: Body) -> Response:
        """Queue a dialogue's sound or subtitles to be heard. The finished job holds `speech`."""
        soundtrack = wire.decode(Soundtrack, body)
        check_soundtrack(soundtrack)
        return submit(http, "speech", partial(work.make_speech, soundtrack))

    @router.post("/eyes", **described(wire.EyesRequest))
    def start_eyes(http: Request, body: Body) -> Response:
        """Queue a pair of eyeballs. The finished job holds `eyes`."""
        request = wire.decode(wire.EyesRequest, body)
        return submit(http, "eyes", partial(work.make_eyes, request))

    @router.post("/colors", **described(wire.Photo))
    def start_color(http: Request, body: Body) -> Response:
        """Queue a photo of an eye or a face. The finished job holds its irises' `color`."""
        photo = wire.decode(wire.Photo, body)
        return submit(http, "color", lambda progress: work.read_colour(photo))

    @router.post("/thumbnails", **described(wire.ThumbnailsRequest))
    def start_thumbnails(http: Request, body: Body) -> Response:
        """Queue small pictures of irises. The finished job holds `thumbnails`."""
        request = wire.decode(wire.ThumbnailsRequest, body)
        if not 0 < len(request.seeds) <= wire.MAX_THUMBNAILS:
            raise ProtocolError(f"Send from 1 to {wire.MAX_THUMBNAILS} seeds.")
        return submit(http, "thumbnails", partial(work.make_thumbnails, request))

    @router.post("/anonymizations", **described(wire.AnonymizeRequest))
    def start_anonymization(http: Request, body: Body) -> Response:
        """Queue a picture, a video, a recording or a study. The finished job holds `anonymized`."""
        from gazesmith.server import anonymize  # FFmpeg and OpenCV would slow every start

        request = wire.decode(wire.AnonymizeRequest, body)
        anonymize.check_request(request)
        return submit(http, "anonymized", partial(anonymize.run, request, device))

    @router.get("/jobs/{job_id}", responses={200: _describe(wire.JobStatus)})
    def get_job(
        http: Request, job_id: str, wait_s: Annotated[float, Query(ge=0, le=MAX_WAIT_S)] = 0
    ) -> Response:
        """A job's state. Answers as soon as the job ends, or after `wait_s`."""
        if status := jobs.status(job_id, wait_s, http.user):
            return reply(status)
        raise HTTPException(HTTPStatus.NOT_FOUND, _NO_SUCH_JOB)

    @router.delete("/jobs/{job_id}", status_code=HTTPStatus.NO_CONTENT)
    def delete_job(http: Request, job_id: str) -> None:
        """Cancel a job, or free a finished one's place in the queue."""
        if not jobs.delete(job_id, http.user):
            raise HTTPException(HTTPStatus.NOT_FOUND, _NO_SUCH_JOB)

    return router


def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail, error.headers)
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return refusal(HTTPStatus.UNPROCESSABLE_ENTITY, f"{first['loc'][-1]}: {first['msg']}.")
    return refusal(HTTPStatus.UNPROCESSABLE_ENTITY, str(error))


def _describe(kind: type) -> dict[str, Any]:
    return {
        "description": kind.__doc__,
        "content": {"application/json": {"schema": wire.schema(kind)}},
    }
