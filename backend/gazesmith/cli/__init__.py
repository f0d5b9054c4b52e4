"""The command line: thin commands, which import their work only when they run."""

import atexit
import gc
import io
import os
import sys
from typing import NoReturn

import typer

from gazesmith.cli import anonymize, converse, dataset, eye, gaze, installation, serve, shots, train
from gazesmith.cli.options import with_groups
from gazesmith.core.errors import GazesmithError
from gazesmith_blender.core.files import FULL_DISK

app = typer.Typer(
    help="Real eyes for 3D characters.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for _command, _summary in (
    (shots.demo, "Render a dialogue before and after, with no data needed."),
    (shots.animate, "Add life to the characters in a scene."),
    (shots.batch, None),
    (converse.converse, "Act a dialogue: one gaze CSV for each speaker."),
    (gaze.enrich, "Give a gaze curve one person's movement."),
    (gaze.profile, None),
    (gaze.convert, "Write a recording or a face video as a gaze CSV."),
    (anonymize.anonymize, "Put an imaginary eye in a picture or a video."),
    (dataset.dataset, "Make labelled eye images, or a pack of eyeballs."),
    (serve.serve, "Keep the models warm, here or for a studio."),
    (installation.doctor, "Say what is wrong with this installation."),
    (installation.addon, "Pack the extension for Blender."),
    (train.train, None),
):
    app.command(short_help=_summary)(with_groups(_command))
app.add_typer(eye.app, name="eye")
app.add_typer(serve.lan_app, name="lan")


def main() -> None:
    # By default PyTorch's idle threads spin, which is ruinous on cores shared with Blender.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    # Importing PyTorch makes half a million objects that live to the end. Sweeping them again and
    # again while they load, and once more at exit, takes a fifth of a short command's time.
    gc.set_threshold(700, 10, 1000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows pipe's code page lacks most names
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except GazesmithError as error:
        _fail(str(error))
    except OSError as error:
        if error.errno in FULL_DISK:
            _fail(f"{error.strerror}. Make room for the output and in the temporary folder.")
        if error.filename is None:
            raise
        _fail(f"Cannot use {error.filename}: {error.strerror}. Check the path.")


def _fail(message: str) -> NoReturn:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(1)
