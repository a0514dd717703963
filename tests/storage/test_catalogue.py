import made_up
import msgspec
from msgspec.structs import replace

from framesift import open_store
from framesift.storage.catalogue import Catalogue
from framesift.storage.records import (
    MICROSECONDS,
    Box,
    Boxes,
    Cameras,
    Labels,
    Model,
    Record,
    Release,
    Retired,
    Rule,
    Selection,
    Stretch,
)
from framesift.tasks.select.picks import recorded_picks

NOW = made_up.NOW


def round_of(*samples, name="round-1", **fields):
    scores, reasons = tuple(map(float, range(len(samples)))), samples
    return Selection(name, NOW, "stream", "", 0, samples, scores, reasons, **fields)


def test_the_first_records_of_format_1_still_read():
    when = b'"2026-05-31T00:00:00Z"'
    text = b"""[
        {"type": "embedder", "name": "n", "weights": "w", "preprocessing": "p", "dim": 8},
        {"type": "source", "id": "a", "digest": "ab", "duration": 1, "seekable": true,
         "packets": 2, "packet_digest": "c", "modified": WHEN},
        {"type": "location", "url": "/gate/a.mp4", "stamp": "1", "digest": "ab"},
        {"type": "segment", "name": "segments/s.zarr", "parts": [{"source": "a", "rows": 3,
         "piece": {"digest": "ab", "rate": "1", "start": 0, "stop": null}}]},
        {"type": "labels", "created": WHEN, "file": "f", "labels": [{"source": "a", "name": "x"}]},
        {"type": "selection", "id": "round-1", "created": WHEN, "strategy": "auto", "mode": "m",
         "seed": 0, "samples": ["a-00000000"], "scores": [1.0], "reasons": ["r"]},
        {"type": "model", "name": "models/m.zarr", "created": WHEN, "classes": ["x"], "samples": 3}
    ]""".replace(b"WHEN", when)
    catalogue = Catalogue()
    for record in msgspec.json.decode(text, type=list[Record]):
        catalogue.add(record)
    assert (catalogue.sources["a"].kind, catalogue.camera_of("a")) == ("video", "/gate")
    assert catalogue.is_current(catalogue.segments[0].parts[0])
    assert (catalogue.model.method, catalogue.selections[0].held) == ("logistic", ())


def test_a_round_grows_and_keeps_its_place(store):
    opened, (a, b, c, d) = made_up.filled(store, [0]), [made_up.sample(0, at) for at in range(4)]
    made_up.commit(opened, round_of(a, idempotency_keys=("noon",)), round_of(d, name="round-2"))
    for sample in (c, b):
        made_up.commit(opened, round_of(sample))
        assert opened.journal.latest().selections[0].samples[-1] == sample
    first, second = open_store(store).journal.latest().selections
    assert (first.samples, first.reasons, first.idempotency_keys) == (
        (a, c, b),
        (a, c, b),
        ("noon",),
    )
    assert second.samples == (d,)


def test_only_rows_of_a_sources_present_crop_and_rate_count(store):
    opened, crop = made_up.filled(store, [0]), (0.0, 0.5, 1.0, 0.5)
    made_up.commit(opened, made_up.written(opened.folder, [0], rows=2, crop=crop))
    made_up.commit(opened, round_of(made_up.sample(0, 4), made_up.sample(0, 1)))
    assert len(opened.table()) == 5
    made_up.commit(opened, made_up.source(0, crop=crop))
    assert len(open_store(store).table()) == 2
    assert [(pick.time, pick.score) for pick in recorded_picks(opened, None)[1]] == [(1, 1)]
    made_up.commit(opened, made_up.source(0, crop=crop, source_fps="25"))
    assert len(open_store(store).table()) == 0


def test_a_retired_segment_takes_its_rows_and_pieces_along(store):
    opened = made_up.filled(store, [0], [1])
    first, second = opened.journal.known.segments
    assert len(opened.journal.known.pieces) == 2
    made_up.commit(opened, Retired(NOW, (first.name,)))
    assert opened.journal.known.pieces == {second.parts[0].piece}
    assert made_up.contents(opened.table()) == made_up.expected([1])


def test_the_newest_boxes_count_and_even_none_take_a_sample_from_the_pool(store):
    opened, sample = made_up.filled(store, [0]), made_up.sample(0, 3)
    for boxes in [(Box("van", (0, 0, 1, 1)),), ()]:
        made_up.commit(opened, Labels(NOW, "boxes.json", (), (Boxes(sample, boxes),)))
        assert open_store(store).journal.latest().boxes == {sample: boxes}
        assert opened.table().taken().tolist() == [3]


def test_stretches_are_held_out_until_their_round_is_released(store):
    opened, (a, b) = made_up.filled(store, [0, 1]), (made_up.source(n).id for n in (0, 1))
    held = Stretch(a, MICROSECONDS, 3 * MICROSECONDS), Stretch(b, 4 * MICROSECONDS, None)
    made_up.commit(opened, round_of(made_up.sample(0, 1), held=held))
    assert open_store(store).table().held_out().nonzero()[0].tolist() == [1, 2, 9]
    made_up.commit(opened, Release("round-1", NOW, ()))
    assert not opened.table().held_out().any()


def test_later_rules_replace_earlier_ones_and_a_new_embedder_outdates_the_model(store):
    opened, rules = made_up.filled(store, [0]), (Rule("*/gate/*", "gate", crop="0,0,50%,50%"),)
    model = Model("models/a.zarr", NOW, ("a", "b"), 2, "fine-tuned", "models/a.safetensors")
    made_up.commit(opened, Cameras((Rule(camera="old"),)), Cameras(rules), model)
    catalogue = open_store(store).journal.latest()
    assert (catalogue.rules, catalogue.model) == (rules, model)
    assert {model.name, model.network} < catalogue.groups()
    made_up.commit(opened, replace(made_up.EMBEDDER, name="another"))
    assert opened.journal.latest().model is None


def test_a_table_of_some_sources_has_no_others(store):
    table = made_up.filled(store, [0, 1], [2]).table(only=[made_up.source(1).id, "unknown"])
    assert made_up.contents(table) == made_up.expected([1])
