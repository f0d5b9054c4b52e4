"""Following every face of a video from frame to frame, for as long as there is no doubt."""

from array import array
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from itertools import product

import cv2
import numpy as np

from gazesmith.capture.face.networks import CORNERS, Networks, Window, overlap
from gazesmith.capture.face.sighting import sight
from gazesmith.gaze.track import Array
from gazesmith.media.pictures import Picture
from gazesmith.media.video import Frame, Video

MAX_FACES = 8  # at once
SEARCH_S, EAGER_SEARCH_S = 0.5, 0.1  # between searches; the latter just after losing a face
EAGER_FOR_S = 2.0
MIN_EYES_APART_PX = 20
TILE_PX = 800  # in which the detector still finds a face that small
PORTRAIT_PX = 128
SURE, DOUBTFUL = 0.9, 0.5  # to take up a face, and to drop one
CHANGED = 0.11  # of `unlikeness`, from the last moments: a cut, or something in front
MEMORY_S = 0.3
_NOSE = 5


@dataclass(eq=False)
class Trail:
    """One face, seen without a break. It keeps numbers and one portrait, and no frame."""

    first: int  # frame
    start: Window
    window: Window  # where it is now
    portrait: Picture
    colours: Array  # of late
    colour_sum: Array
    count: int = 0
    velocity: Array = field(default_factory=lambda: np.zeros(2))  # pixels a second
    sightings: "array[float]" = field(default_factory=lambda: array("f"))

    @property
    def last(self) -> int:
        return self.first + self.count - 1

    def expected(self, after_s: float) -> Window:
        now = self.window
        return Window(now.centre + self.velocity * after_s, now.side, now.turn_rad)

    def extend(self, picture: Picture, seen: "_Seen", step_s: float, networks: Networks) -> None:
        share = min(1.0, step_s / MEMORY_S)
        self.velocity += share * (
            (seen.window.centre - self.window.centre) / step_s - self.velocity
        )
        self.colours = self.colours + share * (seen.colours - self.colours)
        self.colour_sum = self.colour_sum + seen.colours
        self.window, self.count = seen.window, self.count + 1
        self.sightings.frombytes(sight(picture, seen.mesh, networks).tobytes())
        if self.count in (8, 32):  # by when a face that comes in is whole
            self.portrait = seen.window.cut(picture, PORTRAIT_PX)


@dataclass(frozen=True)
class _Seen:
    mesh: Array
    window: Window
    colours: Array


def follow(
    video: Video, networks: Networks, progress: Callable[[float], None]
) -> tuple[Array, list[Trail], list[str]]:
    """Each frame's time from the first, the trails in order of their start, and notes."""
    times_s = array("d")
    trails: list[Trail] = []
    active: list[Trail] = []
    searched_s, lost_s, searches, damaged = -np.inf, -np.inf, 0, 0
    for frame in _read_ahead(video):
        progress(video.fraction_done(frame))
        now_s = frame.time_s
        step_s = max(now_s - times_s[-1], 1e-3) if times_s else 1.0
        times_s.append(now_s)
        if frame.picture is None:
            active, lost_s, damaged = [], now_s, damaged + 1
            continue
        picture = _in_colour_and_square(frame.picture, float(video.pixel_aspect))
        kept = _kept(picture, active, step_s, networks)
        if len(kept) < len(active):
            lost_s, searched_s = now_s, -np.inf
        wait_s = EAGER_SEARCH_S if now_s - lost_s < EAGER_FOR_S or not kept else SEARCH_S
        if abs(now_s - searched_s) >= wait_s - 1e-3:
            # A phone that lay flat as it began may have saved its picture on its side.
            turns = (0,) if trails or searches % 5 else (0, 1, 2, 3)
            for seen in _search(picture, turns, [each.window for each in kept.values()], networks):
                portrait = seen.window.cut(picture, PORTRAIT_PX)
                trails.append(
                    Trail(
                        frame.index,
                        seen.window,
                        seen.window,
                        portrait,
                        seen.colours,
                        0 * seen.colours,
                    )
                )
                kept[trails[-1]] = seen
            searched_s, searches = now_s, searches + 1
        for trail, seen in kept.items():
            trail.extend(picture, seen, step_s, networks)
        active = list(kept)
    notes = [f"Frames that are damaged, and lost: {damaged:,}."] * bool(damaged)
    if missing_s := video.missing_s(frame):
        notes.append(
            f"The video ends {missing_s:.1f} s sooner than it claims. It may be cut short."
        )
    return np.array(times_s) - times_s[0], trails, notes


