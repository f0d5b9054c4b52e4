"""The ways of anonymizing that the tables compare, and the pictures that each makes."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import takewhile

import numpy as np

from gazesmith import anonymize
from gazesmith.media.video import read_video
from gazesmith.privacy.anonymize_frame import FrameAnonymizer
from gazesmith.privacy.report import Outcome
from gazesmith.privacy.stranger import Movement

from . import baselines
from .material import VIDEO, Arrays, Material, Shot, kept

_donor_strips = cache(lambda shots: baselines.donor_strips(list(shots)))


@dataclass(frozen=True)
class Row:
    title: str
    ways: tuple[str, ...] = ()  # of `degrade`
    mode: str | None = None  # of `anonymize`
    photographed: bool = True
    movement: Movement | None = None


BASELINES = {
    "blur": Row("Blur", ("blur",)),
    "noise": Row("Noise", ("noise",)),
    "downsample": Row("Downsampling", ("downsample",)),
    "blur-noise": Row("Blur and noise", ("blur", "noise")),
    "blur-downsample": Row("Blur and downsampling", ("blur", "downsample")),
    "noise-downsample": Row("Noise and downsampling", ("noise", "downsample")),
    "all-three": Row("All three", ("blur", "noise", "downsample")),
    "rubber-sheet": Row("Rubber sheet"),
}
OURS = {"iris": Row("Iris mode", mode="iris"), "full": Row("Full mode", mode="full")}
CONTROL = {"control": Row("Control: the pupil in a plain oval")}
VARIANTS = {
    "full-moved": Row("Full mode, movement replaced", mode="full", movement=Movement((0, 0))),
    "render": Row("The render alone", mode="full", photographed=False),
}
ROWS = {"original": Row("Untouched"), **BASELINES, **CONTROL, **OURS, **VARIANTS}


@dataclass(frozen=True)
class Output:
    pictures: list[np.ndarray]
    shown: np.ndarray  # false where a blank or a blink was published in place of an open eye


def output(material: Material, scene: str, name: str) -> Output:
    """What one row makes of one scene. Only ours are slow enough to be worth keeping."""
    row = ROWS[name]
    if row.mode and scene == "video":
        return _whole_video(material, name)
    shots = getattr(material, scene)
    if row.mode is None:
        return Output(list(_baseline(material, shots, name)), np.ones(len(shots), bool))
    made = kept(material.folder(name) / f"{scene}.npz", lambda: _anonymized(shots, row))
    pictures = [made[str(index)] for index in range(len(shots))]
    return Output(pictures, made["outcomes"] == Outcome.replaced)


def _people(shots: list[Shot]) -> list[int]:
    """A number for each shot's person, which picks their seed or their donor."""
    return np.unique([shot.person for shot in shots], return_inverse=True)[1].tolist()


def _baseline(material: Material, shots: list[Shot], name: str) -> Iterator[np.ndarray]:
    random = np.random.default_rng(0)
    for shot, person in zip(shots, _people(shots), strict=True):
        if name == "rubber-sheet":
            yield baselines.rubber_sheet(shot, _donor_strips(tuple(material.others))[person])
        elif name == "control":
            yield baselines.PLAIN_LEVELS[baselines.plain_eye(shot)]
        else:
            yield baselines.degrade(shot, ROWS[name].ways, random)


def _anonymized(shots: list[Shot], row: Row) -> Arrays:
    """By the step that `anonymize` takes for each frame, with a seed for each person's folder."""
    anonymizer_of = cache(lambda seed: FrameAnonymizer(row.mode, seed, "cpu", row.photographed))
    made, outcomes = {}, []
    for index, (shot, person) in enumerate(zip(shots, _people(shots), strict=True)):
        anonymizer = anonymizer_of(person)
        if not shot.follows:
            run = [shot, *takewhile(lambda later: later.follows, shots[index + 1 :])]
            anonymizer.start(each.picture for each in run)
        made[str(index)], (outcome,) = anonymizer.frame(shot.picture, row.movement)
        outcomes.append(outcome.value)
    return {**made, "outcomes": np.array(outcomes)}


def _whole_video(material: Material, name: str) -> Output:
    """Through `anonymize` itself, H.264 included."""
    video, record = (material.folder(name) / file for file in ("video.mp4", "video.mp4.json"))
    if not record.exists():
        video.parent.mkdir(parents=True, exist_ok=True)
        anonymize(material.data / VIDEO, video, mode=ROWS[name].mode, seed=0, device="cpu")
    report = json.loads(record.read_text())
    shown = np.ones(report["frames"], bool)
    for span in report["spans"]:
        shown[span["first"] : span["last"] + 1] = False
    clip = read_video(video)
    return Output([frame.picture for frame in clip.frames()], shown)
