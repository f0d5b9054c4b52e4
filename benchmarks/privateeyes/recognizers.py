"""Naming the person in a picture: the paper's GhostNet classifiers, and untrained linkers.

All of them know the untouched stills of every person, except the one that is being judged.
"""

from collections.abc import Callable

import cv2
import numpy as np
import torch
from torch import nn
from torch.nn import functional

from gazesmith.capture.segmenter import Segmenter, standardize
from gazesmith.privacy.picture_linkage import shrunk

from .material import Arrays, Material, Shot, kept

SIDE_PX, STEPS, BATCH = 96, 300, 32


def iris_crop(picture: np.ndarray, shot: Shot) -> np.ndarray:
    """The square around the original's iris."""
    side_px = round(2 * shot.iris[2])
    return cv2.getRectSubPix(picture, (side_px, side_px), tuple(shot.iris[:2]))


VIEWS: dict[str, Callable[[np.ndarray, Shot], np.ndarray]] = {
    "crop": iris_crop,
    "frame": lambda picture, _: picture,
}


class Classifier(nn.Module):
    """The segmenter's encoder, with weights of its own."""

    def __init__(self, people: int) -> None:
        super().__init__()
        parts = Segmenter()
        self.encoder = nn.Sequential(nn.PixelUnshuffle(2), parts.stem, *parts.encoder)
        self.head = nn.LazyLinear(people)
        self(torch.zeros(2, 1, SIDE_PX, SIDE_PX))

    def forward(self, views: torch.Tensor) -> torch.Tensor:
        views = views.contiguous(memory_format=torch.channels_last)
        return self.head(self.encoder(views).mean(dim=(2, 3)))


def classified(material: Material, pictures: list[np.ndarray], view: str) -> np.ndarray:
    """Whether each is named rightly. A network trained on the even stills judges the odd ones."""
    everyone = material.everyone
    names, people = np.unique([shot.person for shot in everyone], return_inverse=True)
    views, right = _views(pictures, material.people, view), np.zeros(len(pictures), bool)
    for fold in (0, 1):

        def train(fold: int = fold) -> Arrays:
            known = everyone[1 - fold :: 2]
            originals = _views([shot.picture for shot in known], known, view)
            return _train(originals, people[1 - fold :: 2], len(names))

        weights = kept(material.work / f"classifier-{view}-{fold}.npz", train)
        network = Classifier(len(names)).eval()
        network.load_state_dict({name: torch.from_numpy(part) for name, part in weights.items()})
        judged = material.places % 2 == fold
        with torch.inference_mode():
            right[judged] = (
                network(views[judged]).argmax(1).numpy() == people[material.places][judged]
            )
    return right


def _views(pictures: list[np.ndarray], shots: list[Shot], view: str) -> torch.Tensor:
    small = [shrunk(part, (SIDE_PX, SIDE_PX)) for part in map(VIEWS[view], pictures, shots)]
    return torch.from_numpy(np.array([standardize(part) for part in small]))[:, None]


def _train(views: torch.Tensor, people: np.ndarray, count: int) -> Arrays:
    torch.manual_seed(0)
    network = Classifier(count).to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, total_steps=STEPS)
    truth, evenly = torch.from_numpy(people), torch.from_numpy(1 / np.bincount(people)[people])
    for _ in range(STEPS):
        chosen = torch.multinomial(evenly, BATCH, replacement=True)
        warp = torch.eye(2, 3) + torch.randn(BATCH, 2, 3) * torch.tensor([0.06, 0.06, 0.1])
        grid = functional.affine_grid(warp, (BATCH, 1, SIDE_PX, SIDE_PX), align_corners=False)
        batch = functional.grid_sample(views[chosen], grid, "bilinear", "border", False)
        batch = batch + 0.15 * torch.rand(BATCH, 1, 1, 1) * torch.randn_like(batch)
        optimizer.zero_grad()
        functional.cross_entropy(network(batch), truth[chosen], label_smoothing=0.1).backward()
        optimizer.step()
        schedule.step()
    return {name: part.numpy() for name, part in network.state_dict().items()}


def nearest_is_right(material: Material, distances: np.ndarray) -> np.ndarray:
    """Rank 1, from each of `people`'s distances to `everyone`, leaving out its own original."""
    distances = distances.copy()
    distances[np.arange(len(distances)), material.places] = np.inf
    names = np.array([shot.person for shot in material.everyone])
    return names[distances.argmin(axis=1)] == names[material.places]
