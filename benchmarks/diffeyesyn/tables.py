"""The tables. A range in brackets is a 95% interval, from drawing the people again.

Each function prints its tables, and returns their cells by name.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from evidence import Cells, show
from gazesmith.gaze.track import Array, GazeTrack, Mask
from gazesmith.gaze.velocity import usable_velocity
from gazesmith.motion.model.embedder import mean_embedding

from . import metrics, traits
from .augmentation import ordinary, recognize
from .material import WINDOW, Material
from .metrics import KINDS_DEG_S, Lineup, mean_over_people
from .network_judge import NetworkJudge, network_judge
from .other_curves import CURVES
from .rows import Row
from .shape_judge import ShapeJudge, shape_judge
from .trials import Clips, ClipTrial, WindowTrial, guiding_embeddings, recorded

OTHER_SOURCES = {"val": ("mindwriting",), "test": ("mathot_cueing", "lookatpoint", "lund2013")}
SIZES_DEG = (0.5, 2, 5, 10, 20)
PERSONAL = ("speed ratio", "overshoot, °", "drift, °/s", "noise, °")
ABLATIONS = ("no-network", "no-signature", "no-identity", "ours")
GIVEAWAYS = 8
FEWEST_SAMPLES = 500  # for a histogram


@dataclass(frozen=True, eq=False)
class Bench:
    material: Material
    rows: dict[str, Row]
    targets_each: int = 4
    curves_each: int = 3

    @cached_property
    def windows(self) -> WindowTrial:
        return WindowTrial(self.material.people, self.targets_each)

    @cached_property
    def clips(self) -> ClipTrial:
        return ClipTrial(self.material.people, self.curves_each)

    @cached_property
    def network(self) -> NetworkJudge:
        kind = "final" if self.material.split == "test" else "development"
        return network_judge(self.material, kind)

    def made(self, *leave_out: str) -> list[Clips]:
        return [self.clips.made(row) for name, row in self.rows.items() if name not in leave_out]


def _number(value: float, form: str) -> str:
    return format(value, form) if np.isfinite(value) else "too few"


def _spread(values: Array) -> str:
    return f"{values.mean():.3f} ± {values.std():.3f}"


def _share(hits: Mask, people: Array) -> str:
    return "{:.0f} ({:.0f} to {:.0f})".format(*mean_over_people(100 * hits, people))


def _mean(values: Array, people: Array) -> float:
    return mean_over_people(values, people)[0]


def _as_if_at(rate_hz: float, track: GazeTrack) -> Array:
    """Samples are dropped and not averaged, so the noise of each stays."""
    rows = np.arange(0, len(track.time_s) - 1, track.rate_hz / rate_hz).round().astype(int)
    return usable_velocity(GazeTrack(track.time_s[rows], track.gaze_deg[rows]))


def embedder(bench: Bench) -> dict[str, Cells]:
    """Over all pairs of a window of the first session and a window of the other."""
    people = bench.material.people

    @cache
    def embedded(session: int, rate_hz: int) -> Clips:
        chosen = (person.recordings[session : session + 1] for person in people)
        return recorded("", [[_as_if_at(rate_hz, each.read()) for each in own] for own in chosen])

    def error(first: Clips, second: Clips) -> str:
        one, other = (
            each.ravel()
            for each in np.meshgrid(first.windows.people, second.windows.people, indexing="ij")
        )
        scores, same = (first.embeddings @ second.embeddings.T).ravel(), one == other
        counts = metrics.redrawn(len(people), 200)
        weights = counts[:, one] * np.where(same, 1, counts[:, other])
        low, high = 100 * np.percentile(
            metrics.equal_error_rate(scores, same, weights), (2.5, 97.5)
        )
        return f"{100 * metrics.equal_error_rate(scores, same):.2f} ({low:.1f} to {high:.1f})"

    rates_hz, probes = (1000, 250, 60), {"One visit": 1, "Two visits": 2}
    rows = (
        [title, *(error(embedded(0, hz), embedded(session, hz)) for hz in rates_hz)]
        for title, session in probes.items()
    )
    return {"embedder": show(["equal error at 5 s, %", *(f"{hz} Hz" for hz in rates_hz)], rows)}


def _cosine_rows(trial: WindowTrial, rows: Iterable[Row]) -> list[list[str]]:
    everyone, people = trial.everyone.embeddings, trial.everyone.windows.people
    same, among = people[:, None] == people, everyone @ everyone.T
    own = _spread(among[same & ~np.eye(len(people), dtype=bool)])
    cells = [["Real, other windows", "", "", own, _spread(among[~same])]]
    theirs = trial.targets.people[:, None] == people
    is_target = trial.targets.embeddings @ everyone.T > 1 - 1e-5
    for row in rows:
        both = (trial.recovered(row).embeddings, trial.manipulated(row).embeddings)
        to_target = [_spread((each * trial.targets.embeddings).sum(axis=1)) for each in both]
        to_all = both[1] @ everyone.T
        cells.append(
            [row.title, *to_target, _spread(to_all[theirs & ~is_target]), _spread(to_all[~theirs])]
        )
    return cells


COSINES = ("recovery", "manipulation", "to the same person", "to other people")


def cosine(bench: Bench) -> dict[str, Cells]:
    rows = _cosine_rows(bench.windows, bench.rows.values())
    return {"cosine": show(["mean ± deviation", *COSINES], rows)}


def _pooled(clips: Clips, bins_deg_s: Array) -> Array:
    return np.mean([metrics.speed_counts(each, bins_deg_s) for each in clips.velocities], axis=0)


def _window_divergence_rows(trial: WindowTrial, rows: Iterable[Row]) -> list[list[str]]:
    wanted = _pooled(trial.targets, metrics.PAPER_BINS_DEG_S)
    wanted[wanted.sum(axis=1) * WINDOW * len(trial.targets.people) < FEWEST_SAMPLES] = 0

    def cells(clips: Clips) -> list[str]:
        found = metrics.divergence(_pooled(clips, metrics.PAPER_BINS_DEG_S), wanted)
        return [_number(each, ".2f") for each in found]

    return [
        ["Real, other windows (floor)", *cells(trial.others) * 2],
        *([r.title, *cells(trial.recovered(r)), *cells(trial.manipulated(r))] for r in rows),
    ]


DIVERGENCES = [f"{task}: {kind}" for task in COSINES[:2] for kind in KINDS_DEG_S]


def divergence(bench: Bench) -> dict[str, Cells]:
    rows = _window_divergence_rows(bench.windows, bench.rows.values())
    shown = {"windows": show(["5 s windows, the paper's bins", *DIVERGENCES], rows)}
    for title, bins in (("the paper's", metrics.PAPER_BINS_DEG_S), ("log", metrics.LOG_BINS_DEG_S)):
        wanted = np.array([metrics.speed_counts(v, bins) for v in bench.clips.second.velocities])
        rows, floor = [], None
        for clips in (bench.clips.first, *bench.made()):
            got = np.array([metrics.speed_counts(each, bins) for each in clips.velocities])
            pooled = metrics.divergence(got.mean(axis=0), wanted.mean(axis=0))
            found = np.append(pooled, np.nanmean(metrics.divergence(got, wanted[clips.people]), 0))
            if floor is None:
                floor = found
                rows.append(["Real (floor)", *(f"{each:.3f}" for each in found)])
            else:
                pairs = zip(found, found / floor, strict=True)
                rows.append([clips.title, *(f"{each:.3f} ({by:.1f}×)" for each, by in pairs)])
        columns = [f"{how}: {kind}" for how in ("pooled", "by person") for kind in KINDS_DEG_S]
        shown[f"{title} bins"] = show([f"30 s clips, {title} bins", *columns], rows)
    return shown


class GuidingEmbedder:
    """With a judge's methods, to show how much it flatters its own generator."""

    def embed_windows(self, velocity: Array) -> Array:
        return guiding_embeddings(velocity)

    def embed(self, velocities: list[Array]) -> Array:
        return mean_embedding(np.concatenate([guiding_embeddings(each) for each in velocities]))


