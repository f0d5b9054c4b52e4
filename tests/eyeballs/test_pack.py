"""`gazesmith dataset --eyeballs`: the library on disk, and its assets in Blender."""

import json
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from gazesmith import GazesmithError
from gazesmith.eyeballs.make import describe_eye
from gazesmith.eyeballs.pack import Pack, Packed, make_pack
from gazesmith.farm import Farm
from gazesmith_eye.textures.eye import MADE_BY, build_eye
from gazesmith_eye.textures.glb import encode_glb
from gazesmith_eye.textures.pigment import choose_colour

bpy = pytest.importorskip("bpy", reason="needs the blender extra")

SMALL = {"size_px": 96, "procedural_iris": True}
NAME = "green-13-right"


def pack(folder, count, seed, **options):
    return make_pack(Pack(count, seed, **SMALL | options), folder, Farm(workers=1))


def manifest(folder):
    return json.loads((folder / "eyeballs.json").read_text())


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("[!.]*.*")}


def meshes_and_maps(glb):
    return glb[20 + struct.unpack_from("<I", glb, 12)[0] :]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packs") / "des yeux é"
    # To save a render, it is made over an older eye of its name.
    (folder / "eyeballs").mkdir(parents=True)
    older = describe_eye(build_eye(13, size_px=64), MADE_BY)
    (folder / f"eyeballs/{NAME}.json").write_text(json.dumps(older))
    (folder / f"eyeballs/{NAME}.glb").write_text("older")
    assert make_pack(Pack(1, 13, **SMALL), folder, Farm(1), overwrite=True) == Packed(1, 1)
    return folder


@pytest.fixture
def library(original, tmp_path):
    """A copy, so that nothing can depend on where it was made."""
    return shutil.copytree(original, tmp_path / "moved")


@pytest.mark.slow
def test_eye_k_is_the_eye_of_its_seed(library):
    listed = manifest(library)
    assert (listed["format"], listed["version"]) == ("gazesmith-eyeball-pack", 1)
    assert [(eye["seed"], eye["color"]) for eye in listed["eyes"]] == [(13, choose_colour(13))]
    assert Pack(9, 10).orders()[3] == Pack(1, 13).orders()[0]
    eye = build_eye(13, size_px=96)
    packed = (library / listed["eyes"][0]["files"]["glb"]).read_bytes()
    assert meshes_and_maps(packed) == meshes_and_maps(encode_glb(eye, eye.pngs(), {}))


@pytest.mark.slow
def test_blender_appends_a_described_asset_at_true_size(library, scene):
    with bpy.data.libraries.load(str(library / f"eyeballs/{NAME}.blend"), assets_only=True) as (
        offered,
        taken,
    ):
        assert (offered.objects, offered.materials) == ([NAME], [])
        taken.objects = [NAME]
    (eye,) = taken.objects
    about = eye.asset_data
    assert {tag.name for tag in about.tags} == {"eye", "right", "green"}
    assert "person 13" in about.description
    assert (
        f"{about.catalog_id}:Eyeballs/Green:" in (library / "blender_assets.cats.txt").read_text()
    )
    maps = [image for image in bpy.data.images if image.source == "FILE"]
    assert [(tuple(image.size), bool(image.packed_file)) for image in maps] == [((96, 96), 1)] * 4

    rest, dilated = (
        np.array([point.co for point in key.data]) * 1000 for key in eye.data.shape_keys.key_blocks
    )
    assert np.ptp(rest[:, 0]) == pytest.approx(24, abs=0.05)
    assert rest[0] == pytest.approx((0, -12.9, 0), abs=0.05)  # the cornea's apex
    rim = np.linalg.norm(dilated - rest, axis=1).argmax()
    assert [np.hypot(*points[rim, ::2]) for points in (rest, dilated)] == pytest.approx([1.75, 4])
    assert eye.data.shape_keys.key_blocks["pupil_dilate"].value == 0

    shown = np.reshape(eye.preview.image_pixels_float[:], (256, 256, 4))[::-1]
    saved = np.array(Image.open(library / f"eyeballs/{NAME}.png")) / 255
    assert np.abs(shown - saved)[saved[..., 3] == 1].max() < 0.01
    red, green, blue, _ = shown[150:175, 100:135].mean((0, 1))
    assert green > 1.3 * blue and green > 0.95 * red and green > 0.2
    assert shown[0, 0, 3] == 0 and shown[128, 122, :3].max() < 0.1


