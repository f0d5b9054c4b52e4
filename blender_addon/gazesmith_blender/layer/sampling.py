"""Probe a character as its settings say, and sample it wherever the layer will need it."""

from collections.abc import Generator

from bpy.types import Object, Scene

from ..errors import AddonError
from ..protocol import Array
from ..rig.find import character_of
from ..rig.model import Joint, Rig, Samples
from ..rig.probe import probe
from ..rig.sample import sample
from . import head, request, store, timing


def probe_character(character: Object) -> Rig:
    store.check_version(character.gazesmith.version)
    return probe(character, request.manual_of(character))


def probe_partner(character: Object) -> Rig | None:
    chosen = character.gazesmith.partner
    if chosen is None:
        return None
    partner = character_of(chosen)
    if partner is None or partner == character:
        raise AddonError(
            f'The partner "{chosen.name}" is not another character. Choose one, or clear the field.'
        )
    return probe(partner, request.manual_of(partner), editable=False)


def sample_rig(
    wanted: request.Request,
    rig: Rig,
    scene: Scene,
    partner: Rig | None,
    focus: Object | None,
    turned: dict[Joint, Array],
) -> Generator[float, None, tuple[Samples, Samples]]:
    """Returns samples on the frames, and the same with the sub-frames at which the curve bends."""

    def stage(frames: Array, start: float, share: float) -> Generator[float, None, Samples]:
        steps = sample(rig, scene, frames, partner, focus)
        for joint, wxyz in turned.items():
            steps = head.while_turned(steps, joint, wxyz, wanted.key_frames, scene)
        try:
            while True:
                yield start + share * next(steps)
        except StopIteration as end:
            return end.value
        finally:
            steps.close()

    share = 0.9 if wanted.parts == 1 else 0.5
    on_frames = yield from stage(wanted.frames, 0.0, share)
    between = timing.frames_between(on_frames, wanted.parts)
    if not len(between):
        return on_frames, on_frames
    return on_frames, timing.merged(on_frames, (yield from stage(between, share, 0.99 - share)))
