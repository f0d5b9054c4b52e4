"""What `anonymize` keeps of a frame and what it must not: glints, usable frames and the real iris.

It judges the finished pictures, so it runs on any release. It takes about five minutes.
"""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np

import evidence
from gazesmith.dataset.config import load_config
from gazesmith.dataset.items import plan_item
from gazesmith.dataset.renderers import Tracer
from gazesmith.dataset.sensor import record
from gazesmith.privacy.anonymize_frame import FrameAnonymizer
from gazesmith.training.capture.augment import draw_clutter
from gazesmith.training.real_eyes import RealFrame, list_frames

IRIS, WHITE, MARK = 2, 240, 4
TABLES = "glints", "black-frames", "iris-left"
EVERY = 20  # frames of a video
BLANK = 25  # a frame with no level above this, as when a camera starts, is not usable

Case = tuple[np.ndarray, np.ndarray]  # a picture and its labels


@cache
def anonymizer_in(mode: str) -> FrameAnonymizer:
    return FrameAnonymizer(mode, 1, "cpu")


def still(anonymizer: FrameAnonymizer, picture: np.ndarray) -> tuple[np.ndarray, list[str]]:
    anonymizer.start([picture])
    return anonymizer.frame(picture)


def stills(data: Path, split: str, thin: int) -> list[RealFrame]:
    """A camera with few is not thinned."""
    frames = list_frames(data, split)
    counts = Counter(frame.source for frame in frames)
    return [each for n, each in enumerate(frames) if n % thin == 0 or counts[each.source] < 8]


def labelled(frames: list[RealFrame]) -> list[Case]:
    return [(frame.picture(), frame.labels()) for frame in frames if frame.mask_path]


@cache
def rendered(split: str, count: int, least: float, most: float) -> list[Case]:
    """From the headset preset, with the lids' closure in a range. Their labels are exact."""
    config = load_config(seed={"val": 1, "test": 2}[split])
    items = (plan_item(config, 7 * index) for index in range(10_000))
    cases = []
    for item in islice((each for each in items if least <= each.moment.closure < most), count):
        (made,) = Tracer().render([item.setup])
        cases.append((record(config, item, made.light), made.labels))
    return cases


