"""Training the pose network on the eye model's ellipses, with the faults of measured ones."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from gazesmith.capture.detector import load_detector
from gazesmith.capture.ellipses import to_form
from gazesmith.capture.pose_network import NormalizedEyes, PoseNetwork, median_error
from gazesmith.training.capture.cameras import made_eyes
from gazesmith.training.capture.misfits import Misfits
from gazesmith.training.loop import Run, fit
from gazesmith.training.rendered import log_uniform
from gazesmith_eye.anatomy import INFRARED_NM, VISIBLE_NM, Side, sample_anatomy
from gazesmith_eye.camera import Camera
from gazesmith_eye.pose import Array, Pose, eye_to_head
from gazesmith_eye.solver import solve

BATCH = 1024
EYES_PER_BATCH = 4
WRONG_WAY_SHARE = 0.2  # of the samples are asked about again, tilted the wrong way
FIRST_SEED = 2**40  # training's anatomies start here, and so are never those of a benchmark
RENDERED, FROM_DEVICES = 3400, 600  # pictures on which the detector's misses are measured


class Exact(NamedTuple):
    """Ellipses' forms in pixels from the camera's axis, and the truth in the camera's frame."""

    pupil: Array
    iris: Array
    focal_px: Array
    axis: Array
    apex_mm: Array
    pupil_radius_mm: Array


def train(run: Run) -> None:
    torch.manual_seed(run.seed)
    network = run.started(PoseNetwork())
    unseen = replace(run, seed=run.seed + 1)  # other eyes than those that the detector learnt from
    eyes = made_eyes([], unseen, rendered=RENDERED, from_devices=FROM_DEVICES)
    misfits = Misfits.measure(load_detector("cpu"), eyes)
    validation, _, truth = _draw_samples(np.random.default_rng([run.seed, 0]), misfits, 8192, 128)

    def loss_of(random: np.random.Generator, batch: int) -> Tensor:
        right, wrong, code = _draw_samples(random, misfits, batch, EYES_PER_BATCH)
        wrong = wrong[:: round(1 / WRONG_WAY_SHARE)]
        answer, decoy = network(torch.cat([right, wrong]).to(run.device)).split(len(right))
        way_loss = softplus(-answer[:, 7]).mean() + softplus(decoy[:, 7]).mean()
        miss = answer[:, :6] - code.to(run.device)
        error = (miss[:, :2].square().sum(dim=1) + 1e-6).sqrt()
        log_scale = answer[:, 6]
        # The likelihood lets clean ellipses be answered finely, whatever noisy ones cost.
        axis_loss = error * torch.exp(-log_scale) + 2 * log_scale
        return axis_loss.mean() + way_loss + 8 * miss[:, 2:].abs().sum(dim=1).mean()

    def review(average: nn.Module) -> str:
        run.save_weights(average, "pose")
        code = average(validation.to(run.device)).cpu().numpy()
        errors = np.hypot(*(code[:, :2] - truth[:, :2].numpy()).T)
        return (
            f"validation median {np.degrees(np.median(errors)):.2f}° given the way, "
            f"{np.mean(errors < median_error(code)):.0%} within the stated error"
        )

    fit(
        network, loss_of, review, run,
        name="pose", batch=BATCH, learning_rate=3e-3, weight_decay=0.01,
    )  # fmt: skip


def _draw_samples(
    random: np.random.Generator, misfits: Misfits, count: int, eyes: int
) -> tuple[Tensor, Tensor, Tensor]:
    """Inputs for the right way and the wrong one, and answers. A few poses hide the pupil."""
    parts = [_solve_one_eye(random, -(-count // eyes)) for _ in range(eyes)]
    exact = Exact(*(np.concatenate(field) for field in zip(*parts, strict=True)))
    pupil, iris = misfits.laid_on(random, *_with_irregular_anatomy(random, exact))
    with np.errstate(invalid="ignore"):
        normalized = NormalizedEyes(pupil, iris, exact.focal_px)
        code = normalized.encode(exact.axis, exact.apex_mm, exact.pupil_radius_mm)
        way = normalized.short_axis()
        way *= np.copysign(1, (way * code[:, :2]).sum(axis=1, keepdims=True))
        right, wrong = normalized.features(way), normalized.features(-way)
    usable = right.isfinite().all(dim=1)
    return right[usable], wrong[usable], torch.from_numpy(code).float()[usable]


def _solve_one_eye(random: np.random.Generator, count: int) -> Exact:
    side: Side = "left" if random.random() < 0.5 else "right"
    anatomy = sample_anatomy(FIRST_SEED + int(random.integers(2**40)), side)
    distance_mm = log_uniform(random, 20, 200 if random.random() < 0.8 else 1500)
    aside, above, roll = np.radians(random.normal((0, -12, 0), (14, 17, 12)).clip(-55, 55))
    if random.random() < 0.3:  # a camera straight ahead
        aside, above = 0.2 * aside, 0.2 * above
    if random.random() < 0.1:
        roll = random.uniform(-np.pi, np.pi)
    toward = np.array([np.sin(aside) * np.cos(above), np.sin(above), np.cos(aside) * np.cos(above)])
    focal_px = distance_mm * log_uniform(random, 4, 40)
    camera = Camera(
        focal_px=focal_px,
        position_mm=tuple(distance_mm * toward),
        target_mm=(random.normal(0, 4), random.normal(0, 4), 0.0),
        up=(np.sin(roll), np.cos(roll), 0.0),
        principal_px=(0.0, 0.0),
        wavelength_nm=INFRARED_NM if random.random() < 0.7 else VISIBLE_NM,
    )
    radius_mm = random.uniform(0.7, min(4, anatomy.max_pupil_radius_mm), count)
    azimuth_deg = random.normal(0, 17, count).clip(-55, 55)
    elevation_deg = random.normal(0, 13, count).clip(-45, 45)
    pose = Pose(azimuth_deg, elevation_deg, 0.0, radius_mm).with_listing_torsion()
    features = solve(anatomy, pose, camera)
    rotation, apex_mm = eye_to_head(anatomy, pose)
    return Exact(
        to_form(features.pupil),
        to_form(features.iris),
        np.full(count, focal_px),
        rotation[:, :, 2] @ camera.axes.T,
        (apex_mm - camera.position_mm) @ camera.axes.T,
        radius_mm,
    )


def _with_irregular_anatomy(random: np.random.Generator, exact: Exact) -> tuple[Array, Array]:
    """Half of the eyes get what the model lacks: a pupil off centre, and rims out of round."""
    count = len(exact.pupil)
    amount = random.random((count, 1)) * (random.random((count, 1)) < 0.5)
    pupil, iris = exact.pupil.copy(), exact.iris.copy()
    # A real iris ends at the limbus, which is up to 0.8 mm in front of where the model's seems to.
    toward = exact.axis + exact.apex_mm / np.linalg.norm(exact.apex_mm, axis=1, keepdims=True)
    iris[:, :2] += (amount > 0) * random.uniform(0, 0.14, (count, 1)) * iris[:, 2:3] * toward[:, :2]
    pupil[:, :2] += amount * iris[:, 2:3] * random.normal(0, 0.035, (count, 2))  # 0.2 mm
    pupil[:, 3:] += amount * pupil[:, 2:3] * random.normal(0, 0.012, (count, 2))
    iris[:, 2:] += amount * iris[:, 2:3] * random.normal(0, 0.02, (count, 3))
    return pupil, iris
