"""The job that anonymizes files. They come and go as content, and never touch the disk."""

import io
import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import BinaryIO

from gazesmith.core.errors import GazesmithError
from gazesmith.core.progress import Progress
from gazesmith.media.sources import Upload
from gazesmith.privacy.anonymize_file import Settings, StandIn
from gazesmith.privacy.study.key import parse_key
from gazesmith.privacy.study.participants import compile_pattern
from gazesmith.privacy.study.run import anonymize_study
from gazesmith_blender.core.provenance import digest_of
from gazesmith_blender.core.release import Document
from gazesmith_blender.core.release_one import result_suffix
from gazesmith_blender.protocol import wire
from gazesmith_blender.protocol.validation import ProtocolError

_MAX_PATH = 4096  # characters


def check_request(request: wire.AnonymizeRequest) -> None:
    try:
        Settings(request.mode, request.seed, movement=request.movement)
        if request.participants:
            compile_pattern(request.participants)
        parse_key(_earlier_key(request))
    except GazesmithError as error:
        raise ProtocolError(str(error)) from error
    if not 0 < len(request.files) + len(request.left_out) <= wire.MAX_FILES or not request.files:
        raise ProtocolError(f"Send from 1 to {wire.MAX_FILES:,} files.")
    names = {file.name for file in request.files}
    if len(names) < len(request.files) or not all(map(_is_relative_path, names)):
        raise ProtocolError("Each file needs a name of its own, such as eye.png or p01/eye.png.")


def run(request: wire.AnonymizeRequest, device: str, progress: Progress) -> wire.Anonymized:
    settings = Settings(request.mode, request.seed, device, request.movement)
    uploads = {file.name: Upload(file.name, file.content) for file in request.files}
    answer = _Answer(_earlier_key(request))

    def watch(fraction: float) -> None:
        answer.check_size()
        progress(fraction)

    if request.study or len(uploads) > 1:
        report = anonymize_study(
            uploads, request.left_out, answer, settings, request.participants, watch
        )
    else:
        companions = tuple(Upload(*each) for each in request.companions.items())
        (upload,) = uploads.values()
        report = _one(upload, companions, answer, settings, watch)
    watch(1.0)
    files = tuple(wire.File(name, content) for name, content in sorted(answer.files.items()))
    key_json = json.dumps(answer.key) if answer.key else ""
    return wire.Anonymized(files, json.dumps(report), key_json, answer.page)


def _one(
    upload: Upload,
    companions: tuple[Upload, ...],
    answer: "_Answer",
    settings: Settings,
    progress: Progress,
) -> Document:
    stand_in = StandIn(settings.draw_seed(), settings)
    name = f"anonymized{result_suffix(upload.name)}"
    with answer.writing(name) as file:
        report = stand_in.alone(upload, companions, file, name, progress)
    return report.document() | {"seed": stand_in.seed}


@dataclass
class _Answer:
    """A study's destination in memory. It starts empty, so every result is made again."""

    earlier: Document | None
    key: Document | None = None
    files: dict[str, bytes] = field(default_factory=dict)
    page: str = ""
    _unfinished: io.BytesIO = field(default_factory=io.BytesIO)
    _finished_bytes: int = 0

    def digest(self, name: str) -> str | None:
        return digest_of(io.BytesIO(self.files[name])) if name in self.files else None

    def source(self, name: str) -> Upload:
        return Upload(name, self.files[name])

    @contextmanager
    def writing(self, name: str) -> Iterator[BinaryIO]:
        try:
            yield self._unfinished
            self.files[name] = self._unfinished.getvalue()
            self._finished_bytes += len(self.files[name])
        finally:
            self._unfinished = io.BytesIO()

    def keep_only(self, names: Collection[str]) -> None:
        self.files = {name: self.files[name] for name in self.files.keys() & names}

    def save_key(self, key: Document) -> None:
        self.key = key

    def save_page(self, page: str) -> None:
        self.page = page

    def check_size(self) -> None:
        if self._finished_bytes + self._unfinished.tell() > wire.MAX_FILE_BYTES:
            raise ProtocolError(
                f"The result is larger than the {wire.MAX_FILE_BYTES // 2**20} MB that the backend "
                "sends. Use `gazesmith anonymize`, which has no such limit."
            )


def _earlier_key(request: wire.AnonymizeRequest) -> Document | None:
    try:
        key: Document | None = json.loads(request.key_json or "null")
    except (ValueError, RecursionError):
        raise ProtocolError("key_json is not JSON. Send it as an earlier job gave it.") from None
    return key


def _is_relative_path(name: str) -> bool:
    return len(name) <= _MAX_PATH and all(map(wire.is_plain_name, name.split("/")))
