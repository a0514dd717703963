"""Detect on as many frames as a round needs, so that its cost follows its budget."""

from dataclasses import replace

import numpy as np

from framesift.execution.progress import announce
from framesift.execution.workers import Workers
from framesift.selectors.api import select
from framesift.storage.journal import Journal
from framesift.storage.objects import Objects
from framesift.storage.table import SampleTable
from framesift.tasks.detect.detection import detected_by, has_predictions, pictured, with_objects
from framesift.tasks.predict.box_heads import training_frames
from framesift.tasks.select.candidates import Candidates

PER_PICK, LEAST_FRAMES = 10, 100


def shortlisted(
    journal: Journal,
    table: SampleTable,
    candidates: Candidates,
    picks: int,
    seed: int,
    workers: Workers,
    detector: str | None = None,
) -> Objects:
    """Return the store's objects, once the labelled frames and a shortlist of others have some.

    Frames that were detected since the pool last changed count toward the shortlist, so that a
    dry run, or a run that was stopped, does not make the next one detect again.
    """
    objects, limits = Objects(table), candidates.limits
    is_detected = detected_by(objects, detector, workers)
    if not detector and has_predictions(objects) and is_detected[limits.eligible].any():
        return objects
    is_new = [at.generation > table.snapshot.summary.pool_changed for at in objects.segments]
    is_fresh = np.array([*is_new, False])[objects.segment_of] & is_detected
    fresh = objects.found_in[is_fresh & limits.eligible]
    wanted = max(LEAST_FRAMES, PER_PICK * picks) - len(np.unique(fresh))
    rows = np.flatnonzero(limits.eligible & ~is_detected & pictured(table))
    rows = rows[np.unique(table.origins[rows], return_index=True)[1]] if wanted > 0 else rows[:0]
    if 0 < wanted < len(rows):
        announce("Making a shortlist")
        eligible = np.zeros(len(table), bool)
        eligible[rows] = True
        quotas = [(groups, PER_PICK * most) for groups, most in limits.quotas]
        rows = select(
            table.features,
            wanted,
            chosen=np.union1d(candidates.chosen, objects.found_in[is_detected]),
            seed=seed,
            limits=replace(limits, eligible=eligible, quotas=quotas, min_gap=0),
            fan_out=workers.fan_out,
        ).indices
    rows = np.r_[rows, training_frames(table, seed)]
    return with_objects(journal, objects, rows, workers, detector)
