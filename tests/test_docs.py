import inspect
import re
from pathlib import Path

import pytest
import typer

from framesift import Store
from framesift.cli.commands import app
from framesift.selectors.strategies import STRATEGIES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
NEED_VIDEO = {"README.md", "python.md", "tutorial-python.md"}  # test_tutorial.py runs these


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_the_examples_that_need_no_video_run():
    texts = (page.read_text() for page in PAGES if page.name not in NEED_VIDEO)
    examples = [code for text in texts for code in re.findall(r"```python\n(.*?)```", text, re.S)]
    assert examples
    for code in examples:
        exec(code, {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for file, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", page.read_text()):
        linked = page.parent / file if file else page
        assert linked.exists()
        assert not anchor or anchor in anchors(linked)


def test_every_strategy_is_documented():
    page = (ROOT / "docs/selectors.md").read_text()
    assert [name for name in STRATEGIES if f"`{name}`" not in page] == []


def test_every_command_is_documented_and_so_is_its_method():
    commands = list(typer.main.get_command(app).commands)
    page = (ROOT / "docs/commands.md").read_text()
    assert [name for name in commands if not re.search(rf"^\| `{name}\b", page, re.M)] == []

    page = (ROOT / "docs/python.md").read_text()
    for method in filter(None, (getattr(Store, name.replace("-", "_"), None) for name in commands)):
        calls = " ".join(re.findall(rf"^\| `{method.__name__}\((.*?)\)`", page, re.M))
        parameters = inspect.signature(method).parameters.values()
        keywords = {at.name for at in parameters if at.kind != at.VAR_KEYWORD}
        only_for_flows = {"files", "stage"}
        assert keywords - set(re.findall(r"\w+", calls)) <= {"self", *only_for_flows}, method
