"""How right `eye measure` is, on real frames and on rendered ones.

Its peers, pupil-detectors and pye3d, need GAZESMITH_JUDGES: see judges/requirements.txt.
"""

import csv
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import evidence
import judges
from gazesmith import read_gaze
from gazesmith.capture.detector import load_detector
from gazesmith.capture.eye_measure import write_measurements
from gazesmith.capture.measurement import Measurement, State
from gazesmith.gaze.angles import to_vector
from gazesmith.training.capture.augment import draw_clutter
from gazesmith.training.real_eyes import RealFrame, list_frames
from gazesmith.training.rendered import render_example
from gazesmith_eye.anatomy import sample_anatomy
from gazesmith_eye.camera import Camera
from gazesmith_eye.pose import Pose, eye_to_head

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.portraits import portrait, true_gaze_deg
from support.videos import save_video

RENDERED = 300
POSE_ERRORS = {
    "Optical axis, °": ".1f",
    "With the focal length assumed, °": ".1f",
    "Distance, %": ".1f",
    "Pupil radius, mm": ".2f",
    "Always answering “ahead”, °": ".1f",
}
FIRST_SEED = {"val": 2000, "test": 3000}


def apart_deg(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.degrees(np.arccos((first * second).sum(axis=-1).clip(-1, 1)))


def optical_axis(eye: Measurement) -> np.ndarray:
    """With x right, y down and z away from the camera."""
    right, forward, up = to_vector(np.array([eye.pose.azimuth_deg, eye.pose.elevation_deg]))
    return np.array([right, -up, -forward])


def centre_errors(found: list, truth: list) -> np.ndarray:
    """A pupil that is not found is infinitely far out."""
    pairs = zip(found, truth, strict=True)
    return np.array([np.inf if a is None else np.hypot(*(a[:2] - b[:2])) for a, b in pairs])


def ious(found: list[np.ndarray], truth: list[np.ndarray]) -> np.ndarray:
    """(frames, 4). A class that neither has is NaN."""
    rows = []
    for ours, theirs in zip(found, truth, strict=True):
        table = np.bincount((4 * theirs + ours).ravel(), minlength=16).reshape(4, 4)
        either = table.sum(axis=0) + table.sum(axis=1) - table.diagonal()
        rows.append(table.diagonal() / np.where(either, either, np.nan))
    return np.array(rows)


def by_camera(frames: list[RealFrame]) -> dict[str, list[RealFrame]]:
    """The infrared frames that have a pupil. Only mrgaze's camera is in the training data."""
    frames = [frame for frame in frames if frame.pupil is not None and not frame.colour]
    groups = {
        "mrgaze": [frame for frame in frames if frame.source == "mrgaze"],
        "Unseen cameras": [frame for frame in frames if frame.source != "mrgaze"],
        "All": frames,
    }
    return {title: group for title, group in groups.items() if group}


def real(data: Path, split: str) -> Iterator[list[object]]:
    detector, frames = load_detector(), list_frames(data, split)
    eyes = {frame: detector.measure(frame.picture()) for frame in frames}
    print("Closed eyes:", *(eyes[frame].state.value for frame in frames if frame.closed))
    for title, group in by_camera(frames).items():
        ours, peers = [eyes[f].pupil for f in group], judges.find_pupils(f.picture() for f in group)
        errors_px = (centre_errors(found, [f.pupil for f in group]) for found in (ours, peers))
        within = (f"{np.mean(each <= 5):.0%}" for each in errors_px)
        each = np.nanmean(ious([eyes[f].labels for f in group], [f.labels() for f in group]), 0)
        yield [title, len(group), *within, f"{each.mean():.3f}", f"{each[1]:.2f}"]


def rendered(split: str) -> Iterator[list[str]]:
    detector, first = load_detector(), FIRST_SEED[split]
    random, states = np.random.default_rng(first), Counter()
    errors = {title: [] for title in POSE_ERRORS}
    for _ in range(RENDERED):
        truth = render_example(random, 640, seeds=range(first, first + 20))
        eye = detector.measure(truth.picture, truth.camera.focal_px)
        states["closed" if truth.closed else "open", eye.state.value] += 1
        if truth.closed:
            continue
        rotation, apex_mm = eye_to_head(truth.anatomy, truth.pose)
        axis = truth.camera.axes @ rotation[:, 2]
        row = [np.inf] * 4
        if eye.state == State.open:
            depth_mm = truth.camera.axes[2] @ (apex_mm - truth.camera.position_mm)
            row = [
                apart_deg(optical_axis(eye), axis),
                apart_deg(optical_axis(detector.measure(truth.picture)), axis),
                100 * abs(eye.pose.distance_mm / depth_mm - 1),
                abs(eye.pose.pupil_radius_mm - truth.pose.pupil_radius_mm),
            ]
            states["open", "within pose_error_deg"] += row[0] < eye.pose_error_deg
        row.append(apart_deg(np.array([0, 0, -1]), axis))
        for found, error in zip(errors.values(), row, strict=True):
            found.append(error)
    for _ in range(200):
        clutter = draw_clutter(random, (120, 160)).astype(np.uint8)
        states["clutter", detector.measure(clutter).state.value] += 1
    for (truth, found), count in sorted(states.items()):
        print(f"{truth}, {found}: {count}")
    for title, found in errors.items():
        spread = np.percentile(found, [50, 90], method="nearest")
        yield [title, *(format(each, POSE_ERRORS[title]) for each in spread)]


def videos(split: str) -> Iterator[list[str]]:
    """Headset cameras, as pye3d expects: 60 looks, each held for three frames of fresh noise."""
    for seed in range(FIRST_SEED[split], FIRST_SEED[split] + 3):
        random, anatomy = np.random.default_rng(seed), sample_anatomy(seed)
        camera = Camera((320, 240), 330.0, (0.0, 0.0, 32.0))
        looks = random.uniform((-30, -20, 1.5), (30, 20, 2.8), (60, 3)).tolist()
        poses = [Pose(x, y, 0.0, radius).with_listing_torsion() for x, y, radius in looks]
        clean = np.repeat([portrait(anatomy, pose, camera, seed) for pose in poses], 3, axis=0)
        pictures = (clean + random.normal(0, 3, clean.shape)).clip(0, 255).astype(np.uint8)
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_measurements(save_video(folder / "eye.mp4", pictures), folder, focal_px=330)
            gaze_deg = read_gaze(folder / "gaze.csv").gaze_deg
            with (folder / "eyes.csv").open() as file:
                each = [
                    [row[f"gaze_{k}_deg"] or "nan" for k in "xy"] for row in csv.DictReader(file)
                ]
        pupils = judges.find_pupils(pictures, in_sequence=True)
        sight = to_vector(np.array([true_gaze_deg(anatomy, pose) for pose in poses]))
        axes = np.array([camera.axes @ eye_to_head(anatomy, pose)[0][:, 2] for pose in poses])
        gazes = (
            (to_vector(gaze_deg), sight),
            (to_vector(np.array(each, float)), sight),
            (judges.frozen_gaze(pupils, pupils, clean[0].shape, 330, 30), axes),
        )
        errors_deg = (apart_deg(found, truth.repeat(3, axis=0)) for found, truth in gazes)
        yield [f"Eye {seed}", *(f"{np.nanmedian(each):.1f}°" for each in errors_deg)]


def main() -> None:
    parser = evidence.parser(__doc__, "eyes")
    parser.add_argument("--split", choices=FIRST_SEED, default="test")
    asked = parser.parse_args()
    heads = ["real", "frames", "pupil within 5 px", "pupil-detectors", "mIoU", "sclera"]
    evidence.table(asked, "segmentation", heads, real(asked.eyes, asked.split))
    evidence.table(asked, "pose", ["error", "median", "90th percentile"], rendered(asked.split))
    heads = ["median error", "`gaze.csv`", "each frame alone", "pye3d"]
    evidence.table(asked, "gaze-videos", heads, videos(asked.split))


if __name__ == "__main__":
    main()
