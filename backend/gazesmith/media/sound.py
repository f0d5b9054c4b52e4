"""Sound: reading any common format, or a video's track, and putting it into a clip."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import InputContainer, OutputContainer
from numpy.typing import NDArray

from gazesmith.core.errors import GazesmithError
from gazesmith.media.containers import open_container
from gazesmith.media.sources import Source
from gazesmith_blender.protocol.dialogue import Clip
from gazesmith_blender.protocol.validation import MAX_SPAN_S

CLIP_RATE_HZ = 48_000
_FORMATS = (
    "wav,w64,aiff,caf,au,flac,wv,ogg,mp3,aac,ac3,eac3,amr,asf,mov,matroska,avi,mpeg,mpegts,mxf,flv"
)

Samples = NDArray[np.float32]


def read_sound(source: Source, rate_hz: int) -> Samples:
    """(channels, samples): stereo stays two, and any other layout is mixed down to one."""
    refusal = (
        f"{source} is damaged, or is not sound: WAV, AIFF, FLAC, MP3, Ogg, M4A or a video "
        "with a sound track. Export it again."
    )
    with open_container(source, _FORMATS, refusal) as container:
        stream = container.streams.best("audio")
        if not isinstance(stream, AudioStream) or stream.codec_context is None:
            raise GazesmithError(f"{source} has no sound track. Choose the dialogue's file.")
        pieces, count = [], 0
        for piece in _decode(container, stream, rate_hz):
            pieces.append(piece if len(piece) == 2 else piece.mean(axis=0, keepdims=True))
            count += piece.shape[1]
            if count > MAX_SPAN_S * rate_hz:
                raise GazesmithError(f"{source} is over an hour long. Cut it into scenes.")
    if not count:
        raise GazesmithError(f"{source} holds no sound that can be read. Export it again.")
    channels = max(map(len, pieces))
    sound = np.hstack([np.broadcast_to(each, (channels, each.shape[1])) for each in pieces])
    return np.nan_to_num(sound, copy=False, posinf=0.0, neginf=0.0)


def mix(files: Sequence[Source], clips: Iterable[Clip], rate_hz: int) -> Samples:
    """The clips as they play together, from 0 s: (channels, samples)."""
    mixed, sound, number = np.zeros((1, 0), np.float32), np.zeros((1, 0), np.float32), None
    for clip in sorted(clips, key=lambda clip: (clip.file, -clip.start_s)):
        if number != clip.file:
            sound, number = read_sound(files[clip.file], rate_hz), clip.file
        start, skip = round(clip.start_s * rate_hz), round(clip.skip_s * rate_hz)
        piece = sound[
            :, skip : None if clip.length_s is None else skip + round(clip.length_s * rate_hz)
        ]
        if (missing := start + piece.shape[1] - mixed.shape[1]) > 0:
            mixed = np.pad(mixed, ((0, 0), (0, missing)))
        if len(piece) > len(mixed):
            mixed = mixed.repeat(2, axis=0)
        mixed[:, start : start + piece.shape[1]] += np.float32(clip.volume) * piece
    return mixed


def add_sound_track(container: OutputContainer, sound: Samples) -> AudioStream:
    stream = container.add_stream("aac", CLIP_RATE_HZ, layout=("mono", "stereo")[len(sound) - 1])
    assert isinstance(stream, AudioStream)
    return stream


def write_sound(
    container: OutputContainer, stream: AudioStream, sound: Samples, length_s: float
) -> None:
    """Cut or padded to this length, and turned down if it would clip."""
    whole = np.zeros((len(sound), round(length_s * CLIP_RATE_HZ)), np.float32)
    whole[:, : sound.shape[1]] = sound[:, : whole.shape[1]] / np.abs(sound).max(initial=1)
    frame = av.AudioFrame.from_ndarray(whole, "fltp", stream.layout.name)
    frame.rate, frame.pts = CLIP_RATE_HZ, 0
    container.mux([*stream.encode(frame), *stream.encode(None)])


def _decode(container: InputContainer, stream: AudioStream, rate_hz: int) -> Iterator[Samples]:
    """Up to the end or the break. Joined files may change their rate or layout on the way."""
    resampler, shape = av.AudioResampler("fltp", rate=rate_hz), None

    def resampled(frame: av.AudioFrame | None) -> Iterator[Samples]:
        for each in resampler.resample(frame):
            planes = (
                np.frombuffer(bytes(plane), np.float32, each.samples) for plane in each.planes
            )
            yield np.stack(list(planes))

    with suppress(av.FFmpegError):
        for packet in container.demux(stream):
            with suppress(av.InvalidDataError):
                for frame in packet.decode():
                    if shape not in (None, shape := (frame.rate, frame.layout.name)):
                        yield from resampled(None)
                        resampler = av.AudioResampler("fltp", rate=rate_hz)
                    yield from resampled(frame)
    yield from resampled(None)
