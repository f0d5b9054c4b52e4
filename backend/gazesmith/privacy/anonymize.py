"""Anonymizing a picture, a video, a gaze recording or a whole study, apart from the originals."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gazesmith.core.errors import GazesmithError
from gazesmith.core.progress import Progress
from gazesmith.gaze.read import file_in, files_of
from gazesmith.gaze.screen import Pair, Screen
from gazesmith.gaze.source import Options
from gazesmith.gaze.write import check_table_path
from gazesmith.media.pictures import check_picture_path
from gazesmith.media.sources import check_file
from gazesmith.media.video import check_video_path
from gazesmith.privacy.anonymize_file import Settings, StandIn
from gazesmith.privacy.study.run import Announce, anonymize_study
from gazesmith_blender.core.footage import (
    FOOTAGE_SUFFIXES,
    RECORDING_SUFFIXES,
    list_study,
    suffix_of,
)
from gazesmith_blender.core.release import Document, check_apart, open_release, private_folder
from gazesmith_blender.core.release_one import release_one, result_suffix

# An output so named is meant as a file, even where it cannot be written as one.
_FILE_SUFFIXES = FOOTAGE_SUFFIXES | RECORDING_SUFFIXES | {".json", ".xlsx"}
_CHECK_NAME = {".png": check_picture_path, ".mp4": check_video_path, ".csv": check_table_path}


def anonymize(
    source: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    mode: str = "full",
    movement: str | None = None,
    participants: str | None = None,
    private: str | os.PathLike[str] | None = None,
    seed: int | None = None,
    device: str = "auto",
    overwrite: bool = False,
    progress: Progress = lambda fraction: None,
    columns: str | None = None,
    screen_px: Pair | None = None,
    screen_mm: Pair | None = None,
    distance_mm: float | None = None,
    fov_deg: Pair | None = None,
    sample_rate_hz: float | None = None,
) -> dict[str, Any]:
    """Put imaginary people in a picture, a video, a gaze recording or a study's whole folder.

    `output` is a folder, in which results get pseudonyms, or for one file the name of a file.
    `mode` "full" replaces the whole eye and its skin, and "iris" only the iris. `movement` is
    "keep" or "replace"; pictures and a single video keep it by default. `participants` says who is
    who where a study's layout is guessed wrongly, as in "*/{}". The key goes in the folder
    `private`, by default OUTPUT-private. The keywords after `progress` are those of `read_gaze`.

    Returns the private report, which has the seed and the original names. Raises GazesmithError,
    except for a bad file in a study, which the report lists under "failed".
    """
    screen = Screen(screen_px, screen_mm, distance_mm, fov_deg)
    reading = Options(columns or "", screen, sample_rate_hz)
    settings = Settings(mode, seed, device, movement, reading)
    folder = None if private is None else Path(private)
    return Job(Path(source), Path(output), settings, participants, folder, overwrite).run(progress)


@dataclass(frozen=True)
class Job:
    source: Path
    output: Path
    settings: Settings
    participants: str | None
    private: Path | None
    overwrite: bool

    def run(self, progress: Progress, announce: Announce = lambda text: None) -> Document:
        if self.source.is_dir() and not self._names_a_file:
            report = self._study(progress, announce)
        elif self.participants:
            raise GazesmithError("--participants is for a study. Give a folder, or leave it out.")
        else:
            report = self._one(self._only_file(), progress)
        progress(1.0)
        return report

    @property
    def _names_a_file(self) -> bool:
        return suffix_of(self.output) in _FILE_SUFFIXES and not self.output.is_dir()

    def _study(self, progress: Progress, announce: Announce) -> Document:
        source, output = self.source, self.output
        check_apart(source, output)
        private = private_folder(source, output, self.private)
        listing = list_study(source, [output, private])
        with open_release(source, listing.files, output, private, self.overwrite) as release:
            report = anonymize_study(
                listing.files, listing.passed_over, release, self.settings, self.participants,
                progress, announce,
            )  # fmt: skip
        return report | release.places()

    def _only_file(self) -> Path:
        """A tracker's folder is one recording, if one table is asked for."""
        if not self.source.is_dir():
            check_file(self.source)
            return self.source
        if suffix_of(self.output) in RECORDING_SUFFIXES:
            with suppress(GazesmithError):
                return file_in(self.source)
        raise GazesmithError(f"{self.source} is a folder, so the output must be a folder too.")

    def _one(self, source: Path, progress: Progress) -> Document:
        named, suffix = self._names_a_file, result_suffix(source.name)
        if named:
            _CHECK_NAME[suffix](self.output)
        stand_in = StandIn(self.settings.draw_seed(), self.settings)
        reads = files_of(source) if suffix == ".csv" else []
        with release_one(
            source, self.output, stand_in.seed,
            named=named, private=self.private, reads=reads, overwrite=self.overwrite,
        ) as slot:  # fmt: skip
            with slot.stage.open("wb") as file:
                report = stand_in.alone(source, (), file, slot.path.name, progress)
            slot.report = report.document()
        if named and source.stem.casefold() in self.output.stem.casefold():
            report.remarks.append(f"{self.output.name} repeats the original's name.")
        warnings = [*slot.report["warnings"], *report.remarks]
        return slot.report | {"warnings": warnings, "seed": stand_in.seed} | slot.places()
