"""The diffusion model that ships: a small U-Net and its ControlNet, trained together from scratch.

The layers are those of diffusers' UNet2DConditionModel and ControlNetModel, under the same tensor
names. They are written out because importing diffusers takes far longer than drawing an eye.
"""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from gazesmith.controleye.network import Canvas, ControlEye, wrap_columns

_TIMESTEPS = 1000
_TOKEN_SIZE = 64
_GROUPS, _HEADS = 8, 2


class SmallControlEye(ControlEye):
    predicts = "sample"

    def __init__(self, canvas: Canvas) -> None:
        super().__init__()
        self.canvas, self.signal = canvas, _cosine_schedule()
        folded, width = canvas.channels * canvas.fold**2, canvas.block_channels[0]
        control_fold = canvas.fold // canvas.control_shrink
        # Both networks start from the image's and the control's embeddings, each made once.
        self.stem = nn.Conv2d(folded, width, 3, padding=1)
        self.control_stem = nn.Sequential(
            nn.PixelUnshuffle(control_fold),
            nn.Conv2d(canvas.control_channels * control_fold**2, width, 1),
            nn.SiLU(),
            nn.Conv2d(width, width, 3, padding=1),
        )
        self.controlnet = _ControlNet(canvas.block_channels)
        self.unet = _UNet(canvas.block_channels, folded)
        self.type_tokens = nn.Embedding(len(canvas.eye_types), _TOKEN_SIZE)
        if canvas.wraps:
            wrap_columns(self)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def encode(self, images: Tensor) -> Tensor:
        folded = functional.pixel_unshuffle(images, self.canvas.fold)
        return folded.contiguous(memory_format=torch.channels_last)

    def decode(self, latents: Tensor) -> Tensor:
        return functional.pixel_shuffle(latents, self.canvas.fold)

    def latent_noise(self, noise: Tensor) -> Tensor:
        return self.encode(noise)

    def latent_weight(self, weight: Tensor) -> Tensor:
        return self.encode(weight.expand(-1, self.canvas.channels, -1, -1))

    def embed_control(self, control: Tensor) -> Tensor:
        return self.control_stem(control).contiguous(memory_format=torch.channels_last)

    def tokens(self, eye_type: Tensor) -> Tensor:
        return self.type_tokens(eye_type)[:, None]

    def forward(self, noisy: Tensor, timesteps: Tensor, control: Tensor, tokens: Tensor) -> Tensor:
        image = self.stem(noisy) + control
        return self.unet(image, timesteps, tokens, self.controlnet(image, timesteps))


def _cosine_schedule() -> Tensor:
    """Nichol and Dhariwal's, shifted to leave no signal at the last step (Lin et al., 2024)."""
    steps = torch.arange(_TIMESTEPS + 1, dtype=torch.float64) / _TIMESTEPS
    cosine = torch.cos((steps + 0.008) / 1.008 * math.pi / 2) ** 2
    betas = (1 - cosine[1:] / cosine[:-1]).clamp(max=0.999).float()
    root = (1 - betas).cumprod(0).sqrt()
    signal = ((root - root[-1]) * (root[0] / (root[0] - root[-1]))) ** 2
    betas = 1 - signal / torch.cat([torch.ones(1), signal[:-1]])
    return (1 - betas).cumprod(0)


class _Encoder(nn.Module):
    """The way down, which the U-Net and the ControlNet each have."""

    def __init__(self, widths: tuple[int, ...]) -> None:
        super().__init__()
        self.time_embedding = _TimeEmbedding(widths[0])
        self.time_size = 4 * widths[0]
        self.down_blocks = nn.ModuleList(
            _DownBlock(before, width, self.time_size, halves=level < len(widths) - 1)
            for level, (before, width) in enumerate(pairwise((widths[0], *widths)))
        )
        self.skip_widths = [widths[0], *(width for width in widths for _ in range(2))][:-1]

    def descend(self, image: Tensor, time: Tensor) -> list[Tensor]:
        """The image, and the features after each layer."""
        skips = [image]
        for block in self.down_blocks:
            skips += block(skips[-1], time)
        return skips


