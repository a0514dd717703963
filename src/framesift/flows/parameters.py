"""The parts of flows' parameters. Users' deployments hold these names, so none may change."""

from typing import Annotated, Any

from pydantic import BaseModel, Field

from framesift.selectors.strategies import STRATEGIES

Since = Annotated[str | None, Field(description="Only frames from then on: 2026-05-31, or 24h.")]
Patterns = Annotated[tuple[str, ...], Field(description="Only paths with such a folder or glob.")]
Detector = Annotated[str | None, Field(description="For boxes: detr, a hub name or a .onnx file.")]

API_NAMES = {"patterns": "source", "strategies": "strategy"}


def keywords(model: BaseModel, *without: str) -> dict[str, Any]:
    """Return a model's fields under the names that the API has for them."""
    return {API_NAMES.get(name, name): value for name, value in model if name not in without}


class Request(BaseModel):
    budget: str = Field("50", description="A count (50), a share (1%), a size (200MB), distinct.")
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
    favour: str | None = Field(None, description="Lean toward these classes of boxes: bus,van.")
    detector: Detector = None
    keep_junk: bool = Field(False, description="Also offer black, blurred and torn frames.")


class Experiment(BaseModel):
    patterns: Patterns = ()
    since: Since = None
    strategies: tuple[str, ...] | None = Field(
        default=("auto",), description="To compare with random."
    )
    budget: int | None = Field(default=None, description="Labels in all.")
    rounds: int | None = Field(default=None, description="Steps to the budget: 10, for boxes 5.")
    seeds: int | None = Field(default=None, description="Splits of the labels: 6, for boxes 4.")
    seed: int = Field(default=0, description="The same seed gives the same result.")
    labels_known: bool = Field(default=False, description="Show strategies every label.")
