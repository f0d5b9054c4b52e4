"""Having the backend anonymize a file or a study, and writing what `gazesmith anonymize` would."""

import json
import secrets
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..core import footage
from ..core.errors import AddonError
from ..core.release import Document, check_apart, open_release, private_folder
from ..core.release_one import release_one, result_suffix
from ..protocol import wire
from ..protocol.validation import MAX_SEED, ProtocolError
from . import client, recordings, session

_READ = (
    footage.PICTURE_SUFFIXES
    | footage.VIDEO_SUFFIXES
    | footage.RECORDING_SUFFIXES
    | footage.COMPANION_SUFFIXES
)


def anonymize(
    source: Path,
    folder: Path,
    progress: client.Progress,
    *,
    mode: str = "full",
    movement: str | None = None,
    participants: str | None = None,
    seed: int | None = None,
    overwrite: bool = False,
) -> Document:
    """Returns the private report."""
    if not (source.is_file() or source.is_dir()):
        raise AddonError(f"{source} is not a file or a folder. Choose a recording or a study.")
    request = wire.AnonymizeRequest((), mode, seed, movement, source.is_dir(), participants)
    return (_study if request.study else _one)(source, folder, request, progress, overwrite)


def _one(
    source: Path,
    folder: Path,
    request: wire.AnonymizeRequest,
    progress: client.Progress,
    overwrite: bool,
) -> Document:
    companions = {}
    if result_suffix(source.name) == ".csv":
        companions = recordings.load_recordings([source], {})[0].companions
    seed = secrets.randbelow(MAX_SEED + 1) if request.seed is None else request.seed
    request = replace(request, files=_read({source.name: source}), seed=seed, companions=companions)
    with release_one(source, folder, seed, named=False, overwrite=overwrite) as slot:
        result = session.run(client.anonymize, request, progress)
        if len(result.files) != 1:
            raise ProtocolError("The backend did not answer with one file.")
        slot.stage.write_bytes(result.files[0].content)
        slot.report = json.loads(result.report_json)
        del slot.report["seed"]
        progress(1.0)
    return slot.report | {"seed": seed} | slot.places()


def _study(
    source: Path,
    folder: Path,
    request: wire.AnonymizeRequest,
    progress: client.Progress,
    overwrite: bool,
) -> Document:
    check_apart(source, folder)
    private = private_folder(source, folder, None)
    listing = footage.list_study(source, [folder, private])
    if not listing.files:
        raise AddonError(f"{source} holds no files. Choose a study's folder, or one recording.")
    request = replace(request, files=_read(listing.files), left_out=listing.passed_over)
    with open_release(source, listing.files, folder, private, overwrite) as release:
        request = replace(request, key_json=json.dumps(release.earlier))
        result = session.run(client.anonymize, request, progress)
        progress(1.0)
        release.keep_only(())
        release.save_key(json.loads(result.key_json))
        for file in result.files:
            with release.writing(file.name) as written:
                written.write(file.content)
        release.save_page(result.report_html)
    return json.loads(result.report_json) | release.places()


def _read(paths: dict[str, Path]) -> tuple[wire.File, ...]:
    """Of a study's other files, only the names are sent."""
    wanted = {name for name in paths if footage.suffix_of(name) in _READ or len(paths) == 1}
    size = sum(paths[name].stat().st_size for name in wanted)
    if size > wire.MAX_FILE_BYTES or len(paths) > wire.MAX_FILES:
        raise AddonError(
            f"Blender can send {wire.MAX_FILE_BYTES // 2**20} MB in {wire.MAX_FILES:,} files at "
            "most. Use `gazesmith anonymize` in a terminal, which has no such limit."
        )
    return tuple(
        wire.File(name, _content(paths[name]) if name in wanted else b"") for name in paths
    )


def _content(path: Path) -> bytes:
    """One that cannot be read goes empty, so that it fails alone and the rest are still done."""
    with suppress(OSError):
        return path.read_bytes()
    return b""
