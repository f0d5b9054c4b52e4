"""What the user is shown of a fit: its config, with comments, and its frames beside made ones."""

import math
from dataclasses import replace

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from gazesmith.dataset.config import Config, config_text
from gazesmith.dataset.like.fit import Fit
from gazesmith.dataset.like.samples import evenly
from gazesmith.dataset.make import choose_renderer, make_items
from gazesmith.dataset.renderers import Tracer
from gazesmith_eye.png import encode_png

_COLUMNS, _ROWS, _TILE_PX, _TITLE_PX, _GAP_PX = 3, 4, 256, 28, 24
_HEADING = """\
# Fitted to {count} frames by `gazesmith dataset --like`. Edit it, and give it as --config.
# {summary}
# A pair [low, high] is drawn anew for each session or picture. Places are the right eye's, in mm
# from its cornea: toward the nose, up, and forward. A left eye has their mirror image.
"""
_COMMENTS = {
    "preset": "gives whatever is left out here",
    "eyes": "left, right, either or both",
    "renderer": "controleye looks more like a photograph, and is slower",
    "gaze.x_deg": "to the looker's right; at least as wide as the frames show",
    "gaze.y_deg": "up",
    "gaze.droop": "how far the lids hang; not fitted",
    "camera.focal_px": "frames tell the scale well, and the distance poorly: see --calibration",
    "camera.position_mm": "taking people to look straight ahead on the whole",
    "camera.target_mm": "what the middle of the picture shows",
    "slippage.fit_mm": "these are standard deviations, from one session to the next",
    "slippage.orbit_deg": "about the eye",
    "slippage.reach": "of the logarithm of the distance",
    "lights.positions_mm": "one for each glint, put as far off as the camera",
    "lights.radius_mm": "from the glints' size",
    "lights.ambient": "the share of the light that comes from all round",
    "sensor.exposure": "at 1, matte white just saturates; unused while `level` is given",
    "sensor.vignette": "the share of light lost in the corners",
    "sensor.black_level": "this, the noises and `level` are of 255",
    "sensor.shot_noise": "at white",
    "sensor.level": "the median that auto-exposure seeks",
    "sensor.shading": "the logarithm of uneven light: x, y, xx, xy, yy across the picture",
    "sensor.borders_px": "black strips: left, top, right, bottom",
    "rim.level": "outside it",
    "faces.variety": "the people are imaginary: no trait of theirs is fitted",
    "faces.extent": "head, if the camera sees past the temple",
}


def commented_config(fit: Fit) -> str:
    lines, section = [], ""
    for line in config_text(fit.config).splitlines():
        section = f"{line[1:-1]}." if line.startswith("[") else section
        comment = _COMMENTS.get(section + line.partition(" = ")[0])
        lines.append(f"{line}  # {comment}" if comment else line)
    heading = _HEADING.format(count=len(fit.samples), summary=summary(fit.config))
    return heading + "\n".join(lines) + "\n"


def summary(config: Config) -> str:
    x, y, z = config.camera.position_mm
    distance_mm, lamps = math.hypot(x, y, z), len(config.lights.positions_mm)
    up_deg, aside_deg = math.degrees(math.asin(y / distance_mm)), math.degrees(math.atan2(x, z))
    eyes = f"the {config.eyes} eye" if config.eyes in ("left", "right") else "each eye"
    quarters = round((config.camera.roll_deg + float(np.mean(config.camera.turn_deg))) / 90)
    way_up = ("", " on its side,", " upside down,", " on its side,")[quarters % 4]
    return (
        f"It sees {eyes}{way_up} from {abs(up_deg):.0f}° {'above' if y > 0 else 'below'}, "
        f"{abs(aside_deg):.0f}° toward the {'nose' if x > 0 else 'temple'} and about "
        f"{distance_mm:.0f} mm, with {lamps or 'no'} lamp{'s' * (lamps != 1)}."
    )


def real_beside_made(fit: Fit) -> bytes:
    """A PNG. It shows real eyes, so it belongs in no dataset."""
    real = [each.picture for each in evenly(fit.samples, _COLUMNS * _ROWS)]
    config = replace(
        fit.config, sequences=None, stills=replace(fit.config.stills, per_session=1, blinking=0)
    )
    renderer = Tracer() if config.renderer == "cycles" else choose_renderer(config)
    count = max(len(real), 2 * _COLUMNS)
    made = [picture for _, picture, _ in make_items(config, renderer, range(count))]

    zoom = _TILE_PX / max(config.camera.size_px)
    width, height = (max(round(zoom * side), 1) for side in config.camera.size_px)
    half_px, rows = _COLUMNS * (width + 2) + _GAP_PX, math.ceil(count / _COLUMNS)
    sheet = Image.new("RGB", (2 * half_px - _GAP_PX, _TITLE_PX + rows * (height + 2)), "white")
    for left, title, pictures in ((0, "Real: keep this private", real), (half_px, "Made", made)):
        ImageDraw.Draw(sheet).text((left + 2, 4), title, "black", ImageFont.load_default(16))
        for place, picture in enumerate(pictures):
            row, column = divmod(place, _COLUMNS)
            tile = Image.fromarray(picture).resize((width, height), Image.Resampling.LANCZOS)
            sheet.paste(tile, (left + column * (width + 2) + 1, _TITLE_PX + row * (height + 2)))
    return encode_png(np.asarray(sheet))
