"""The commands on gaze recordings: `enrich`, `profile` and `convert`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gazesmith.cli.console import progress_bar, stage_bars
from gazesmith.cli.options import Device, Filmed, Head, Overwrite, Reading, Seed, output_option
from gazesmith.core.errors import GazesmithError
from gazesmith_blender.core.outputs import Run

if TYPE_CHECKING:
    from gazesmith.gaze.track import GazeTrack


def enrich(
    curve: Annotated[
        Path,
        typer.Argument(help="A gaze CSV (time_s,x_deg,y_deg), scanpath, recording or face video."),
    ],
    output: Annotated[Path, output_option("The gaze CSV to write.")],
    profile: Annotated[
        str | None, typer.Option(metavar="FILE|PERSONA", help="Whose eyes. [default: steady]")
    ] = None,
    style: Annotated[
        str, typer.Option(metavar="NAME|FILE", help="faithful adds no darts or blinks.")
    ] = "faithful",
    signal: Annotated[
        str, typer.Option(metavar="tracker|eye", help="eye leaves out a tracker's noise.")
    ] = "tracker",
    rate: Annotated[float, typer.Option(metavar="HZ", help="Of the output, 1 to 2000.")] = 1000,
    head: Head = 0.0,
    plot: Annotated[Path | None, typer.Option(help="Also draw before and after.")] = None,
    events: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also write a CSV of fixations, saccades and blinks."),
    ] = None,
    seed: Seed = 0,
    device: Device = "auto",
    overwrite: Overwrite = False,
    *,
    options: Reading,
    filming: Filmed,
) -> None:
    """Give a gaze curve one person's saccades, drift and microsaccades.

    With --head, the curve is the line of sight in the body's frame. The output has x_deg and y_deg
    in the head's frame, and adds head_yaw_deg, head_pitch_deg and head_roll_deg.

    Example: gazesmith enrich looks.csv -o alive.csv --profile brisk --plot alive.png
    """
    from gazesmith.gaze.events import check_events_path, write_events
    from gazesmith.gaze.read import file_in, files_of
    from gazesmith.gaze.track import describe_origins
    from gazesmith.gaze.write import write_sidecar, write_table
    from gazesmith.motion.enrich import enrich as enrich_curve

    if plot:  # matplotlib takes half a second to load
        from gazesmith.motion.plot import check_plot_path, plot_before_after

    reads = [*files_of(curve), Path(style), *([Path(profile)] if profile else [])]
    with Run("enrich", [file_in(curve)], reads=reads, overwrite=overwrite) as run:
        table, sidecar = _declare_table(run, output)
        if plot:
            check_plot_path(plot)
        picture = plot and run.file(plot)
        if events:
            check_events_path(events)
        listing = events and run.file(events)
        before = _read(curve, options, filming)
        with progress_bar("Enriching") as progress:
            after = enrich_curve(
                before, profile=profile, style=style, signal=signal, rate_hz=rate, head=head,
                events=bool(events), seed=seed, device=device, progress=progress,
            )  # fmt: skip
        made_by = after.made_by
        write_table(after, table)
        settings: dict[str, object] = {"profile": profile, "style": style, "signal": signal}
        settings |= {"seed": seed, "head": head} if head else {"seed": seed}
        write_sidecar(after, sidecar, made_by=made_by, **settings)
        if listing:
            write_events(after.events, listing)
        if picture:
            plot_before_after(before, after, picture, title=curve.name)
    typer.echo(
        f"Wrote {output}: {len(after.time_s):,} samples at {rate:g} Hz, "
        f"by {made_by['diffeyesyn']} on {made_by['device']}."
    )
    if events:
        typer.echo(f"Wrote {events}: {len(after.events):,} events.")
    typer.echo(describe_origins(after.origins))
    _print_notes(after.notes, output)


def profile(
    recordings: Annotated[
        list[Path],
        typer.Argument(help="One person's recordings or face videos: 15 s or more in all."),
    ],
    output: Annotated[Path, output_option("The .json file to write.")],
    report: Annotated[
        Path | None, typer.Option(metavar="OUT.png", help="Also draw its habits among others'.")
    ] = None,
    blend: Annotated[
        str | None,
        typer.Option(
            metavar="WEIGHTS", help="Mix profiles or personas, given in place of recordings: 70:30."
        ),
    ] = None,
    device: Device = "auto",
    overwrite: Overwrite = False,
    *,
    options: Reading,
    filming: Filmed,
) -> None:
    """Learn one person's way of moving their eyes, or blend profiles.

    A profile can identify that person, so keep it as you would their recordings.

    Example: gazesmith profile session1.asc session2.asc -o actor.json --report actor.png
    """
    from gazesmith.gaze.read import file_in, files_of
    from gazesmith.motion.profile.blend import blend_profiles
    from gazesmith.motion.profile.fit import check_recording, fit_profile
    from gazesmith.motion.profile.store import persona_names, profile_to_json

    personas = [] if blend is None else persona_names()
    sources = [path for path in recordings if str(path) not in personas]
    reads = [file for path in sources for file in files_of(path)]
    with Run("profile", map(file_in, sources), reads=reads, overwrite=overwrite) as run:
        document = run.file(output, private=True)
        if report:
            from gazesmith.motion.plot import check_plot_path, plot_report

            check_plot_path(report)
        picture = report and run.file(report, private=True)
        if blend is not None:
            fitted = blend_profiles(list(map(str, recordings)), _weights(blend), device=device)
        else:
            tracks = [_read(path, options, filming) for path in recordings]
            for path, track in zip(recordings, tracks, strict=True):
                check_recording(track, str(path))
            fitted = fit_profile(tracks, device=device)
        document.write_text(profile_to_json(fitted), encoding="utf-8")
        if picture:
            plot_report(fitted, picture, title=output.name)
    typer.echo(f"Wrote {output}, by {fitted.embedder}. {fitted.description}.")
    if report:
        typer.echo(f"Wrote {report}.")


def convert(
    recording: Annotated[Path, typer.Argument(help="A tracker's file or folder, or a face video.")],
    output: Annotated[Path, output_option("The gaze CSV to write.")],
    overwrite: Overwrite = False,
    *,
    options: Reading,
    filming: Filmed,
) -> None:
    """Write a recording as a plain gaze CSV, with its lids, pupils and head where it has them.

    Example: gazesmith convert session.asc -o session.csv

    Example: gazesmith convert selfie.mov -o selfie.csv --lens 0.5
    """
    from gazesmith.gaze.read import file_in, files_of
    from gazesmith.gaze.track import describe_origins
    from gazesmith.gaze.write import reading_of, write_sidecar, write_table

    source, reads = file_in(recording), files_of(recording)
    with Run("convert", [source], reads=reads, overwrite=overwrite) as run:
        table, sidecar = _declare_table(run, output)
        track = _read(recording, options, filming)
        write_table(track, table)
        write_sidecar(track, sidecar, **reading_of(track))
    models = "".join(f", by {model}" for model in track.made_by.values())
    typer.echo(
        f"Wrote {output}: {len(track.time_s):,} samples, {1 - track.seen.mean():.1%} lost. "
        f"Read as {track.source}, at {track.rate_hz:.4g} Hz{models}."
    )
    typer.echo(describe_origins(track.origins))


def _read(path: Path, options: Reading, filming: Filmed) -> "GazeTrack":
    from gazesmith.capture.recording import read_recording

    with stage_bars() as bars:
        track = read_recording(path, options, filming, partial(bars.show, f"Tracking {path.name}"))
    _print_notes(track.notes, path)
    return track


def _weights(text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(":")]
    except ValueError:
        raise GazesmithError(
            f"--blend is {text[:40]!r}. Give a weight for each profile, as in 70:30."
        ) from None


def _declare_table(run: Run, output: Path) -> tuple[Path, Path]:
    """Where to write a gaze CSV, and its sidecar."""
    from gazesmith.gaze.write import check_table_path, sidecar_of

    table = run.file(output)
    check_table_path(output)
    return table, run.file(sidecar_of(output))


def _print_notes(notes: tuple[str, ...], name: Path) -> None:
    for note in notes:
        typer.echo(f"Note: {name}: {note}", err=True)
