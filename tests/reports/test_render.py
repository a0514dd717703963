import json
import shutil
from dataclasses import replace
from datetime import UTC, datetime
from html.parser import HTMLParser
from io import BytesIO

import numpy as np
import pytest
from markdown_it import MarkdownIt
from PIL import Image, ImageColor
from playwright.sync_api import sync_playwright

from framesift.errors import TooFewLabelsError
from framesift.reports.answers import answers, random_needs
from framesift.reports.assessment import Assessment
from framesift.reports.box_answers import box_answers
from framesift.reports.box_assessment import BoxAssessment, Precision, Scores
from framesift.reports.content import Days, Diversity, PoolMap, Report, RoundView, Shown, Timeline
from framesift.reports.drawing import COLOURS, Outline, thumbnail
from framesift.reports.estimates import Gain
from framesift.reports.evaluation import LOGISTIC, BoxEvaluation, Evaluation, Saving
from framesift.reports.outlook import Doubling, Outlook
from framesift.reports.render import report_pages

NASTY = '<script>"x"</script> | [a](b) *c*\n_d_ `e` $\\x$'
ONE_CLASS = TooFewLabelsError("there is one class")
COUNTS, FURTHER = [10, 20, 30, 40], [60, 100, 200]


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


def evaluation(times, noise=0.3):
    """Accuracy gains 10 points with twice the labels, and the default head doubles their worth."""

    def curve(counts, worth, seed):
        accuracy = 20 + 10 * np.log2(worth * np.array(counts))
        scores = np.column_stack([accuracy, accuracy, accuracy - 10, accuracy, accuracy > 70])
        return scores + np.random.default_rng(seed).normal(0, noise, (6, *scores.shape))

    curves = {"auto": curve(COUNTS, times, 0), "random": curve(COUNTS + FURTHER, 1, 1)}
    whole = np.full((6, 2), 97)
    return Evaluation(COUNTS, FURTHER, curves, whole, {NASTY: 9, "b": 9}, 10, 3, "videos", "cpu")


def assessment(count=400, half=0.7, whole=0.9, basis="holdout"):
    draws, truth = np.random.default_rng(0).permutation(count) / count, np.arange(count) % 2
    guess, groups = np.where(draws < whole, truth, 1 - truth), np.arange(count) // 2
    names = [NASTY, "b"], ["/video/north", f"/video/{NASTY}"]
    was_right = np.array([draws < half, draws < whole])
    columns = groups, groups % 2, truth, guess, draws
    return Assessment(basis, *names, "videos", ["id"] * count, *columns, [50, 100], was_right)


def outlook(points=3):
    return Outlook(labels=100, accuracy=88, doubling=Doubling(points, -1, 5))


def report(model, curves):
    source = f"/video/{NASTY.replace('/', '')}.mp4"
    Image.new("RGB", (32, 24)).save(jpeg := BytesIO(), "JPEG")
    picks = [
        Shown("0-0", source, 3725.5, NASTY, NASTY, jpeg.getvalue()),
        Shown("0-1", source, 0, "", None, None),
    ]
    coverage = {"random": np.arange(8.0), "auto": 10 * np.arange(8.0)}
    timelines = [Timeline(source, 4000, [0, 3725.5], [7])]
    points = np.random.default_rng(0).normal(size=(9, 2))
    return Report(
        "Round 1",
        datetime.now(UTC),
        NASTY,
        "/video/",
        model,
        curves,
        picks,
        RoundView("round-1", "auto", "diversity", 18, 2, picks, 2, picks, timelines, coverage),
        PoolMap(points, np.arange(9) % 3 - 1, [NASTY, "_b"], points[:2]),
        Diversity([1, 2, 2.1], 2),
        [(source, NASTY)],
        NASTY,
        outlook=outlook(),
        days=Days([source], [NASTY, "_b"], np.arange(4.0), np.ones((1, 3, 2), int), False),
        left_out={NASTY: (1, [(7, NASTY)])},
        store=NASTY,
    )


@pytest.fixture(scope="module")
def pages():
    return report_pages(report(assessment(), evaluation(2)), NASTY)


