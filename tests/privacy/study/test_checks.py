import pytest

from gazesmith.privacy.study.checks import judge


@pytest.mark.parametrize(
    ("people", "before", "after", "verdict"),
    [
        (20, 0.9, 0.1, "not linked"),
        (20, 0.9, 0.15, "doubtful"),
        (20, 0.9, 0.25, "linked"),
        (20, 0.1, 0.05, "no control"),
        (4, 1.0, 0.0, "too few"),
        (4, 1.0, 1.0, "linked"),
        (2, 1.0, 1.0, "too few"),
    ],
)
def test_a_verdict_allows_for_luck(people, before, after, verdict):
    assert judge("pictures", "thumbnail", people, 1 / people, before, after).verdict == verdict
