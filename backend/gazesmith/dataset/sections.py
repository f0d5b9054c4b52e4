"""The sections of a dataset's config, and the values that each setting may take.

A setting that is added must default to doing nothing, so that stored configs keep their pictures.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated

from pydantic import AfterValidator, Field

from gazesmith.core.settings import Rule, Section, number, one_of, several, whole
from gazesmith.motion.plan.style import style_names
from gazesmith_eye.anatomy import Vector
from gazesmith_eye.distortion import Distortion

_SHARE = number(0, 1)
_ANYWHERE = number(-10_000, 10_000)
_IN_FRONT = several(_ANYWHERE, _ANYWHERE, number(10, 10_000), form="[x, y, z]")
_NOT_FORWARD = several(_ANYWHERE, _ANYWHERE, number(-10_000, 5), form="[x, y, z]")
_SIZE = several(*[whole(16, 4096)] * 2, form="[width, height]")
_FOCAL = several(*[number(10, 1e6)] * 2, form="[x, y]", or_one=True)
_PIXEL = several(_ANYWHERE, _ANYWHERE, form="[x, y]")
_LAMPS = Rule(
    Annotated[tuple[_IN_FRONT.kind, ...], Field(max_length=32)],  # type: ignore[name-defined]
    f"a list of up to 32, each {_IN_FRONT.wanted}",
)
_RADII = several(*[number(4, 20_000)] * 2, form="[x, y]", or_one=True)
_COEFFICIENTS = Rule(
    Annotated[tuple[number(-1e7, 1e7).kind, ...], Field(max_length=14)],  # type: ignore[misc]
    "a list of OpenCV's coefficients",
)
_SKEW, _MODEL = number(-1000, 1000), one_of(("pinhole", "fisheye"))
_SHADING = several(*[number(-6, 6)] * 5, form="[x, y, xx, xy, yy]")
_SHADING_SCATTER = several(*[number(0, 3)] * 5, form="[x, y, xx, xy, yy]", or_one=True)
_BORDERS = several(*[whole(0, 2048)] * 4, form="[left, top, right, bottom]", or_one=True)

Span = tuple[float, float]  # something is drawn evenly between the two
_NONE, _SAME = (0.0, 0.0), (1.0, 1.0)


def span(low: float, high: float) -> Rule:
    def in_order(ends: Span) -> Span:
        if ends[0] > ends[1]:
            raise ValueError
        return ends

    pair = several(*[number(low, high)] * 2, form="[low, high]", or_one=True)
    return Rule(Annotated[pair.kind, AfterValidator(in_order)], pair.wanted)


def _deviations(most: float) -> Rule:
    return several(*[number(0, most)] * 3, form="[x, y, z]", or_one=True)


@dataclass(frozen=True)
class Gaze(Section):
    x_deg: Annotated[Span, span(-50, 50)]  # to the looker's right, from between the eyes
    y_deg: Annotated[Span, span(-45, 40)]
    distance_mm: Annotated[Span, span(150, 1e6)]  # at which the eyes converge
    pupil_mm: Annotated[Span, span(1, 8)]  # the diameter of the hole in the iris
    droop: Annotated[Span, span(0, 1)]  # how far the lids hang between blinks


@dataclass(frozen=True)
class Stills(Section):
    per_session: Annotated[int, whole(1, 1_000_000)] = 32
    blinking: Annotated[float, number(0, 1)] = 0.1  # the share that are caught in a blink
    moving: Annotated[float, _SHARE] = 0.1  # and in a saccade, which only a shutter shows


@dataclass(frozen=True)
class Sequences(Section):
    fps: Annotated[float, number(1, 2000)] = 120.0
    seconds: Annotated[float, number(0.01, 600)] = 4.0
    style: Annotated[str, one_of(style_names())] = "natural"
    look_s: Annotated[Span, span(0.15, 600)] = 0.3, 1.2  # from one new target to the next
    pursuit: Annotated[float, number(0, 1)] = 0.15  # the share of targets that move


@dataclass(frozen=True, kw_only=True)
class Intrinsics(Section):
    """The left eye's camera, where a calibration tells it from the right eye's."""

    focal_px: Annotated[tuple[float, float] | None, _FOCAL] = None
    principal_px: Annotated[tuple[float, float] | None, _PIXEL] = None
    skew_px: Annotated[float, _SKEW] = 0.0
    model: Annotated[str, _MODEL] = "pinhole"
    distortion: Annotated[tuple[float, ...], _COEFFICIENTS] = ()


@dataclass(frozen=True, kw_only=True)
class Lens(Section):
    """Places are the right eye's, in its head frame. The left eye has their mirror image."""

    size_px: Annotated[tuple[int, int], _SIZE]
    focal_px: Annotated[tuple[float, float], _FOCAL]
    position_mm: Annotated[Vector, _IN_FRONT]
    target_mm: Annotated[Vector, _NOT_FORWARD]
    principal_px: Annotated[tuple[float, float] | None, _PIXEL] = None
    skew_px: Annotated[float, _SKEW] = 0.0
    model: Annotated[str, _MODEL] = "pinhole"
    distortion: Annotated[tuple[float, ...], _COEFFICIENTS] = ()
    aperture_mm: Annotated[float, number(0, 100)] = 0.0  # at 0, every depth is sharp
    focus_mm: Annotated[Span | None, span(5, 1e6)] = None  # by default, on the target
    roll_deg: Annotated[float, number(-180, 180)] = 0.0
    turn_deg: Annotated[Span, span(-360, 360)] = _NONE  # more roll, the same way for both eyes
    zoom: Annotated[Span, span(0.1, 10)] = _SAME  # times the focal length
    stretch: Annotated[Span, span(0.25, 4)] = _SAME  # and times that across