@pytest.mark.slow
def test_a_second_run_makes_only_what_is_missing_and_keeps_edits(library):
    (library / f"eyeballs/{NAME}.blend").write_bytes(b"an artist's own")
    catalogue = library / "blender_assets.cats.txt"
    catalogue.write_text(catalogue.read_text().replace("Eyeballs/Blue:", "Cast/Hero:"))
    before = contents(library)
    for name in (f"eyeballs/{NAME}.glb", f"eyeballs/{NAME}.png", "eyeballs.json", "eyeballs.jpg"):
        (library / name).unlink()
    (half_written := library / "eyeballs/.0123456789ab.part.blend").touch()
    assert pack(library, 1, 13) == Packed(made=1, total=1)
    assert not half_written.exists()
    assert contents(library) == before


@pytest.mark.slow
def test_overwrite_makes_an_eye_again_at_another_size(original):
    assert manifest(original)["eyes"][0]["size_px"] == 96
    assert (original / f"eyeballs/{NAME}.glb").read_bytes().startswith(b"glTF")


def test_a_pack_of_the_first_format_is_taken_up_as_it_is(tmp_path):
    stored = Path(__file__).parent / "stored" / "pack-1"
    folder = shutil.copytree(stored, tmp_path / "pack")
    files = manifest(folder)["eyes"][0]["files"]
    (folder / files["blend"]).touch()
    (folder / files["glb"]).touch()
    Image.new("RGBA", (256, 256)).save(folder / files["png"])
    assert make_pack(Pack(1, 21), folder, Farm()) == Packed(made=0, total=1)
    assert contents(stored).items() <= contents(folder).items()


def test_someone_elses_picture_is_not_taken_for_the_contact_sheet(tmp_path):
    (tmp_path / "eyeballs.jpg").write_text("mine")
    with pytest.raises(GazesmithError, match="is not a pack's"):
        pack(tmp_path, 1, 13)
    assert (tmp_path / "eyeballs.jpg").read_text() == "mine"


@pytest.mark.slow
def test_a_studios_own_catalogue_is_added_to(library):
    own = "VERSION 1\r\n\r\n313ea471-7c81-4de6-af81-fb04c3535d0e:Décors:Décors"
    (library / "blender_assets.cats.txt").write_bytes(own.encode("utf-8-sig"))
    assert pack(library, 1, 13).made == 0
    lines = (library / "blender_assets.cats.txt").read_text("utf-8").splitlines()
    assert lines[:3] == own.splitlines()
    assert [line.split(":")[1] for line in lines[3:5]] == ["Eyeballs", "Eyeballs/Blue"]


@pytest.mark.parametrize(
    ("options", "name", "content", "cause"),
    [
        ({"size_px": 128}, None, "", "with 96 px maps"),
        ({"procedural_iris": False}, None, "", "a procedural iris"),
        ({}, f"eyeballs/{choose_colour(12)}-12-right.glb", "mine", "is not a pack's"),
        ({}, "eyeballs.json", '["mine"]', "not a pack's manifest"),
        ({}, "eyeballs.json", '{"format": "gazesmith-eyeball-pack", "version": 2}', "version"),
        ({}, f"eyeballs/{NAME}.json", '{"format": "gazesmith-eyeball", "version": 1}', "no valid"),
    ],
)
@pytest.mark.slow
def test_a_folder_that_holds_something_else_is_left_alone(library, options, name, content, cause):
    if name:
        (library / name).write_text(content)
    before = contents(library)
    with pytest.raises(GazesmithError, match=cause):
        pack(library, 3, 12, **options)
    assert contents(library) == before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"count": 10_001}, "number of eyeballs"),
        ({"count": 2, "seed": 2**31 - 1}, "would end at seed 2147483648"),
        ({"count": 1, "size_px": 8192}, "maps' size"),
        ({"count": 1, "color": "../red"}, "colour"),
        ({"count": 1, "side": "up"}, "left, right or both"),
    ],
)
def test_an_impossible_pack_is_refused(options, cause):
    with pytest.raises(GazesmithError, match=cause):
        Pack(**options)


def test_pairs_and_typed_colours_have_plain_names():
    orders = Pack(1, 5, "Central: #5B7F3A, gray", side="both").orders()
    assert [order.name for order in orders] == [
        f"central-5b7f3a-grey-5-{side}" for side in ("right", "left")
    ]
