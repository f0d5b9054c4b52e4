"""A pack of eyeballs, made on any number of workers, in a folder that is a Blender asset library.

No eye's file is replaced unasked, and the catalogue is only added to: both may have been edited.
"""

import json
import re
import uuid
from collections.abc import Callable, Mapping
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from gazesmith.core.errors import GazesmithError
from gazesmith.core.text import read_text
from gazesmith.core.version import __version__
from gazesmith.eyeballs import make
from gazesmith.eyeballs.blank import BLANK, Asset, fill_blank
from gazesmith.farm import Farm, run_tasks, stop_if_abandoned
from gazesmith.shots.blender import Blender, blender_command
from gazesmith_blender.core.errors import WouldReplaceError
from gazesmith_blender.core.files import (
    atomic_path,
    check_output,
    check_output_folder,
    claim_folder,
    sweep,
)
from gazesmith_eye.anatomy import Side
from gazesmith_eye.errors import check_range
from gazesmith_eye.png import encode_png
from gazesmith_eye.textures.eye import MADE_BY, MAX_SEED, MAX_SIZE_PX, MIN_SIZE_PX, Eye, build_eye
from gazesmith_eye.textures.pigment import NAMES, choose_colour, parse_colour

MAX_COUNT = 10_000
_SIDES: dict[str, list[Side]] = {"right": ["right"], "left": ["left"], "both": ["right", "left"]}

FORMAT, FORMAT_VERSION = "gazesmith-eyeball-pack", 1
EYES, CATALOGUE = "eyeballs", "blender_assets.cats.txt"
MANIFEST, SHEET = "eyeballs.json", "eyeballs.jpg"
_SUFFIXES = (".json", ".blend", ".glb", ".png")  # the record first: it says what the rest must be
_RECORD_TYPES = {"seed": int, "side": str, "color": str, "size_px": int, "made_by": dict}
_MAX_TEXT_BYTES = 100_000_000

_ROOT, _OTHER = "Eyeballs", "Other"
_CATALOGUE_IDS = {
    path: uuid.uuid5(uuid.NAMESPACE_OID, f"gazesmith {path}")
    for path in (_ROOT, *(f"{_ROOT}/{name.title()}" for name in (*NAMES, _OTHER)))
}
_SHEET_EYES, _SHEET_COLUMNS, _CAPTION_PX = 96, 6, 26
_CELL_PX = 256


@dataclass(frozen=True)
class Order:
    """One eye."""

    seed: int
    side: Side
    color: str
    size_px: int
    procedural_iris: bool

    @property
    def colour_words(self) -> list[str]:
        return re.findall("[a-z0-9]+", self.color.lower().replace("gray", "grey"))[:3]

    @property
    def name(self) -> str:
        return "-".join([*self.colour_words, str(self.seed), self.side])


@dataclass(frozen=True)
class Pack:
    """Eye k is `make_eye` with `seed + k`. With both sides, it is a pair."""

    count: int
    seed: int = 0
    color: str | None = None
    size_px: int = 2048
    side: str = "right"
    procedural_iris: bool = False

    def __post_init__(self) -> None:
        if self.side not in _SIDES:
            raise GazesmithError(f"The side is {self.side!r}. It must be left, right or both.")
        with make.refusing_impossible_eyes():
            check_range("number of eyeballs", self.count, 1, MAX_COUNT)
            check_range("seed", self.seed, 0, MAX_SEED)
            check_range("maps' size", self.size_px, MIN_SIZE_PX, MAX_SIZE_PX, "px")
            if self.color is not None:
                parse_colour(self.color, "right")
        if (last := self.seed + self.count - 1) > MAX_SEED:
            raise GazesmithError(
                f"The pack would end at seed {last}, and the last is {MAX_SEED}. Start lower."
            )

    def orders(self) -> list[Order]:
        return [
            Order(seed, side, self.color or choose_colour(seed), self.size_px, self.procedural_iris)
            for seed in range(self.seed, self.seed + self.count)
            for side in _SIDES[self.side]
        ]


@dataclass(frozen=True)
class Packed:
    made: int
    total: int  # with those of other runs


