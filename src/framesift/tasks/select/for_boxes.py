"""A round for the target `boxes`: by the objects in frames, and by whole frames where none is."""

from dataclasses import replace
from functools import partial
from math import ceil

import numpy as np

from framesift.errors import BadValueError
from framesift.execution.progress import announce
from framesift.execution.workers import Workers
from framesift.selectors.by_objects import select_frames
from framesift.selectors.ledger import Selection
from framesift.selectors.limits import Limits
from framesift.storage.journal import Journal
from framesift.storage.objects import Objects
from framesift.storage.records import BOXES
from framesift.storage.table import SampleTable
from framesift.tasks.detect.detection import has_predictions, with_objects
from framesift.tasks.select.candidates import Candidates, candidates_for
from framesift.tasks.select.object_pools import object_pool
from framesift.tasks.select.priorities import priorities
from framesift.tasks.select.request import Budget, Request
from framesift.tasks.select.shortlist import shortlisted

USUAL_BOXES = 10  # in a frame, to size the shortlist for a budget in boxes


def object_selector(
    journal: Journal,
    table: SampleTable,
    request: Request,
    candidates: Candidates,
    by_frames: partial[Selection],
    workers: Workers,
) -> partial[Selection]:
    """Return what takes `limits`, as `by_frames` does, which is `select` with its other options."""
    if request.strategy == "random":
        if request.budget.boxes or request.favour:
            raise BadValueError("random picks take no `favour=`, and no `budget=` in boxes")
        return partial(_then_detect, journal, table, by_frames, request.detector, workers)
    objects = _objects(journal, table, request, candidates, by_frames.keywords["budget"], workers)
    announce("Scoring and selecting")
    pool = object_pool(table, objects, candidates, request.favour, request.seed, workers)
    if boxes := request.budget.boxes:
        if not pool.presence.any():
            raise BadValueError("no object was found in the pool: give `budget=` in frames")
        boxes -= int(pool.expected_boxes(len(table))[list(candidates.limits.counted)].sum())
    shared = ("budget", "strategy", "chosen", "mode", "seed", "fan_out")
    options = {key: by_frames.keywords[key] for key in shared}
    by_objects = partial(select_frames, pool, len(table), **options)
    if request.budget.boxes:
        return partial(by_objects, most_boxes=max(boxes, 1))
    return partial(_filled, by_objects, by_frames, objects)


def detect_ahead(journal: Journal, request: Request, workers: Workers) -> None:
    """Do a round's detection as a step of its own. The round then finds it done."""
    table = SampleTable(journal.latest(), BOXES)
    priority = priorities(request.priority, table)[0] if request.priority else None
    candidates = candidates_for(table, request, priority, np.empty(0, np.int64))
    by_objects = request.strategy != "random" and not request.budget.distinct
    if by_objects and (pool := int(candidates.limits.eligible.sum())):
        _objects(journal, table, request, candidates, request.budget.picks(pool), workers)


def _objects(
    journal: Journal,
    table: SampleTable,
    request: Request,
    candidates: Candidates,
    most: int,
    workers: Workers,
) -> Objects:
    picks = _likely_picks(table, request.budget, candidates, most)
    return shortlisted(journal, table, candidates, picks, request.seed, workers, request.detector)


def _likely_picks(table: SampleTable, budget: Budget, candidates: Candidates, most: int) -> int:
    if budget.bytes:
        usual = table.column("bytes")[candidates.limits.eligible].mean()
        return min(most, ceil(budget.bytes / max(usual, 1)))
    return min(most, ceil(budget.boxes / USUAL_BOXES)) if budget.boxes else most


def _then_detect(
    journal: Journal,
    table: SampleTable,
    by_frames: partial[Selection],
    detector: str | None,
    workers: Workers,
    limits: Limits,
) -> Selection:
    """Detect in the picks alone, so that their export has boxes to correct."""
    picked, objects = by_frames(limits=limits), Objects(table)
    if detector or not has_predictions(objects):
        with_objects(journal, objects, picked.indices, workers, detector)
    return picked


def _filled(
    by_objects: partial[Selection], by_frames: partial[Selection], objects: Objects, limits: Limits
) -> Selection:
    """Spend what is left of the budget on whole frames. They may hold what the detector missed."""
    first = by_objects(limits=limits)
    if not (left := by_frames.keywords["budget"] - len(first.indices)):
        return first
    spent = 0 if limits.costs is None else min(limits.costs[first.indices].sum(), limits.allowance)
    rest = by_frames(
        budget=left,
        chosen=np.r_[by_frames.keywords["chosen"], first.indices],
        limits=replace(
            limits, counted=[*limits.counted, *first.indices], allowance=limits.allowance - spent
        ),
    )
    notes = np.where(objects.found_in[rest.indices] < 0, "objects unknown", "no new object")
    return Selection(
        indices=np.r_[first.indices, rest.indices],
        scores=np.r_[first.scores, rest.scores],
        mode=first.mode if len(first.indices) else rest.mode,
        reasons=(*first.reasons, *map("{}; {}".format, notes, rest.reasons)),
    )
