"""The options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gazesmith.farm import Farm
from gazesmith_blender.protocol.validation import MAX_SEED

if TYPE_CHECKING:
    from gazesmith.capture.recording import Filming
    from gazesmith.gaze.source import Options


def output_option(text: str, metavar: str | None = None) -> Any:
    return typer.Option("--output", "-o", help=text, metavar=metavar)


def seed_option(text: str, metavar: str | None = None) -> Any:
    return typer.Option(min=0, max=MAX_SEED, help=text, metavar=metavar)


Seed = Annotated[int, seed_option("The same seed gives the same take.")]
Head = Annotated[
    float,
    typer.Option(
        min=0, max=1, metavar="AMOUNT", help="Turn the head with the eyes: 0 to 1, which is human."
    ),
]
Device = Annotated[
    str,
    typer.Option(help="auto (the first of CUDA, Metal and the CPU that works), cuda, mps or cpu."),
]
Overwrite = Annotated[
    bool,
    typer.Option("--overwrite", help="Also replace files that were not made from this input."),
]
ProceduralIris = Annotated[
    bool, typer.Option("--procedural-iris", help="Draw the iris without ControlEye.")
]
BlenderPath = Annotated[
    Path | None,
    typer.Option(metavar="PATH", help="Blender's executable, 4.2 or later. Default: bpy."),
]
Pair = tuple[float, float] | None


@dataclass(frozen=True)
class Group:
    """Annotates a parameter that stands for the options of `combine`, and gets its result."""

    combine: Callable[..., object]

    @property
    def options(self) -> dict[str, inspect.Parameter]:
        return dict(inspect.signature(self.combine).parameters)


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer needs it, with each `Group` spelled out in its place."""
    groups: dict[str, Group] = {}
    options: dict[str, inspect.Parameter] = {}
    for name, parameter in inspect.signature(command).parameters.items():
        match getattr(parameter.annotation, "__metadata__", ()):
            case [Group() as group]:
                groups[name] = group
                options |= group.options
            case _:
                options[name] = parameter

    @functools.wraps(command)
    def run(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group.combine(**{option: given.pop(option) for option in group.options})
        command(**given)

    keywords = [option.replace(kind=option.KEYWORD_ONLY) for option in options.values()]
    run.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    run.__annotations__ = {name: option.annotation for name, option in options.items()}
    return run


def _farm(
    workers: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, max=1024, help="How many processes to run on this machine."
        ),
    ] = None,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Run on a Dask cluster, such as tls://head:8786."),
    ] = None,
    tls: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The cluster's ca.pem, cert.pem and key.pem are in here."),
    ] = None,
    unencrypted: Annotated[
        bool,
        typer.Option(
            "--unencrypted",
            help="Use a cluster on other machines without TLS. Anyone between can read.",
        ),
    ] = False,
) -> Farm:
    return Farm(workers, scheduler, tls, unencrypted)


FarmOptions = Annotated[Farm, Group(_farm)]


def for_workers(program: Path | None) -> Path | None:
    """Workers run in other folders. A name that is no file here may be on their PATH."""
    return program.absolute() if program and program.exists() else program


def _reading(
    columns: Annotated[
        str | None,
        typer.Option(
            metavar="MAPPING", help='For a table of your own: "time=t:ms, x=gx:px, y=gy:px".'
        ),
    ] = None,
    screen_px: Annotated[
        Pair, typer.Option(metavar="W H", help="The screen's resolution, for gaze in pixels.")
    ] = None,
    screen_mm: Annotated[Pair, typer.Option(metavar="W H", help="The screen's size.")] = None,
    distance_mm: Annotated[
        float | None, typer.Option(metavar="D", help="From the eyes to the screen.")
    ] = None,
    fov_deg: Annotated[
        Pair,
        typer.Option(
            metavar="W H", help="The angles that the picture spans, in place of millimetres."
        ),
    ] = None,
    sample_rate: Annotated[
        float | None,
        typer.Option(metavar="HZ", help="The recording's rate, in place of its own times."),
    ] = None,
) -> "Options":
    from gazesmith.gaze.screen import Screen
    from gazesmith.gaze.source import Options

    return Options(columns or "", Screen(screen_px, screen_mm, distance_mm, fov_deg), sample_rate)


Reading = Annotated["Options", Group(_reading)]


def _filming(
    face: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Which of a video's faces, if it shows several."),
    ] = None,
    lens: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS", min=0, help="A moment when the face in a video looks into the lens."
        ),
    ] = None,
    mirrored: Annotated[
        bool, typer.Option("--mirrored", help="The video is a mirror image, as some selfies are.")
    ] = False,
) -> "Filming":
    from gazesmith.capture.recording import Filming

    return Filming(face, lens, mirrored)


Filmed = Annotated["Filming", Group(_filming)]
