"""Contact, looks away, blinks and nods in acted dialogues, measured on the CSV's own columns.

The turns are drawn: short lines as in a film, and long turns as in the studies behind the norms.
"""

import tempfile
from pathlib import Path

import numpy as np

import evidence
import gazesmith
from gazesmith.gaze.track import runs

RATE_HZ = 100
LENGTH_S = 300
SEEDS = 3
SCENES = {"film lines": (2, 2.5), "long turns": (2, 10.0), "four people": (4, 5.0)}  # median turn
SHORTEST_AWAY_S = 0.3  # less is a shift from face to face
NORMS = {
    "Contact while listening": "75%",
    "Contact while speaking": "40% to 71%",
    "Both in contact": "30%",
    "Turns that open with a look away": "73%",
    "Turns that end in contact": "most",
    "A look away while speaking lasts": "2.0 to 3.5 s",
    "A look away while listening lasts": "1.1 s",
    "Blinks a minute": "26",
    "Blinks a minute while speaking": "",
    "Blinks a minute while listening": "",
}


def write_turns(path, count, median_s, seed):
    rng, now_s, speaker, rows = np.random.default_rng(seed), 1.0, 0, []
    while now_s < LENGTH_S:
        length_s = median_s * rng.lognormal(0, 0.5)
        rows.append(f"SPEAKER made 1 {now_s:.2f} {length_s:.2f} <NA> <NA> p{speaker} <NA> <NA>\n")
        now_s += length_s + rng.exponential(0.45) + 0.05
        speaker = (speaker + rng.integers(1, count)) % count
    path.write_text("".join(rows))


def measured(tracks):
    """For one dialogue, in the order of NORMS."""
    speaking, contact, shut = (
        np.array([track.columns[name] > 0.5 for track in tracks])
        for name in ("speaking", "contact", "blink")
    )
    listening = speaking.any(axis=0) & ~speaking
    blinks = np.diff(shut.astype(int), prepend=0) > 0
    turns = [(me, *span) for me, own in enumerate(speaking) for span in runs(own)]
    looks = [
        (
            speaking[me, (start + stop) // 2],
            speaking[me, start:stop].any(),
            (stop - start) / RATE_HZ,
        )
        for me, own in enumerate(contact)
        for start, stop in runs(~own)
        if stop - start > SHORTEST_AWAY_S * RATE_HZ
    ]
    return [
        contact[listening].mean(),
        contact[speaking].mean(),
        contact.all(axis=0).mean() if len(tracks) == 2 else np.nan,
        np.mean([contact[me, start:][: RATE_HZ // 2].mean() < 0.5 for me, start, _ in turns]),
        np.mean([contact[me, :stop][-RATE_HZ // 2 :].mean() > 0.5 for me, _, stop in turns]),
        np.mean([length_s for speaks, _, length_s in looks if speaks]),
        np.mean([length_s for _, touches, length_s in looks if not touches]),
        *(60 * RATE_HZ * each.mean() for each in (blinks, blinks[speaking], blinks[listening])),
    ]


def acted(count, median_s, seed):
    with tempfile.TemporaryDirectory() as folder:
        write_turns(path := Path(folder, "turns.rttm"), count, median_s, seed)
        return [*gazesmith.converse(path, rate_hz=RATE_HZ, seed=10 * seed).tracks.values()]


def main() -> None:
    asked = evidence.parser(__doc__).parse_args()
    columns = [
        np.mean([measured(acted(*scene, seed)) for seed in range(SEEDS)], axis=0)
        for scene in SCENES.values()
    ]
    forms = ["{:.0%}"] * 5 + ["{:.1f} s"] * 2 + ["{:.0f}"] * 3
    rows = [
        [title, *("" if np.isnan(value) else form.format(value) for value in values), norm]
        for (title, norm), form, *values in zip(NORMS.items(), forms, *columns, strict=True)
    ]
    evidence.table(asked, "dialogue-acting", ["", *SCENES, "people"], rows)


if __name__ == "__main__":
    main()
