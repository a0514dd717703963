import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from stores import made_up_store, scenes

from framesift.errors import BadValueError, TooFewLabelsError
from framesift.execution.workers import Threads
from framesift.models.bottleneck import averaged
from framesift.tasks.federate.client import Arm
from framesift.tasks.federate.server import enrol, federated_round, write_federation


class Wiretap(Threads):
    """Notes all that goes to a client, and all that comes back."""

    def __init__(self):
        super().__init__()
        self.traffic = []

    def completed(self, function, jobs, **options):
        results = list(super().completed(function, jobs, **options))
        self.traffic += [(job, result) for job, result in zip(jobs, results, strict=True)]
        return iter(results)


@pytest.fixture
def videos():
    cameras = [scenes(n, 48, 3, 12, camera=name) for n, name in enumerate(["a", "<b>", "c"])]
    return cameras[0] | cameras[1] | cameras[2] | {"/video/bare/0.mp4": (np.eye(32), None)}


def test_the_global_model_beats_local_ones_and_only_weights_travel(store, videos):
    opened, workers = made_up_store(store, videos), Wiretap()
    network = enrol(opened.table(), budget=3, rounds=2, aggregate=True, seed=0)
    for _ in range(2):
        network = federated_round(network, workers)
    federation, written = write_federation(opened.folder, network, None)

    assert [client.labels for client in federation.clients] == [[3, 6]] * 3
    assert federation.left_out == {"bare": "it has no labels"}
    assert federation.gain("global, stream", "local, stream").points > 5
    shared = [states[Arm(0, "global", "stream")].weights for states in network.states.values()]
    assert all(weights is shared[0] for weights in shared)

    table, sent = opened.table(), pickle.dumps(workers.traffic)
    for row in np.asarray(table.features):
        assert row.tobytes() not in sent and row.astype(np.float32).tobytes() not in sent
    assert all(job.client.features.shape[0] == 144 for job, _ in workers.traffic)

    page = Path(written.url).read_text("utf-8")
    assert all(text in page for text in ("&lt;b&gt;", "Global, uniform", "the local ones"))
    assert "<b>" not in written.markdown
    model = torch.nn.Sequential(torch.nn.Linear(32, 32, bias=False), torch.nn.Linear(32, 12))
    model.load_state_dict(load_file(Path(written.url).with_suffix("") / "global.safetensors"))


def test_without_aggregation_a_client_learns_the_same_whoever_else_there_is(tmp_path, videos):
    def first_client(name, some):
        table = made_up_store(tmp_path / name, some).table()
        network = enrol(table, budget=8, rounds=1, aggregate=False, seed=0)
        network = federated_round(network, Threads(1))
        return list(network.history[0]["a"].values())

    alone = {path: video for path, video in videos.items() if "/a/" in path}
    assert first_client("all", videos) == first_client("alone", alone)


def test_the_mean_counts_each_client_by_its_labels():
    mean = averaged([{"w": np.float32([0])}, {"w": np.float32([4])}], [3, 1])
    assert mean["w"] == pytest.approx([1])


def test_a_store_with_no_labels_is_refused(store):
    opened = made_up_store(store, {"/video/a/0.mp4": (np.eye(8), None)})
    with pytest.raises(TooFewLabelsError, match="label videos or ranges"):
        enrol(opened.table(), budget=5, rounds=2, aggregate=True, seed=0)


def test_class_folders_are_not_taken_for_clients(store):
    videos = {f"/video/{name}/0.mp4": (np.eye(40), [name] * 40) for name in ("bus", "car")}
    opened = made_up_store(store, videos)
    with pytest.raises(BadValueError, match="each camera has one class"):
        enrol(opened.table(), budget=5, rounds=2, aggregate=True, seed=0)
