import numpy as np

from framesift import select

rng = np.random.default_rng(0)
LABELS = rng.integers(3, size=600)
FEATURES = rng.normal(size=(600, 12)) + 3 * rng.normal(size=(3, 12))[LABELS]
PROBABILITIES = rng.dirichlet(np.ones(3), 600)


def test_it_switches_to_the_least_margins_once_and_for_good():
    chosen, mode, modes = [], None, []
    for _ in range(15):
        known = {"labels": LABELS, "probabilities": PROBABILITIES, "mode": mode}
        picked = select(FEATURES, 6, strategy="rd-dpp", chosen=chosen, **known)
        margins = np.diff(np.sort(PROBABILITIES)[:, -2:]).ravel()
        margins[chosen] = np.inf
        chosen, mode = [*chosen, *picked.indices], picked.mode
        modes.append(mode)
    switch = modes.index("uncertainty")
    assert switch >= 2
    assert modes == ["diversity"] * switch + ["uncertainty"] * (15 - switch)
    assert picked.indices.tolist() == np.argsort(margins)[:6].tolist()


def test_with_no_model_it_stays_with_diversity():
    assert select(FEATURES, 5, strategy="rd-dpp", chosen=range(300)).mode == "diversity"
