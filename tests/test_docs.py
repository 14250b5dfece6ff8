"""The Python in the README and the manual runs, block after block, in one namespace a page."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from benchmarks.publish import refreshed

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"(?<!<!-- not run -->\n)^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, namespace = page.read_text("utf-8"), {"__name__": "example"}
    for block in BLOCK.finditer(text):
        # Padding gives tracebacks the page's own line numbers.
        source = "\n" * text.count("\n", 0, block.start(1)) + block[1]
        exec(compile(source, str(page), "exec"), namespace)
    plt.close("all")


def test_the_readme_links_to_every_page_and_to_nothing_missing():
    links = re.findall(r"\]\(([^)#:]+)[)#]", (ROOT / "README.md").read_text("utf-8"))
    assert [link for link in links if not (ROOT / link).exists()] == []
    assert {f"docs/{page.name}" for page in PAGES[1:]} - set(links) == {"docs/index.md"}


def test_the_tables_are_those_of_the_saved_results():
    texts = {page.name: page.read_text("utf-8") for page in PAGES}
    assert [name for name, text in texts.items() if refreshed(text) != text] == []


def test_the_readme_shows_what_its_example_prints(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    text = (ROOT / "README.md").read_text("utf-8")
    exec(BLOCK.search(text)[1], {})
    shown, printed = re.search(r"```text\n(.*?)```", text, re.S)[1], capsys.readouterr().out
    # Rounding on another machine can tip the search to a neighbouring candidate.
    bound = re.compile(r"(?<=at most )[\d.]+")
    assert bound.sub("", printed) == bound.sub("", shown)
    assert float(bound.search(printed)[0]) == pytest.approx(float(bound.search(shown)[0]), abs=0.5)
