import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from gazesmith.motion.model.embedder import EMBEDDING_SIZE
from gazesmith.motion.model.guide import Guide
from gazesmith.motion.model.template import Template
from gazesmith.motion.model.trained import load_models
from gazesmith.motion.profile.identity import condition_of
from gazesmith.motion.profile.store import load_persona


@pytest.fixture(scope="module")
def condition():
    return condition_of(load_models(), load_persona("springy"))


@settings(max_examples=20)
@given(size_deg=st.floats(-80, 80), seed=st.integers(0, 100))
def test_the_networks_terms_lose_nothing_of_a_command(condition, size_deg, seed):
    guide = Guide.of(condition, Template(np.array([200.0]), np.array([(size_deg, 1.0)]), 400))
    stray_deg_s = torch.tensor(np.random.default_rng(seed).normal(0, 60, (400, 2))).float()
    command_deg_s = guide.expected_deg_s + stray_deg_s
    np.testing.assert_allclose(guide.decode(guide.encode(command_deg_s)), command_deg_s, atol=0.01)


def test_nothing_that_a_tracker_could_not_show_reaches_the_network(condition):
    template = Template(np.array([200.0]), np.array([(5.0, 1.0)]), 400)
    unsigned = condition._replace(has_saccades=False, has_fixations=False)
    guide = Guide.of(unsigned, template)
    assert guide.person.isfinite().sum() == EMBEDDING_SIZE + 1
    for ours, theirs in zip(
        guide, Guide.of(unsigned._replace(signature=2 * condition.signature), template), strict=True
    ):
        np.testing.assert_array_equal(ours, theirs)
