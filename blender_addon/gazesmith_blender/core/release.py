"""Where anonymized files go: a folder that is fit to share, and a private one beside it.

The first holds nothing that leads back to an original, not even a digest of its name. So the key,
in the second, is a study's record of what Gazesmith made, and `outputs` is not used for it.
"""

import hashlib
import json
import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import Any, BinaryIO

from . import files
from .errors import AddonError, WouldReplaceError
from .footage import FOOTAGE_SUFFIXES, KEY, PRIVATE, RECORDING_SUFFIXES, suffix_of
from .provenance import Record, content_digest

KEY_FORMAT, KEY_VERSION = "gazesmith-anonymize-key", 1
REPORT, PAGE = "report.json", "report.html"
# Every result has this time, since real ones would sort the pseudonyms by when each was added.
TIME_S = 946_728_000  # noon on 1 January 2000
_LETTERS = "bcdfghjkmnpqrstvwxz"  # which spell no word and no number
PSEUDONYM = f"[{_LETTERS}]{{8}}"
_RESULT = re.compile(rf"{PSEUDONYM}/set-\d+/[a-z]+-\d+\.(png|mp4|csv)(\.json)?|report\.json")

Document = dict[str, Any]


def pseudonym(*secrets: object) -> str:
    """At least one of `secrets` must be impossible to guess."""
    digest = hashlib.sha256(ascii(secrets).encode()).digest()
    return "".join(_LETTERS[byte % len(_LETTERS)] for byte in digest[:8])


def private_folder(source: Path, output: Path, chosen: Path | None) -> Path:
    shared = Path(os.path.realpath(output))
    private = chosen or _beside(shared, Path(os.path.realpath(source)))
    if Path(os.path.realpath(private)).is_relative_to(shared):
        raise AddonError(
            f"{private} is in {output}, so the key would be shared with the results. "
            "Give --private a folder outside it."
        )
    try:
        files.check_output_folder(private)
    except AddonError as error:
        raise AddonError(f"{error} It is for the key, which --private can move.") from error
    return private


def _beside(output: Path, source: Path) -> Path:
    """With -o shared/frames, it may be `shared` that is sent, so it is shared-private/frames."""

    def twin(folder: Path) -> Path:
        return folder.parent / f"{folder.name}{PRIVATE}"

    def is_for_results(folder: Path) -> bool:
        if any(own.is_relative_to(folder) for own in (source, Path.cwd(), Path.home())):
            return False
        has_results = any(run.kind == "anonymize" for run in Record(folder).runs)
        return has_results or not os.path.lexists(folder) or os.path.lexists(twin(folder))

    if os.path.lexists(twin(output)):
        return twin(output)
    *_, top = output, *takewhile(is_for_results, output.parents)
    return twin(top) / output.relative_to(top)


def read_key(path: Path) -> Document | None:
    if not os.path.lexists(path):
        return None
    with suppress(OSError, ValueError, KeyError, TypeError, RecursionError):
        key: Document = json.loads(path.read_bytes())
        if key["format"] == KEY_FORMAT and key["version"] > KEY_VERSION:
            raise AddonError(f"A newer Gazesmith wrote {path}. Update Gazesmith.")
        if key["format"] == KEY_FORMAT and all(each["written"].items for each in key["files"]):
            return key
    raise AddonError(
        f"{path} is damaged, is another user's, or is not a key. Restore it, or choose a new "
        "folder for the output."
    )


