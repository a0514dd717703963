"""Sample one video as it plays, and keep only the picks."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from msgspec.structs import replace

from framesift.errors import BadValueError
from framesift.media.change import has_changed
from framesift.media.junk import junk_in
from framesift.media.junk_causes import Junk
from framesift.media.pictures import Converter, shortest_side, upright_size
from framesift.storage.journal import Journal
from framesift.storage.records import MICROSECONDS
from framesift.tasks.ingest.crops import crop_within
from framesift.tasks.ingest.pieces import rate_of
from framesift.tasks.ingest.recipes import embedder_for, recipe_of
from framesift.tasks.ingest.setup import Setup
from framesift.tasks.select.request import Rate
from framesift.tasks.select.rounds import Selected
from framesift.tasks.stream.feed import file_feed, is_file, live_feed
from framesift.tasks.stream.pick_writer import PickWriter


@dataclass(frozen=True)
class Sampling:
    """What is asked of a stream."""

    source: str
    budget: Rate  # a count alone needs a file or a `duration`
    fps: float = 1
    embedder: str | None = None
    duration: float | None = None  # seconds
    setup: Setup = Setup()
    seed: int = 0
    steady: bool = True
    target: str | None = None
    keep_junk: bool = False

    def __post_init__(self) -> None:
        rate_of(self.fps)
        budget, duration, has_end = self.budget, self.duration, is_file(self.source)
        if duration == 0 or (duration and has_end):
            raise BadValueError(
                "`duration=` must be longer than zero, and is for live streams only"
            )
        if not (budget.per or has_end or duration):
            raise BadValueError(
                "a live stream has no known end: give `budget=` as a rate, such as "
                f"{budget.count}/hour, or add `duration=`"
            )


def stream(journal: Journal, asked: Sampling, tell: Callable[[str], None]) -> Selected:
    """Run until the source ends, the duration is over, or Ctrl-C. Return the latest round."""
    budget = Rate(asked.budget.count, asked.budget.per or asked.duration)
    rate, has_end, setup = rate_of(asked.fps), is_file(asked.source), asked.setup
    name = embedder_for(journal.latest(), asked.embedder)
    from framesift.models.embedder import load_embedder

    network, converter = load_embedder(name), Converter()
    feed = (
        file_feed(journal, asked.source, rate, setup)
        if has_end
        else live_feed(journal, asked.source, rate, setup, asked.duration, tell)
    )
    writer = PickWriter(journal, feed, recipe_of(network), rate, asked.seed, asked.target)
    sampler, reference, told = writer.sampler(budget, asked.steady), None, set()
    with suppress(KeyboardInterrupt):
        for frame, time, is_torn in feed.frames(writer.latest):
            if writer.id_at(time) in writer.picked_before:
                continue
            if setup.crop and not has_end and writer.latest < 0:  # pixels need a frame's size
                crop = crop_within(setup.crop, upright_size(frame))
                writer.source = replace(writer.source, crop=crop)
            outline = converter.outline(frame, writer.source.crop)
            if reference is None or has_changed(reference, outline):
                square = converter.square(frame, network.side, writer.source.crop)
                junk = junk_in(square, shortest_side(frame, writer.source.crop))
                reference, features = outline, None
            if (cause := junk or Junk(Junk.TORN * is_torn)) and not asked.keep_junk:
                if cause not in told:
                    tell(f"Passing over junk frames: {cause.cause}")
                    told.add(cause)
                sampler.skip()
                continue
            features = network(square[None]) if features is None else features
            if sampler.offer(features[0], time / MICROSECONDS):
                tell(f"Picked {writer.keep(time, features, cause, converter.jpeg(frame))}")
    return writer.result(sampler.seen)
