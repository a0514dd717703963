from pathlib import Path

import numpy as np
import pytest
from command import call, result_of
from stores import made_up_store, scenes

from framesift import open_store
from framesift.errors import BadValueError


def unlabelled(videos):
    return {name: (rows, None) for name, (rows, _) in videos.items()}


@pytest.fixture
def opened(store):
    """Three videos show the same fault, which no test of a picture knows."""
    fault = 5 + 0.5 * np.random.default_rng(0).normal(size=(3, 8, 32))
    faulty = {f"/video/cam/fault-{n}.mp4": (rows, None) for n, rows in enumerate(fault)}
    return made_up_store(store, unlabelled(scenes(0, 30, 6)) | faulty)


def test_a_rejected_pick_is_replaced_and_its_like_is_never_offered(opened):
    first = opened.select(10).samples
    faults = [pick.id for pick in first if "fault" in pick.source]
    result = result_of("reject", *(f"picks/{at}.jpg" for at in faults), "--store", opened.url)
    assert (result["selection"], len(result["samples"])) == ("round-1", len(faults))
    status = opened.refresh().status()
    assert (status.selections, status.rejected) == ({"round-1": 10}, len(faults))
    opened.release("round-1")
    for later in opened.replay(500, dry_run=True), opened.select("100%"):
        assert not any("fault" in pick.source for pick in later.samples)
    assert len(later.samples) == 180
    elsewhere = {pick.id for pick in opened.select("100%", target="faults").samples}
    assert (len(elsewhere), elsewhere & set(faults)) == (204 - len(faults), set())


def test_a_replacement_keeps_to_the_limits_of_its_round(opened):
    first = opened.select(9, source="00?.mp4", per_source=1).samples
    new = opened.reject([pick.id for pick in first[:2]]).samples
    names = [Path(pick.source).name for pick in (*first[2:], *new)]
    assert new and len(set(names)) == len(names) and all(name.startswith("00") for name in names)


def test_a_test_frame_is_replaced_from_the_videos_that_are_held_out(opened):
    test = opened.select(holdout=10).samples
    (new,) = opened.reject(test[0].id).samples
    assert new.source in {pick.source for pick in test} and new.id not in {at.id for at in test}
    assert opened.status().test_samples == 10


def test_a_wrong_call_rejects_nothing(opened):
    picks = opened.select(3).samples
    opened.label({picks[0].id: "dry"})
    other = next(at.id for at in opened.samples() if at.id not in {pick.id for pick in picks})
    for wrong, cause in (
        (picks[0].id, "has a label"),
        (other, "is no pick"),
        ("x.mp4", "no pick's id"),
    ):
        with pytest.raises(BadValueError, match=cause):
            opened.reject([picks[1].id, wrong])
    assert opened.status().rejected == 0
    opened.reject(picks[1].id)
    with pytest.raises(BadValueError, match="rejected before"):
        opened.reject(picks[1].id)


def test_the_next_export_drops_a_rejected_still_unless_it_was_edited(filled, tmp_path):
    opened = open_store(filled)
    picks = opened.select(4).samples
    opened.export(tmp_path / "out")
    (tmp_path / f"out/{picks[0].id}.jpg").write_bytes(b"edited")
    new = opened.reject([picks[0].id, picks[1].id]).samples
    listed = Path(opened.export(tmp_path / "out").manifest).read_text()
    assert [pick.id in listed for pick in (*picks, *new)] == [False, False, True, True, True, True]
    assert {at.stem for at in tmp_path.glob("out/*.jpg")} == {
        at.id for at in (picks[0], *picks[2:], *new)
    }
    assert call("check", "--store", filled).returncode == 0
