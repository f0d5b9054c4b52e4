"""Running the server: a free loopback port, a new token, and a way for clients to learn both."""

import contextlib
import functools
import os
import secrets
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from gazesmith.core.errors import GazesmithError
from gazesmith.server.connections import Server, bind
from gazesmith.server.guard import admit_local
from gazesmith_blender.core import system
from gazesmith_blender.core.files import check_output
from gazesmith_blender.protocol import transport, wire

if TYPE_CHECKING:
    from gazesmith.server.routes import Service


def serve_user(
    device: str,
    path: Path,
    also: Callable[["Service"], AbstractContextManager[object]] = contextlib.nullcontext,
) -> None:
    """Serve until interrupted, to whoever can read the connection at `path`, and inside `also`."""
    # uvicorn raises the signal again once it has stopped; this lets the file be removed.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with contextlib.suppress(KeyboardInterrupt):
        service = _load(device)
        with also(service), _listening(service) as (server, connection):
            transport.write_connection(connection, path)
            try:
                print(f"Ready. The connection is in {path}. Press Ctrl+C to stop.", flush=True)
                server.run()
            finally:
                with contextlib.suppress(GazesmithError):
                    if transport.read_connection(path) == connection:
                        path.unlink()


def serve_parent(device: str) -> None:
    """Serve the process that started this one, and end when it does, however it does."""
    lifeline = system.take_stdin()

    def exit_with_parent() -> None:
        with contextlib.suppress(OSError):
            lifeline.read()
        os._exit(0)

    threading.Thread(target=exit_with_parent, daemon=True).start()
    with _listening(_load(device)) as (server, connection):
        print(transport.ANNOUNCEMENT + wire.encode(connection).decode(), flush=True)
        server.run()


@contextlib.contextmanager
def _listening(service: "Service") -> Iterator[tuple[Server, transport.Connection]]:
    from gazesmith.server.routes import create_app, local_routes

    with bind(transport.HOST, 0) as listener:
        connection = transport.Connection(
            listener.getsockname()[1], secrets.token_urlsafe(32), secrets.token_urlsafe(16)
        )
        admit = functools.partial(admit_local, connection)
        app = create_app(service, admit, connection.instance)
        app.include_router(local_routes(service))
        yield Server(app, listener), connection


def _load(device: str) -> "Service":
    from gazesmith.server.routes import load_service  # which takes seconds to import

    return load_service(device)


def check_vacant(path: Path) -> None:
    """Only the connection file of a server that has gone may be replaced."""
    check_output(path)
    if not path.exists():
        return
    cure = "or name another file with --connection-file."
    try:
        connection = transport.read_connection(path)
    except GazesmithError:
        raise GazesmithError(f"{path} is not a connection file. Remove it, {cure}") from None
    try:
        transport.hello(connection)
    except transport.BackendGoneError:
        return
    except GazesmithError:
        pass  # it answers, in another version
    raise GazesmithError(f"A backend is already running with {path}. Use it, stop it, {cure}")