class Release:
    """A study's results and their key. `open_release` makes one."""

    def __init__(self, study: Path, output: Path, private: Path, key: Document | None) -> None:
        self.output, self.private, self.key = output, private, key
        self.earlier: Document | None = None  # the key to go on from
        self._study = Path(os.path.realpath(study))

    def is_of(self, names: Collection[str]) -> bool:
        """Whether the key is this study's, which has these files. The study may have been moved."""
        assert self.key is not None
        was = Path(str(self.key.get("source")))
        known = [each.get("source") in names for each in self.key["files"]]
        return was == self._study or (not was.exists() and 2 * sum(known) > len(known))

    def written(self) -> dict[str, str | None]:
        """Each result's digest, or None for one that was still to come when the key was saved."""
        entries = self.key["files"] if self.key else []
        found = {name: digest for each in entries for name, digest in each["written"].items()}
        found |= {REPORT: None} if self.key else {}
        return {name: digest for name, digest in found.items() if _RESULT.fullmatch(name)}

    def digest(self, name: str) -> str | None:
        return content_digest(path) if (path := self.output / name).is_file() else None

    def source(self, name: str) -> Path:
        return self.output / name

    @contextmanager
    def writing(self, name: str) -> Iterator[BinaryIO]:
        """A result takes its name when it is whole."""
        if not _RESULT.fullmatch(name):
            raise AddonError(f"{name[:80]!r} is not the name of an anonymized file.")
        path = self.output / name
        try:
            with files.scratch_path(self.output) as scratch:
                with scratch.open("w+b") as file:
                    yield file
                os.utime(scratch, (TIME_S, TIME_S))
                path.parent.mkdir(parents=True, exist_ok=True)
                scratch.replace(path)
        except OSError as error:
            raise files.cannot_write(path, error) from error

    def keep_only(self, names: Collection[str]) -> None:
        """Remove the other results of the saved key."""
        for name in self.written().keys() - names:
            (self.output / name).unlink(missing_ok=True)
            for folder in Path(name).parents[:-1]:
                with suppress(OSError):  # it is not empty
                    (self.output / folder).rmdir()

    def save_key(self, key: Document) -> None:
        """One with other pseudonyms is kept aside: its results may have been published."""
        if self.key and self.key.get("secret") != key["secret"]:
            earlier = self.private / f"replaced-{pseudonym(self.key.get('secret'))}-{KEY}"
            files.write_private(earlier, encode(self.key))
        self.key = key | {"source": str(self._study)}
        files.write_private(self.private / KEY, encode(self.key))

    def save_page(self, page: str) -> None:
        files.write_private(self.private / PAGE, page.encode(errors="replace"))

    def places(self) -> dict[str, str]:
        paths = {"output": self.output, "key": self.private / KEY, "page": self.private / PAGE}
        return {name: str(path) for name, path in paths.items()}


def check_apart(source: Path, output: Path) -> None:
    files.check_output_folder(output)
    if Path(os.path.realpath(source)).is_relative_to(os.path.realpath(output)):
        raise AddonError(
            f"{output} holds the originals, which could be overwritten or shared by mistake. "
            "Choose another folder for the output."
        )


@contextmanager
def open_release(
    study: Path, names: Collection[str], output: Path, private: Path, overwrite: bool
) -> Iterator[Release]:
    """`names` are the study's files. Refuses an output that holds what it should not."""
    with ExitStack() as stack:
        for folder, mode in ((output, 0o777), (private, 0o700)):
            for missing in [path for path in (folder, *folder.parents) if not path.exists()][::-1]:
                missing.mkdir(mode if missing == folder else 0o777)
                stack.callback(_remove_if_empty, missing)
        stack.enter_context(files.claim_folder(private))
        files.check_unclaimed(output)
        release = Release(study, output, private, read_key(private / KEY))
        is_another = bool(release.key) and not release.is_of(names)
        if is_another and not overwrite:
            raise WouldReplaceError(f"{private / KEY} was made from another input.")
        if not (release.key or overwrite) and os.path.lexists(private / PAGE):
            raise WouldReplaceError(f"{private / PAGE} is there already, with no key beside it.")
        files.sweep(output)
        _check_contents(release, overwrite)
        release.earlier = None if is_another else release.key
        yield release
    for folder in {up for name in release.written() for up in Path(name).parents}:
        with suppress(OSError):  # it has no file, or is another user's
            os.utime(output / folder, (TIME_S, TIME_S))


def _check_contents(release: Release, overwrite: bool) -> None:
    written = release.written()
    found = {path.relative_to(release.output).as_posix(): path for path in _under(release.output)}
    refuse_footage(path for name, path in found.items() if name not in written)
    for name, path in found.items():
        if path.is_symlink():
            raise AddonError(f"{path} is a link. Remove it, or choose another output.")
        if name in written:
            files.check_replaceable(path)
            if not overwrite and written[name] not in (None, release.digest(name)):
                raise WouldReplaceError(f"{path} has been changed since Gazesmith made it.")
        elif not overwrite and (
            _RESULT.fullmatch(name) or (not written and suffix_of(name) in RECORDING_SUFFIXES)
        ):
            raise WouldReplaceError(f"{path} is there already, and is not known to be anonymized.")


def _under(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.rglob("[!.]*")) if path.is_symlink() or path.is_file()]


def refuse_footage(foreign: Iterable[Path]) -> None:
    """Even with `overwrite`, as it would stay."""
    if real := next((path for path in foreign if suffix_of(path) in FOOTAGE_SUFFIXES), None):
        raise AddonError(
            f"{real} is not known to be anonymized, and could be shared with the results by "
            "mistake. Choose a new or empty folder for the output."
        )


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def encode(document: Document) -> bytes:
    return json.dumps(document, indent=1).encode() + b"\n"
