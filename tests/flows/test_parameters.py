"""Users' deployments and schedules hold these names. A field that is not known is dropped."""

import pytest

from framesift.flows.learning import LearnJob
from framesift.flows.run import Job
from framesift.flows.selecting import SelectJob

REQUEST = {
    "budget": "1%",
    "strategy": "dpp",
    "seed": 1,
    "per_source": 2,
    "per_camera": 3,
    "min_gap": "5s",
    "since": "24h",
    "patterns": ["north"],
    "priority": "scores.csv",
    "packet": "5s",
}
EXPERIMENT = {
    "patterns": ["north"],
    "since": "24h",
    "strategies": ["margin"],
    "budget": 20,
    "rounds": 2,
    "seeds": 3,
    "seed": 4,
    "labels_known": True,
}
SETUP = {
    "camera": "north",
    "time_from_name": "%Y%m%d",
    "crop": "none",
    "source_fps": 25,
    "cameras": "cameras.toml",
    "folder_labels": True,
    "label_column": "kind",
}
ADDED_LATER = {"favour": None, "detector": None, "keep_junk": False}
FILES = {"store": "store", "labels": "labels.csv", "report": "report.html"}
LEARN = {"train": False, "finetune": True, "epochs": 2, "experiment": EXPERIMENT}
RUN = {"sources": ["video"], "request": REQUEST, "fps": 2, "embedder": "dinov2", "setup": SETUP}


@pytest.mark.parametrize(
    ("job", "stored", "unset"),
    [
        (SelectJob, REQUEST | {"store": "store", "exports": "exports"}, ADDED_LATER),
        (LearnJob, FILES | LEARN, {"detector": None}),
        (
            Job,
            FILES | RUN | {"note": "A note."},
            {"predictions": None, "request": REQUEST | ADDED_LATER},
        ),
    ],
)
def test_parameters_that_were_stored_without_a_target_keep_their_meaning(job, stored, unset):
    assert job.model_validate(stored).model_dump(mode="json") == stored | unset | {"target": None}
