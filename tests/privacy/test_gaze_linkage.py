"""The linkage checks find real people, and do not find them once they are anonymized."""

import json

import pytest

from gazesmith import GazeTrack
from gazesmith.privacy.anonymize_gaze import anonymize_gaze
from gazesmith.privacy.gaze_linkage import CHECKS, gaze_traits, link_gaze
from gazesmith.training.motion.corpus import READERS, list_recordings, session_pairs
from support.curves import GAZE_DATA, needs_recordings
from support.lookers import reading, recorded


@needs_recordings
@pytest.mark.slow
def test_readers_are_linked_before_and_not_after():
    before, after = {}, {}
    readers = session_pairs(list_recordings(GAZE_DATA, "val", READERS))
    for seed, (first, _) in enumerate(readers[:10]):
        whole = first.read()
        track = GazeTrack(whole.time_s[:24_000], whole.gaze_deg[:24_000])
        before[first.person] = [json.loads(json.dumps(gaze_traits(track)))]
        after[first.person] = [gaze_traits(anonymize_gaze(track, seed=seed))]
    linkages = link_gaze(before, after)
    assert tuple(each.by for each in linkages) == CHECKS
    for each in linkages:
        assert each.after <= 3 * each.chance < each.before, each


@pytest.mark.slow
def test_too_little_gaze_or_one_person_gives_no_check():
    assert gaze_traits(recorded(reading(), 1)) == gaze_traits(recorded(reading(), 60, 10)) == {}
    traits = gaze_traits(anonymize_gaze(recorded(reading(), 9), seed=0))
    assert set(traits) == set(CHECKS[:2])
    assert link_gaze({"a": [traits], "b": [{}]}, {"a": [traits], "b": [{}]}) == []
