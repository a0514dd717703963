import re
from pathlib import Path

import numpy as np
from stores import made_up_store

from framesift import open_store
from framesift.execution.workers import Threads
from framesift.models.model_files import read_head
from framesift.tasks.evaluate.report import Findings, write_report
from framesift.tasks.train.training import train


def blobs(count, seed, spread):
    truth = np.random.default_rng(seed).integers(8, size=count)
    noise = np.random.default_rng(seed).normal(0, spread, (count, 16))
    return (3 * np.eye(8, 16)[truth] + noise).astype(np.float32), truth


def picked_and_labelled(url, rows, truth):
    videos = {f"/video/{n:03d}.mp4": (row[None], None) for n, row in enumerate(rows)}
    store = made_up_store(url, videos)
    for _ in range(2):
        picks = store.select(15).samples
        store.label({pick.id: truth[int(pick.source[-7:-4])] for pick in picks})
    return store


def test_a_saving_is_estimated_from_picks_alone_and_its_range_holds_the_truth(store, tmp_path):
    rows, truth = blobs(600, 0, 0.9)
    learned = picked_and_labelled(tmp_path / "picks", rows, truth).train()
    assert "estimate" in learned.answers[1]["short"]
    videos = {f"/video/{n:03d}.mp4": (rows[[n]], truth[[n]]) for n in range(len(rows))}
    known = made_up_store(store, videos).evaluate(strategy="auto", budget=30, rounds=4, seeds=4)
    assert (learned.saving["method"], known.saving["method"]) == ("estimate", "simulation")
    assert learned.saving["low"] < known.saving["times"] < learned.saving["high"]
    assert learned.doubling["low"] < learned.doubling["points"] < learned.doubling["high"] < 25


def test_confidence_is_near_accuracy_and_falls_far_from_every_label(store):
    opened, (rows, truth) = picked_and_labelled(store, *blobs(600, 0, 1.3)), blobs(2000, 1, 1.3)
    model = train(opened.journal, opened.table(), 0, Threads())[0]
    chances, is_unfamiliar = (head := read_head(model.file)).judged(rows)
    guesses = np.array(model.classes, int)[chances.argmax(axis=1)]
    raw = head.sharpened(1).probabilities(rows)
    gaps = [abs(at.max(axis=1).mean() - np.mean(guesses == truth)) for at in (chances, raw)]
    assert gaps[0] < min(0.1, gaps[1])
    assert (chances.argmax(axis=1) == raw.argmax(axis=1)).all()
    far, is_far = head.judged(np.float32(-30 * np.eye(8, 16).sum(axis=0, keepdims=True)))
    assert (is_unfamiliar.mean() < 0.1, is_far[0], far.max() < 0.4) == (True, True, True)


def test_labels_that_mean_nothing_give_no_confidence_even_where_they_cover_whole_videos(store):
    rng = np.random.default_rng(0)
    videos = {
        f"/video/{n}.mp4": (rng.normal(size=32) + 0.1 * rng.normal(size=(10, 32)), [n % 2] * 10)
        for n in range(60)
    }
    opened = made_up_store(store, videos)
    train(opened.journal, opened.table(), 0, Threads())
    assert np.mean(opened.refresh().predict()["confidence"]) < 0.7


def test_a_model_that_is_measured_as_right_has_nothing_to_gain(store):
    rows, truth = blobs(480, 0, 0.2)
    parts = zip(np.split(rows, 12), np.split(truth, 12), strict=True)
    opened = made_up_store(store, {f"/video/{n}.mp4": part for n, part in enumerate(parts)})
    outlook = train(opened.journal, opened.table(), 0, Threads())[2].outlook
    assert (outlook.doubling.points, outlook.accuracy > 95) == (0, True)


def test_coverage_never_falls_and_a_report_lists_the_rows_left_out(filled, tmp_path):
    opened, covered = open_store(filled), []
    for rows, left_out in [("nope.mp4,wet", 1), ("clip-0.mp4,wet", 0), ("", 0), ("", 0)]:
        (tmp_path / "labels.csv").write_text(f"video,label\nclip-1.mp4,dry\n{rows}")
        opened.label(tmp_path / "labels.csv")
        findings = Findings(opened.select(8).selection, is_round=True)
        page = Path(write_report(opened.table(), findings, None, Threads()).url).read_text()
        assert page.count("Row 3: no source is called") == left_out
        covered.append(int(re.search(r"(\d+)% of the pool", page)[1]))
    assert covered == sorted(covered) and covered[0] < covered[-1]


def test_a_packet_has_a_picture(filled):
    opened = open_store(filled)
    findings = Findings(opened.select(2, packet="3s").selection, is_round=True)
    page = Path(write_report(opened.table(), findings, None, Threads()).url).read_text()
    assert (page.count("data:image/jpeg"), "No picture" in page) == (2, False)
