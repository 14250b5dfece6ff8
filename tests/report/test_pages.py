import contextlib
import io
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from quadlearn.cli import main

NAMES = ["<script>", "$x^$", "[red]", 'a"b', "</svg><h1>{{7*7}}", "売上\u202e", "long" * 40]
LABELS = ["<img src=x onerror=alert(1)>", '"><i>=1']
QUICK = ["--no-search", "--tol", "0.01"]


def table(rows=300):
    X = np.random.default_rng(0).normal(size=(rows, len(NAMES))).round(3)
    score = X[:, 0] * X[:, 1] + X[:, 2] * X[:, 3] + X[:, 4] * X[:, 5] + X[:, 6]
    return pd.DataFrame(X, columns=NAMES), score


def make(folder, frame, command, *flags):
    """The page, and the same command's JSON."""
    data, page, printed = folder / "<b>.csv", folder / f"{command}.html", io.StringIO()
    frame.to_csv(data, index=False)
    with contextlib.redirect_stdout(printed):
        status = main(
            [command, str(data), "--target", "<y>", "--json", "--report", str(page), *flags]
        )
    assert status == 0
    return page, json.loads(printed.getvalue())


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder, (frame, score) = tmp_path_factory.mktemp("pages"), table()
    frame["<y>"] = np.where(score > 0, *LABELS)
    frame.iloc[:3, 0] = np.nan
    flags = {"fit": QUICK, "certify": QUICK, "diagnose": []}
    return {command: make(folder, frame, command, *flags[command]) for command in flags}


@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("Chromium is not installed.")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.mark.parametrize("command", ["fit", "certify", "diagnose"])
def test_a_page_stands_alone_and_fits_any_screen(browser, pages, command):
    tab, events, path = browser.new_page(), [], pages[command][0]
    tab.on("request", lambda request: events.append(request.url))
    for trouble in ("console", "pageerror", "dialog"):
        tab.on(trouble, lambda event: events.append(repr(event)))
    tab.goto(path.as_uri())
    assert [event for event in events if not event.startswith("data:")] == [path.as_uri()]
    assert tab.locator("script, img, link, iframe").count() == 0
    assert tab.locator("h1").count() == 1
    assert tab.title().endswith(" <b>.csv")
    assert str(path.parent) not in tab.content()
    assert "'<script>': filled" in tab.text_content("main")
    tab.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    for width in (1280, 320):
        tab.set_viewport_size({"width": width, "height": 800})
        assert tab.evaluate("document.documentElement.scrollWidth") == width
        boxes = [svg.bounding_box() for svg in tab.locator("svg").all()]
        assert min(box["width"] for box in boxes) > 250


def test_the_fit_page_shows_the_numbers_and_names_as_they_are(browser, pages):
    (path, record), tab = pages["fit"], browser.new_page()
    tab.goto(path.as_uri())
    assert f"“<y>” right for {record['holdout_accuracy']:.1%} of 60 rows" in tab.inner_text("h1")
    counts = np.array(tab.locator(".confusion tbody td").all_inner_texts(), int).reshape(2, 2)
    assert (counts.sum(), counts.trace()) == (60, round(60 * record["holdout_accuracy"]))
    assert tab.locator(".confusion tbody th").all_inner_texts() == sorted(LABELS)
    text, drawn = tab.text_content("main"), tab.locator("svg text").all_text_contents()
    for name in [*NAMES[:5], "売上\\u202e"]:
        assert name in drawn
        assert name in tab.locator("td bdi").all_inner_texts()
    for sentence in [record["certificate"]["summary"], *record["certificate"]["assumptions"]]:
        assert sentence in text


def text_of(page):
    body = re.sub(r"<(svg|style).*?</\1>", "", Path(page).read_text("utf-8"), flags=re.DOTALL)
    return " ".join(re.sub("<[^>]*>", " ", body).split())


def test_the_other_pages_lead_with_their_answer(pages):
    page, certificate = pages["certify"]
    assert f"<h1>{certificate['summary']}</h1>" in page.read_text("utf-8")
    page, diagnosis = pages["diagnose"]
    dimension = diagnosis["intrinsic_dimensions"]["standardized"]
    assert f"an intrinsic dimension of {dimension:.1f}" in text_of(page)


@pytest.mark.parametrize(
    ("command", "target", "flags", "sentences"),
    [
        ("fit", "number", [], ["of the variance", "too few rows", "moves the prediction"]),
        ("fit", "two", ["--loss", "hinge", "--refit"], ["no probabilities", "seen every row"]),
        ("fit", "two", ["--degree", "1"], ["each feature acts alone"]),
        ("fit", "two", ["--degree", "3"], ["need degree 1 or 2"]),
        ("fit", "two", ["--alpha", "1000"], ["the same answer", "uninformative"]),
        ("fit", "many", [], ["Commonest mistakes", "usually moves a class"]),
        ("certify", "two", ["--method", "pac_bayes"], ["PAC-Bayesian"]),
        ("certify", "two", ["--alpha", "1000"], ["of new rows. That is uninformative"]),
        ("certify", "number", ["--y-range", "-9", "9"], ["mean squared error"]),
    ],
)
def test_every_kind_of_fit_has_a_page(tmp_path, command, target, flags, sentences):
    frame, score = table(120)
    frame = frame.iloc[:, :3].copy()
    many = [f"class {k}" for k in score.argsort().argsort() // 6]
    frame["<y>"] = {"number": frame.iloc[:, 0] + score / 3, "two": score > 0, "many": many}[target]
    text = text_of(make(tmp_path, frame, command, *QUICK, *flags)[0])
    assert [sentence for sentence in sentences if sentence not in text] == []


def test_a_warning_about_the_guarantee_is_on_the_page(tmp_path):
    frame, score = table(60)
    frame["<y>"] = score > 0
    page, _ = make(tmp_path, pd.concat([frame, frame]), "certify", *QUICK)
    assert "50% of the rows are duplicates" in text_of(page)
