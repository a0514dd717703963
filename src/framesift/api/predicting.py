"""Predictions for a store's samples, or for new video, by a store's model or by a file."""

import json
from dataclasses import asdict, replace
from typing import Any

import pyarrow as pa

from framesift.api import options
from framesift.api.options import Names
from framesift.errors import BadValueError, Failure
from framesift.execution.workers import Workers
from framesift.models.model_files import notes_of
from framesift.storage.files import plain_url
from framesift.storage.records import BOXES, Rule
from framesift.storage.table import SampleTable
from framesift.tasks.predict.predictions import (
    collected,
    predictions_file,
    require_model,
    stored_predictions,
)
from framesift.tasks.select.candidates import fits, in_scope
from framesift.tasks.select.request import Scope


def predict_stored(
    table: SampleTable,
    scope: Scope,
    to: str | None,
    format: str | None,
    min_score: float | None,
    workers: Workers,
) -> pa.Table:
    model, wanted = require_model(table), in_scope(table, scope)
    if not wanted.any():
        raise BadValueError("no frame is left by `since=` and `source=`")
    if table.target.name == BOXES:
        from framesift.tasks.predict.box_predictions import destination, predict_boxes

        least, place = options.min_score(min_score), destination(to, format) if to else None
        return predict_boxes(table, wanted, least, place, workers)
    check_for_classes(format, min_score)
    file = predictions_file(to) if to else None
    return _noted(collected(stored_predictions(table, wanted, workers), file), model=model.version)


def predict_new(
    model: SampleTable | str,
    sources: Names,
    scope: Scope,
    to: str | None,
    workers: Workers,
    **setup: Any,
) -> pa.Table:
    """`model` is a file, or a store's table. The metadata has the files that `failed`, as JSON."""
    from framesift.tasks.predict.model_export import on_disk, stored_file
    from framesift.tasks.predict.new_video import predict_files

    file, plan = predictions_file(to) if to else None, options.ingest_plan(sources, **setup)
    files = [at for at in plan.files if not scope.patterns or fits(at.url, scope.patterns)]
    if not files:
        raise BadValueError(f"no file fits `source=` {' or '.join(scope.patterns)}")
    if isinstance(model, str):
        with on_disk(url := plain_url(model)) as path:
            chosen, rules, name = (url, notes_of(path)), tuple[Rule, ...](), url
    else:
        chosen, rules = stored_file(model), model.snapshot.summary.rules
        name = str(require_model(model).version)
    plan, failed = replace(plan, files=files), list[Failure]()
    found = collected(predict_files(plan, rules, chosen, scope.since, failed, workers), file)
    if not len(found):
        cause = f"{failed[0].source}: {failed[0].reason}" if failed else "`since=` leaves no frame"
        raise BadValueError(f"there is nothing to predict: {cause}")
    return _noted(found, model=name, failed=json.dumps(list(map(asdict, failed))))


def check_for_classes(format: str | None, min_score: float | None) -> None:
    if format not in (None, "csv") or min_score is not None:
        raise BadValueError('`format=` and `min_score=` are for `target="boxes"`')


def _noted(table: pa.Table, **notes: object) -> pa.Table:
    metadata = {key: str(value) for key, value in notes.items()}
    return table.replace_schema_metadata((table.schema.metadata or {}) | metadata)