def test_users_text_stays_text_and_nothing_is_fetched(pages):
    for html in (pages.html, MarkdownIt().enable("table").render(pages.markdown)):
        page = Page(html)
        assert not page.tags & {"script", "em"}
        assert NASTY in page.text
        assert "1:02:05.5" in page.text
        assert len(page.links) >= 9
        assert all(link.startswith(("data:", "#")) for link in page.links)
        assert f"Row 7: {NASTY}" in page.text
    assert json.loads(pages.json)["test"]["recall"][NASTY]["samples"] == 200


@pytest.mark.skipif(not shutil.which("chromium"), reason="there is no Chromium")
def test_in_a_browser_the_answers_are_on_the_first_screen_wide_and_narrow(pages, tmp_path):
    (file := tmp_path / "report.html").write_text(pages.html, "utf-8")
    with sync_playwright() as driver:
        tab = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for width, height in [(1280, 720), (390, 844)]:
            tab.set_viewport_size({"width": width, "height": height})
            tab.goto(file.as_uri())
            boxes = [answer.bounding_box() for answer in tab.locator(".answer b").all()]
            assert len(boxes) == 3
            assert all(box["y"] + box["height"] < height for box in boxes)
            assert tab.evaluate("document.documentElement.scrollWidth") <= width
            assert tab.evaluate("[...document.images].every(image => image.naturalWidth > 0)")

            picture = tab.locator(".sheet img").first
            small, lower = picture.bounding_box(), tab.locator("#details").bounding_box()
            assert tab.locator(".next").bounding_box()["y"] < small["y"] < min(height, lower["y"])
            picture.click()
            assert picture.bounding_box()["width"] > 0.9 * width
            tab.locator(":target .close").click(position={"x": 5, "y": 5})
            assert picture.bounding_box()["width"] == small["width"]


def test_what_comes_before_the_details_has_no_jargon():
    for curves in evaluation(2), replace(evaluation(2), only_picks=True):
        html = report_pages(report(assessment(), curves), "").html
        opening = Page(html[html.index("<body>") : html.index('<h2 id="details">')]).text.lower()
        assert "framesift export round-1" in opening
        jargon = "head", "logistic", "sdiv", "recall", "features", "embed", "holdout", "coverage"
        assert [word for word in jargon if word in opening] == []


def test_the_selectors_saving_is_told_from_the_heads():
    found = evaluation(2, noise=0.01)
    assert (found.saving("auto").own, found.saving("auto").random) == (40, pytest.approx(80, abs=1))
    assert found.saving("auto", LOGISTIC).random == pytest.approx(160, abs=2)
    gains = found.gain("auto").points, found.head_gain().points
    assert gains == pytest.approx((10, 10), abs=0.1)


@pytest.mark.parametrize(
    ("curves", "short"),
    [
        (evaluation(2, noise=0.01), "About 40: 2.0 times fewer"),
        (evaluation(9), "Over 160: 5.0 times fewer"),
        (evaluation(1.02, noise=3), "Within noise"),
        (evaluation(0.5), "None: random did better"),
        (replace(evaluation(2), groups=4, test_groups=1), "Too few labels to tell"),
        (replace(evaluation(2, noise=0), only_picks=True), "An estimated 100: 2.0 times fewer"),
        (replace(evaluation(0.5), only_picks=True), "None so far, by an estimate"),
        (ONE_CLASS, "Not measured"),
    ],
)
def test_a_saving_is_claimed_only_when_it_is_clear(curves, short):
    assert answers(assessment(), curves, outlook())[1].short == short


@pytest.mark.parametrize(
    ("model", "points", "quality", "worth"),
    [
        (assessment(), 3, "90.0% right", "Yes"),
        (assessment(), 1.2, "90.0% right", "A little"),
        (assessment(half=0.6), 0.7, "90.0% right", "Probably not"),
        (assessment(whole=0.3), 0.7, "30.0% right", "For the weak classes"),
        (assessment(whole=0.6, basis="picks"), 3, "Roughly 88% right", "Yes"),
        (assessment(8), 0.7, "Too few labels to tell", "Yes"),
    ],
)
def test_the_model_is_judged_only_as_far_as_the_labels_allow(model, points, quality, worth):
    first, _, third = answers(model, ONE_CLASS, outlook(points))
    assert (first.short, third.short) == (quality, worth)


