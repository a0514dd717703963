import numpy as np
import pytest
import torch

from framesift.models.fitting import INVERSE_PENALTY, fit_head
from framesift.models.head import unit_rows

rng = np.random.default_rng(0)
LABELS = rng.choice([0, 2, 3], 90)
FEATURES = (rng.normal(size=(90, 10)) + rng.normal(size=(4, 10))[LABELS]).astype(np.float32)
CENTRE = FEATURES.mean(axis=0)


def test_the_head_is_at_the_optimum_and_never_guesses_an_unseen_class():
    head = fit_head(FEATURES, LABELS, 4, CENTRE, "cpu")
    errors = head.probabilities(FEATURES) - np.eye(4)[LABELS]
    gradient = unit_rows(FEATURES, CENTRE).T @ errors + head.weight / INVERSE_PENALTY
    assert np.abs(gradient / 90).max() < 1e-3
    assert not head.probabilities(FEATURES)[:, 1].any()


def test_with_one_class_it_guesses_that_class():
    head = fit_head(FEATURES, np.full(90, 2), 4, CENTRE, "cpu")
    assert (head.probabilities(FEATURES)[:, 2] == 1).all()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_a_gpu_fits_the_same_head():
    heads = [fit_head(FEATURES, LABELS, 4, CENTRE, device) for device in ("cpu", "cuda")]
    np.testing.assert_allclose(*(head.probabilities(FEATURES) for head in heads), atol=0.02)
