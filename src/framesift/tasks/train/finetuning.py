"""Fine-tune the store's network on its labelled frames, and note its guess for every sample."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from uuid import uuid4

import numpy as np
from google_crc32c import value as crc32c
from more_itertools import chunked

from framesift.errors import BadValueError, StorageError
from framesift.execution.progress import track
from framesift.execution.workers import Threads, Workers
from framesift.media.images import read_image
from framesift.media.pictures import Converter
from framesift.models.head import Head
from framesift.models.model_files import Notes
from framesift.models.names import READY_MADE
from framesift.storage.models import read_weights
from framesift.storage.opening import open_journal
from framesift.storage.records import Source, source_id_of
from framesift.storage.snapshot import Snapshot
from framesift.storage.table import SampleTable
from framesift.tasks.select.picks import Pick, pick_at
from framesift.tasks.select.stills import encode_picks

MOST_FRAMES = 5000  # they are held in memory, at 150 kB each
FRAMES_PER_JOB, FRAMES_AT_ONCE = 2048, 256


@dataclass(frozen=True)
class Tuning:
    store: str
    notes: Notes
    picks: list[Pick]
    labels: np.ndarray
    logistic: Head
    epochs: int
    seed: int


@dataclass(frozen=True)
class Tuned:
    network: str  # the file in the store
    crc32c: int
    frames: int
    resumed: int  # the epochs that an earlier, broken run had done


def check_tunable(table: SampleTable) -> None:
    embedder = table.snapshot.embedder
    if embedder is None or embedder.name == READY_MADE:
        raise BadValueError("`finetune=` needs video or images, and this store holds only features")


def tune(job: Tuning) -> Tuned:
    from framesift.models.finetuning import Classifier

    snapshot = open_journal(job.store).latest()
    classifier = Classifier(job.notes.network, len(job.notes.classes))
    found, frames = _squares(snapshot, job.picks, classifier.side)
    if len(set(job.labels[found])) < 2:
        raise BadValueError("`finetune=` needs the labelled frames, and their sources are gone")
    recipe = job.notes.network, job.notes.classes, job.epochs, job.seed, job.labels[found].tolist()
    key = hashlib.sha256(repr([recipe, [job.picks[at].id for at in found]]).encode()).hexdigest()
    checkpoint, folder = f"checkpoints/{key[:32]}.safetensors", snapshot.folder
    classifier.start_from(job.logistic)
    keep = partial(folder.write, checkpoint)
    ran = classifier.train(
        frames, job.labels[found], job.epochs, job.seed, folder.read(checkpoint), keep
    )
    notes = job.notes.metadata() | {"side": str(classifier.side)}
    name, data = f"models/{uuid4().hex}.safetensors", classifier.weights(notes=notes)
    folder.write(name, data)
    with suppress(StorageError):  # compact clears it, if this cannot
        folder.remove(checkpoint)
    return Tuned(name, crc32c(data), len(found), job.epochs - ran)


def network_guesses(
    table: SampleTable, job: Tuning, tuned: Tuned, workers: Workers
) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows whose frames can still be had, and the network's probabilities for them."""
    step = max(1, min(FRAMES_PER_JOB, -(-len(table) // workers.count)))
    jobs = list(chunked((pick_at(table, row) for row in range(len(table))), step))
    guess = partial(
        guess_frames,
        store=job.store,
        embedder=job.notes.network,
        tuned=tuned,
        classes=len(job.notes.classes),
        threads=workers.threads_each(len(jobs)),
    )
    running = workers.completed(guess, jobs, wants_gpu=True)
    ids, chances = zip(*track(running, "Running the network over the pool", len(jobs)), strict=True)
    rows = table.rows_with(sample for some in ids for sample in some)
    return np.sort(rows), np.concatenate(chances)[np.argsort(rows)]


def guess_frames(
    picks: list[Pick], store: str, embedder: str, tuned: Tuned, classes: int, threads: int | None
) -> tuple[list[str], np.ndarray]:
    from framesift.models.devices import use_threads
    from framesift.models.finetuning import BATCH, Classifier

    use_threads(threads)
    snapshot, classifier = open_journal(store).latest(), Classifier(embedder, classes)
    classifier.restore(read_weights(snapshot.folder, tuned.network, tuned.crc32c))
    ids, chances = [], [np.empty((0, classes), np.float32)]
    for some in chunked(picks, FRAMES_AT_ONCE):
        found, frames = _squares(snapshot, some, classifier.side, Threads(1))
        ids += [some[at].id for at in found]
        chances += [
            classifier.probabilities(frames[at : at + BATCH]) for at in range(0, len(found), BATCH)
        ]
    return ids, np.concatenate(chances)


def _squares(
    snapshot: Snapshot, picks: list[Pick], side: int, workers: Threads | None = None
) -> tuple[list[int], np.ndarray]:
    """Return the positions of the picks that have a frame, and those frames as the network sees."""
    sources = snapshot[Source].by_field(source_id_of(pick.id) for pick in picks)
    places = {p.id: at for at, p in enumerate(picks)}
    frames = np.empty((len(picks), side, side, 3), np.uint8)

    def shrink(pick: Pick, jpeg: bytes) -> None:
        crop = sources[source_id_of(pick.id)].crop
        frames[places[pick.id]] = Converter().square(read_image(BytesIO(jpeg)), side, crop)

    sizes, _ = encode_picks(snapshot, picks, workers or Threads(), save=False, each=shrink)
    found = sorted(map(places.__getitem__, sizes))
    return found, frames if len(found) == len(picks) else frames[found]
