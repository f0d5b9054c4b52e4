"""Other programs read our outputs, so the same commands still write every key and column."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from gazesmith_blender.protocol import transport
from support.curves import run_cli

STORED = Path(__file__).parent / "stored" / "0.2.0"

OUTPUTS = {
    "enrich looks.csv -o enriched.csv --style style.toml --rate 60": (
        "enriched.csv",
        "enriched.csv.json",
    ),
    "eye trace -o traced --pose 10 -5 0 --lids 0 --seed 3": ("traced/eye.json",),
    "eye make -o eyeball --size 64 --procedural-iris": ("eyeball/eyeball.json",),
    "eye measure eye.mp4 -o measured --focal-px 380": (
        "measured/measure.json",
        "measured/eyes.csv",
        "measured/gaze.csv",
    ),
    "anonymize eye.mp4 -o anonymized/eye.mp4 --seed 3": ("anonymized/eye.mp4.json",),
}
# This record is shared with the result, so its seed went to the key.
WITHDRAWN = {"anonymized/eye.mp4.json": {(".seed", "float")}}


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    for name in ("looks.csv", "style.toml", "eye.mp4"):
        shutil.copy(STORED / name, tmp_path)
    monkeypatch.chdir(tmp_path)

    def succeed(command):
        status, printed = run_cli(monkeypatch, capsys, *command.split())
        assert status == 0, printed

    return succeed


def layout(path):
    """A table's columns by their places, or the path and the type of each value in a JSON file."""
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".csv":
        return set(enumerate(text.splitlines()[0].split(",")))
    return set(leaves(json.loads(text)))


def leaves(value, path=""):
    if isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from leaves(item, f"{path}[]")
    else:
        yield path, "float" if type(value) is int else type(value).__name__


@pytest.mark.slow
@pytest.mark.parametrize("command", OUTPUTS, ids=lambda command: OUTPUTS[command][0])
def test_outputs_only_grow(run, command):
    run(command)
    for name in OUTPUTS[command]:
        assert layout(STORED / name) - layout(Path(name)) == WITHDRAWN.get(name, set()), name


@pytest.mark.slow
def test_a_seed_is_still_the_same_anatomy(run):
    run("eye trace -o traced --pose 10 -5 0 --lids 0 --seed 3")
    then, now = (np.asarray(Image.open(root / "traced/labels.png")) for root in (STORED, Path()))
    assert (then != now).mean() < 1e-4


def test_a_connection_file_opens_whole():
    connection = transport.read_connection(STORED / "connection.json")
    assert (connection.port, connection.token, connection.instance) == (1, "expired", "gone")
