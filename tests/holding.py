from datetime import UTC, datetime

from framesift import open_store
from framesift.storage.records import Picks, Selection, Stretch, source_id_of
from framesift.tasks.select.rounds import next_round


def hold_out(store, sample):
    """Record a test set of this one sample, which sets its whole source aside."""
    held = (Stretch(source_id_of(sample), 0, None),)
    journal = open_store(store).journal
    round_ = Selection(
        next_round(journal.snapshot), datetime.now(UTC), "holdout", "testing", 0, held=held
    )
    picks = Picks(round_.id, (sample,), (0.0,), ("",))
    journal.commit(lambda _: [round_, picks])
