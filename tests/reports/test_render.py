from datetime import UTC, datetime
from html.parser import HTMLParser

import numpy as np
import pytest
from markdown_it import MarkdownIt

from framesift.reports.content import Evaluation, Report, Shown, Timeline
from framesift.reports.render import as_html, as_markdown

NASTY = '<script>"x"</script> | [a](b) *c*\n_d_ `e`'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def evaluation(lead):
    noise = np.random.default_rng(0).normal(size=(2, 6, 3, 2))
    curves = {"auto": 70 + lead + noise[0], "random": 70 + noise[1]}
    return Evaluation([5, 10, 15], curves, np.full((6, 2), 90), {NASTY: 9, "b": 9}, 10, 3, "cpu")


def report(evaluation):
    source = f"/video/{NASTY.replace('/', '')}.mp4"
    picks = [
        Shown("0-0", source, 3725.5, "rare", NASTY, b"jpeg"),
        Shown("0-1", source, 0, "", None, None),
    ]
    return Report(
        selection="round-1",
        strategy="auto",
        mode="diversity",
        created=datetime.now(UTC),
        embedder=NASTY,
        samples=18,
        picks=picks,
        streamed=picks,
        timelines=[Timeline(source, 4000, [0, 3725.5], [7])],
        coverage={"random": np.arange(8.0), "auto": 10 * np.arange(8.0)},
        evaluation=evaluation,
        failed=[(source, NASTY)],
        note=NASTY,
    )


def markdown_page(content):
    return MarkdownIt().enable("table").render(as_markdown(content, NASTY))


@pytest.mark.parametrize("render", [as_html, markdown_page])
def test_users_text_stays_text_and_nothing_is_fetched(render):
    page = Page(render(report(evaluation(9))))
    assert not page.tags & {"script", "em"}
    assert NASTY in page.text
    assert "1:02:05.5" in page.text
    assert len(page.links) >= 3
    assert all(link.startswith(("data:", "#")) for link in page.links)


def test_a_difference_is_called_noise_only_when_it_is():
    assert "within noise" in as_html(report(evaluation(0)))
    assert "within noise" not in as_html(report(evaluation(9)))
    assert "points below random" in as_html(report(evaluation(-9)))


def test_with_no_curve_it_says_why():
    assert "because there is one class" in as_html(report("there is one class"))


def test_it_says_what_the_last_picks_added_to_the_coverage():
    page = as_html(report("no labels"))
    assert "70% of the pool, where random picks cover 7%. The last 2 added 20.0 points" in page
