import csv
import json
import re
import shlex
from pathlib import Path

from footage import write_video

from framesift.cli.commands import app
from framesift.formats.delimited import csv_bytes
from framesift.tasks.ingest.ingest import ingest

PAGE = Path(__file__).parents[1] / "docs/tutorial.md"
CLASSES = ["light", "heavy"]


def rows_of(file):
    return list(csv.DictReader(Path(file).read_text("utf-8-sig").splitlines()))


def truth(row):
    return Path(row["source"]).stem.partition("-")[0]


def test_the_tutorials_commands_lead_to_a_model(tmp_path, tiny, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for n in range(12):
        name = tmp_path / f"videos/{CLASSES[n % 2]}-{n}.mp4"
        video = write_video(name, fps=1, numbers=range(12 + n), scene=n % 2)
    ingest([str(video)], "framesift-store", embedder=tiny)  # a store keeps to its first network
    for line in "".join(re.findall(r"```sh\n(.*?)```", PAGE.read_text(), re.S)).splitlines():
        program, *words = shlex.split(line)
        if words[0] == "label":  # the reader's part
            rows = [row | {"label": truth(row)} for row in rows_of(words[1])]
            Path(words[1]).write_bytes(csv_bytes([rows[0], *(row.values() for row in rows)]))
        assert not app(words, program, standalone_mode=False), line
    predictions = rows_of("predictions.csv")
    assert len(predictions) == sum(range(12, 24))
    assert all(row["prediction"] == truth(row) for row in predictions)
    assert len(list(Path("training-set").glob("*/*.jpg"))) == 40
    assert Path("report.html").exists()
    tasks = json.loads(Path("third/tasks.json").read_text())
    assert [task["data"]["guess"] == truth(task["data"]) for task in tasks] == [True] * 20
