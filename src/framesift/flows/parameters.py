"""The parts of flows' parameters. Users' deployments hold these names, so none may change."""

from typing import Annotated, Any

from pydantic import BaseModel, Field

from framesift.selectors.strategies import STRATEGIES

Since = Annotated[str | None, Field(description="Only frames from then on: 2026-05-31, or 24h.")]
Patterns = Annotated[tuple[str, ...], Field(description="Only paths with such a folder or glob.")]

API_NAMES = {"patterns": "source", "strategies": "strategy"}


def keywords(model: BaseModel, *without: str) -> dict[str, Any]:
    """Return a model's fields under the names that the API has for them."""
    return {API_NAMES.get(name, name): value for name, value in model if name not in without}


class Request(BaseModel):
    budget: str = Field("50", description="A count (50), a share (1%) or a size (200MB).")
    strategy: str = Field(
        "auto", description="How to pick.", json_schema_extra={"enum": [*STRATEGIES]}
    )
    seed: int = Field(0, ge=0, description="The same seed gives the same picks.")
    per_source: int | None = Field(None, ge=1, description="At most so many from one video.")
    per_camera: int | None = Field(None, ge=1, description="At most so many from one camera.")
    min_gap: str | None = Field(None, description="The least time between picks of one video: 5s.")
    since: Since = None
    patterns: Patterns = ()
    priority: str | None = Field(None, description="A CSV of scores: higher is picked sooner.")
    packet: str | None = Field(None, description="Pick stretches of video of this length: 5s.")


class Experiment(BaseModel):
    patterns: Patterns = ()
    since: Since = None
    strategies: tuple[str, ...] = Field(default=("auto",), description="To compare with random.")
    budget: int | None = Field(default=None, description="Labels in all.")
    rounds: int = Field(default=10, description="Steps up to the budget.")
    seeds: int = Field(default=6, description="Splits into training and test.")
    seed: int = Field(default=0, description="The same seed gives the same result.")
    labels_known: bool = Field(default=False, description="Show strategies every label.")
