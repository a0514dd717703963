"""A round as the API returns it. In a notebook, it shows as a sheet of its picks' stills."""

from base64 import b64encode
from collections.abc import Iterable
from dataclasses import dataclass, replace
from html import escape
from posixpath import basename

from framesift.execution.workers import Threads
from framesift.storage.snapshot import Snapshot
from framesift.tasks.select.picks import Pick
from framesift.tasks.select.rounds import Selected

SHOWN = 100  # picks


class PickList(list[Pick]):
    def __init__(self, picks: Iterable[Pick], snapshot: Snapshot | None = None) -> None:
        super().__init__(picks)
        self._snapshot = snapshot

    def __reduce__(self) -> tuple[type, tuple[list[Pick]]]:
        return PickList, (list(self),)

    def _repr_html_(self) -> str:
        from framesift.reports.drawing import thumbnail
        from framesift.tasks.select.stills import encode_picks

        pictures = {}

        def keep(pick: Pick, jpeg: bytes) -> None:
            data = b64encode(thumbnail(jpeg)).decode()
            pictures[pick.id] = f'<img src="data:image/jpeg;base64,{data}" width="200" alt="">'

        firsts = [
            replace(pick, end=None) for pick in self[:SHOWN]
        ]  # a packet shows its first frame
        if self._snapshot:
            encode_picks(self._snapshot, firsts, Threads(), save=False, each=keep)
        figures = "".join(
            f'<figure style="margin:0;width:200px;font-size:12px">{pictures.get(pick.id, "")}'
            f"<figcaption>{escape(basename(pick.source))}, {pick.time:g} s<br>"
            f"<code>{pick.id}</code><br>{escape(pick.reason)}</figcaption></figure>"
            for pick in firsts
        )
        more = f"<p>… and {len(self) - SHOWN:,} more</p>" * (len(self) > SHOWN)
        return f'<div style="display:flex;flex-wrap:wrap;gap:8px">{figures}</div>{more}'


@dataclass(frozen=True)
class Round(Selected):
    samples: PickList
    holdout: "Round | None" = None  # the test set, if one was drawn first

    @classmethod
    def of(cls, selected: Selected, snapshot: Snapshot) -> "Round":
        return replace(cls(**vars(selected)), samples=PickList(selected.samples, snapshot))

    def _repr_html_(self) -> str:
        return self.samples._repr_html_()
