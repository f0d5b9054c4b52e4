"""Video: reading it frame by frame with its own timestamps, and writing it as H.264."""

import heapq
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import av
import numpy as np
from av.container import InputContainer, OutputContainer
from av.video.reformatter import ColorRange, Colorspace, Interpolation, VideoReformatter
from av.video.stream import VideoStream
from PIL import Image

from gazesmith.core.errors import GazesmithError
from gazesmith.media.containers import open_container
from gazesmith.media.pictures import (
    Picture,
    check_size,
    has_colour,
    on_black,
    to_bytes,
    white_level,
)
from gazesmith.media.sound import Samples, add_sound_track, write_sound
from gazesmith.media.sources import Source
from gazesmith_blender.core.files import atomic_path

MAX_PIXELS = 9_000_000  # 4K
_FORMATS = "mov,matroska,avi,mpeg,mpegts,asf,flv,ogg,mjpeg,jpeg_pipe,h264,yuv4mpegpipe"
_SAMPLES = 6  # places in a video at which to look for colour
# The quick conversions darken every level by up to two.
_EXACTLY = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT

_CONTAINERS = {".mp4": "mp4", ".mov": "mov", ".mkv": "matroska"}
_BT709 = 1  # FFmpeg's code
# Players guess the colours of an untagged clip from its size.
_FOR_VIEWING = {"crf": "16", "color_primaries": "bt709", "color_trc": "iec61966-2-1"}
# A fixed number of threads gives the same bytes on every computer.
_FOR_TRACKING = {"crf": "14", "preset": "veryfast", "bf": "0", "threads": "2"}


@dataclass(frozen=True)
class Frame:
    index: int
    time: Fraction  # in seconds, exactly as the file has it
    duration: Fraction
    picture: Picture | None  # None if it is damaged

    @property
    def time_s(self) -> float:
        return float(self.time)


@dataclass(frozen=True)
class Video:
    """A video file. Its size is the upright one, as a player shows it."""

    path: Source
    width: int
    height: int
    colour: bool
    rate_hz: Fraction  # on average
    start_s: float
    duration_s: float | None  # as the file claims
    tick: Fraction  # every timestamp is a whole number of these seconds
    pixel_aspect: Fraction
    white: float | None  # the level of white, in a 16-bit grey video
    turn: tuple[bool, int, int]  # whether to swap rows and columns, then the step along each

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.height, self.width, 3) if self.colour else (self.height, self.width)

    def frames(self) -> Generator[Frame]:
        """Every frame in the order shown, damaged ones too. Holds a few in memory at most."""
        reformatter = VideoReformatter()
        with _opened(self.path) as (container, stream):
            usual, due = max(1, round(1 / (self.rate_hz * self.tick))), 0
            for index, (stamp, frame) in enumerate(_decode(container, stream)):
                stamp = due if stamp is None else stamp
                ticks = (frame.duration if frame is not None else 0) or usual
                due = stamp + ticks
                picture = None if frame is None else self._picture(frame, reformatter)
                yield Frame(index, stamp * self.tick, ticks * self.tick, picture)

    def samples(self, progress: Callable[[float], None]) -> Iterator[Picture]:
        """Pictures ever further apart: a video may be short, or open on many dark frames."""
        due = 0
        for frame in self.frames():
            progress(0.0)  # which is how a job is cancelled
            if frame.picture is not None and frame.index >= due:
                due = frame.index + 1 + frame.index // 3
                yield frame.picture

    def fraction_done(self, frame: Frame) -> float:
        if not self.duration_s:
            return 0.0
        return min(1.0, max(0.0, (frame.time_s - self.start_s) / self.duration_s))

    def missing_s(self, last: Frame) -> float:
        """How much sooner than it claims the video ended, if by more than rounding."""
        missing = self.start_s + (self.duration_s or 0) - float(last.time + last.duration)
        return missing if self.duration_s and missing > max(0.25, 3 / float(self.rate_hz)) else 0.0

    def _picture(self, frame: av.VideoFrame, reformatter: VideoReformatter) -> Picture:
        swap, down, across = self.turn
        width, height = (self.height, self.width) if swap else (self.width, self.height)
        layout = "gray16le" if self.white else "rgb24" if self.colour else "gray"
        plain = reformatter.reformat(
            frame, width, height, layout, interpolation=_EXACTLY, dst_color_range=ColorRange.JPEG
        )
        pixels = plain.to_ndarray()
        pixels = to_bytes(pixels, self.white) if self.white else pixels
        return np.array((pixels.swapaxes(0, 1) if swap else pixels)[::down, ::across], order="C")


