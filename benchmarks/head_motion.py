"""Does the head move as people's do, and do the eyes stay on their target while it does?

The first table is of `enrich --head 1`, beside the figures of Hooge and others' five people. For
the second, each rig looks at a partner who hops about, near and far, as far as 75 degrees aside.
Its lines of sight are read from the deformed eyeballs, but for a quarter second around each hop.
"""

import shutil
import tempfile
from pathlib import Path

import bpy
import numpy as np
from mathutils import Vector
from scipy.spatial.transform import Rotation

import evidence
import gazesmith_blender
from gazesmith import GazeTrack, enrich
from gazesmith.gaze.angles import head_rotation, to_angles, to_vector
from gazesmith.gaze.signals import HEAD
from gazesmith_blender import api
from gazesmith_blender.blend.objects import object_named, world_matrix
from gazesmith_blender.core.steps import finish
from gazesmith_blender.rig.load import SUFFIXES, load_scene
from gazesmith_blender.rig.model import Manual
from gazesmith_blender.rig.probe import examine, on_bench
from gazesmith_blender.rig.stage import stage
from pointing import apart_deg, world_vertices

PEOPLES_SHARES = {19: 0.04, 41: 0.50, 66: 0.71, 96: 0.75}
HOLD_S, SHIFTS = 2.0, 20
MOVING = 0.1  # of its peak speed

PARTNER = "ict_head_eye_objects.blend"
HOPS_DEG = ((30, 0), (75, 0), (-20, -15), (-60, 10))
DISTANCES = {"2 m": 32.0, "0.5 m": 8.0}  # in eye spacings
HOP, READ = 24, (6, 9, 13, 17)  # frames


