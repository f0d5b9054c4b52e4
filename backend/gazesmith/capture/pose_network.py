"""PrivateEyes' pose network: from the pupil's and the iris's ellipses to the eye's pose.

The ellipses are first redrawn as a camera of focal length 1, turned to face the iris, would see
them. That is exact, so one network serves every focal length and every place in the picture.

A circle tilted one way looks nearly the same as one tilted the other. So the network is asked
twice, once for each way, and gives with each pose the odds that it is the true one.

Vectors here have x right, y down and z away from the camera.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from gazesmith.capture.ellipses import IRIS_PER_PUPIL_FLATNESS, FittedEllipse, transform
from gazesmith.capture.measurement import EyePose, Labels
from gazesmith_eye.pose import Array, Pose

INPUTS, WIDTH = 24, 192
_LIMBUS_RADIUS_MM, _IRIS_RADIUS_MM = 5.9, 5.2
# Radians of tilt for each iris radius between the iris's centre and the point midway between the
# corners, across and down. Fitted to rendered eyes, where they leave 0.15 unexplained.
_TILT_PER_RADIUS = np.array([0.67, 0.95])
_SPREAD, _SPREAD_IF_CUT = 0.16, 0.25
_MEDIAN_PER_SPREAD = 1.177  # of a normal error in a plane
_TIP_SHARE = 0.06  # of the opening's length


class PoseNetwork(nn.Module):
    """Gives `NormalizedEyes.encode`'s six numbers, then the logs of the axis's error and odds."""

    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Linear(INPUTS, WIDTH)
        self.hidden = nn.ModuleList(nn.Linear(WIDTH, WIDTH) for _ in range(3))
        self.last = nn.Linear(WIDTH, 8)

    def forward(self, features: Tensor) -> Tensor:
        state = nn.functional.silu(self.first(features))
        for layer in self.hidden:
            state = state + nn.functional.silu(layer(state))
        answer = 0.2 * self.last(state)
        # The tilt is worked out along the way that was asked about, and across it.
        (along, across), (x, y) = answer[:, :2].T, features[:, -2:].T
        along = along + 0.3 * (features[:, 9] + 1)
        tilt = torch.stack([along * x - across * y, along * y + across * x], dim=1)
        aside, beside = answer[:, 2:4].T
        place = torch.stack([aside * x - beside * y, aside * y + beside * x], dim=1)
        return torch.cat(
            [tilt, place, answer[:, 4:6], 5 * answer[:, 6:7] - 3.5, 10 * answer[:, 7:]], dim=1
        )


class NormalizedEyes:
    """A batch of eyes, each as seen by a camera that faces it. Pixels count from the axis."""

    def __init__(self, pupil: FittedEllipse, iris: FittedEllipse, focal_px: Array) -> None:
        self.turn = _turn_to(iris.form[:, :2] / focal_px[:, None])
        self.pupil = transform(pupil.form / focal_px[:, None], self.turn)
        self.iris = transform(iris.form / focal_px[:, None], self.turn)
        self.spreads = np.hstack([part.spread_px / part.form[:, 2:3] for part in (pupil, iris)])

    def short_axis(self) -> Array:
        """(N, 2) unit vectors. The eye is tilted along them, or against them."""
        shapes = [form[:, 3:] / form[:, 2:3] for form in (self.pupil, self.iris)]
        weights = [1 / (1e-4 + np.square(self.spreads[:, i : i + 2]).sum(1)) for i in (3, 8)]
        c, s = shapes[0].T * weights[0] + 0.5 * shapes[1].T * weights[1]
        half = np.arctan2(-s, -c) / 2
        return np.stack([np.cos(half), np.sin(half)], -1)

    def features(self, way: Array) -> Tensor:
        """`way` is `short_axis`, or its opposite. The features' axes run along it and across."""
        pupil, iris = self.pupil, self.iris
        along = way[:, :1] + 1j * way[:, 1:]

        def turned(pair: Array, times: int) -> Array:
            number = (pair[:, :1] + 1j * pair[:, 1:]) / along**times
            return np.hstack([number.real, number.imag])

        # The pupil lies behind the limbus, so it lags the way that the eye turns.
        lag = turned((iris[:, :2] - pupil[:, :2]) / iris[:, 2:3], 1)
        shapes = np.hstack([turned(form[:, 3:] / form[:, 2:3], 2) for form in (pupil, iris)])
        columns = [
            np.log(iris[:, 2:3] / 0.07),
            10 * iris[:, 2:3] - 1,
            2 * np.log(pupil[:, 2:3] / iris[:, 2:3] / 0.4),
            np.arcsinh(40 * lag),
            np.arcsinh(np.array([15, 60, 15, 60]) * shapes),
            5 * np.sqrt(np.abs(shapes[:, ::2])) - 1,  # nearly in step with the tilt
            np.arcsinh(100 * (shapes[:, 2:3] - IRIS_PER_PUPIL_FLATNESS * shapes[:, :1])),
            np.log(self.spreads / 0.005) / 2,
            way,
        ]
        return torch.from_numpy(np.hstack(columns).astype(np.float32))

    def encode(self, axis: Array, apex_mm: Array, pupil_radius_mm: Array) -> Array:
        """(N, 6), all near 0: the axis's tilt in radians, the apex's place, and the pupil."""
        axis, apex_mm = (np.einsum("nij,nj->ni", self.turn, vector) for vector in (axis, apex_mm))
        size = self.iris[:, 2:3]
        return np.hstack(
            [
                axis[:, :2] / np.sinc(np.arccos(-axis[:, 2:].clip(-1, 1)) / np.pi),
                apex_mm[:, :2] / apex_mm[:, 2:] / size,
                np.log(apex_mm[:, 2:] * size / _LIMBUS_RADIUS_MM),
                np.log(pupil_radius_mm[:, None] * size / self.pupil[:, 2:3] / _IRIS_RADIUS_MM),
            ]
        )

    def decode(self, code: Array) -> tuple[Array, Array, Array]:
        """The inverse of `encode`."""
        size, tilt = self.iris[:, 2:3], np.hypot(code[:, :1], code[:, 1:2])
        axis = np.hstack([code[:, :2] * np.sinc(tilt / np.pi), -np.cos(tilt)])
        depth_mm = np.exp(code[:, 4:5]) * _LIMBUS_RADIUS_MM / size
        apex_mm = np.hstack([code[:, 2:4] * size * depth_mm, depth_mm])
        radius_mm = np.exp(code[:, 5]) * _IRIS_RADIUS_MM * self.pupil[:, 2] / size[:, 0]
        axis, apex_mm = (np.einsum("nji,nj->ni", self.turn, vector) for vector in (axis, apex_mm))
        return axis, apex_mm, radius_mm


