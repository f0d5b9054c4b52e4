"""Fresh personas: drawn from a seed, and as varied as the training readers."""

import numpy as np
import pytest

from gazesmith.core.errors import GazesmithError
from gazesmith.motion.profile.habits import PERCENTILES
from gazesmith.motion.profile.persona import fresh_persona
from gazesmith.motion.profile.store import load_persona, parse_profile, profile_to_json


def test_a_seed_gives_one_persona_that_can_be_stored():
    persona = fresh_persona(123456)
    text = profile_to_json(persona)
    assert text == profile_to_json(fresh_persona(123456)) != profile_to_json(fresh_persona(1))
    assert "123456" not in persona.description
    assert parse_profile(text, "it").embedder == load_persona("steady").embedder


@pytest.mark.slow
def test_personas_vary_as_readers_do():
    personas = [fresh_persona(seed) for seed in range(600)]
    for name in ("speed_ratio", "overshoot_deg", "drift_deg_s", "blink_rate_per_min"):
        low, high = np.percentile([getattr(each.habits, name) for each in personas], (25, 75))
        assert low == pytest.approx(PERCENTILES[name][2], rel=0.3)
        assert np.log(high / low) == pytest.approx(
            np.log(PERCENTILES[name][4] / PERCENTILES[name][2]), rel=0.35
        )
    embeddings = np.array([each.embedding for each in personas])
    assert abs(np.median(embeddings @ embeddings.T)) < 0.1


@pytest.mark.parametrize("seed", [-1, 2**31, 1.5])
def test_a_bad_seed_is_refused(seed):
    with pytest.raises(GazesmithError, match="whole number"):
        fresh_persona(seed)


def test_models_with_no_population_say_how_to_make_one(tmp_path, monkeypatch):
    monkeypatch.setenv("GAZESMITH_MODELS", str(tmp_path))
    with pytest.raises(GazesmithError, match="gazesmith train personas"):
        fresh_persona(1)
