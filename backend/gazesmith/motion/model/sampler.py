"""Running DiffEyeSyn along a plan of any length."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from gazesmith.core.device import shrinking
from gazesmith.gaze.track import Array
from gazesmith.motion.chance import Chance
from gazesmith.motion.model.diffeyesyn import REACH, integrate
from gazesmith.motion.model.guide import Condition, Guide
from gazesmith.motion.model.template import Template
from gazesmith.motion.model.trained import Models

# In samples. Before macOS 15.1, Metal refuses a convolution over more than 65,536 positions.
CPU_CHUNK, GPU_CHUNK, SMALLEST_CHUNK = 1 << 15, 1 << 18, 1 << 10


def sample_command(
    models: Models,
    condition: Condition,
    template: Template,
    first_sample: int,
    chance: Chance,
    progress: Callable[[float], None],
) -> Array:
    """One person's version of a template, as a command in °/s. `first_sample` is in absolute time.

    Each evaluation runs over the whole signal in overlapping chunks, so the result is that of one
    pass, whatever the chunk size, and has no seams.
    """
    length, times = len(template.velocity_deg_s), models.diffeyesyn.flow_times
    samples = first_sample + np.arange(length)
    noise = np.stack([chance.normal(f"noise {axis}", samples) for axis in "xy"], axis=1)
    guide = Guide.of(condition, template)

    def in_chunks_of(chunk: int) -> Tensor:
        def flow_at(state: Tensor, time: float) -> Tensor:
            flow = torch.empty_like(state)
            for start in range(0, length, chunk):
                progress((times.index(time) + start / length) / (len(times) - 1))
                low, high = max(start - REACH, 0), start + chunk + REACH
                inputs = (state[low:high], guide.plan[low:high], torch.tensor(time), guide.person)
                output = models.diffeyesyn(*(part[None].to(models.device) for part in inputs))
                flow[start : start + chunk] = output[0, start - low :][:chunk]
            return flow

        return integrate(flow_at, torch.from_numpy(noise).float(), times)

    with torch.inference_mode():
        chunk = CPU_CHUNK if models.device.type == "cpu" else GPU_CHUNK
        return guide.decode(shrinking(in_chunks_of, chunk, SMALLEST_CHUNK)).double().numpy()
