import numpy as np
import pytest

import gazesmith
from gazesmith.gaze.write import write_table
from gazesmith.media import pictures
from gazesmith.server import anonymize
from gazesmith_blender.connection import anonymizing, client
from gazesmith_blender.core.errors import AddonError
from gazesmith_blender.protocol import transport, wire
from support.curves import looks
from support.eye_pictures import eye_picture
from support.videos import save_video

BLACK = np.zeros((32, 32), np.uint8)
PNG = wire.File("a.png", pictures.encode_picture(BLACK, ".png"))


def ignore(fraction):
    pass


def tree(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


@pytest.mark.slow
def test_a_study_comes_back_as_the_command_writes_it(server, tmp_path):
    source, served, here = (tmp_path / name for name in ("in", "served", "here"))
    write_table(looks(0.75), source / "Roe" / "gaze.csv")
    write_table(looks(0.75, seed=1), source / "Doe" / "gaze.csv")
    pictures.write_picture(source / "Roe" / "eye.png", eye_picture())
    (source / "Roe" / "cut.png").write_bytes(b"\x89PNG")
    (source / "notes.pdf").write_text("private")
    (source / ".hidden").touch()
    options = {"mode": "iris", "movement": "keep"}
    report = anonymizing.anonymize(source, served, ignore, **options)
    local = gazesmith.anonymize(source, here, seed=report["seed"], **options)
    assert all(report[name] == local[name] for name in local.keys() - {"output", "key", "page"})
    assert tree(served).keys() == tree(here).keys()
    assert all(
        tree(here)[name] == tree(served)[name] for name in tree(here) if name.suffix != ".png"
    )

    (source / "Roe" / "eye.png").unlink()
    write_table(looks(0.75, seed=2), source / "Poe" / "gaze.csv")
    later = anonymizing.anonymize(source, served, ignore, **options)
    assert report["participants"].items() < later["participants"].items()
    assert not list(served.rglob("*.png"))
    assert gazesmith.anonymize(source, served, **options) == later


def test_cancelling_a_video_writes_nothing_and_frees_the_backend(server, tmp_path):
    def cancel(fraction):
        if fraction > 0:
            raise InterruptedError

    source = save_video(tmp_path / "a.mp4", [BLACK] * 300)
    with pytest.raises(InterruptedError):
        anonymizing.anonymize(source, tmp_path / "out", cancel)
    assert list(tmp_path.iterdir()) == [source]
    (file,) = client.anonymize(server, wire.AnonymizeRequest((PNG,)), ignore).files
    assert file.name == "anonymized.png"


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"files": ()}, "from 1 to"),
        ({"files": (wire.File("../a.png", b""),)}, "name of its own"),
        ({"files": (PNG, PNG)}, "name of its own"),
        ({"files": (PNG,), "key_json": "[]"}, "damaged"),
        ({"files": (wire.File("a.txt", b""),)}, "no format"),
        ({"files": (wire.File("a.mp4", b"text"),)}, "^a.mp4 is damaged"),
        ({"files": (wire.File("a.png", b"text"),)}, "^a.png is damaged"),
        ({"files": (PNG,), "mode": "blur"}, "full or iris"),
        ({"files": (PNG,), "seed": -1}, "seed"),
    ],
)
def test_a_bad_request_is_told_why(server, fields, complaint):
    with pytest.raises(AddonError, match=complaint):
        client.anonymize(server, wire.AnonymizeRequest(**fields), ignore)


def test_what_is_too_large_to_send_either_way_is_left_to_the_command(tmp_path, monkeypatch):
    with (tmp_path / "long.mp4").open("wb") as file:
        file.truncate(wire.MAX_FILE_BYTES + 1)
    with pytest.raises(AddonError, match="gazesmith anonymize"):
        anonymizing.anonymize(tmp_path / "long.mp4", tmp_path / "out", ignore)
    monkeypatch.setattr(wire, "MAX_FILE_BYTES", 10)
    with pytest.raises(gazesmith.GazesmithError, match="gazesmith anonymize"):
        anonymize.run(wire.AnonymizeRequest((PNG,)), "cpu", ignore)


def test_the_originals_are_never_overwritten(tmp_path):
    (tmp_path / PNG.name).write_bytes(PNG.content)
    for source in (tmp_path, tmp_path / PNG.name):
        with pytest.raises(AddonError, match="holds the originals"):
            anonymizing.anonymize(source, tmp_path, ignore)


def test_a_backend_without_the_route_is_too_old(server):
    with pytest.raises(AddonError, match="too old"):
        transport.call(server, "POST", "/v1/later-job", wire.encode(wire.EyesRequest()))
