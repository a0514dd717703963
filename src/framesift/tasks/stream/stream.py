"""Sample one video as it plays, and keep only the picks."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from msgspec.structs import replace

from framesift.api.quantities import Rate, parse_rate, parse_seconds
from framesift.errors import BadValueError
from framesift.media.change import has_changed
from framesift.media.pictures import Converter, upright_size
from framesift.storage.records import MICROSECONDS
from framesift.storage.store import open_store
from framesift.tasks.ingest.crops import crop_within
from framesift.tasks.ingest.pieces import rate_of
from framesift.tasks.ingest.recipes import embedder_for, recipe_of
from framesift.tasks.ingest.setup import Setup
from framesift.tasks.select.selection import Selected
from framesift.tasks.stream.feed import file_feed, is_file, live_feed
from framesift.tasks.stream.pick_writer import PickWriter


@dataclass(frozen=True)
class Watch:
    """What a user asks of a stream, in the user's words."""

    source: str
    budget: str  # "60/hour", or "50" of a file or a `duration`
    fps: float = 1
    embedder: str | None = None
    duration: str | None = None
    camera: str | None = None
    crop: str | None = None
    seed: int = 0
    steady: bool = True


def stream(watch: Watch, store: str, tell: Callable[[str], None] = lambda _: None) -> Selected:
    """Run until the source ends, the duration is over, or Ctrl-C. Return the latest round."""
    budget, rate, has_end = parse_rate(watch.budget), rate_of(watch.fps), is_file(watch.source)
    duration = (
        None if watch.duration is None else float(parse_seconds(watch.duration, "--duration"))
    )
    if duration == 0 or (duration and has_end):
        raise BadValueError("--duration must be longer than zero, and is for live streams only")
    if not (budget.per or has_end or duration):
        raise BadValueError(
            "a live stream has no known end: give --budget as a rate, such as "
            f"{budget.count}/hour, or add --duration"
        )
    budget, opened = Rate(budget.count, budget.per or duration), open_store(store, create=True)
    name, setup = embedder_for(opened, watch.embedder), Setup(watch.camera, crop=watch.crop)
    from framesift.models.embedder import load_embedder

    network, converter = load_embedder(name), Converter()
    feed = (
        file_feed(opened, watch.source, rate, setup)
        if has_end
        else live_feed(opened, watch.source, rate, setup, duration, tell)
    )
    writer = PickWriter(opened, feed, recipe_of(network), rate, watch.seed)
    sampler, reference = writer.sampler(budget, watch.steady), None
    with suppress(KeyboardInterrupt):
        for frame, time in feed.frames(writer.latest):
            if writer.id_at(time) in writer.elsewhere:
                continue
            if watch.crop and not has_end and writer.latest < 0:  # pixels need a frame's size
                crop = crop_within(watch.crop, upright_size(frame))
                writer.source = replace(writer.source, crop=crop)
            outline = converter.outline(frame, writer.source.crop)
            if reference is None or has_changed(reference, outline):
                square = converter.square(frame, network.side, writer.source.crop)
                reference, features = outline, network(square[None])
            if sampler.offer(features[0], time / MICROSECONDS):
                tell(f"Picked {writer.keep(time, features, converter.jpeg(frame))}")
    return writer.result(sampler.seen)
