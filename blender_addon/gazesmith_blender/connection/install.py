"""Setting the backend up in a virtual environment of its own.

Each attempt builds in a new folder, and only one that has answered a handshake is recorded, so a
failed or cancelled update leaves the working backend as it was.
"""

import hashlib
import re
import secrets
import shutil
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from ..core import system
from ..core.errors import AddonError
from ..core.files import FOLDER_LOCK, check_output_folder, write_private
from ..core.system import HERE, Card, System, python_in
from ..protocol import transport, wire
from ..protocol.validation import ProtocolError
from .launch import BackendProgram, Child, OwnBackend

CONSTRAINTS = Path(__file__).with_name("constraints.txt")
RECORD_FORMAT = 1

# What a failed step may have printed, and the cure. pip ends by saying that it found no version
# when it has reached no index, so the order matters.
_CAUSES = {
    r"Errno (28|122)\]|WinError 112\]": (
        "the disk is full. Make room there and in the temporary folder"
    ),
    r"Long Path|WinError 206\]": "a path is too long for Windows. Turn on its long paths",
    r"Errno (13|30)\]|WinError (5|32)\]": (
        "a file could not be written. Check the folder's permissions, and the virus scanner"
    ),
    r"ensurepip is not|No module named '?(venv|ensurepip)": (
        "this Blender's Python cannot make one. Install your system's python3-venv package"
    ),
    r"CERTIFICATE_VERIFY_FAILED": (
        "the server's certificate is not trusted. "
        "If your network inspects traffic, name its certificate in PIP_CERT"
    ),
    r"ProxyError": "the proxy did not let pip through. Check HTTPS_PROXY and pip's configuration",
    r"(?i)connection ?(broken|error)|timed out|IncompleteRead|incomplete-download": (
        "the download server cannot be reached. Check the internet connection"
    ),
    r"No matching distribution found for (\S+)|requested \(constraint\) (\S+)": (
        "pip's index does not offer {package} for Python {python} on this system. "
        "Check pip's configuration, or choose another Download"
    ),
}
_RECORD_NAME = "backend.json"
_ENVIRONMENT_PREFIX = "env-"
_FACE_EXTRA = "[face]"
_POLL_S = 0.1

Report = Callable[[float, str], None]


@dataclass(frozen=True)
class Installation:
    """A finished environment."""

    folder: str  # its name, beside the record
    wheel_sha256: str
    note: str = ""  # why it is not the download that was asked for
    format: int = RECORD_FORMAT
    tracks_faces: bool = False  # it has the extra `face`


@dataclass(frozen=True)
class Step:
    label: str
    command: list[str]
    share: float  # of the whole set-up's time


def fingerprint(wheel: Path) -> str:
    return hashlib.sha256(wheel.read_bytes()).hexdigest()


def installed(home: Path) -> Installation | None:
    """The backend that was set up in `home`, unless it is missing or broken."""
    try:
        stored = (home / _RECORD_NAME).read_bytes()
        if wire.format_of(stored) > RECORD_FORMAT:
            raise AddonError("A newer add-on set this backend up. Update the add-on.")
        record = wire.decode(Installation, stored, strict=False)
    except (OSError, ProtocolError):
        return None
    ours = any(path.name == record.folder for path in home.glob(f"{_ENVIRONMENT_PREFIX}*"))
    return record if ours and python_in(home / record.folder).exists() else None


def unsupported(computer: System = HERE) -> str:
    """Why no backend can be set up on `computer`, or nothing if one can."""
    if computer.supported:
        return ""
    return (
        f"This Blender runs on {computer}, for which the backend's libraries are not built. "
        f"They are for {system.SUPPORTED}. Use a Blender for one of those, or a studio box."
    )


def choose_torch(
    download: str, cards: Sequence[Card], computer: System = HERE
) -> tuple[str | None, str]:
    """PyTorch's index, if not pip's own, and a note. `download` is "CPU", "CUDA" or "PIP"."""
    if download == "PIP":
        return None, ""
    build = system.torch_build(cards if download == "CUDA" else (), computer)
    note = ""
    if download == "CUDA" and build == "cpu":
        note = (
            "The small download was set up, since no NVIDIA GPU was found that PyTorch runs on. "
            "It needs a GTX 900 or later, and driver 525 or later (580 for an RTX 50)."
        )
    return system.torch_index(build, computer), note


