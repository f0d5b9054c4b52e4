import pytest
import torch


@pytest.fixture(scope="package")
def stable_diffusion(tmp_path_factory):
    """A tiny random one, saved as diffusers saves the real one."""
    transformers = pytest.importorskip("transformers", reason="needs the stable-diffusion extra")
    from diffusers import AutoencoderKL, PNDMScheduler, UNet2DConditionModel

    folder = tmp_path_factory.mktemp("stable-diffusion")
    torch.manual_seed(0)
    small = {"layers_per_block": 1, "norm_num_groups": 4}
    UNet2DConditionModel(
        block_out_channels=(8,),
        down_block_types=("DownBlock2D",),
        up_block_types=("UpBlock2D",),
        cross_attention_dim=8,
        attention_head_dim=2,
        **small,
    ).save_pretrained(folder / "unet")
    AutoencoderKL(
        block_out_channels=(8,) * 3,
        down_block_types=("DownEncoderBlock2D",) * 3,
        up_block_types=("UpDecoderBlock2D",) * 3,
        **small,
    ).save_pretrained(folder / "vae")
    PNDMScheduler(beta_schedule="scaled_linear").save_pretrained(folder / "scheduler")
    words = ["<|startoftext|>", "<|endoftext|>", *"abcdefghijklmnopqrstuvwxyz"]
    vocabulary = {word: index for index, word in enumerate(words)}
    transformers.CLIPTokenizer(vocab=vocabulary, merges=[]).save_pretrained(folder / "tokenizer")
    config = transformers.CLIPTextConfig(
        vocab_size=len(words),
        hidden_size=8,
        intermediate_size=8,
        num_hidden_layers=1,
        num_attention_heads=2,
        bos_token_id=0,
        eos_token_id=1,
    )
    transformers.CLIPTextModel(config).save_pretrained(folder / "text_encoder")
    return folder
