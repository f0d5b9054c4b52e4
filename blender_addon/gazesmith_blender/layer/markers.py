"""Blinks and darts as timeline markers, which the animator drags, duplicates and deletes.

Each of our markers carries a hidden tag, so the animator's own are never mistaken for them.
Edits are read by comparing the markers with where they were put.

In a crowd, a layer's markers are folded into one without a name. It slides with the shot as they
would, and those of twenty characters lie on one frame.
"""

from collections import Counter, defaultdict
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from bpy.types import Object, Scene, TimelineMarker

from ..protocol.performance import Event
from .notes import ID_START
from .store import layers_in

KINDS = ("blink", "dart")
MOST_SHOWN = 2  # with more characters than this, the timeline shows one at a time
_SHOWN = {"ALL": KINDS, "BLINKS": ("blink",), "NONE": ()}


@dataclass(frozen=True)
class Mark:
    """A blink or a dart on a whole frame. The other fields are those of `Event`."""

    kind: str
    id: str
    frame: int
    duration_s: float = 0.0
    x_deg: float = 0.0
    y_deg: float = 0.0
    closure: float = 1.0

    def event(self, origin: int, fps: float) -> Event:
        """On the clock of a take that starts on the frame `origin`."""
        shape = (self.duration_s, self.x_deg, self.y_deg, self.closure)
        return Event(self.kind, self.id, (self.frame - origin) / fps, *shape)


@dataclass(frozen=True)
class Edits:
    """The animator's changes to a performance's events."""

    added: tuple[Mark, ...] = ()
    # Generated events' ids mean something for one seed and style only, so they are listed by take.
    removed: dict[str, list[str]] = field(default_factory=dict)


def tagged(scene: Scene, start: str) -> list[TimelineMarker]:
    return [m for m in scene.timeline_markers if m.gazesmith_tag.startswith(f"{start} ")]


def _shown_flag(uid: str) -> str:
    """The property that a scene has once a layer's markers were put on its timeline."""
    return f"gazesmith_markers_{uid}"


def placed(scene: Scene, uid: str) -> list[tuple[int, str, str]]:
    """The frame, kind and event id of each of a layer's markers, in order of time."""
    found = []
    for marker in tagged(scene, uid):
        _, kind, event_id = marker.gazesmith_tag.split(" ", 2)
        found.append((marker.frame, kind, event_id))
    return sorted(found)


def as_stored(stored: dict[str, Any]) -> list[tuple[int, str, str]]:
    """What `placed` gives while no marker has been edited."""
    marks = (*stored.get("generated", ()), *stored.get("added", ()))
    return sorted((mark["frame"], mark["kind"], mark["id"]) for mark in marks)


def new(scene: Scene, tag: str, name: str = "", frame: int = 0) -> TimelineMarker:
    marker = scene.timeline_markers.new(name, frame=frame)
    marker.gazesmith_tag, marker.select = tag, False
    return marker


def place(scene: Scene, uid: str, mark: Mark, prefix: str) -> None:
    new(scene, f"{uid} {mark.kind} {mark.id}", prefix + mark.kind, mark.frame)


def remove(scene: Scene, marker: TimelineMarker) -> None:
    if marker.camera:  # Bind Camera took it over, so it is now the animator's cut
        marker.gazesmith_tag = ""
    else:
        scene.timeline_markers.remove(marker)


def clear(scene: Scene, uid: str) -> None:
    for marker in tagged(scene, uid) + tagged(scene, f"folded {uid}"):
        remove(scene, marker)
    scene.pop(_shown_flag(uid), None)


def fold(scene: Scene, uid: str, stored: dict[str, Any], frame: int) -> None:
    """Put one marker in place of a layer's, unless they hold edits that are yet to be performed."""
    if _shown_flag(uid) in scene and placed(scene, uid) == as_stored(stored) != []:
        clear(scene, uid)
        new(scene, f"folded {uid} {frame}", frame=frame)


def unfold(scene: Scene, uid: str, stored: dict[str, Any], prefix: str) -> None:
    if (frames := folded_by(scene, uid)) is not None:
        show(scene, uid, stored, prefix)
        for marker in tagged(scene, uid):
            marker.frame += frames


def folded_by(scene: Scene, uid: str) -> int | None:
    """How far a layer's markers have moved since they were folded, if they are."""
    folded = tagged(scene, f"folded {uid}")
    return folded[0].frame - int(folded[0].gazesmith_tag.split()[2]) if folded else None


