import io

import numpy as np
import pytest
from PIL import Image

from gazesmith_eye.png import encode_png


@pytest.mark.parametrize(
    ("shape", "kind"),
    [((1, 1), "u1"), ((7, 3), "u1"), ((5, 9, 3), "u1"), ((5, 9, 4), "u1"), ((4, 6), "u2")],
)
@pytest.mark.parametrize("noisy", [False, True])
def test_another_library_reads_back_every_pixel(shape, kind, noisy):
    picture = np.random.default_rng(0).integers(np.iinfo(kind).max, size=shape, dtype=kind)
    picture = picture[:, ::-1]  # a view, as a crop or a mirror image is
    content = encode_png(picture, noisy=noisy)
    Image.open(io.BytesIO(content)).verify()
    np.testing.assert_array_equal(Image.open(io.BytesIO(content)), picture)