def shifts(size_deg: float, ends: tuple[float, float]) -> np.ndarray:
    """For each shift: the head's share, its duration, its peak for each degree, and the miss."""
    time_s = np.arange(0, HOLD_S * (SHIFTS + 1), 0.01)
    x_deg = size_deg * np.take(ends, (time_s // HOLD_S).astype(int) % 2)
    made = enrich(GazeTrack(time_s, np.column_stack([x_deg, 0 * x_deg])), head=1, signal="eye")
    head_deg = np.column_stack([made.columns[name] for name in HEAD])
    sight_deg = to_angles(head_rotation(head_deg).apply(to_vector(made.gaze_deg)))
    rows = []
    for shift in round(1000 * HOLD_S) * np.arange(1, SHIFTS + 1):
        yaw_deg = head_deg[shift - 400 : shift + 600, 0]
        speed_deg_s = 1000 * np.abs(np.diff(yaw_deg))
        slow, peak = np.flatnonzero(speed_deg_s < MOVING * speed_deg_s.max()), speed_deg_s.argmax()
        start, stop = slow[slow < peak].max(initial=0), slow[slow > peak].min(initial=999)
        turn_deg = abs(yaw_deg[stop] - yaw_deg[start])
        missed_deg = sight_deg[shift + 250 : shift + 1700] - (x_deg[shift // 10 + 1], 0)
        worst_deg = np.hypot(*missed_deg.T).max()
        rows.append([turn_deg / size_deg, stop - start, speed_deg_s.max() / turn_deg, worst_deg])
    return np.array(rows)


def norm_rows() -> list[list[str]]:
    rows = []
    for size_deg, theirs in PEOPLES_SHARES.items():
        aside, across = shifts(size_deg, (0, 1)), shifts(size_deg, (-0.5, 0.5))
        both = np.vstack([aside, across])
        _, duration_ms, peak, _ = np.median(both, axis=0)
        shares = [f"{np.median(each[:, 0]):.2f}" for each in (aside, across)]
        timed = [f"{duration_ms:.0f}", f"{peak:.1f}"] if size_deg > 35 else ["", ""]
        rows.append([f"{size_deg}°", f"{theirs:.2f}", *shares, *timed, f"{both[:, 3].max():.2f}°"])
    return [*rows, ["People, over 35°", "", "", "", "410 to 460", "3.6"]]


class Gauge:
    """Reads each eye's place and line of sight in the world, from the front of its eyeball."""

    def __init__(self, character: bpy.types.Object) -> None:
        with stage() as scratch:
            bench = on_bench(scratch, character, Manual(), editable=True)
            found = finish(examine(bench, Manual()))
            self.rig, self._fronts = found.rig, []
            for ball, eye in zip(found.balls, found.rig.eyes, strict=True):
                spokes = bench.points[ball.vertices] - eye.centre
                ahead = spokes[:, 1] / np.linalg.norm(spokes, axis=1)
                front = ball.vertices[ahead > ahead.max() - 0.2]
                name = bench.owner(front[0])
                front = front[np.isin(front, bench.span(name))]
                rest = bench.points[front].mean(axis=0) - eye.centre
                self._fronts.append((name, front - bench.span(name).start, rest))

    def head(self) -> np.ndarray:
        joint = self.rig.head
        return np.array(world_matrix(object_named(joint.object), joint.bone)) @ self.rig.head_matrix

    def missed_deg(self, target: np.ndarray) -> tuple[float, float]:
        """How far the two eyes together look from a point, and how far the worse one does."""
        into_head, pairs = np.linalg.inv(self.head()), []
        for (name, front, rest), eye in zip(self._fronts, self.rig.eyes, strict=True):
            points = np.array([world_vertices(object_named(name))[front].mean(axis=0), target])
            spoke, wanted = points @ into_head[:3, :3].T + into_head[:3, 3] - eye.centre
            turn = Rotation.align_vectors(spoke, rest)[0]
            pairs.append([turn.apply([0, 1, 0]), wanted / np.linalg.norm(wanted)])
        return apart_deg(*np.sum(pairs, axis=0)), max(apart_deg(*pair) for pair in pairs)


def hopping_partner(path: Path, head: np.ndarray) -> tuple[bpy.types.Object, np.ndarray]:
    """Returns the partner, and where its eyes are after each hop."""
    with tempfile.TemporaryDirectory() as folder:  # a file cannot be appended to itself
        copy = shutil.copy(path, folder)
        with bpy.data.libraries.load(copy) as (stored, wanted):
            wanted.objects = stored.objects
    for obj in wanted.objects:
        bpy.context.scene.collection.objects.link(obj)
    bpy.context.view_layer.update()
    partner = next(obj for obj in wanted.objects if obj.children)
    to_eyes = np.mean([eye.matrix_world.translation for eye in partner.children], axis=0)
    to_eyes -= partner.location
    hops = np.concatenate([far * to_vector(np.array(HOPS_DEG)) for far in DISTANCES.values()])
    places = hops @ head[:3, :3].T + head[:3, 3]
    for hop, place in enumerate(places):
        partner.location = Vector(place - to_eyes)
        for frame in (1 + hop * HOP, (hop + 1) * HOP):
            partner.keyframe_insert("location", frame=frame)
    return partner, places


def rig_row(path: Path) -> list[str]:
    scene = load_scene(path)
    scene.render.fps, scene.frame_start = 24, 1
    (character,) = api.characters()
    for obj in scene.objects:  # the body holds its pose
        if obj.animation_data:
            obj.animation_data.action = None
    gauge = Gauge(character)
    rest = gauge.head()
    partner, places = hopping_partner(path.with_name(PARTNER), rest)
    scene.frame_end = HOP * len(places)
    api.settings(character).partner, api.settings(character).style = partner, "faithful"
    api.dials(character).head, api.dials(character).blinks = 1.0, 0.0
    api.add_life(character)

    both_deg, worse_deg, yaws_deg = np.zeros((3, len(places), len(READ)))
    for hop, reading in np.ndindex(yaws_deg.shape):
        scene.frame_set(1 + hop * HOP + READ[reading])
        both_deg[hop, reading], worse_deg[hop, reading] = gauge.missed_deg(places[hop])
        yaws_deg[hop, reading] = to_angles((np.linalg.inv(rest) @ gauge.head())[:3, 1])[0]
    worst = (f"{each.max():.2f}°" for each in (*np.split(both_deg, len(DISTANCES)), worse_deg))
    reach = f"{gauge.rig.limits_deg[1]:.0f}°"
    return [f"`{path.stem}`", reach, f"{yaws_deg[1, -1]:.0f}°", *worst]


def main() -> None:
    parser = evidence.parser(__doc__, "rigs")
    parser.add_argument("--only", nargs="+", help="parts of the rigs' names")
    asked = parser.parse_args()
    if not asked.only:
        heads = ["shift", "people's share", "ours, from ahead", "ours, across", "ms"]
        evidence.table(asked, "head", [*heads, "peak °/s per °", "worst miss"], norm_rows())
    gazesmith_blender.register()
    paths = [path for path in sorted(asked.rigs.iterdir()) if path.suffix in SUFFIXES]
    rows = [rig_row(p) for p in paths if any(part in p.name for part in asked.only or [""])]
    gazesmith_blender.unregister()
    heads = ["rig", "eyes reach", "head's turn for 75°", *(f"miss at {d}" for d in DISTANCES)]
    evidence.table(asked, "head-rigs", [*heads, "of one eye"], rows)


if __name__ == "__main__":
    main()
