"""Messages as JSON, read off the type hints of their dataclasses so that the two cannot differ.

An array travels as its shape and its little-endian float64 values in base64, which is exact and
keeps the NaN of a gap. Unknown fields are refused in requests, where dropping one would change
the performance, and ignored in replies, so that a newer backend can say more.
"""

import base64
import dataclasses
import functools
import json
import math
from dataclasses import dataclass
from pathlib import PurePath
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np

from .dialogue import Speech
from .performance import Array, Curve, Take
from .validation import ProtocolError

MAX_REQUEST_BYTES = 256 * 2**20
MAX_RECORDINGS = 64
MAX_THUMBNAILS = 24
MAX_FILES = 20_000
MAX_FILE_BYTES = 180 * 2**20  # in all. Base64 makes four bytes of three, and names need room.
PROTOCOL_HEADER = "Gazesmith-Protocol"
UPDATE_BACKEND = "Update it in the add-on's preferences, or on the studio box if you use one."

Message = TypeVar("Message")

_JSON_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", bytes: "string"}


@dataclass(frozen=True)
class Choice:
    """A shipped persona or style."""

    name: str
    description: str


@dataclass(frozen=True)
class Catalog:
    """What a backend can perform. The first of each is its default."""

    personas: tuple[Choice, ...]
    styles: tuple[Choice, ...]


@dataclass(frozen=True)
class Hello:
    """The handshake."""

    protocol: int
    instance: str  # the same as in this server's connection file; empty on the studio network
    made_by: dict[str, str]
    catalog: Catalog
    fallback: str = ""  # why the device "auto" passed a GPU over, if it did


@dataclass(frozen=True)
class PairingRequest:
    """Sent to a studio box, with a pairing code's secret as the bearer token."""

    name: str  # of the computer, for `gazesmith lan list`


@dataclass(frozen=True)
class Paired:
    """A box's answer to a code."""

    name: str
    fingerprint: str  # of its certificate, in full
    token: str = dataclasses.field(repr=False)


@dataclass(frozen=True)
class Recording:
    """An eye tracker's file. The name is only a label and a hint at the format."""

    name: str
    content: bytes
    companions: dict[str, bytes] = dataclasses.field(default_factory=dict)  # its other files
    # What the file may not say, as for `gazesmith.read_gaze`.
    columns: str = ""
    screen_px: tuple[float, float] | None = None
    screen_mm: tuple[float, float] | None = None
    distance_mm: float | None = None
    fov_deg: tuple[float, float] | None = None
    sample_rate_hz: float | None = None


@dataclass(frozen=True)
class FaceVideo:
    """A video on the backend's own computer. A studio box takes none."""

    path: str  # absolute
    digest: str  # SHA-256 of its first 2**20 bytes, in hex, to show that the client can read it
    # As for `gazesmith.read_gaze`.
    face: int | None = None
    lens_s: float | None = None
    mirrored: bool = False


@dataclass(frozen=True)
class Face:
    """One of several in a video."""

    number: int
    description: str
    portrait: Array = dataclasses.field(repr=False)  # (H, W, 3): RGB, from 0 to 255


@dataclass(frozen=True)
class Tracked:
    """A face video's gaze CSV, or, if it shows several faces and none was chosen, those faces."""

    recording: Recording | None = None
    faces: tuple[Face, ...] = ()


@dataclass(frozen=True)
class ProfileRequest:
    """Recordings of one person."""

    recordings: tuple[Recording, ...]


@dataclass(frozen=True)
class EyesRequest:
    """One imaginary person's eyes."""

    seed: int = 0
    color: str = ""  # as for `gazesmith eye make`; empty leaves it to the seed
    size_px: int = 1024  # of each square map
    procedural_iris: bool = False  # without ControlEye
    age: float = 30.0  # in years, from 0 to 100
    redness: float = 0.3  # from 0, clear, to 1, bloodshot
    wetness: float = 0.5  # from 0, dry, to 1, brimming
    light: bool = False  # for a game engine: see `Eyeball.is_light`


@dataclass(frozen=True)
class Photo:
    """A picture of an eye or a face. The name is only a label."""

    name: str
    content: bytes


