"""A canvas's ControlEye: making it, its weights on disk, and drawing with it by DDIM."""

from contextlib import suppress
from functools import cache
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from gazesmith.controleye.network import Canvas, ControlEye
from gazesmith.controleye.unet import SmallControlEye
from gazesmith.core.assets import weights_path
from gazesmith.core.device import choose_device, shrinking
from gazesmith.core.weights import load_weights, save_tensors


def new_controleye(
    canvas: Canvas, device: torch.device, stable_diffusion: Path | None = None
) -> ControlEye:
    if stable_diffusion is None:
        return SmallControlEye(canvas).to(device)
    from gazesmith.controleye.stable_diffusion import StableControlEye

    return StableControlEye(canvas, stable_diffusion, device)


def save_controleye(network: ControlEye, folder: Path) -> None:
    """In float16. Of Stable Diffusion, only the folder's path is kept."""
    tensors = {name: each.half() for name, each in network.state_dict().items()}
    notes = {"stable_diffusion": str(network.stable_diffusion)} if network.stable_diffusion else {}
    save_tensors(tensors, folder / f"{network.canvas.name}.safetensors", **notes)


def load_controleye(canvas: Canvas, device: str = "auto") -> ControlEye:
    """The canvas's trained network, loaded once for each device. See its `made_by`."""
    return _load(canvas, weights_path(canvas.name), choose_device(device))


def base_of(path: Path) -> Path | None:
    """The Stable Diffusion folder that these weights steer, if they do."""
    base = None
    # `load_weights` says what is wrong with a file that cannot be read.
    with suppress(OSError, SafetensorError), safe_open(path, "pt") as file:
        base = (file.metadata() or {}).get("stable_diffusion")
    return Path(base) if base else None


@cache
def _load(canvas: Canvas, path: Path, device: torch.device) -> ControlEye:
    folder = base_of(path)
    network = shrinking(lambda _: new_controleye(canvas, device, folder), size=1, smallest=1)
    network.made_by = load_weights(network, path) + (" on Stable Diffusion" if folder else "")
    return network


@torch.inference_mode()
def sample(
    network: ControlEye,
    noise: Tensor,
    control: Tensor,
    eye_type: int,
    *,
    steps: int,
    spacing: float = 1.0,
) -> Tensor:
    """Images of the noise's shape, (batch, channels, rows, columns), on the CPU.

    Nothing is drawn at random here. A `spacing` above 1 moves the steps toward low noise.
    Stable Diffusion takes the paper's 20 steps if asked for fewer.
    """
    device, count, steps = network.device, len(noise), max(steps, network.min_steps)
    tokens = network.tokens(torch.full((count,), eye_type, device=device))
    control = network.embed_control(control.to(device))

    last = len(network.signal) - 1
    timesteps = (last * (torch.arange(1, steps + 1) / steps) ** spacing).round().long()
    signals = _signals_at(network.signal, timesteps)
    latents = network.latent_noise(noise.to(device))
    for step in reversed(range(steps)):
        answer = network(latents, timesteps[step].expand(count).to(device), control, tokens)
        clean, noise = _separate(latents, answer, network.predicts, signals[step + 1])
        latents = signals[step] ** 0.5 * clean + (1 - signals[step]) ** 0.5 * noise
    return network.decode(latents).cpu()


def _signals_at(signal: Tensor, timesteps: Tensor) -> Tensor:
    """1, and then the signal at each. It is rounded as diffusers does, which seeds depend on."""
    visited = torch.cat([torch.ones(1), signal[timesteps].double()])
    betas = (1 - visited[1:] / visited[:-1].clamp(min=1e-20)).float()
    return torch.cat([torch.ones(1), (1 - betas).cumprod(0)])


def _separate(
    noisy: Tensor, answer: Tensor, predicts: str, signal: Tensor
) -> tuple[Tensor, Tensor]:
    """The clean latents and the noise that, by the network's answer, make up `noisy`."""
    kept, lost = signal**0.5, (1 - signal) ** 0.5
    match predicts:
        case "sample":
            return answer, (noisy - kept * answer) / lost
        case "epsilon":
            return (noisy - lost * answer) / kept, answer
        case _:
            return kept * noisy - lost * answer, kept * answer + lost * noisy
