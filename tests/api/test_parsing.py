from fractions import Fraction

import pytest

from framesift.api.parsing import parse_budget, parse_seconds
from framesift.tasks.select.request import Budget


@pytest.mark.parametrize(
    ("text", "budget"),
    [
        ("50", Budget(count=50)),
        ("0.5 %", Budget(share=Fraction(1, 200))),
        ("200MB", Budget(bytes=200_000_000)),
        ("1.5 GiB", Budget(bytes=3 * 2**29)),
    ],
)
def test_a_budget_is_a_count_a_share_or_a_size(text, budget):
    assert parse_budget(text) == budget


@pytest.mark.parametrize("text", ["", "0", "-1", "2.5", "101%", "0%", "10M", "1,000", "nan", "0B"])
def test_anything_else_is_refused(text):
    with pytest.raises(ValueError, match="is not a number of frames"):
        parse_budget(text)


def test_a_share_rounds_down_but_not_to_nothing():
    assert [parse_budget("29%").picks(pool) for pool in (1, 100, 1522)] == [1, 29, 441]


def test_a_length_of_time_is_in_seconds_unless_it_says():
    assert [parse_seconds(text, "packet") for text in ("90", "90s", "1.5 min")] == [90] * 3
