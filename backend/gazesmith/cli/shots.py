"""The commands that drive Blender: `demo`, `animate` and `batch`."""

import sys
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gazesmith.cli.console import stage_bars
from gazesmith.cli.options import (
    BlenderPath,
    Device,
    FarmOptions,
    Filmed,
    Overwrite,
    ProceduralIris,
    Reading,
    Seed,
    for_workers,
    output_option,
    seed_option,
)
from gazesmith.core.errors import GazesmithError
from gazesmith.farm import Farm
from gazesmith.shots.scenes.job import (
    LAST_FRAME,
    MOST_SAMPLES,
    SIZES_PX,
    TIMELINE,
    Direction,
    Engine,
    Outcome,
    Signal,
    Trim,
    View,
    described,
)
from gazesmith_blender.core.files import check_unclaimed
from gazesmith_blender.core.system import usable_cores
from gazesmith_blender.protocol.dialogue import MAX_SPEAKERS

if TYPE_CHECKING:
    from gazesmith.shots.batch.folder import Entry
    from gazesmith.shots.batch.plan import Plan

_SOME_FAILED = 3  # the exit status; 1 is a job that could not run, and 2 a wrong option
_MOST_WORKERS = 4  # by default: each holds a scene and the models, and a render uses every core


class Quality(StrEnum):
    DRAFT = "draft"
    FINAL = "final"


def demo(
    output: Annotated[Path, output_option("The folder to write in.", "DIR")] = Path(
        "gazesmith-demo"
    ),
    quality: Annotated[
        Quality, typer.Option(help="final is twice the size, and takes about ten times as long.")
    ] = Quality.DRAFT,
    seed: Seed = 0,
    device: Device = "auto",
    blender: BlenderPath = None,
    overwrite: Overwrite = False,
) -> None:
    """Build two characters, act their dialogue, and render it before and after.

    Writes a clip with sound, a plot and two .blend files. Needs no GPU, display, data or network.

    Example: gazesmith demo -o gazesmith-demo
    """
    from gazesmith.shots.blender import Blender
    from gazesmith.shots.demo import FILES, QUALITIES, make_demo

    with stage_bars() as bars:
        running = Blender(blender, bars.show, device)
        cast = make_demo(output, QUALITIES[quality], running, seed, overwrite)
    for character in cast:
        print(*described(character), sep="\n")
    for name in FILES:
        print(f"Wrote {output / name}")


