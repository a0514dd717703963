"""The store as users hold it: a method for each command, with its options as keywords.

Each method imports its task when it is called, so that none pays for another's libraries.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace as changed
from datetime import datetime
from functools import cached_property
from io import BytesIO
from typing import TYPE_CHECKING, Any

import numpy as np

from framesift.api import options
from framesift.api.options import Names, Path, listed, target_name
from framesift.api.parsing import parse_rate, parse_seconds
from framesift.errors import BadValueError, DamageError, SourceError
from framesift.execution.workers import Scheduler, Threads, workers_at
from framesift.formats.rows import class_name
from framesift.storage.files import Folder, plain_url
from framesift.storage.journal import Journal
from framesift.storage.opening import open_journal
from framesift.storage.records import BOXES, source_id_of
from framesift.storage.samples import SAMPLE_ID
from framesift.storage.snapshot import Snapshot
from framesift.storage.table import Sample, SampleTable

if TYPE_CHECKING:
    import pyarrow
    from PIL import Image

    from framesift.api.learning import Learned
    from framesift.api.notebook import Round
    from framesift.tasks.annotate.classes import Classes
    from framesift.tasks.annotate.importing import Labelled
    from framesift.tasks.annotate.retracting import Undone, Unlabelled
    from framesift.tasks.detect.detection import Detected
    from framesift.tasks.export.round import Exported
    from framesift.tasks.export.training_set import TrainingSet
    from framesift.tasks.ingest.discovery import SourceFile
    from framesift.tasks.ingest.ingest import Ingested
    from framesift.tasks.ingest.reembed import Reembedded
    from framesift.tasks.maintain.checking import Checked
    from framesift.tasks.maintain.compaction import Compacted
    from framesift.tasks.maintain.forgetting import Forgot, Lifted, Loss
    from framesift.tasks.maintain.status import Status
    from framesift.tasks.predict.model_export import ExportedModel
    from framesift.tasks.select.releasing import Released

DASK_CHUNK_ROWS = 16_384


def open_store(url: Path, *, create: bool = False) -> Store:
    """Open the store in a folder or at an s3:// URL."""
    store = Store(url, create=create)
    journal = store.journal
    with suppress(DamageError):  # each use then raises it, and `check` can still be called
        journal.latest()
    return store