class _ControlNet(_Encoder):
    def __init__(self, widths: tuple[int, ...]) -> None:
        super().__init__(widths)
        self.mid_block = _MidBlock(widths[-1], self.time_size, attends=False)
        # Zero convolutions protect a trained U-Net. Here they would only slow the start.
        self.controlnet_down_blocks = nn.ModuleList(nn.Conv2d(w, w, 1) for w in self.skip_widths)
        self.controlnet_mid_block = nn.Conv2d(widths[-1], widths[-1], 1)

    def forward(self, image: Tensor, timesteps: Tensor) -> list[Tensor]:
        """What the U-Net adds to each skip connection, and then to its middle."""
        time = self.time_embedding(timesteps)
        skips = self.descend(image, time)
        joined = [join(skip) for join, skip in zip(self.controlnet_down_blocks, skips, strict=True)]
        return [*joined, self.controlnet_mid_block(self.mid_block(skips[-1], time))]


class _UNet(_Encoder):
    def __init__(self, widths: tuple[int, ...], out_channels: int) -> None:
        super().__init__(widths)
        self.mid_block = _MidBlock(widths[-1], self.time_size, attends=True)
        self.up_blocks = nn.ModuleList()
        skips = list(self.skip_widths)
        for before, width in pairwise((widths[-1], *reversed(widths))):
            inputs = before + skips.pop(), width + skips.pop()
            self.up_blocks.append(_UpBlock(inputs, width, self.time_size, doubles=bool(skips)))
        self.conv_norm_out = nn.GroupNorm(_GROUPS, widths[0])
        self.conv_out = nn.Conv2d(widths[0], out_channels, 3, padding=1)
        for parameter in self.conv_out.parameters():
            nn.init.zeros_(parameter)

    def forward(
        self, image: Tensor, timesteps: Tensor, tokens: Tensor, residuals: list[Tensor]
    ) -> Tensor:
        time = self.time_embedding(timesteps)
        skips = self.descend(image, time)
        skips.append(self.mid_block(skips[-1], time, tokens))
        *skips, features = (skip + more for skip, more in zip(skips, residuals, strict=True))
        for block in self.up_blocks:
            features = block(features, (skips.pop(), skips.pop()), time)
        return self.conv_out(functional.silu(self.conv_norm_out(features)))