@lru_cache(4)
def distortion_of(lens: Intrinsics | Lens) -> Distortion | None:
    if lens.model == "fisheye":
        return Distortion(lens.distortion or (0.0,) * 4, fisheye=True)
    return Distortion(lens.distortion) if any(lens.distortion) else None


@dataclass(frozen=True)
class Slippage(Section):
    """Standard deviations. The cameras and lamps move as one, and turn about the nose's bridge."""

    fit_mm: Annotated[Vector, _deviations(100)]  # from one session to the next
    fit_deg: Annotated[Vector, _deviations(15)]
    drift_mm: Annotated[Vector, _deviations(100)]  # within a session
    drift_deg: Annotated[Vector, _deviations(10)]
    orbit_deg: Annotated[Vector, _deviations(30)] = 0.0, 0.0, 0.0  # by session, about the eye
    reach: Annotated[float, number(0, 0.4)] = 0.0  # and the log of their distance from it


@dataclass(frozen=True)
class Lamps(Section):
    positions_mm: Annotated[tuple[Vector, ...], _LAMPS]
    radius_mm: Annotated[float, number(0.05, 2000)]
    ambient: Annotated[Span, span(0, 1)]
    scatter_mm: Annotated[Vector, _deviations(5000)] = 0.0, 0.0, 0.0  # each lamp's, by session
    beam: Annotated[Span, span(0, 200)] = 2.0, 2.0  # a lamp dims as this power of the cosine
    glints: Annotated[float, number(0, 100)] = 1.0  # times their usual brightness


@dataclass(frozen=True)
class Sensor(Section):
    exposure: Annotated[Span, span(0.02, 20)]  # at 1, matte white just saturates
    gamma: Annotated[Span, span(0.5, 3)]
    vignette: Annotated[Span, span(0, 0.99)]  # the share of light lost in the corners
    blur_px: Annotated[Span, span(0, 20)]
    black_level: Annotated[Span, span(0, 128)]  # these three are in levels of 255
    read_noise: Annotated[Span, span(0, 64)]
    shot_noise: Annotated[Span, span(0, 64)]  # at white
    grain_px: Annotated[Span, span(0, 4)] = _NONE  # how far the noise is smeared
    contrast: Annotated[Span, span(-1, 1)] = _NONE  # an S in the tone curve
    sharpen: Annotated[Span, span(0, 5)] = _NONE
    jpeg_quality: Annotated[Span | None, span(5, 100)] = None
    level: Annotated[Span | None, span(1, 254)] = None  # the median that auto-exposure seeks
    shading: Annotated[tuple[float, ...], _SHADING] = (0.0,) * 5  # the log of uneven light
    shading_scatter: Annotated[tuple[float, ...], _SHADING_SCATTER] = (0.0,) * 5
    shutter_ms: Annotated[Span, span(0, 100)] = _NONE
    flicker: Annotated[float, number(0, 1)] = 0.0  # the deviation of each picture's log exposure
    borders_px: Annotated[tuple[int, int, int, int], _BORDERS] = 0, 0, 0, 0


@dataclass(frozen=True)
class Rim(Section):
    """The edge of a lens or an eyepiece. By default it touches the picture's four sides."""

    centre_px: Annotated[tuple[float, float] | None, _PIXEL] = None
    radii_px: Annotated[tuple[float, float] | None, _RADII] = None
    scatter_px: Annotated[float, number(0, 1000)] = 0.0  # the centre's deviation, by session
    blur_px: Annotated[Span, span(0.3, 500)] = 4.0, 4.0
    ring_px: Annotated[Span, span(0, 1000)] = _NONE  # the width of a black band round it
    level: Annotated[Span, span(0, 255)] = _NONE  # beyond that


@dataclass(frozen=True)
class Faces(Section):
    variety: Annotated[str, one_of(("usual", "wide"))] = "usual"
    extent: Annotated[str, one_of(("head", "boundless"))] = "head"  # the latter fills any frame
    iris_tone: Annotated[Span, span(0.05, 4)] = _SAME  # times its usual albedo, by person
    sclera_tone: Annotated[Span, span(0.05, 4)] = _SAME


@dataclass(frozen=True)
class Wear(Section):
    """The share of sessions to which each is worn."""

    spectacles: Annotated[float, _SHARE] = 0.0
    contacts: Annotated[float, _SHARE] = 0.0
    mascara: Annotated[float, _SHARE] = 0.0
    liner: Annotated[float, _SHARE] = 0.0
    shadow: Annotated[float, _SHARE] = 0.0
    power_d: Annotated[Span | None, span(-12, 8)] = None  # by default, what the eye needs
    reflectance: Annotated[Span | None, span(0, 0.3)] = None  # of each face of a spectacle lens