def read_video(path: Source) -> Video:
    """Describe a video, from its header and a few of its frames."""
    with _opened(path) as (container, stream):
        frames = (frame for _, frame in _decode(container, stream) if frame is not None)
        first = next(frames, None)
        if first is None:
            raise GazesmithError(f"No frame of {path} can be read. Copy or export it again.")
        check_size(path, first.width, first.height, MAX_PIXELS)
        tick = stream.time_base or Fraction(1, 90_000)
        start, duration_s = stream.start_time or 0, None
        if stream.duration:
            duration_s = float(stream.duration * tick)
        elif container.duration and len(container.streams) == 1:  # Matroska's counts from zero
            duration_s = container.duration / av.time_base - float(start * tick)
        samples = [first]
        span = round((duration_s or (container.duration or 0) / av.time_base) / tick)
        for place in range(1, _SAMPLES):  # many recordings open on black
            with suppress(av.FFmpegError, OverflowError):
                container.seek(start + span * place // (_SAMPLES - 1), stream=stream)
                samples += islice(container.decode(stream), 1)
        white = None
        if first.format.name.startswith("gray16"):
            white = white_level(max(float(sample.to_ndarray().max()) for sample in samples))
        turn = _turn(first)
        width, height = (first.height, first.width) if turn[0] else (first.width, first.height)
        aspect = stream.sample_aspect_ratio or Fraction(1)
        return Video(
            path, width, height,
            colour=any(has_colour(np.asarray(one.to_rgb().to_ndarray())) for one in samples),
            rate_hz=stream.average_rate or stream.guessed_rate or Fraction(25),
            start_s=float(start * tick), duration_s=duration_s, tick=tick,
            pixel_aspect=1 / aspect if turn[0] else aspect, white=white, turn=turn,
        )  # fmt: skip


@contextmanager
def _opened(path: Source) -> Iterator[tuple[InputContainer, VideoStream]]:
    refusal = (
        f"{path} is damaged or unfinished, or is not an MP4, MOV, MKV, WebM, AVI or MPEG "
        "video. Copy or export it again."
    )
    with open_container(path, _FORMATS, refusal) as container:
        stream = container.streams.best("video")
        if not isinstance(stream, VideoStream) or stream.codec_context is None:
            raise GazesmithError(f"{path} has no video that can be read. Export it as H.264.")
        if stream.width and stream.height:
            check_size(path, stream.width, stream.height, MAX_PIXELS)
        # For a stream that outgrows its header. The decoder counts its padding too.
        stream.codec_context.options = {"max_pixels": str(2 * MAX_PIXELS)}
        stream.codec_context.thread_count = 1  # threads would hide which frames are damaged
        yield container, stream


def _decode(
    container: InputContainer, stream: VideoStream
) -> Iterator[tuple[int | None, av.VideoFrame | None]]:
    """Each timestamp, with its frame or with None where a packet gave no sound frame."""
    # AVI has no times of showing. It has one slot after another, filled in the order of showing.
    slots = container.format.name == "avi"
    awaited: list[int] = []
    for packet in _packets(container, stream):
        stamp = None if packet is None else packet.dts if slots else packet.pts
        if packet is not None and stamp is not None and not packet.is_discard:
            heapq.heappush(awaited, stamp)
        try:
            frames = stream.codec_context.decode(packet)
        except av.FFmpegError:
            frames = []
            if packet is not None and stamp is None:
                yield None, None
            elif slots and awaited:
                yield heapq.heappop(awaited), None
        for frame in frames:
            shown = awaited[0] if slots and awaited else frame.pts
            while awaited and shown is not None and awaited[0] < shown:
                lost = heapq.heappop(awaited)
                if not frame.interlaced_frame:  # whose second field has a packet of its own
                    yield lost, None
            if awaited and awaited[0] == shown:
                heapq.heappop(awaited)
            yield shown, None if frame.is_corrupt else frame
    for lost in sorted(awaited):
        yield lost, None


def _packets(container: InputContainer, stream: VideoStream) -> Iterator[Any]:
    """The packets up to the end or the break, then None, which empties the decoder."""
    with suppress(av.FFmpegError, IndexError):  # IndexError: damage can look like a new stream
        yield from (packet for packet in container.demux(stream) if packet.size)
    yield None


def _turn(frame: av.VideoFrame) -> tuple[bool, int, int]:
    """What the display matrix asks for: quarter turns and mirrors."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False, 1, 1
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    if abs(b) > abs(a):
        return True, 1 if b > 0 else -1, 1 if c > 0 else -1
    return False, 1 if d >= 0 else -1, 1 if a >= 0 else -1


class H264Writer:
    """Adds pictures of one shape to a container. Times are in seconds, and rounded to a `tick`."""

    def __init__(
        self, container: OutputContainer, rate_hz: Fraction, tick: Fraction, options: dict[str, str]
    ) -> None:
        stream = container.add_stream("libx264", rate_hz.limit_denominator(1001), options)
        assert isinstance(stream, VideoStream)
        codec = stream.codec_context
        stream.time_base = codec.time_base = tick
        codec.colorspace, codec.color_range = _BT709, ColorRange.MPEG
        self.stream, self._container = stream, container
        self._tick, self._reformatter = tick, VideoReformatter()
        self.moved = 0  # pictures whose time was not after the one before
        self._durations: dict[int | None, int] = {}
        self._latest: int | None = None

    def write(self, picture: Picture, time: Fraction, duration: Fraction) -> None:
        stream, stamp, (height, width) = self.stream, round(time / self._tick), picture.shape[:2]
        if self._latest is None:
            stream.width, stream.height = width, height
            # Every player opens 4:2:0, but it cannot hold an odd size.
            stream.pix_fmt = "yuv444p" if width % 2 or height % 2 else "yuv420p"
        elif stamp <= self._latest:
            stamp = self._latest + 1
            self.moved += 1
        assert (width, height) == (stream.width, stream.height), "the encoder would scale it"
        frame = self._reformatter.reformat(
            av.VideoFrame.from_ndarray(picture, "rgb24" if picture.ndim == 3 else "gray"),
            format=stream.pix_fmt, dst_colorspace=Colorspace.ITU709, interpolation=_EXACTLY,
            src_color_range=ColorRange.JPEG, dst_color_range=ColorRange.MPEG,
        )  # fmt: skip
        frame.pts, frame.time_base = stamp, self._tick
        self._latest, self._durations[stamp] = stamp, round(duration / self._tick)
        self._encode(frame)

    def finish(self) -> None:
        self._encode(None)

    def _encode(self, frame: av.VideoFrame | None) -> None:
        for packet in self.stream.encode(frame):
            packet.duration = self._durations.pop(packet.pts)
            self._container.mux(packet)


def check_video_path(path: Path) -> None:
    if path.suffix.lower() not in _CONTAINERS:
        raise GazesmithError(
            f"Cannot write a video named {path.name}. End its name in .mp4, .mov or .mkv."
        )


@contextmanager
def write_video_like(like: Video, file: BinaryIO, suffix: str) -> Iterator[H264Writer]:
    """A writer that keeps the timestamps of `like`, which Matroska rounds to a millisecond.

    Nothing else of it is copied: no tags, sound or data.
    """
    kind = _CONTAINERS[suffix.lower()]
    # Fine enough that a repeated timestamp can be moved by a tick that nobody notices.
    per_second = like.tick.denominator * -(-10_000 // like.tick.denominator)
    options = {"fflags": "+bitexact"}
    if kind != "matroska":  # the movie's scale is that of the first frame's time
        options |= {"movie_timescale": str(per_second), "video_track_timescale": str(per_second)}
    with av.open(file, "w", kind, container_options=options) as container:
        writer = H264Writer(container, like.rate_hz, Fraction(1, per_second), _FOR_TRACKING)
        writer.stream.codec_context.sample_aspect_ratio = like.pixel_aspect
        yield writer
        writer.finish()


def write_clip(
    path: Path,
    pictures: Iterable[Image.Image],
    fps: float,
    comment: str,
    sound: Samples | None = None,
) -> None:
    """A clip that every player opens. An odd size gains a row or a column. `sound` is at 48 kHz."""
    step = 1 / Fraction(fps).limit_denominator(1001)
    with (
        atomic_path(path) as scratch,
        av.open(str(scratch), "w", options={"movflags": "+faststart"}) as container,
    ):
        container.metadata["comment"] = comment
        writer = H264Writer(container, 1 / step, step, _FOR_VIEWING)
        track = None if sound is None else add_sound_track(container, sound)
        for index, picture in enumerate(pictures):
            padding = (0, picture.height % 2), (0, picture.width % 2), (0, 0)
            writer.write(np.pad(np.asarray(on_black(picture)), padding, "edge"), index * step, step)
        writer.finish()
        if track and sound is not None:
            write_sound(container, track, sound, float((index + 1) * step))
