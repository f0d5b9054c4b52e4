"""The recipes, on a tiny corpus that the shipped model makes up."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from gazesmith import GazesmithError, cli, enrich, fit_profile
from gazesmith.gaze.saccades import find_saccades
from gazesmith.gaze.velocity import to_position
from gazesmith.motion.assets import models_folder
from gazesmith.motion.model.template import template_velocity, to_command, to_residual
from gazesmith.training import loop
from gazesmith.training.motion import blink, diffeyesyn, embedder
from gazesmith.training.motion.augment import (
    PLANT_SHAPE,
    through_plant,
    tracker_noise,
    vary_saccades,
)
from gazesmith.training.motion.fixations import fixation_loss
from support.curves import GAZE_DATA, looks, needs_recordings, still


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    (folder / "gazebase").mkdir()
    rows = ["source,subject,recording,split"]
    for persona in ("steady", "brisk", "languid", "springy"):
        halves = np.split(enrich(looks(12), profile=persona).gaze_deg[1:], 2)
        for name, gaze_deg in zip(("R2S1_TEX", "R2S2_TEX"), halves, strict=True):
            np.savez(folder / f"gazebase/{persona}__{name}.npz", gaze_deg=gaze_deg, rate_hz=1000)
            rows.append(f"gazebase,{persona},{name},{'train' if persona < 'm' else 'val'}")
    (folder / "index.csv").write_text("\n".join(rows))
    return folder


def run_of(data, output, steps=0):
    return loop.Run(data, output, steps, 0, torch.device("cpu"), lambda fraction: None, print)


@pytest.fixture(scope="module")
def trained(corpus, tmp_path_factory):
    """The folder that two steps of each network leave, by the command line."""
    folder = tmp_path_factory.mktemp("trained")
    for model in ("embedder", "diffeyesyn"):
        arguments = ["train", model, "--data", str(corpus), "-o", str(folder), "--steps", "2"]
        cli.app(arguments, standalone_mode=False)
    return folder


@pytest.mark.slow
def test_diffeyesyn_asks_for_its_embedder(corpus, gazesmith):
    status, _, errors = gazesmith("train", "diffeyesyn", "--data", corpus)
    assert status == 1
    assert "gazesmith train embedder" in errors


@pytest.mark.slow
def test_trained_weights_can_be_used_at_once(trained, monkeypatch):
    profile, shipped = fit_profile(enrich(looks(16))), enrich(still(1)).made_by
    shutil.copy(models_folder() / "blink.json", trained)
    monkeypatch.setenv("GAZESMITH_MODELS", str(trained))
    made = enrich(still(1), profile=profile)
    assert np.isfinite(made.gaze_deg).all()
    assert made.made_by["diffeyesyn"] != shipped["diffeyesyn"]


@pytest.mark.slow
def test_another_identity_weight_trains_another_student(corpus, trained):
    before = (trained / "diffeyesyn.safetensors").read_bytes()
    diffeyesyn.train(replace(run_of(corpus, trained, steps=2), identity_weight=0.0))
    assert (trained / "diffeyesyn.safetensors").read_bytes() != before


def test_trials_that_are_all_too_short_are_refused(tmp_path):
    for person in "abcd":
        (tmp_path / person).mkdir()
        np.savez(tmp_path / person / "trial.npz", gaze_deg=np.zeros((4000, 2)), rate_hz=1000)
    with pytest.raises(GazesmithError, match="over 5 s of gaze"):
        embedder.train(run_of(tmp_path, tmp_path / "runs", steps=1))


@pytest.mark.slow
def test_a_resumed_run_equals_an_unbroken_one(corpus, trained, tmp_path, monkeypatch):
    def interrupt(line):
        raise KeyboardInterrupt

    monkeypatch.setattr(embedder, "CHECKPOINT_STEPS", 1)
    broken = run_of(corpus, tmp_path, steps=2)
    with pytest.raises(KeyboardInterrupt):
        embedder.train(replace(broken, report=interrupt))
    halfway = (broken.output / "embedder.safetensors").read_bytes()
    embedder.train(broken)
    finished = [(folder / "embedder.safetensors").read_bytes() for folder in (trained, tmp_path)]
    assert finished[0] == finished[1] != halfway


@pytest.mark.slow
def test_a_run_never_carries_on_from_other_data(corpus, tmp_path):
    network, lines = torch.nn.Linear(1, 1), []

    def train(data, **options):
        run = replace(run_of(data, tmp_path, steps=1), report=lines.append, **options)
        loop.fit(
            network, lambda *_: network.weight.sum(), lambda _: "", run,
            name="tiny", batch=2, learning_rate=0.1, weight_decay=0,
        )  # fmt: skip
        return lines[-1]

    train(corpus)
    assert train(corpus) == "Carrying on from step 1."
    with pytest.raises(GazesmithError, match="another input"):
        train(corpus / "gazebase")
    assert train(corpus / "gazebase", overwrite=True).startswith("step 1")
    next(tmp_path.glob(".gazesmith*")).unlink()  # as release 0.2.0 left its checkpoints
    assert train(corpus, overwrite=True) == "Carrying on from step 1."


def test_varied_saccades_are_larger_but_hardly_faster():
    random = np.random.default_rng(0)
    steps_deg = np.diff(random.uniform(-9, 9, (30, 2)), axis=0)
    velocity = template_velocity(500.0 * np.arange(1, 30), steps_deg, 15_000)
    velocity += 5 * tracker_noise(15_000, random)
    found = find_saccades(to_position(vary_saccades(velocity, random)))
    assert found.amplitude_deg.max() > 35
    assert found.peak_deg_s.max() < 850


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_another_plant_reshapes_a_saccade_and_lands_where_it_did(seed):
    velocity = torch.tensor(template_velocity(np.array([200.0]), np.array([(6, 1)]), 600).T[None])
    plant = torch.tensor(np.random.default_rng(seed).standard_normal((1, *PLANT_SHAPE)))
    apart_deg = (through_plant(velocity.float(), plant.float()) - velocity).cumsum(dim=2) / 1000
    assert apart_deg.abs().max() > 0.02
    assert apart_deg[..., -1].abs().max() < 1e-4


def test_the_fixation_loss_sees_a_level_or_bursts_but_not_another_draw():
    real, other = 6 * torch.randn(2, 24, 1280, 2, generator=torch.Generator().manual_seed(0))
    losses = [
        float(fixation_loss(made, real, torch.ones(24, 1280, 1)))
        for made in (other, 1.3 * other, other * other.abs() / 6 / 3**0.5)
    ]
    assert abs(losses[0]) < 0.02 < 0.1 < min(losses[1:])


@settings(max_examples=20)
@given(st.integers(0, 1000))
def test_the_command_loses_nothing_of_the_residual(seed):
    residual_deg, template_deg_s = np.random.default_rng(seed).normal(size=(2, 200, 2))
    again_deg = to_residual(to_command(residual_deg, template_deg_s), template_deg_s)
    np.testing.assert_allclose(again_deg, residual_deg, atol=1e-9)


@needs_recordings
def test_the_shipped_blink_is_what_its_recipe_makes(tmp_path):
    blink.train(run_of(GAZE_DATA, tmp_path))
    assert (tmp_path / "blink.json").read_text() == (models_folder() / "blink.json").read_text()


def test_the_blink_recipe_says_which_recordings_it_lacks(tmp_path):
    (tmp_path / "index.csv").write_text("source,subject,recording,split\neyelids,a,reading,train")
    with pytest.raises(GazesmithError, match="long_blinks"):
        blink.train(run_of(tmp_path, tmp_path))
