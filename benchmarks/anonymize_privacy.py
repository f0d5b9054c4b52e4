"""How well `anonymize` keeps the gaze and hides the person.

It prints the tables of the PrivateEyes paper, and then the page's summaries. It needs the
benchmarks extra and the judges of judges/requirements.txt, and takes about a quarter of an hour.
WORK keeps each row's pictures and scores under a hash of the weights. After a change of code, use
--redo. For new ControlEye weights, `--summaries looks` takes a minute.
"""

import argparse
import shutil
from functools import cache

import evidence
from privateeyes.material import Material
from privateeyes.rows import ROWS
from privateeyes.tables import TABLES

# Each summary's rows, and for each of its columns the table and the column that it is from.
SUMMARIES = {
    "privacy": (
        ["original", "all-three", "rubber-sheet", "iris", "full", "control", "full-moved"],
        {
            "open-iris": ("identity", "open-iris, %"),
            "crop": ("identity", "GhostNet, iris crop, %"),
            "frame": ("identity", "GhostNet, frame, %"),
            "thumbnail": ("identity", "thumbnail, %"),
            "label map": ("identity", "label map, %"),
            "lid shape": ("identity", "lid shape, %"),
            "pupil": ("identity", "pupil, %"),
        },
    ),
    "gaze-kept": (
        ["original", "all-three", "rubber-sheet", "iris", "full"],
        {
            "gaze change, °": ("gaze", "gaze change, °"),
            "centre, px: video": ("gaze", "centre, px"),
            "people": ("geometry", "centre, px"),
            "cameras": ("cameras", "centre, px"),
            "flicker, levels": ("flicker", "after a 3 px blur"),
        },
    ),
    "looks": (
        ["full", "render", "others"],
        {
            "iris crop": ("looks", "kernel, iris crop"),
            "frame": ("looks", "kernel, frame"),
            "frame, unseen cameras": ("cameras", "kernel, frame"),
        },
    ),
}


def summarize(
    asked: argparse.Namespace, material: Material, name: str
) -> tuple[list[str], list[list[str]]]:
    """Its heads and its rows."""
    rows, columns = SUMMARIES[name]
    compared = asked.rows or rows

    @cache
    def shown(table: str) -> evidence.Cells:
        return TABLES[table](material, lambda known: [row for row in known if row in compared])

    def cell(title: str, table: str, column: str) -> str:
        """Without its standard error."""
        return shown(table).get(title, {}).get(column, "").partition(" ±")[0].replace("too few", "")

    titles = [ROWS[row].title if row in ROWS else "Other real people" for row in rows]
    cells = [[title, *(cell(title, *source) for source in columns.values())] for title in titles]
    return ["", *columns], cells


def main() -> None:
    parser = evidence.parser(__doc__, "eyes", "work")
    parser.add_argument("--split", choices=["val", "test"], default="test")
    parser.add_argument("--summaries", nargs="+", choices=SUMMARIES, default=list(SUMMARIES))
    parser.add_argument("--rows", nargs="+", choices=ROWS, help="in place of the summaries' own")
    parser.add_argument("--redo", nargs="+", choices=ROWS, default=[])
    asked = parser.parse_args()

    material = Material(asked.eyes, asked.work, asked.split)
    for folder in map(material.folder, asked.redo):
        if folder.exists():
            shutil.rmtree(folder)
    if "looks" in asked.summaries:
        evidence.table(asked, "looks", *summarize(asked, material, "looks"))
    if "privacy" in asked.summaries:
        evidence.table(asked, "privacy", *summarize(asked, material, "privacy"))
    if "gaze-kept" in asked.summaries:
        evidence.table(asked, "gaze-kept", *summarize(asked, material, "gaze-kept"))


if __name__ == "__main__":
    main()
