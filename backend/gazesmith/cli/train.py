"""`gazesmith train`."""

import importlib
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from gazesmith.cli.console import progress_bar
from gazesmith.cli.options import Device, Overwrite, Seed, output_option
from gazesmith.core.errors import GazesmithError


class Model(StrEnum):
    embedder = "embedder"
    diffeyesyn = "diffeyesyn"
    personas = "personas"
    blink = "blink"
    pose = "pose"
    rims = "rims"
    segmenter = "segmenter"
    controleye_frames = "controleye-frames"
    controleye_iris = "controleye-iris"


class Config(StrEnum):
    shipped = "shipped"
    paper = "paper"


# Each model's module in `gazesmith.training`, and its steps.
RECIPES = {
    Model.embedder: ("motion.embedder", 2700),
    Model.diffeyesyn: ("motion.diffeyesyn", 22000),
    Model.personas: ("motion.personas", 0),
    Model.blink: ("motion.blink", 0),
    Model.pose: ("capture.pose", 9000),
    Model.rims: ("capture.rims", 36000),
    Model.segmenter: ("capture.segmenter", 40000),
    Model.controleye_frames: ("controleye.frames", 8500),
    Model.controleye_iris: ("controleye.irises", 3500),
}
PAPER_RECIPES = {
    Model.embedder: ("paper.embedder", 40_000),
    Model.diffeyesyn: ("paper.diffeyesyn", 1_000_000),
}
FROM_GAZE = (Model.embedder, Model.diffeyesyn, Model.personas)


def train(
    model: Annotated[Model, typer.Argument(help="diffeyesyn and personas need the embedder.")],
    data: Annotated[
        Path | None,
        typer.Option(
            help="A folder of recordings or pictures with an index.csv. Recordings may instead be "
            "in a sub-folder for each person, or be GazeBase as downloaded. pose needs none."
        ),
    ] = None,
    output: Annotated[Path, output_option("The folder for weights and checkpoints.")] = Path(
        "runs"
    ),
    steps: Annotated[
        int | None, typer.Option(min=1, help="By default, as many as the configuration has.")
    ] = None,
    stable_diffusion: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="For controleye models: train a ControlNet on this frozen model."
        ),
    ] = None,
    seed: Seed = 0,
    device: Device = "auto",
    config: Annotated[
        Config,
        typer.Option(help="paper is the DiffEyeSyn paper's embedder or diffeyesyn, for a GPU."),
    ] = Config.shipped,
    identity_weight: Annotated[
        float | None,
        typer.Option(min=0, max=100, help="For diffeyesyn: the identity loss's. 0 leaves it out."),
    ] = None,
    overwrite: Overwrite = False,
    start_from: Annotated[
        Path | None,
        typer.Option(
            metavar="WEIGHTS",
            exists=True,
            dir_okay=False,
            help="For segmenter, rims and pose: begin with these weights, not random ones.",
        ),
    ] = None,
) -> None:
    """Train a model. Started again, it carries on from its last checkpoint.

    Example: gazesmith train embedder --data recordings -o runs
    """
    from gazesmith.core.device import choose_device
    from gazesmith.training.loop import Run
    from gazesmith.training.motion.corpus import survey

    if data is None and model != Model.pose:
        raise GazesmithError(f"{model} learns from data. Give --data the folder that holds it.")
    if stable_diffusion and not model.startswith("controleye"):
        raise GazesmithError(f"--stable-diffusion is for the controleye models, not for {model}.")
    if config == Config.paper and model not in PAPER_RECIPES:
        raise GazesmithError(f"--config paper is for embedder and diffeyesyn, not for {model}.")
    if identity_weight is not None and model != Model.diffeyesyn:
        raise GazesmithError(f"--identity-weight is for diffeyesyn, not for {model}.")
    if start_from and model not in (Model.segmenter, Model.rims, Model.pose):
        raise GazesmithError(f"--start-from is for segmenter, rims and pose, not for {model}.")
    module, usual_steps = (PAPER_RECIPES if config == Config.paper else RECIPES)[model]
    recipe = importlib.import_module(f"gazesmith.training.{module}")
    # The pose network's data are drawn, so all its runs have the same input.
    source = data if data and model != Model.pose else output
    with progress_bar(f"Training {model}") as progress:
        run = Run(
            source, output, steps or usual_steps, seed, choose_device(device), progress,
            typer.echo, stable_diffusion, identity_weight, overwrite, start_from,
        )  # fmt: skip
        run.check(_results(model, config))
        if model in FROM_GAZE:
            typer.echo("\n".join(survey(source).describe()))
        recipe.train(run)
    typer.echo(f"The result is in {output}.")


def _results(model: Model, config: Config) -> list[str]:
    if model == Model.blink:
        return ["blink.json"]
    if model == Model.personas:
        from gazesmith.training.motion.personas import PERSONAS

        return [*(f"personas/{name}.json" for name in PERSONAS), "population.safetensors"]
    name = f"paper-{model}" if config == Config.paper else model
    first = "diffeyesyn-teacher" if name == Model.diffeyesyn else name
    return [f"{name}.safetensors", f"{first}.checkpoint.safetensors"]
