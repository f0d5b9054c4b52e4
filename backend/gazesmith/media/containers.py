"""Opening a user's video or sound with FFmpeg, which is let read nothing else."""

from collections.abc import Iterator
from contextlib import contextmanager

import av
from av.container import InputContainer

from gazesmith.core.errors import GazesmithError
from gazesmith.media.sources import Source, open_source


@contextmanager
def open_container(source: Source, formats: str, refusal: str) -> Iterator[InputContainer]:
    """`formats` lists FFmpeg's demuxers. `refusal` is the error for a file that none can read."""
    # FFmpeg goes by content, and a playlist named clip.mp4 would have it open other files and URLs.
    options = {"format_whitelist": formats, "protocol_whitelist": "none"}
    with open_source(source) as file:
        try:
            container = av.open(file, "r", container_options=options, metadata_errors="ignore")
        except (av.FFmpegError, OSError) as error:
            raise GazesmithError(refusal) from error
        with container:
            yield container
