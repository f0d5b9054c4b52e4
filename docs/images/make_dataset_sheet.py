"""Makes datasets.jpg: a line for each preset, whose last picture is repeated with its labels."""

import json
import tempfile
from pathlib import Path

from PIL import Image

from gazesmith.dataset.config import PRESETS, load_config
from gazesmith.dataset.make import make_dataset
from gazesmith.dataset.sheets import plain_and_marked
from gazesmith.farm import Farm

PEOPLE, TILE_PX = 4, (320, 240)

sheet = Image.new("RGB", ((PEOPLE + 1) * TILE_PX[0], len(PRESETS) * TILE_PX[1]))
for line, preset in enumerate(PRESETS):
    with tempfile.TemporaryDirectory() as scratch:
        config, folder = Path(scratch, "config.toml"), Path(scratch, "eyes")
        config.write_text("version = 1\n[stills]\nper_session = 1")
        make_dataset(load_config(config, preset=preset, seed=line), PEOPLE, folder, Farm(1))
        rows = map(json.loads, (folder / "metadata.jsonl").read_text().splitlines())
        pairs = [plain_and_marked(folder, row, (640, 480)) for row in rows]
    for column, tile in enumerate([*(plain for plain, _ in pairs), pairs[-1][1]]):
        sheet.paste(tile.reduce(2), (column * TILE_PX[0], line * TILE_PX[1]))
sheet.save(Path(__file__).with_name("datasets.jpg"), quality=88)
