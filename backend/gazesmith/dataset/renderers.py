"""One picture to render, and the renderers that need no PyTorch: the tracer and Cycles."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from gazesmith.farm import stop_if_abandoned
from gazesmith.media.filters import sample_plane
from gazesmith.shots.blender import Blender, blender_version
from gazesmith_eye.anatomy import Anatomy, refractive_index
from gazesmith_eye.camera import MAX_SIZE_PX, Camera
from gazesmith_eye.errors import EyeError
from gazesmith_eye.face.complexion import TILE_MM, TILE_PX, grow_hair, microrelief, skin_albedo
from gazesmith_eye.face.eyeball import Albedo
from gazesmith_eye.face.render import MADE_BY, render
from gazesmith_eye.face.surface import Face, shape_skin
from gazesmith_eye.face.visibility import Lighting, Visibility, find_visible
from gazesmith_eye.fields import Field
from gazesmith_eye.pose import Array, Pose, eye_to_head
from gazesmith_eye.scanlines import Labels
from gazesmith_eye.solver import Features, solve
from gazesmith_eye.textures.mesh import build_eyeball
from gazesmith_eye.textures.sclera import MAP_WIDTH_MM
from gazesmith_eye.tracer import Light

_PAINTED_LIMBUS_MM = 1.1
_WIDEST_SLOPE = 2.75  # of a ray from the axis: 70°

Arrays = dict[str, Any]


@dataclass(frozen=True)
class Setup:
    """All is in the head frame of this eye, in mm. See `gazesmith_eye.anatomy`."""

    person: int  # the seed of the iris, the sclera and the face
    anatomy: Anatomy  # has the side
    pose: Pose  # one pose, whose `lid_closure` is never None
    camera: Camera  # has the wavelength
    lights: tuple[Light, ...]  # white; at the origin each gives an equal part of the direct light
    ambient: float  # the share of the light at the origin that comes evenly from all round
    colour: bool  # if not, infrared
    face: Face
    beam: float = 2.0  # as in `Lighting`
    tones: tuple[float, float] = 1.0, 1.0  # times the albedo of the iris, and of the sclera
    glints: float = 1.0  # as in `Lighting`

    @property
    def lighting(self) -> Lighting:
        return Lighting(self.lights, self.ambient, self.glints, self.beam)

    def albedo(self, own: Albedo | None = None) -> Albedo:
        """The person's, or `own`, in this setup's tones."""
        own = own or Albedo.draw(self.person, self.anatomy.side, self.colour)
        return Albedo(own.iris * self.tones[0], own.sclera * self.tones[1])

    def features(self) -> Features:
        """The two ellipses and the glints, as if there were no lids."""
        lights_mm = [light.position_mm for light in self.lights]
        return solve(self.anatomy, replace(self.pose, lid_closure=None), self.camera, lights_mm)


@dataclass(frozen=True)
class Rendering:
    """What reaches the sensor, which adds exposure, vignetting, blur and noise."""

    # (H, W, 3) RGB or (H, W, 1), linear. Matte white that faces the lights at the origin is 1.
    light: Field
    visible: Visibility

    @property
    def labels(self) -> Labels:
        return self.visible.labels


class Renderer(Hashable, Protocol):
    """It is pickled and sent to workers, so it holds settings only."""

    def made_by(self) -> dict[str, str]:
        """The models and programs that decide its pixels. It raises if one is missing."""

    def render(self, setups: Sequence[Setup]) -> Iterator[Rendering]:
        """One for each setup, in order, and the same whatever other setups come with it."""


@dataclass(frozen=True)
class Tracer:
    def made_by(self) -> dict[str, str]:
        return {"renderer": MADE_BY}

    def render(self, setups: Sequence[Setup]) -> Iterator[Rendering]:
        for setup in setups:
            visible = visibility_of(setup)
            light = render(visible, setup.lighting, setup.colour, setup.albedo())
            yield Rendering(light, visible)


def visibility_of(setup: Setup) -> Visibility:
    return find_visible(setup.face, setup.anatomy, setup.pose, setup.camera)


@dataclass(frozen=True)
class Cycles:
    """Lays out each picture as arrays, which `shots/scenes/labelled.py` renders.

    The eyeball lies on the tracer's surfaces, and the face is the tracer's own, so its labels hold.
    """

    samples: int
    blender: Path | None = None

    def made_by(self) -> dict[str, str]:
        return {
            "renderer": f"cycles-1, {self.samples} samples",
            "blender": blender_version(self.blender),
            "cornea": "refracts what the camera sees, and lets light in unbent",
        }

    def render(self, setups: Sequence[Setup]) -> Iterator[Rendering]:
        with Blender(self.blender, watch=stop_if_abandoned) as blender:
            stage, picture = blender.scratch / "stage.npz", blender.scratch / "picture.npy"
            for setup in setups:
                pinhole, places_px = _as_pinhole(setup.camera)
                optics = _camera_and_lights(pinhole, setup.lighting)
                np.savez(stage, **_eyeball(setup), **_face(setup), **optics)
                arguments = {"stage_path": stage, "samples": self.samples, "picture": picture}
                blender.call("gazesmith.shots.scenes.labelled:render_stage", arguments)
                light = np.load(picture)[..., : 3 if setup.colour else 1].copy()
                if places_px is not None:
                    light = np.atleast_3d(sample_plane(light, *places_px))
                yield Rendering(light, visibility_of(setup))


def _as_pinhole(camera: Camera) -> tuple[Camera, Array | None]:
    """One that Blender can be, and (2, H, W) where in its picture each of this one's pixels is."""
    if camera.distortion is None and camera.warp is None and not camera.skew_px:
        return camera, None
    pixels = np.stack(np.meshgrid(*map(np.arange, camera.size_px)), -1)
    seen = camera.directions(pixels) @ camera.axes.T
    slopes = np.nan_to_num(seen[..., :2] / seen[..., 2:], nan=np.inf)
    if np.abs(slopes).max() > _WIDEST_SLOPE:
        raise EyeError("This camera sees more than 140° across, which only the tracer can render.")
    low, high = slopes.min(axis=(0, 1)), slopes.max(axis=(0, 1))
    focal_px = min(camera.px_per_rad, (MAX_SIZE_PX - 4) / (high - low).max())
    (width, height), (x, y) = (focal_px * (high - low) + 4).astype(int), 1 - focal_px * low
    size_px, places = (int(width), int(height)), (camera.position_mm, camera.target_mm, camera.up)
    pinhole = Camera(size_px, focal_px, *places, (x, y), camera.wavelength_nm)
    return pinhole, np.moveaxis(focal_px * slopes + (x, y), -1, 0)