def iris_of(labels: np.ndarray) -> tuple[float, float, float]:
    return (*(found := cv2.minEnclosingCircle(cv2.findNonZero(labels // IRIS)))[0], found[1])


def white_spots(picture: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(N, 4): each one's x, y, diameter and level, as a tracker finds them amid the iris.

    Pieces that compression has parted by a pixel or two count as one.
    """
    x, y, radius = iris_of(labels)
    white = cv2.morphologyEx((picture >= WHITE).view("u1"), cv2.MORPH_CLOSE, np.ones((3, 3)))
    count, parts, sizes, centres = cv2.connectedComponentsWithStats(white)
    areas = sizes[:, cv2.CC_STAT_AREA]
    spots = [
        (*centres[part], 2 * np.sqrt(areas[part] / np.pi), picture[parts == part].max())
        for part in range(1, count)
        if np.hypot(*(centres[part] - (x, y))) < 0.7 * radius
        and areas[part] < 0.25 * radius**2
        and labels[round(centres[part, 1]), round(centres[part, 0])] >= IRIS
    ]
    return np.reshape(spots, (-1, 4))


def glints(anonymizer: FrameAnonymizer, cases: list[Case]) -> list[object]:
    pairs, invented = [], 0
    for picture, labels in cases:
        made, outcomes = still(anonymizer, picture)
        before, after = white_spots(picture, labels), white_spots(made, labels)
        least = max(2.2, 0.3 * before[:, 2].max(initial=0))  # smaller ones are crumbs
        for spot in before[before[:, 2] >= least]:
            apart = np.hypot(*(after[:, :2] - spot[:2]).T)
            nearest = after[apart.argmin()] if len(after) else np.full(4, np.nan)
            pairs.append([apart.min(initial=np.inf), nearest[2] / spot[2], nearest[3] - spot[3]])
        if outcomes == ["replaced"]:
            bright = cv2.dilate(picture, np.ones((5, 5), np.uint8))
            invented += sum(bright[round(y), round(x)] < 200 for x, y, *_ in after)
    apart, size, level = np.transpose(pairs)
    kept = apart <= 1
    low, high = np.percentile(size[kept], (10, 90))
    sizes, levels = f"{low:.2f} to {high:.2f}", f"{np.abs(level[kept]).mean():.1f}"
    return [len(pairs), f"{kept.mean():.1%}", sizes, levels, invented]


def glint_table(data: Path, split: str, thin: int) -> Iterator[list[object]]:
    infrared = [frame for frame in stills(data, split, thin) if not frame.colour]
    groups = {
        "mrgaze": labelled([frame for frame in infrared if frame.source == "mrgaze"]),
        "Unseen cameras": labelled([frame for frame in infrared if frame.source != "mrgaze"]),
        "Rendered headset": rendered(split, 20 // thin, -1, 0.3),
    }
    for mode in ("full", "iris"):
        anonymizer = anonymizer_in(mode)
        for title, cases in groups.items():
            if cases:
                yield [f"{title}, {mode} mode", *glints(anonymizer, cases)]


def black_table(data: Path, split: str, thin: int) -> Iterator[list[object]]:
    """Each video is one run, and each still its own."""
    runs: dict[str, list[list[np.ndarray]]] = {}
    for frame in stills(data, split, thin):
        if not frame.closed:
            runs.setdefault(f"{frame.source}, stills", []).append([frame.picture()])
    for path in sorted(data.glob("*/*.mp4")) if split == "test" else ():
        with av.open(path) as video:
            frames = islice(video.decode(video=0), 0, None, EVERY * thin)
            greys = [frame.to_ndarray(format="gray") for frame in frames]
        usable = [grey for grey in greys if np.percentile(grey, 99) > BLANK]
        runs.setdefault(f"{path.parent.name}, video", []).append(usable)
    random = np.random.default_rng(1)
    clutter = [[draw_clutter(random, (120, 160)).astype(np.uint8)] for _ in range(100 // thin)]
    anonymizers = [anonymizer_in(mode) for mode in ("full", "iris")]

    def row(title: str, counts: list[Counter]) -> list[object]:
        cells = []
        for each in counts:
            black = each.total() - each["replaced"] - each["blink"]
            cells += [f"{black} ({black / each.total():.1%})", each["blink"]]
        return [title, counts[0].total(), *cells]

    def outcomes(anonymizer: FrameAnonymizer, group: list[list[np.ndarray]]) -> Counter:
        counts = Counter()
        for run in group:
            anonymizer.start(run)
            counts.update(str(each) for picture in run for each in anonymizer.frame(picture)[1])
        return counts

    found = {title: [outcomes(each, runs[title]) for each in anonymizers] for title in sorted(runs)}
    yield from (row(title, counts) for title, counts in found.items())
    yield row("All", [sum(counts, Counter()) for counts in zip(*found.values(), strict=True)])
    yield row("Clutter with no eye", [outcomes(each, clutter) for each in anonymizers])


def cut(cases: list[Case], random: np.random.Generator) -> Iterator[Case]:
    """The frame's edge crosses the iris, on each side in turn."""
    for turn, (picture, labels) in enumerate(cases):
        x, y, radius = iris_of(labels)
        past = random.uniform(-0.3, 0.7) * radius
        ends = int(x + past), max(int(x - past), 0), int(y + past), max(int(y - past), 0)
        part = (np.s_[:, : ends[0]], np.s_[:, ends[1] :], np.s_[: ends[2]], np.s_[ends[3] :])
        yield picture[part[turn % 4]].copy(), labels[part[turn % 4]].copy()


def with_second(cases: list[Case], apart: float, scale: float, beyond: float) -> Iterator[Case]:
    """Another eye is pasted in `apart` radii away. The picture ends `beyond` its centre."""
    cases = [case for case in cases if case[0].ndim == 2]
    for (picture, labels), (other, its_labels) in zip(cases, cases[::-1], strict=True):
        (x, y, radius), (its_x, its_y, its_radius) = iris_of(labels), iris_of(its_labels)
        zoom, x = scale * radius / its_radius, x + apart * radius
        size = round(x + beyond * scale * radius), len(picture)
        move = np.array([[zoom, 0, x - zoom * its_x], [0, zoom, y - zoom * its_y]])
        pasted = cv2.warpAffine(cv2.GaussianBlur(other, (0, 0), 0.4 / zoom), move, size)
        rows, columns = np.indices(size[::-1])
        share = (4.6 - 2 * np.hypot(columns - x, 1.4 * (rows - y)) / (scale * radius)).clip(0, 1)
        skin = np.full(size[::-1], np.median(picture), np.uint8)
        own = np.s_[:, : min(picture.shape[1], size[0])]
        skin[own] = picture[own]
        both = cv2.warpAffine(its_labels, move, size, flags=cv2.INTER_NEAREST) * (share == 1)
        both[own] += labels[own] * (share[own] == 0)
        yield (skin + share * (pasted - skin.astype(float))).astype(np.uint8), both


def surviving(anonymizer: FrameAnonymizer, picture: np.ndarray, labels: np.ndarray) -> float | None:
    """The share of the iris's pixels that pass on a faint chequer, or None if it is all black."""
    iris = (labels == IRIS) & (np.atleast_3d(picture).max(axis=2) < 255 - MARK)
    chequer = (1 - 2 * (np.indices(labels.shape).sum(axis=0) % 2)) * iris
    marks = (sign * MARK * chequer[..., None] for sign in (1, -1))
    marked = ((np.atleast_3d(picture) + mark).clip(0, 255).astype(np.uint8) for mark in marks)
    one, other = (still(anonymizer, each.reshape(picture.shape))[0] for each in marked)
    if not (one.any() and other.any()):
        return None
    change = np.atleast_3d(one - other.astype(float)).mean(axis=2) / (2 * MARK)
    change -= cv2.blur(change, (2, 2))  # the two runs' measurements differ a little
    passed = cv2.blur(change * chequer, (8, 8)) / cv2.blur(iris.astype(float), (8, 8)).clip(0.5)
    return float(np.mean(passed[iris] > 0.5)) if iris.any() else 0.0


def iris_table(data: Path, split: str, thin: int) -> Iterator[list[object]]:
    real, random = labelled(stills(data, split, thin)), np.random.default_rng(0)
    groups = {
        "Real stills": real,
        "Cut by the frame's edge": cut(real[::2], random),
        "A second eye": with_second(real[::4], 4.8, 1, 2.3),
        "A second eye, a third as large": with_second(real[1::4], 4.2, 0.33, 3),
        "A third of a second iris": with_second(real[2::4], 4.8, 1, -0.3),
        "As far apart as in a face": with_second(real[3::8], 10, 1, 3),
        "Rendered, open": rendered(split, 20 // thin, -1, 0.3),
        "Rendered, in a blink": rendered(split, 30 // thin, 0.4, 0.97),
    }
    anonymizer = anonymizer_in("iris")
    for title, cases in groups.items():
        found = [surviving(anonymizer, *case) for case in cases]
        shares = np.array([share or 0 for share in found])
        counts = len(found), found.count(None), (shares > 0.01).sum()
        yield [title, *counts, f"{shares.mean():.2%}", f"{shares.max():.1%}"]


def main() -> None:
    parser = evidence.parser(__doc__, "eyes")
    parser.add_argument("--split", choices=["val", "test"], default="test")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument("--thin", type=int, default=1, help="take one frame in this many")
    asked = parser.parse_args()
    frames = asked.eyes, asked.split, asked.thin
    if "glints" in asked.tables:
        heads = ["", "glints", "within 1 px", "diameter", "levels off", "invented"]
        evidence.table(asked, "glints", heads, glint_table(*frames))
    if "black-frames" in asked.tables:
        heads = ["", "eyes", "full: black", "blink", "iris: black", "blink"]
        evidence.table(asked, "black-frames", heads, black_table(*frames))
    if "iris-left" in asked.tables:
        heads = ["", "frames", "black", "over 1% left", "mean left", "most left"]
        evidence.table(asked, "iris-left", heads, iris_table(*frames))


if __name__ == "__main__":
    main()
