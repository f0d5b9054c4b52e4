"""Adding life to one character, and taking it off or baking it."""

from collections.abc import Callable
from contextlib import closing
from os import PathLike

import bpy
from bpy.types import Object
from numpy.typing import ArrayLike

from ..connection import recordings, session
from ..core.footage import holds_video
from ..core.steps import finish
from ..layer import attach, freshness
from ..layer.bake import Baked, bake_steps
from ..layer.freshness import Status
from ..layer.job import Job, Report
from ..layer.recording import Link, curve_of, link_of, link_to
from ..layer.settings import Dials, Settings
from ..layer.store import ensure_layer, whole
from ..protocol.performance import Curve
from ..rig.find import find_characters

_SAMPLING_SHARE = 0.4  # of the progress bar
_TRACKING_SHARE = 0.7
_PROGRESS_EVERY_S = 0.1


def characters() -> list[Object]:
    """The characters in the scene."""
    return find_characters(bpy.context.scene)


def settings(character: Object) -> Settings:
    """The character's persona, style, seed and so on. Set them, then call `add_life`."""
    return whole(character).gazesmith


def dials(character: Object) -> Dials:
    """The amounts that can be keyed. They are on an Empty of the layer, made here if need be."""
    return ensure_layer(whole(character), bpy.context.scene).ensure_dials().gazesmith_dials


def add_life(
    character: Object,
    *,
    gaze: tuple[ArrayLike, ArrayLike] | Curve | None = None,
    signal: str = "eye",
    progress: Callable[[float], None] | None = None,
) -> Report:
    """Perform the character's eyes, on a layer that replaces any earlier one.

    gaze: times in seconds (N,) and angles in degrees (N, 2), to follow in place of the rig's keys.
        The first sample falls on the first frame, and the last is held. NaN marks a gap.
        Without it, a layer that `import_recording` made reads its recording again.
    signal: "eye", or "tracker" to keep the noise that an eye tracker would record.
    progress: called with 0 to 1. Raising from it cancels.
    """
    character, tell = whole(character), progress or session.ignore_progress
    if gaze is None and (link := link_of(character)):
        return _follow(character, link, signal, tell)
    if gaze is not None and not isinstance(gaze, Curve):
        gaze = recordings.read_samples(curve_of(gaze), lambda _: tell(0.0))
    return _perform(Job(character, curve=gaze, signal=signal), tell)


def import_recording(
    character: Object,
    path: str | PathLike[str],
    *,
    head: bool = True,
    columns: str | None = None,
    screen_px: tuple[float, float] | None = None,
    screen_mm: tuple[float, float] | None = None,
    distance_mm: float | None = None,
    fov_deg: tuple[float, float] | None = None,
    sample_rate_hz: float | None = None,
    face: int | None = None,
    lens_s: float | None = None,
    mirrored: bool = False,
    progress: Callable[[float], None] | None = None,
) -> Report:
    """Add life that follows a tracker's file or a face video: gaze, and any lids, pupils and head.

    The recording starts on the first frame. The layer remembers the path, for `add_life`.

    head: False leaves the head to the animator.
    The rest says what the file does not, as for `gazesmith.read_gaze`.
    """
    link = link_to(
        path, head, columns=columns, screen_px=screen_px, screen_mm=screen_mm,
        distance_mm=distance_mm, fov_deg=fov_deg, sample_rate_hz=sample_rate_hz,
        face=face, lens_s=lens_s, mirrored=mirrored or None,
    )  # fmt: skip
    return _follow(whole(character), link, "eye", progress or session.ignore_progress)


def remove(character: Object) -> None:
    """Take the layer off, with its dials and markers. The character's settings stay."""
    attach.remove_layer(whole(character), bpy.context.scene)


def status(character: Object) -> Status:
    """Whether the character has a layer, and whether that still fits. Changes nothing."""
    return freshness.status(whole(character), bpy.context.scene)


def bake(character: Object, *, tolerance_deg: float = 0.25) -> Baked:
    """Turn the layer into few ordinary keys, in copies of the actions, and remove it."""
    return finish(bake_steps(whole(character), bpy.context.scene, tolerance_deg))


def _follow(character: Object, link: Link, signal: str, tell: Callable[[float], None]) -> Report:
    path = link.file()
    share = _TRACKING_SHARE if holds_video(path) else 0.0
    curve = recordings.read_recording(path, link.options, lambda done: tell(share * done))
    job = Job(character, curve=curve, signal=signal, link=link)
    return _perform(job, lambda done: tell(share * (1 - done) + done))


def _perform(job: Job, tell: Callable[[float], None]) -> Report:
    session.start_early()
    with closing(job):
        while (done := job.sample(_PROGRESS_EVERY_S)) < 1.0:
            tell(_SAMPLING_SHARE * done)
    take = session.perform(job.shot(), lambda done: tell(_SAMPLING_SHARE * (1 - done) + done))
    tell(1.0)
    return job.apply(take)