def _eyeball(setup: Setup) -> Arrays:
    anatomy = setup.anatomy
    setup.pose.check_fits(anatomy)
    ball, albedo = build_eyeball(anatomy), setup.albedo()
    rotation, shift_mm = eye_to_head(anatomy, setup.pose)
    placement = np.eye(4)
    placement[:3] = np.c_[rotation, shift_mm - rotation[:, 2] * ball.apex_z_mm]
    # The sclera's map has a limbus painted on, wider than the labels'. Both surfaces skip it.
    limbus_uv = np.abs(ball.cornea.uvs - 0.5).max() + _PAINTED_LIMBUS_MM / MAP_WIDTH_MM
    return {
        f"{part}_{field}": _no_nearer(array, limbus_uv) if field == "uvs" else array
        for part in ("cornea", "sclera", "iris")
        for field, array in vars(getattr(ball, part)).items()
    } | {
        "placement": placement,
        "ior": refractive_index("aqueous", setup.camera.wavelength_nm),
        "radii_mm": (setup.pose.pupil_radius_mm, anatomy.iris_radius_mm),
        "limbus_mm": anatomy.limbus_radii_mm,
        "iris_strip": albedo.iris,
        "sclera_map": albedo.sclera,
    }


def _no_nearer(uvs: Field, radius: float) -> Field:
    """Pushed out from the middle of the map."""
    away = np.linalg.norm(uvs - 0.5, axis=1, keepdims=True) + 1e-9
    return 0.5 + (uvs - 0.5) * np.maximum(radius / away, 1)


def _face(setup: Setup) -> Arrays:
    face = setup.face
    skin = shape_skin(face, setup.anatomy, setup.pose)
    hair = grow_hair(face, skin)
    return {
        "skin_points_mm": skin.points_mm,
        "skin_triangles": skin.triangles,
        "skin_uvs": skin.uv_mm / TILE_MM,
        "skin_microrelief": microrelief(TILE_PX) * (face.nasal * face.roughness, face.roughness, 1),
        "skin_wetness": skin.wetness,
        "skin_albedo": skin_albedo(face, setup.colour),
        "hair_points_mm": hair.points_mm,
        "hair_radii_mm": hair.radii_mm,
    }


def _camera_and_lights(camera: Camera, lighting: Lighting) -> Arrays:
    return {
        "size_px": camera.size_px,
        "focal_px": np.broadcast_to(camera.focal_px, 2),
        "centre_px": camera.centre_px,
        "camera_mm": camera.position_mm,
        "camera_axes": camera.axes,
        "lights_mm": lighting.table[:, :4],
        "share": lighting.share,
        "ambient": lighting.ambient,
    }
