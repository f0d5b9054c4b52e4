"""What the stranger lends to iris mode: an iris, and shut lids for a blink."""

from functools import lru_cache

from gazesmith.capture.measurement import Measurement
from gazesmith.controleye import irises
from gazesmith.media.pictures import Picture
from gazesmith.privacy.acting import Mimic
from gazesmith.privacy.report import Outcome
from gazesmith.privacy.screening import Verdict
from gazesmith.privacy.setting import Setting
from gazesmith.privacy.stranger import Stranger
from gazesmith_eye.fields import Field
from gazesmith_eye.textures.iris import eye_rng
from gazesmith_eye.textures.pigment import choose_colour, colour_iris, parse_colour, to_srgb

_STRIP_SHAPE = 96, 768


class Donor:
    def __init__(self, stranger: Stranger) -> None:
        self._stranger = stranger
        self.sensor_noise = eye_rng(stranger.seed, stranger.side, "sensor")

    def iris_strip(self, colour: bool) -> Field:
        return _strip(self._stranger, colour)

    def shut(self, picture: Picture, eye: Measurement) -> Picture:
        outcome = Outcome.blink if eye.pupil is None else Outcome.replaced
        setting = Setting.of(self._stranger, [Verdict(outcome, picture, eye)])
        shot = Mimic(setting).follow(Verdict(Outcome.blink, picture, eye))
        return shot.record(*shot.light())


@lru_cache(4)
def _strip(stranger: Stranger, colour: bool) -> Field:
    seed, side = stranger.seed, stranger.side
    if not colour:
        return irises.infrared_strip(seed, side, _STRIP_SHAPE, stranger.device)[..., None]
    iris = irises.generate_iris(seed, side, _STRIP_SHAPE, stranger.device)
    return to_srgb(colour_iris(iris, parse_colour(choose_colour(seed), side), seed))
