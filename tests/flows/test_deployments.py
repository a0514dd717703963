from datetime import timedelta

from footage import aged, write_video

from framesift import open_store
from framesift.execution.workers import workers_at
from framesift.flows.deployments import deployments
from framesift.flows.ingesting import IngestJob, take_in
from framesift.flows.selecting import SelectJob


def test_serving_boxes_trains_boxes_with_the_same_detector_and_federates_classes():
    select = SelectJob(target="boxes", detector="/own.onnx", budget="500boxes")
    jobs = {at.flow.name: at.job for at in deployments(None, select, "0 6 * * *", timedelta(1))}
    training = jobs["framesift-train"]
    assert (training.target, training.detector) == ("boxes", "/own.onnx")
    assert jobs["framesift-federated"].target is None


def test_an_inbox_for_boxes_takes_video_and_both_kinds_of_labels(
    tiny, store, tmp_path, monkeypatch
):
    monkeypatch.setattr("framesift.flows.ingesting.dask_workers", workers_at)
    inbox = write_video(tmp_path / "inbox/a.mp4").parent
    (inbox / "boxes.csv").write_text("video,time,class,x,y,w,h\na.mp4,0,van,9,9,20,20")
    (inbox / "classes.csv").write_text("video,label\na.mp4,wet")
    for file in inbox.iterdir():
        aged(file)
    job = IngestJob(inbox=str(inbox), store=store, target="boxes", embedder=tiny)
    _, labelled, refused = take_in(open_store(store, create=True), job, None)
    assert (sorted(at.target for at in labelled.values()), refused) == (["boxes", "classes"], [])
