"""Which annotation counts for a sample, against the rule as the docs state it."""

from math import inf
from tempfile import TemporaryDirectory

import made_up
from hypothesis import given, settings
from hypothesis import strategies as st

from framesift.storage.records import MICROSECONDS
from framesift.tasks.annotate.recording import Subject, import_records

SOURCES, SECONDS = st.integers(0, 1), st.integers(0, made_up.ROWS - 1)
SAMPLES = st.builds(lambda *at: Subject.of_sample(made_up.sample(*at)), SOURCES, SECONDS)
RANGES = st.builds(
    lambda source, start, length: Subject(
        made_up.source(source).id, start * MICROSECONDS, length and (start + length) * MICROSECONDS
    ),
    SOURCES,
    SECONDS,
    st.none() | st.integers(1, 6),
)
STATEMENTS = st.tuples(SAMPLES | RANGES, st.sampled_from("abc")) | st.tuples(SAMPLES, st.none())
IMPORTS = st.tuples(
    st.sampled_from(["classes", "weather"]),
    st.sampled_from(["person", "person", "folder", "model"]),
    STATEMENTS,
)


def literal_label(imports, source, time):
    candidates = []
    for number, (target, origin, (subject, name)) in enumerate(imports):
        end = subject.end or 2**62
        if target == "classes" and origin != "model" and subject.source == source:
            if subject.start <= time < end and name is None:
                candidates.clear()
            elif subject.start <= time < end:
                narrowness = inf if subject.is_sample else subject.start - end
                candidates.append((origin == "person", narrowness, number, name))
    return max(candidates)[-1] if candidates else None


@settings(max_examples=60)
@given(st.lists(IMPORTS | st.just("undo"), max_size=12))
def test_a_person_outranks_a_folder_and_then_the_narrowest_and_newest_wins(steps):
    with TemporaryDirectory() as url:
        store, standing = made_up.filled(url, [0, 1]), []
        for step in steps:
            if step != "undo":
                target, origin, (subject, name) = step
                records = import_records(store.snapshot, target, {subject: name}, "", origin=origin)
                made_up.commit(store, *records)
                standing.append(step)
            elif standing:
                store.label(undo=True)
                standing.pop()
        for sample in store.samples(target="classes"):
            time = round(sample.time * MICROSECONDS)
            assert sample.label == literal_label(standing, sample.id[:16], time)
