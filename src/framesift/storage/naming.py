"""Work out which source each location holds, and so what each source is called.

The writer does this once, and commits the answers, so that no reader has to join the tables.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from framesift.storage.records import Alias, Growth, Location, Naming, Record, Source
from framesift.storage.snapshot import Snapshot


def with_names(snapshot: Snapshot, records: Sequence[Record]) -> list[Record]:
    """Return a commit's records, with those that follow from its sources and locations."""
    sources = [record for record in records if isinstance(record, Source)]
    places = [record for record in records if isinstance(record, Location)]
    if not (sources or places):
        return list(records)
    grown = [Growth(at.digest, at.id) for at in sources if not at.digest.startswith(at.id)]
    ids = {source.digest: source.id for source in sources}
    ids |= snapshot.source_ids({at.digest for at in places if at.digest} - ids.keys())
    seen = snapshot[Location].by_field(place.url for place in places)
    touched = {*ids.values(), *(place.source for place in seen.values() if place.source)}
    before = snapshot[Naming].by_field(touched)
    urls = {source: naming.urls for source, naming in before.items()}
    aliases = []
    for place in places:
        source = ids[place.digest] if place.digest else seen.get(place.url, place).source
        seen[place.url] = replace(place, source=source)
        if source and place.url not in urls.get(source, ()):
            urls[source] = (*urls.get(source, ()), place.url)
            aliases.append(Alias(place.url, source))
    changed = list(seen.values())

    copied = {source: some for source, some in urls.items() if len(some) > 1}
    digests = {at.id: at.digest for at in (*snapshot[Source].find(copied), *sources)}
    seen = snapshot[Location].by_field(url for some in copied.values() for url in some) | seen
    namings = [
        Naming(source, next((at for at in some if seen[at].digest == digest), some[-1]), some)
        if (digest := digests.get(source)) and source in copied
        else Naming(source, some[0], some)
        for source, some in urls.items()
    ]
    return [
        *(record for record in records if not isinstance(record, Location)),
        *grown,
        *changed,
        *aliases,
        *(naming for naming in namings if naming != before.get(naming.source)),
    ]
