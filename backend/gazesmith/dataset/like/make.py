"""`gazesmith dataset --like`: fit the camera, write its config and sheet, and make the pictures."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from gazesmith.core.errors import GazesmithError
from gazesmith.core.progress import Progress, part_of
from gazesmith.dataset.calibration_files import read_table
from gazesmith.dataset.config import build_config, overlay, read_settings
from gazesmith.dataset.like.draft import Table
from gazesmith.dataset.like.fit import fit_camera
from gazesmith.dataset.like.report import commented_config, real_beside_made, summary
from gazesmith.dataset.like.samples import list_frames, read_frames
from gazesmith.dataset.make import make_dataset
from gazesmith.farm import Farm
from gazesmith_blender.core.files import check_output_folder
from gazesmith_blender.core.outputs import Run

PathLike = str | os.PathLike[str]
_FIT_AS_PICTURES = 600  # a fit takes about as long as that many


@dataclass(frozen=True)
class Likeness:
    config: Path
    contact_sheet: Path  # it shows real eyes
    made: int  # how many pictures were new


def dataset_like(
    frames: PathLike | Iterable[PathLike],
    output: PathLike,
    count: int,
    *,
    config: PathLike | None = None,
    calibration: PathLike | None = None,
    renderer: str | None = None,
    seed: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: Progress = lambda fraction: None,
) -> Likeness:
    """Make `count` labelled pictures of imaginary eyes, as the camera that took `frames` sees them.

    `frames` is a video, a folder of pictures, or a list of either. The fitted config and a contact
    sheet go beside the folder `output`, as OUTPUT-camera.toml and OUTPUT-camera.png. What `config`
    or `calibration` gives is kept, and the rest is fitted. Raises GazesmithError.
    """
    sources = [frames] if isinstance(frames, str | os.PathLike) else frames
    config_path, lens = (None if path is None else Path(path) for path in (config, calibration))
    own = read_settings(config_path, lens, renderer=renderer, seed=seed)
    return make_like(
        [Path(source) for source in sources], own, config_path, count, Path(output),
        Farm(workers, scheduler), progress=progress, overwrite=overwrite,
    )  # fmt: skip


def make_like(
    sources: list[Path],
    own: Table,
    own_path: Path | None,
    count: int,
    output: Path,
    farm: Farm,
    blender: Path | None = None,
    progress: Progress = lambda fraction: None,
    report: Callable[[str], None] = lambda line: None,
    overwrite: bool = False,
) -> Likeness:
    """`own` is the user's settings, and `own_path` the file that they are from, if any."""
    check_output_folder(output)
    _check_settings(own, f"{own_path}: " if own_path else "")
    config_path, sheet_path = _beside(output)
    files = _apart_from(output, list_frames(sources))
    share = _FIT_AS_PICTURES / (_FIT_AS_PICTURES + count)
    with Run("dataset", sources, reads=[own_path] if own_path else [], overwrite=overwrite) as run:
        config_file, sheet_file = run.file(config_path), run.file(sheet_path, private=True)
        frames = read_frames(files, part_of(progress, 0, 0.1 * share))
        fit = fit_camera(frames, own, part_of(progress, 0.1 * share, 0.9 * share))
        config_file.write_text(commented_config(fit), "utf-8")
        sheet_file.write_bytes(real_beside_made(fit))
        report(f"Fitted a camera to {len(fit.samples)} frames. {summary(fit.config)}")

        def tell(fraction: float) -> None:
            run.publish()  # not before the folder has accepted this config
            progress(share + (1 - share) * fraction)

        made = make_dataset(fit.config, count, output, farm, blender, tell, report, overwrite)
    return Likeness(config_path, sheet_path, made)


def _check_settings(own: Table, name: str) -> None:
    """Before the fit. A calibration is only read, since it may need the frames to give its size."""
    if isinstance(camera := own.get("camera"), dict) and "calibration" in camera:
        read_table(camera["calibration"])
        rest = {key: value for key, value in camera.items() if key not in ("calibration", "resize")}
        own = own | {"camera": rest}
    build_config(overlay({"sensor": {"black_level": 0}}, own), name)  # black is yet to be fitted


def _beside(output: Path) -> tuple[Path, Path]:
    folder = output if output.name not in ("", "..") else output.resolve()
    config_path, sheet_path = (
        folder.parent / f"{folder.name}-camera{suffix}" for suffix in (".toml", ".png")
    )
    return config_path, sheet_path


def _apart_from(output: Path, files: list[Path]) -> list[Path]:
    """No frame may lie in the dataset, which gets shared."""
    if not files:
        raise GazesmithError("There are no frames. Give a video, or a folder of pictures.")
    if inside := [file for file in files if file.resolve().is_relative_to(output.resolve())]:
        raise GazesmithError(
            f"{inside[0]} is inside {output}, and real frames must stay out of a dataset. "
            "Choose another folder for the output."
        )
    return files
