"""`gazesmith dataset`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from gazesmith.cli.console import progress_bar
from gazesmith.cli.options import (
    FarmOptions,
    Group,
    Overwrite,
    for_workers,
    output_option,
    seed_option,
)
from gazesmith.core.errors import GazesmithError


def _pack(
    eyeballs: Annotated[
        bool,
        typer.Option(
            "--eyeballs",
            help="Make N eyeballs, as a Blender asset library and as .glb files, and no pictures.",
        ),
    ] = False,
    color: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|HEX",
            help="One colour for all, as for `eye make`. Default: each seed chooses.",
        ),
    ] = None,
    map_size: Annotated[
        int | None, typer.Option(metavar="PX", help="The maps' width, 64 to 4096. Default: 2048.")
    ] = None,
    side: Annotated[
        str | None,
        typer.Option(metavar="left|right|both", help="With both, N pairs. Default: right."),
    ] = None,
    procedural_iris: Annotated[
        bool, typer.Option("--procedural-iris", help="Draw the irises without ControlEye.")
    ] = False,
) -> dict[str, Any] | None:
    """The fields of a `Pack` that were given, or None if pictures are wanted."""
    given: dict[str, Any] = {"color": color, "size_px": map_size, "side": side}
    given |= {"procedural_iris": procedural_iris or None}
    if eyeballs:
        return {field: value for field, value in given.items() if value is not None}
    flags = "--color", "--map-size", "--side", "--procedural-iris"
    for flag, value in zip(flags, given.values(), strict=True):
        if value is not None:
            raise GazesmithError(f"{flag} is for a pack. Add --eyeballs, or leave it out.")
    return None


def dataset(
    count: Annotated[int, typer.Option("--count", "-n", min=1, help="How many pictures.")],
    output: Annotated[Path, output_option("The dataset's folder.")],
    config: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A TOML file of people, cameras, lights and sequences."),
    ] = None,
    like: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FRAMES",
            help="Fit the camera to a video, or to a few dozen of its frames: a folder, or files.",
        ),
    ] = None,
    more_frames: Annotated[list[Path] | None, typer.Argument(hidden=True, metavar="")] = None,
    calibration: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="The camera's calibration, from OpenCV, ROS or Pupil Labs."
        ),
    ] = None,
    preset: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="The device: headset (default), vr, glasses, remote, webcam."
        ),
    ] = None,
    renderer: Annotated[
        str | None, typer.Option(metavar="NAME", help="tracer (default), controleye or cycles.")
    ] = None,
    seed: Annotated[
        int | None, seed_option("The same seed gives the same items. Default: 0.")
    ] = None,
    overwrite: Overwrite = False,
    *,
    farm: FarmOptions,
    blender: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="The Blender for Cycles or a pack. Default: bpy."),
    ] = None,
    pack: Annotated[dict[str, Any] | None, Group(_pack)],
) -> None:
    """Make pictures of imaginary eyes, with exact labels, as an eye tracker's camera sees them.

    Flags override the config. Run it again to finish a run that was stopped, or with a larger -n
    to add to one.

    With --like, the fitted config and a sheet of real beside made pictures are written next to the
    folder. What --config or --calibration gives is kept, and the rest is fitted.

    Example: gazesmith dataset -n 1000 -o eyes --like my_headset.mp4
    """
    if more_frames and not like:  # the rest of a pattern such as --like *.png
        raise GazesmithError(f"{more_frames[0]} follows no option. Put --like before frames.")
    blender = for_workers(blender)
    if pack is not None:
        given = {"--config": config, "--like": like, "--preset": preset, "--renderer": renderer}
        for flag, value in (given | {"--calibration": calibration}).items():
            if value:
                raise GazesmithError(f"{flag} is for pictures. Leave it out, or --eyeballs.")
        from gazesmith.eyeballs.pack import Pack, make_pack

        wanted = Pack(count, seed or 0, **pack)
        with progress_bar("Making eyeballs") as progress:
            packed = make_pack(wanted, output, farm, blender, progress, overwrite)
        typer.echo(
            f"Eyeballs in {output}: {packed.total}, of which {packed.made} new. To use them, add "
            "that folder to the asset libraries in Blender's Preferences, under File Paths."
        )
        return

    from gazesmith.dataset.config import build_config, read_settings

    own = read_settings(config, calibration, preset=preset, renderer=renderer, seed=seed)
    if like:
        from gazesmith.dataset.like.make import make_like

        frames = [*like, *(more_frames or ())]
        with progress_bar("Fitting the camera, and making pictures") as progress:
            likeness = make_like(
                frames, own, config, count, output, farm, blender, progress, typer.echo, overwrite
            )
        made = likeness.made
        typer.echo(
            f"Its config is {likeness.config}, to edit and give as --config. "
            f"{likeness.contact_sheet} shows your frames beside made ones, so keep it private."
        )
    else:
        settings = build_config(own, f"{config}: " if config else "")

        from gazesmith.dataset.make import make_dataset  # late, so a bad config is refused at once

        with progress_bar("Making pictures") as progress:
            made = make_dataset(
                settings, count, output, farm, blender, progress, typer.echo, overwrite
            )
    typer.echo(
        f"Pictures in {output}: {count:,}, of which {made:,} new. "
        "contact_sheet.png shows some, and README.md explains the labels."
    )
