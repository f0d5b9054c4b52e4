"""How often the turns that are heard are right, on labelled clips and on made conversations.

TALK holds .wav files, each with an .rttm. LINES is the folder `test` that speak_lines.py writes.
The peer knows when anyone speaks, exactly, and gives it all to whoever speaks most.
"""

import tempfile
from pathlib import Path

import numpy as np
from scipy.io import wavfile
from scipy.optimize import linear_sum_assignment

import evidence
from gazesmith.speech.hear import hear
from gazesmith.speech.transcripts import read_transcript
from gazesmith_blender.protocol.dialogue import Turn, clips_of
from made_talk import RATE_HZ, make_talk, read_voices

STEP_S = 0.01
SCENES = 4  # of each size, and every other one in a noisy room
HEADS = ["speaking or not", "everyone right", "the peer", "number not given", "voices found"]


def speaking(turns, length_s):
    """(speakers, frames), with as many rows as a dialogue can have."""
    time_s, active = (
        np.arange(0, length_s, STEP_S),
        np.zeros((6, round(length_s / STEP_S) + 1), bool),
    )
    for turn in turns:
        active[turn.speaker, slice(*np.searchsorted(time_s, (turn.start_s, turn.end_s)))] = True
    return active


def agreement(found, truth):
    """The shares of each speaker's frames, and of whole frames, that are right once paired off."""
    _, pairing = linear_sum_assignment(truth.astype(float) @ found.T, maximize=True)
    wrong = found[pairing] != truth
    return 1 - wrong.sum() / truth[truth.any(axis=1)].size, 1 - wrong.any(axis=0).mean()


def scored(paths, turns):
    """With the number of speakers given, then the peer's whole frames, then without that number."""
    count = len({turn.speaker for turn in turns})
    told = hear(paths, clips_of(paths), count)
    untold = hear(paths, clips_of(paths)) if len(paths) == 1 else told
    truth = speaking(turns, told.length_s)
    found, guessed = (speaking(each.talk.turns, told.length_s) for each in (told, untold))
    peer = np.pad(truth.any(axis=0, keepdims=True), ((0, 5), (0, 0)))
    shares = *agreement(found, truth), agreement(peer, truth)[1], agreement(guessed, truth)[1]
    return [*shares, len(untold.speakers)]


def labelled(rttm):
    lines = read_transcript(rttm)
    names = sorted({line.speaker for line in lines})
    return [Turn(names.index(line.speaker), line.start_s, line.end_s) for line in lines]


def made(voices, count, seed, as_tracks):
    talk = make_talk(voices, count, 100 * count + seed, in_room=seed % 2)
    with tempfile.TemporaryDirectory() as folder:
        sounds = talk.tracks() if as_tracks else [talk.mixed()]
        paths = [Path(folder, f"{number}.wav") for number in range(len(sounds))]
        for path, sound in zip(paths, sounds, strict=True):
            wavfile.write(path, RATE_HZ, sound)
        return scored(paths, talk.turns)


def row(title, scores):
    shares = [f"{share:.1%}" for share in np.mean(scores, axis=0)[:-1]]
    return [title, *shares, ", ".join(str(each[-1]) for each in scores)]


def main() -> None:
    parser = evidence.parser(__doc__)
    parser.add_argument("talk", type=Path, metavar="TALK")
    parser.add_argument("--lines", type=Path, metavar="LINES")
    asked = parser.parse_args()
    rows, clips = [], []
    for path in sorted(asked.talk.glob("*.wav")):
        turns = labelled(path.with_suffix(".rttm"))
        clips.append(scored([path], turns))
        rows.append(row(f"`{path.stem}`, {len({t.speaker for t in turns})} voices", clips[-1:]))
    rows.append(row("All of those", clips))
    if asked.lines:
        voices = read_voices(asked.lines)
        for count, as_tracks in ((2, 0), (3, 0), (4, 0), (6, 0), (2, 1), (4, 1)):
            title = f"Made, {count} voices, {'a track each' if as_tracks else 'mixed'}"
            rows.append(row(title, [made(voices, count, n, as_tracks) for n in range(SCENES)]))
    evidence.table(asked, "dialogue-turns", ["frames that are right", *HEADS], rows)


if __name__ == "__main__":
    main()
