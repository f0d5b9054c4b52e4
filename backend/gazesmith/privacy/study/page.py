"""A study's private report, as one HTML page that loads nothing and runs nothing."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from string import Template

from gazesmith.privacy.study.checks import FEWEST_PEOPLE, MOST_PEOPLE, Findings
from gazesmith.privacy.study.figures import Figure
from gazesmith.privacy.study.summary import CORRECTION, Check, counted
from gazesmith_blender.core.release import Document

_MOST_ROWS = 2000
_VERDICTS = {
    "linked": "Still names people",
    "doubtful": "Over twice chance, perhaps by luck",
    "not linked": "At most twice chance",
    "too few": f"Too few people to tell: it takes {FEWEST_PEOPLE}",
    "no control": "Cannot tell: it fails on the originals too",
}
_NEEDS = {
    "pictures": "two people who each have two pictures or frames of an open eye",
    "recordings": "two people who each have a recording with some saccades in both halves",
}


def draw_page(report: Document, findings: Findings) -> str:
    """Every text that comes from the study is escaped where it becomes a cell or a caption."""
    kinds = Counter(file["kind"] for file in report["files"])
    tiles = [
        (len(report["participants"]), "participant"),
        *((n, k) for k, n in sorted(kinds.items())),
    ]
    return Template(Path(__file__).with_suffix(".html").read_text("utf-8")).substitute(
        headline=_headline(findings.checks),
        tiles="".join(_tile(count, noun + "s" * (count != 1)) for count, noun in tiles)
        + _tile(len(report["left_out"]), "left out"),
        checks=_checks(findings.checks, kinds),
        most_people=MOST_PEOPLE,
        warnings=_items(each for each in report["warnings"] if each not in report["doubts"]),
        doubts=_items(report["doubts"]),
        assumed=escape(f"{report['assumed']} {CORRECTION}"),
        people=_people(report),
        left_out=_left_out(report["left_out"]),
        figures="".join(
            f"<h3>{escape(name)} → <code>{report['participants'][name]}</code></h3>"
            f'<div class="figures">{"".join(map(_figure, figures))}</div>'
            for name, figures in findings.figures.items()
        ),
        files=_table(["Original", "Result"], [[f["source"], f["output"]] for f in report["files"]]),
        made_by=escape(", ".join(f"{part} {name}" for part, name in report["made_by"].items())),
    )


def _headline(checks: Sequence[Check]) -> str:
    verdicts = Counter(check.verdict for check in checks)
    if verdicts["linked"]:
        by = " and ".join(check.by for check in checks if check.verdict == "linked")
        return f'<p class="headline linked">People can still be named by {by}.</p>'
    if not verdicts["not linked"]:
        return '<p class="headline">The checks cannot tell whether people can be named.</p>'
    if untold := len(checks) - verdicts["not linked"]:
        return (
            f'<p class="headline">No check clearly names people, but {untold} of {len(checks)} '
            "cannot tell.</p>"
        )
    return '<p class="headline not-linked">No check names people at over twice chance.</p>'


def _items(texts: Iterable[str]) -> str:
    return "".join(f"<li>{escape(text)}</li>" for text in texts)


def _tile(count: int, label: str) -> str:
    return f"<div><b>{count:,}</b>{label}</div>"


def _checks(checks: Sequence[Check], kinds: Counter[str]) -> str:
    rows = "".join(
        f"<tr><td>{check.of.capitalize()}, by {check.by}</td><td>{check.people}</td>"
        f"{_bar(check.before, 'before')}{_bar(check.after, 'after')}{_bar(check.chance, 'chance')}"
        f'<td class="{check.verdict.replace(" ", "-")}">{_VERDICTS[check.verdict]}</td></tr>'
        for check in checks
    )
    head = _head(["Check", "People", "Originals", "Results", "Chance", "Verdict"])
    present = {"pictures": kinds["picture"] + kinds["video"], "recordings": kinds["recording"]}
    missing = (of for of in _NEEDS if present[of] and all(check.of != of for check in checks))
    return (f"<table>{head}{rows}</table>" if rows else "") + "".join(
        f'<p class="too-few">Too few people to check the {of}: it takes {_NEEDS[of]}.</p>'
        for of in missing
    )


def _bar(share: float, kind: str) -> str:
    return f'<td class="share">{share:.0%}<i class="{kind}" style="width:{share:.1%}"></i></td>'


def _people(report: Document) -> str:
    files = defaultdict(list)
    for file in report["files"]:
        files[file["participant"]].append(file)
    rows = []
    for name, its in files.items():
        kinds = sorted(Counter(file["kind"] for file in its).items())
        has = ", ".join(counted(count, kind) for kind, count in kinds)
        rows.append([name, report["participants"][name], has, its[0]["source"]])
    return _table(["Participant", "Pseudonym", "Has", "Such as"], rows)


def _left_out(omissions: Sequence[Document]) -> str:
    rows = [[each["file"], "Failed. " * each["failed"] + each["reason"]] for each in omissions]
    if not rows:
        return "<p>Nothing was left out.</p>"
    return "<p>None of these was copied to the results.</p>" + _table(["File", "Why"], rows)


def _figure(figure: Figure) -> str:
    caption = escape(f"{figure.entry.source} → {figure.entry.output}")
    return f"<figure><div>{figure.html}</div><figcaption>{caption}</figcaption></figure>"


def _table(titles: Sequence[str], rows: Sequence[Iterable[str]]) -> str:
    body = "".join(
        "<tr>" + "".join(f"<td>{escape(cell)}</td>" for cell in row) + "</tr>"
        for row in rows[:_MOST_ROWS]
    )
    more = f"<p>The key lists all {len(rows):,}.</p>" * (len(rows) > _MOST_ROWS)
    return f"<table>{_head(titles)}{body}</table>{more}"


def _head(titles: Sequence[str]) -> str:
    return "<tr>" + "".join(f"<th>{title}</th>" for title in titles) + "</tr>"
