"""The command line: one thin module for each command."""

import errno
import os
import sys
from typing import NoReturn

import typer

from gazesmith.cli import (
    addon,
    animate,
    anonymize,
    batch,
    convert,
    dataset,
    demo,
    doctor,
    enrich,
    eye,
    lan,
    profile,
    serve,
    train,
)
from gazesmith.errors import GazesmithError
from gazesmith_blender.errors import AddonError

app = typer.Typer(
    help="Real eyes for 3D characters.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


app.command()(demo.demo)
app.command()(animate.animate)
app.command()(batch.batch)
app.command()(enrich.enrich)
app.command()(profile.profile)
app.command()(convert.convert)
app.add_typer(eye.app, name="eye")
app.command()(anonymize.anonymize)
app.command()(dataset.dataset)
app.command()(serve.serve)
app.add_typer(lan.app, name="lan")
app.command()(doctor.doctor)
app.command()(addon.addon)
app.command()(train.train)


def main() -> None:
    # By default PyTorch's idle threads spin, which is ruinous on cores shared with Blender.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    try:
        app()
    except (GazesmithError, AddonError) as error:
        _fail(str(error))
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            _fail(f"{error.strerror}. Make room for the output and in the temporary folder.")
        if error.filename is None:
            raise
        _fail(f"Cannot use {error.filename}: {error.strerror}. Check the path.")


def _fail(message: str) -> NoReturn:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(1)
