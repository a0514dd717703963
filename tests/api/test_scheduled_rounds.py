from concurrent.futures import ThreadPoolExecutor

from footage import write_video

from framesift import open_store
from framesift.api.scheduled_rounds import (
    note_finished,
    select_once,
    unfinished_rounds,
)
from framesift.execution.workers import Threads
from framesift.tasks.ingest.ingest import ingest
from framesift.tasks.maintain.compaction import compact
from framesift.tasks.select.request import Request


def rounds_after(store, run, if_new=True):
    select_once(store, Request("3"), run, if_new, Threads())
    return len(open_store(store).journal.latest().selections)


def test_a_budget_is_spent_once_for_a_run_and_once_for_new_video(filled, tmp_path):
    assert rounds_after(filled, "monday") == 1
    assert compact(filled).merged
    assert rounds_after(filled, "tuesday") == 1
    ingest([str(write_video(tmp_path / "new.mp4", scene=20))], filled)
    assert rounds_after(filled, "monday") == 1, "a run that is tried again"
    assert rounds_after(filled, "wednesday") == 2
    assert rounds_after(filled, "by hand", if_new=False) == 3
    note_finished(filled, "round-2")
    assert unfinished_rounds(filled) == ["round-1", "round-3"]


def test_runs_at_once_spend_one_budget(filled):
    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(rounds_after, [filled] * 4, "abcd")) == {1}