def _judge_rows(
    bench: Bench, judge: NetworkJudge | ShapeJudge | GuidingEmbedder
) -> Iterable[list[str]]:
    gallery = np.array([judge.embed(person.gallery) for person in bench.clips.people]).T
    revisited = np.array([bool(person.later) for person in bench.clips.people])
    of_real = None
    for clips in (bench.clips.real, *bench.made()):
        people, later = clips.people, revisited[clips.people]
        cut = [judge.embed_windows(each) for each in clips.velocities]
        brief = Lineup(np.concatenate(cut) @ gallery, clips.windows.people)
        if isinstance(judge, ShapeJudge):  # which pools saccades, and not windows
            whole = Lineup(np.array([judge.embed([v]) for v in clips.velocities]) @ gallery, people)
        else:
            whole = Lineup(np.array([mean_embedding(each) for each in cut]) @ gallery, people)
        of_real = of_real or _mean(whole.named, people)
        owner = None if clips.owners is None else Lineup(whole.scores, clips.owners).named
        yield [
            clips.title,
            _share(whole.named, people),
            f"{100 * _mean(whole.named, people) / of_real:.0f}",
            _share(whole.named[later], people[later]),
            f"{100 * _mean(brief.named, brief.people):.0f}",
            f"{_mean(whole.margin, people):+.3f}",
            "" if owner is None else f"{100 * owner.mean():.0f}",
        ]


