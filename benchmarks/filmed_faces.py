"""Videos of rendered heads that play one script, each with the truth, kept in a folder."""

from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from gazesmith.gaze.angles import to_angles
from sitters import FOCAL_PX, SIZE_PX, Sitter, Studio

FPS = 30
_VALID = (
    "valid_black_f_1_casual.blend",
    ("LeftEye", "RightEye"),
    ("h_expressions.LeyeClose_h", "h_expressions.ReyeClose_h"),
)
_MPFB = ("mpfb_default.blend", ("eye.L", "eye.R"), ("eye-left-closure", "eye-right-closure"))
_BIPED = ("Bip01 LEye", "Bip01 REye")
SITTERS = {
    "VALID": Sitter(*_VALID),
    "ICT": Sitter(
        "ict_head_eye_objects.blend",
        ("Sphere", "Sphere.001"),
        ("eyeBlink_L", "eyeBlink_R"),
        (214, 165, 140),
        (95, 125, 150),
    ),
    "Rocketbox man": Sitter(
        "rocketbox_male_adult_03_facial.fbx",
        _BIPED,
        ("AK_09_EyeBlinkLeft", "AK_10_EyeBlinkRight"),
        (225, 180, 155),
        (100, 115, 70),
    ),
    "MakeHuman in glasses": Sitter(*_MPFB, (125, 85, 62), glasses=True),
}
LOOKS_DEG = (
    (15, 0),
    (-15, 0),
    (0, 12),
    (0, -15),
    (25, 8),
    (-22, -12),
    (12, -22),
    (-10, 16),
    (3, 0),
)
HEADS_DEG = ((0, 0, 0), (25, 0, 0), (-25, 5, 0), (0, 15, 0), (0, -15, 0), (10, -5, 15), (0, 0, 0))
BLINK = (0.35, 0.95, 1.0, 0.7, 0.35, 0.1)


def script() -> np.ndarray:
    """For each frame: the head's three angles, the target's two, and each lid."""
    rows: list[tuple[float, ...]] = []

    def hold(frames, head=(0, 0, 0), target=(0, 0), lids=(0, 0)):
        rows.extend([(*head, *target, *lids)] * frames)

    hold(30)  # into the lens
    for target in LOOKS_DEG:
        hold(12, target=target)
    hold(12)
    for wink in (1, 0):
        for lid in BLINK:
            hold(1, lids=(lid, lid * wink))
        hold(12)
    for start, end in zip(np.array(HEADS_DEG[:-1]), HEADS_DEG[1:], strict=True):  # eyes on the lens
        for share in (1 - np.cos(np.linspace(0, np.pi, 7)[1:])) / 2:
            hold(1, start + share * (end - start))
        hold(6, end)
    draws = np.random.default_rng(0)
    for _ in range(10):
        head = draws.uniform(-1, 1, 3) * (28, 14, 10)
        hold(1, (np.array(rows[-1][:3]) + head) / 2, rows[-1][3:5])
        hold(10, head, head[:2] + draws.uniform(-1, 1, 2) * (20, 14))
    return np.array(rows, float).round(4)


def filmed(rigs: Path, work: Path, name: str) -> tuple[Path, np.ndarray]:
    """The video, and each eye's true angles, (frames, 2, 2)."""
    folder = work / name.replace(" ", "_")
    poses, order = np.unique(script(), axis=0, return_inverse=True)
    paths = [folder / f"{index}.png" for index in range(len(poses))]
    video, truth = work / f"{name}.mp4", folder / "gaze_deg.npy"
    if not truth.exists():
        studio = Studio(rigs, SITTERS[name])
        sights = [
            studio.shoot(p[:3], p[3:5], p[5:], path) for p, path in zip(poses, paths, strict=True)
        ]
        _film([paths[index] for index in order.ravel()], video)
        np.save(truth, to_angles(np.array(sights)))
    return video, np.load(truth)[order.ravel()]


def _film(pictures: list[Path], path: Path) -> None:
    """As a hand-held phone would: 720p, with shake, noise and H.264."""
    draws = np.random.default_rng(0)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", Fraction(FPS), {"crf": "20", "preset": "veryfast"})
        stream.width, stream.height = 1280, 720
        noise = draws.normal(0, 2, (720, 1280 + 64, 3)).round().astype(np.int16)
        for index, picture in enumerate(pictures):
            shake = 0.006 * FOCAL_PX * np.sin(index / FPS * np.array([2.3, 3.7]))
            corner = np.array([640, 360]) + shake - SIZE_PX / 2
            pixels = cv2.imread(str(picture))
            move = np.column_stack([np.eye(2), corner])
            pixels = cv2.warpAffine(pixels, move, (1280, 720), borderValue=pixels[0, 0].tolist())
            pixels = pixels + noise[:, draws.integers(64) :][:, :1280]
            frame = av.VideoFrame.from_ndarray(pixels.clip(0, 255).astype(np.uint8), "bgr24")
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
