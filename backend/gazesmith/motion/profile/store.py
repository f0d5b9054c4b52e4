"""A profile, which is biometric data, and its file.

A persona is a shipped profile of nobody.
"""

import base64
import json
import math
import os
import zlib
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from gazesmith.core.errors import GazesmithError
from gazesmith.core.text import read_text
from gazesmith.gaze.track import Array
from gazesmith.motion.assets import models_folder, shipped_names
from gazesmith.motion.profile.at_ease import BOUNDS
from gazesmith.motion.profile.habits import Habits
from gazesmith.motion.profile.head import HEAD_SHARES, TYPICAL_HEAD_SHARE
from gazesmith_blender.core.outputs import Run

FORMAT = "gazesmith-profile"
FORMAT_VERSION = 2  # which adds `at_ease`. Without that, version 1 is written.
DEFAULT_PERSONA = "steady"
MAX_BYTES = 1 << 21
KEPT_SAMPLES = 60_000
VELOCITY_UNIT_DEG_S = 0.05
LEARNABLE = ("identity", *(habit.name for habit in fields(Habits)))


@dataclass(frozen=True, eq=False, repr=False)
class Profile:
    """Made by `fit_profile` or `blend_profiles`. Only `save` is public."""

    habits: Habits
    embedding: Array
    embedder: str  # the weights that made the embedding
    velocity_deg_s: Array  # up to a minute, to embed again with other weights; none in a persona
    description: str = ""
    learnt: tuple[str, ...] = LEARNABLE  # the other habits are the typical ones
    borrowed: dict[str, float] = field(default_factory=dict)  # personas' shares of the identity
    signature: Array = field(default_factory=lambda: np.empty(0))  # if empty, made when needed
    sources: tuple[Path | str, ...] = ()  # its files, or digests of tracks in none; never stored
    head_share: float = TYPICAL_HEAD_SHARE  # the part of a 40° shift that the head takes
    at_ease: dict[str, float] = field(default_factory=dict)  # the measured fields of `AtEase`

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the profile as JSON that only its owner can read.

        Without `overwrite`, it replaces only what Gazesmith made from the same recordings.
        """
        with Run("profile", self.sources, overwrite=overwrite) as run:
            run.file(Path(path), private=True).write_text(profile_to_json(self), encoding="utf-8")


def profile_to_json(profile: Profile) -> str:
    units = np.round(profile.velocity_deg_s / VELOCITY_UNIT_DEG_S).clip(-32767, 32767)
    document = {
        "format": FORMAT,
        "version": 1,
        "description": profile.description,
        "habits": {name: round(value, 5) for name, value in asdict(profile.habits).items()},
        "head_share": round(profile.head_share, 5),
        "learnt": profile.learnt,
        "borrowed": {name: round(share, 5) for name, share in profile.borrowed.items()},
        "embedder": profile.embedder,
        "embedding": profile.embedding.round(6).tolist(),
        "signature": base64.b64encode(profile.signature.astype("<f4").tobytes()).decode(),
        "velocity": base64.b64encode(zlib.compress(units.astype("<i2").tobytes())).decode(),
    }
    if profile.at_ease:  # an older Gazesmith would leave it out, and perform someone else
        at_ease = {name: round(value, 5) for name, value in profile.at_ease.items()}
        document |= {"version": FORMAT_VERSION, "at_ease": at_ease}
    return json.dumps(document, indent=1) + "\n"


def parse_profile(text: str, name: str) -> Profile:
    """`name` is for messages, which never quote the profile itself."""
    try:
        document = json.loads(text.removeprefix("\ufeff"))
        if document["format"] != FORMAT or not document["version"] >= 1:
            raise ValueError
        if document["version"] > FORMAT_VERSION:
            raise GazesmithError(f"{name} was made by a newer Gazesmith. Update Gazesmith.")
        return _from_document(document)
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError, zlib.error):
        raise GazesmithError(
            f"{name} is damaged, or is not a profile. Make it again with `gazesmith profile`."
        ) from None


def _from_document(document: dict[str, Any]) -> Profile:
    habits = {habit.name: float(document["habits"][habit.name]) for habit in fields(Habits)}
    learnt = tuple(name for name in LEARNABLE if name in document["learnt"])
    borrowed = {name: float(share) for name, share in dict(document["borrowed"]).items()}
    head_share = float(document.get("head_share", TYPICAL_HEAD_SHARE))
    at_ease = {name: float(value) for name, value in dict(document.get("at_ease", {})).items()}
    embedding = np.array(document["embedding"], dtype=np.float64)
    signature = np.frombuffer(base64.b64decode(document.get("signature", "")), "<f4")
    unpacker = zlib.decompressobj()
    packed = unpacker.decompress(base64.b64decode(document["velocity"]), 4 * KEPT_SAMPLES + 1)
    if not (
        all(0 <= value < 1e4 for value in habits.values())
        and HEAD_SHARES[0] <= head_share <= HEAD_SHARES[1]
        and all(BOUNDS[name][0] <= value <= BOUNDS[name][1] for name, value in at_ease.items())
        and embedding.ndim == 1
        and math.isclose(np.linalg.norm(embedding.clip(-2, 2)), 1, abs_tol=1e-3)
        and (np.abs(signature) < 1e4).all()
        and unpacker.eof
        and all(0 <= share <= 1 for share in borrowed.values())
    ):
        raise ValueError
    velocity_deg_s = np.frombuffer(packed, "<i2").reshape(-1, 2) * VELOCITY_UNIT_DEG_S
    embedder, description = str(document["embedder"]), str(document["description"])
    return Profile(
        Habits(**habits), embedding, embedder, velocity_deg_s, description, learnt, borrowed,
        signature.astype(np.float64), head_share=head_share, at_ease=at_ease,
    )  # fmt: skip


def persona_names() -> list[str]:
    return shipped_names(models_folder() / "personas", ".json", first=DEFAULT_PERSONA)


def load_persona(name: str) -> Profile:
    if name not in persona_names():
        raise GazesmithError(f"There is no persona named {name!r}. {_choices()}")
    return _read(models_folder() / "personas" / f"{name}.json")


def load_profile(name_or_path: str | os.PathLike[str]) -> Profile:
    """A persona by name, or a profile file."""
    if name_or_path in persona_names():
        return load_persona(str(name_or_path))
    path = Path(name_or_path)
    if not path.is_file():
        raise GazesmithError(f"There is no persona or file named {str(path)!r}. {_choices()}")
    return replace(_read(path), sources=(path.resolve(),))


def _read(path: Path) -> Profile:
    return parse_profile(read_text(path, MAX_BYTES, "a profile"), str(path))


def _choices() -> str:
    if names := persona_names():
        return f"The personas are {', '.join(names)}."
    return f"{models_folder()} has no personas: make them with `gazesmith train personas`."
