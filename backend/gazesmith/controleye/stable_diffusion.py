"""ControlEye as the paper has it: a ControlNet on a user's frozen Stable Diffusion 1 or 2."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from diffusers.models.autoencoders.autoencoder_kl import AutoencoderKL
from diffusers.models.controlnets.controlnet import ControlNetModel
from diffusers.models.unets.unet_2d_condition import UNet2DConditionModel
from diffusers.schedulers.scheduling_ddim import DDIMScheduler
from safetensors import SafetensorError
from torch import Tensor, nn
from torch.nn import functional

from gazesmith.controleye.network import Canvas, ControlEye, wrap_columns
from gazesmith.core.errors import GazesmithError

PARTS = "unet", "vae", "text_encoder", "tokenizer", "scheduler"
_ENLARGE = 2  # a 256 px canvas becomes the 512 px that Stable Diffusion was trained at


@dataclass(frozen=True)
class _Frozen:
    """Not a module, so that it is never copied, averaged, optimized or saved."""

    unet: Any
    vae: Any
    prompts: Tensor  # the text encoder's reading of each eye type

    def __deepcopy__(self, _: object) -> "_Frozen":
        return self


class StableControlEye(ControlEye):
    min_steps = 20

    def __init__(self, canvas: Canvas, folder: Path, device: torch.device) -> None:
        super().__init__()
        self.canvas, self.stable_diffusion = canvas, folder.resolve()
        self.frozen, scheduler = _read(folder, canvas, device)
        self.signal, self.predicts = scheduler.alphas_cumprod, scheduler.config["prediction_type"]
        unet, vae = self.frozen.unet, self.frozen.vae
        self.fold = 2 ** (len(vae.config.block_out_channels) - 1) // _ENLARGE
        if unet.config.addition_embed_type or not (
            unet.config.in_channels == vae.config.latent_channels <= self.fold**2
            and unet.config.cross_attention_dim == self.frozen.prompts.shape[-1]
        ):
            raise GazesmithError(
                f"{folder} is another kind of model, such as SDXL or one for inpainting. "
                "Use a text-to-image Stable Diffusion 1 or 2."
            )
        self.controlnet: Any = ControlNetModel.from_unet(
            unet,
            conditioning_channels=canvas.control_channels,
            conditioning_embedding_out_channels=(16, 32, 96, 256)[: self.fold.bit_length()],
        )
        self.control_stem = self.controlnet.controlnet_cond_embedding
        self.controlnet.controlnet_cond_embedding = nn.Identity()  # to do it once for all steps
        if canvas.wraps:
            for part in (self, unet, vae):
                wrap_columns(part)
        self.to(device)

    def encode(self, images: Tensor) -> Tensor:
        large = functional.interpolate(images, scale_factor=_ENLARGE, mode="bilinear")
        latents = self.frozen.vae.encode(large.expand(-1, 3, -1, -1)).latent_dist.mode()
        return latents * self.frozen.vae.config.scaling_factor

    def decode(self, latents: Tensor) -> Tensor:
        large = self.frozen.vae.decode(latents / self.frozen.vae.config.scaling_factor).sample
        images = functional.avg_pool2d(large, _ENLARGE)
        return images.mean(1, keepdim=True) if self.canvas.channels == 1 else images

    def latent_noise(self, noise: Tensor) -> Tensor:
        channels = self.frozen.vae.config.latent_channels
        return functional.pixel_unshuffle(noise, self.fold)[:, :channels]

    def latent_weight(self, weight: Tensor) -> Tensor:
        return functional.avg_pool2d(weight, self.fold)

    def embed_control(self, control: Tensor) -> Tensor:
        full = functional.interpolate(control, scale_factor=self.canvas.control_shrink)
        return self.control_stem(full)

    def tokens(self, eye_type: Tensor) -> Tensor:
        return self.frozen.prompts[eye_type]

    def forward(self, noisy: Tensor, timesteps: Tensor, control: Tensor, tokens: Tensor) -> Tensor:
        skips, middle = self.controlnet(noisy, timesteps, tokens, control, return_dict=False)
        return self.frozen.unet(
            noisy,
            timesteps,
            tokens,
            down_block_additional_residuals=skips,
            mid_block_additional_residual=middle,
        ).sample


def _read(folder: Path, canvas: Canvas, device: torch.device) -> tuple[_Frozen, DDIMScheduler]:
    if missing := [part for part in PARTS if not (folder / part).is_dir()]:
        raise GazesmithError(
            f"There is no {folder / missing[0]}. A Stable Diffusion folder, in diffusers' layout, "
            f"has {', '.join(PARTS)}."
        )
    try:
        from transformers import CLIPTextModel, CLIPTokenizer
    except ImportError as error:
        raise GazesmithError(
            "Stable Diffusion needs transformers. Install gazesmith[stable-diffusion]."
        ) from error
    # Nothing is downloaded, and nothing unpickled.
    local: dict[str, Any] = {"local_files_only": True}
    safe: dict[str, Any] = local | {"use_safetensors": True}
    plain = safe | {"low_cpu_mem_usage": False}  # or diffusers asks for accelerate
    try:
        unet = UNet2DConditionModel.from_pretrained(folder / "unet", **plain)
        vae = AutoencoderKL.from_pretrained(folder / "vae", **plain)
        scheduler = DDIMScheduler.from_pretrained(folder / "scheduler", **local)
        tokenizer = CLIPTokenizer.from_pretrained(folder / "tokenizer", **local)
        reader: Any = CLIPTextModel.from_pretrained(folder / "text_encoder", **safe)
        words = tokenizer(
            list(canvas.eye_types),
            padding="max_length",
            max_length=reader.config.max_position_embeddings,
            truncation=True,
            return_tensors="pt",
        )
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise GazesmithError(
            f"Cannot read Stable Diffusion from {folder}: {str(error).splitlines()[0]} "
            "Its weights must be whole, and in safetensors files."
        ) from error
    with torch.no_grad():
        prompts = reader.float()(words.input_ids).last_hidden_state
    unet, vae = (part.requires_grad_(False).to(device) for part in (unet, vae))
    return _Frozen(unet, vae, prompts.to(device)), scheduler
