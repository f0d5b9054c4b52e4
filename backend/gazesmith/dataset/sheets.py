"""Pictures about a dataset: a contact sheet, and a drawing of its axes."""

import io
import math
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

Row = dict[str, Any]

COLUMNS = 6
_TILE_PX = 256
_PANEL_PX = 1120, 840  # each half of the axes' drawing, at twice its final size
_TINTS = np.array([[0, 0, 0], [60, 130, 255], [40, 220, 120], [255, 70, 160]], np.float32)
_OPTICAL, _VISUAL, _GLINT, _INK = "#00c8ff", "#ffb000", "#ff3030", "#202020"


def contact_sheet(folder: Path, rows: list[Row]) -> bytes:
    """Each line of pictures is followed by the same with their labels."""
    columns = min(len(rows), COLUMNS)
    sheet = None
    for place, row in enumerate(rows):
        plain, marked = (
            picture.reduce(2) for picture in plain_and_marked(folder, row, (2 * _TILE_PX,) * 2)
        )
        width, height = plain.width + 2, plain.height + 2
        lines = 2 * math.ceil(len(rows) / columns)
        sheet = sheet or Image.new("RGB", (columns * width, lines * height), "white")
        line, column = divmod(place, columns)
        caption = " ".join(str(row[key]) for key in ("index", "side", "event") if key in row)
        ImageDraw.Draw(marked).text(
            (4, 2), caption, font=_font(12), stroke_width=1, stroke_fill=_INK
        )
        sheet.paste(plain, (column * width + 1, 2 * line * height + 1))
        sheet.paste(marked, (column * width + 1, (2 * line + 1) * height + 1))
    assert sheet is not None
    return _png(sheet)


def axes_drawing(folder: Path, row: Row) -> bytes:
    """One item's picture with its axes, beside its eye and camera from above."""
    drawing = Image.new("RGB", (2 * _PANEL_PX[0], _PANEL_PX[1]), "white")
    drawing.paste(plain_and_marked(folder, row, _PANEL_PX)[1])
    pen = ImageDraw.Draw(drawing)
    _arrow(pen, (30, 30), (150, 0), "white", "x px", width=6)
    _arrow(pen, (30, 30), (0, 150), "white", "y px", width=6)

    def flat(direction: ArrayLike) -> Any:
        """From above, with the face looking down the page."""
        x, _, z = np.asarray(direction)
        return np.array([x, z]) / max(math.hypot(x, z), 1e-9)

    def circle(centre: Any, radius: float, **style: Any) -> None:
        pen.ellipse([*centre - radius, *centre + radius], width=4, **style)

    rotation, origin = np.array(row["camera"]["rotation"]), np.array([1.5 * _PANEL_PX[0], 290])
    optical, visual = (flat(row[name] @ rotation) for name in ("optical_axis", "visual_axis"))
    centre = origin - (0, 130)
    circle(centre + 62 * optical, 72, outline=_INK, fill="#dff4fb")
    circle(centre, 118, outline=_INK, fill="white")
    circle(centre, 5, fill=_INK)
    pen.text((centre[0] + 135, centre[1] - 50), f"{row['side']} eye, from above", _INK, _font(30))
    _arrow(pen, centre, 290 * optical, _OPTICAL, "")
    _arrow(pen, centre + 90 * optical, 250 * visual, _VISUAL, "")
    _arrow(pen, origin, (210, 0), _INK, "head x")
    _arrow(pen, origin, (0, 300), _INK, "head z")
    lens = origin + 460 * flat(row["camera"]["position_mm"])
    circle(lens, 14, fill="#7030a0")
    _arrow(pen, lens, 130 * flat(rotation[0]), "#7030a0", "camera x")
    _arrow(pen, lens, 130 * flat(rotation[2]), "#7030a0", "camera z")
    legend = [("optical axis", _OPTICAL), ("visual axis", _VISUAL), ("glints", _GLINT)]
    legend += [("head y is up", _INK), ("camera y is down", "#7030a0"), ("not to scale", "grey")]
    for line, (text, colour) in enumerate(legend):
        pen.text((_PANEL_PX[0] + 30, 20 + 42 * line), text, colour, _font(30))
    return _png(drawing.reduce(2))


def plain_and_marked(
    folder: Path, row: Row, box_px: tuple[int, int]
) -> tuple[Image.Image, Image.Image]:
    with (
        Image.open(folder / row["file_name"]) as picture,
        Image.open(folder / row["mask_file_name"]) as mask,
    ):
        zoom = min(box_px[0] / picture.width, box_px[1] / picture.height)
        size = max(round(zoom * picture.width), 2), max(round(zoom * picture.height), 2)
        plain = picture.resize(size, Image.Resampling.BILINEAR).convert("RGB")
        regions = np.asarray(mask.resize(size, Image.Resampling.NEAREST))
    tinted = np.array(plain)
    inside = regions > 0
    tinted[inside] = 0.72 * tinted[inside] + 0.28 * _TINTS[regions[inside]]

    def placed(x: float, y: float) -> Any:
        return (np.array([x, y]) + 0.5) * zoom - 0.5

    for ellipse in filter(None, (row["pupil"], row["iris"])):
        lengths = 2 * zoom * ellipse["a"], 2 * zoom * ellipse["b"]
        box = tuple(placed(ellipse["x"], ellipse["y"])), lengths, ellipse["deg"]
        cv2.ellipse(tinted, box, (255, 255, 255), 1, cv2.LINE_AA)
    marked = Image.fromarray(tinted)
    pen = ImageDraw.Draw(marked)
    for glint in row["glints"]:
        if glint["seen"]:
            centre = placed(glint["x"], glint["y"])
            pen.ellipse([*centre - 6, *centre + 6], outline=_GLINT, width=2)
    if pupil := row["pupil"]:
        for name, colour in (("optical_axis", _OPTICAL), ("visual_axis", _VISUAL)):
            step = 0.35 * max(size) * np.array(row[name][:2])
            _arrow(pen, placed(pupil["x"], pupil["y"]), step, colour, "")
    return plain, marked


def _arrow(
    pen: ImageDraw.ImageDraw, start: Any, step: Any, colour: str, text: str, width: int = 4
) -> None:
    tail, run = complex(*start), complex(*step)
    tip, back = tail + run, -4 * width * run / max(abs(run), 1e-9)
    for end in (tail, tip + back * (1 + 0.5j), tip + back * (1 - 0.5j)):
        pen.line([tip.real, tip.imag, end.real, end.imag], colour, width)
    if text:
        pen.text((tip.real + 14, tip.imag), text, colour, _font(30), anchor="lm")


def _font(size_px: int) -> Any:
    return ImageFont.load_default(size_px)


def _png(picture: Image.Image) -> bytes:
    content = io.BytesIO()
    picture.save(content, "PNG", compress_level=1)
    return content.getvalue()
