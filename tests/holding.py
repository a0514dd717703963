from datetime import UTC, datetime

from framesift import open_store
from framesift.storage.records import Selection, Stretch
from framesift.storage.table import source_id_of


def hold_out(store, sample):
    """Record a test set of this one sample, which sets its whole source aside."""
    head = "test-set", datetime.now(UTC), "random", "", 0
    held = (Stretch(source_id_of(sample), 0, None),)
    round_ = Selection(*head, (sample,), (0.0,), ("",), held=held)
    open_store(store).journal.commit(lambda _: [round_])
