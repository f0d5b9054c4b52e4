"""The one way from an intent to a performance: plan, DiffEyeSyn, then the body's channels."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gazesmith.core.errors import GazesmithError
from gazesmith.gaze.track import Array
from gazesmith.motion.body.binocular import nearness_of, split_drift_deg, two_eyes
from gazesmith.motion.body.head import turn_head
from gazesmith.motion.body.lids import close_lids, follow_gaze
from gazesmith.motion.body.pupils import pupil_mm
from gazesmith.motion.chance import Chance
from gazesmith.motion.intent import Intent
from gazesmith.motion.plan.blinks import own_blinks, plan_blinks
from gazesmith.motion.plan.notes import directed
from gazesmith.motion.plan.saccades import Plan, plan_saccades
from gazesmith.motion.plan.style import Style
from gazesmith.motion.profile.at_ease import AtEase
from gazesmith.motion.profile.store import Profile
from gazesmith.motion.tether import tether
from gazesmith_blender.protocol.performance import SIGNALS, Event
from gazesmith_blender.protocol.validation import MAX_SEED


@dataclass(frozen=True)
class Performance:
    """Gaze and named channels at 1000 Hz, from a little before the intent to a little after."""

    time_s: Array
    gaze_deg: Array  # (n, 2): what both eyes share, in the head
    channels: dict[str, Array]  # each (n,), and named as in the gaze CSV
    events: tuple[Event, ...]
    made_by: dict[str, str]
    plan: Plan
    split_deg: Array  # (n, 2): the drift that is added to the right eye and taken from the left
    sight_deg: Array  # (n, 2): where the eyes aim, as if we had not turned the head
    nearness: Array | None = None  # if we have: the eyes' spacing over the distance that they look

    @property
    def line_deg(self) -> Array:
        """The eye line that was followed."""
        return self.plan.line_deg

    def channels_at(self, at_s: Array) -> dict[str, Array]:
        return {name: np.interp(at_s, self.time_s, each) for name, each in self.channels.items()}


def perform(
    intent: Intent,
    profile: Profile,
    style: Style,
    *,
    signal: str,
    seed: int,
    device: str = "auto",
    progress: Callable[[float], None] = lambda fraction: None,
) -> Performance:
    """A channel that is added here reaches both the gaze CSV and the add-on's take."""
    if signal not in SIGNALS:
        raise GazesmithError(f"There is no signal {signal!r}. Use {' or '.join(SIGNALS)}.")
    if not isinstance(seed, int | np.integer) or not 0 <= seed <= MAX_SEED:
        raise GazesmithError(f"The seed is {seed!r}. Give a whole number from 0 to {MAX_SEED}.")
    # These load torch, which bad input should not have to wait for.
    from gazesmith.motion.model.synthesis import synthesize
    from gazesmith.motion.model.trained import load_models
    from gazesmith.motion.profile.identity import condition_of

    models, chance, habits = load_models(device), Chance(int(seed)), profile.habits
    intent = directed(intent, style, chance)
    plan = plan_saccades(intent, style, habits, chance, profile.at_ease)
    blinks = plan_blinks(intent, style, habits, chance, plan.events, profile.at_ease)
    time_s, condition = plan.time_s, condition_of(models, profile)
    saccades = time_s, plan.saccade_time_s, plan.saccade_step_deg
    saccades_deg, drift_deg = synthesize(models, condition, *saccades, chance, signal, progress)

    aim_deg = plan.smooth_deg + saccades_deg
    if plan.samples:
        reshaped_deg, drifted_deg = tether(intent, plan, plan.samples, aim_deg + drift_deg, signal)
        aim_deg, drift_deg = aim_deg + reshaped_deg, drift_deg + drifted_deg
    micro = (intent.dial("gain", time_s) * intent.dial("micro", time_s))[:, None]
    sight_deg = aim_deg + micro * drift_deg
    head = turn_head(intent, plan, profile, chance)
    gaze_deg = head.gaze_deg(sight_deg, intent, plan)
    split_deg = micro * split_drift_deg(intent, habits, chance, time_s)
    blinking = own_blinks(style.blinks, AtEase.of(habits, profile.at_ease))
    closure, blinks = close_lids(intent, blinks, blinking, time_s)
    channels = {
        **closure,
        "pupil_mm": pupil_mm(intent, chance, time_s),
        **two_eyes(intent, plan, head, sight_deg, split_deg),
        **follow_gaze(intent, head.gaze_deg(aim_deg, intent, plan)[:, 1], time_s),
        **head.channels,
    }
    events = tuple(sorted(intent.in_shot([*plan.events, *blinks]), key=lambda event: event.time_s))
    made_by = dict(models.made_by)
    progress(1.0)
    nearness = None if head.turn is None else nearness_of(intent, plan)
    return Performance(
        time_s, gaze_deg, channels, events, made_by, plan, split_deg, sight_deg, nearness
    )
