"""pyannote's segmentation 3.0 (Plaquet and Bredin 2023, MIT): who speaks when in a short window.

It tells up to three voices apart, two at once, and numbers them anew in each window.
"""

import hashlib
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import (
    get_hf_file_metadata,
    hf_hub_download,
    hf_hub_url,
    try_to_load_from_cache,
)
from torch import Tensor, nn
from torch.nn import functional

from gazesmith.core.errors import GazesmithError
from gazesmith.media.sound import Samples
from gazesmith.speech.acoustics import FIELD, HOP, frame_count, frames_in
from gazesmith.speech.onnx import read_initializers
from gazesmith.speech.voices import Windows

NAME = "pyannote-segmentation-3.0"
REPOSITORY, FILE = f"onnx-community/{NAME}", "onnx/model.onnx"
REVISION = "733a93b6473d019a773298e08cefa686894b1854"
SHA256 = "057ee564753071c0b09b5b611648b50ac188d50846bff5f01e9f7bbf1591ea25"
FOLDER_VARIABLE = "GAZESMITH_MODELS"

_BATCH = 4
# Which voices each class stands for: none, each alone, and each pair.
_POWERSET = torch.tensor(
    [[0.0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]]
)
_LSTM_NUMBERS = (783, 826, 869, 912)  # the exporter's, of each layer's biases
_LINEAR = (("915", "linear.0"), ("916", "linear.1"), ("917", "classifier"))


class NoModelError(GazesmithError):
    """The model is not on this computer, and cannot be fetched."""


class Segmenter:
    """It is small, so it always runs on the CPU, and every device hears the same turns."""

    def __init__(self, weights: dict[str, Tensor]) -> None:
        self._weights = weights
        self._lstm = nn.LSTM(60, 128, len(_LSTM_NUMBERS), batch_first=True, bidirectional=True)
        self._lstm.load_state_dict(_lstm_state(weights))

    def listen(
        self, sound: Samples, window_s: float, overlap: int, progress: Callable[[float], None]
    ) -> Windows:
        """Hear each moment of a 16 kHz sound in about `overlap` windows."""
        count = frame_count(len(sound))
        length = min(count, frames_in(window_s))
        steps = int(np.ceil((count - length) * overlap / length))
        starts = np.linspace(0, count - length, steps + 1).round().astype(int).tolist()
        batches = []
        for first in range(0, len(starts), _BATCH):
            progress(first / len(starts))
            samples = (length - 1) * HOP + FIELD
            windows = [sound[start * HOP :][:samples] for start in starts[first : first + _BATCH]]
            batches.append(self._voices(torch.tensor(np.stack(windows))[:, None]))
        return Windows(starts, torch.cat(batches).numpy())

    @torch.inference_mode()
    def _voices(self, windows: Tensor) -> Tensor:
        hidden, _ = self._lstm(self._filtered(windows).transpose(1, 2))
        for number, name in _LINEAR:
            scores = hidden @ self._weights[f"onnx::MatMul_{number}"]
            scores += self._weights[f"{name}.bias"]
            hidden = functional.leaky_relu(scores)
        return scores.softmax(dim=2) @ _POWERSET

    def _filtered(self, sound: Tensor) -> Tensor:
        """SincNet: band-pass filters and two more convolutions."""

        def pair(name: str) -> tuple[Tensor, Tensor]:
            return self._weights[f"sincnet.{name}.weight"], self._weights[f"sincnet.{name}.bias"]

        def normalized(values: Tensor, name: str) -> Tensor:
            return functional.instance_norm(values, None, None, *pair(name))

        filters = self._weights["/sincnet/conv1d.0/Concat_2_output_0"]
        values = torch.conv1d(normalized(sound, "wav_norm1d"), filters, stride=10).abs_()
        for layer in range(3):
            if layer:
                values = torch.conv1d(values, *pair(f"conv1d.{layer}"))
            values = normalized(functional.max_pool1d(values, 3), f"norm1d.{layer}")
            values = functional.leaky_relu(values)
        return values


def load_segmenter(may_download: bool = True) -> Segmenter:
    """From the folder that GAZESMITH_MODELS names, or else from the model hub or its cache."""
    return _loaded(_find(may_download))


@cache
def _loaded(path: Path) -> Segmenter:
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != SHA256:
        raise GazesmithError(
            f"{path} is damaged, or is another model. Replace it with {FILE} of {REPOSITORY}."
        )
    weights = read_initializers(content)
    return Segmenter({name: torch.from_numpy(values) for name, values in weights.items()})


def _find(may_download: bool) -> Path:
    fetch = f"Download {FILE} of {REPOSITORY} from Hugging Face (6 MB)"
    if folder := os.environ.get(FOLDER_VARIABLE):
        places = (
            Path(folder, under, name) for under in (NAME, "") for name in (FILE, "model.onnx")
        )
        if found := next(filter(Path.is_file, places), None):
            return found
    if isinstance(cached := try_to_load_from_cache(REPOSITORY, FILE, revision=REVISION), str):
        return Path(cached)
    cure = (
        f"{fetch} on another computer, and name its folder in {FOLDER_VARIABLE}. "
        "A track for each speaker, an RTTM file or subtitles need no model."
    )
    if not may_download:
        raise NoModelError(
            "The speech model has not been downloaded yet. Turn on Allow Online Access in "
            f"Blender's preferences, under System, and try again. Or: {cure}"
        )
    try:
        # With no network this fails at once, where a download would try for half a minute.
        get_hf_file_metadata(hf_hub_url(REPOSITORY, FILE, revision=REVISION))
        return Path(hf_hub_download(REPOSITORY, FILE, revision=REVISION))
    except Exception as error:  # its class depends on the hub client's HTTP library
        raise NoModelError(
            f"The speech model could not be downloaded. Connect to the internet once. Or: {cure}"
        ) from error


def _lstm_state(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """ONNX orders the gates input, output, forget, cell. PyTorch has output last."""
    state = {}
    for layer, number in enumerate(_LSTM_NUMBERS):
        biases, inward, recurrent = (weights[f"onnx::LSTM_{number + each}"] for each in range(3))
        names = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        for name, both_ways in zip(names, (inward, recurrent, *biases.chunk(2, 1)), strict=True):
            for suffix, gates in zip(("", "_reverse"), both_ways, strict=True):
                reordered = gates.unflatten(0, (4, -1))[[0, 2, 3, 1]]
                state[f"{name}_l{layer}{suffix}"] = reordered.flatten(0, 1)
    return state
