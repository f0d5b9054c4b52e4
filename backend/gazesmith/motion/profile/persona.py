"""A fresh persona from a seed: a draw from a Gaussian that was fitted to the training readers.

The Gaussian is over habits, embedding and signature together, so a fast persona's saccades have a
fast person's shape. Its file holds a mean and the main axes of variation, and nobody's own figures.
Draws are numbered, and the file marks those that were found to be unlike every reader.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from gazesmith.core.errors import GazesmithError
from gazesmith.gaze.track import Array, Indices, Mask
from gazesmith.motion.assets import models_folder
from gazesmith.motion.chance import Chance
from gazesmith.motion.profile.habits import Habits
from gazesmith.motion.profile.head import TYPICAL_HEAD_SHARE
from gazesmith.motion.profile.store import Profile
from gazesmith_blender.protocol.validation import MAX_SEED

POPULATION_FILE = "population.safetensors"
FORMAT_VERSION = 1
MOST_DEVIATIONS = 2.2  # of a habit from the mean, which is about as far as the readers go
HEAD_SHARE_SPREAD = 0.12  # readers sat on a chin rest, so this is drawn by itself


@dataclass(frozen=True, eq=False)
class Population:
    """In each array, the first row is the mean and the others are one deviation along an axis."""

    log_habits: dict[str, Array]
    embedding: Array
    signature: Array
    embedder: str  # the weights that made the embeddings
    unlike: Mask  # for each numbered draw, whether it is like no real person

    def draw(self, seed: int) -> Profile:
        numbers = np.flatnonzero(self.unlike)
        picked = (Chance(seed).uniform("persona", np.arange(1)) * len(numbers)).astype(np.int64)
        along = self.weights(numbers[picked])[0]
        habits = {}
        for name, rows in self.log_habits.items():
            reach = MOST_DEVIATIONS * np.linalg.norm(rows[1:])
            habits[name] = float(np.exp(np.clip(along @ rows, rows[0] - reach, rows[0] + reach)))
        embedding, head = along @ self.embedding, Chance(seed).normal("head share", np.arange(1))
        return Profile(
            Habits(**habits),
            embedding / np.linalg.norm(embedding),
            self.embedder,
            np.empty((0, 2)),
            "A persona drawn at random: it is no person's",
            signature=along @ self.signature,
            head_share=TYPICAL_HEAD_SHARE + HEAD_SHARE_SPREAD * float(head.clip(-2, 2)[0]),
        )

    def weights(self, numbers: Indices) -> Array:
        """Of the rows, for each of these draws."""
        rows = len(self.embedding)
        weights = Chance(0).normal("persona", rows * numbers[:, None] + np.arange(rows))
        weights[:, 0] = 1
        return weights

    def to_bytes(self) -> bytes:
        arrays = {"embedding": self.embedding, "signature": self.signature, **self.log_habits}
        tensors = {name: np.ascontiguousarray(rows, np.float32) for name, rows in arrays.items()}
        return save(
            {**tensors, "unlike": np.packbits(self.unlike)},
            {"format_version": str(FORMAT_VERSION), "embedder": self.embedder},
        )


def fresh_persona(seed: int) -> Profile:
    """A profile of nobody. The same seed gives the same one, and it does not name its seed."""
    if not isinstance(seed, int | np.integer) or not 0 <= seed <= MAX_SEED:
        raise GazesmithError(f"The seed is {seed!r}. Give a whole number from 0 to {MAX_SEED}.")
    return _read(models_folder() / POPULATION_FILE).draw(int(seed))


@cache
def _read(path: Path) -> Population:
    try:
        with safe_open(path, "np") as file:
            notes, names = file.metadata(), file.keys()
            if int(notes["format_version"]) > FORMAT_VERSION:
                raise GazesmithError(f"{path} is from a newer Gazesmith. Update Gazesmith.")
            arrays = {name: file.get_tensor(name).astype(np.float64) for name in names}
        embedding, signature = arrays.pop("embedding"), arrays.pop("signature")
        unlike = np.unpackbits(arrays.pop("unlike").astype(np.uint8)).astype(bool)
        return Population(arrays, embedding, signature, notes["embedder"], unlike)
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise GazesmithError(
            f"{path} is missing or damaged. "
            "Install Gazesmith again, or make it with `gazesmith train personas`."
        ) from error
