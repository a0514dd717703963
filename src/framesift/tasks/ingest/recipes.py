"""All of a store's features are made in one way. Those of two embedders are never mixed."""

from typing import TYPE_CHECKING

from framesift.errors import BadValueError
from framesift.models.names import DEFAULT_EMBEDDER, READY_MADE, timm_name
from framesift.storage.records import Embedder, Record
from framesift.storage.snapshot import Snapshot

if TYPE_CHECKING:
    from framesift.models import embedder


def embedder_for(snapshot: Snapshot, asked: str | None) -> str:
    """Return the name to load. With none asked for, that is the store's own."""
    present = snapshot.embedder
    usual = present.name if present and present.name != READY_MADE else DEFAULT_EMBEDDER
    name = timm_name(asked or usual)
    if present and present.name != name:
        raise _mixed(snapshot, present.name, name)
    return name


def recipe_of(network: "embedder.Embedder") -> Embedder:
    return Embedder(network.name, network.weights, network.preprocessing, network.dim)


def embedder_records(snapshot: Snapshot, recipe: Embedder) -> list[Record]:
    """Return what to commit before the features that were made by this recipe."""
    if (present := snapshot.embedder) and present != recipe:
        both = (f"{e.name} (weights {e.weights}, {e.preprocessing})" for e in (present, recipe))
        raise _mixed(snapshot, *both)
    return [] if present else [recipe]


def _mixed(snapshot: Snapshot, present: str, asked: str) -> BadValueError:
    remedy = "" if READY_MADE in (present, asked) else "the same embedder, run reembed, or use "
    return BadValueError(
        f"the store at {snapshot.folder.url} was made with the embedder {present}, not {asked}, "
        f"and their features cannot be mixed: use {remedy}another store"
    )
