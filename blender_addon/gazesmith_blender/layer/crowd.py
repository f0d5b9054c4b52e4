"""A crowd: each member gets its own persona and seed, and all notice the same things."""

import math
import random
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from dataclasses import replace
from numbers import Real
from statistics import NormalDist
from threading import Event

import bpy
import numpy as np
from bpy.types import Object, Scene

from ..blend.objects import require_editable
from ..core.errors import AddonError
from ..core.steps import Steps, within
from ..protocol.performance import DRAWN_PERSONA, Shot, Take
from ..protocol.validation import MAX_SEED
from ..rig import geometry
from ..rig.sample import sample
from . import sampling, store, timeline
from .direction import Known
from .job import Job, Report
from .notes import Note, new_note
from .slide import Slide

Perform = Callable[[Shot, Callable[[float], None]], Take]

TURN_S = 6.0  # about how long one thing holds a crowd
NOTICE_S, NOTICE_SPREAD = 0.7, 0.65  # the median delay, and the deviation of its logarithm
INTEREST = (0.6, 1.0)  # how much of what is left of a turn one member spends on the thing
LOOKS_AGAIN = 0.75  # the share who turn to a thing that they have seen before

POINTS_DEG = (25.0, -20.0)  # where a crowd that is given nothing looks, from straight ahead
POINTS_AWAY = 60.0  # eye spacings beyond its edge, which is about four metres

_POINT = "gazesmith_interest"
_SEEDS = range(1, 1_000_000)
_SLICE_S = 0.02
_SAMPLING_SHARE = 0.9


def crowd_steps(
    members: Sequence[Object],
    things: Sequence[Object] | None,
    scene: Scene,
    seed: int,
    head: float,
    perform: Perform,
) -> Steps[list[Report]]:
    """Cast the members and perform them. Until the first layer is on, a failure undoes the lot."""
    if not members:
        raise AddonError("A crowd needs characters. Select them, and anything that they look at.")
    if not (isinstance(seed, int) and 0 <= seed <= MAX_SEED):
        raise AddonError(f"seed must be a whole number from 0 to {MAX_SEED}, not {seed!r}.")
    if not (isinstance(head, Real) and 0 <= head <= 1):
        raise AddonError(f"head must be a number from 0 to 1, not {head!r}.")
    members = sorted(members, key=lambda member: member.name)
    chance = random.Random(seed)
    seeds = _free_seeds(members, scene, chance)
    with ExitStack() as undo:
        if things is None:
            things = yield from within(0.0, 0.0, _points_of_interest(members, scene, undo))
        looks = _looks(members, things, scene, chance)
        for member, own_seed in zip(members, seeds, strict=True):
            _cast(member, scene, own_seed, looks[member], head, undo)
        return (yield from perform_together(members, perform, undo))


def perform_together(
    members: Sequence[Object], perform: Perform, undo: ExitStack
) -> Steps[list[Report]]:
    """Add life to them all. `undo` is emptied once the first layer is on."""
    reports: list[Report] = []
    shares = np.linspace(_SAMPLING_SHARE, 1, len(members) + 1).tolist()
    for job, take in (yield from _performed(members, perform)):
        start, stop = shares[len(reports) :][:2]
        yield from within(start, stop, job.turn_head(take))
        reports.append(job.apply(take))
        undo.pop_all()
        yield stop
    return reports


def _free_seeds(members: Sequence[Object], scene: Scene, chance: random.Random) -> list[int]:
    others = (obj for obj in scene.objects if obj.is_property_set("gazesmith"))
    taken = {obj.gazesmith.seed for obj in others if obj not in members}
    drawn = chance.sample(_SEEDS, len(members) + len(taken))
    return [seed for seed in drawn if seed not in taken][: len(members)]


def _points_of_interest(
    members: Sequence[Object], scene: Scene, undo: ExitStack
) -> Steps[list[Object]]:
    """Empties ahead of the first member, for the animator to move. An earlier crowd's are kept."""
    seen = {note.target for member in members for note in timeline.read_notes(member, scene)}
    if earlier := [point for point in scene.objects if _POINT in point and point in seen]:
        return earlier
    rig = yield from sampling.character_steps(members[0])
    first = yield from sample(rig, scene, [scene.frame_start])
    places = np.array([member.matrix_world.translation for member in members])
    middle = first.eyes_world[0].mean(axis=0) + places.mean(axis=0) - places[0]
    away = geometry.length(places - places.mean(axis=0)).max() + POINTS_AWAY * first.eye_separation
    head_axes = geometry.rotation(geometry.rotation_vector(first.head_wxyz))[0]
    points = []
    for angle in np.radians(POINTS_DEG):
        point = bpy.data.objects.new("Point of Interest", None)
        undo.callback(bpy.data.objects.remove, point)
        point[_POINT], point.empty_display_size = True, away / 20
        point.location = middle + away * head_axes @ (np.sin(angle), np.cos(angle), 0)
        scene.collection.objects.link(point)
        points.append(point)
    return points