def animate(
    scene: Annotated[Path, typer.Argument(help="A .blend, .fbx, .glb or .vrm file.")],
    output: Annotated[Path, output_option("The .blend, .glb or .fbx file to write.")],
    profile: Annotated[
        str | None, typer.Option(metavar="FILE|PERSONA", help="Whose eyes these are.")
    ] = None,
    style: Annotated[
        str | None,
        typer.Option(metavar="NAME|FILE", help="What the character is doing. Default: natural."),
    ] = None,
    gaze: Annotated[
        Path | None,
        typer.Option(metavar="CURVE", help="A recording or face video to follow in place of keys."),
    ] = None,
    dialogue: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[CHARACTER=]AUDIO ...",
            help="Act a mixed track, a track for each character, subtitles or an RTTM file. "
            f"The word {TIMELINE} takes the scene's sound strips.",
        ),
    ] = None,
    more_dialogue: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")] = None,
    speakers: Annotated[
        int | None,
        typer.Option(min=1, max=MAX_SPEAKERS, metavar="N", help="How many a mixed track has."),
    ] = None,
    head: Annotated[
        float | None,
        typer.Option(
            metavar="AMOUNT",
            help="How much the head takes part, 0 to 1; 1 is human. Default: 0, and 1 in dialogue.",
        ),
    ] = None,
    no_head: Annotated[
        bool, typer.Option("--no-head", help="Leave out a recording's or a dialogue's head.")
    ] = False,
    eyes: Annotated[
        int | None, seed_option("Replace the eyeballs with generated ones.", "SEED")
    ] = None,
    procedural_iris: ProceduralIris = False,
    age: Annotated[
        float | None,
        typer.Option(min=0, max=100, metavar="YEARS", help="Of the generated eyes. Default: 30."),
    ] = None,
    redness: Annotated[
        float | None, typer.Option(min=0, max=1, help="From clear to bloodshot. Default: 0.3.")
    ] = None,
    wetness: Annotated[
        float | None, typer.Option(min=0, max=1, help="From dry to brimming. Default: 0.5.")
    ] = None,
    trim: Annotated[
        Trim | None,
        typer.Option(
            help="Tear line, caruncle and lid shadow. Default: auto, those that the rig lacks."
        ),
    ] = None,
    light_eyes: Annotated[
        bool,
        typer.Option("--light-eyes", help="For an engine: each one opaque mesh, with 512 px maps."),
    ] = False,
    clips: Annotated[
        bool,
        typer.Option("--clips", help="In a .glb or an .fbx, a clip for each character's action."),
    ] = False,
    loop: Annotated[
        bool, typer.Option("--loop", help="Make each clip's end meet its start.")
    ] = False,
    bake: Annotated[
        bool, typer.Option("--bake", help="Write plain keys in place of the removable layer.")
    ] = False,
    render: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Render frames and a clip into this folder.")
    ] = None,
    character: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Only this character; may be repeated. Default: all."),
    ] = None,
    frames: Annotated[
        tuple[int, int] | None,
        typer.Option(metavar="FIRST LAST", help="Perform and render only these frames."),
    ] = None,
    subframes: Annotated[
        bool, typer.Option("--subframes", help="Key between frames too, for motion blur.")
    ] = False,
    signal: Annotated[
        Signal, typer.Option(help="tracker keeps the noise that an eye tracker would record.")
    ] = Signal.EYE,
    seed: Annotated[
        int | None, seed_option("The same seed gives the same take. Default: 0.")
    ] = None,
    device: Device = "auto",
    blender: BlenderPath = None,
    overwrite: Overwrite = False,
    *,
    options: Reading,
    filming: Filmed,
    camera: Annotated[
        str | None, typer.Option(metavar="NAME", help="Render through this camera.")
    ] = None,
    engine: Annotated[
        Engine | None, typer.Option(case_sensitive=False, help="Render with this engine.")
    ] = None,
    size: Annotated[
        tuple[int, int] | None, typer.Option(metavar="W H", help="Render at this size, in pixels.")
    ] = None,
    samples: Annotated[
        int | None, typer.Option(min=1, max=MOST_SAMPLES, help="Render with this many samples.")
    ] = None,
) -> None:
    """Give the characters in a scene an eye performance, as Add Life does in Blender.

    A profile, style or seed that was chosen in the add-on's panel is kept unless you give another.

    Example: gazesmith animate shot.blend -o alive.blend --style listening --render frames

    Example: gazesmith animate shot.blend -o acted.blend --dialogue Ana=ana.wav Ben=ben.wav

    Example: gazesmith animate hero.blend -o hero.glb --clips --loop --eyes 7 --light-eyes
    """
    from gazesmith.shots.animate import GazeFile, SceneShot, animate_file, choose, dialogue_of
    from gazesmith.shots.blender import Blender

    if more_dialogue and not dialogue:
        raise typer.BadParameter(f"Got an unexpected extra argument ({more_dialogue[0]}).")
    if dialogue and gaze:
        raise GazesmithError("The eyes can follow --gaze or act --dialogue. Leave one of them out.")
    if speakers and not dialogue:
        raise GazesmithError("--speakers is for a dialogue. Add --dialogue AUDIO.")
    if head is not None and not 0 <= head <= 1:
        raise GazesmithError(f"--head takes an amount from 0 to 1, not {head:g}.")
    if frames and not 0 <= frames[0] < frames[1] <= LAST_FRAME:
        raise GazesmithError(
            f"--frames takes a first frame and a later last one, from 0 to {LAST_FRAME}."
        )
    if loop and not clips:
        raise GazesmithError("--loop is for clips. Add --clips.")
    if clips and output.suffix.lower() == ".blend":
        raise GazesmithError("--clips is for an export. End the output's name in .glb or .fbx.")
    if clips and (gaze or dialogue or frames):
        raise GazesmithError(
            "--clips performs each action on its own frames, so it cannot go with --gaze, "
            "--dialogue or --frames."
        )
    if light_eyes and eyes is None:
        raise GazesmithError("--light-eyes is for generated eyes. Add --eyes SEED.")
    if procedural_iris and eyes is None:
        raise GazesmithError("--procedural-iris is for generated eyes. Add --eyes SEED.")
    if eyes is None and {age, redness, wetness, trim} != {None}:
        raise GazesmithError(
            "--age, --redness, --wetness and --trim are for generated eyes. Add --eyes SEED."
        )
    if size and not SIZES_PX[0] <= min(size) <= max(size) <= SIZES_PX[1]:
        raise GazesmithError(
            f"--size takes a width and a height, from {SIZES_PX[0]} to {SIZES_PX[1]}."
        )
    view = View(camera, engine, size, samples)
    if view != View() and render is None:
        raise GazesmithError(
            "--camera, --engine, --size and --samples are for a render. Add --render DIR."
        )
    direction = Direction(
        characters=tuple(character or ()),
        choices=choose(profile, style),
        seed=seed,
        signal=signal,
        frames=frames,
        subframes=subframes,
        bake=bake,
        eyes=eyes,
        procedural_iris=procedural_iris,
        age=age,
        redness=redness,
        wetness=wetness,
        trim=trim and trim.value,
        light_eyes=light_eyes,
        clips=clips,
        loop=loop,
        head=0.0 if no_head and dialogue else head,
        dialogue=dialogue_of([*dialogue, *(more_dialogue or ())]) if dialogue else None,
        speakers=speakers,
    )
    recording = GazeFile(gaze, options, not no_head, filming) if gaze else None
    shot = SceneShot(scene, direction, recording, view)
    with stage_bars() as bars:

        def written(outcome: Outcome) -> None:
            bars.close()
            for performed in outcome["characters"]:
                print(*described(performed), sep="\n")
            print(*outcome["notes"], f"Wrote {output}", sep="\n", flush=True)

        clip = animate_file(
            shot, output, Blender(blender, bars.show, device), render, overwrite, written
        )
    if clip:
        print(f"Wrote {clip}, and its frames beside it")