def unlikeness(colours: Array, others: Array) -> float:
    """About the share by which two faces' colours differ. Exposure counts for less."""
    difference = colours - others
    return float(np.median(np.abs(difference - 0.75 * np.median(difference)).mean(axis=1)))


def _read_ahead(video: Video) -> Iterator[Frame]:
    """Each frame, while another core decodes the next."""
    with closing(video.frames()) as frames, ThreadPoolExecutor(1) as decoder:
        coming = decoder.submit(next, frames, None)
        while frame := coming.result():
            coming = decoder.submit(next, frames, None)
            yield frame


def _in_colour_and_square(picture: Picture, pixel_aspect: float) -> Picture:
    if pixel_aspect != 1:
        picture = np.asarray(cv2.resize(picture, None, fx=pixel_aspect, fy=1))
    return picture if picture.ndim == 3 else np.asarray(cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB))


def _kept(
    picture: Picture, active: list[Trail], step_s: float, networks: Networks
) -> dict[Trail, _Seen]:
    """Where each trail goes on. Of two that come upon one face, the less surprised keeps it."""
    claims = []
    for trail in active:
        expected = trail.expected(min(step_s, MEMORY_S))
        seen = _look(picture, expected, DOUBTFUL, networks)
        if seen and (change := unlikeness(seen.colours, trail.colours)) < CHANGED:
            jump = np.linalg.norm(seen.window.centre - expected.centre) / expected.side
            claims.append((change + jump, trail, seen))
    kept: dict[Trail, _Seen] = {}
    for _, trail, seen in sorted(claims, key=lambda claim: claim[0]):
        if not any(overlap(seen.window, other.window) for other in kept.values()):
            kept[trail] = seen
    return kept


def _search(
    picture: Picture, quarter_turns: tuple[int, ...], known: list[Window], networks: Networks
) -> Iterator[_Seen]:
    for tile in _tiles(picture, quarter_turns):
        for window in networks.detect(picture, tile):
            if len(known) >= MAX_FACES or any(overlap(window, other) for other in known):
                continue
            seen = _look(picture, window, DOUBTFUL, networks)
            seen = seen and _look(picture, seen.window, SURE, networks)
            if seen and not any(overlap(seen.window, other) for other in known):
                known.append(seen.window)
                yield seen


def _tiles(picture: Picture, quarter_turns: tuple[int, ...]) -> Iterator[Window]:
    """The whole picture, then ever smaller parts of it, which overlap."""
    size = np.array(picture.shape[1::-1])
    side = 1.2 * size.max()  # with a margin, for a face that fills the picture
    yield from (Window(size / 2, side, turns * np.pi / 2) for turns in quarter_turns)
    while side > TILE_PX * 1.2:
        side = max(side / 2.5, TILE_PX)
        counts = np.ceil(np.maximum(size - side, 0) / (0.85 * side)).astype(int) + 1
        margins = np.minimum(side, size) / 2
        for centre in product(*map(np.linspace, margins, size - margins, counts)):
            yield Window(np.array(centre), side)


def _look(picture: Picture, window: Window, needed: float, networks: Networks) -> _Seen | None:
    """The face in a window, if both of its eyes are in the picture."""
    mesh, chance = networks.mesh(picture, window)
    found = Window.around(mesh)
    if np.linalg.norm(found.centre - window.centre) > 0.04 * found.side and chance > DOUBTFUL:
        mesh, chance = networks.mesh(picture, found)  # a mesh off the middle is skewed
        found = Window.around(mesh)
    corners = mesh[CORNERS]
    is_inside = ((corners[..., :2] >= 0) & (corners[..., :2] < picture.shape[1::-1])).all()
    apart_px = np.linalg.norm(np.subtract(*corners.mean(axis=1)))
    if chance < needed or not is_inside or apart_px < MIN_EYES_APART_PX:
        return None
    return _Seen(mesh, found, _colours(picture, mesh, found))


def _colours(picture: Picture, mesh: Array, window: Window) -> Array:
    """Log colours at places on the face, which move with the head."""
    size_px = 48
    blurred = cv2.GaussianBlur(window.cut(picture, size_px).astype(np.float32), (0, 0), 1.0)
    inner = 0.8 * mesh[::5, :2] + 0.2 * mesh[_NOSE, :2]  # clear of the background, when turned
    places = size_px * window.shares(inner.astype(float)) - 0.5
    colours = cv2.remap(
        blurred, places[None].astype(np.float32), np.empty(0), cv2.INTER_LINEAR,
        borderMode=cv2.BORDER_REPLICATE,
    )  # fmt: skip
    return np.log(colours[0].astype(float) + 12)
