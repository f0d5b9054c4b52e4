"""Making one eyeball, with its record, in a folder. A procedural iris never loads PyTorch."""

import json
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from gazesmith.core.errors import GazesmithError
from gazesmith.core.version import __version__
from gazesmith.eyeballs.preview import previewer
from gazesmith_blender.core.outputs import Run
from gazesmith_eye.anatomy import Side
from gazesmith_eye.errors import EyeError
from gazesmith_eye.textures.drape import DRAPED_BY, drape, spin_fibres
from gazesmith_eye.textures.eye import HEIGHT_RANGE_MM, MADE_BY, USUAL, Eye, build_eye
from gazesmith_eye.textures.iris import Grower, Iris, grow_iris
from gazesmith_eye.textures.light import SIZE_PX, light_pngs
from gazesmith_eye.textures.mesh import MAX_PUPIL_MM, MIN_PUPIL_MM, REST_PUPIL_MM
from gazesmith_eye.textures.white import Condition

FORMAT, FORMAT_VERSION = "gazesmith-eyeball", 1
_MAPS = [f"{part}{kind}.png" for part in ("iris", "sclera") for kind in ("", "_normal", "_height")]
_NAMES = (*_MAPS, "eye.png", "eye_normal.png", "preview.png", "eye.glb", "eyeball.json")
# The model is small, and this way a seed is the same eye on a laptop and on a render farm.
_DEVICE = "cpu"


def make_eye(
    output: str | os.PathLike[str],
    *,
    color: str | None = None,
    size: int = 2048,
    seed: int = 0,
    side: Side = "right",
    like: str | os.PathLike[str] | None = None,
    age: float = USUAL.age,
    redness: float = USUAL.redness,
    wetness: float = USUAL.wetness,
    procedural_iris: bool = False,
    light: bool = False,
    overwrite: bool = False,
    progress: Callable[[float], None] = lambda fraction: None,
) -> dict[str, Any]:
    """Write an eyeball's maps, eye.glb, preview.png and eyeball.json, and return that record.

    `color` is a name, a hex colour or a heterochromia, as for `gazesmith eye make`; without it the
    seed chooses. `size` is the maps' width in pixels. A seed's two sides make a pair. `like` is a
    close-up or a portrait, which gives only the colouring. `age` is in years, and `redness` and
    `wetness` are from 0 to 1. `procedural_iris` leaves ControlEye out. `light` makes one opaque
    mesh with one pair of maps, for a game engine. The size is 2048 by default, and then 512.
    An earlier eyeball in `output` is replaced, and with `overwrite` whatever is in the way.
    `progress` is called with the fraction done. Raises GazesmithError.
    """
    photos = [] if like is None else [Path(like)]
    if photos and color is not None:
        raise GazesmithError("Both a colour and a photo were given. Give one or the other.")
    size = min(size, SIZE_PX) if light else size
    with Run("eye make", reads=photos, overwrite=overwrite) as run:
        stage = run.folder(Path(output), _NAMES)
        if photos:
            from gazesmith.eyeballs.like import colour_in_photo  # it loads PyTorch

            color = colour_in_photo(*photos)
        with previewer() as draw_preview, refusing_impossible_eyes():
            how = iris_grower(procedural_iris), Condition(age, redness, wetness)
            eye = build_eye(seed, color, size, side, lambda done: progress(0.7 * done), *how)
            with ThreadPoolExecutor(2) as pool:
                drawing = pool.submit(draw_preview, eye)
                encoding = pool.submit(light_pngs if light else Eye.pngs, eye)
                from gazesmith_eye.textures import glb  # trimesh loads meanwhile

        pngs = encoding.result()
        preview, renderer = drawing.result()
        record = describe_eye(eye, eye_made_by(procedural_iris) | {"preview": renderer})
        record |= {"light": True} if light else {}
        for name, content in (pngs | {"preview": preview}).items():
            (stage / f"{name}.png").write_bytes(content)
        encode = glb.encode_light_glb if light else glb.encode_glb
        (stage / "eye.glb").write_bytes(encode(eye, pngs, record))
        (stage / "eyeball.json").write_bytes(json.dumps(record, indent=2).encode() + b"\n")
    progress(1.0)
    return record


@contextmanager
def refusing_impossible_eyes() -> Iterator[None]:
    """The eye model stands alone, and so has an exception of its own."""
    try:
        yield
    except EyeError as error:
        raise GazesmithError(str(error)) from error


def iris_grower(procedural: bool) -> Grower:
    return grow_iris if procedural else _grow_with_controleye


def _grow_with_controleye(seed: int, side: Side, shape: tuple[int, int]) -> Iris:
    with ThreadPoolExecutor(1) as pool:
        spinning = pool.submit(spin_fibres, seed, side, shape)
        from gazesmith.controleye.irises import draw_iris  # PyTorch loads meanwhile

        drawing = draw_iris(seed, side, _DEVICE)
    return drape(spinning.result(), drawing)


def eye_made_by(procedural: bool) -> dict[str, str]:
    if procedural:
        return dict(MADE_BY)
    from gazesmith.controleye.irises import made_by

    return MADE_BY | {"iris": f"{made_by(_DEVICE)} under {DRAPED_BY}"}


def describe_eye(eye: Eye, made_by: dict[str, str]) -> dict[str, Any]:
    """The contents of eyeball.json."""
    return {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "made_by": {"gazesmith": __version__, **made_by},
        "seed": int(eye.seed),
        "color": eye.colour,
        "side": eye.anatomy.side,
        **{dial: float(value) for dial, value in asdict(eye.condition).items()},
        "size_px": len(eye.iris.colour),
        "radius_mm": eye.ball.radius_mm,
        "iris_diameter_mm": 2 * eye.ball.iris_radius_mm,
        "pupil_diameter_mm": {"min": MIN_PUPIL_MM, "rest": REST_PUPIL_MM, "max": MAX_PUPIL_MM},
        "cornea_ior": round(eye.ball.ior, 4),
        "height_range_mm": list(HEIGHT_RANGE_MM),
    }
