"""Speak some lines in sixteen voices, for `dialogue_turns.py` to build conversations from.

Run it in an environment of its own, with onnxruntime, piper-tts (for its phonemes) and
huggingface-hub. VOICES is the folder `voices` of the npm package kokoro-js. It takes a few minutes.
"""

import argparse
import json
import os
import wave
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download

MODEL = "onnx-community/Kokoro-82M-v1.0-ONNX"
RATE_HZ = 24_000
VOICES = {
    "tune": "af_bella af_nova af_sarah bf_emma am_adam am_liam am_puck bm_george",
    "test": "af_heart af_kore af_river bf_isabella am_eric am_michael am_onyx bm_fable",
}
LINES = (
    "Where were you last night?",
    "I told you already, the ferry was late, and nobody would drive me.",
    "No, never.",
    "That is not what the harbour master says.",
    "We could sell the boat, I suppose, but then what would we live on?",
    "Are you sure?",
    "Give me one more week, and I will find the money.",
    "She kept the letters in a tin under the stairs for thirty years.",
    "Well, somebody opened it.",
    "Right.",
    "If the weather holds until Friday, we can still make the crossing.",
    "I don't believe a word of it.",
)
LINES_EACH = 7


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("voices", type=Path, metavar="VOICES")
    parser.add_argument("output", type=Path, metavar="OUTPUT")
    asked = parser.parse_args()
    speak(asked.voices, asked.output)


def speak(voices: Path, output: Path) -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read as it loads
    import onnxruntime
    from piper.phonemize_espeak import EspeakPhonemizer

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    model = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"), options)
    tokenizer = json.loads(Path(hf_hub_download(MODEL, "tokenizer.json")).read_bytes())
    vocabulary, phonemizer = tokenizer["model"]["vocab"], EspeakPhonemizer()
    for split, names in VOICES.items():
        for place, name in enumerate(names.split()):
            styles = np.fromfile(voices / f"{name}.bin", np.float32).reshape(-1, 1, 256)
            (output / split / name).mkdir(parents=True, exist_ok=True)
            for number in range(LINES_EACH):
                line = LINES[(5 * place + number) % len(LINES)]
                phonemes = [each for part in phonemizer.phonemize("en-us", line) for each in part]
                ids = [vocabulary[each] for each in phonemes if each in vocabulary]
                given = {"input_ids": [[0, *ids, 0]], "style": styles[len(ids)], "speed": [1.0]}
                [samples] = model.run(None, given)
                with wave.open(str(output / split / name / f"{number}.wav"), "wb") as file:
                    file.setparams((1, 2, RATE_HZ, 0, "NONE", ""))
                    file.writeframes((samples.clip(-1, 1) * 32767).astype("<i2").tobytes())


if __name__ == "__main__":
    main()