def judges(bench: Bench) -> dict[str, Cells]:
    people = bench.clips.people
    columns = [
        *("named first, %", "% of real"),
        f"the {sum(bool(person.later) for person in people)} with another visit, %",
        *("from 5 s, %", "margin", "the curve's owner named, %"),
    ]
    named = {
        "network judge": bench.network,
        "shape judge": shape_judge(bench.material),
        "guiding embedder": GuidingEmbedder(),
    }
    return {name: show([name, *columns], _judge_rows(bench, each)) for name, each in named.items()}


def curves(bench: Bench) -> dict[str, Cells]:
    """Each cell is the share that the network judge names, then that the shape judge does."""
    both = bench.network, shape_judge(bench.material)
    galleries = [np.array([j.embed(p.gallery) for p in bench.clips.people]).T for j in both]

    def named(clips: Clips) -> Iterable[str]:
        for judge, gallery in zip(both, galleries, strict=True):
            scores = np.array([judge.embed([each]) for each in clips.velocities]) @ gallery
            yield f"{100 * _mean(Lineup(scores, clips.people).named, clips.people):.0f}"

    rows = (
        [row.title, *(" / ".join(named(bench.clips.on(each, row))) for each in CURVES.values())]
        for name, row in bench.rows.items()
        if name in ABLATIONS
    )
    return {"curves": show(["named, %", *CURVES], rows)}


def _traits(clips: Clips) -> dict[str, Array]:
    found = [traits.measure(movement) for movement in clips.movements]
    return {name: np.array([each[name] for each in found]) for name in found[0]}