class _TimeEmbedding(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.linear_1, self.linear_2 = nn.Linear(width, 4 * width), nn.Linear(4 * width, 4 * width)

    def forward(self, timesteps: Tensor) -> Tensor:
        count = self.linear_1.in_features // 2
        rates = torch.exp(-math.log(10_000) * torch.arange(count, device=timesteps.device) / count)
        phases = timesteps[:, None] * rates
        waves = torch.cat([phases.cos(), phases.sin()], 1)
        return functional.silu(self.linear_2(functional.silu(self.linear_1(waves))))


class _DownBlock(nn.Module):
    def __init__(self, before: int, width: int, time_size: int, halves: bool) -> None:
        super().__init__()
        self.resnets = nn.ModuleList([_Resnet(before, width, time_size)])
        self.downsamplers = nn.ModuleList([_Resampler(width, stride=2)] if halves else [])

    def forward(self, features: Tensor, time: Tensor) -> list[Tensor]:
        features = self.resnets[0](features, time)
        return [features, *(halve(features) for halve in self.downsamplers)]


class _MidBlock(nn.Module):
    def __init__(self, width: int, time_size: int, attends: bool) -> None:
        super().__init__()
        self.resnets = nn.ModuleList(_Resnet(width, width, time_size) for _ in range(1 + attends))
        self.attentions = nn.ModuleList([_SpatialTransformer(width)] if attends else [])

    def forward(self, features: Tensor, time: Tensor, tokens: Tensor | None = None) -> Tensor:
        features = self.resnets[0](features, time)
        for attend in self.attentions:
            features = self.resnets[1](attend(features, tokens), time)
        return features


class _UpBlock(nn.Module):
    def __init__(self, inputs: tuple[int, int], width: int, time_size: int, doubles: bool) -> None:
        super().__init__()
        self.resnets = nn.ModuleList(_Resnet(before, width, time_size) for before in inputs)
        self.upsamplers = nn.ModuleList([_Resampler(width, stride=1)] if doubles else [])

    def forward(self, features: Tensor, skips: tuple[Tensor, Tensor], time: Tensor) -> Tensor:
        for resnet, skip in zip(self.resnets, skips, strict=True):
            features = resnet(torch.cat([features, skip], 1), time)
        for smooth in self.upsamplers:
            features = smooth(functional.interpolate(features, scale_factor=2))
        return features


class _Resampler(nn.Sequential):
    def __init__(self, width: int, stride: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(width, width, 3, stride, padding=1)


class _Resnet(nn.Module):
    def __init__(self, before: int, width: int, time_size: int) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.GroupNorm(_GROUPS, before), nn.GroupNorm(_GROUPS, width)
        self.conv1 = nn.Conv2d(before, width, 3, padding=1)
        self.conv2 = nn.Conv2d(width, width, 3, padding=1)
        self.time_emb_proj = nn.Linear(time_size, width)
        self.conv_shortcut = nn.Identity() if before == width else nn.Conv2d(before, width, 1)

    def forward(self, features: Tensor, time: Tensor) -> Tensor:
        hidden = self.conv1(functional.silu(self.norm1(features)))
        hidden = hidden + self.time_emb_proj(time)[..., None, None]
        return self.conv_shortcut(features) + self.conv2(functional.silu(self.norm2(hidden)))


class _SpatialTransformer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.GroupNorm(_GROUPS, width, eps=1e-6)
        self.proj_in, self.proj_out = nn.Conv2d(width, width, 1), nn.Conv2d(width, width, 1)
        self.transformer_blocks = nn.ModuleList([_TransformerBlock(width)])

    def forward(self, features: Tensor, tokens: Tensor) -> Tensor:
        pixels = self.proj_in(self.norm(features)).flatten(2).mT
        pixels = self.transformer_blocks[0](pixels, tokens)
        return self.proj_out(pixels.mT.reshape_as(features).contiguous()) + features


class _TransformerBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm1, self.norm2, self.norm3 = (nn.LayerNorm(width) for _ in range(3))
        self.attn1, self.attn2 = _Attention(width, width), _Attention(width, _TOKEN_SIZE)
        layers = _GatedGelu(width, 4 * width), nn.Identity(), nn.Linear(4 * width, width)
        self.ff = nn.ModuleDict({"net": nn.Sequential(*layers)})

    def forward(self, pixels: Tensor, tokens: Tensor) -> Tensor:
        normed = self.norm1(pixels)
        pixels = pixels + self.attn1(normed, normed)
        pixels = pixels + self.attn2(self.norm2(pixels), tokens)
        return pixels + self.ff["net"](self.norm3(pixels))


class _Attention(nn.Module):
    def __init__(self, width: int, context_size: int) -> None:
        super().__init__()
        self.to_q = nn.Linear(width, width, bias=False)
        self.to_k, self.to_v = (nn.Linear(context_size, width, bias=False) for _ in range(2))
        self.to_out = nn.Sequential(nn.Linear(width, width))

    def forward(self, pixels: Tensor, context: Tensor) -> Tensor:
        query, key, value = (
            each.unflatten(2, (_HEADS, -1)).transpose(1, 2)
            for each in (self.to_q(pixels), self.to_k(context), self.to_v(context))
        )
        heads = functional.scaled_dot_product_attention(query, key, value)
        return self.to_out(heads.transpose(1, 2).flatten(2))


class _GatedGelu(nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.proj = nn.Linear(width, 2 * hidden)

    def forward(self, pixels: Tensor) -> Tensor:
        value, gate = self.proj(pixels).chunk(2, -1)
        return value * functional.gelu(gate)