class Store:
    """It reads from one snapshot, until it writes or is refreshed."""

    def __init__(self, url: Path, *, create: bool = False) -> None:
        """Nothing is read or made until it is needed, so a wrong call leaves no empty store."""
        self.url, self._create = plain_url(url), create

    def __repr__(self) -> str:
        return f"Store({self.url!r})"

    @cached_property
    def journal(self) -> Journal:
        return open_journal(self.url, create=self._create)

    @property
    def folder(self) -> Folder:
        return self.journal.folder

    @property
    def snapshot(self) -> Snapshot:
        return self.journal.snapshot

    def refresh(self) -> Store:
        """See what other processes have written."""
        self.journal.latest()
        return self

    def table(self, target: str | None = None, *, boxes: bool = True) -> SampleTable:
        return SampleTable(self.snapshot, self._target(target, boxes=boxes))

    def samples(self, *, target: str | None = None) -> list[Sample]:
        """Return each sample's id, source, time and label, in the order of `features()`."""
        table = self.table(target, boxes=False)
        return [table.sample(row) for row in range(len(table))]

    def features(self) -> Any:
        """Return the raw embeddings, a row a sample, as a lazy float16 Dask array."""
        import dask.array
        from dask.delayed import delayed

        features = self.table().features
        blocks = [
            dask.array.from_delayed(delayed(np.asarray)(part), part.shape, part.dtype)
            for start in range(0, max(features.shape[0], 1), DASK_CHUNK_ROWS)
            for part in [features[start : start + DASK_CHUNK_ROWS]]
        ]
        return dask.array.concatenate(blocks)

    def image(self, sample_id: str) -> Image.Image:
        """Return a sample's still: whole, upright and at full size."""
        from PIL import Image

        from framesift.tasks.select.picks import pick_at
        from framesift.tasks.select.stills import encode_picks

        sources = [source_id_of(sample_id)] if SAMPLE_ID.fullmatch(sample_id) else []
        table, found = SampleTable(self.snapshot, only=sources), dict[object, bytes]()
        if not (picks := [pick_at(table, row) for row in table.rows_with([sample_id])]):
            raise BadValueError(f"no sample has the id {sample_id}")
        _, failed = encode_picks(
            self.snapshot, picks, Threads(), save=False, each=found.__setitem__
        )
        if not found:
            reason = failed[0].reason if failed else "ready-made features have no picture"
            raise SourceError(f"{picks[0].source}: {reason}")
        return Image.open(BytesIO(found[picks[0]]))

    def ingest(
        self,
        sources: Names,
        *,
        fps: float = 1,
        embedder: Path | None = None,
        target: str | None = None,
        scheduler: Scheduler = None,
        workers: int | None = None,
        files: list[SourceFile] | None = None,
        **setup: Any,
    ) -> Ingested:
        """Embed the frames that the store lacks.

        `setup` takes `camera`, `time_from_name`, `crop`, `source_fps`, `cameras`, `folder_labels`
        and `label_column`. `files`, if given, stand in for a search of the sources.
        """
        from framesift.tasks.ingest.ingest import ingest

        if target_name(target) == BOXES:
            raise BadValueError("a folder's name or a column gives classes: name another `target=`")
        plan = options.ingest_plan(sources, fps, embedder, files, **setup)
        with workers_at(scheduler, workers) as running:
            return ingest(self.journal, plan, target_name(target), running)

    def reembed(
        self, embedder: Path, *, scheduler: Scheduler = None, workers: int | None = None
    ) -> Reembedded:
        """Move the store to another embedder. Labels and picks stay."""
        from framesift.tasks.ingest.reembed import reembed

        with workers_at(scheduler, workers) as running:
            return reembed(self.journal, os.fspath(embedder), running)

    def detect(
        self,
        *,
        detector: Path | None = None,
        predictions: Path | None = None,
        since: datetime | str | None = None,
        source: Names | None = None,
        scheduler: Scheduler = None,
        workers: int | None = None,
    ) -> Detected:
        """Find the objects in frames with a `detector`, or read them from its `predictions`."""
        from framesift.storage.objects import Objects
        from framesift.tasks.detect.detection import detect, import_predictions
        from framesift.tasks.select.candidates import in_scope

        if detector is not None and predictions is not None:
            raise BadValueError("give `detector=` or `predictions=`, and not both")
        name = options.named_detector(detector)
        table = self.refresh().table(BOXES)
        wanted = in_scope(table, options.scope(source, since))
        with workers_at(scheduler, workers) as running:
            if predictions is None:
                return detect(self.journal, Objects(table), wanted, name, running)
            return import_predictions(self.journal, table, wanted, os.fspath(predictions), running)

    def select(
        self,
        budget: int | str | None = None,
        *,
        holdout: int | None = None,
        dry_run: bool = False,
        scheduler: Scheduler = None,
        idempotency_keys: tuple[str, ...] = (),
        **limits: Any,
    ) -> Round:
        """Pick frames that were not picked before, and record the round.

        `limits` takes `target`, `strategy`, `seed`, `per_source`, `per_camera`, `min_gap`, `since`,
        `source`, `priority`, `packet`, `favour`, `detector` and `keep_junk`. `holdout` first sets a
        random test set aside. Nothing is picked if an earlier round has one of the
        `idempotency_keys`.
        """
        from framesift.api.notebook import Round
        from framesift.tasks.select.holdout import hold_out
        from framesift.tasks.select.selection import select_samples

        if budget is None and not holdout:
            raise BadValueError("give `budget=`, such as 50, or `holdout=` for a test set")
        request, rounds = options.request(1 if budget is None else budget, **limits), []
        with workers_at(scheduler) as running:
            if holdout:
                rounds.append(hold_out(self.journal, holdout, request, dry_run))
            if budget is not None:
                keys = idempotency_keys
                rounds.append(
                    select_samples(
                        self.journal, request, running, dry_run=dry_run, idempotency_keys=keys
                    )
                )
        first, last = (Round.of(rounds[at], self.snapshot) for at in (0, -1))
        return changed(last, holdout=first if holdout else None)

    def reject(self, ids: Names, *, scheduler: Scheduler = None) -> Round:
        """Drop picks for good, and return those that take their place in their round."""
        from framesift.api.notebook import Round
        from framesift.tasks.select.rejecting import reject

        with workers_at(scheduler) as running:
            return Round.of(reject(self.journal, listed(ids), running), self.snapshot)

    def release(self, selection: str) -> Released:
        """Return a round's unlabelled picks to the pool."""
        from framesift.tasks.select.releasing import release

        return release(self.journal, selection)

    def export(
        self,
        to: Path,
        selection: str | None = None,
        *,
        format: str = "folder",
        classes: str | Sequence[str] = (),
        image_url: str | None = None,
        labelled: bool = False,
        test_set: bool = False,
        target: str | None = None,
    ) -> Exported | TrainingSet:
        """Write a round to label or, with `labelled`, all labelled frames as a training set."""
        from framesift.tasks.export.round import export_round
        from framesift.tasks.export.training_set import export_labelled
        from framesift.tasks.select.picks import find_round

        options.check_export(selection, format, classes, image_url, labelled, test_set, target)
        if labelled:
            table = self.table(BOXES if format in options.BOX_FORMATS else target, boxes=False)
            return export_labelled(table, Folder(to), format, test_set)
        round_ = find_round(self.snapshot, selection, target_name(target))
        table = self.table(target or self.snapshot.target_of(round_))
        offered = classes.split(",") if isinstance(classes, str) else classes
        return export_round(table, round_, Folder(to), format, offered, image_url)

    def label(
        self,
        labels: Path | Mapping[str, object] | None = None,
        *,
        target: str | None = None,
        field: str | None = None,
        accept_guesses: bool = False,
        replace: bool = False,
        undo: bool = False,
    ) -> Labelled | Undone:
        """Import a label file, or classes by sample id. `undo` takes back the last import."""
        from framesift.tasks.annotate.importing import import_labels
        from framesift.tasks.annotate.retracting import undo_import

        if undo == (labels is not None):
            raise BadValueError("give either a file of labels, or `undo=` for the last import")
        if labels is None:
            return undo_import(self.journal, target_name(target))
        rows, file = options.label_rows(labels, field)
        return import_labels(
            self.journal,
            rows,
            file,
            target=target_name(target),
            accept_guesses=accept_guesses,
            replace=replace,
            all_or_none=isinstance(labels, Mapping),
        )

    def unlabel(self, ids: Names, *, target: str | None = None) -> Unlabelled:
        """Take back the labels of some samples. `label(undo=True)` restores them."""
        from framesift.tasks.annotate.retracting import unlabel

        return unlabel(self.journal, listed(ids), target_name(target))

    def classes(
        self, *, rename: tuple[str, str] | None = None, target: str | None = None
    ) -> Classes:
        """List a target's classes. `rename=(old, new)` first renames one, or merges two."""
        from framesift.tasks.annotate.classes import list_classes, rename_class

        name = self._target(target)
        if rename:
            rename_class(self.journal, name, *map(class_name, rename))
        return list_classes(self.snapshot, name)

    def train(
        self,
        *,
        target: str | None = None,
        finetune: bool = False,
        epochs: int = 10,
        seed: int = 0,
        report: Path | None = None,
        scheduler: Scheduler = None,
    ) -> Learned:
        """Train the next version of the model on the labels, and report how good it is."""
        from framesift.api.learning import check_learnable, learn, require_trained

        table, to = self.refresh().table(self.learned_target(target)), options.text(report)
        check_learnable(table, finetune, to)
        asked, tuned = options.experiment("auto", seed=seed), epochs if finetune else None
        with workers_at(scheduler) as running:
            learned = learn(self.journal, table, asked, running, epochs=tuned, report=to)
        return require_trained(learned)

    def evaluate(
        self,
        *,
        target: str | None = None,
        report: Path | None = None,
        scheduler: Scheduler = None,
        **experiment: Any,
    ) -> Learned:
        """Simulate labelling on the labelled frames, and report how many labels selection saves.

        `experiment` takes `strategy`, `budget`, `rounds`, `seeds`, `seed`, `labels_known`, `since`
        and `source`.
        """
        from framesift.api.learning import check_learnable, learn

        asked, table = options.experiment(**experiment), self.table(self.learned_target(target))
        check_learnable(table, False, to := options.text(report), asked.labels_known)
        with workers_at(scheduler) as running:
            return learn(self.journal, table, asked, running, store_model=False, report=to)

    def predict(
        self,
        sources: Names | None = None,
        *,
        model: Path | None = None,
        to: Path | None = None,
        format: str | None = None,
        min_score: float | None = None,
        since: datetime | str | None = None,
        source: Names | None = None,
        target: str | None = None,
        scheduler: Scheduler = None,
        **setup: Any,
    ) -> pyarrow.Table:
        """Return the model's class and confidence for each sample, and write them `to` a CSV.

        With `sources`, those are read in place of the store's samples. `setup` then takes `fps`,
        `camera`, `time_from_name`, `crop`, `source_fps` and `cameras`. With a `model` file too, the
        store need not exist. A model of boxes gives a row for each box with at least `min_score`,
        and also writes the `format` coco or yolo.
        """
        from framesift.api.predicting import check_for_classes, predict_new, predict_stored

        scope, to = options.scope(source, since), options.text(to)
        setup = {name: value for name, value in setup.items() if value is not None}
        if not listed(sources) and (model or setup):
            raise BadValueError(f"`{next(iter(setup), 'model')}=` is for new video: name some")
        chosen = os.fspath(model) if model else self.table(self.learned_target(target))
        with workers_at(scheduler) as running:
            if isinstance(chosen, SampleTable) and not listed(sources):
                return predict_stored(chosen, scope, to, format, min_score, running)
            check_for_classes(format, min_score)
            return predict_new(chosen, listed(sources), scope, to, running, **setup)

    def export_model(self, to: Path, *, target: str | None = None) -> ExportedModel:
        """Write the model as one ONNX file, from a frame's pixels to its class."""
        from framesift.tasks.predict.model_export import export_model

        return export_model(self.table(self.learned_target(target)), os.fspath(to))

    def stream(
        self,
        source: Path,
        budget: int | str,
        *,
        duration: float | str | None = None,
        fps: float = 1,
        embedder: Path | None = None,
        camera: str | None = None,
        crop: str | None = None,
        seed: int = 0,
        steady: bool = True,
        keep_junk: bool = False,
        target: str | None = None,
        tell: Callable[[str], None] = lambda _: None,
    ) -> Round:
        """Decide on each frame as it comes, and keep only the picks. `tell` hears of each."""
        from framesift.api.notebook import Round
        from framesift.tasks.ingest.setup import Setup
        from framesift.tasks.stream.stream import Sampling, stream

        asked = Sampling(
            source=os.fspath(source),
            budget=parse_rate(budget),
            fps=fps,
            embedder=options.text(embedder),
            duration=None if duration is None else float(parse_seconds(duration, "duration")),
            setup=Setup(camera=camera, crop=crop),
            seed=seed,
            steady=steady,
            keep_junk=keep_junk,
            target=target_name(target),
        )
        return Round.of(stream(self.journal, asked, tell), self.snapshot)

    def replay(
        self,
        budget: int | str,
        *,
        since: datetime | str | None = None,
        source: Names | None = None,
        seed: int = 0,
        steady: bool = True,
        keep_junk: bool = False,
        target: str | None = None,
        dry_run: bool = False,
        scheduler: Scheduler = None,
    ) -> Round:
        """Run the stream sampler over stored frames, one client a camera, and record the round."""
        from framesift.api.notebook import Round
        from framesift.tasks.stream.replay import STRATEGY, replay

        rate = parse_rate(budget)
        request = options.request(rate.count, strategy=STRATEGY, seed=seed, target=target)
        request = changed(request, scope=options.scope(source, since, keep_junk=keep_junk))
        with workers_at(scheduler) as running:
            selected = replay(self.journal, request, rate, steady, running, dry_run)
        return Round.of(selected, self.snapshot)

    def status(self, *, target: str | None = None) -> Status:
        """Return what the store holds, what failed, and what to do next."""
        from framesift.tasks.maintain.status import status

        return status(self.snapshot, self.learned_target(target))

    def check(self, *, repair: bool = False) -> Checked:
        """Read the whole store, and say what is damaged and how to mend it."""
        from framesift.tasks.maintain.checking import check

        return check(self.journal, repair)

    def compact(self, *, grace: float | str = "24h") -> Compacted:
        """Merge small segments, and delete what has been out of use for the `grace`."""
        from framesift.tasks.maintain.compaction import compact

        return compact(self.journal, float(parse_seconds(grace, "grace")))

    def forget(
        self, sources: Names, *, yes: bool | Callable[[Loss], bool] = False, lift: bool = False
    ) -> Forgot | Lifted:
        """Remove sources and all that was made of them, and ban them. `lift` lifts the ban.

        If more would go than the files that are named, it needs `yes`, which may be a function
        that is told what would go.
        """
        from framesift.tasks.maintain import forgetting

        if lift:
            return forgetting.lift(self.journal, listed(sources))
        return forgetting.forget(
            self.journal, listed(sources), yes if callable(yes) else lambda _: yes
        )

    def learned_target(self, asked: str | None) -> str:
        """Return the target to train or predict for. Beside classes, boxes must be asked for."""
        return self._target(asked, boxes=set(self.snapshot.labelled_targets) <= {BOXES})

    def _target(self, asked: str | None, *, boxes: bool = True) -> str:
        return target_name(asked) or self.snapshot.default_target(boxes=boxes)