def batch(
    job: Annotated[Path, typer.Argument(metavar="JOB.toml", help="The shots to make.")],
    output: Annotated[
        Path | None, output_option("In place of the job's output folder.", "DIR")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check the job and print the plan. Write nothing.")
    ] = False,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Only this shot or task; may hold * and be repeated."),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Make again even what is up to date.")
    ] = False,
    overwrite: Overwrite = False,
    *,
    farm: FarmOptions,
    device: Device = "auto",
    blender: BlenderPath = None,
) -> None:
    """Animate, export and render many shots. Run again, it makes only what is missing or changed.

    Exits with 3 if a shot failed. The others are still made, and summary.json tells of each.

    Example: gazesmith batch episode.toml --workers 2
    """
    from gazesmith.shots.batch.folder import SUMMARY
    from gazesmith.shots.batch.job import read_job
    from gazesmith.shots.batch.plan import Conditions, plan_job, select
    from gazesmith.shots.batch.run import run_plan

    if farm == Farm():
        farm = Farm(workers=min(usable_cores(), _MOST_WORKERS))
    conditions = Conditions(for_workers(blender), device, force, overwrite)
    with stage_bars() as bars:
        wanted = read_job(job, output, bars.show)
    if only:
        wanted = select(wanted, only)
    if not dry_run:
        check_unclaimed(wanted.output)

    with stage_bars() as bars:
        plan = plan_job(wanted, farm, conditions, lambda done: bars.show("Checking", done))
        bars.close()
        if dry_run:
            _print_plan(plan)
            raise typer.Exit(0 if all(step.recipe for step in plan.steps) else _SOME_FAILED)
        ended = _teller(plan, lambda done: bars.show("Making", done))
        summary = run_plan(plan, farm, conditions, ended)
    told = "{made} made, {unchanged} up to date, {failed} failed".format(**summary.counts)
    print(f"{told}. See {wanted.output / SUMMARY}", flush=True)
    for entry in summary.tasks:
        if entry.status == "failed":
            print(f"Failed: {entry.name}. See {wanted.output / entry.log}", file=sys.stderr)
    raise typer.Exit(_SOME_FAILED if summary.counts["failed"] else 0)


def _print_plan(plan: "Plan") -> None:
    rows = [("task", "scene", "frames", "outputs", "plan")]
    for step in plan.steps:
        frames = "{} to {}".format(*step.frames) if step.frames else "-"
        action = f"make ({step.reason})" if step.reason else "up to date"
        made = (step.task.name, step.task.shot.scene.name, frames, ", ".join(step.task.outputs))
        rows.append((*made, action if step.recipe else f"cannot be made: {step.reason}"))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    to_make = sum(bool(step.recipe and step.reason) for step in plan.steps)
    print(f"{to_make} of {len(plan.steps)} to make, in {plan.job.output}. Nothing was written.")


def _teller(plan: "Plan", progress: Callable[[float], None]) -> "Callable[[Entry], None]":
    total, count = sum(bool(step.reason) for step in plan.steps), 0

    def tell(entry: "Entry") -> None:
        nonlocal count
        count += 1
        tries = f", attempt {entry.attempts}" if entry.attempts > 1 else ""
        how = f"failed. {entry.error}" if entry.error else f"made in {entry.seconds:.0f} s{tries}"
        stream = sys.stderr if entry.error else sys.stdout
        print(f"[{count}/{total}] {entry.name}: {how}", file=stream, flush=True)
        for note in entry.notes:
            print(f"    {note}", flush=True)
        progress(count / total)

    progress(0.0)
    return tell
