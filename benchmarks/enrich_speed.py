"""How fast `enrich` is with its models loaded, beside the sampler of the paper's configuration."""

from functools import partial

import torch

import evidence
import timing
from diffeyesyn.material import as_recorded
from gazesmith import GazeTrack, enrich
from gazesmith.training.paper.models import EMBEDDING_SIZE, PaperDiffWave, sample
from gazesmith.training.paper.signals import WINDOW
from keyed_curves import keyed_curve

LENGTHS_S = 10, 60, 600


def papers_sampler() -> timing.Work:
    """The network is untrained: weights do not change its cost."""
    network = PaperDiffWave().eval()
    base, embedding = torch.randn(1, 2, WINDOW), torch.randn(1, EMBEDDING_SIZE)

    @torch.inference_mode()
    def predict(noisy: torch.Tensor, step: int) -> torch.Tensor:
        return network(noisy, base, torch.tensor([step]), embedding)

    return lambda: sample(predict, lambda: torch.randn_like(base))


def reading(length_s: int) -> GazeTrack:
    """With as many saccades as a recording can have, from a cheap tracker."""
    return as_recorded(enrich(GazeTrack([0, length_s], [(0, 0)] * 2), style="reading"), 60, 0.15)


def main() -> None:
    asked = timing.parser(__doc__).parse_args()
    kinds = {"Keys": lambda n: keyed_curve(n, 0).track, "Reading, at a noisy 60 Hz": reading}
    rows = []
    for title, curve_of in kinds.items():
        curves = {length_s: curve_of(length_s) for length_s in LENGTHS_S}
        works = {n: partial(enrich, curve, device="cpu") for n, curve in curves.items()}
        times_s = timing.medians_s(works, asked.runs)
        rows.append([title, *(f"{curves[n].time_s[-1] / times_s[n]:.0f}" for n in LENGTHS_S)])
    paper_s = timing.medians_s({"paper": papers_sampler()}, asked.runs)["paper"]
    rows.append(["The paper's sampler, on 5 s", f"{WINDOW / 1000 / paper_s:.2f}"])
    heads = ["warm, times real time", *(f"{length_s} s" for length_s in LENGTHS_S)]
    evidence.table(asked, "enrich-speed", heads, rows)


if __name__ == "__main__":
    main()
