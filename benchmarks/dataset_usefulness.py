"""Is a dataset worth training on, and does `--like` make it more so? Tested on real frames.

One segmenter is taught on real frames, on the presets' pictures, and for each camera on pictures
that were fitted to it. Each starts from nothing, with the same steps, batch and augmentation. A run
that is stopped carries on.
"""

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np
import torch
from PIL import Image

import evidence
from gazesmith.capture.detector import load_detector
from gazesmith.capture.segmenter import Segmenter
from gazesmith.core.weights import load_weights
from gazesmith.dataset.config import Config, build_config
from gazesmith.dataset.like.fit import fit_camera
from gazesmith.dataset.like.samples import Named, evenly
from gazesmith.dataset.make import choose_renderer, make_items
from gazesmith.media.filters import resize
from gazesmith.media.video import read_video
from gazesmith.training.capture.labelled_eyes import LabelledEye, shrunk, training_frames
from gazesmith.training.capture.segmenter import train_on, varied_eyes
from gazesmith.training.loop import Run
from gazesmith.training.real_eyes import RealFrame, list_frames
from image_distances import features, kernel_distance
from measure_accuracy import ious

PRESETS = {"headset": 640, "glasses": 960, "remote": 480, "webcam": 320}  # pictures of each
FITTED, PEOPLE = 1280, 128  # for each camera
FINISHED = {"renderer": "controleye"}
VARIANTS = 16  # of each real frame, which makes about as many examples as the presets give
VIDEOS = {"deepvog": "dv01.mp4", "meye": "me01.mp4", "neon": "ne01_part1.mp4"}
SAMPLES, APART = 36, 15  # frames for a fit, and how far each is from any test frame of its video
COMPARED, SIDE_PX = 64, 224  # pictures of a kind whose features are taken, and their size
IRIS_RADIUS_PX = 44  # at which pictures are kept, which is finer than the segmenter looks


def kept(path: Path, make: Callable[[], object]):
    if not path.exists():
        print("Making", path.stem, flush=True)
        path.write_bytes(pickle.dumps(make()))
    return pickle.loads(path.read_bytes())


def samples_of(data: Path, source: str, tests: list[RealFrame]) -> list[list[Named]]:
    """For each size of frame that is tested: other people's, or else the one person's others."""
    if source in VIDEOS:
        tested = np.array([int(frame.name.rpartition("_f")[2]) for frame in tests])
        frames = read_video(data / source / VIDEOS[source]).frames()
        others = [("", f.picture) for f in frames if np.abs(tested - f.index).min() > APART]
        return [evenly(others, SAMPLES)]
    train = [(frame.name, frame.picture()) for frame in list_frames(data, "train", source)]
    shapes = sorted({frame.picture().shape for frame in tests})
    return [evenly([each for each in train if each[1].shape == shape], SAMPLES) for shape in shapes]


def made(config: Config, indices: Iterable[int]) -> Iterable[tuple[np.ndarray, LabelledEye | None]]:
    for item, picture, mask in make_items(config, choose_renderer(config), indices):
        found = item.setup.features()
        eye = LabelledEye.of(picture, mask, found.pupil, found.iris)
        is_seen = np.isfinite(eye.forms).all()
        yield picture, shrunk(eye, min(IRIS_RADIUS_PX / eye.forms[1, 2], 1)) if is_seen else None


