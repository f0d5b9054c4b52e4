"""The command on dialogue without a scene: `converse`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gazesmith.cli.console import progress_bar
from gazesmith.cli.options import Device, Head, Overwrite, Seed, output_option
from gazesmith_blender.core.files import check_output_folder
from gazesmith_blender.core.outputs import Run
from gazesmith_blender.protocol.dialogue import MAX_SPEAKERS, is_transcript

if TYPE_CHECKING:
    from gazesmith.gaze.track import GazeTrack
    from gazesmith.motion.converse import Conversation

TURNS = "turns.rttm"


def converse(
    audio: Annotated[
        list[Path],
        typer.Argument(
            help="A track for each speaker, one mixed track, subtitles or an RTTM file."
        ),
    ],
    output: Annotated[Path, output_option("The folder to write in.", "DIR")],
    speakers: Annotated[
        int | None,
        typer.Option(min=1, max=MAX_SPEAKERS, metavar="N", help="How many. Default: as heard."),
    ] = None,
    style: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME|FILE", help="Once for all, or for each. Default: natural."),
    ] = None,
    profile: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILE|PERSONA", help="Once for all, or for each. Default: a persona each."
        ),
    ] = None,
    head: Head = 1.0,
    signal: Annotated[
        str, typer.Option(metavar="eye|tracker", help="tracker adds a tracker's noise.")
    ] = "eye",
    rate: Annotated[float, typer.Option(metavar="HZ", help="Of the output, 1 to 2000.")] = 1000,
    plot: Annotated[Path | None, typer.Option(help="Also draw turns, contact and heads.")] = None,
    seed: Seed = 0,
    device: Device = "auto",
    overwrite: Overwrite = False,
) -> None:
    """Hear who speaks, and act the dialogue: contact, looks away, blinks, nods and beats.

    Writes a gaze CSV for each speaker, with blink, the head's columns, speaking and contact. Two
    speakers face each other, and more sit round a table. What was heard goes into turns.rttm: give
    a corrected copy beside the sound to act that. A mixed track needs a 6 MB model, fetched once.

    Example: gazesmith converse scene.wav -o acted --speakers 2 --plot acted.png
    """
    from gazesmith.gaze.write import write_sidecar, write_table
    from gazesmith.motion.converse import converse as act

    if plot:  # matplotlib takes half a second to load
        from gazesmith.motion.plot import check_plot_path
        from gazesmith.motion.scene_plot import plot_conversation

        check_plot_path(plot)
    check_output_folder(output)
    reads = map(Path, (*(style or ()), *(profile or ())))
    with Run("converse", audio, reads=reads, overwrite=overwrite) as run:
        picture = plot and run.file(plot)
        with progress_bar("Acting") as progress:
            acted = act(
                audio, speakers=speakers, profile=profile, style=style or "natural", head=head,
                signal=signal, rate_hz=rate, seed=seed, device=device, progress=progress,
            )  # fmt: skip
        stems = _stems(list(acted.tracks))
        heard = not any(is_transcript(path.name) for path in audio)
        names = [f"{stem}{end}" for stem in stems.values() for end in (".csv", ".csv.json")]
        stage = run.folder(output, names + [TURNS] * heard)
        for name, track in acted.tracks.items():
            write_table(track, stage / f"{stems[name]}.csv")
            settings = {"speaker": name, "profile": profile, "style": style, "seed": seed}
            write_sidecar(
                track, stage / f"{stems[name]}.csv.json", made_by=track.made_by, **settings
            )
        if heard:
            (stage / TURNS).write_text(_rttm(acted, stems), encoding="utf-8")
        if picture:
            plot_conversation(acted, picture)
    for name, track in acted.tracks.items():
        typer.echo(f"Wrote {output / stems[name]}.csv: {_summary(track)}")
    typer.echo(f"Heard by {track.made_by['speech']}, and acted by {track.made_by['diffeyesyn']}.")
    for note in acted.notes:
        typer.echo(f"Note: {note}")


def _stems(speakers: list[str]) -> dict[str, str]:
    """Names that any system takes for a file, and RTTM for a speaker."""
    plain = [re.sub(r"[^\w-]+", "_", name).strip("_-")[:60] or "speaker" for name in speakers]
    if len(set(map(str.casefold, plain))) < len(plain):
        plain = [f"{stem}-{number}" for number, stem in enumerate(plain, 1)]
    return dict(zip(speakers, plain, strict=True))


def _rttm(acted: "Conversation", stems: dict[str, str]) -> str:
    return "".join(
        f"SPEAKER talk 1 {start_s:.3f} {end_s - start_s:.3f} <NA> <NA> {stems[name]} <NA> <NA>\n"
        for name, start_s, end_s in acted.turns
    )


def _summary(track: "GazeTrack") -> str:
    speaking, contact = (track.columns[name].mean() for name in ("speaking", "contact"))
    return f"{track.time_s[-1]:.1f} s, speaking for {speaking:.0%}, in contact for {contact:.0%}."