@pytest.mark.parametrize(("frames", "is_named"), [(1, False), (9, False), (12, True)])
def test_a_class_is_named_as_weak_only_on_enough_frames(frames, is_named):
    truth = (np.arange(400) < frames).astype(int)
    model = replace(assessment(), classes=["light", "medium"], truth=truth, guess=0 * truth)
    assert ("frames of medium" in answers(model, ONE_CLASS, outlook())[2].detail) == is_named
    assert ("too few to tell" in report_pages(report(model, ONE_CLASS), "").html) != is_named


@pytest.mark.parametrize(
    ("random", "low", "high", "words"),
    [
        (110, 90, 140, "about 110 labels (probably between 90 and 140)"),
        (110, 16, 200, "about 110 labels (probably at least 16)"),
        (200, 200, 200, "over 200 labels"),
    ],
)
def test_what_random_picks_would_need_comes_with_its_range(random, low, high, words):
    assert random_needs(Saving(own=40, random=random, low=low, high=high, most=200)) == words


def test_each_score_says_what_it_was_measured_on():
    assert "random test set" in answers(assessment(), ONE_CLASS, outlook())[0].detail
    assert "biased" in answers(assessment(basis="picks"), ONE_CLASS, outlook())[0].detail


def test_with_no_curve_it_says_why_and_shows_the_coverage():
    page = report_pages(report(ONE_CLASS, ONE_CLASS), "").html
    assert "because there is one class" in page
    assert "70% of the pool, where random picks cover 7%. The last 2 added 20.0 points" in page


def box_evaluation(times, boxes_each):
    """Random picks have 10 boxes a frame."""
    plain = evaluation(times, noise=0.01)
    curves = {name: curve[..., :2].copy() for name, curve in plain.curves.items()}
    curves["auto"][..., 1] = np.multiply(COUNTS, boxes_each)
    curves["random"][..., 1] = np.multiply(COUNTS + FURTHER, 10)
    return BoxEvaluation(**vars(plain) | {"curves": curves})


@pytest.mark.parametrize(
    ("curves", "short"),
    [
        (box_evaluation(3, 15), "3.0 times fewer frames, 2.0 times fewer boxes"),
        (box_evaluation(2, 30), "2.0 times fewer frames, no fewer boxes"),
        (box_evaluation(9, 10), "Over 5.0 times fewer frames, over 5.0 times fewer boxes"),
        (box_evaluation(9, 60), "Over 5.0 times fewer frames, perhaps fewer boxes"),
        (box_evaluation(0.5, 10), "None: random did better"),
        (None, "Not simulated"),
    ],
)
def test_a_saving_in_boxes_allows_for_fuller_frames(curves, short):
    assert box_answers(ONE_CLASS, curves)[1].short == short


def test_users_text_stays_text_in_a_report_on_boxes():
    known = Scores(50, 80, Precision(60, 30), Precision(40, 20))
    model = BoxAssessment(
        basis="holdout",
        frames=30,
        undetected=0,
        groups=6,
        noun="videos",
        trained_on=100,
        overall=known,
        noise=5,
        shared=known,
        over_detector=Gain(20, 4),
        over_half=Gain(3, 1),
        classes={NASTY: known, "b": replace(known, detector=None)},
        cameras={f"/video/{NASTY}": known},
        untested=0,
        misses=[],
    )
    content = replace(report(model, box_evaluation(2, 10)), detectors=[NASTY], failed=[], note="")
    pages = report_pages(replace(content, round=None, mistakes=[]), "")
    for html in (pages.html, MarkdownIt().enable("table").render(pages.markdown)):
        page = Page(html)
        assert not page.tags & {"script", "em"}
        assert page.text.count(NASTY) >= 2
        assert "On the 1 of 2 classes that the detector knows, it is 20.0 points above" in page.text


def test_a_box_is_drawn_where_it_lies_on_the_smaller_picture():
    Image.new("RGB", (640, 480)).save(jpeg := BytesIO(), "JPEG")
    drawn = thumbnail(jpeg.getvalue(), [Outline("missed", (0.25, 0.5, 0.5, 0.25), NASTY)])
    pixels = np.asarray(Image.open(BytesIO(drawn)), int)
    is_line = np.abs(pixels - ImageColor.getrgb(COLOURS["missed"])).max(axis=2) < 80
    assert np.flatnonzero(is_line[150]).tolist() == [80, 81, 239, 240]
