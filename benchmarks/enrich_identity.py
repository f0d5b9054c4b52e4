"""How well `enrich` puts one person's way of moving into another's gaze.

It prints the tables of the DiffEyeSyn paper and stricter ones, and then the page's summaries. It
needs the benchmarks extra. The first run trains the judges and a GAN, in about five minutes.
Nothing that our weights made is kept. GAZESMITH_MODELS chooses the models to score.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import evidence
from diffeyesyn.figure import draw
from diffeyesyn.material import Material
from diffeyesyn.other_curves import CURVES
from diffeyesyn.rows import all_rows, models_in
from diffeyesyn.tables import OTHER_SOURCES, TABLES, Bench
from gazesmith.core.errors import GazesmithError
from gazesmith.motion.model.trained import load_models
from gazesmith_blender.core.files import check_output


def write_summaries(asked: argparse.Namespace, shown: dict[str, evidence.Cells]) -> None:
    def cell(table: str, title: str, column: str, word: int = 0) -> str:
        """One figure of a cell, which may also hold a spread or a ratio."""
        words = shown[table].get(title, {}).get(column, "").split()
        return words[word].strip("()") if words else ""

    def summary(title: str) -> list[str]:
        return [
            title,
            *(cell(judge, title, "named first, %") for judge in ("network judge", "shape judge")),
            cell("network judge", title, "from 5 s, %"),
            *(cell("cosine", title, column) for column in ("recovery", "manipulation")),
            *(cell("log bins", title, f"pooled: {kind}", 1) for kind in ("all", "saccades")),
            cell("realism", title, "area"),
            cell("augmentation", title, "gain"),
        ]

    heads = ["", "network, %", "shape, %", "from 5 s, %", "recovery", "manipulation"]
    heads += ["speeds", "saccades", "area", "gain"]
    evidence.table(asked, "identity", heads, map(summary, shown["network judge"]))

    rows = [[title, *cells.values()] for title, cells in shown["curves"].items()]
    evidence.table(asked, "other-curves", ["named by network / shape, %", *CURVES], rows)

    rows = [[title, *cells.values()] for title, cells in shown["embedder"].items()]
    heads = ["equal error at 5 s, %", *next(iter(shown["embedder"].values()))]
    evidence.table(asked, "embedder", heads, rows)

    titles = "Real, other windows", "Ours", "High-pass filter"
    rows = [
        [f"`{source}`", *(cell(source, title, "network judge, %") for title in titles)]
        for source in OTHER_SOURCES[asked.split]
    ]
    evidence.table(asked, "other-tasks", ["named, %", "real", "ours", "high-pass"], rows)


def main() -> None:
    parser = evidence.parser(__doc__, "gaze", "work")
    parser.add_argument("--split", choices=["val", "test"], default="test")
    parser.add_argument("--tables", nargs="*", choices=TABLES, help="only these, no summaries")
    parser.add_argument("--rows", nargs="+", help="by default, all")
    parser.add_argument("--no-identity", type=Path, help="models trained with no identity loss")
    parser.add_argument("--paper", type=Path, help="models trained with `--config paper`")
    parser.add_argument("--figure", type=Path, help="a PNG to draw")
    parser.add_argument("--quick", action="store_true", help="fewer windows and clips")
    asked = parser.parse_args()
    if asked.figure:
        check_output(asked.figure)

    material = Material(asked.gaze, asked.work, asked.split)
    rows = all_rows(material, asked.no_identity, asked.paper)
    if unknown := set(asked.rows or ()) - set(rows):
        parser.error(f"there is no row {min(unknown)}; the rows are {', '.join(rows)}")
    bench = Bench(material, {name: rows[name] for name in rows if name in (asked.rows or rows)})
    if asked.quick:
        bench = replace(bench, targets_each=3, curves_each=2)
    print(f"{len(material.people)} {asked.split} people")
    for name, folder in (("ours", None), ("no-identity", asked.no_identity)):
        if name in bench.rows:
            with models_in(folder):
                print(f"{name}: {', '.join(load_models().made_by.values())}")
    shown = {}
    for name in TABLES if asked.tables is None else asked.tables:
        shown |= TABLES[name](bench)
    if asked.tables is None:
        write_summaries(asked, shown)
    if asked.figure:
        draw(bench, asked.figure)


if __name__ == "__main__":
    try:
        main()
    except GazesmithError as error:
        raise SystemExit(str(error)) from None
