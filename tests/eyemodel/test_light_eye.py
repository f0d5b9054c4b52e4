"""The light eye's one mesh and its maps."""

import io
import json
import struct

import numpy as np
import pytest
from PIL import Image

from gazesmith_eye.textures.eye import build_eye
from gazesmith_eye.textures.glb import encode_light_glb
from gazesmith_eye.textures.light import light_ball, light_pngs


@pytest.mark.slow
def test_the_map_lies_right_on_the_one_mesh():
    eye = build_eye(0, "blue", 128)
    ball, pngs = light_ball(eye), light_pngs(eye)
    picture = np.array(Image.open(io.BytesIO(pngs["eye"]))) / 255

    def colours(surface, least_mm, most_mm):
        across_mm = np.hypot(*surface.vertices_mm[:, :2].T)
        chosen = (least_mm <= across_mm) & (across_mm < most_mm) & (surface.vertices_mm[:, 2] > 0)
        columns, rows = (128 * surface.uvs[chosen]).astype(int).T
        return picture[127 - rows, columns].mean(axis=0)

    assert colours(ball.iris, 0, 1).max() < 0.05
    red, _, blue = colours(ball.iris, 3.5, 5)
    assert blue > 1.1 * red
    assert colours(ball.sclera, 7, 9).min() > 0.5

    content = encode_light_glb(eye, pngs, {})
    tree = json.loads(content[20 : 20 + struct.unpack_from("<I", content, 12)[0]])
    [mesh], [_] = tree["meshes"], tree["materials"]
    assert mesh["extras"]["targetNames"] == ["pupil_dilate", "pupil_constrict"]
    assert "extensionsUsed" not in tree
