import io

import cv2
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from gazesmith.dataset.png import encode_png
from gazesmith.dataset.sensor import _spill

SIDES = st.integers(1, 40)
SHAPES = st.tuples(SIDES, SIDES) | st.tuples(SIDES, SIDES, st.just(3))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(arrays(np.uint8, SHAPES), st.booleans())
def test_another_library_reads_back_every_pixel(picture, noisy):
    content = encode_png(picture, noisy=noisy)
    Image.open(io.BytesIO(content)).verify()
    np.testing.assert_array_equal(Image.open(io.BytesIO(content)), picture, strict=True)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(0, 59), st.floats(0.8, 5), st.sampled_from([1, 3]))
def test_blurring_only_about_the_glints_equals_blurring_everything(row, width_px, channels):
    overflow = np.zeros((60, 20, channels), np.float32)
    overflow[row, 7] = 50
    whole = cv2.GaussianBlur(overflow, (0, 0), width_px).reshape(overflow.shape)
    _spill(overflow, width_px)
    np.testing.assert_allclose(overflow, whole, atol=1e-6)
