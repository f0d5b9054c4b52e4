"""A session's movement: targets chosen at random, and looked at by the motion model."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from gazesmith.core.device import one_torch_thread
from gazesmith.dataset.config import Config
from gazesmith.dataset.moments import REACH_SD, Moment, draw_distance_mm, keyed, within
from gazesmith.dataset.sections import Sequences
from gazesmith.gaze.saccades import MICROSACCADE_DEG, find_saccades
from gazesmith.gaze.track import RATE_HZ, Array, interpolate, runs
from gazesmith.motion.body.binocular import VERGENCE_SMOOTHING_S
from gazesmith.motion.chance import Chance
from gazesmith.motion.intent import Intent
from gazesmith.motion.model.trained import load_models
from gazesmith.motion.perform import Performance, perform
from gazesmith.motion.plan.style import shipped_style
from gazesmith.motion.profile.store import load_persona, persona_names
from gazesmith_blender.protocol.validation import MAX_SEED

# Where two overlap, the later wins.
KINDS = ("fixation", "pursuit", "microsaccade", "saccade", "blink")
_DEVICE = "cpu"  # so that a sequence is the same on every worker
_INTENT_HZ = 100
_LEAD_S = 1.0  # performed before and after, so that a session starts in mid-movement
_PURSUIT_DEG_S = 5, 20
_BRIGHTNESS = 0.1, 0.9  # and the diameters at which the pupil then rests
_RESTING_MM = 2.3, 7.2
_DRIFT_HZ = 0.4
_BLINKING = 0.05  # of the way shut


@dataclass(frozen=True)
class Movement:
    """Every array has a row for each millisecond."""

    performance: Performance
    distance_mm: Array
    pupil_mm: Array
    closure: Array
    kinds: NDArray[np.int8]  # places in KINDS
    chance: Chance

    def at(self, time_s: float) -> Moment:
        now_s, grid_s = np.array([time_s]), self.performance.time_s
        sample = round((time_s - grid_s[0]) * RATE_HZ)
        near = slice(sample - 1, sample + 2)
        parts = self.performance.gaze_deg, self.performance.split_deg
        rows = [part[near] for part in (*parts, self.distance_mm, self.pupil_mm, self.closure)]
        x, y, split_x, split_y, distance_mm, pupil_mm, closure = interpolate(
            now_s, grid_s[near], np.column_stack(rows)
        )[0].tolist()
        drift = [self.chance.wave(f"slippage {axis}", _DRIFT_HZ, now_s) for axis in range(6)]
        return Moment(
            (x, y), distance_mm, pupil_mm, min(max(closure, 0.0), 1.0),
            np.reshape(drift, (2, 3)).clip(-REACH_SD, REACH_SD), (split_x, split_y), time_s,
            KINDS[self.kinds[sample]],
        )  # fmt: skip

    def events(self, seconds: float) -> list[tuple[str, float, float, float]]:
        """Kind, start, end and amplitude in degrees. They follow one another without a gap."""
        first = round(-self.performance.time_s[0] * RATE_HZ)
        kinds = self.kinds[first : first + max(round(seconds * RATE_HZ), 1)]
        gaze_deg = self.performance.gaze_deg[first:]
        events = [
            (kind, start / RATE_HZ, stop / RATE_HZ, np.hypot(*gaze_deg[stop] - gaze_deg[start]))
            for place, kind in enumerate(KINDS)
            for start, stop in runs(kinds == place)
        ]
        return sorted(events, key=lambda event: event[1])


def motion_made_by() -> dict[str, str]:
    made_by = load_models(_DEVICE).made_by
    return {name: made_by[name] for name in made_by if name not in ("gazesmith", "device")}


@lru_cache(2)
def move(config: Config, session: int, person: int) -> Movement:
    sequences = config.sequences
    assert sequences is not None
    random = keyed(config.seed, "sequence", session)
    seed, droop = int(random.integers(MAX_SEED)), within(random, config.gaze.droop)
    time_s = np.arange(-_LEAD_S, sequences.seconds + _LEAD_S, 1 / _INTENT_HZ)
    script = _script(random, config, sequences, time_s)
    intent = Intent(time_s, script[:, :2], dials={"brightness": script[:, 3]})
    personas = persona_names()
    profile, style = load_persona(personas[person % len(personas)]), shipped_style(sequences.style)
    with one_torch_thread():
        performance = perform(intent, profile, style, signal="eye", seed=seed, device=_DEVICE)
    _, _, nearness, _, gliding = interpolate(performance.time_s, time_s, script).T
    return Movement(
        performance,
        1 / gaussian_filter1d(nearness, VERGENCE_SMOOTHING_S * RATE_HZ, mode="nearest"),
        np.interp(performance.channels["pupil_mm"], _RESTING_MM, config.gaze.pupil_mm),
        droop + (1.0 - droop) * performance.channels["blink"],
        _classify(performance, gliding > 0.5, style.blinks.droop),
        Chance(seed),
    )


def _script(
    random: np.random.Generator, config: Config, sequences: Sequences, time_s: Array
) -> Array:
    """Columns: the target's x and y, 1 over its distance, the brightness, and 1 while it moves."""
    script = np.empty((len(time_s), 5))
    low_deg, high_deg = np.transpose([config.gaze.x_deg, config.gaze.y_deg])
    start, brightness = 0, within(random, _BRIGHTNESS)
    while start < len(script):
        look = script[start : start + round(within(random, sequences.look_s) * _INTENT_HZ)]
        here_deg, toward_deg = random.uniform(low_deg, high_deg, (2, 2))
        reach_deg = float(np.hypot(*toward_deg - here_deg))
        speed_deg_s = within(random, _PURSUIT_DEG_S) * (random.random() < sequences.pursuit)
        gone_deg = speed_deg_s * np.arange(len(look)) / _INTENT_HZ
        share = np.minimum(gone_deg, reach_deg) / max(reach_deg, 1e-9)
        brightness += 0.4 * (within(random, _BRIGHTNESS) - brightness)
        look[:, :2] = here_deg + share[:, None] * (toward_deg - here_deg)
        look[:, 2:4] = 1 / draw_distance_mm(random, config), brightness
        look[:, 4] = (speed_deg_s > 0) & (gone_deg < reach_deg)
        start += len(look)
    return script


def _classify(
    performance: Performance, gliding: NDArray[np.bool_], droop: float
) -> NDArray[np.int8]:
    """Saccades are timed on the movement itself, since the model decides how long each takes."""
    kinds = gliding.astype(np.int8) * np.int8(KINDS.index("pursuit"))
    # Taking out the target's own glide leaves the saccades, on a still ground.
    glide_deg = np.gradient(performance.line_deg, axis=0)
    glide_deg[np.hypot(*glide_deg.T) * RATE_HZ > 2 * _PURSUIT_DEG_S[1]] = 0
    saccades = find_saccades(performance.gaze_deg - glide_deg.cumsum(axis=0))
    is_small = saccades.amplitude_deg < MICROSACCADE_DEG
    for start, stop, small in zip(saccades.start, saccades.stop, is_small, strict=True):
        kinds[start:stop] = KINDS.index("microsaccade" if small else "saccade")
    kinds[performance.channels["blink"] > droop + _BLINKING * (1 - droop)] = KINDS.index("blink")
    return kinds
