import cv2
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from gazesmith.dataset.sensor import _spill


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(0, 59), st.floats(0.8, 5), st.sampled_from([1, 3]))
def test_blurring_only_about_the_glints_equals_blurring_everything(row, width_px, channels):
    overflow = np.zeros((60, 20, channels), np.float32)
    overflow[row, 7] = 50
    whole = cv2.GaussianBlur(overflow, (0, 0), width_px).reshape(overflow.shape)
    _spill(overflow, width_px)
    np.testing.assert_allclose(overflow, whole, atol=1e-6)
