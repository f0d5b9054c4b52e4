"""`eye make --like`: does the eye have the photograph's colouring, and none of its pattern?

Colour errors are CIE76 distances, averaged over the six rings. "As shot" compares the iris's map
with the photograph, so it counts the intended correction of the light as error. The other two are
how far the colouring moves when the photograph is given a warm, dim lamp, or a quarter of its size.

The matcher is open-iris, and needs the judges of judges/requirements.txt. Its control is the
photograph's own iris, laid flat as a map and read back in the same way as the made one.
"""

import io
from collections.abc import Iterator

import cv2
import numpy as np
from PIL import Image

import evidence
import judges
from gazesmith.capture.measurement import IRIS
from gazesmith.capture.unwrap import unwrap_iris
from gazesmith.eyeballs.like import colour_in_photo
from gazesmith.eyeballs.make import iris_grower
from gazesmith.media.sources import Upload
from gazesmith.training.real_eyes import list_frames
from gazesmith_eye.anatomy import Anatomy
from gazesmith_eye.textures.eye import iris_maps
from gazesmith_eye.textures.mesh import REST_PUPIL_MM
from gazesmith_eye.textures.pigment import parse_colour, to_linear, to_srgb
from gazesmith_eye.textures.rings import Rings, ring_colours

SIZE_PX, SHAPE = 256, (128, 360)
LAMP = 0.8, 0.6, 0.4
PUPIL = REST_PUPIL_MM / 2 / Anatomy().iris_radius_mm


def error(first: np.ndarray, second: np.ndarray) -> float:
    a, b = (cv2.cvtColor(np.float32(each)[None], cv2.COLOR_RGB2Lab)[0] for each in (first, second))
    return float(np.linalg.norm(a - b, axis=1).mean())


def read(picture: np.ndarray) -> np.ndarray:
    file = io.BytesIO()
    Image.fromarray(picture).save(file, "JPEG", quality=92)
    return levels(Rings.parse(colour_in_photo(Upload("photo", file.getvalue()))))


def levels(rings: Rings) -> np.ndarray:
    return np.array([list(bytes.fromhex(code)) for code in rings.colours]) / 255


def unwrap_map(flat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    middle, radii = (SIZE_PX - 1) / 2, SIZE_PX / 2 * np.array([PUPIL, 1])
    outlines = (np.array([middle, middle, radius, radius, 0]) for radius in radii)
    return unwrap_iris(flat, np.full(flat.shape[:2], IRIS, np.uint8), *outlines, SHAPE)


def laid_flat(strip: np.ndarray) -> np.ndarray:
    down, across = (np.mgrid[:SIZE_PX, :SIZE_PX] + 0.5) * 2 / SIZE_PX - 1
    x = np.arctan2(-down, across) / (2 * np.pi) * SHAPE[1] - 0.5
    y = ((np.hypot(down, across) - PUPIL) / (1 - PUPIL) * SHAPE[0] - 0.5).clip(0, SHAPE[0] - 1)
    places = np.float32(x), np.float32(y)
    return np.uint8(255 * cv2.remap(strip, *places, cv2.INTER_LINEAR, None, cv2.BORDER_WRAP))


def code(strip: np.ndarray, visible: np.ndarray) -> np.ndarray:
    return judges.strip_code(np.uint8(255 * strip.mean(axis=2))[:, ::-1], visible[:, ::-1])


def rows(photos: list) -> Iterator[list[str]]:
    seen = [unwrap_iris(p.picture(), p.labels(), p.pupil, p.iris, SHAPE) for p in photos]
    codes = [code(*each) for each in seen]
    for index, (photo, (strip, visible)) in enumerate(zip(photos, seen, strict=True)):
        picture, colouring = photo.picture(), parse_colour(colour_in_photo(photo.path), "right")
        maps = iris_maps(index, Anatomy(), colouring, SIZE_PX, iris_grower(False))
        made = unwrap_map(maps.colour)
        shot = error(ring_colours(*made), ring_colours(strip, visible))
        warm = np.uint8(255 * to_srgb(to_linear(picture / 255) * LAMP) + 0.5)
        small = cv2.resize(picture, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
        moved = (error(read(each), levels(colouring.rings)) for each in (warm, small))
        probes = [code(*each) for each in (unwrap_map(laid_flat(strip)), made)]
        control, apart = judges.iris_distances(probes, codes[index : index + 1])[:, 0]
        others = judges.iris_distances(codes[:index] + codes[index + 1 :], [codes[index]])
        yield [
            photo.name.partition("_")[2].title(),
            *(f"{each:.1f}" for each in (shot, *moved)),
            *(f"{each:.2f}" for each in (apart, others.min(), control)),
        ]


def main() -> None:
    asked = evidence.parser(__doc__, "eyes").parse_args()
    frames = (f for split in ("train", "test") for f in list_frames(asked.eyes, split, "commons"))
    photos = sorted((f for f in frames if f.iris is not None), key=lambda frame: frame.name)
    heads = ["photograph", "ΔE, as shot", "warm lamp", "quarter size"]
    heads += ["open-iris, made eye", "nearest stranger", "its own iris"]
    evidence.table(asked, "like-photo", heads, rows(photos))


if __name__ == "__main__":
    main()
