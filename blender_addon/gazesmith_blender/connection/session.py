"""Choosing a backend and running jobs on it. Every function blocks, and is safe on any thread."""

import contextlib
import importlib.util
import os
import sys
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from ..core.errors import AddonError
from ..core.footage import FOOTAGE_SUFFIXES, suffix_of
from ..protocol import transport, wire
from ..protocol.dialogue import Soundtrack, Speech
from ..protocol.pairing import Box
from ..protocol.performance import Shot, Take
from ..protocol.validation import check_shot
from . import box, client, payload
from .launch import BackendProgram, OwnBackend

Request = TypeVar("Request")
Result = TypeVar("Result")

NOT_SET_UP = "The backend is not set up yet. Press Set Up Backend in the add-on's preferences."


@dataclass
class State:
    """What is known about the backend. The panels read it and never wait."""

    preferred: BackendProgram | None = None  # set by the add-on's preferences
    use_box: bool = False  # likewise
    is_online: Callable[[], bool] = lambda: False  # Blender's Allow Online Access, as it is now
    own: OwnBackend | None = None
    hello: wire.Hello | None = None  # from the backend that answered last


state = State()
_lock = threading.Lock()


def run(
    job: Callable[[transport.Backend, Request, client.Progress], Result],
    request: Request,
    progress: client.Progress | None = None,
) -> Result:
    """One of `client`'s jobs. `progress` gets the fraction done; raising from it cancels."""
    progress = progress or ignore_progress
    with connected(progress) as backend:
        return job(backend, request, progress)


make_eyes = partial(run, client.make_eyes)
make_thumbnails = partial(run, client.make_thumbnails)


def perform(shot: Shot, progress: client.Progress | None = None) -> Take:
    check_shot(shot)  # before a backend is started for it
    return run(client.perform, shot, progress)


def hear(soundtrack: Soundtrack, progress: client.Progress | None = None) -> Speech:
    """A film's sound travels with its pictures, which may show a face, so it is heard here."""
    films = [name for name in soundtrack.names if suffix_of(name) in FOOTAGE_SUFFIXES]
    if not (films and uses_box()):
        return run(client.hear, soundtrack, progress)
    if not is_available_here():
        raise AddonError(
            f"{films[0]} is a video, and its pictures are not sent to the studio box. Export its "
            "sound as WAV or FLAC, or press Set Up Backend in the add-on's preferences."
        )
    progress = progress or ignore_progress
    with on_this_computer(progress) as backend:
        return client.hear(backend, soundtrack, progress)


def greet(progress: client.Progress | None = None) -> wire.Hello:
    """Start a backend if need be, and return its versions, personas and styles."""
    with connected(progress or ignore_progress):
        assert state.hello
        return state.hello


def start_early() -> None:
    """Let the backend load its models while the caller does something else."""
    if _connection_file() is None and not uses_box():
        # The job that needs the backend reports what is wrong with it.
        with contextlib.suppress(AddonError):
            _own_backend()


def stop() -> None:
    """End the backend that this process started, if there is one."""
    with _lock:
        if state.own:
            state.own.child.stop()
        state.own = state.hello = None


def is_available() -> bool:
    """Whether there is a backend to try."""
    return uses_box() or is_available_here()


def is_available_here() -> bool:
    """Whether there is one on this computer."""
    return _recipe() is not None or _connection_file() is not None


def uses_box() -> bool:
    """Whether work goes to a studio box. A backend that the environment names comes first."""
    named = os.environ.get("GAZESMITH_CONNECTION") or os.environ.get("GAZESMITH_PYTHON")
    return state.use_box and not named and os.path.lexists(box.record_path())


def catalog() -> wire.Catalog:
    """The personas and styles, as far as they are known without waiting."""
    return state.hello.catalog if state.hello else payload.catalog()


def connected(progress: client.Progress) -> contextlib.AbstractContextManager[transport.Backend]:
    """A backend that has shaken hands, started if need be."""
    if uses_box() and (paired := box.remembered()):
        return _on_box(paired, progress)
    return on_this_computer(progress)


@contextlib.contextmanager
def _on_box(paired: Box, progress: client.Progress) -> Iterator[Box]:
    """This computer never stands in for the box, since another device gives another take."""
    state.hello = None
    if not state.is_online():
        raise AddonError(box.OFFLINE)
    paired, state.hello = box.reach(paired, progress)
    try:
        yield paired
    except transport.BackendGoneError as error:
        state.hello = None
        raise AddonError(
            f"{paired.name} stopped answering. Nothing was changed. {box.CURE}"
        ) from error


@contextlib.contextmanager
def on_this_computer(progress: client.Progress) -> Iterator[transport.Connection]:
    """As `connected`, for work that may not go to a box."""
    own = None
    try:
        connection = _running_backend()
        if connection is None:
            own = _own_backend()
            connection = own.connection(progress)
            state.hello = transport.hello(connection)
        yield connection
    except transport.BackendGoneError as error:
        state.hello = None
        if own:
            own.child.stop()
        cure = "Try again to restart it." if own else "Check `gazesmith serve` and try again."
        raise AddonError(f"{error} Nothing was changed. {cure}") from error


def _connection_file() -> Path | None:
    if named := os.environ.get("GAZESMITH_CONNECTION"):
        return Path(named)
    path = transport.default_connection_file()
    return path if not os.environ.get("GAZESMITH_PYTHON") and path.is_file() else None


def _running_backend() -> transport.Connection | None:
    path = _connection_file()
    if path is None:
        return None
    try:
        connection = transport.read_connection(path)
        state.hello = transport.hello(connection)
    except transport.BackendGoneError as error:
        state.hello = None
        if os.environ.get("GAZESMITH_CONNECTION"):
            raise AddonError(
                f"No backend answers at {path}, which GAZESMITH_CONNECTION names. "
                "Start `gazesmith serve` with that connection file."
            ) from error
        return None  # left behind by a server that was killed
    return connection


def _recipe() -> BackendProgram | None:
    device = os.environ.get("GAZESMITH_DEVICE", "auto")
    if python := os.environ.get("GAZESMITH_PYTHON"):
        return BackendProgram(Path(python), device)
    if state.preferred:
        return state.preferred
    if importlib.util.find_spec("gazesmith"):
        return BackendProgram(Path(sys.executable), device)
    return None


def _own_backend() -> OwnBackend:
    recipe = _recipe()
    if recipe is None:
        raise AddonError(NOT_SET_UP)
    with _lock:
        if not (state.own and state.own.alive and state.own.recipe == recipe):
            if state.own:
                state.own.child.stop()
            state.hello = None
            state.own = OwnBackend(recipe)
        return state.own


def ignore_progress(fraction: float) -> None:
    pass