def preset_pictures(most: int | None = None, **settings) -> Iterator[tuple]:
    """At half their size, which is still finer than the segmenter looks."""
    for seed, (preset, count) in enumerate(PRESETS.items()):
        table = {"preset": preset, "seed": seed, "stills": {"per_session": 16}, **settings}
        table |= {"camera": {"size_px": [320, 240]}, "sensor": {"blur_px": [0.4, 0.9]}}
        config = build_config(table)
        if most is None:
            yield from made(config, range(count))
        elif config.spectrum == "infrared":
            yield from made(config, evenly(range(count), most * count // sum(PRESETS.values())))


def fitted_pictures(configs: dict[str, list[tuple[Config, float]]]) -> dict[str, tuple[list, list]]:
    """Each camera's examples, and whole pictures of ControlEye's half of them.

    On validation people, the two renderers together taught more than either did alone. A person is
    slow to draw, so all cameras share them.
    """
    results = {source: ([], []) for source in configs}
    for person in range(PEOPLE):
        for source, (pictures, eyes) in results.items():
            shares = np.cumsum([share for _, share in configs[source]])
            config = configs[source][shares.searchsorted((person + 0.5) / PEOPLE * shares[-1])][0]
            config = replace(config, people=PEOPLE, stills=replace(config.stills, per_session=1))
            config = config if person % 2 else replace(config, renderer="tracer")
            sessions = range(person, FITTED, PEOPLE)
            whole, examples = zip(*made(config, sessions), strict=True)
            pictures += whole[: person % 2]
            eyes += filter(None, examples)
    return results


def trained(asked, title: str, eyes: list[LabelledEye], check: list[RealFrame]) -> Path:
    """The folder of its weights."""
    folder, report = asked.work / title, partial(print, title, flush=True)
    run = Run(asked.eyes, folder, asked.steps, 0, torch.device("cpu"), lambda _: None, report)
    train_on(run, *((eyes, []) if title == "real" else ([], eyes)), check)
    return folder


def frame_ious(folder: Path, frames: list[RealFrame]) -> np.ndarray:
    network = Segmenter()
    load_weights(network, folder / "segmenter.safetensors")
    detector = replace(load_detector("cpu"), segmenter=network.eval().for_inference())
    found = [detector.measure(frame.picture()).labels for frame in frames]
    return ious(found, [frame.labels() for frame in frames])


def usefulness(asked, tests: dict[str, list[RealFrame]], fitted: dict) -> None:
    frames = training_frames(asked.eyes)
    check = [frame for frame in list_frames(asked.eyes, "val") if frame.has_sclera][::8]

    def scores(title: str, eyes: Callable[[], list], sources: Iterable[str]) -> dict:
        def score() -> dict:
            folder = trained(asked, title, eyes(), check)
            return {source: frame_ious(folder, tests[source]) for source in sources}

        found = kept(asked.work / f"{title}.{asked.split}.pickle", score)
        print(title, {source: np.nanmean(each, 0).round(3) for source, each in found.items()})
        return found

    generic = scores("presets", lambda: [eye for _, eye in preset_pictures() if eye], tests)
    own = {s: scores(s, lambda s=s: fitted[s][1], [s])[s] for s in tests}
    real = scores("real", lambda: varied_eyes(frames, VARIANTS, seed=0), tests)
    groups = {source: [source] for source in tests} | {"All": list(tests)}
    rows = [
        [
            title,
            sum(len(tests[source]) for source in group),
            *(
                f"{np.nanmean(np.vstack([way[source] for source in group]), axis=0).mean():.3f}"
                for way in (real, generic, own)
            ),
        ]
        for title, group in groups.items()
    ]
    heads = ["mIoU on", "Frames", "From real frames", "From the presets", "From `--like`"]
    evidence.table(asked, "usefulness", heads, rows)


def distances(asked, tests: dict[str, list[RealFrame]], fitted: dict) -> None:
    def seen(name: str, pictures: Iterable[np.ndarray]) -> np.ndarray:
        path = asked.work / f"features-{name}.{asked.split}.pickle"
        return kept(path, lambda: features(pictures, SIDE_PX))

    def row(title: str, traced: float, finished: float, own: float) -> list[str]:
        return [title, *(f"{each:.0f}" for each in (traced, finished, own)), f"{own / traced:.2f}"]

    generic = [
        seen(name, (picture for picture, _ in preset_pictures(COMPARED, renderer=name)))
        for name in ("tracer", "controleye")
    ]
    rows, real = [], {}
    for source, frames in tests.items():
        real[source] = seen(f"real-{source}", (frame.picture() for frame in frames))
        own = seen(source, evenly(fitted[source][0], COMPARED))
        rows.append(row(source, *(kernel_distance(real[source], each) for each in (*generic, own))))

    # What no fit can remove: how far one person is from others, in real frames of one camera.
    people, frames = np.array([frame.person for frame in tests["mrgaze"]]), real["mrgaze"]
    apart = [
        [kernel_distance(frames[own], each) for each in (*generic, frames[~own])]
        for own in (people == person for person in np.unique(people))
    ]
    rows.append(row("Control: one mrgaze person", *np.median(apart, axis=0)))
    heads = ["Kernel distance to", "The presets", "With ControlEye", "`--like`", "Ratio"]
    evidence.table(asked, "likeness", heads, rows)


def show(fitted: dict) -> None:
    """The manual's picture, of made frames alone: a row for each camera."""
    rows = []
    for pictures, _ in fitted.values():
        alike = [each for each in pictures if each.shape == pictures[0].shape]
        height, width = alike[0].shape
        rows.append(resize(np.hstack(alike[:6]), (1280, round(1280 * height / (6 * width)))))
    Image.fromarray(np.vstack(rows)).save(evidence.PAGE.parent / "images" / "like.jpg", quality=88)


def main() -> None:
    parser = evidence.parser(__doc__, "eyes", "work")
    parser.add_argument("--steps", type=int, default=2500)
    parser.add_argument("--split", choices=("val", "test"), default="test")
    asked = parser.parse_args()
    asked.work.mkdir(parents=True, exist_ok=True)

    frames = [f for f in list_frames(asked.eyes, asked.split) if f.has_sclera and not f.colour]
    by_source = {source: list(each) for source, each in groupby(frames, lambda f: f.source)}
    tests = {source: each for source, each in by_source.items() if len(each) > 1}

    def fits(source: str) -> list[tuple[Config, float]]:
        """Each with its share of the pictures, which is that of the training frames."""
        found = []
        for each in samples_of(asked.eyes, source, tests[source]):
            path = asked.work / "fit-{}-{}x{}.pickle".format(source, *each[0][1].shape)
            config = kept(path, lambda each=each: fit_camera(each, FINISHED).config)
            found.append((config, len(each)))
        return found

    path = asked.work / f"fitted.{asked.split}.pickle"
    fitted = kept(path, lambda: fitted_pictures({source: fits(source) for source in tests}))
    if asked.write:
        show(fitted)
    distances(asked, tests, fitted)
    usefulness(asked, tests, fitted)


if __name__ == "__main__":
    main()