def make_pack(
    pack: Pack,
    folder: Path,
    farm: Farm,
    blender: Path | None = None,
    progress: Callable[[float], None] = lambda fraction: None,
    overwrite: bool = False,
) -> Packed:
    """Add to the library in `folder` whatever it lacks of the pack."""
    check_output_folder(folder)
    if farm.scheduler is None:
        blender_command(blender)  # raises if there is none
    with claim_folder(folder):
        library = _Library(folder, overwrite)
        missing = [order for order in pack.orders() if not library.has(order)]
        sweep(folder / EYES)
        library.write_catalogue()
        with closing(run_tasks(partial(_make_asset, blender), missing, farm)) as results:
            for done, finished in enumerate(results, 1):
                library.add(finished.task, finished.result())
                progress(done / len(missing))
        return Packed(len(missing), library.write_index())


def _make_asset(program: Path | None, order: Order) -> dict[str, bytes]:
    """One eye's files, by suffix. They travel back, so that a worker needs no shared disk."""
    from gazesmith_eye.textures.glb import encode_glb  # slow to load, and only workers need it

    grow = make.iris_grower(order.procedural_iris)
    eye = build_eye(order.seed, order.color, order.size_px, order.side, grow=grow)
    pngs = eye.pngs()
    record = make.describe_eye(eye, make.eye_made_by(order.procedural_iris))
    files = {".glb": encode_glb(eye, pngs, record)}
    asset = _describe_asset(order, eye, pngs)
    with Blender(program, watch=stop_if_abandoned) as blender:
        blend, preview = blender.scratch / "eye.blend", blender.scratch / "eye.png"
        blend.write_bytes(fill_blank(asset, order.side))
        arguments = {"blend": blend, "preview": preview}
        version = blender.call("gazesmith.shots.scenes.render:render_preview", arguments)
        with Image.open(preview) as picture:  # Blender's own file is stamped with the time
            files[".png"] = encode_png(np.array(picture))
            asset = replace(asset, preview=np.array(picture.convert("RGBa"))[::-1])
    files[".blend"] = fill_blank(asset, order.side)
    record["made_by"]["blender"] = version
    return files | {".json": json.dumps(record, indent=2).encode() + b"\n"}


def _describe_asset(order: Order, eye: Eye, pngs: Mapping[str, bytes]) -> Asset:
    """What the Asset Browser shows of an eye and finds it by, but for the preview."""
    words = order.colour_words
    shelf = words[0] if words[0] in NAMES else _OTHER
    iris = "procedural" if order.procedural_iris else "ControlEye"
    return Asset(
        name=order.name,
        description=(
            f"The {order.side} eye of imaginary person {order.seed}: {' '.join(words)}, with a "
            f"{iris} iris and {order.size_px} px maps. True size, looking along -Y. "
            "The shape key pupil_dilate opens the pupil."
        ),
        author=f"Gazesmith {__version__}",
        catalog_id=_CATALOGUE_IDS[f"{_ROOT}/{shelf.title()}"],
        tags=tuple(dict.fromkeys(["eye", order.side, *words])),
        pngs=pngs,
        iris_rgb=tuple((np.median(eye.iris.colour[::8, ::8], axis=(0, 1)) / 255) ** 2.2),
        preview=BLANK.preview,
    )


