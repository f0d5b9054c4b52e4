"""`gazesmith anonymize`."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from gazesmith.cli.console import stage_bars
from gazesmith.cli.options import Device, Overwrite, Reading, output_option, seed_option


def anonymize(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="FOLDER|FILE",
            help="A study's folder, or one picture, video or gaze recording.",
        ),
    ],
    output: Annotated[Path, output_option("A folder, or for one file the result's name.")],
    mode: Annotated[
        str,
        typer.Option(
            metavar="full|iris",
            help="full replaces the whole eye, its lids and its skin. iris replaces only the iris, "
            "and the skin still identifies people.",
        ),
    ] = "full",
    movement: Annotated[
        str | None,
        typer.Option(
            metavar="keep|replace",
            help="replace has a persona perform the same looks, and moves the eye in the picture. "
            "Default: recordings and a study's videos replace it, and the rest keep it.",
        ),
    ] = None,
    participants: Annotated[
        str | None,
        typer.Option(
            metavar="PATTERN",
            help='A path in the study with {} for the person: "{}", "*/{}" or "{}_*". '
            "Default: a guess, which is printed first.",
        ),
    ] = None,
    private: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="For the key and the report. Default: OUT-private, beside OUT."
        ),
    ] = None,
    seed: Annotated[
        int | None,
        seed_option("The same seed and input give the same result. Default: a fresh one."),
    ] = None,
    device: Device = "auto",
    overwrite: Overwrite = False,
    *,
    reading: Reading,
) -> None:
    """Put imaginary people in a study's pictures, videos and gaze, under pseudonyms.

    Run it again to finish a stopped study, or to add new files.

    Example: gazesmith anonymize study -o shared
    """
    from gazesmith.privacy.anonymize import Job
    from gazesmith.privacy.anonymize_file import Settings

    settings = Settings(mode, seed, device, movement, reading)
    job = Job(source, output, settings, participants, private, overwrite)
    with stage_bars() as bars:  # which also unwinds on SIGTERM, and so removes an unfinished video
        report = job.run(partial(bars.show, "Anonymizing"), _say)
    _say(_of_study(report) if "page" in report else _of_file(report))
    for warning in report["warnings"]:
        _say(f"Warning: {warning}", err=True)
    for failure in report["failed"]:
        _say(f"Error: {failure['error']}", err=True)
    if report["failed"]:
        raise typer.Exit(1)
    if report.get("files") == []:
        _say("Error: Nothing in the study could be anonymized. The report says why.", err=True)
        raise typer.Exit(1)


def _say(text: str, err: bool = False) -> None:
    """A file's name may be in no encoding."""
    typer.echo(text.encode(errors="replace").decode(), err=err)


def _of_file(report: dict[str, Any]) -> str:
    counts = ", ".join(f"{n:,} {outcome}" for outcome, n in report["counts"].items() if n)
    how = (
        f"in {report['mode']} mode: {counts}" if counts else f"with --movement {report['movement']}"
    )
    where = f"is in {report['key']}" if "key" in report else "is stored nowhere"
    return f"Wrote {report['output']} {how}.\nThe seed {report['seed']} {where}. Keep it private."


def _of_study(report: dict[str, Any]) -> str:
    from gazesmith.privacy.study.summary import counted

    kinds = Counter(file["kind"] for file in report["files"])
    written = ", ".join(counted(count, kind) for kind, count in sorted(kinds.items()))
    people, left_out = counted(len(report["participants"]), "participant"), len(report["left_out"])
    return (
        f"{report['output']} holds {written or 'nothing'}, of {people}."
        + (f" Left out: {counted(left_out, 'file')}, which the report lists." if left_out else "")
        + f"\nRead {report['page']} before you share it."
        + f"\nKeep that report and the key, {report['key']}, private: they name everyone."
    )
