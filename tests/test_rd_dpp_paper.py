from dataclasses import replace
from importlib import import_module
from pathlib import Path

import literal
import numpy as np
import pytest
import torch


@pytest.fixture
def paper(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1])
    return lambda name: import_module(f"benchmarks.rd_dpp_paper.{name}")


def test_on_separable_classes_every_strategy_scores_high(paper, tmp_path):
    rng, labels = np.random.default_rng(0), np.arange(60) % 3
    rows = rng.integers(200, size=(3, 8))[labels] + rng.integers(50, size=(60, 8))
    (tmp_path / "tables").mkdir()
    for name in paper("experiments").LEARNING_RATES:
        np.savetxt(tmp_path / f"tables/{name}.csv", np.c_[rows, labels], "%d", ",", header="title")
    experiment, plan, _ = paper("experiments").EXPERIMENTS["tables"]
    small = {"packets": 6, "packet_size": 4, "opening": 2, "per_round": 3, "budgets": (3,)}
    scores = list(
        experiment(tmp_path, replace(plan, recipe=replace(plan.recipe, steps=30), **small), 0)
    )
    assert {score.row for score in scores} == set(plan.strategies)
    assert all(90 < score.value <= 100 for score in scores if "yeast" in score.title)


def test_a_gain_is_paired_with_the_same_run_of_random(paper):
    runs = [("a", 12), ("random", 10), ("a", 54), ("random", 50)]
    lines = paper("results").markdown(("title", row, 5, value) for row, value in runs)
    assert "| a | 33.0 ± 21.0 | 3.0 ± 1.0 |" in list(lines)


def test_the_full_networks_have_the_papers_features(paper):
    networks = paper("networks")
    with torch.device("meta"):
        bodies = networks.efficientnet_b0(True), networks.resnet18(True), networks.resnext29(True)
        assert [body(torch.empty(2, 3, 32, 32)).shape[1] for body in bodies] == [320, 512, 1024]


def test_the_phase_transition_uses_the_papers_kernel(paper, tmp_path):
    phase, rows = paper("phase_transition"), np.random.default_rng(0).exponential(size=(12, 30))
    assert phase.orders(rows, 0)[phase.RAW].tolist() == literal.greedy_map(rows @ rows.T, 12)
    assert phase.bounds(rows)[4] == pytest.approx(np.log2(1 + 60 * rows[:5].var(axis=0)).sum())
    assert phase.phase_transition({"Poisson": ((16, 30), "poisson", ())}, 1, tmp_path / "a.png")
