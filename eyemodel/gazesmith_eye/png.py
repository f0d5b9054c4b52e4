"""The one PNG encoder. It is here, and not in the backend, because an eyeball's .glb holds PNGs.

OpenCV's takes three times as long, which is a tenth of the time of a dataset's picture.
"""

import struct

import numpy as np
from numpy.typing import NDArray
from zlib_ng import zlib_ng

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_COLOUR_TYPES = {1: 0, 3: 2, 4: 6}  # by the number of channels
_SUB = 1  # the filter that stores each byte less that of the pixel to its left


def encode_png(image: NDArray[np.uint8 | np.uint16], *, noisy: bool = False) -> bytes:
    """Of grey (H, W), RGB or RGBA pixels. In a `noisy` picture no runs are looked for."""
    height, width, channels = np.atleast_3d(image).shape
    rows = np.ascontiguousarray(image, f">u{image.itemsize}").reshape(height, -1).view(np.uint8)
    lines, step = np.empty((height, 1 + rows.shape[1]), np.uint8), channels * image.itemsize
    lines[:, 0], lines[:, 1 : 1 + step] = _SUB, rows[:, :step]
    np.subtract(rows[:, step:], rows[:, :-step], out=lines[:, 1 + step :])
    strategy = zlib_ng.Z_HUFFMAN_ONLY if noisy else zlib_ng.Z_RLE
    packer = zlib_ng.compressobj(level=1, memLevel=9, strategy=strategy)
    packed = packer.compress(lines.data) + packer.flush()
    header = struct.pack(">IIBB3x", width, height, 8 * image.itemsize, _COLOUR_TYPES[channels])
    return _SIGNATURE + _chunk(b"IHDR" + header) + _chunk(b"IDAT" + packed) + _chunk(b"IEND")


def _chunk(named: bytes) -> bytes:
    return struct.pack(">I", len(named) - 4) + named + struct.pack(">I", zlib_ng.crc32(named))
