"""Functions, commands, operators and routes that other people's programs rely on."""

import pytest

from release import surface

pytest.importorskip("bpy", reason="needs the blender extra")


@pytest.fixture(scope="module")
def lines(server):
    return surface.current(server)


def test_nothing_is_removed_or_changed(lines):
    gone = "\n".join(sorted(surface.recorded() - lines))
    assert not gone, f"Programs rely on these. Put them back, and add beside them:\n{gone}"


def test_every_addition_is_recorded(lines):
    new = "\n".join(sorted(lines - surface.recorded()))
    assert not new, (
        "These are new, and once released they must keep working. If they are meant to be "
        f"public, run `python tests/release/surface.py` and commit surface.txt:\n{new}"
    )


@pytest.mark.parametrize(
    ("changed", "is_compatible"),
    [
        (lambda curve, rate=1, gain=1, *, seed=0: None, True),
        (lambda curve, rate=1, *, gain=1, seed=0: None, True),
        (lambda curve, gain=1, rate=1, *, seed=0: None, False),
        (lambda curve, rate=1, *, seed=0, gain: None, False),
        (lambda curve, *, rate=1, seed=0: None, False),
        (lambda curve, rate=2, *, seed=0: None, False),
        (lambda track, rate=1, *, seed=0: None, False),
    ],
)
def test_only_a_change_that_breaks_callers_removes_a_line(changed, is_compatible):
    before = set(surface.call_lines("f", lambda curve, rate=1, *, seed=0: None))
    assert (before <= set(surface.call_lines("f", changed))) == is_compatible
