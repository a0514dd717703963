"""Measure learning curves for boxes: strategies × splits of the labelled frames, a job each."""

import numpy as np

from framesift.execution.progress import track
from framesift.execution.workers import Workers
from framesift.reports.evaluation import BoxEvaluation
from framesift.storage.objects import Objects
from framesift.storage.table import SampleTable
from framesift.tasks.evaluate.box_simulation import BoxTrial, simulate_boxes
from framesift.tasks.evaluate.evaluation import LEAST_BUDGET, Design, Experiment, curve_fields
from framesift.tasks.predict.box_heads import examples_of, require_learnable, training_frames
from framesift.tasks.select.candidates import in_scope
from framesift.tasks.train.box_splits import box_groups
from framesift.tasks.train.labelled import are_picks

USUAL = Design(("auto",), rounds=5, seeds=4, further=(1.8, 3, 5))  # a fit takes seconds


def simulated_frames(table: SampleTable, asked: Experiment) -> np.ndarray:
    return training_frames(table, asked.seed, in_scope(table, asked.scope))


def evaluate_boxes(
    table: SampleTable, objects: Objects, asked: Experiment, workers: Workers
) -> BoxEvaluation:
    """Return the curves of the strategies and of random picks."""
    found, design = box_groups(table, simulated_frames(table, asked)), USUAL.but(asked)
    groups, names = found.groups, design.names
    examples = examples_of(table, objects, groups.rows)
    require_learnable(examples)
    tests = {seed: found.for_testing(seed) for seed in range(asked.seed, asked.seed + design.seeds)}
    pool = min(int((~is_test).sum()) for is_test in tests.values())
    counts, further = design.steps(asked.budget, LEAST_BUDGET, pool)
    trials = [
        BoxTrial(
            pool=examples.of_frames(np.flatnonzero(~is_test)),
            test=examples.of_frames(np.flatnonzero(is_test)),
            features=table.features[groups.rows[~is_test]],
            found_in=objects.found_in[groups.rows[~is_test]],
            classes=table.classes,
            detector_classes=objects.class_names,
            strategy=name,
            counts=counts + further if name == "random" else counts,
            seed=seed,
        )
        for name in reversed(names)  # the longest first
        for seed, is_test in tests.items()
    ]
    running = workers.completed(simulate_boxes, trials, wants_gpu=True)
    results = list(track(running, "Measuring learning curves", len(trials)))
    return BoxEvaluation(
        counts=counts,
        further=further,
        classes=dict(zip(table.classes, examples.class_counts().tolist(), strict=True)),
        only_picks=are_picks(table, groups.rows),
        **curve_fields(results, names, groups, tests[asked.seed]),
    )
