"""Weights on disk: safetensors files, each named by a hash of its content."""

import hashlib
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import load, save
from torch import Tensor, nn

from gazesmith.core.errors import GazesmithError
from gazesmith_blender.core.files import atomic_path

FORMAT_VERSION = "1"


def save_weights(network: nn.Module, path: Path) -> None:
    save_tensors(network.state_dict(), path)


def save_tensors(tensors: dict[str, Tensor], path: Path, **notes: str) -> None:
    """`notes` go in the file's metadata."""
    tensors = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    with atomic_path(path) as scratch:
        scratch.write_bytes(save(tensors, {"format_version": FORMAT_VERSION, **notes}))


def load_weights(network: nn.Module, path: Path) -> str:
    """Fill `network`, ready for inference, and return the name of the weights."""
    tensors, name = read_weights(path)
    fill_weights(network, tensors, path)
    return name


def read_weights(path: Path) -> tuple[dict[str, Tensor], str]:
    """The tensors and their name, for a network whose shape depends on them."""
    try:
        with safe_open(path, "pt") as file:
            version = int((file.metadata() or {}).get("format_version", FORMAT_VERSION))
        if version > int(FORMAT_VERSION):
            raise GazesmithError(f"{path} is from a newer Gazesmith. Update Gazesmith.")
        content = path.read_bytes()
        return load(content), f"{path.stem}-{hashlib.sha256(content).hexdigest()[:8]}"
    except (OSError, SafetensorError, ValueError) as error:
        raise _damaged(path) from error


def fill_weights(network: nn.Module, tensors: dict[str, Tensor], path: Path) -> None:
    try:
        network.load_state_dict(tensors)
    except RuntimeError as error:
        raise _damaged(path) from error
    network.eval().requires_grad_(False)


def _damaged(path: Path) -> GazesmithError:
    return GazesmithError(
        f"The weights {path} are missing, damaged, or for an earlier network. "
        f"Install Gazesmith again, or make them with `gazesmith train {path.stem}`."
    )
