"""The weights in an ONNX file.

ONNX Runtime would run the file as it is, but its wheels send usage data to their maker by default.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

# Field numbers in onnx.proto.
_GRAPH, _INITIALIZER = 7, 5
_DIMS, _DATA_TYPE, _NAME, _RAW_DATA = 1, 2, 8, 9
_FLOAT32 = 1


def read_initializers(model: bytes) -> dict[str, NDArray[np.float32]]:
    """The float32 tensors of a model that PyTorch exported, by name."""
    [graph] = _values(model, _GRAPH)
    return {
        _values(tensor, _NAME)[0].decode(): np.frombuffer(_values(tensor, _RAW_DATA)[0], "<f4")
        .reshape([_varint(size, 0)[0] for size in _values(tensor, _DIMS)])
        .copy()
        for tensor in _values(graph, _INITIALIZER)
        if _values(tensor, _DATA_TYPE) == [bytes([_FLOAT32])]
    }


def _values(message: bytes, field: int) -> list[bytes]:
    return [value for number, value in _fields(message) if number == field]


def _fields(message: bytes) -> Iterator[tuple[int, bytes]]:
    """Each field of a Protocol Buffers message that holds only integers, text and messages."""
    end = 0
    while end < len(message):
        tag, start = _varint(message, end)
        value, end = _varint(message, start)
        if tag & 7:  # the value was a length
            start, end = end, end + value
        yield tag >> 3, message[start:end]


def _varint(message: bytes, start: int) -> tuple[int, int]:
    """A base-128 number, and where it ends."""
    last = next(place for place in range(start, len(message)) if message[place] < 128)
    digits = message[start : last + 1]
    return sum((digit & 127) << 7 * place for place, digit in enumerate(digits)), last + 1