@dataclass(frozen=True)
class ThumbnailsRequest:
    """Small pictures of irises, one for each seed."""

    seeds: tuple[int, ...]
    color: str = ""
    procedural_iris: bool = False


@dataclass(frozen=True)
class Surface:
    """A part of an eyeball, about its centre: x to the viewer's right, y up, z out of the eye."""

    vertices_mm: Array  # (N, 3)
    normals: Array  # (N, 3)
    uvs: Array  # (N, 2), with v up
    triangles: Array  # (T, 3): whole numbers, anticlockwise from outside


@dataclass(frozen=True)
class Eyeball:
    """One eye at true size. The iris's maps show it flat, filling the square."""

    cornea: Surface
    sclera: Surface
    iris: Surface
    dilation_mm: Array  # (N, 3): added to the iris, it opens the pupil from rest to its widest
    ior: float
    pngs: dict[str, bytes]  # iris, iris_normal, sclera and sclera_normal
    roughness: float = 0.08  # of the white

    @property
    def is_light(self) -> bool:
        """Its iris is its cornea's own surface, and all of it has the maps eye and eye_normal."""
        return "eye" in self.pngs


@dataclass(frozen=True)
class Eyes:
    """A pair of eyeballs, which are alike but not the same."""

    left: Eyeball
    right: Eyeball
    seed: int
    color: str  # the one asked for, or the one that the seed chose
    made_by: dict[str, str]
    age: float = EyesRequest.age
    redness: float = EyesRequest.redness
    wetness: float = EyesRequest.wetness


@dataclass(frozen=True)
class File:
    """Its name ends as its format does. In a study it is a path, with forward slashes."""

    name: str
    content: bytes


@dataclass(frozen=True)
class AnonymizeRequest:
    """One picture, video or gaze recording, or a study of any number."""

    files: tuple[File, ...]
    mode: str = "full"  # or "iris"
    seed: int | None = None  # None draws a fresh one, or takes the key's
    movement: str | None = None  # "keep" or "replace"; None goes by the kind of input
    study: bool = False  # more than one file always is
    participants: str | None = None  # a pattern; None guesses who is who
    key_json: str = ""  # an earlier job's, so that the study keeps its pseudonyms
    left_out: dict[str, str] = dataclasses.field(default_factory=dict)  # files not sent, and why
    companions: dict[str, bytes] = dataclasses.field(default_factory=dict)  # of one recording


@dataclass(frozen=True)
class Anonymized:
    """Only `files` may be shared. The key and the page are a study's."""

    files: tuple[File, ...]
    report_json: str
    key_json: str = ""
    report_html: str = ""


@dataclass(frozen=True)
class JobStatus:
    """How far a job has got, and its result when it is done."""

    id: str
    state: str  # "queued", "running", "done" or "failed"
    progress: float = 0.0
    error: str = ""
    take: Take | None = None
    profile_json: str = ""
    eyes: Eyes | None = None
    thumbnails: tuple[bytes, ...] = ()  # PNG files
    anonymized: Anonymized | None = None
    curve: Curve | None = None
    speech: Speech | None = None
    tracked: Tracked | None = None
    color: str = ""  # as for `gazesmith eye make`


@dataclass(frozen=True)
class Refusal:
    """The body of every reply with a status of 400 or above."""

    error: str


def version_advice(addon_protocol: int, backend_protocol: int) -> str:
    """Say which side to update when the two speak different protocols."""
    versions = f"(protocol {backend_protocol}; the add-on speaks {addon_protocol})"
    if backend_protocol < addon_protocol:
        return f"The backend is too old {versions}. {UPDATE_BACKEND}"
    return f"The backend is newer {versions}. Update the add-on: `gazesmith addon` writes its zip."


def is_plain_name(name: str) -> bool:
    """Whether a file's name stays in the folder that it is joined to, on this system."""
    return 0 < len(name) <= 255 and "\0" not in name and PurePath(name).name == name != ".."


def encode(message: object) -> bytes:
    return json.dumps(message, default=_to_json, separators=(",", ":")).encode()


def decode(kind: type[Message], body: bytes, *, strict: bool = True) -> Message:
    """Parse a message and check its types. `strict` refuses unknown fields."""
    try:
        value = json.loads(body)
    except (ValueError, RecursionError):
        raise ProtocolError("The message is not valid JSON.") from None
    return _from_json(kind, value, kind.__name__, strict)


