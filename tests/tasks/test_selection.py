from concurrent.futures import ThreadPoolExecutor

from framesift import open_store
from framesift.tasks.ingest import ingest
from framesift.tasks.labels import import_labels
from framesift.tasks.selection import select_samples


def test_nothing_picked_or_labelled_by_id_is_offered_again(filled, tmp_path):
    own = open_store(filled).samples()[9].id
    (tmp_path / "labels.csv").write_text(f"id,video,label\n{own},,bus\n,clip-0.mp4,wet\n")
    import_labels(str(tmp_path / "labels.csv"), filled)
    rounds = [select_samples(filled, 30) for _ in range(3)]
    assert [(r.selection, len(r.samples)) for r in rounds] == [
        ("round-1", 30),
        ("round-2", 17),
        (None, 0),
    ]
    assert len({own, *(pick.id for r in rounds for pick in r.samples)}) == 48


def test_selections_at_once_never_share_a_sample(clips, tiny, any_store):
    ingest([str(clips)], any_store, embedder=tiny)
    with ThreadPoolExecutor(4) as threads:
        rounds = list(threads.map(lambda _: select_samples(any_store, 6), range(4)))
    assert len({pick.id for r in rounds for pick in r.samples}) == 24


def test_the_order_of_ingest_does_not_change_the_picks(clips, tiny, filled, tmp_path):
    other = str(tmp_path / "other")
    for path in sorted(clips.iterdir(), reverse=True):
        ingest([str(path)], other, embedder=tiny)
    picks = [select_samples(url, 9, "random").samples for url in (filled, other)]
    assert picks[0] == picks[1]


def test_it_can_be_held_to_some_sources(filled):
    source = open_store(filled).table().source_ids[3]
    picks = select_samples(filled, 20, only={source}).samples
    assert [pick.id[:16] for pick in picks] == [source] * 6
