"""Training ControlEye to turn a render of the 3D face into a photograph.

What it makes is put through the photograph's own camera, and is then judged three ways: by an
adversary, by how like that photograph it is, and by whether the render's lids and lashes are still
there. So it learns what is missing from the render, and nothing that the camera model supplies.
"""

import numpy as np
import torch
from torch import Tensor, nn

from gazesmith.capture.detector import load_detector
from gazesmith.controleye.frames import DIFFUSED, NAME
from gazesmith.controleye.translator import (
    CONTROL,
    IN_IRIS,
    IN_OPENING,
    IN_PUPIL,
    LOOK_NUMBERS,
    RENDER,
    Translator,
)
from gazesmith.core.errors import GazesmithError
from gazesmith.core.weights import save_tensors
from gazesmith.training.controleye import losses
from gazesmith.training.controleye.critic import Backbone, Critic
from gazesmith.training.controleye.pairs import ALIKE, DRAWN, PHOTOGRAPH, Pair, crop, pairs_for
from gazesmith.training.controleye.trainer import Example, train_controleye
from gazesmith.training.loop import Run, fit, quick_precision
from gazesmith.training.real_eyes import list_frames

_BATCH = 4
_MOST_STRANGERS = 16  # for each photograph
_NEW_LOOK_SHARE = 0.25
_LOOK_BLUR = 0.4  # so that the photographs' looks run into one another, and a seed's is nobody's


class Trainee(nn.Module):
    """All that is trained. Only the translator is shipped."""

    def __init__(self, photographs: int) -> None:
        super().__init__()
        self.translator, self.critic = Translator(), Critic()
        self.raw_looks = nn.Parameter(0.15 * torch.randn(photographs, LOOK_NUMBERS))

    def looks(self) -> Tensor:
        """One for each photograph. Together they are spread as seeds' looks are."""
        centred = self.raw_looks - self.raw_looks.mean(0)
        return (centred / (centred.square().mean(0) + 1e-9).sqrt()).clamp(-2.5, 2.5)


def train(run: Run) -> None:
    if run.stable_diffusion:
        _train_controlnet(run, _pairs(run))
    else:
        _train_translator(run, Backbone(run.device), _pairs(run))


def _pairs(run: Run) -> list[list[Pair]]:
    """Each photograph's."""
    detector, random = load_detector("cpu"), np.random.default_rng([run.seed, 0])
    count = min(_MOST_STRANGERS, run.steps)
    frames = (each for each in list_frames(run.data, "train") if not (each.colour or each.closed))
    pairs = [own for each in frames if (own := pairs_for(each.picture(), detector, count, random))]
    if not pairs:
        raise GazesmithError(
            f"{run.data / 'index.csv'} lists no train picture of an open eye in infrared. Add some."
        )
    run.report(f"{len(pairs)} photographs, with {count} strangers rendered for each.")
    return pairs


def _train_translator(run: Run, backbone: Backbone, pairs: list[list[Pair]]) -> None:
    torch.manual_seed(run.seed)
    trainee = Trainee(len(pairs)).to(run.device)
    recent: list[dict[str, float]] = []

    def loss_of(random: np.random.Generator, size: int) -> Tensor:
        parts = _losses(trainee, backbone, pairs, random, size)
        recent.append({name: loss.item() for name, loss in parts.items()})
        return torch.stack(list(parts.values())).sum()

    def review(average: Trainee) -> str:
        tensors = {name: each.half() for name, each in average.translator.state_dict().items()}
        with run.saving(f"{NAME}.safetensors") as path:
            save_tensors(tensors, path)
        means = {name: np.mean([parts[name] for parts in recent]) for name in recent[0]}
        recent.clear()
        return ", ".join(f"{name} {mean:.3f}" for name, mean in means.items())

    fit(
        trainee, loss_of, review, run,
        name=NAME, batch=_BATCH, learning_rate=5e-4, weight_decay=0.02, momentum=0.5,
    )  # fmt: skip


def _losses(
    trainee: Trainee,
    backbone: Backbone,
    pairs: list[list[Pair]],
    random: np.random.Generator,
    size: int,
) -> dict[str, Tensor]:
    def tensor(values: object) -> Tensor:
        return torch.from_numpy(np.array(values, np.float32)).to(trainee.raw_looks.device)

    chosen = random.integers(len(pairs), size=size)
    batch = [pairs[index][random.integers(len(pairs[index]))] for index in chosen]
    planes = tensor([crop(pair, random) for pair in batch])
    rendered, real = planes[:, [RENDER]], planes[:, [PHOTOGRAPH]]
    # Most are given their photograph's look, and held to it. The rest need only look real.
    held = tensor([[not pair.blinks and random.random() > _NEW_LOOK_SHARE] for pair in batch])
    own, fresh = held * (1 - _LOOK_BLUR**2) ** 0.5, random.standard_normal((size, LOOK_NUMBERS))
    look = own * trainee.looks()[chosen] + (1 - own**2).sqrt() * tensor(fresh)

    with quick_precision(planes.device):
        gain, offset = trainee.translator(planes[:, CONTROL], look)
    level = gain * rendered + offset
    made = losses.record(level, planes, tensor([pair.sensor for pair in batch]))
    with quick_precision(planes.device):
        real_features, made_features = backbone.features(real, made)
        adversary = trainee.critic.makers_loss(made_features)
        critic = trainee.critic.own_loss(real_features, made_features)
    iris, pupil, opening = planes[:, [IN_IRIS, IN_PUPIL, IN_OPENING], None].clamp(0, 1).unbind(1)
    alike = held[..., None, None] * planes[:, [ALIKE]]
    return {
        "adversary": adversary,
        "features": 2 * losses.feature_loss(made_features, real_features, alike),
        "light": 6 * losses.light_loss(made, real, alike),
        "edges": 3 * losses.edge_loss(level, rendered, opening),
        "specks": 100 * losses.speck_loss(level, rendered, opening),
        "limbus": 8 * losses.limbus_loss(level, rendered, iris * (1 - pupil), opening * (1 - iris)),
        "pupil": 6 * losses.pupil_loss(level, pupil),
        "level": 3 * losses.level_loss(level, rendered),
        "critic": critic,
    }


def _train_controlnet(run: Run, pairs: list[list[Pair]]) -> None:
    """The paper's way: it learns to denoise the photograph, under the render's control."""
    unblinking = [pair for own in pairs for pair in own if not pair.blinks]

    def draw(random: np.random.Generator) -> Example:
        planes = crop(unblinking[random.integers(len(unblinking))], random)
        weight = planes[[DRAWN]] * planes[[ALIKE]]
        image = np.asarray(2 * planes[[PHOTOGRAPH]] - 1, np.float32)
        return Example(image, planes[CONTROL], weight.clip(0), 0)

    train_controleye(DIFFUSED, draw, [draw(np.random.default_rng(0))], run, batch=_BATCH)
