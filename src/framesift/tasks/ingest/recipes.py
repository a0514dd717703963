"""All of a store's features are made in one way. Those of two embedders are never mixed."""

from typing import TYPE_CHECKING

from framesift.errors import BadValueError
from framesift.models.names import DEFAULT_EMBEDDER, READY_MADE, timm_name
from framesift.storage.catalogue import Catalogue
from framesift.storage.records import Embedder, Record
from framesift.storage.store import Store

if TYPE_CHECKING:
    from framesift.models import embedder


def embedder_for(store: Store, asked: str | None) -> str:
    """Return the name to load. With none asked for, that is the store's own."""
    present = store.journal.latest().embedder
    usual = present.name if present and present.name != READY_MADE else DEFAULT_EMBEDDER
    name = timm_name(asked or usual)
    if present and present.name != name:
        raise _mixed(store, present.name, name)
    return name


def recipe_of(network: "embedder.Embedder") -> Embedder:
    return Embedder(network.name, network.weights, network.preprocessing, network.dim)


def binding(store: Store, catalogue: Catalogue, recipe: Embedder) -> list[Record]:
    """Return what to commit before the features that were made by this recipe."""
    if (present := catalogue.embedder) and present != recipe:
        both = (f"{e.name} (weights {e.weights}, {e.preprocessing})" for e in (present, recipe))
        raise _mixed(store, *both)
    return [] if present else [recipe]


def _mixed(store: Store, present: str, asked: str) -> BadValueError:
    remedy = "" if READY_MADE in (present, asked) else "the same embedder, run reembed, or use "
    return BadValueError(
        f"the store at {store.url} was made with the embedder {present}, not {asked}, and their "
        f"features cannot be mixed: use {remedy}another --store"
    )
