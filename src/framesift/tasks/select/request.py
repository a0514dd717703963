"""What a user asks of a round, in the user's words."""

from dataclasses import dataclass

from framesift.api.quantities import parse_budget, parse_moment, parse_seconds
from framesift.errors import BadValueError
from framesift.selectors.strategies import find_strategy
from framesift.storage.records import MICROSECONDS


@dataclass(frozen=True)
class Request:
    budget: str  # "50", "1%" or "200MB"
    strategy: str = "auto"
    seed: int = 0
    per_source: int | None = None
    per_camera: int | None = None
    min_gap: str | None = None
    since: str | None = None
    patterns: tuple[str, ...] = ()  # of sources' paths
    priority: str | None = None  # a file
    packet: str | None = None

    def __post_init__(self) -> None:
        parse_budget(self.budget)
        find_strategy(self.strategy)
        if self.since:
            parse_moment(self.since, "--since")
        if self.min_gap:
            parse_seconds(self.min_gap, "--min-gap")
        if self.packet_length == 0:
            raise BadValueError("--packet must be longer than zero")

    @property
    def packet_length(self) -> int | None:
        """In microseconds."""
        if self.packet is None:
            return None
        return int(parse_seconds(self.packet, "--packet") * MICROSECONDS)