class TiltPrior(NamedTuple):
    """A rough tilt from outside the ellipses, in radians to the right and down."""

    tilt: Array  # (2,)
    spread: Array  # (2,) standard deviations


def estimate_pose(
    network: PoseNetwork,
    pupil: FittedEllipse,
    iris: FittedEllipse,
    size_px: tuple[int, int],
    focal_px: float,
    prior: TiltPrior | None = None,
) -> tuple[EyePose, EyePose, float]:
    """The likelier pose, its mirror, and the degrees of error that are as likely as not."""
    centre = np.array([size_px[0] / 2, size_px[1] / 2, 0, 0, 0])
    pupil, iris = (
        FittedEllipse(np.tile(form - centre, (2, 1)), np.tile(spread, (2, 1)))
        for form, spread in (pupil, iris)
    )
    normalized = NormalizedEyes(pupil, iris, np.full(2, focal_px))
    features = normalized.features(normalized.short_axis() * [[1], [-1]])
    code = network(features.to(network.last.weight.device)).cpu().numpy().astype(float)
    log_odds = code[:, 7] / 2  # each answer has weighed both ways
    if prior is not None:
        # The corners also steady a tilt that the ellipses leave vague.
        own = np.square(median_error(code) / _MEDIAN_PER_SPREAD)[:, None]
        both, apart = own + prior.spread**2, prior.tilt - code[:, :2]
        log_odds -= (apart**2 / both + np.log(both)).sum(axis=1) / 2
        code[:, :2] += apart * own / both
    best, other = np.argsort(-log_odds)
    doubt = 1 / (1 + np.exp(min(log_odds[best] - log_odds[other], 30)))
    error = median_error(code)[best] + doubt * np.hypot(*(code[best, :2] - code[other, :2]))
    poses = [_to_pose(*parts) for parts in zip(*normalized.decode(code), strict=True)]
    return poses[best], poses[other], float(np.degrees(error))


def prior_from_corners(labels: Labels, iris: Array) -> TiltPrior | None:
    """The corners stay with the head, deeper than the iris, so a tilt carries it away from them."""
    step = max(int(iris[2] / 30), 1)
    opening = labels[::step, ::step] > 0
    places = step * np.argwhere(opening)[:, ::-1].astype(float)
    if len(places) < 8:
        return None
    along = places @ np.linalg.eigh(np.cov(places.T))[1][:, 1]
    tip = _TIP_SHARE * np.ptp(along)
    corners = [
        places[end].mean(axis=0) for end in (along <= along.min() + tip, along >= along.max() - tip)
    ]
    cut = opening[[0, -1]].any() or opening[:, [0, -1]].any()
    offset = (iris[:2] - np.mean(corners, axis=0)) / iris[2]
    return TiltPrior(_TILT_PER_RADIUS * offset, np.full(2, _SPREAD_IF_CUT if cut else _SPREAD))


def median_error(code: Array) -> Array:
    """In radians. The error is taken to fall off as exp(-error / scale) in a plane."""
    return 1.678 * np.exp(code[:, 6])


def _to_pose(axis: Array, apex_mm: Array, pupil_radius_mm: float) -> EyePose:
    azimuth_deg = float(np.degrees(np.arctan2(axis[0], -axis[2])).clip(-90, 90))
    elevation_deg = float(np.degrees(np.arcsin(-axis[1].clip(-1, 1))))
    torsion_deg = float(Pose(azimuth_deg, elevation_deg).with_listing_torsion().torsion_deg)
    x_mm, down_mm, distance_mm = apex_mm.tolist()
    return EyePose(
        azimuth_deg, elevation_deg, torsion_deg, x_mm, -down_mm, distance_mm, float(pupil_radius_mm)
    )


def _turn_to(place: Array) -> Array:
    """(N, 3, 3): the smallest rotation that takes the ray through (x, y, 1) to the z axis."""
    z = 1 / np.sqrt(1 + np.square(place).sum(axis=1))
    x, y = place.T * z
    k = 1 / (1 + z)
    cells = [1 - k * x * x, -k * x * y, -x, -k * x * y, 1 - k * y * y, -y, x, y, z]
    return np.stack(cells, -1).reshape(-1, 3, 3)
