"""Frames a second of `eye measure` and `anonymize` on a real 640 × 480 video, from file to file.

The peer, which neither decodes nor encodes, is pupil-detectors (see judges/requirements.txt).
"""

import tempfile
from itertools import islice
from pathlib import Path

import evidence
import judges
import timing
from gazesmith import anonymize
from gazesmith.capture.eye_measure import write_measurements
from gazesmith.media.video import read_video, write_video_like

VIDEO, FIRST_FRAME, FRAMES = "meye/me01.mp4", 100, 200


def excerpt(eyes: Path, folder: Path, frames: int = FRAMES) -> Path:
    clip, target = read_video(eyes / VIDEO), folder / "excerpt.mp4"
    with target.open("wb") as file, write_video_like(clip, file, target.suffix) as writer:
        for frame in islice(clip.frames(), FIRST_FRAME, FIRST_FRAME + frames):
            writer.write(frame.picture, frame.time, frame.duration)
    return target


def main() -> None:
    asked = timing.parser(__doc__, "eyes").parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        video = excerpt(asked.eyes, folder)
        pictures = [frame.picture for frame in read_video(video).frames()]

        def replace_eye(mode: str, movement: str = "keep") -> None:
            result = folder / f"{mode}-{movement}.mp4"
            anonymize(
                video, result, mode=mode, movement=movement, seed=0, device="cpu", overwrite=True
            )

        works = {
            "`eye measure`": lambda: write_measurements(video, folder / "measured"),
            "pupil-detectors": lambda: judges.find_pupils(pictures, in_sequence=True),
            "`anonymize`, iris": lambda: replace_eye("iris"),
            "`anonymize`, full": lambda: replace_eye("full"),
            "`anonymize`, full, movement replaced": lambda: replace_eye("full", "replace"),
        }
        times_s = timing.medians_s(works, asked.runs)
    rows = [[title, FRAMES, f"{FRAMES / each:.1f}"] for title, each in times_s.items()]
    evidence.table(asked, "video-speed", ["warm", "frames", "a second"], rows)


if __name__ == "__main__":
    main()
