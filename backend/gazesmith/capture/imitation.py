"""Recording rendered light so that it has a real camera's look."""

from dataclasses import replace

import numpy as np

from gazesmith.capture.aperture import seen_through
from gazesmith.capture.look import METER_PX, Look, meter_zones, tones_of
from gazesmith.media.filters import Mask, resize
from gazesmith.media.pictures import Picture
from gazesmith.media.sensor import Sensor, falloff, record
from gazesmith_eye.fields import Field
from gazesmith_eye.pose import Array

_GAMMAS = np.linspace(0.8, 2.2, 8)
_USUAL_GAMMA = 1.4
_GAMMA_COST = 12  # in levels of misfit for each unit away from the usual
_TONE_WEIGHTS = np.array([1, 1, 1, 3])  # or a vignette would stand in for any lack of contrast
_VIGNETTES = 0.0, 0.3, 0.5, 0.65, 0.8, 0.9
_COLOUR_GAMMA = 2.2
_SCLERA_LIGHT = 0.6  # of a sclera that faces the lights
_PUPIL_LIGHT = 0.04  # at most, as a share of the middle light
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
# A change of exposure this large, as a logarithm, is followed at once, and a smaller one slowly.
_SUDDEN, _SLOWEST = 0.35, 0.03


class Imitation:
    """One camera, for a still or for a video's frames in order.

    Its tone is set by the first frame. After that only the exposure moves, as the real one did.
    """

    def __init__(self, look: Look, random: np.random.Generator) -> None:
        self.look, self._random = look, random
        self._sensor: Sensor | None = None

    def record(self, light: Field, brightness: float, shade: Field | float = 1.0) -> Picture:
        """`brightness` is that of the real frame for which this light stands.

        `shade` multiplies the levels. It is not metered, or it would cost the eye its contrast.
        """
        small = _metered(light)
        if self._sensor is None:
            self._sensor = fit_sensor(self.look, light)
            self._zones = _zones(self.look, light)
            self._usual = self._mean_level(self._sensor, small)
            rate = 1.0
        else:
            rate = _SLOWEST
        wanted = self._usual * (brightness + 1) / (self.look.brightness + 1)
        change = self._change_for(self._sensor, small, wanted)
        change *= np.clip((change / _SUDDEN) ** 2, rate, 1)
        exposure = float(np.clip(self._sensor.exposure * np.exp(change), 1e-4, 1e4))
        self._sensor = replace(self._sensor, exposure=exposure)
        return record(self._sensor, light * shade**self._sensor.gamma, self._random)

    def _change_for(self, sensor: Sensor, small: Field, wanted: float) -> float:
        """The logarithm of the factor on the exposure that gives a mean level."""
        changes = np.linspace(-2, 2, 17) ** 3 / 2
        lights = small * np.exp(changes, dtype=np.float32)[:, None, None]
        means = _levels(sensor, lights)[:, self._zones[0]].mean(axis=1)
        return float(np.interp(wanted, means + 1e-3 * changes, changes))

    def _mean_level(self, sensor: Sensor, small: Field) -> float:
        return float(_levels(sensor, small)[self._zones[0]].mean())


def fit_sensor(look: Look, light: Field) -> Sensor:
    """The sensor through which this light has that look."""
    share = np.clip(look.tones[1] / 255, 0.05, 1)
    sensor = Sensor(
        blur_px=look.blur_px,
        read_noise=look.noise * 0.5**0.5,
        shot_noise=look.noise * (0.5 / share) ** 0.5,
        grain_px=look.grain_px,
        rim=look.rim,
        borders_px=look.borders_px,
    )
    if light.shape[2] == 3:
        # How dark a face is in colour is its owner's, so the sclera serves as the white card.
        exposure = (max(look.sclera_level, 8) / 255) ** _COLOUR_GAMMA / _SCLERA_LIGHT
        return replace(sensor, exposure=exposure, gamma=_COLOUR_GAMMA)
    small, zones = _metered(light), _zones(look, light)
    pupil = min(float(light[::2, ::2].min()), _PUPIL_LIGHT * float(np.median(small)))
    tried = []
    for vignette in _VIGNETTES:
        # A tone curve keeps the order of levels, so it can be put on the percentiles alone.
        lights = tones_of(small / falloff((*METER_PX, 1), vignette)[..., 0], zones)
        tried += [_toned(look, sensor, lights, max(pupil, 0), gamma, vignette) for gamma in _GAMMAS]
    return min(tried, key=lambda fit: fit[0])[1]


def _toned(
    look: Look, sensor: Sensor, lights: Array, pupil: float, gamma: float, vignette: float
) -> tuple[float, Sensor]:
    """The misfit, and the sensor with this gamma that gets the pupil and the middle tone right."""
    tones = np.array(look.tones)
    anchor = 1 if tones[1] < 250 else 0  # a saturated level says little
    bent = (lights.clip(0) / max(lights[anchor], 1e-6)) ** (1 / gamma)
    dark = min((pupil / max(lights[anchor], 1e-6)) ** (1 / gamma), 0.5)
    black = float(np.clip((look.pupil_level - dark * tones[anchor]) / (1 - dark), 0, 200))
    rise = max(tones[anchor] - black, 1)
    misses = (np.minimum(black + rise * bent, 255) - tones) * _TONE_WEIGHTS
    misses = np.append(misses, black + rise * dark - look.pupil_level) * 128 / max(tones[1], 16)
    misfit = np.linalg.norm([*misses, _GAMMA_COST * (gamma - _USUAL_GAMMA)])
    exposure = float((rise / (255 - black)) ** gamma / max(lights[anchor], 1e-6))
    toned = replace(sensor, exposure=exposure, gamma=gamma, vignette=vignette, black_level=black)
    return float(misfit), toned


def _metered(light: Field) -> Field:
    step = max(min(light.shape[:2]) // (3 * METER_PX[0]), 1)
    small = resize(light[::step, ::step].clip(0, 4), METER_PX)
    return np.asarray(small if small.ndim == 2 else small @ _LUMA, np.float32)


def _zones(look: Look, light: Field) -> tuple[Mask, Mask]:
    return meter_zones(seen_through((light.shape[1], light.shape[0]), look.borders_px, look.rim))


def _levels(sensor: Sensor, small: Field) -> Field:
    """What `record` would store, without its blur and noise."""
    loss = falloff.__wrapped__((*METER_PX, 1), sensor.vignette)[..., 0]
    bent = (small * (sensor.exposure / loss)).clip(0, 1) ** np.float32(1 / sensor.gamma)
    return sensor.black_level + (255 - sensor.black_level) * bent