class _Library:
    def __init__(self, folder: Path, overwrite: bool = False) -> None:
        """Refuses a folder with files of our names that are not ours. Writes nothing."""
        self._folder, self._overwrite = folder, overwrite
        self._replaced: set[str] = set()
        check_output_folder(folder / EYES)
        for name in (CATALOGUE, MANIFEST, SHEET):
            check_output(folder / name)
        with suppress(WouldReplaceError) if overwrite else nullcontext():
            if (folder / MANIFEST).exists():
                _read(folder / MANIFEST, FORMAT, FORMAT_VERSION, "a pack's manifest")
            elif (folder / SHEET).exists():
                raise WouldReplaceError(f"{folder / SHEET} is not a pack's.")
        self._records = {}
        for path in folder.glob(f"{EYES}/[!.]*.json"):
            with suppress(WouldReplaceError):  # it is someone's own, and `has` looks at its name
                self._records[path.stem] = _read_record(path)

    def has(self, order: Order) -> bool:
        """Whether all its files are there. Raises if something else has its name."""
        if cause := self._in_the_way(order):
            if not self._overwrite:
                raise WouldReplaceError(cause)
            self._replaced.add(order.name)
            return False
        return self._is_whole(order.name)

    def _in_the_way(self, order: Order) -> str | None:
        if (record := self._records.get(order.name)) is None:
            taken = filter(Path.exists, (self._path(order.name, suffix) for suffix in _SUFFIXES))
            return next((f"{path} is not a pack's." for path in taken), None)
        procedural = record["made_by"].get("iris") == MADE_BY["iris"]
        if (record["size_px"], procedural) == (order.size_px, order.procedural_iris):
            return None
        return (
            f"{self._folder} already has {order.name}, with {record['size_px']} px maps and "
            f"a {'procedural' if procedural else 'ControlEye'} iris."
        )

    def add(self, order: Order, files: Mapping[str, bytes]) -> None:
        if order.name in self._replaced:
            self._records.pop(order.name, None)
            for suffix in reversed(_SUFFIXES):
                self._path(order.name, suffix).unlink(missing_ok=True)
        for suffix in _SUFFIXES:
            if not (path := self._path(order.name, suffix)).is_file():
                _write(path, files[suffix])
        self._records.setdefault(order.name, json.loads(files[".json"]))

    def write_catalogue(self) -> None:
        path = self._folder / CATALOGUE
        text = read_text(path, _MAX_TEXT_BYTES, "a catalogue") if path.exists() else ""
        lacking = [
            f"{key}:{shelf}:{shelf.replace('/', '-')}"
            for shelf, key in _CATALOGUE_IDS.items()
            if str(key) not in text
        ]
        if lacking:
            lines = text.splitlines() if text.strip() else ["VERSION 1", ""]
            _write(path, "\n".join([*lines, *lacking, ""]).encode())

    def write_index(self) -> int:
        """Write the manifest and the contact sheet of every whole eye here, and count them."""
        eyes: list[dict[str, Any]] = [
            {"name": name}
            | {key: record[key] for key in _RECORD_TYPES}
            | {"files": {suffix[1:]: f"{EYES}/{name}{suffix}" for suffix in _SUFFIXES}}
            for name, record in self._records.items()
            if self._is_whole(name)
        ]
        eyes.sort(key=lambda eye: (eye["seed"], eye["color"], eye["side"] == "left", eye["name"]))
        manifest = {"format": FORMAT, "version": FORMAT_VERSION, "eyes": eyes}
        _write(self._folder / MANIFEST, json.dumps(manifest, indent=2).encode() + b"\n")
        sheet = _contact_sheet([self._path(eye["name"], ".png") for eye in eyes[:_SHEET_EYES]])
        with atomic_path(self._folder / SHEET) as scratch:
            sheet.save(scratch, quality=92)
        return len(eyes)

    def _is_whole(self, name: str) -> bool:
        return all(self._path(name, suffix).is_file() for suffix in _SUFFIXES)

    def _path(self, name: str, suffix: str) -> Path:
        return self._folder / EYES / f"{name}{suffix}"


def _write(path: Path, content: bytes) -> None:
    with atomic_path(path) as scratch:
        scratch.write_bytes(content)


def _read_record(path: Path) -> dict[str, Any]:
    record = _read(path, make.FORMAT, make.FORMAT_VERSION, "an eyeball's record")
    for key, kind in _RECORD_TYPES.items():
        if not isinstance(record.get(key), kind):
            raise GazesmithError(f"{path} has no valid {key}. Delete it to have it made again.")
    return record


def _read(path: Path, name: str, version: int, what: str) -> dict[str, Any]:
    try:
        content = json.loads(read_text(path, _MAX_TEXT_BYTES, what))
    except (ValueError, RecursionError):
        content = None
    if not isinstance(content, dict) or content.get("format") != name:
        raise WouldReplaceError(f"{path} is not {what}.")
    if content.get("version") != version:
        raise GazesmithError(
            f"{path} is from another version of Gazesmith. Upgrade, or choose another folder."
        )
    return content


def _contact_sheet(previews: list[Path]) -> Image.Image:
    columns, height_px = min(len(previews), _SHEET_COLUMNS), _CELL_PX + _CAPTION_PX
    rows = -(-len(previews) // columns)
    sheet = Image.new("RGB", (columns * _CELL_PX, rows * height_px), "#24272c")
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(15)
    for index, path in enumerate(previews):
        left, top = index % columns * _CELL_PX, index // columns * height_px
        try:
            with Image.open(path) as stored:
                preview = stored.convert("RGBA").resize((_CELL_PX, _CELL_PX))
        except OSError as error:
            raise GazesmithError(
                f"{path} is not a picture. Delete it to have it made again."
            ) from error
        sheet.paste(preview, (left, top), preview)
        draw.text((left + _CELL_PX // 2, top + _CELL_PX), path.stem, "#d0d4da", font, anchor="ma")
    return sheet
