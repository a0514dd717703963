import re
from pathlib import Path

from framesift.selectors.strategies import STRATEGIES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md")]


def test_the_examples_run_and_the_links_lead_somewhere():
    examples = [
        code for p in PAGES for code in re.findall(r"```python\n(.*?)```", p.read_text(), re.S)
    ]
    assert examples
    for code in examples:
        exec(code, {})
    links = [p.parent / to for p in PAGES for to in re.findall(r"\]\(([^)#:]+)[)#]", p.read_text())]
    assert [link for link in links if not link.exists()] == []


def test_every_strategy_is_documented():
    page = (ROOT / "docs/selectors.md").read_text()
    assert [name for name in STRATEGIES if f"`{name}`" not in page] == []
