"""`gazesmith eye`: the commands of the anatomical eye."""

from pathlib import Path
from typing import Annotated, cast

import typer

from gazesmith.cli.console import progress_bar
from gazesmith.cli.options import (
    Device,
    Overwrite,
    ProceduralIris,
    output_option,
    seed_option,
)
from gazesmith.core.errors import GazesmithError

app = typer.Typer(help="Trace, make and measure eyes.", no_args_is_help=True, rich_markup_mode=None)


@app.command(short_help="Make an eyeball's maps and its .glb.")
def make(
    output: Annotated[Path, output_option("The folder to write in.")],
    color: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|HEX",
            help="blue, grey, green, hazel, amber, brown, infrared, or a hex colour such as "
            "5b7f3a. For heterochromia: complete:blue,brown (right eye, left eye), "
            "central:green,amber or sectoral:blue,brown. Default: the seed chooses.",
        ),
    ] = None,
    size: Annotated[
        int, typer.Option(metavar="PX", help="The maps' width, 64 to 4096. Light: 512 at most.")
    ] = 2048,
    seed: Annotated[int, seed_option("Which imaginary person.")] = 0,
    side: Annotated[
        str, typer.Option(metavar="left|right", help="Which of that person's eyes.")
    ] = "right",
    like: Annotated[
        Path | None,
        typer.Option(
            metavar="PHOTO",
            help="Take the colouring, and none of the pattern, from a close-up or a portrait.",
        ),
    ] = None,
    age: Annotated[
        float,
        typer.Option(
            metavar="YEARS", help="0 to 100. A child's white is blue, and an old one yellow."
        ),
    ] = 30.0,
    redness: Annotated[float, typer.Option(help="From 0, clear, to 1, bloodshot.")] = 0.3,
    wetness: Annotated[float, typer.Option(help="From 0, dry, to 1, brimming.")] = 0.5,
    procedural_iris: ProceduralIris = False,
    light: Annotated[
        bool, typer.Option("--light", help="For a game engine: one opaque mesh, one material.")
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Make an eyeball: its texture maps, a true-scale eye.glb and a preview.

    Example: gazesmith eye make -o hazel --color hazel --seed 7
    """
    from gazesmith.eyeballs.make import make_eye
    from gazesmith_eye.anatomy import Side

    with progress_bar("Making the eye") as progress:
        which = cast(Side, side)  # make_eye checks it
        made = make_eye(
            output,
            color=color,
            size=size,
            seed=seed,
            side=which,
            like=like,
            age=age,
            redness=redness,
            wetness=wetness,
            procedural_iris=procedural_iris,
            light=light,
            overwrite=overwrite,
            progress=progress,
        )
    typer.echo(
        f"Wrote eye.glb, its maps and preview.png in {output}: "
        f"the {side} eye of seed {seed}, {made['color']}, {made['size_px']} px."
    )


@app.command(short_help="Find an eye's regions, pose and gaze in pictures.")
def measure(
    source: Annotated[
        Path,
        typer.Argument(metavar="IMAGES|VIDEO", help="A picture, a folder of them or a video."),
    ],
    output: Annotated[Path, output_option("The folder for labels, eyes.csv and gaze.csv.")],
    side: Annotated[
        str | None,
        typer.Option(
            metavar="left|right",
            help="Which of the person's eyes it is. Default: right. With two cameras, the eye on "
            "the picture's left or on top. Default: left.",
        ),
    ] = None,
    focal_px: Annotated[
        float | None,
        typer.Option(
            help="The camera's focal length. Default: 2600 for each 640 of the long side."
        ),
    ] = None,
    neutral: Annotated[
        int | None,
        typer.Option(
            min=0,
            metavar="FRAME",
            help="A video's frame, from 0, where the person looks straight ahead. "
            "Default: the camera is straight ahead.",
        ),
    ] = None,
    device: Device = "auto",
    overwrite: Overwrite = False,
) -> None:
    """Find the pupil, iris, sclera and pose of one eye or two, and in a video their gaze.

    Labels hold 0 for background, 1 sclera, 2 iris and 3 pupil. A video's gaze.csv is ready for
    `enrich` and `animate --gaze`.

    Example: gazesmith eye measure eye.mp4 -o measured --side left --neutral 0
    """
    from gazesmith.capture.eye_measure import write_measurements

    with progress_bar("Measuring") as progress:
        summary = write_measurements(
            source, output, side, focal_px, neutral, device, progress, overwrite=overwrite
        )
    for warning in summary.warnings:
        typer.echo(f"Warning: {warning}", err=True)
    files = "labels, eyes.csv and gaze.csv" if summary.gaze_from else "labels and eyes.csv"
    counts = (f"{count} {state.replace('_', ' ')}" for state, count in summary.states.most_common())
    typer.echo(f"Wrote {files} in {output}: {', '.join(counts)}.")
    for assumption in summary.assumed:
        typer.echo(f"Assumed: {assumption}")


@app.command(short_help="Trace the exact labels of an eye in one pose.")
def trace(
    output: Annotated[Path, output_option("The folder for labels.png and eye.json.")],
    pose: Annotated[
        tuple[float, float, float],
        typer.Option(
            metavar="AZ EL TOR",
            help="The optical axis in degrees: toward the image's right, up, and anticlockwise.",
        ),
    ] = (0.0, 0.0, 0.0),
    pupil_radius_mm: Annotated[
        float,
        typer.Option(help="Of the hole in the iris. The cornea magnifies it about 1.14 times."),
    ] = 2.0,
    size: Annotated[tuple[int, int], typer.Option(metavar="W H", help="In pixels.")] = (640, 480),
    focal_px: Annotated[float, typer.Option(help="The camera's focal length.")] = 2600.0,
    distance_mm: Annotated[
        float, typer.Option(help="From the camera to the cornea of the unturned eye.")
    ] = 120.0,
    side: Annotated[str, typer.Option(metavar="left|right", help="Which eye.")] = "right",
    seed: Annotated[
        int | None, seed_option("Trace an imaginary person's eye, not the mean eye.")
    ] = None,
    refractive_error_d: Annotated[
        float | None,
        typer.Option(help="In dioptres; negative is short-sighted. Default: 0, or the seed's."),
    ] = None,
    lids: Annotated[
        float | None,
        typer.Option(metavar="CLOSURE", help="Add lids, from 0 (open) to 1 (shut). Default: none."),
    ] = None,
    listing: Annotated[
        bool, typer.Option("--listing", help="Add the torsion of Listing's law to TOR.")
    ] = False,
    wavelength_nm: Annotated[float, typer.Option(help="775 is infrared, 555 visible.")] = 775.0,
    light_mm: Annotated[
        tuple[float, float, float],
        typer.Option(
            metavar="X Y Z",
            help="The glint's light, from the camera: right, up, and away from the eye.",
        ),
    ] = (-14.0, 0.0, 0.0),
    overwrite: Overwrite = False,
) -> None:
    """Ray-trace an anatomical eye to a label map, with its ellipses and glint.

    labels.png holds 0 for background, 1 sclera, 2 iris and 3 pupil.

    Example: gazesmith eye trace -o traced --pose 20 -10 0 --lids 0
    """
    from gazesmith.dataset.traced import write_trace
    from gazesmith_eye.anatomy import Anatomy, Side, sample_anatomy
    from gazesmith_eye.camera import Camera
    from gazesmith_eye.errors import EyeError, check_range
    from gazesmith_eye.pose import Pose

    try:
        check_range("camera's distance", distance_mm, 5, 10_000, "mm")
        check_range("light's offset", light_mm, -10_000, 10_000, "mm")
        which = cast(Side, side)  # Anatomy checks it
        anatomy = Anatomy(which) if seed is None else sample_anatomy(seed, which)
        if refractive_error_d is not None:
            anatomy = anatomy.with_refractive_error(refractive_error_d)
        turned = Pose(*pose, pupil_radius_mm, lids)
        camera = Camera(size, focal_px, (0.0, 0.0, distance_mm), wavelength_nm=wavelength_nm)
        light = light_mm[0], light_mm[1], light_mm[2] + distance_mm
        turned = turned.with_listing_torsion() if listing else turned
        summary = write_trace(output, anatomy, turned, camera, light, seed, overwrite)
    except EyeError as error:
        raise GazesmithError(str(error)) from error
    typer.echo(f"Wrote labels.png and eye.json in {output}. {summary}")
