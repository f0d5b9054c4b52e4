"""Telling the studio network about a box, by multicast DNS."""

import contextlib
import secrets
import sys
from collections.abc import Iterator

import zeroconf

from gazesmith_blender.pairing import SERVICE_TYPE


@contextlib.contextmanager
def announced(hosts: list[str], port: int, facts: dict[str, str]) -> Iterator[None]:
    """Answer searches on the networks of `hosts`. A box that cannot do so still serves."""
    # People read the name among the facts. This one has only to differ from every other.
    label = f"gazesmith-{secrets.token_hex(6)}"
    service = zeroconf.ServiceInfo(
        SERVICE_TYPE,
        f"{label}.{SERVICE_TYPE}",
        port,
        properties=facts,
        server=f"{label}.local.",
        parsed_addresses=hosts,
    )
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(zeroconf.Zeroconf(hosts)).register_service(service)
        except (OSError, zeroconf.Error) as error:
            print(f"Cannot announce this box: {error!r}. Pair by address.", file=sys.stderr)
        yield
