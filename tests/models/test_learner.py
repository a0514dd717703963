import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import log_softmax

from framesift.models.learner import Learner
from framesift.models.logistic import INVERSE_PENALTY, fit_logistic


def blobs(seed, count, shares, dim=24, noise=1.0):
    rng = np.random.default_rng(seed)
    labels = rng.choice(len(shares), count, p=np.divide(shares, sum(shares)))
    centres = np.random.default_rng(1).normal(size=(len(shares), dim))
    return (3 + centres[labels] + noise * rng.normal(size=(count, dim))).astype(np.float32), labels


def firsts(labels, count):
    return np.concatenate([np.flatnonzero(labels == label)[:count] for label in set(labels)])


def accuracy(head, rows, labels):
    return (head.probabilities(rows).argmax(axis=1) == labels).mean()


@settings(max_examples=10)
@given(st.integers(0, 999), st.sampled_from([6, 60]))
def test_the_logistic_fit_reaches_the_minimum_of_the_literal_loss(seed, count):
    rows = np.random.default_rng(seed).normal(0.1, 0.3, (count, 10))
    labels = np.arange(count) % 3

    def loss(point):
        weight, bias = point[:30].reshape(10, 3), point[30:]
        logs = log_softmax(rows @ weight + bias, axis=1)[np.arange(count), labels]
        return (weight**2).sum() / (2 * INVERSE_PENALTY) - logs.sum()

    weight, bias = fit_logistic(torch.tensor(rows, dtype=torch.float32), torch.tensor(labels))
    found = loss(np.r_[weight.flatten().numpy(), bias.numpy()])
    assert found == pytest.approx(minimize(loss, np.zeros(33)).fun, abs=0.01)


def test_unlabelled_rows_help():
    (pool, labels), test = (blobs(seed, 1000, [1] * 5, noise=1.5) for seed in (0, 1))
    known = firsts(labels, 2)
    default, logistic = Learner(pool, 5).fit(known, labels[known])
    assert accuracy(default, *test) > accuracy(logistic, *test) + 0.05


def test_a_rare_class_does_not_drown_in_the_pool():
    pool, labels = blobs(0, 2000, [500, 500, 3])
    known = firsts(labels, 3)
    head, _ = Learner(pool, 3).fit(known, labels[known])
    assert accuracy(head, *blobs(1, 200, [0, 0, 1])) > 0.8


@pytest.mark.parametrize(
    ("pool", "labels"),
    [
        (np.eye(6), [2, 2]),
        (np.eye(6), [0, 0, 3]),
        (np.eye(2), [0, 1]),
        (np.ones((1, 4)), [1]),
        (np.ones((9, 4)), [0, 1]),
        (1e4 * np.eye(6), [0, 1, 2]),
    ],
)
def test_few_classes_rows_or_differences_give_probabilities_of_seen_classes(pool, labels):
    for head in Learner(pool.astype(np.float32), 4).fit(np.arange(len(labels)), np.array(labels)):
        chances = head.probabilities(pool)
        np.testing.assert_allclose(chances[:, sorted(set(labels))].sum(axis=1), 1, rtol=1e-5)
        if np.ptp(pool):
            assert chances[: len(labels)].argmax(axis=1).tolist() == labels


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_a_gpu_gives_the_cpus_head():
    pool, labels = blobs(0, 1000, [1] * 4)
    known = firsts(labels, 5)
    heads = [Learner(pool, 4, device).fit(known, labels[known])[0] for device in ("cpu", "cuda")]
    np.testing.assert_allclose(*(head.probabilities(pool) for head in heads), atol=0.02)