def realism(bench: Bench) -> dict[str, Cells]:
    """The correlations, the spectrum's error and the classifier are against second sessions."""
    compared, second = [bench.clips.first, *bench.made("curve")], bench.clips.second
    rows = [
        [c.title, *(_number(traits.peak_near(c.movements, size), ".0f") for size in SIZES_DEG)]
        for c in compared
    ]
    show(["peak speed, °/s", *(f"{size}°" for size in SIZES_DEG)], rows)

    wanted, rows = _traits(second), []
    spectra_db = np.array([movement.spectrum for movement in second.movements])
    for clips in compared:
        got, cells = _traits(clips), []
        for name in PERSONAL:
            known = np.isfinite(got[name])
            fit = np.corrcoef(got[name][known], wanted[name][clips.people][known])[0, 1]
            cells.append(f"{np.nanmedian(got[name]):.3g} (r {fit:.2f})")
        rates = [f"{got[f'{kind} a second'].mean():.2f}" for kind in ("saccades", "microsaccades")]
        off_db = np.array([each.spectrum for each in clips.movements]) - spectra_db[clips.people]
        rows.append([clips.title, *rates, *cells, f"{np.sqrt(np.nanmean(off_db**2)):.1f}"])
    show(["", "saccades a second", "microsaccades", *PERSONAL, "spectrum's error, dB"], rows)

    real, rows, told = _traits(second.windows), [], []
    for clips in compared:
        got = _traits(clips.windows)
        table = np.vstack([np.column_stack(list(each.values())) for each in (real, got)])
        made = np.arange(len(table)) >= len(second.windows.people)
        area = traits.tell_apart(
            table, made, np.append(second.windows.people, clips.windows.people)
        )
        alone = {name: traits.separation(real[name], got[name]) for name in real}
        worst = sorted(alone, key=lambda name: -alone[name])[:GIVEAWAYS]
        rows.append([clips.title, f"{area:.2f}", f"{worst[0]} ({alone[worst[0]]:.2f})"])
        told = [
            [name, f"{alone[name]:.2f}", *(f"{np.nanmedian(e[name]):.3g}" for e in (real, got))]
            for name in worst
        ]
    show([f"what gives away: {compared[-1].title}", "its area", "real", "made"], told)
    return {"realism": show(["told from real, in 5 s", "area", "the most telling trait"], rows)}


def augmentation(bench: Bench) -> dict[str, Cells]:
    real, probes = bench.clips.first, recorded("", [p.gallery for p in bench.clips.people])
    usual, made = (
        ordinary(real, bench.curves_each),
        bench.made(*bench.rows.keys() - {"statistical", "no-network", "ours"}),
    )
    arms = {"Nothing": [], usual.title: [usual]} | {clips.title: [clips] for clips in made}
    if "ours" in bench.rows:
        arms["Ours and ordinary augmentation"] = [made[-1], usual]
    rows, plain = [], None
    for title, added in arms.items():
        lineups = recognize(real, added, probes)
        named, people = np.mean([each.named for each in lineups], axis=0), lineups[0].people
        plain = named if plain is None else plain
        own = (people[:, None] == np.arange(len(real.people))).ravel()
        error = np.mean([metrics.equal_error_rate(each.scores.ravel(), own) for each in lineups])
        gain = "{:+.1f} ({:+.1f} to {:+.1f})".format(
            *mean_over_people(100 * (named - plain), people)
        )
        rows.append(
            [title, f"{100 * _mean(named, people):.1f}", gain * bool(added), f"{error:.1%}"]
        )
    heads = ["added to a real minute", "named from 5 s, %", "gain", "equal error"]
    return {"augmentation": show(heads, rows)}


def sources(bench: Bench) -> dict[str, Cells]:
    """The other data sets are all test material, so validation makes do with mindwriting."""
    rows = [row for name, row in bench.rows.items() if name != "curve"]
    shown = {}
    for source in OTHER_SOURCES[bench.material.split]:
        trial = WindowTrial(bench.material.people_of(source), bench.targets_each)
        gallery = np.array([bench.network.embed([person.first]) for person in trial.people]).T
        cells = _cosine_rows(trial, rows)
        for row_cells, divergences, clips in zip(
            cells,
            _window_divergence_rows(trial, rows),
            [trial.targets, *map(trial.manipulated, rows)],
            strict=True,
        ):
            scores = np.array([bench.network.embed([each]) for each in clips.velocities]) @ gallery
            row_cells += [
                _share(Lineup(scores, clips.people).named, clips.people),
                *divergences[4:],
            ]
        columns = [*COSINES, "network judge, %", *(f"divergence, {kind}" for kind in KINDS_DEG_S)]
        shown[source] = show([f"{source}, {len(trial.people)} people", *columns], cells)
    return shown


TABLES = {
    table.__name__: table
    for table in (embedder, cosine, divergence, judges, curves, realism, augmentation, sources)
}
