"""From keyed looks to 1000 Hz gaze, to a profile of whoever made it, and back again.

Usage: python enrich_curve.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np

import gazesmith

folder = Path(sys.argv[1])

# A new look each second, for 20 seconds: the times of the keys, then x and y in degrees.
time_s = np.repeat(np.arange(20.0), 2) + np.tile([0.0, 0.95], 20)
gaze_deg = np.repeat(np.random.default_rng(0).uniform(-12, 12, (20, 2)), 2, axis=0)
keyed = gazesmith.GazeTrack(time_s, gaze_deg)

# A persona stands in for a person. With a tracker's file, use gazesmith.read_gaze("session.asc").
recording = gazesmith.enrich(keyed, profile="brisk", style="natural", seed=1)
profile = gazesmith.fit_profile(recording)
profile.save(folder / "actor.json")

for name, who in (("the actor", profile), ("languid", "languid")):
    alive = gazesmith.enrich(keyed, profile=who, seed=2)
    speed_deg_s = np.linalg.norm(np.gradient(alive.gaze_deg, alive.time_s, axis=0), axis=1)
    print(f"{name}: {len(alive.time_s):,} samples, at up to {speed_deg_s.max():.0f}°/s")
