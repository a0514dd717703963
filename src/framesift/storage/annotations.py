"""Decide which annotation counts for each sample.

A person's outranks a folder's name. Among those of one origin the narrowest wins, and then the
newest. A model's is a prediction, and never counts.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from framesift.storage.layouts import KEY
from framesift.storage.records import Annotation, Target
from framesift.storage.samples import FOREVER, Samples, spans

RANKED_ORIGINS = ("folder", "person")
COLUMNS = ("target", "imported", "origin", "start", "end", "is_sample", "code", "boxes")


def winning_annotations(samples: Samples, target: Target) -> tuple[np.ndarray, pa.Table]:
    """Return the rows that are annotated for a target, and the annotation that counts for each."""
    found = samples.snapshot[Annotation].scan(COLUMNS, samples.only if target.annotations else ())
    ranks = pc.index_in(found["origin"], pa.array(RANKED_ORIGINS)).fill_null(-1).to_numpy()
    imports, starts = found["imported"].to_numpy(), found["start"].to_numpy()
    ends = found["end"].fill_null(FOREVER).to_numpy()
    counts = pc.equal(found["target"], target.name).to_numpy() & ~np.isin(imports, target.undone)
    breadths = np.where(found["is_sample"].to_numpy(), 0, ends - starts)
    order = np.lexsort((imports, -breadths, ranks))
    order = order[(counts & (ranks >= 0))[order]]

    firsts, stops = samples.bounds(found[KEY].to_numpy()[order], starts[order], ends[order])
    rows, places = spans(firsts, stops - firsts), np.arange(len(order)).repeat(stops - firsts)
    is_retraction = pc.and_(found["code"].is_null(), found["boxes"].is_null()).to_numpy()[order]
    if is_retraction.any():
        imported, retracts = imports[order][places], is_retraction[places]
        retracted = np.zeros(len(samples), np.int64)
        np.maximum.at(retracted, rows[retracts], imported[retracts])
        is_newer = imported > retracted[rows]
        rows, places = rows[is_newer], places[is_newer]
    best = np.full(len(samples), -1)
    np.maximum.at(best, rows, places)
    annotated = np.flatnonzero(best >= 0)
    return annotated, found.select(["is_sample", "code", "boxes"]).take(order[best[annotated]])
