import gzip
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


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Every file that the experiments read. A class is a pattern under some noise."""
    folder, rng = tmp_path_factory.mktemp("data"), np.random.default_rng(0)
    labels = np.arange(60, dtype=np.uint8) % 3 * 3

    def made(*shape):
        return (
            rng.integers(200, size=(7, *shape))[labels] + rng.integers(50, size=(60, *shape))
        ).astype(np.uint8)

    (folder / "tables").mkdir()
    for name in "yeast", "cardiotocography", "landsat":
        np.savetxt(folder / f"tables/{name}.csv", np.c_[made(8), labels], "%d", ",", header="title")
    (fashion := folder / "images/fashion-mnist").mkdir(parents=True)
    for name, pixels in ("mnist", made(28, 28)), ("cifar10", made(32, 32, 3)):
        np.savez(
            folder / "images" / name, x_train=pixels, y_train=labels, x_test=pixels, y_test=labels
        )
    for part in "train", "t10k":
        for kind, header, values in ("images-idx3", 16, made(28, 28)), ("labels-idx1", 8, labels):
            path = fashion / f"{part}-{kind}-ubyte.gz"
            path.write_bytes(gzip.compress(bytes(header) + values.tobytes()))
    return folder


def test_every_experiment_scores_every_strategy(paper, data):
    for name, (experiment, plan, cuts) in paper("experiments").EXPERIMENTS.items():
        recipe = replace(plan.recipe, steps=30 if name == "tables" else 1)
        small = {"packets": 6, "packet_size": 4, "opening": 2, "per_round": 3, "budgets": (3,)}
        scores = list(experiment(data, replace(plan, **cuts | small | {"recipe": recipe}), 0))
        assert {score.row for score in scores} == set(plan.strategies)
        assert all(0 <= score.value <= 100 for score in scores)
        if name == "tables":
            assert min(score.value for score in scores if "yeast" in score.title) > 90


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
