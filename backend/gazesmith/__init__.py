"""Real eyes for 3D characters.

The names in `__all__` are the public interface. Every submodule is private.
"""

import importlib
from typing import TYPE_CHECKING

from gazesmith.core.version import __version__ as __version__

__all__ = [
    "GazeTrack",
    "GazesmithError",
    "Profile",
    "anonymize",
    "anonymize_gaze",
    "blend_profiles",
    "converse",
    "dataset_like",
    "enrich",
    "fit_profile",
    "make_eye",
    "read_gaze",
]

if TYPE_CHECKING:
    from gazesmith.capture.recording import read_gaze
    from gazesmith.core.errors import GazesmithError
    from gazesmith.dataset.like.make import dataset_like
    from gazesmith.eyeballs.make import make_eye
    from gazesmith.gaze.track import GazeTrack
    from gazesmith.motion.converse import converse
    from gazesmith.motion.enrich import enrich
    from gazesmith.motion.profile.blend import blend_profiles
    from gazesmith.motion.profile.fit import fit_profile
    from gazesmith.motion.profile.store import Profile
    from gazesmith.privacy.anonymize import anonymize
    from gazesmith.privacy.anonymize_gaze import anonymize_gaze

# Imported on first use: Blender's own Python loads `gazesmith.shots.scenes`, and has no scipy.
_HOMES = {
    "GazeTrack": "gaze.track",
    "GazesmithError": "core.errors",
    "Profile": "motion.profile.store",
    "anonymize": "privacy.anonymize",
    "anonymize_gaze": "privacy.anonymize_gaze",
    "blend_profiles": "motion.profile.blend",
    "converse": "motion.converse",
    "dataset_like": "dataset.like.make",
    "enrich": "motion.enrich",
    "fit_profile": "motion.profile.fit",
    "make_eye": "eyeballs.make",
    "read_gaze": "capture.recording",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'gazesmith' has no attribute {name!r}")
    return getattr(importlib.import_module(f"gazesmith.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
