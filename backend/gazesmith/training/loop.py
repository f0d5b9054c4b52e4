"""The training loop that the recipes share: a schedule, averaged weights, and resuming."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar, cast

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel

from gazesmith.core.device import shrinking
from gazesmith.core.errors import GazesmithError
from gazesmith.core.weights import load_weights, save_weights
from gazesmith_blender.core import outputs

WARM_UP_STEPS = 150

Network = TypeVar("Network", bound=nn.Module)


@dataclass(frozen=True)
class Run:
    """What `gazesmith train` was asked for."""

    data: Path
    output: Path
    steps: int
    seed: int
    device: torch.device
    progress: Callable[[float], None]
    report: Callable[[str], None]
    stable_diffusion: Path | None = None
    identity_weight: float | None = None
    overwrite: bool = False
    start_from: Path | None = None

    def check(self, names: list[str]) -> None:
        """Refuse now what saving these files would refuse later."""
        with self._outputs() as files:
            for name in names:
                files.file(self.output / name)

    def started(self, network: Network) -> Network:
        """On the device, ready to learn, and with the weights of `start_from` if there are any."""
        if self.start_from:
            try:
                load_weights(network, self.start_from)
            except GazesmithError as error:
                raise GazesmithError(
                    f"{self.start_from} does not hold this model's weights. Give --start-from "
                    "the .safetensors file that has the model's name, not a checkpoint."
                ) from error
        return network.train().requires_grad_().to(self.device)

    def can_resume(self, checkpoint: Path) -> bool:
        """With `overwrite`, one that learnt from other data may still be there."""
        return checkpoint.exists() and not self._outputs().is_from_another_input(checkpoint)

    @contextmanager
    def saving(self, name: str) -> Iterator[Path]:
        """Yield where to write one of the output folder's files."""
        with self._outputs() as files:
            yield files.file(self.output / name)

    def save_weights(self, network: nn.Module, name: str) -> None:
        with self.saving(f"{name}.safetensors") as path:
            save_weights(network, path)

    def _outputs(self) -> outputs.Run:
        return outputs.Run("train", [self.data], overwrite=self.overwrite)


def fit(
    network: Network,
    loss_of: Callable[[np.random.Generator, int], Tensor],
    review: Callable[[Network], str],
    run: Run,
    *,
    name: str,
    batch: int,
    learning_rate: float,
    weight_decay: float,
    momentum: float = 0.9,
    checkpoint_steps: int = 250,
) -> Network:
    """Minimize `loss_of(random, batch)`, carrying on from the run's checkpoint if there is one.

    `review` gets the running average of the weights at each checkpoint, saves what is to be shipped
    and returns a line for the log. That average is the result. Batches are keyed by step, so a
    resumed run equals a whole one.
    """
    averaging = AveragedModel(network, avg_fn=_running_mean, use_buffers=True)
    average = cast(Network, averaging.module).eval().requires_grad_(False)
    optimizer = torch.optim.AdamW(
        network.parameters(), betas=(momentum, 0.99), weight_decay=weight_decay
    )
    both = nn.ModuleDict({"network": network, "average": average})
    checkpoint = run.output / f"{name}.checkpoint.safetensors"
    done = _resume(checkpoint, both, optimizer) if run.can_resume(checkpoint) else 0
    averaging.n_averaged.fill_(done)
    if done:
        run.report(f"Carrying on from step {done}.")
    losses = []
    for step in range(done + 1, run.steps + 1):
        rate = min(step / WARM_UP_STEPS, (1 + math.cos(math.pi * (step - 1) / run.steps)) / 2)
        optimizer.param_groups[0]["lr"] = learning_rate * rate

        def descend(size: int, step: int = step) -> tuple[int, float]:
            optimizer.zero_grad()
            loss = loss_of(np.random.default_rng([run.seed, step]), size)
            torch.autograd.backward(loss)
            return size, loss.item()

        batch, loss = shrinking(descend, batch, smallest=2)
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
        averaging.update_parameters(network)
        losses.append(loss)
        run.progress(step / run.steps)
        if step % checkpoint_steps == 0 or step == run.steps:
            line = review(average)
            with run.saving(checkpoint.name) as path:
                _save(path, step, both, optimizer)
            run.report(f"step {step}: batch {batch}, loss {np.mean(losses):.4f}, {line}")
            losses.clear()
    return average


def quick_precision(device: torch.device) -> torch.autocast:
    """bfloat16, on the devices that do it in hardware. Elsewhere it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


def _running_mean(mean: Tensor, new: Tensor, count: Tensor | int) -> Tensor:
    """Over about the last tenth of the steps, and at most 500."""
    return mean.lerp(new, max(10 / (int(count) + 10), 0.002)) if mean.is_floating_point() else new


def _save(path: Path, step: int, networks: nn.Module, optimizer: torch.optim.Optimizer) -> None:
    tensors = {"step": torch.tensor(step), **networks.state_dict()}
    for index, state in optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer.{index}.{key}": value for key, value in state.items()}
    path.write_bytes(save({name: tensor.contiguous() for name, tensor in tensors.items()}))


def _resume(path: Path, networks: nn.Module, optimizer: torch.optim.Optimizer) -> int:
    try:
        tensors = load_file(path)
        step = int(tensors.pop("step"))
        state: dict[int, dict[str, Tensor]] = {}
        for name in [name for name in tensors if name.startswith("optimizer.")]:
            _, index, key = name.split(".")
            state.setdefault(int(index), {})[key] = tensors.pop(name)
        networks.load_state_dict(tensors)
    except (OSError, SafetensorError, RuntimeError, KeyError) as error:
        raise GazesmithError(
            f"{path} is damaged, or is from another network. Delete it to train from the start."
        ) from error
    optimizer.load_state_dict({**optimizer.state_dict(), "state": state})
    return step