def plan(
    environment: Path, wheel: Path, torch_index: str | None, faces: bool = False
) -> list[Step]:
    pip, source = _pip(environment), [f"--index-url={torch_index}"] if torch_index else []
    return [
        Step("Making an environment", [sys.executable, "-m", "venv", str(environment)], 0.05),
        Step("Installing PyTorch", [*pip, "--no-deps", *source, "torch"], 0.45),
        Step("Installing the backend", [*pip, f"{wheel}{_FACE_EXTRA * faces}"], 0.35),
    ]


def _pip(environment: Path) -> list[str]:
    pip = [str(python_in(environment)), "-m", "pip", "install", "--no-input", "--no-user"]
    pip += ["--no-compile", "--only-binary=:all:", "--disable-pip-version-check"]
    return [*pip, f"--constraint={CONSTRAINTS}"]


def install(
    home: Path, wheel: Path, download: str, report: Report, computer: System = HERE
) -> None:
    """Set `wheel` up under `home`. `report` gets the fraction done and a label; raise to cancel."""
    if problem := unsupported(computer):
        raise AddonError(problem)
    torch_index, note = choose_torch(download, system.nvidia_cards(), computer)
    check_output_folder(home)
    home.mkdir(parents=True, exist_ok=True)
    with _alone_in(home):
        _remove_unused(home)  # first, since a killed set-up may have left gigabytes
        faces = bool((earlier := installed(home)) and earlier.tracks_faces)
        environment = home / f"{_ENVIRONMENT_PREFIX}{secrets.token_hex(3)}"
        try:
            _build(environment, plan(environment, wheel, torch_index, faces), report)
            record = Installation(environment.name, fingerprint(wheel), note, tracks_faces=faces)
            write_private(home / _RECORD_NAME, wire.encode(record))
        finally:
            _remove_unused(home)


def add_faces(home: Path, wheel: Path, report: Report) -> None:
    """Add the extra `face` to the backend in `home`. The pins keep all that it has as it is."""
    record = installed(home)
    if record is None or record.wheel_sha256 != fingerprint(wheel):
        raise AddonError("Set the backend up, or update it, before adding face tracking.")
    with _alone_in(home):
        command = [*_pip(home / record.folder), f"{wheel}{_FACE_EXTRA}"]
        _run(Step("Installing face tracking", command, 1.0), 0.0, report)
        write_private(home / _RECORD_NAME, wire.encode(replace(record, tracks_faces=True)))


@contextmanager
def _alone_in(home: Path) -> Iterator[None]:
    with system.lock(home / FOLDER_LOCK) as free:
        if not free:
            raise AddonError("Another Blender is setting the backend up. Wait for it to end.")
        yield


def _build(environment: Path, steps: list[Step], report: Report) -> None:
    done = 0.0
    for step in steps:
        _run(step, done, report)
        done += step.share
    trial = OwnBackend(BackendProgram(python_in(environment)))
    try:
        transport.hello(trial.connection(lambda _: report(done, "Starting the backend")))
    finally:
        trial.child.stop()


def _remove_unused(home: Path) -> None:
    record = installed(home)
    for environment in home.glob(f"{_ENVIRONMENT_PREFIX}*"):
        if not (record and record.folder == environment.name):
            shutil.rmtree(environment, ignore_errors=True)


def _run(step: Step, done: float, report: Report) -> None:
    child = Child(step.command)
    started_s = time.monotonic()
    try:
        while (code := child.wait(_POLL_S)) is None:
            # pip does not say how much is left, so the bar creeps towards the end of the step.
            elapsed_s = time.monotonic() - started_s
            report(done + step.share * elapsed_s / (elapsed_s + 30), step.label)
    finally:
        child.stop()
    if code:
        raise AddonError(f"{step.label} failed: {explain(child.log, code)}, then try again.")


def explain(log: Sequence[str], code: int) -> str:
    """The cause and the cure, from the last lines that a failed step printed."""
    for sign, cause in _CAUSES.items():
        if found := re.search(sign, "\n".join(log)):
            python = "{}.{}".format(*sys.version_info)
            return cause.format(package=found[found.lastindex or 0], python=python)
    errors = [line for line in log if line.lower().startswith("error")]
    last_words = (errors or log or [f"it ended with code {code}"])[-1]
    return f"{last_words.removeprefix('ERROR: ').rstrip('.')}. Put that right"
