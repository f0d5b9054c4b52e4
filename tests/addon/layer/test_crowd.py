"""Many characters: one action for all, and a timeline that can still be read."""

import numpy as np
import pytest

from addon.layer.support import BLINK_FRAME, inventory, perform, shot_of
from addon.layer.test_notes import thing
from addon.layer.test_slide import marked, slide
from gazesmith_blender import api
from support.characters import build_character

pytestmark = pytest.mark.slow


@pytest.fixture
def crowd():
    return [build_character(f"Extra {n}", location=(0.5 * n, 0, 0)) for n in range(3)]


def test_each_member_is_someone_else_and_notices_in_its_own_time(crowd, scene, server):
    scene.frame_end = 120
    members = [each.root for each in crowd]
    members[2].rotation_euler.z = np.pi
    api.add_note(members[0], "nod", 110)
    reports = api.add_crowd(members, [thing("Bang", (-2, -3, 1.6))], head=0)
    assert len({(each.gazesmith.persona, each.gazesmith.seed) for each in members}) == 3
    assert {api.status(each).state for each in members} == {"fresh"}
    noticed = [api.notes(each)[-1].frame_start for each in members]
    assert len(set(noticed)) == 3
    for report, frame in zip(reports[:2], noticed, strict=False):
        assert report.after_deg[frame + 3, 0] > 30
    assert np.abs(reports[2].after_deg).max() < 30  # it has its back to the thing

    api.add_crowd(members, seed=1)
    labels = [note.label for note in api.notes(members[0])]
    assert labels == ["nod", "look at Point of Interest", "look at Point of Interest.001"]
    assert scene.objects["Point of Interest"].location.y < -3


def test_a_crowd_that_is_cancelled_leaves_nothing(crowd, server):
    def cancel(fraction):
        if fraction > 0.2:
            raise KeyboardInterrupt

    before = inventory()
    with pytest.raises(KeyboardInterrupt):
        api.add_crowd([each.root for each in crowd], progress=cancel)
    assert inventory() == before
    settings = crowd[0].root.gazesmith
    assert (settings.persona, settings.seed, len(settings.notes)) == ("", 0, 0)


def test_the_timeline_shows_one_of_many_and_loses_nothing(crowd, scene):
    first, second, third = crowd
    api.add_note(first.root, "contact", 5, 9)
    for each in crowd:
        perform(each)
    assert [name for _, name in marked(scene)] == ["", "", "Extra 2 blink", "Extra 2 dart"]
    assert {api.status(each.root).state for each in crowd} == {"fresh"}

    api.remove_event(second.root, "blink", BLINK_FRAME)
    api.show_markers(third.root)  # an edit that is yet to be performed stays on show
    assert "Extra 1 dart" in scene.timeline_markers
    assert (shot_of(second).removed, shot_of(first).removed) == (("b1",), ())

    before = shot_of(first)
    slide(10, "markers range")
    perform(third)
    assert (shot_of(first).ranges, shot_of(first).added) == (before.ranges, ())
    api.show_markers(first.root)
    perform(first)
    assert (15, "Extra 0 hold contact") in marked(scene)
    assert shot_of(first).removed == ()
    for each in crowd:
        api.remove(each.root)
    assert marked(scene) == []
