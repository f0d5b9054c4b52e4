"""Each session's sensor, drawn from the config's spans."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from gazesmith.dataset.config import Config
from gazesmith.dataset.items import Item
from gazesmith.dataset.moments import in_session, keyed, scores, within
from gazesmith.media import sensor
from gazesmith.media.pictures import Picture
from gazesmith.media.sensor import Rim, Sensor, auto_exposed, in_view
from gazesmith_eye.fields import Field, centres
from gazesmith_eye.scanlines import Labels

# In the order in which they are drawn.
_SPANS = (
    "exposure", "gamma", "vignette", "blur_px", "black_level", "read_noise", "shot_noise",
    "grain_px", "contrast", "sharpen", "jpeg_quality",
)  # fmt: skip


def record(config: Config, item: Item, light: Field, defocus_px: Field | None = None) -> Picture:
    """(H, W), or (H, W, 3) in RGB."""
    drawn = sensor_in(config, item.session)
    if any(config.sensor.shading + config.sensor.shading_scatter):
        light = light * _shading(config, item.session, item.setup.anatomy.nasal)
    if config.sensor.level is not None:
        level = in_session(config.seed, "level", item.session, config.sensor.level)
        drawn = auto_exposed(drawn, light, level)
    if config.sensor.flicker:
        change = config.sensor.flicker * scores(keyed(config.seed, "flicker", item.index), 1)[0]
        drawn = replace(drawn, exposure=drawn.exposure * float(np.exp(change)))
    return sensor.record(drawn, light, keyed(config.seed, "noise", item.index), defocus_px)


def mask_of(config: Config, item: Item, labels: Labels) -> Labels:
    """What the rim and the borders hide is background."""
    drawn = sensor_in(config, item.session)
    return labels * in_view(drawn.rim, drawn.borders_px, config.camera.size_px)


@lru_cache(2)
def sensor_in(config: Config, session: int) -> Sensor:
    random, spans = keyed(config.seed, "sensor", session), vars(config.sensor)
    drawn = {name: within(random, spans[name]) for name in _SPANS if spans[name] is not None}
    return Sensor(**drawn, rim=_rim(config, session), borders_px=config.sensor.borders_px)


def _rim(config: Config, session: int) -> Rim | None:
    if (rim := config.rim) is None:
        return None
    random, (width, height) = keyed(config.seed, "rim", session), config.camera.size_px
    centre_px = rim.centre_px or ((width - 1) / 2, (height - 1) / 2)
    x, y = (centre_px + rim.scatter_px * scores(random, 2)).tolist()
    drawn = (within(random, span) for span in (rim.blur_px, rim.level, rim.ring_px))
    return Rim((x, y), rim.radii_px or (width / 2, height / 2), *drawn)


@lru_cache(2)
def _shading(config: Config, session: int, nasal: int) -> Field:
    """(H, W, 1). Lamps are never aimed dead on, so light falls unevenly across a frame."""
    scatter = scores(keyed(config.seed, "shading", session), 5) * config.sensor.shading_scatter
    x, y, xx, xy, yy = (config.sensor.shading + scatter).tolist()
    width, height = config.camera.size_px
    u, v = nasal * (2 * centres(width) - 1), 2 * centres(height)[:, None] - 1
    return np.exp((x + xx * u + xy * v) * u + (y + yy * v) * v)[..., None]
