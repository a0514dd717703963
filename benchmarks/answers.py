"""Hold what `train` says from a few labels against the truth from all of them.

    python benchmarks/answers.py SET.npz... [--seeds N] [--first-seed N] [--steps N]
    python benchmarks/answers.py videos FOLDER LABELS.csv [--first N]

With sets, a store of up to 3,000 rows is labelled in rounds that `auto` picks. The true saving is
what `evaluate` means by it: the factor on random picks' labels at which their curve has the same
mean, with the same head. With `videos`, whole videos are labelled at random, twice as many each
time, and three tenths of the videos are kept for testing.
"""

import csv
import sys
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from pathlib import Path
from shutil import copytree
from tempfile import TemporaryDirectory

import numpy as np
from feature_sets import feature_set

from framesift import open_store
from framesift.models.learner import Learner
from framesift.models.model_files import read_head

POOL, RANDOM_RUNS = 3000, 5
ROUNDS = 1, 2, 3, 4, 6, 8, 12  # labels in all, in budgets of 20 to 50


def scored(learned, test, answers):
    """Return the stored model's accuracy and mean confidence, in percent."""
    chances = read_head(learned.model.file).probabilities(test)
    guesses = np.array(learned.model.classes)[chances.argmax(axis=1)]
    return 100 * np.mean(guesses == answers), 100 * chances.max(axis=1).mean()


def run_of_picks(path, seed, steps, folder):
    rows, labels, test, answers = feature_set(path)
    rng, classes = np.random.default_rng(seed), labels.max() + 1
    drawn = rng.permutation(len(rows))[: min(POOL, int(0.85 * len(rows)))]
    np.save(folder / "pool.npy", rows[drawn])
    store, truth = open_store(folder / "store", create=True), labels[drawn]
    store.ingest(folder / "pool.npy")
    pool, recipe = np.asarray(store.table().features, np.float32), store.snapshot.embedder
    test = (test - (recipe.centre or 0)) / (recipe.scale or 1)

    budget, results = int(np.clip(2 * classes, 20, 50)), []
    counts = sorted({20, *(budget * times for times in ROUNDS[:steps])})
    for before, count in zip([0, *counts], counts, strict=False):
        picks = store.select(count - before, seed=seed).samples
        store.label({pick.id: truth[round(pick.time)] for pick in picks})
        learned = store.train(seed=seed)
        accuracy, confidence = scored(learned, test, answers.astype(str))
        figures = {"labels": count, "accuracy": accuracy, "confidence": confidence}
        figures["stored"] = np.diff(scored(learned, pool, truth.astype(str)))[0]
        results.append(figures | {"saving": learned.saving, "doubling": learned.doubling})

    learner, sizes = Learner(pool, classes), np.geomspace(10, len(pool), 14).astype(int)
    random = [
        [
            np.mean(learner.fit(some, truth[some])[0].logits(test).argmax(axis=1) == answers)
            for some in (order[:size] for size in sizes)
        ]
        for order in (rng.permutation(len(pool)) for _ in range(RANDOM_RUNS))
    ]
    rising, factors = 100 * np.sort(np.mean(random, axis=0)), np.geomspace(0.2, 20, 1000)
    for at, result in enumerate(results):
        so_far = results[min(at, counts.index(budget)) : at + 1]
        spent = np.outer(factors, [step["labels"] for step in so_far])
        means = np.interp(np.log(spent), np.log(sizes), rising).mean(axis=1)
        result["true"] = np.interp(np.mean([step["accuracy"] for step in so_far]), means, factors)
    return results


def runs_of_videos(options, folder):
    with Path(options.inputs[1]).open(newline="") as file:
        labels = {row["video"]: row["label"] for row in csv.DictReader(file)}
    whole = open_store(folder / "whole", create=True)
    whole.ingest(options.inputs[0], embedder=options.embedder)
    table = whole.table()
    videos = np.array([Path(name).name for name in table.source_names])[table.sources]
    for seed in options.range:
        order = np.random.default_rng(seed).permutation(sorted(labels))
        is_test = np.isin(videos, order[round(0.7 * len(order)) :]) & (table.junk <= 0)
        test, answers = np.asarray(table.features)[is_test], list(map(labels.get, videos[is_test]))
        store, results = open_store(copytree(folder / "whole", folder / str(seed))), []
        for count in (options.first * 2**step for step in range(options.steps)):
            some = {name: labels[name] for name in order[:count]}
            if count <= round(0.7 * len(order)) and len(set(some.values())) > 1:
                store.label(some)
                accuracy, confidence = scored(learned := store.train(seed=seed), test, answers)
                figures = {"labels": count, "accuracy": accuracy, "confidence": confidence}
                results.append(figures | {"doubling": learned.doubling})
        yield results


def show(by_set):
    errors, ratios, held, in_range = [], [], [], []
    print("Confidence less accuracy, by labels, as a mean over seeds:")
    for name, runs in by_set.items():
        steps = [step for run in runs for step in run]
        gaps = {
            count: np.mean([s["confidence"] - s["accuracy"] for s in steps if s["labels"] == count])
            for count in sorted({step["labels"] for step in steps})
        }
        each = ", ".join(f"{count}: {gap:+.1f}" for count, gap in gaps.items())
        print(f"{name:24} {np.mean(list(gaps.values())):+.1f} in all; {each}")
        if "stored" in steps[0]:
            own = [np.mean([s["stored"] for s in steps if s["labels"] == count]) for count in gaps]
            print(
                f"{'  on its own rows':24} {np.mean(own):+.1f} in all;",
                *(f"{at:+.1f}" for at in own),
            )
        for run in runs:
            accuracy = {step["labels"]: step["accuracy"] for step in run}
            for step in run:
                if (later := accuracy.get(2 * step["labels"])) is not None:
                    gain, said = later - step["accuracy"], step["doubling"]
                    errors.append(said["points"] - gain)
                    in_range.append(said["low"] <= gain <= said["high"])
                if saving := step.get("saving"):
                    ratios.append(saving["times"] / step["true"])
                    held.append(saving["low"] <= step["true"] <= saving["high"])
    if ratios:
        off = np.abs(np.log(ratios))
        print(
            f"saving: {np.mean(off <= np.log(2)):.0%} of {len(off)} within a factor of 2; in the "
            f"median {np.median(ratios):.2f} times the truth, and off by a factor of "
            f"{np.exp(np.median(off)):.2f}; the range holds {np.mean(held):.0%}"
        )
    print(
        f"doubling: {np.mean(np.abs(errors) <= 3):.0%} of {len(errors)} within 3 points; "
        f"{np.mean(errors):+.1f} in the mean; the range holds {np.mean(in_range):.0%}"
    )


def main():
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("inputs", nargs="+")
    for name, usual in {"seeds": 4, "first-seed": 0, "steps": len(ROUNDS), "first": 10}.items():
        parser.add_argument(f"--{name}", type=int, default=usual)
    parser.add_argument("--embedder")
    is_of_videos = sys.argv[1:2] == ["videos"]
    options = parser.parse_args(sys.argv[1 + is_of_videos :])
    options.range = range(options.first_seed, options.first_seed + options.seeds)
    by_set = {}
    for path in options.inputs[:1] if is_of_videos else options.inputs:
        runs = by_set[Path(path).stem] = []
        for seed in [None] if is_of_videos else options.range:
            with TemporaryDirectory() as folder:
                if is_of_videos:
                    runs += runs_of_videos(options, Path(folder))
                else:
                    runs.append(run_of_picks(path, seed, options.steps, Path(folder)))
    show(by_set)


if __name__ == "__main__":
    main()