def _looks(
    members: Sequence[Object], things: Sequence[Object], scene: Scene, chance: random.Random
) -> dict[Object, list[Note]]:
    """The things take turns. Word spreads: a few notice at once, most soon, and a few late."""
    looks: dict[Object, list[Note]] = {member: [] for member in members}
    fps = scene.render.fps / scene.render.fps_base
    ends = [frame for each in members for frame in Slide().frame_range(each.gazesmith, scene)]
    first, frames = min(ends), max(ends) - min(ends)
    turns = max(len(things), round(frames / fps / TURN_S)) if things else 0
    spread = [NormalDist().inv_cdf((rank + 0.5) / len(members)) for rank in range(len(members))]
    for turn in range(turns):
        thing, length = things[turn % len(things)], frames / turns
        median = min(NOTICE_S * fps, length / 6)
        for member, rank in zip(members, chance.sample(spread, len(members)), strict=True):
            delay = min(median * math.exp(NOTICE_SPREAD * rank), 0.75 * length)
            start = first + turn * length + delay
            # The last to lose interest are still on one thing when the first turn to the next.
            end = start + chance.uniform(*INTEREST) * (length - delay + median)
            if member != thing and (turn < len(things) or chance.random() < LOOKS_AGAIN):
                note = new_note("target", member, frame_start=start, frame_end=end, target=thing)
                looks[member].append(replace(note, from_crowd=True))
    return looks


def _cast(
    member: Object, scene: Scene, seed: int, looks: list[Note], head: float, undo: ExitStack
) -> None:
    """The animator's own notes stay."""
    require_editable(member)
    settings = member.gazesmith
    for name in ("persona", "profile_path", "seed_mark", "seed"):
        if settings.is_property_set(name):
            undo.callback(setattr, settings, name, getattr(settings, name))
        else:
            undo.callback(settings.property_unset, name)
    settings.persona, settings.profile_path, settings.seed = f"{DRAWN_PERSONA}{seed}", "", seed

    notes = timeline.read_notes(member, scene)
    undo.callback(timeline.write_notes, member, scene, notes)
    timeline.write_notes(member, scene, [note for note in notes if not note.from_crowd] + looks)
    if head:
        turn_head_on(member, scene, undo, head)


def turn_head_on(character: Object, scene: Scene, undo: ExitStack, amount: float = 1.0) -> None:
    """Unless the animator has set the amount, even to 0."""
    is_new, layer = store.layer_of(character) is None, store.ensure_layer(character, scene)
    if is_new:
        undo.callback(layer.delete)
    dials = layer.ensure_dials().gazesmith_dials
    if not dials.is_property_set("head"):
        undo.callback(dials.property_unset, "head")
        dials.head = amount


def _performed(members: Sequence[Object], perform: Perform) -> Steps[list[tuple[Job, Take]]]:
    """The backend performs one member while the next is sampled."""
    abandoned = Event()

    def stop_if_abandoned(_done: float) -> None:
        if abandoned.is_set():
            raise AddonError("Cancelled.")

    asked: dict[Future[Take], Job] = {}
    known = Known()

    def progress(sampled: float) -> float:
        done = [future.result() for future in asked if future.done()]  # raises a failure early
        return _SAMPLING_SHARE * (len(asked) + sampled + len(done)) / (2 * len(members))

    worker = ThreadPoolExecutor(1, "gazesmith")
    try:
        for member in members:
            with closing(Job(member, known=known)) as job:
                while (sampled := job.sample(_SLICE_S)) < 1.0:
                    yield progress(sampled)
            asked[worker.submit(perform, job.shot(), stop_if_abandoned)] = job
        while wait(asked, _SLICE_S).not_done:
            yield progress(0.0)
        return [(job, future.result()) for future, job in asked.items()]
    finally:
        abandoned.set()
        worker.shutdown(wait=False, cancel_futures=True)
