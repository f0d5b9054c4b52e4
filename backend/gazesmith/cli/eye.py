"""`gazesmith eye`: the commands of the anatomical eye."""

import typer

from gazesmith.cli import eye_make, eye_measure, eye_trace

app = typer.Typer(help="Trace, make and measure eyes.", no_args_is_help=True, rich_markup_mode=None)
app.command(short_help="Make an eyeball's maps and its .glb.")(eye_make.make)
app.command(short_help="Find an eye's regions, pose and gaze in pictures.")(eye_measure.measure)
app.command(short_help="Trace the exact labels of an eye in one pose.")(eye_trace.trace)
