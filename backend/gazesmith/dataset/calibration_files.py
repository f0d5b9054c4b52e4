"""The forms that a calibration comes in, each read as one plain table. Nothing in one is run."""

import base64
import gzip
import io
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import msgpack
import numpy as np
import yaml

from gazesmith.core.errors import GazesmithError
from gazesmith.core.text import encoding_of, read_bytes

Table = dict[str, Any]

_MAX_BYTES = 1 << 21  # OpenCV's samples can save every corner that they found
_LENS = [("camera_matrix", "<f8", 9), ("dist_coefs", "<f8", 8)]
_PLACED = [*_LENS, ("extrinsics", "<f8", 16)]
_NEON = np.dtype(
    [("header", "V7"), ("scene", _PLACED), ("right", _PLACED), ("left", _PLACED), ("crc", "<u4")]
)
_INVISIBLE = np.dtype([("serial", "V5"), ("scene", _LENS), ("rotation", "<f8", 9)])
_NEON_EYE_PX, NEON_SCENE_PX, INVISIBLE_SCENE_PX = (192, 192), (1600, 1200), (1088, 1080)
_MSGPACK_MAPS = *range(0x81, 0x90), 0xDE  # the bytes with which one starts
_GZIP = b"\x1f\x8b"
_BASE64_HEADER = 24  # bytes, which name the type
_BASE64_TYPES = {b"d": "<f8", b"f": "<f4", b"i": "<i4"}
_PICKLES = re.compile(rb"\x80[\x02-\x05]|\(dp\d")


def read_table(path: Path) -> Table:
    """Its keys are in lower case, without what parts their words: `cameramatrix`."""
    content = read_bytes(path, _MAX_BYTES, "a calibration")
    if content.startswith(_GZIP):
        content = _inflated(path, content)
    if not content.strip():
        raise GazesmithError(f"{path} is empty. Save the calibration again.")
    if _PICKLES.match(content):
        raise GazesmithError(
            f"{path} is a Python pickle, which can run code, so it is not opened. "
            "Save the calibration with cv2.FileStorage, or as JSON."
        )
    if path.suffix.lower() == ".bin":
        table = _packed(path, content)
    elif content.startswith(b"PK\3\4"):
        table = _arrays(path, content)
    elif content[0] in _MSGPACK_MAPS:
        table = _msgpack(path, content)
    else:
        table = _text(path, content.decode(encoding_of(content), errors="replace").lstrip("\ufeff"))
    if not isinstance(table, dict):
        raise GazesmithError(
            f"{path} is not a calibration. Give OpenCV's YAML, XML or JSON, ROS's YAML, or "
            "Pupil Labs' .intrinsics, calibration.bin or scene_camera.json."
        )
    return plain_keys(table)


def plain_keys(table: dict[Any, Any]) -> Table:
    return {re.sub(r"[\s_-]", "", str(key).lower()): value for key, value in table.items()}


def from_base64(words: list[Any]) -> list[Any]:
    """The numbers of a matrix that OpenCV wrote with its BASE64 flag, or else the same words."""
    try:
        packed = base64.b64decode("".join(words).removeprefix("$base64$"))
        kind = _BASE64_TYPES[packed[:_BASE64_HEADER].strip(b"123456789 ")]
        return np.frombuffer(packed[_BASE64_HEADER:], kind).tolist()
    except (TypeError, ValueError, KeyError):
        return words


def _inflated(path: Path, content: bytes) -> bytes:
    """OpenCV compresses any file whose name ends in .gz."""
    try:
        with gzip.open(io.BytesIO(content)) as file:
            content = file.read(_MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise GazesmithError(f"{path} is cut short or damaged. Copy it again.") from error
    if len(content) > _MAX_BYTES:
        raise GazesmithError(f"{path} unpacks to too much for a calibration. Check the file.")
    return content


def _packed(path: Path, content: bytes) -> Table:
    """Neon's calibration.bin has its eye cameras, and Invisible's only its scene camera."""

    def lens(record: Any, size_px: tuple[int, int]) -> Table:
        return {name: record[name].tolist() for name, *_ in _LENS} | {"resolution": [*size_px]}

    if len(content) == _INVISIBLE.itemsize:
        return lens(np.frombuffer(content, _INVISIBLE)[0]["scene"], INVISIBLE_SCENE_PX)
    if len(content) != _NEON.itemsize:
        raise GazesmithError(
            f"{path} has {len(content):,} bytes. Neon's calibration.bin has {_NEON.itemsize}, and "
            f"Invisible's {_INVISIBLE.itemsize}. Copy it from the recording again."
        )
    neon = np.frombuffer(content, _NEON)[0]
    if neon["crc"] not in (0, zlib.crc32(content[:-4])):
        raise GazesmithError(f"{path} fails its checksum. Copy it from the recording again.")
    return lens(neon["right"], _NEON_EYE_PX) | {"left eye": lens(neon["left"], _NEON_EYE_PX)}


def _arrays(path: Path, content: bytes) -> Table:
    """A .npz, as OpenCV's Python tutorial saves. Only the small arrays can be the lens's."""
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            small = (each.filename for each in arrays.zip.infolist() if each.file_size < 400)
            names = (name.removesuffix(".npy") for name in small)
            return {name: np.asarray(arrays[name]).tolist() for name in names if "vecs" not in name}
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, MemoryError) as error:
        raise GazesmithError(f"{path} is not a .npz of plain arrays. Save it again.") from error


def _msgpack(path: Path, content: bytes) -> Any:
    try:
        return msgpack.unpackb(content)
    except (ValueError, msgpack.UnpackException) as error:
        raise GazesmithError(
            f"{path} is cut short or damaged, or is not Pupil Core's .intrinsics. Copy it again."
        ) from error


def _text(path: Path, text: str) -> Any:
    """All values stay text. OpenCV's own reader refuses ROS's files, and says little of why."""
    text = "\n".join(text.strip().replace("\xa0", " ").expandtabs().splitlines())
    form = {"<": "XML", "{": "JSON"}.get(text[:1], "YAML")
    try:
        if form == "XML":
            return _from_xml(ElementTree.fromstring(text))
        # OpenCV's header is not YAML's, and its JSON has comments and numbers such as `1.`
        text = re.sub(r"^(%YAML| *//).*", "", text, flags=re.MULTILINE)
        return next(yaml.load_all(text, yaml.BaseLoader), None)
    except ElementTree.ParseError as error:
        cause = str(error)
    except yaml.MarkedYAMLError as error:
        cause = f"{error.problem}, at line {error.problem_mark.line + 1}"
    except (yaml.YAMLError, RecursionError):
        return None
    raise GazesmithError(f"{path} is not valid {form}: {cause}. Correct that, or save it again.")


def _from_xml(element: ElementTree.Element) -> Any:
    if len(element):
        return {child.tag: _from_xml(child) for child in element}
    words = [word.strip('"') for word in (element.text or "").split()]
    return words[0] if len(words) == 1 else words
