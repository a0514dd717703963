"""Images to ingest, and the stills of what was ingested."""

from footage import aged, picture
from PIL import Image

from framesift import open_store
from framesift.execution.workers import Threads
from framesift.tasks.select.picks import Pick
from framesift.tasks.select.stills import encode_picks


def write_image(path, number=0, scene=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(picture(number, scene)).save(path)
    return aged(path)


def stills_of(store):
    opened, found = open_store(store), {}
    picks = [Pick(sample.id, sample.source, sample.time) for sample in opened.samples()]
    _, failed = encode_picks(opened.snapshot, picks, Threads(), save=False, each=found.__setitem__)
    return [found.get(pick) for pick in picks], failed