def remove_nearest(scene: Scene, uid: str, kind: str, frame: float) -> bool:
    """Returns whether there was a marker of that kind."""
    candidates = tagged(scene, f"{uid} {kind}")
    if candidates:
        remove(scene, min(candidates, key=lambda marker: abs(marker.frame - frame)))
    return bool(candidates)


def _stored(stored: dict[str, Any], group: str) -> dict[str, Mark]:
    return {mark["id"]: Mark(**mark) for mark in stored.get(group, ())}


def moved_together(scene: Scene, uid: str, stored: dict[str, Any]) -> tuple[int, int]:
    """How far most markers have moved, if none stayed behind, and how many moved so far."""
    known = _stored(stored, "generated") | _stored(stored, "added")
    if frames := folded_by(scene, uid):
        return frames, len(known)
    found = [(frame, known[name]) for frame, _, name in placed(scene, uid) if name in known]
    moves = Counter(frame - mark.frame for frame, mark in found)
    [(frames, count)] = moves.most_common(1) or [(0, 0)]
    return (frames, count) if 2 * count > len(found) and not moves[0] else (0, 0)


def read_edits(
    scene: Scene, uid: str, stored: dict[str, Any], slid: int = 0, markers_slid: int = 0
) -> Edits:
    """The edits kept from earlier refreshes, and those made to the markers since.

    The shot has slid by `slid` frames, and its markers by `markers_slid`. Neither is an edit.
    """
    generated = _stored(stored, "generated")
    known = generated | _stored(stored, "added")
    found = placed(scene, uid)
    if _shown_flag(uid) not in scene:  # markers do not travel with a character, so none is deleted
        found += [(mark.frame + markers_slid, mark.kind, mark.id) for mark in known.values()]
    untouched = set()
    added: dict[tuple[str, int], Mark] = {}
    for frame, kind, event_id in found:
        mark = known.get(event_id, Mark(kind, event_id, frame))
        in_place = event_id in known and frame == mark.frame + markers_slid
        if in_place and event_id in generated:
            untouched.add(event_id)
        else:
            frame = mark.frame + slid if in_place else frame
            added[kind, frame] = replace(mark, frame=frame)
    removed = defaultdict(list, {take: [*ids] for take, ids in stored.get("removed", {}).items()})
    for event_id in sorted(generated.keys() - untouched):
        removed[stored["take"]].append(event_id)
    return Edits(_named(list(added.values()), known.keys() - generated.keys()), dict(removed))


def _named(marks: list[Mark], earlier: set[str]) -> tuple[Mark, ...]:
    """Each with an id of its own. One added earlier keeps its id, by which a dart is aimed."""
    named: dict[str, Mark] = {}
    for mark in marks:
        name = mark.id
        if name in named or name not in earlier:
            name = f"added-{mark.kind}-{mark.frame}"
            while name in named or name in earlier:
                name += "+"
        named[name] = replace(mark, id=name)
    return tuple(named.values())


def generated_marks(events: tuple[Event, ...], edits: Edits, shown: str, fps: float) -> list[Mark]:
    """The backend's own events that get a marker."""
    own = {mark.id for mark in edits.added}
    return [
        Mark(e.kind, e.id, round(e.time_s * fps), e.duration_s, e.x_deg, e.y_deg, e.closure)
        for e in events
        if e.kind in _SHOWN[shown] and e.id not in own and not e.id.startswith(ID_START)
    ]


def to_store(edits: Edits, generated: list[Mark], take: str) -> dict[str, Any]:
    """What `read_edits` needs next time."""
    removed = set(edits.removed.get(take, ()))
    return {
        "take": take,
        "generated": [asdict(mark) for mark in generated if mark.id not in removed],
        "added": [asdict(mark) for mark in edits.added],
        "removed": edits.removed,
    }


def show(scene: Scene, uid: str, stored: dict[str, Any], prefix: str) -> None:
    """Replace a layer's markers with those of its stored events."""
    clear(scene, uid)
    scene[_shown_flag(uid)] = True
    for mark in (*stored["generated"], *stored["added"]):
        place(scene, uid, Mark(**mark), prefix)


def prefix_for(character: Object, scene: Scene) -> str:
    """Markers bear a character's name once there is more than one layer to tell apart."""
    return f"{character.name} " if len(layers_in(scene)) > 1 else ""
