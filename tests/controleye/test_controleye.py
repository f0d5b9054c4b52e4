"""ControlEye's trainer and sampler, on a toy canvas: from scratch, and on Stable Diffusion."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from gazesmith import GazesmithError
from gazesmith.controleye.model import load_controleye, new_controleye, sample
from gazesmith.controleye.network import Canvas
from gazesmith.controleye.unet import SmallControlEye
from gazesmith.training import loop
from gazesmith.training.controleye.trainer import Example, denoising_loss, train_controleye

TOY = Canvas("toy", 1, 1, 2, 2, (16,), ("dark", "light"), wraps=True)
CPU = torch.device("cpu")
NOISE = torch.randn(1, 1, 8, 8, generator=torch.Generator().manual_seed(0))
CONTROL = torch.tensor([1.0, -1, 1, -1]).repeat(1, 1, 4, 1)


def draw(random):
    """The control gives a pattern, and the type the brightness."""
    control, kind = random.choice([-1.0, 1.0], (1, 4, 4)), int(random.integers(2))
    image = 0.3 * control.repeat(2, 1).repeat(2, 2) + 0.6 * (kind - 0.5)
    return Example(image, control, np.ones_like(image), kind)


def trained(folder, steps, stable_diffusion=None):
    run = loop.Run(folder, folder, steps, 0, CPU, lambda done: None, print, stable_diffusion)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(loop, "WARM_UP_STEPS", 5)
        patch.setenv("GAZESMITH_MODELS", str(folder))
        held_out = [draw(np.random.default_rng(0))]
        train_controleye(TOY, draw, held_out, run, batch=24, learning_rate=1e-2)
        return load_controleye(TOY, "cpu")


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("toy"), 90)


@pytest.mark.slow
def test_it_learns_to_follow_the_control_and_the_type(toy):
    dark, light = (sample(toy, NOISE, CONTROL, kind, steps=4) for kind in (0, 1))
    assert dark.mean() < -0.15 < 0.15 < light.mean()
    assert (torch.nn.functional.avg_pool2d(dark, 2) * CONTROL).mean() > 0.2
    assert toy.made_by.startswith("toy-")


@pytest.mark.slow
def test_the_small_network_is_diffusers_u_net_and_controlnet():
    from diffusers import ControlNetModel, DDIMScheduler, UNet2DConditionModel

    network = SmallControlEye(replace(TOY, block_channels=(8, 16), wraps=False))
    network.unet.conv_out.reset_parameters()
    shared = {"in_channels": 4, "block_out_channels": (8, 16), "layers_per_block": 1}
    shared |= {"norm_num_groups": 8, "cross_attention_dim": 64, "attention_head_dim": 2}
    shared |= {"down_block_types": ("DownBlock2D",) * 2}
    unet = UNet2DConditionModel(out_channels=4, up_block_types=("UpBlock2D",) * 2, **shared)
    controlnet = ControlNetModel(mid_block_type="UNetMidBlock2D", **shared)
    unet.conv_in = controlnet.conv_in = controlnet.controlnet_cond_embedding = torch.nn.Identity()
    unet.load_state_dict(network.unet.state_dict())
    controlnet.load_state_dict(network.controlnet.state_dict())

    noisy, control = network.encode(NOISE), network.embed_control(CONTROL)
    step, tokens = torch.tensor([300]), network.tokens(torch.tensor([1]))
    skips, middle = controlnet(network.stem(noisy), step, None, control, return_dict=False)
    residuals = {"down_block_additional_residuals": skips, "mid_block_additional_residual": middle}
    theirs = unet(network.stem(noisy) + control, step, tokens, **residuals).sample
    torch.testing.assert_close(network(noisy, step, control, tokens), theirs)
    scheduler = DDIMScheduler(beta_schedule="squaredcos_cap_v2", rescale_betas_zero_snr=True)
    torch.testing.assert_close(network.signal, scheduler.alphas_cumprod)


def test_a_canvas_that_wraps_has_no_seam():
    for wraps in (True, False):
        network = SmallControlEye(replace(TOY, block_channels=(8, 8), wraps=wraps))
        network.unet.conv_out.reset_parameters()
        turned = sample(network, NOISE.roll(4, 3), CONTROL.roll(2, 3), 0, steps=1).roll(-4, 3)
        assert (
            torch.allclose(turned, sample(network, NOISE, CONTROL, 0, steps=1), atol=1e-4) == wraps
        )


def test_pixels_of_no_weight_teach_nothing():
    example = draw(np.random.default_rng(0))
    example.weight[..., 4:] = 0
    spoilt = replace(example, image=example.image + 9 * (1 - example.weight))
    network = SmallControlEye(TOY)  # untrained, it answers 0 whatever it sees
    clean, same = (
        denoising_loss(network, [e], np.random.default_rng(1)) for e in (example, spoilt)
    )
    assert clean == same > 0


@pytest.mark.slow
def test_stable_diffusion_is_trained_and_sampled_by_the_same_code(stable_diffusion, tmp_path):
    network = trained(tmp_path, 3, stable_diffusion)
    assert network.made_by.endswith("on Stable Diffusion")
    saved = load_file(tmp_path / "toy.safetensors")
    assert {name.split(".")[0] for name in saved} == {"controlnet", "control_stem"}
    assert saved["controlnet.controlnet_mid_block.weight"].any()  # it starts at zero
    assert all(each.grad is None for each in network.frozen.unet.parameters())
    dark, light = (sample(network, NOISE, CONTROL, kind, steps=20) for kind in (0, 1))
    assert dark.shape == NOISE.shape
    assert (dark - light).abs().max() > 1e-5


@pytest.mark.slow
def test_a_pickle_or_a_partial_folder_is_refused(stable_diffusion, tmp_path):
    with pytest.raises(GazesmithError, match=r"There is no .*unet"):
        new_controleye(TOY, CPU, tmp_path)
    folder = shutil.copytree(stable_diffusion, tmp_path / "pickled")
    weights = folder / "unet" / "diffusion_pytorch_model.safetensors"
    torch.save(load_file(weights), weights.with_suffix(".bin"))
    weights.unlink()
    with pytest.raises(GazesmithError, match="in safetensors files"):
        new_controleye(TOY, CPU, folder)
