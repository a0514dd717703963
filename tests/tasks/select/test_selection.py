import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import made_up
import numpy as np
import pytest
from footage import write_video
from stores import made_up_store

from framesift import open_store
from framesift.errors import BadValueError
from framesift.tasks.select import selection
from framesift.tasks.select.picks import recorded_picks


def test_nothing_picked_or_labelled_by_id_is_offered_again(filled, tmp_path):
    own = open_store(filled).samples()[9].id
    (tmp_path / "labels.csv").write_text(f"id,video,label\n{own},,bus\n,clip-0.mp4,wet\n")
    open_store(filled).label(tmp_path / "labels.csv")
    rounds = [open_store(filled).select(30) for _ in range(3)]
    assert [(r.selection, len(r.samples)) for r in rounds] == [
        ("round-1", 30),
        ("round-2", 17),
        (None, 0),
    ]
    assert len({own, *(pick.id for r in rounds for pick in r.samples)}) == 48


def test_selections_at_once_never_share_a_sample(clips, tiny, any_store):
    open_store(any_store, create=True).ingest(clips, embedder=tiny)
    with ThreadPoolExecutor(4) as threads:
        rounds = list(threads.map(lambda _: open_store(any_store).select(6), range(4)))
    assert len({pick.id for r in rounds for pick in r.samples}) == 24


def interrupted(monkeypatch, rival):
    """Let a rival write each time that the selector has run. Return the budget of each run."""
    budgets, select = [], selection.select

    def select_slowly(*args, **options):
        picked = select(*args, **options)
        budgets.append(options["budget"])
        rival(picked.indices)
        return picked

    monkeypatch.setattr(selection, "select", select_slowly)
    return budgets


def test_labels_that_arrive_meanwhile_do_not_start_a_round_again(store, monkeypatch):
    rival = made_up.filled(store, range(8))
    calm = open_store(store).select(6, dry_run=True).samples
    others = iter(at.id for at in rival.samples() if at.id not in {pick.id for pick in calm})
    budgets = interrupted(monkeypatch, lambda _: rival.label({next(others): "bus"}))
    assert (open_store(store).select(6).samples, budgets) == (calm, [6])


def test_only_the_picks_that_were_labelled_meanwhile_are_replaced(store, monkeypatch):
    rival = made_up.filled(store, range(8))
    calm = open_store(store).select(6, dry_run=True).samples
    budgets = interrupted(monkeypatch, lambda _: rival.label({at.id: "bus" for at in calm[:2]}))
    picks = open_store(store).select(6).samples
    assert (picks[:4], budgets) == (calm[2:], [6, 2])
    assert len({pick.id for pick in [*calm, *picks]}) == 8


def test_each_target_has_its_own_pool(store):
    opened = made_up.filled(store, [0, 1])
    opened.label({pick.id: "wet" for pick in opened.select(6, target="weather").samples})
    assert opened.select(10, dry_run=True).pool == 4
    assert len(opened.select(10, target="density").samples) == 10
    assert opened.select(10, target="Weather").pool == 4


def test_the_order_of_ingest_does_not_change_the_picks(clips, tiny, filled, tmp_path):
    other = str(tmp_path / "other")
    for path in sorted(clips.iterdir(), reverse=True):
        open_store(other, create=True).ingest(path, embedder=tiny)
    picks = [open_store(url).select(9, strategy="random").samples for url in (filled, other)]
    assert picks[0] == picks[1]


def test_it_can_be_held_to_some_sources(filled):
    source = open_store(filled).table().source_ids[3]
    picks = open_store(filled).select(20, only={source}).samples
    assert [pick.id[:16] for pick in picks] == [source] * 6


def tried(store, budget="100%", **options):
    picks = open_store(store).select(budget, **options, dry_run=True).samples
    return [(Path(pick.source).name, pick.time) for pick in picks]


def test_a_dry_run_shows_the_picks_and_writes_nothing(filled):
    before = set(Path(filled).rglob("*"))
    shown = open_store(filled).select("40kB", dry_run=True)
    assert (shown.selection, set(Path(filled).rglob("*"))) == (None, before)
    assert open_store(filled).select("40kB").samples == shown.samples != []


def test_release_returns_the_picks_that_have_no_label(filled, tmp_path):
    picks = open_store(filled).select("25%").samples
    table = open_store(filled).table()
    assert recorded_picks(table, table.rounds[0]) == picks
    (tmp_path / "labels.csv").write_text(f"id,label\n{picks[0].id},bus\n")
    open_store(filled).label(tmp_path / "labels.csv")
    assert len(tried(filled)) == 36
    for _ in range(2):
        assert open_store(filled).release("round-1").released == 11
    assert len(tried(filled)) == 47


def test_limits_on_sources_and_gaps_hold(filled):
    assert sorted(name for name, _ in tried(filled, per_source=1)) == [
        f"clip-{n}.mp4" for n in range(8)
    ]
    assert len(tried(filled, per_camera=5)) == 5
    assert {name for name, _ in tried(filled, source="*-[12].mp4")} == {
        "clip-1.mp4",
        "clip-2.mp4",
    }
    spaced = tried(filled, min_gap="3")
    times = [sorted(time for name, time in spaced if name == f"clip-{n}.mp4") for n in range(8)]
    assert [len(pair) for pair in times] == [2] * 8
    assert np.diff(times).min() >= 3


def test_since_goes_by_the_files_date_where_it_states_no_start(tmp_path, store, tiny):
    os.utime(write_video(tmp_path / "in/old.mp4", scene=1), (1e9, 1e9))
    write_video(tmp_path / "in/new.mp4", scene=2)
    open_store(store, create=True).ingest(tmp_path / "in", embedder=tiny)
    assert {name for name, _ in tried(store, since="24h")} == {"new.mp4"}
    assert len(tried(store, since="2001-09-09T01:46:38Z")) == 6 + 2


@pytest.mark.parametrize("strategy", ["auto", "dpp", "k-center"])
def test_a_priority_file_brings_its_frames_forward(filled, tmp_path, strategy):
    (tmp_path / "p.csv").write_text("Video;Time;Score\nclip-3.mp4;4;0,9\nclip-6.mp4;1;0,8\n")
    picks = tried(filled, "2", strategy=strategy, priority=str(tmp_path / "p.csv"))
    assert sorted(picks) == [("clip-3.mp4", 4), ("clip-6.mp4", 1)]


def test_the_switch_to_uncertainty_holds_between_commands(filled, tmp_path):
    rows = [f"clip-{n}.mp4,{'ab'[n % 2]}" for n in range(8)]
    (tmp_path / "labels.csv").write_text("\n".join(["video,label", *rows]))
    open_store(filled).label(tmp_path / "labels.csv")
    open_store(filled).train()
    modes = [open_store(filled).select(2, strategy="rd-dpp").mode for _ in range(10)]
    assert (modes[0], modes[-1]) == ("diversity", "uncertainty")
    assert modes == sorted(modes)
    assert open_store(filled).select(25, strategy="rd-dpp").mode == "uncertainty"


def test_a_round_past_the_limit_is_refused_before_any_work(store):
    made_up_store(store, {"/video/long.mp4": (np.ones((100_001, 1)), None)})
    with pytest.raises(BadValueError, match="at most 100,000"):
        open_store(store).select("100%")
