from concurrent.futures import ThreadPoolExecutor

from footage import write_video

from framesift import open_store
from framesift.api.scheduled_rounds import note_finished, select_once, unfinished_rounds
from framesift.execution.workers import Threads
from framesift.tasks.select import selection


def rounds_after(store, run, if_new=True, **request):
    select_once(open_store(store), run, if_new, Threads(), budget="3", **request)
    return len(open_store(store).snapshot.selections)


def test_a_budget_is_spent_once_for_a_run_and_once_for_new_video(filled, tmp_path):
    store = open_store(filled)
    assert rounds_after(filled, "monday") == 1
    assert store.compact().merged
    assert rounds_after(filled, "tuesday") == 1
    store.ingest(write_video(tmp_path / "new.mp4", scene=20))
    assert rounds_after(filled, "monday") == 1, "a run that is tried again"
    assert rounds_after(filled, "wednesday") == 2
    assert rounds_after(filled, "by hand", if_new=False) == 3
    note_finished(store, "round-2")
    assert unfinished_rounds(store.refresh()) == ["round-1", "round-3"]


def test_runs_at_once_spend_one_budget(filled):
    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(rounds_after, [filled] * 4, "abcd")) == {1}


def test_unset_options_for_boxes_do_not_make_a_request_a_new_one(filled):
    assert rounds_after(filled, "monday") == 1
    assert rounds_after(filled, "tuesday", favour=None, detector=None) == 1


def test_each_target_has_a_budget_of_its_own(filled):
    days = {"monday": "weather", "tuesday": "light", "wednesday": "weather"}
    assert [rounds_after(filled, day, target=target) for day, target in days.items()] == [1, 2, 2]


def test_labels_that_arrive_neither_restart_a_round_nor_cause_one(filled, monkeypatch):
    store, select, calls = open_store(filled), selection.select, []

    def select_while_a_label_arrives(*args, **options):
        picked = select(*args, **options)
        others = [s.id for row, s in enumerate(store.samples()) if row not in picked.indices]
        calls.append(store.label({others[len(calls)]: "wet"}))
        return picked

    monkeypatch.setattr(selection, "select", select_while_a_label_arrives)
    assert (rounds_after(filled, "monday"), len(calls)) == (1, 1)
    store.label({"clip-0.mp4": "wet"})
    assert (rounds_after(filled, "tuesday"), len(calls)) == (1, 1)
