"""Who sits for a session, and what they wear to it: spectacles, contact lenses and make-up."""

from dataclasses import dataclass, replace
from functools import lru_cache

from gazesmith.dataset.config import Config
from gazesmith.dataset.moments import keyed, scores, within
from gazesmith_eye.anatomy import Anatomy, Side, as_vector, sample_anatomy
from gazesmith_eye.face.contact_lens import ContactLens
from gazesmith_eye.face.spectacles import Spectacles
from gazesmith_eye.face.surface import Face
from gazesmith_eye.face.variety import draw_person

_MAKE_UP = "mascara", "liner", "shadow"
_HEAVINESS = 0.4, 1.0
_SLIP_MM = 0.7, 1.5, 0.6  # standard deviations, of spectacles on the nose
_DECENTRING_MM = 0.18  # and of a contact lens
# Coatings are made for visible light, and mirror infrared more than bare glass does.
_REFLECTANCE = {"infrared": (0.03, 0.1), "colour": (0.004, 0.03)}


@dataclass(frozen=True)
class Sitter:
    face: Face
    anatomy: Anatomy
    tones: tuple[float, float]  # as in `Setup`
    spectacles: Spectacles | None
    contact_lens: ContactLens | None


@lru_cache(4)
def sitter_in(config: Config, session: int, person: int, side: Side) -> Sitter:
    """Both eyes of a session wear the same."""
    faces, wear = config.faces, config.wear
    if faces.variety == "wide":
        face, anatomy = draw_person(person, side)
    else:
        face, anatomy = Face.draw(person, side), sample_anatomy(person, side)
    own, random = keyed(config.seed, "tones", person), keyed(config.seed, "wear", session)
    tones = within(own, faces.iris_tone), within(own, faces.sclera_tone)
    make_up = {
        name: within(random, _HEAVINESS) * (random.random() < getattr(wear, name))
        for name in _MAKE_UP
    }
    face = replace(face, boundless=faces.extent == "boundless", **make_up)

    power_d = within(own, wear.power_d or (anatomy.refractive_error_d,) * 2)
    reflectance = within(own, wear.reflectance or _REFLECTANCE[config.spectrum])
    chance, (slip, (x, y, _)) = random.random(), scores(random, 2, 3)
    spectacles = contact_lens = None
    if chance < wear.spectacles:
        spectacles = Spectacles.draw(person, side, power_d, reflectance, as_vector(slip * _SLIP_MM))
    elif chance < wear.spectacles + wear.contacts:
        contact_lens = ContactLens(power_d, (_DECENTRING_MM * x, _DECENTRING_MM * y))
        anatomy = anatomy.with_contact_lens(power_d)
    return Sitter(face, anatomy, tones, spectacles, contact_lens)
