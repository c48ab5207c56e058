"""The site as a visitor meets it: opened from disk, in headless Chromium."""

import json
import shutil

import pytest
from playwright.sync_api import sync_playwright

pytestmark = pytest.mark.slow

METRICS = ("median", "mean", "p20", "iqm", "optimality_gap")


@pytest.fixture(scope="module")
def browser():
    installed = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=installed)


@pytest.fixture
def visit(browser, front_page):
    """Opens the front page. Any error, dialog or request beyond the site's folder fails the test."""
    faults, home = [], front_page.parent.as_uri()

    def open_page(**options):
        page = browser.new_page(**options)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("requestfailed", faults.append)
        page.on("request", lambda request: request.url.startswith(f"{home}/") or faults.append(request.url))
        page.goto(front_page.as_uri())
        return page

    yield open_page
    assert faults == []


def labels(page, board=0):
    return page.locator(f"#board-{board} tbody tr:visible").evaluate_all("rows => rows.map(row => row.dataset.label)")


def column(page, number, board=0):
    return [text.split() for text in page.locator(f"#board-{board} tbody tr > :nth-child({number})").all_inner_texts()]


def test_each_metrics_figures_and_order_are_those_of_the_json_output(visit, sources, regimes):
    page = visit()
    for metric in METRICS:
        page.get_by_label(metric, exact=True).check()
        output = regimes("leaderboard", *sources, "--format", "json", "--metric", metric, "--resamples", 200).stdout
        for index, board in enumerate(json.loads(output)["boards"]):
            rows = [row for row in board["rows"] if row["rank"]]
            figures = [[f"{row['metrics'][metric][key]:z.3f}" for key in ("value", "low", "high")] for row in rows]
            shown = [
                (int(rank[0]), [value, low, high])
                for rank, (value, low, _, high) in zip(column(page, 1, index), column(page, 3, index), strict=True)
            ]
            assert shown == [(row["rank"], each) for row, each in zip(rows, figures, strict=True)]
    assert page.locator(".chart:visible").count() == 1


def test_switching_the_metric_reorders_the_rows(visit):
    page = visit()
    assert labels(page)[0].startswith("=1+1")
    page.get_by_label("iqm", exact=True).check()
    assert labels(page)[-1].startswith("=1+1")


def test_columns_sort_both_ways_with_blanks_last(visit):
    page = visit()
    board = page.locator("#board-0")
    board.get_by_role("button", name="Algorithm").click()
    assert [each[0] for each in column(page, 2)][-3:] == ["mine", "prioritized", "qr-dqn"]
    board.get_by_role("button", name="Algorithm").click()
    assert labels(page)[0] == "qr-dqn"
    for _ in range(2):
        board.get_by_role("button", name="Parameters").click()
        assert column(page, 8)[-3:] == [["1,000"], ["\N{EN DASH}"], ["\N{EN DASH}"]]


def test_compliant_only_keeps_the_core_baselines(visit):
    page = visit()
    everyone = labels(page)
    page.get_by_label("Compliant entries only").check()
    assert labels(page) == everyone[1:]  # The stranger's own agent goes, and the stranger's c51 stays.
    assert sum(label.startswith("c51") for label in labels(page)) == 2


def test_a_link_leads_to_an_entry_and_back_and_a_hostile_name_is_only_text(visit, hostile):
    page = visit()
    page.locator("#board-0 tbody a").first.click()
    assert page.locator("h1").inner_text() == hostile.replace("\x1b", r"\x1b")
    assert "COR001" in page.locator("main").inner_text()
    assert page.locator("img").evaluate_all("images => images.map(image => image.naturalWidth > 0)") == [True]
    page.locator("nav a").click()
    page.locator("#board-1").get_by_role("link", name="mine").click()
    assert "mine beats dueling, by median supported" in page.locator("main").inner_text()


def test_without_javascript_the_tables_read(visit):
    page = visit(java_script_enabled=False)
    assert not page.locator(".controls").is_visible()
    assert page.locator("#board-0 tbody tr").nth(1).inner_text().split()[:6] == [
        "2",
        "1\N{EN DASH}2",
        "mine",
        page.locator("#board-0 tbody tr").nth(1).locator("th small").inner_text(),
        "0.600",
        "0.600",
    ]


@pytest.mark.parametrize("width", [360, 1280])
def test_no_page_is_wider_than_the_window(visit, front_page, width):
    page = visit(viewport={"width": width, "height": 800})
    for path in (front_page, *front_page.parent.glob("entries/*.html")):
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path