def format_of(stored: bytes) -> int:
    """A stored message's version, which is read first because the rest may have changed."""
    return decode(_Versioned, stored, strict=False).format


def schema(kind: Any) -> dict[str, Any]:
    """The JSON Schema of a message, or of one of its fields."""
    origin, arguments = get_origin(kind), get_args(kind)
    if kind == Array:
        return schema(_PackedArray)
    if origin is UnionType:
        return {"anyOf": [schema(arguments[0]), {"type": "null"}]}
    if origin is dict:
        return {"type": "object", "additionalProperties": schema(arguments[1])}
    if origin is tuple:
        size = {} if ... in arguments else dict.fromkeys(("minItems", "maxItems"), len(arguments))
        return {"type": "array", "items": schema(arguments[0]), **size}
    if kind in _JSON_TYPES:
        return {"type": _JSON_TYPES[kind]} | (
            {"contentEncoding": "base64"} if kind is bytes else {}
        )
    return {
        "type": "object",
        "title": kind.__name__.lstrip("_"),
        "description": kind.__doc__,
        "properties": {name: schema(hint) for name, hint in _hints(kind).items()},
        "required": _required(kind),
    }


@dataclass(frozen=True)
class _PackedArray:
    """Little-endian float64 values in row-major order."""

    shape: tuple[int, ...]
    data: bytes


@dataclass(frozen=True)
class _Versioned:
    format: int


@functools.cache
def _hints(kind: Any) -> dict[str, Any]:
    return get_type_hints(kind)


def _required(kind: Any) -> list[str]:
    return [
        field.name
        for field in dataclasses.fields(kind)
        if field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING
    ]


def _to_json(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return _PackedArray(value.shape, value.astype("<f8").tobytes())
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


def _from_json(kind: Any, value: Any, where: str, strict: bool) -> Any:
    if kind in _JSON_TYPES:
        return _scalar(kind, value, where)
    if kind == Array:
        return _unpack(_from_json(_PackedArray, value, where, strict), where)
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is UnionType:
        return None if value is None else _from_json(arguments[0], value, where, strict)
    if origin is tuple:
        if not isinstance(value, list):
            raise ProtocolError(f"{where} must be a list.")
        if ... not in arguments and len(value) != len(arguments):
            raise ProtocolError(f"{where} must have {len(arguments)} items.")
        return tuple(_from_json(arguments[0], item, where, strict) for item in value)
    if not isinstance(value, dict):
        raise ProtocolError(f"{where} must be an object.")
    if origin is dict:
        return {key: _from_json(arguments[1], item, where, strict) for key, item in value.items()}

    hints = _hints(kind)
    if strict and (unknown := value.keys() - hints.keys()):
        raise ProtocolError(
            f"{where} has an unknown field, {min(unknown)[:40]!r}. "
            "Check its spelling, or update the backend."
        )
    if missing := [name for name in _required(kind) if name not in value]:
        raise ProtocolError(f"{where} lacks {', '.join(missing)}.")
    return kind(
        **{
            name: _from_json(hint, value[name], f"{where}.{name}", strict)
            for name, hint in hints.items()
            if name in value
        }
    )


def _scalar(kind: type, value: Any, where: str) -> Any:
    try:
        if kind is bytes and type(value) is str:
            return base64.b64decode(value, validate=True)
        if kind is float and type(value) in (int, float) and math.isfinite(value):
            return float(value)
        if kind is not float and type(value) is kind:
            return value
    except (ValueError, OverflowError):
        pass
    wanted = {bytes: "base64 text", float: "a finite number", int: "an integer"}
    raise ProtocolError(f"{where} must be {wanted.get(kind, f'a {_JSON_TYPES[kind]}')}.")


def _unpack(packed: _PackedArray, where: str) -> Array:
    try:
        if min(packed.shape, default=0) >= 0:
            return np.frombuffer(packed.data, "<f8").reshape(packed.shape).astype(np.float64)
    except (ValueError, OverflowError):
        pass
    raise ProtocolError(f"{where} does not hold the float64 values that its shape calls for.")
